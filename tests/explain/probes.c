// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What correct programs meet too. It runs with --verbose, and without. */
#include <fcntl.h>
#include <sys/mman.h>

#include "flaw.h"
#include "provoke.h"

#define UNKNOWN	     (1 << 15)
#define NO_BIT(name) name " has 0x8000, and only * is supported here"

#define DECLINED(result, err, ...)             \
	do {                                   \
		assert_int_equal(result, err); \
		expect_remark(a, __VA_ARGS__); \
	} while (0)
#define NOT_GIVEN(object, err, ...)            \
	do {                                   \
		assert_refused(object, err);   \
		expect_remark(a, __VA_ARGS__); \
	} while (0)

/* Newer than the oldest headers. */
#define FLUSH_GLOBAL	 (1 << 8)
#define FLUSH_PERSISTENT (1 << 9)

static int open_one(void **state)
{
	int err = set_up(state);

	a = open_end(.srq = true);
	return err;
}

static void a_feature_that_no_chip_has_is_named(void **state)
{
	const struct flaw qp[] = {
		FLAW(qp.qp_type, IBV_QPT_RAW_PACKET,
		     "this chip has no QPs of type 8"),
		FLAW(qp.comp_mask, UNKNOWN, NO_BIT("comp_mask")),
		FLAW(qp.create_flags, IBV_QP_CREATE_SOURCE_QPN,
		     "create_flags has 0x400, and only * is supported here"),
		FLAW(qp.send_ops_flags, UNKNOWN, NO_BIT("send_ops_flags")),
	};
	const struct flaw cq[] = {
		FLAW(cq.flags, UNKNOWN, NO_BIT("flags")),
		FLAW(cq.wc_flags, IBV_WC_EX_WITH_CVLAN,
		     "wc_flags has 0x100, and only * is supported here"),
	};
	const struct flaw srq[] = {
		FLAW(srq.srq_type, IBV_SRQT_TM,
		     "this chip has no SRQs of type 2"),
		FLAW(srq.comp_mask, UNKNOWN, NO_BIT("comp_mask")),
	};
	const struct flaw parent[] = {
		FLAW(parent.comp_mask, UNKNOWN, NO_BIT("comp_mask")),
	};
	struct ibv_td_init_attr td = { .comp_mask = UNKNOWN };
	uint32_t number;

	EXPECT_FLAWS(create_qp, good_qp(), qp, EOPNOTSUPP, "ibv_create_qp",
		     true);
	EXPECT_FLAWS(create_cq, good_cq(), cq, EOPNOTSUPP, "ibv_create_cq",
		     true);
	EXPECT_FLAWS(create_srq, good_srq(), srq, EOPNOTSUPP, "ibv_create_srq",
		     true);
	EXPECT_FLAWS(create_parent, good_parent(), parent, EOPNOTSUPP,
		     "ibv_alloc_parent_domain", true);
	NOT_GIVEN(ibv_alloc_td(a->context, &td), EOPNOTSUPP,
		  "ibv_alloc_td: " NO_BIT("comp_mask"));
	DECLINED(ibv_get_srq_num(a->srq, &number), EOPNOTSUPP,
		 "ibv_get_srq_num: only an XRC SRQ has a number");
	DECLINED(
		try_modify(a, (struct ibv_qp_attr){}, IBV_QP_RATE_LIMIT),
		EOPNOTSUPP,
		"QP %#x: the mask has 0x2000000, and only 0x1fffff is supported here",
		a->qpn);
}

/* UCX and libfabric find these by trying. */
static void a_limit_that_is_probed_for_is_named(void **state)
{
	const struct flaw qp[] = {
		FLAW(qp.cap.max_inline_data, 65536,
		     "max_inline_data is 65536, over the limit of [89]??"),
		FLAW(qp.qp_type, 7, "this chip has no QPs of type 7"),
		FLAW(qp.create_flags, UNKNOWN,
		     "create_flags has 0x8000, which no QP of type 2 takes"),
	};
	const struct flaw cq[] = {
		FLAW(cq.comp_mask, UNKNOWN, NO_BIT("comp_mask")),
	};
	struct ibv_port_attr port;

	EXPECT_FLAWS(create_qp, good_qp(), qp, EINVAL, "ibv_create_qp", true);
	EXPECT_FLAWS(create_cq, good_cq(), cq, EINVAL, "ibv_create_cq", true);
	DECLINED(ibv_query_port(a->context, 3, &port), EINVAL,
		 "ibv_query_port: mfhca0 has ports 1 to 2, and no port 3");
}

static void a_region_that_cannot_be_is_named(void **state)
{
	const uint64_t most = device_of(a).orig_attr.max_mr_size;
	const struct {
		uint64_t length;
		unsigned int access;
		int err;
		const char *words;
	} cases[] = {
		{ 8, UNKNOWN, EINVAL,
		  "access flags 0x8000 of an MR are unknown" },
		{ 0, 0, EINVAL, "cannot register no bytes at a page's start" },
		{ most + 1, 0, EINVAL,
		  text("cannot register %llu bytes: max_mr_size is %llu",
		       most + 1ULL, most + 0ULL) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		NOT_GIVEN(ibv_reg_mr(a->pd, a->memory, cases[i].length,
				     cases[i].access),
			  cases[i].err, "%s", cases[i].words);
	NOT_GIVEN(
		ibv_reg_mr_iova2(a->pd, (void *)-8L, 16, 4096 - 8, 0), EINVAL,
		"cannot pin 16 bytes at 0xfffffffffffffff8 for access 0: error 22");
	if (!is_chip("connectx"))
		NOT_GIVEN(
			ibv_reg_mr(a->pd, a->memory, 8, IBV_ACCESS_ON_DEMAND),
			EOPNOTSUPP,
			"ibv_reg_mr: on-demand paging needs ConnectX in embedded mode");
}

static void infinihost_has_no_flush(void **state)
{
	NOT_GIVEN(ibv_reg_mr(a->pd, a->memory, 8, FLUSH_GLOBAL), EOPNOTSUPP,
		  "FLUSH needs ConnectX");
	NOT_GIVEN(ibv_reg_mr(a->pd, a->memory, 8, FLUSH_PERSISTENT), EOPNOTSUPP,
		  "FLUSH needs ConnectX");
}

/* Programs put all their QPs into error as they end, used or not. */
static void an_unused_qp_cannot_fail(void **state)
{
	DECLINED(try_modify(a, (struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
			    IBV_QP_STATE),
		 EINVAL,
		 "ibv_modify_qp: QP %#x: it cannot go from RESET to ERR",
		 a->qpn);
	expect_remark(
		a,
		"cannot modify QP %#x: mask 0x1 does not lead from state 0 to 6",
		a->qpn);
}

static void a_full_queue_gives_its_size(void **state)
{
	struct work work;
	unsigned int posted;

	b = open_end();
	connect_ends(a, b);
	work = work_for(a, IBV_WR_RDMA_WRITE, 7, 0, 8);
	for (posted = 0; !try_post(a, work); posted++)
		continue;
	expect_remark(
		a,
		"QP %#x: send 0x7 refused: all %u entries are in use; one is free once it, or a later signalled send, has been polled",
		a->qpn, posted);
	for (posted = 0; !try_receive(a, 8, work.sges, 1); posted++)
		continue;
	expect_remark(a,
		      "SRQ *: receive 0x8 refused: all %u entries are in use",
		      posted);
	for (posted = 0; !try_receive(b, 9, work.sges, 1); posted++)
		continue;
	expect_remark(a,
		      "QP %#x: receive 0x9 refused: all %u entries are in use",
		      b->qpn, posted);
}

static void a_member_of_a_group_need_not_listen(void **state)
{
	const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };
	struct ibv_qp_attr attr;
	struct work work;

	pair(.type = IBV_QPT_UD);
	attr = path_to(a, b);
	attr.ah_attr = (struct ibv_ah_attr){
		.grh.dgid = group, .dlid = 0xc001, .is_global = 1, .port_num = 1
	};
	bring_up(a, attr, IBV_QPS_RTS);
	work = work_for(a, IBV_WR_SEND, 1, 0, 8);
	work.wr.wr.ud.remote_qpn = 0xffffff;
	assert_int_equal(ibv_attach_mcast(b->qp, &group, 0xc001), 0);
	post_work(a, work);
	expect_sent(a, 1);
	assert_int_equal(ibv_detach_mcast(b->qp, &group, 0xc001), 0);
	expect_remark(
		b,
		"QP %#x: a UD SEND of 8 bytes from QP %#x is dropped: the responder has no receive posted",
		b->qpn, a->qpn);
}

static void a_command_that_fails_gives_its_status(void **state)
{
	mfhca("fault add cmd=SW2HW_CQ,nth=1,status=over_limit");
	NOT_MADE(ibv_create_cq(a->context, 1, NULL, NULL, 0), ENOMEM,
		 "fault 1 (cmd=SW2HW_CQ,nth=1,status=over_limit) fires");
	expect_remark(a, "command 0x16 on 0x*: status 0x8");
	mfhca("fault clear");
}

static void connectx_says_whether_a_file_has_a_domain(void **state)
{
	struct ibv_xrcd_init_attr attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = memfd_create("domain", MFD_CLOEXEC),
	};
	struct ibv_xrcd *xrcd;

	NOT_GIVEN(
		ibv_open_xrcd(a->context, &attr), EAGAIN,
		"ibv_open_xrcd: the file has no domain, and O_CREAT is not set");
	attr.oflags = O_CREAT | O_EXCL;
	xrcd = ibv_open_xrcd(a->context, &attr);
	assert_non_null(xrcd);
	NOT_GIVEN(ibv_open_xrcd(a->context, &attr), EINVAL,
		  "ibv_open_xrcd: O_EXCL is set, and the file has a domain");
	attr.comp_mask |= UNKNOWN;
	NOT_GIVEN(ibv_open_xrcd(a->context, &attr), EOPNOTSUPP,
		  "ibv_open_xrcd: " NO_BIT("comp_mask"));
	assert_int_equal(ibv_close_xrcd(xrcd), 0);
	close(attr.fd);
}

static void infinihost_names_what_it_lacks(void **state)
{
	struct ibv_xrcd_init_attr domain = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT
	};
	struct ibv_modify_cq_attr moderation = { .attr_mask =
							 IBV_CQ_ATTR_MODERATE };
	struct ibv_qp_attr alternate = { .alt_port_num = 2,
					 .alt_ah_attr.port_num = 2 };
	struct ibv_qp_open_attr target = {};
	struct ibv_values_ex values = {};

	NOT_GIVEN(ibv_alloc_mw(a->pd, IBV_MW_TYPE_1), EOPNOTSUPP,
		  "ibv_alloc_mw needs ConnectX");
	NOT_GIVEN(ibv_open_xrcd(a->context, &domain), EOPNOTSUPP,
		  "ibv_open_xrcd needs ConnectX");
	NOT_GIVEN(ibv_open_qp(a->context, &target), EOPNOTSUPP,
		  "ibv_open_qp: only ConnectX has XRC");
	DECLINED(ibv_modify_cq(a->send_cq, &moderation), EOPNOTSUPP,
		 "ibv_modify_cq needs ConnectX");
	DECLINED(ibv_rereg_mr(a->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			      0),
		 IBV_REREG_MR_ERR_CMD, "ibv_rereg_mr needs ConnectX");
	DECLINED(ibv_query_rt_values_ex(a->context, &values), EOPNOTSUPP,
		 "ibv_query_rt_values_ex: only ConnectX has a clock");
	bring_up(a, path_to(a, a), IBV_QPS_RTS);
	DECLINED(try_modify(a, alternate, IBV_QP_ALT_PATH), EOPNOTSUPP,
		 "cannot modify QP %#x: these ports have no alternate paths",
		 a->qpn);
}

#define WITH_END(test) \
	cmocka_unit_test_setup_teardown(test, open_one, tear_down_quietly)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_END(a_feature_that_no_chip_has_is_named),
		WITH_END(a_limit_that_is_probed_for_is_named),
		WITH_END(a_region_that_cannot_be_is_named),
		WITH_END(an_unused_qp_cannot_fail),
		WITH_END(a_full_queue_gives_its_size),
		WITH_END(a_member_of_a_group_need_not_listen),
		WITH_END(a_command_that_fails_gives_its_status),
		WITH_END(connectx_says_whether_a_file_has_a_domain),
		WITH_END(infinihost_has_no_flush),
		WITH_END(infinihost_names_what_it_lacks),
	};

	return RUN_HEARD(tests);
}

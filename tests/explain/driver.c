// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What the driver says to the kernel, or to a process without our provider. */
#include <fnmatch.h>

#include "../support/driver/harness.h"

static struct ib_cq *cq;

static void expect_said(const char *pattern)
{
	if (fnmatch(pattern, spy.said, 0))
		fail_msg("expected \"%s\", not \"%s\"", pattern, spy.said);
	spy.said[0] = 0;
}

#define REFUSED(result, err, pattern)             \
	do {                                      \
		assert_int_equal(result, -(err)); \
		expect_said("cannot " pattern);   \
	} while (0)
#define NOT_MADE(object, err, pattern) REFUSED(PTR_ERR(object), err, pattern)

static int set_up_cq(void **state)
{
	int err = set_up_device(state);

	cq = made(create_cq(NULL, 15, NULL));
	return err;
}

static int tear_down_cq(void **state)
{
	destroy_cq(cq);
	return tear_down(state);
}

static void a_qp_names_what_it_lacks(void **state)
{
	struct ib_qp_init_attr init = qp_init(IB_QPT_UD, cq);
	union ib_gid group = { .raw = { 0xff } }, unicast = {};
	struct ib_qp *qp = made(create_qp(NULL, &dev->pd.ib, &init, NULL));
	struct ib_qp_attr attr = {};

	REFUSED(dev->ib.ops.modify_qp(qp, &attr, 1 << 25, NULL), EOPNOTSUPP,
		"modify QP 0x*: the * has no attributes 0x2000000");
	REFUSED(dev->ib.ops.attach_mcast(qp, &unicast, 0xc000), EINVAL,
		"attach QP 0x*: the GID is not a multicast address");
	REFUSED(dev->ib.ops.detach_mcast(qp, &group, 0xc000), EINVAL,
		"detach QP 0x*: it is not in that group");
	destroy_qp(qp);

	init.recv_cq = NULL;
	NOT_MADE(create_qp(NULL, &dev->pd.ib, &init, NULL), EINVAL,
		 "create a QP: it has no recv_cq");
	init.create_flags = 0x8000;
	NOT_MADE(create_qp(NULL, &dev->pd.ib, &init, NULL), EOPNOTSUPP,
		 "create a QP: the * has no flags 0x8000");
}

static void an_srq_names_what_it_lacks(void **state)
{
	struct ib_srq_init_attr init = { .attr.max_wr = 1 };
	struct ib_srq *srq = made(create_srq(NULL, &dev->pd.ib, &init, NULL));

	REFUSED(dev->ib.ops.modify_srq(srq, &init.attr, IB_SRQ_MAX_WR, NULL),
		EINVAL,
		"modify SRQ *: only srq_limit can change, and the mask is 0x1");
	destroy_srq(srq);
	init.srq_type = 2;
	NOT_MADE(create_srq(NULL, &dev->pd.ib, &init, NULL), EOPNOTSUPP,
		 "create an SRQ: the * has none of type 2");
}

static void a_cq_names_its_flags(void **state)
{
	const struct ib_cq_init_attr attr = { .cqe = 1, .flags = 0x8000 };
	struct mfhca_cq unmade = {};

	REFUSED(mfhca_cq_create(dev, &unmade, &attr, NULL), EOPNOTSUPP,
		"create a CQ: the * has no flags 0x8000");
}

static void connectx_names_a_bad_ring_or_record(void **state)
{
	struct ib_qp_init_attr init = qp_init(IB_QPT_RC, cq);
	union request request = cq_request(self, 0);

	request.cx_cq.db_addr = 0x1004;
	NOT_MADE(
		create_cq(self, 1, &request), EINVAL,
		"use a doorbell record at 0x1004: it must be aligned to its 8 bytes");
	request = cq_request(self, 0);
	request.cx_cq.buf_addr = 0x1040;
	NOT_MADE(create_cq(self, 1, &request), EINVAL,
		 "use a ring at 0x1040: it must start a page");
	request = qp_request(self, 0);
	request.cx_qp.log_sq_stride = 20;
	NOT_MADE(create_qp(self, self->pd, &init, &request), EINVAL,
		 "create a QP: no send queue has 2^6 WQEs of 2^20 bytes");
}

static void connectx_names_what_xrc_and_windows_need(void **state)
{
	struct ib_srq_init_attr shared = { .attr.max_wr = 1,
					   .srq_type = IB_SRQT_XRC };
	struct ib_qp_init_attr init = qp_init(IB_QPT_XRC_TGT, cq);

	NOT_MADE(create_qp(NULL, &dev->pd.ib, &init, NULL), EINVAL,
		 "create a QP: an XRC target needs a domain");
	NOT_MADE(create_srq(NULL, &dev->pd.ib, &shared, NULL), EINVAL,
		 "create an SRQ: one for XRC needs a domain and a CQ");
	NOT_MADE(alloc_mw(self->pd, 3), EINVAL,
		 "allocate a window: there is no type 3");

	shared.ext.cq = cq;
	shared.ext.xrc.xrcd = made(alloc_xrcd());
	init = qp_init(IB_QPT_RC, cq);
	init.srq = made(create_srq(NULL, &dev->pd.ib, &shared, NULL));
	NOT_MADE(
		create_qp(NULL, &dev->pd.ib, &init, NULL), EINVAL,
		"create a QP: its SRQ is for XRC, and only targets reach those");
	destroy_srq(init.srq);
	dealloc_xrcd(shared.ext.xrc.xrcd);
}

static void arbel_names_a_bad_ring_or_record(void **state)
{
	union request request = cq_request(self, 0);
	struct ib_cq *first = made(create_cq(self, 1, &request));

	request = cq_request(self, 1);
	request.cq.lkey = 0x999;
	NOT_MADE(create_cq(self, 1, &request), EINVAL,
		 "use key 0x999 for a ring: * and cover 64 bytes from iova 0");
	request = cq_request(self, 1);
	request.cq.arm_db_page = 0x1008;
	NOT_MADE(
		create_cq(self, 1, &request), EINVAL,
		"use doorbell record 1 in page 0x1008: there are [1-9]*, in aligned pages");
	request.cq.arm_db_page = 0x1000;
	NOT_MADE(
		create_cq(self, 1, &request), EINVAL,
		"use doorbell record 1 in page 0x1000: its neighbours are in page 0x*");
	destroy_cq(first);
}

static void arbel_names_what_it_lacks(void **state)
{
	struct mfhca_xrcd xrcd = {};
	struct mfhca_mw window = {};

	REFUSED(mfhca_cq_moderate(dev, to_mfhca_cq(cq), 1, 1), EOPNOTSUPP,
		"modify a CQ: the * has no moderation");
	REFUSED(mfhca_mw_alloc(dev, &window), EOPNOTSUPP,
		"allocate a window: the * has no memory windows");
	REFUSED(mfhca_xrcd_alloc(dev, &xrcd), EOPNOTSUPP,
		"open an XRC domain: the * has no XRC");
	REFUSED(mfhca_mr_reregister(dev, to_mfhca_mr(self->ring),
				    IB_MR_REREG_PD, &dev->pd, 0, 0, 0, 0),
		EOPNOTSUPP,
		"re-register a region: the * has no such re-registration");
	NOT_MADE(mfhca_mr_fast(dev, &dev->pd, 1), EOPNOTSUPP,
		 "allocate a region: the * has no fast registration");
}

static void connectx_needs_a_gid_on_ethernet(void **state)
{
	const struct rdma_ah_attr path = { .port_num = 1 };

	start_device();
	REFUSED(mfhca_check_path(dev, "go there", &path), EINVAL,
		"go there: on Ethernet, a path needs is_global and a source GID");
}

#define WITH_CQ(test) \
	cmocka_unit_test_setup_teardown(test, set_up_cq, tear_down_cq)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_CQ(a_qp_names_what_it_lacks),
		WITH_CQ(an_srq_names_what_it_lacks),
		WITH_CQ(a_cq_names_its_flags),
		WITH_CQ(connectx_names_a_bad_ring_or_record),
		WITH_CQ(connectx_names_what_xrc_and_windows_need),
		WITH_CQ(arbel_names_a_bad_ring_or_record),
		WITH_CQ(arbel_names_what_it_lacks),
		cmocka_unit_test_setup_teardown(
			connectx_needs_a_gid_on_ethernet, set_up_ethernet,
			tear_down),
	};

	cmocka_set_skip_filter(chosen_chip()->extended ? "arbel_*" :
							 "connectx_*");
	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The arguments that are refused as an object is made or changed. */
#include "flaw.h"

#define MISSING " is not given"
#define FOREIGN " belongs to another context"

static struct ibv_device_attr limits;

/* b has a context of its own. */
static int open_both(void **state)
{
	int err = set_up(state);

	open_pair(.srq = true);
	limits = device_of(a).orig_attr;
	return err;
}

static void a_qp_names_its_bad_member(void **state)
{
	const struct flaw flaws[] = {
		OVER(qp.cap.max_send_wr, "max_send_wr", limits.max_qp_wr),
		OVER(qp.cap.max_recv_wr, "max_recv_wr", limits.max_qp_wr),
		OVER(qp.cap.max_send_sge, "max_send_sge", limits.max_sge),
		OVER(qp.cap.max_recv_sge, "max_recv_sge", limits.max_sge),
		FLAW(qp.pd, NULL, "pd" MISSING),
		FLAW(qp.pd, b->pd, "pd" FOREIGN),
		FLAW(qp.send_cq, NULL, "send_cq" MISSING),
		FLAW(qp.recv_cq, NULL, "recv_cq" MISSING),
		FLAW(qp.recv_cq, b->recv_cq, "recv_cq" FOREIGN),
		FLAW(qp.srq, b->srq, "srq" FOREIGN),
	};

	EXPECT_FLAWS(create_qp, good_qp(), flaws, EINVAL, "ibv_create_qp");
}

static void a_cq_names_its_bad_member(void **state)
{
	const struct flaw flaws[] = {
		OVER(cq.cqe, "cqe", limits.max_cqe),
		FLAW(cq.cqe, 0, "cqe is 0, below the least of 1"),
		OVER(cq.comp_vector, "comp_vector",
		     a->context->num_comp_vectors - 1),
		FLAW(cq.channel, b->channel, "channel" FOREIGN),
		FLAW(cq.comp_mask, IBV_CQ_INIT_ATTR_MASK_PD,
		     "parent_domain is a plain PD"),
	};
	union attributes good = good_cq();

	good.cq.parent_domain = a->pd;
	EXPECT_FLAWS(create_cq, good, flaws, EINVAL, "ibv_create_cq");
}

static void an_srq_names_its_bad_member(void **state)
{
	const struct flaw flaws[] = {
		OVER(srq.attr.max_wr, "max_wr", limits.max_srq_wr),
		FLAW(srq.attr.max_wr, 0, "max_wr is 0, below the least of 1"),
		OVER(srq.attr.max_sge, "max_sge", limits.max_srq_sge),
		FLAW(srq.comp_mask, IBV_SRQ_INIT_ATTR_TYPE, "pd" MISSING),
	};

	EXPECT_FLAWS(create_srq, good_srq(), flaws, EINVAL, "ibv_create_srq");
}

static void an_address_handle_names_its_bad_member(void **state)
{
	const struct flaw flaws[] = {
		OVER(ah.port_num, "port_num", 2),
		FLAW(ah.port_num, 0, "port_num is 0, below the least of 1"),
		OVER(ah.sl, "sl", 15),
		OVER(ah.src_path_bits, "src_path_bits", 127),
		OVER(ah.grh.sgid_index, "grh.sgid_index",
		     port_of(a).gid_tbl_len - 1),
		FLAW(ah.static_rate, 99, "static_rate 99 is no rate"),
	};

	EXPECT_FLAWS(create_ah, good_ah(), flaws, EINVAL, "ibv_create_ah");
}

static void domains_name_their_bad_member_and_their_users(void **state)
{
	struct ibv_td *td =
		ibv_alloc_td(b->context, &(struct ibv_td_init_attr){});
	struct ibv_parent_domain_init_attr attr = { .pd = b->pd, .td = td };
	struct ibv_pd *parent = ibv_alloc_parent_domain(b->context, &attr);
	const struct flaw flaws[] = {
		FLAW(parent.pd, NULL, "pd" MISSING),
		FLAW(parent.td, td, "td" FOREIGN),
		FLAW(parent.comp_mask, IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS,
		     "allocators come as a pair"),
	};

	EXPECT_FLAWS(create_parent, good_parent(), flaws, EINVAL,
		     "ibv_alloc_parent_domain");
	REFUSED(ibv_dealloc_td(td), EBUSY,
		"ibv_dealloc_td: it still has 1 parent domains");
	REFUSED(ibv_dealloc_pd(b->pd), EBUSY,
		"ibv_dealloc_pd: PD [1-9]* still has 4 queues, regions, windows, address handles or parent domains");
	assert_int_equal(ibv_dealloc_pd(parent), 0);
	assert_int_equal(ibv_dealloc_td(td), 0);
}

static int connect_qp(union attributes *attr)
{
	move_to(a, IBV_QPS_RESET);
	return raise_qp(a->qp, attr->change, IBV_QPS_RTS);
}

static void a_transition_names_its_bad_member(void **state)
{
	const struct ibv_port_attr port = port_of(a);
	const struct flaw flaws[] = {
		OVER(change.pkey_index, "pkey_index", port.pkey_tbl_len - 1),
		OVER(change.path_mtu, "path_mtu", (int)port.max_mtu),
		FLAW(change.path_mtu, 0,
		     "path_mtu is 0, and must be at least 1"),
		OVER(change.dest_qp_num, "dest_qp_num", 0xffffff),
		OVER(change.timeout, "timeout", 31),
		OVER(change.min_rnr_timer, "min_rnr_timer", 31),
		OVER(change.retry_cnt, "retry_cnt", 7),
		OVER(change.rnr_retry, "rnr_retry", 7),
		OVER(change.max_rd_atomic, "max_rd_atomic",
		     limits.max_qp_init_rd_atom),
		OVER(change.max_dest_rd_atomic, "max_dest_rd_atomic",
		     limits.max_qp_rd_atom),
		OVER(change.ah_attr.sl, "sl", 15),
		OVER(change.ah_attr.src_path_bits, "src_path_bits", 127),
		OVER(change.ah_attr.grh.sgid_index, "grh.sgid_index",
		     port.gid_tbl_len - 1),
		FLAW(change.port_num, 3,
		     "port_num is 3, but the ports are 1 to 2"),
		FLAW(change.ah_attr.port_num, 2,
		     "ah_attr.port_num is 2, but the QP's port is 1"),
	};
	union attributes good = { .change = path_to(a, b) };

	good.change.ah_attr.is_global = 1;
	EXPECT_FLAWS(connect_qp, good, flaws, EINVAL, text("QP %#x", a->qpn));
}

static int change_paths(union attributes *attr)
{
	return try_modify(a, attr->change,
			  IBV_QP_STATE | IBV_QP_CUR_STATE | IBV_QP_ALT_PATH |
				  IBV_QP_PATH_MIG_STATE);
}

static void connectx_names_the_bad_member_of_an_alternate_path(void **state)
{
	const struct flaw flaws[] = {
		OVER(change.qp_state, "qp_state", IBV_QPS_ERR),
		FLAW(change.cur_qp_state, 9, "9 is not a state"),
		OVER(change.path_mig_state, "path_mig_state", IBV_MIG_ARMED),
		OVER(change.alt_pkey_index, "alt_pkey_index",
		     port_of(a).pkey_tbl_len - 1),
		OVER(change.alt_timeout, "alt_timeout", 31),
		OVER(change.alt_ah_attr.sl, "sl", 15),
		FLAW(change.alt_port_num, 1,
		     "alt_port_num is 1 and alt_ah_attr.port_num 2, but both must name one port"),
	};
	const union attributes good = { .change = { .qp_state = IBV_QPS_RTS,
						    .cur_qp_state = IBV_QPS_RTS,
						    .alt_port_num = 2,
						    .alt_ah_attr.port_num =
							    2 } };

	connect_ends(a, b);
	EXPECT_FLAWS(change_paths, good, flaws, EINVAL, text("QP %#x", a->qpn));
}

static void a_transition_names_what_it_lacks_and_what_is_extra(void **state)
{
	static const struct {
		enum ibv_qp_state state;
		int mask;
		const char *words;
	} cases[] = {
		{ IBV_QPS_INIT, IBV_QP_PORT | IBV_QP_PKEY_INDEX,
		  "RESET to INIT on this RC QP lacks IBV_QP_ACCESS_FLAGS" },
		{ IBV_QPS_RESET, IBV_QP_SQ_PSN,
		  "RESET to RESET on this RC QP does not take IBV_QP_SQ_PSN" },
		{ IBV_QPS_INIT, IBV_QP_PORT | IBV_QP_QKEY,
		  "RESET to INIT on this RC QP lacks IBV_QP_ACCESS_FLAGS, IBV_QP_PKEY_INDEX, and does not take IBV_QP_QKEY" },
		{ IBV_QPS_RTS, 0, "it cannot go from RESET to RTS" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ibv_qp_attr attr = { .qp_state = cases[i].state,
					    .port_num = 1 };

		REFUSED(try_modify(a, attr, IBV_QP_STATE | cases[i].mask),
			EINVAL, "ibv_modify_qp: QP %#x: %s", a->qpn,
			cases[i].words);
	}
}

static void a_transition_can_miss_an_error(void **state)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD };
	struct work work;

	connect_ends(a, b);
	work = work_for(a, IBV_WR_SEND, 1, BUFFER_SIZE, 8);
	post_work(a, work);
	expect_send_error(a, 1, IBV_WC_LOC_PROT_ERR);
	expect_line(a, "fails with loc_prot_err: *");
	REFUSED(try_modify(a, attr, IBV_QP_STATE), EINVAL,
		"QP %#x: it is not in the state that this transition starts from: it has had an error, or is still draining",
		a->qpn);
}

static void a_cq_names_what_cannot_change(void **state)
{
	struct ibv_modify_cq_attr attr = { .attr_mask = 6 };

	connect_ends(a, b);
	for (int i = 0; i < 9; i++)
		post(a, IBV_WR_RDMA_WRITE, i, 0, 8);
	REFUSED(ibv_resize_cq(a->send_cq, 2), EINVAL,
		"ibv_resize_cq: CQ 0x* holds 9 completions, more than 2");
	REFUSED(ibv_resize_cq(a->send_cq, limits.max_cqe + 1), EINVAL,
		"ibv_resize_cq: cqe is %d, over the limit of %d",
		limits.max_cqe + 1, limits.max_cqe);
	REFUSED(ibv_modify_cq(a->send_cq, &attr), EINVAL,
		"ibv_modify_cq: CQ 0x*: the mask is 0x6, and only moderation can change");
}

static void an_srq_names_what_cannot_change(void **state)
{
	struct ibv_srq_attr attr;

	assert_int_equal(ibv_query_srq(a->srq, &attr), 0);
	attr.srq_limit = 9999;
	REFUSED(ibv_modify_srq(a->srq, &attr, IBV_SRQ_LIMIT), EINVAL,
		"SRQ *: srq_limit is 9999, over its max_wr of %u", attr.max_wr);
	REFUSED(ibv_modify_srq(a->srq, &attr, 4), EINVAL,
		"ibv_modify_srq: SRQ *: the mask is 0x4, and only the limit *can change");
}

static void connectx_names_a_bad_mask(void **state)
{
	struct ibv_values_ex values = { .comp_mask = 6 };
	struct ibv_modify_cq_attr nothing = {};

	REFUSED(ibv_query_rt_values_ex(a->context, &values), EINVAL,
		"ibv_query_rt_values_ex: comp_mask is 0x6, and only the raw clock can be read");
	REFUSED(ibv_modify_cq(a->send_cq, &nothing), EINVAL,
		"ibv_modify_cq: attr_mask is 0, not IBV_CQ_ATTR_MODERATE");
}

#define WITH_PAIR(test) \
	cmocka_unit_test_setup_teardown(test, open_both, tear_down_quietly)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_PAIR(a_qp_names_its_bad_member),
		WITH_PAIR(a_cq_names_its_bad_member),
		WITH_PAIR(an_srq_names_its_bad_member),
		WITH_PAIR(an_address_handle_names_its_bad_member),
		WITH_PAIR(domains_name_their_bad_member_and_their_users),
		WITH_PAIR(a_transition_names_its_bad_member),
		WITH_PAIR(connectx_names_the_bad_member_of_an_alternate_path),
		WITH_PAIR(a_transition_names_what_it_lacks_and_what_is_extra),
		WITH_PAIR(a_transition_can_miss_an_error),
		WITH_PAIR(a_cq_names_what_cannot_change),
		WITH_PAIR(an_srq_names_what_cannot_change),
		WITH_PAIR(connectx_names_a_bad_mask),
	};

	return RUN_HEARD(tests);
}

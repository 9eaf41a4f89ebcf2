// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What the driver and the provider say of the verbs that they refuse. */
#include "heard.h"

#define UNMAPPED ((void *)0x10)

static void sizes_name_their_limit(void **state)
{
	struct end *end = open_end();
	struct ibv_device_attr limits = device_of(end).orig_attr;
	struct ibv_qp_init_attr qp = { .qp_type = IBV_QPT_RC,
				       .send_cq = end->send_cq,
				       .recv_cq = end->recv_cq,
				       .cap.max_recv_wr = 1000000 };
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 1,
						   .max_sge = 99 } };

	assert_null(ibv_create_qp(end->pd, &qp));
	expect_line(end, "max_recv_wr is 1000000, over the limit of %d",
		    limits.max_qp_wr);
	qp.cap = (struct ibv_qp_cap){ .max_send_sge = 99 };
	assert_null(ibv_create_qp(end->pd, &qp));
	expect_line(end, "max_send_sge is 99, over the limit of %d",
		    limits.max_sge);
	assert_null(ibv_create_srq(end->pd, &srq));
	expect_line(end, "max_sge is 99, over the limit of %d",
		    limits.max_srq_sge);
	assert_null(
		ibv_create_cq(end->context, limits.max_cqe + 1, NULL, NULL, 0));
	expect_line(end, "cqe is %d, over the limit of %d", limits.max_cqe + 1,
		    limits.max_cqe);
}

/* UCX and libfabric find the limit by trying. */
static void a_probe_for_inline_room_draws_no_line(void **state)
{
	struct end *end = open_end();
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC,
					 .send_cq = end->send_cq,
					 .recv_cq = end->recv_cq,
					 .cap = { .max_send_wr = 1,
						  .max_inline_data = 65536 } };

	assert_null(ibv_create_qp(end->pd, &attr));
	expect_no_line();
}

static void a_transition_names_the_bad_value(void **state)
{
	struct ibv_qp_attr attr;

	open_pair();
	attr = path_to(a, b);
	attr.ah_attr.sl = 16;
	assert_int_equal(raise_qp(a->qp, attr, IBV_QPS_RTR), EINVAL);
	expect_line(a, "QP %#x: sl is 16, over the limit of 15", a->qpn);
	attr = path_to(b, a);
	attr.max_dest_rd_atomic = 200;
	assert_int_equal(raise_qp(b->qp, attr, IBV_QPS_RTR), EINVAL);
	expect_line(b,
		    "QP %#x: max_dest_rd_atomic is 200, over the limit of %d",
		    b->qpn, device_of(b).orig_attr.max_qp_rd_atom);
}

static void a_region_names_the_memory_that_is_missing(void **state)
{
	struct end *end = open_end();

	assert_null(ibv_reg_mr(end->pd, UNMAPPED, 8, IBV_ACCESS_LOCAL_WRITE));
	expect_line(end,
		    "8 bytes at 0x10: not all of them are mapped for writing");
}

static void a_resize_names_what_the_queue_holds(void **state)
{
	pair();
	for (int i = 0; i < 9; i++)
		post(a, IBV_WR_RDMA_WRITE, i, 0, 8);
	assert_int_equal(ibv_resize_cq(a->send_cq, 2), EINVAL);
	expect_line(a, "CQ * holds 9 completions, more than 2");
}

static void an_srq_names_its_size(void **state)
{
	struct end *end = open_end(.srq = true);
	struct ibv_srq_attr attr;

	assert_int_equal(ibv_query_srq(end->srq, &attr), 0);
	attr.srq_limit = 9999;
	assert_int_equal(ibv_modify_srq(end->srq, &attr, IBV_SRQ_LIMIT),
			 EINVAL);
	expect_line(end, "srq_limit is 9999, over its max_wr of %u",
		    attr.max_wr);
}

static void an_early_post_names_the_state(void **state)
{
	struct ibv_sge sge;

	open_pair();
	sge = sge_at(a, 0, 8);
	assert_int_equal(try_receive(a, 0x51, &sge, 1), EINVAL);
	expect_line(a, "QP %#x: receive 0x51 refused: the QP is in RESET*",
		    a->qpn);
	a->peer = b;
	bring_up(a, path_to(a, b), IBV_QPS_RTR);
	assert_int_equal(try_post(a, work_for(a, IBV_WR_SEND, 0x52, 0, 8)),
			 EINVAL);
	expect_line(a, "QP %#x: send 0x52 refused: the QP is in RTR*", a->qpn);
}

static void a_post_names_the_capability_that_it_exceeds(void **state)
{
	struct work work;

	pair();
	work = work_for(a, IBV_WR_SEND, 1, 0, 4000);
	work.wr.send_flags |= IBV_SEND_INLINE;
	assert_int_equal(try_post(a, work), EINVAL);
	expect_line(a, "it has 4000 inline bytes, and max_inline_data is %u",
		    a->cap.max_inline_data);
	work = work_for(a, IBV_WR_SEND, 1, 0, 8);
	work.wr.num_sge = 99;
	assert_int_equal(try_post(a, work), EINVAL);
	expect_line(a, "it has 99 SGEs, and max_send_sge is %u",
		    a->cap.max_send_sge);
}

static void a_post_names_what_its_transport_lacks(void **state)
{
	pair(.type = IBV_QPT_UC);
	assert_int_equal(try_post(a, work_for(a, IBV_WR_RDMA_READ, 1, 0, 8)),
			 EINVAL);
	expect_line(a, "UC QPs have no *READ");
}

static void an_address_handle_names_the_bad_value(void **state)
{
	struct end *end = open_end();
	struct ibv_ah_attr attr = { .port_num = 3 };

	assert_null(ibv_create_ah(end->pd, &attr));
	expect_line(end, "port_num is 3, over the limit of 2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(sizes_name_their_limit),
		HEARD(a_probe_for_inline_room_draws_no_line),
		HEARD(a_transition_names_the_bad_value),
		HEARD(a_region_names_the_memory_that_is_missing),
		HEARD(a_resize_names_what_the_queue_holds),
		HEARD(an_srq_names_its_size),
		HEARD(an_early_post_names_the_state),
		HEARD(a_post_names_the_capability_that_it_exceeds),
		HEARD(a_post_names_what_its_transport_lacks),
		HEARD(an_address_handle_names_the_bad_value),
	};

	return cmocka_run_group_tests(tests, open_log, NULL);
}

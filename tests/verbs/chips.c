// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What each chip advertises and refuses, and traffic between any two. */
#include <fcntl.h>

#include "../support/verbs/fixture.h"

#define CONNECTX 0x1003

#define CONNECTX_FLAGS                                           \
	(IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B | \
	 IBV_DEVICE_XRC | IBV_DEVICE_MEM_MGT_EXTENSIONS)

static void check_connectx(const struct ibv_device_attr_ex *attr)
{
	assert_int_equal(attr->orig_attr.device_cap_flags & CONNECTX_FLAGS,
			 CONNECTX_FLAGS);
	assert_true(attr->orig_attr.device_cap_flags &
		    IBV_DEVICE_AUTO_PATH_MIG);
	assert_true(attr->orig_attr.max_mw > 0);
	assert_true(attr->orig_attr.max_sge >= 32);
	assert_true(attr->completion_timestamp_mask && attr->hca_core_clock);
	assert_true(attr->cq_mod_caps.max_cq_count &&
		    attr->cq_mod_caps.max_cq_period);
	assert_true(a->context->num_comp_vectors > 1);
	assert_int_equal(port_of(a).active_mtu, IBV_MTU_4096);
}

static void check_infinihost(const struct ibv_device_attr_ex *attr)
{
	assert_int_equal(attr->orig_attr.device_cap_flags & CONNECTX_FLAGS, 0);
	assert_int_equal(attr->orig_attr.max_mw, 0);
	assert_int_equal(attr->completion_timestamp_mask, 0);
	assert_int_equal(attr->hca_core_clock, 0);
	assert_int_equal(attr->cq_mod_caps.max_cq_count, 0);
	assert_int_equal(port_of(a).max_mtu, IBV_MTU_2048);
}

static void refuse_connectx_objects(void)
{
	struct ibv_xrcd_init_attr xrcd = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};
	struct ibv_cq_init_attr_ex cq = {
		.cqe = 1,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};
	const struct ibv_qp_init_attr_ex plain = {
		.qp_type = IBV_QPT_RC,
		.send_cq = a->send_cq,
		.recv_cq = a->recv_cq,
		.cap = a->cap,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = a->pd,
	};
	struct ibv_qp_init_attr_ex qp = plain;

	assert_refused(ibv_alloc_mw(a->pd, IBV_MW_TYPE_1), EOPNOTSUPP);
	assert_refused(ibv_alloc_mw(a->pd, IBV_MW_TYPE_2), EOPNOTSUPP);
	assert_refused(ibv_open_xrcd(a->context, &xrcd), EOPNOTSUPP);
	assert_refused(ibv_create_cq_ex(a->context, &cq), EOPNOTSUPP);

	qp.qp_type = IBV_QPT_XRC_SEND;
	assert_refused(ibv_create_qp_ex(a->context, &qp), EOPNOTSUPP);
	qp.qp_type = IBV_QPT_UD;
	qp.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
	qp.create_flags = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB;
	assert_refused(ibv_create_qp_ex(a->context, &qp), EOPNOTSUPP);
	for (int i = 0; i < 3; i++) {
		qp = plain;
		qp.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		qp.send_ops_flags = (int[]){ IBV_QP_EX_WITH_BIND_MW,
					     IBV_QP_EX_WITH_LOCAL_INV,
					     IBV_QP_EX_WITH_SEND_WITH_INV }[i];
		assert_refused(ibv_create_qp_ex(a->context, &qp), EOPNOTSUPP);
	}
}

static void refuse_connectx_operations(void)
{
	struct ibv_modify_cq_attr moderation = { IBV_CQ_ATTR_MODERATE,
						 { 2, 2 } };
	struct ibv_values_ex clock = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	assert_int_equal(ibv_modify_cq(a->send_cq, &moderation), EOPNOTSUPP);
	assert_int_equal(ibv_query_rt_values_ex(a->context, &clock),
			 EOPNOTSUPP);
	errno = 0;
	assert_int_not_equal(ibv_rereg_mr(a->mr, IBV_REREG_MR_CHANGE_ACCESS,
					  NULL, NULL, 0,
					  IBV_ACCESS_LOCAL_WRITE),
			     0);
	assert_int_equal(errno, EOPNOTSUPP);
	for (int opcode = IBV_WR_LOCAL_INV; opcode <= IBV_WR_SEND_WITH_INV;
	     opcode++)
		assert_int_equal(try_post(a, work_for(a, opcode, 1, 0, 0)),
				 EOPNOTSUPP);
}

static void a_chip_advertises_what_it_has_and_refuses_the_rest(void **state)
{
	for (unsigned int device = 0; device < 2; device++) {
		struct ibv_device_attr_ex attr;

		pair(.device = device);
		attr = device_of(a);
		if (attr.orig_attr.vendor_part_id == CONNECTX) {
			check_connectx(&attr);
		} else {
			check_infinihost(&attr);
			refuse_connectx_objects();
			refuse_connectx_operations();
		}
		expect_traffic(a);
	}
}

static void move_data(enum ibv_wr_opcode opcode, size_t size)
{
	bool fetches = opcode == IBV_WR_RDMA_READ;

	fill(fetches ? b : a, 0, size, size + opcode);
	if (!fetches)
		receive(b, 1, 0, size);
	post(a, opcode, 2, 0, size);
	expect_done(a, 2, opcode, size);
	if (!fetches)
		expect_arrival(b, 1, opcode, size, 0);
	assert_filled(fetches ? a : b, 0, size, size + opcode);
}

static void add_remotely(void)
{
	struct work work = work_for(a, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0, 8);

	*(uint64_t *)b->memory = 0x100000002;
	work.wr.wr.atomic.compare_add = 5;
	post_work(a, work);
	expect_done(a, 1, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	assert_int_equal(*(uint64_t *)a->memory, 0x100000002);
	assert_int_equal(*(uint64_t *)b->memory, 0x100000007);
}

static void open_across(unsigned int from, enum ibv_qp_type type, bool srq)
{
	a = open_end(.type = type, .device = from);
	b = open_end(.type = type, .device = !from, .srq = srq, .apart = apart);
	connect_ends(a, b);
}

static void every_operation_crosses_between_the_cards(void **state)
{
	for (unsigned int run = 0; run < 4; run++) {
		open_across(run % 2, IBV_QPT_RC, run / 2);
		for (size_t size = 8; size < BUFFER_SIZE; size *= 70) {
			move_data(IBV_WR_SEND_WITH_IMM, size);
			move_data(IBV_WR_RDMA_WRITE_WITH_IMM, size);
			move_data(IBV_WR_RDMA_READ, size);
		}
		add_remotely();
		for (int type = IBV_QPT_UC; type <= UP_TO(IBV_QPT_UD); type++) {
			open_across(run % 2, type, run / 2);
			expect_traffic(a);
		}
	}
}

static void errors_cross_between_the_cards(void **state)
{
	for (unsigned int from = 0; from < 2; from++) {
		open_across(from, IBV_QPT_RC, false);
		expect_rejection(aimed_at(IBV_WR_RDMA_WRITE,
					  (struct ibv_sge){ b->address, 8,
							    b->rkey ^ 1 }),
				 IBV_WC_REM_ACCESS_ERR,
				 IBV_EVENT_QP_ACCESS_ERR);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_chip_advertises_what_it_has_and_refuses_the_rest),
		ALSO_APART(every_operation_crosses_between_the_cards),
		ALSO_APART(errors_cross_between_the_cards),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

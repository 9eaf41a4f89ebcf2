// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Limits and bad arguments: each gets its errno, and changes nothing. */
#include <sys/mman.h>

#include "../support/verbs/fixture.h"

static struct ibv_device_attr limits_of(struct end *end)
{
	struct ibv_device_attr_ex attr = device_of(end);

	assert_int_equal(attr.phys_port_cnt_ex, attr.orig_attr.phys_port_cnt);
	return attr.orig_attr;
}

static struct ibv_qp *create_qp(struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = a->send_cq,
		.recv_cq = a->recv_cq,
		.cap = cap,
	};

	return ibv_create_qp(a->pd, &init);
}

static struct ibv_srq *create_srq(uint32_t requests, uint32_t sges)
{
	struct ibv_srq_init_attr init = { .attr = { requests, sges, 0 } };

	return ibv_create_srq(a->pd, &init);
}

static void a_cq_can_have_any_size_up_to_the_limit(void **state)
{
	int most, size;

	pair();
	most = limits_of(a).max_cqe;
	size = a->send_cq->cqe;
	for (int i = 0; i < 3; i++) {
		int bad = (int[]){ 0, -1, most + 1 }[i];

		assert_refused(ibv_create_cq(a->context, bad, NULL, NULL, 0),
			       EINVAL);
		assert_int_equal(ibv_resize_cq(a->send_cq, bad), EINVAL);
	}
	assert_refused(ibv_create_cq(a->context, 1, NULL, NULL, -1), EINVAL);
	assert_refused(ibv_create_cq(a->context, 1, NULL, NULL,
				     a->context->num_comp_vectors),
		       EINVAL);
	assert_int_equal(a->send_cq->cqe, size);
	assert_int_equal(ibv_resize_cq(a->send_cq, most), 0);
	expect_traffic(a);
}

static void a_qp_can_have_any_size_up_to_the_limits(void **state)
{
	struct ibv_device_attr limits;
	uint32_t requests, sges;

	open_pair();
	limits = limits_of(a);
	requests = limits.max_qp_wr;
	sges = limits.max_sge;
	assert_refused(
		create_qp((struct ibv_qp_cap){ requests + 1, 1, 1, 1, 0 }),
		EINVAL);
	assert_refused(create_qp((struct ibv_qp_cap){ 1, -1, 1, 1, 0 }),
		       EINVAL);
	assert_refused(create_qp((struct ibv_qp_cap){ 1, 1, sges + 1, 1, 0 }),
		       EINVAL);
	assert_refused(create_qp((struct ibv_qp_cap){ 1, 1, 1, sges + 1, 0 }),
		       EINVAL);
	assert_refused(create_qp((struct ibv_qp_cap){ 1, 1, 1, 1, 1024 }),
		       EINVAL);
	assert_refused(create_qp((struct ibv_qp_cap){ 1, 1, 1, 1, -1 }),
		       EINVAL);
	for (int i = 0; i < 3; i++) {
		struct ibv_qp_cap caps[] = {
			{ requests, requests, 1, 1, 0 },
			{ 1, 1, sges, sges, 512 },
			{ 1, 0, 1, 0, 0 },
		};

		adopt_qp(a, create_qp(caps[i]));
		move_to(b, IBV_QPS_RESET);
		connect_ends(a, b);
		expect_traffic(a);
		if (caps[i].max_recv_wr)
			expect_traffic(b);
	}
	/* A request for no receives may have been rounded up. */
	for (uint32_t room = query(a).cap.max_recv_wr; room; room--)
		receive(a, 1, 0, 0);
	assert_int_equal(try_receive(a, 1, NULL, 0), ENOMEM);
}

static void an_srq_can_have_any_size_up_to_the_limits(void **state)
{
	struct ibv_device_attr limits;
	struct ibv_srq *srq;

	a = open_end();
	limits = limits_of(a);
	assert_refused(create_srq(limits.max_srq_wr + 1, 1), EINVAL);
	assert_refused(create_srq(1, limits.max_srq_sge + 1), EINVAL);
	for (int wide = 0; wide < 2; wide++) {
		srq = wide ? create_srq(1, limits.max_srq_sge) :
			     create_srq(limits.max_srq_wr, 1);
		assert_non_null(srq);
		assert_int_equal(
			ibv_modify_srq(srq,
				       &(struct ibv_srq_attr){ .max_wr = 2 },
				       IBV_SRQ_MAX_WR),
			limits.device_cap_flags & IBV_DEVICE_SRQ_RESIZE ?
				0 :
				EINVAL);
		assert_int_equal(ibv_destroy_srq(srq), 0);
	}
}

static void a_qp_needs_cqs_of_its_own_context(void **state)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC,
					 .cap = { 1, 1, 1, 1, 0 } };

	open_pair();
	init.send_cq = a->send_cq;
	assert_refused(ibv_create_qp(a->pd, &init), EINVAL);
	init.recv_cq = b->recv_cq;
	assert_refused(ibv_create_qp(a->pd, &init), EINVAL);
}

static void memory_must_allow_what_a_region_grants(void **state)
{
	size_t page = sysconf(_SC_PAGESIZE);
	struct ibv_mr *mr;
	char *pages;

	a = open_end();
	pages = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_int_equal(mprotect(pages + page, page, PROT_READ), 0);
	assert_int_equal(munmap(pages + 2 * page, page), 0);
	assert_refused(ibv_reg_mr(a->pd, pages, 2 * page + 1, 0), EFAULT);
	assert_refused(ibv_reg_mr(a->pd, NULL, page, 0), EFAULT);
	assert_refused(ibv_reg_mr(a->pd, pages, page + 1,
				  IBV_ACCESS_LOCAL_WRITE),
		       EFAULT);
	assert_refused(ibv_reg_mr(a->pd, pages, -page, 0), EINVAL);
	assert_refused(ibv_reg_mr(a->pd, pages, page, IBV_ACCESS_REMOTE_WRITE),
		       EINVAL);
	assert_refused(ibv_reg_mr(a->pd, pages, page, IBV_ACCESS_REMOTE_ATOMIC),
		       EINVAL);
	assert_refused(ibv_reg_mr(a->pd, pages, page, 1 << 15), EINVAL);
	assert_refused(ibv_reg_mr_iova(a->pd, pages, page, 1, 0), EINVAL);

	mr = ibv_reg_mr(a->pd, pages, 2 * page,
			IBV_ACCESS_REMOTE_READ | IBV_ACCESS_RELAXED_ORDERING);
	assert_non_null(mr);
	assert_int_equal(ibv_dereg_mr(mr), 0);
	munmap(pages, 2 * page);
}

static void an_empty_region_needs_a_page(void **state)
{
	struct ibv_mr empty;

	pair();
	assert_refused(ibv_reg_mr(a->pd, (void *)a->address, 0, 0), EINVAL);
	assert_refused(ibv_reg_mr(a->pd, (void *)8, 0, 0), EFAULT);
	empty = add_region(b, .offset = 8, .access = FULL_ACCESS);
	expect_rejection(
		aimed_at(IBV_WR_RDMA_WRITE,
			 (struct ibv_sge){ b->address + 8, 1, empty.rkey }),
		IBV_WC_REM_ACCESS_ERR, IBV_EVENT_QP_ACCESS_ERR);
	assert_untouched(b, 0, BUFFER_SIZE);
}

#define assert_gives(call, err)               \
	do {                                  \
		errno = 0;                    \
		assert_int_equal(call, err);  \
		assert_int_equal(errno, err); \
	} while (0)

#define assert_unknown(destroy, object)                \
	do {                                           \
		(object)->handle += 5000;              \
		assert_gives(destroy(object), ENOENT); \
		(object)->handle -= 5000;              \
	} while (0)

static void a_handle_must_exist(void **state)
{
	struct ibv_pd *pd;

	pair(.srq = true);
	pd = ibv_alloc_pd(a->context);
	assert_unknown(ibv_dealloc_pd, pd);
	assert_unknown(ibv_dereg_mr, a->mr);
	assert_unknown(ibv_destroy_cq, a->send_cq);
	assert_unknown(ibv_destroy_srq, a->srq);
	assert_unknown(ibv_destroy_qp, a->qp);
	assert_int_equal(ibv_dealloc_pd(pd), 0);
	expect_traffic(b);
}

static void what_is_in_use_cannot_be_destroyed(void **state)
{
	struct ibv_ah_attr attr = { .port_num = 1, .dlid = 1 };
	struct ibv_pd *pd;
	struct ibv_ah *ah;

	pair(.srq = true);
	assert_gives(ibv_dealloc_pd(a->pd), EBUSY);
	assert_gives(ibv_destroy_cq(a->send_cq), EBUSY);
	assert_gives(ibv_destroy_cq(a->recv_cq), EBUSY);
	assert_gives(ibv_destroy_srq(a->srq), EBUSY);
	assert_int_equal(ibv_destroy_comp_channel(a->channel), EBUSY);
	expect_traffic(a);
	expect_traffic(b);

	pd = ibv_alloc_pd(a->context);
	assert_non_null(pd);
	ah = ibv_create_ah(pd, &attr);
	assert_non_null(ah);
	assert_gives(ibv_dealloc_pd(pd), EBUSY);
	assert_int_equal(ibv_destroy_ah(ah), 0);
	assert_int_equal(ibv_dealloc_pd(pd), 0);
}

static void ports_and_gids_must_exist(void **state)
{
	struct ibv_ah_attr attr = { .dlid = 1, .is_global = 1 };
	struct ibv_port_attr port;

	a = open_end();
	for (int i = 0; i < 2; i++) {
		attr.port_num = i ? limits_of(a).phys_port_cnt + 1 : 0;
		assert_int_equal(ibv_query_port(a->context, attr.port_num,
						&port),
				 EINVAL);
		assert_refused(ibv_create_ah(a->pd, &attr), EINVAL);
	}
	attr.port_num = 1;
	attr.grh.sgid_index = port_of(a).gid_tbl_len;
	assert_refused(ibv_create_ah(a->pd, &attr), EINVAL);
}

static void a_slower_rate_still_delivers(void **state)
{
	struct ibv_qp_attr attr;

	pair(.type = IBV_QPT_UD);
	attr = path_to(a, b);
	attr.ah_attr.static_rate = IBV_RATE_2_5_GBPS;
	bring_up(a, attr, IBV_QPS_RTS);
	expect_traffic(a);
}

static void expect_stuck(struct ibv_qp_attr attr, enum ibv_qp_state at)
{
	assert_int_equal(raise_qp(a->qp, attr, IBV_QPS_RTS), EINVAL);
	expect_state(a, at);
}

static void a_refused_transition_leaves_the_state_alone(void **state)
{
	struct ibv_qp_attr good, attr;

	open_pair();
	good = path_to(a, b);
#define expect_refusal(member, value, at) \
	(attr = good, attr.member = (value), expect_stuck(attr, at))
	expect_refusal(port_num, 0, IBV_QPS_RESET);
	expect_refusal(port_num, limits_of(a).phys_port_cnt + 1, IBV_QPS_RESET);
	expect_refusal(pkey_index, port_of(a).pkey_tbl_len, IBV_QPS_RESET);
	expect_refusal(path_mtu, IBV_MTU_4096 + 1, IBV_QPS_INIT);
	expect_refusal(ah_attr.port_num, 0, IBV_QPS_INIT);
	expect_refusal(max_dest_rd_atomic, limits_of(a).max_qp_rd_atom + 1,
		       IBV_QPS_INIT);
	expect_refusal(max_rd_atomic, limits_of(a).max_qp_init_rd_atom + 1,
		       IBV_QPS_RTR);

	/* Attributes missing, one too many, a step back, and no state. */
	good.qp_state = IBV_QPS_RTS;
	assert_int_equal(try_modify(a, good, IBV_QP_STATE), EINVAL);
	connect_ends(a, b);
	assert_int_equal(try_modify(a, good, IBV_QP_DEST_QPN), EINVAL);
	good.qp_state = IBV_QPS_RTR;
	assert_int_equal(try_modify(a, good, IBV_QP_STATE), EINVAL);
	good.qp_state = 256;
	assert_int_equal(try_modify(a, good, IBV_QP_STATE), EINVAL);
	expect_traffic(a);
}

static void a_transport_refuses_opcodes_that_it_lacks(void **state)
{
	static const unsigned int lacking[] = {
		[IBV_QPT_RC] = 0,
		[IBV_QPT_UC] = 1 << IBV_WR_RDMA_READ |
			       1 << IBV_WR_ATOMIC_CMP_AND_SWP |
			       1 << IBV_WR_ATOMIC_FETCH_AND_ADD,
		[IBV_QPT_UD] = ~(1U << IBV_WR_SEND | 1 << IBV_WR_SEND_WITH_IMM),
	};

	for (enum ibv_qp_type type = IBV_QPT_RC; type <= IBV_QPT_UD; type++) {
		pair(.type = type);
		for (int opcode = 0; opcode < 40; opcode++)
			if (opcode >= IBV_WR_TSO || lacking[type] >> opcode & 1)
				assert_int_equal(try_post(a, work_for(a, opcode,
								      1, 0, 8)),
						 EINVAL);
		expect_traffic(a);
	}
}

static void a_list_of_sends_is_posted_up_to_the_bad_request(void **state)
{
	struct ibv_sge sges[64] = {};
	struct ibv_send_wr list[3], *bad;

	pair();
	for (int flaw = 0; flaw < 3; flaw++) {
		for (int i = 0; i < 3; i++) {
			list[i] = work_for(a, IBV_WR_RDMA_WRITE, i, 0, 0).wr;
			list[i].next = i < 2 ? &list[i + 1] : NULL;
		}
		sges[0] = sge_at(a, 0, a->cap.max_inline_data + 1);
		list[1].sg_list = sges;
		list[1].num_sge =
			(int[]){ a->cap.max_send_sge + 1, -1, 1 }[flaw];
		list[1].send_flags |= flaw == 2 ? IBV_SEND_INLINE : 0;
		assert_int_equal(ibv_post_send(a->qp, list, &bad), EINVAL);
		assert_ptr_equal(bad, &list[1]);
		expect_done(a, 0, IBV_WR_RDMA_WRITE, 0);
		expect_traffic(a);
	}
}

static void a_list_of_receives_is_posted_up_to_the_bad_request(void **state)
{
	struct ibv_sge sges[64] = {};
	struct ibv_recv_wr *bad, list[3] = {
		{ .wr_id = 1, .next = &list[1] },
		{ .wr_id = 2,
		  .next = &list[2],
		  .sg_list = sges,
		  .num_sge = 64 },
		{ .wr_id = 3 },
	};

	for (int srq = 0; srq < 2; srq++) {
		pair(.srq = srq);
		assert_int_equal(srq ? ibv_post_srq_recv(a->srq, list, &bad) :
				       ibv_post_recv(a->qp, list, &bad),
				 EINVAL);
		assert_ptr_equal(bad, &list[1]);
		post(b, IBV_WR_SEND, 4, 0, 0);
		expect_sent(b, 4);
		expect_received(a, 1, 0);
		expect_traffic(b);
	}
	assert_int_equal(ibv_post_recv(a->qp, &list[2], &bad), EINVAL);
	assert_ptr_equal(bad, &list[2]);
}

static void a_receive_queue_takes_exactly_what_it_says(void **state)
{
	pair(.depth = 5);
	for (uint32_t i = 0; i < a->cap.max_recv_wr; i++)
		receive(a, i, 0, 8);
	assert_int_equal(try_receive(a, 99, NULL, 0), ENOMEM);
	post(b, IBV_WR_SEND, 1, 0, 8);
	expect_received(a, 0, 8);
	receive(a, 99, 0, 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_cq_can_have_any_size_up_to_the_limit),
		TEST(a_qp_can_have_any_size_up_to_the_limits),
		TEST(an_srq_can_have_any_size_up_to_the_limits),
		TEST(a_qp_needs_cqs_of_its_own_context),
		TEST(memory_must_allow_what_a_region_grants),
		TEST(an_empty_region_needs_a_page),
		TEST(a_handle_must_exist),
		TEST(what_is_in_use_cannot_be_destroyed),
		TEST(ports_and_gids_must_exist),
		TEST(a_slower_rate_still_delivers),
		TEST(a_refused_transition_leaves_the_state_alone),
		TEST(a_transport_refuses_opcodes_that_it_lacks),
		TEST(a_list_of_sends_is_posted_up_to_the_bad_request),
		TEST(a_list_of_receives_is_posted_up_to_the_bad_request),
		TEST(a_receive_queue_takes_exactly_what_it_says),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

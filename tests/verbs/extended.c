// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ibv_wr_*, extended CQs, and thread and parent domains. */
#include "../support/verbs/fixture.h"

#define SEND_OPS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define RC_OPS                                                           \
	(SEND_OPS | IBV_QP_EX_WITH_RDMA_WRITE |                          \
	 IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_RDMA_READ | \
	 IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |                             \
	 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD)

static struct ibv_qp_init_attr_ex extended_attr(struct ibv_pd *pd)
{
	return (struct ibv_qp_init_attr_ex){
		.qp_type = a->options.type,
		.send_cq = a->send_cq,
		.recv_cq = a->recv_cq,
		.srq = a->srq,
		.cap = a->cap,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
		.send_ops_flags = a->options.type == IBV_QPT_RC ? RC_OPS :
								  SEND_OPS,
	};
}

/* Gives a an extended QP, and connects it to b. */
static struct ibv_qp_ex *connect_extended(struct ibv_pd *pd)
{
	struct ibv_qp_init_attr_ex attr = extended_attr(pd);
	struct ibv_qp_ex *qp;

	adopt_qp(a, ibv_create_qp_ex(a->context, &attr));
	a->cap = attr.cap;
	connect_ends(a, b);
	qp = ibv_qp_to_qp_ex(a->qp);
	assert_non_null(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

static void set_data(struct ibv_qp_ex *qp, size_t offset, size_t length)
{
	ibv_wr_set_sge(qp, a->lkey, a->address + offset, length);
}

static void build_send(struct ibv_qp_ex *qp, uint64_t id)
{
	qp->wr_id = id;
	ibv_wr_send(qp);
	set_data(qp, 0, 8);
}

static void one_batch_can_hold_every_operation(void **state)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND,
		IBV_WR_SEND_WITH_IMM,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
		IBV_WR_ATOMIC_CMP_AND_SWP,
	};
	struct ibv_qp_ex *qp;

	open_pair();
	assert_null(ibv_qp_to_qp_ex(a->qp));
	qp = connect_extended(a->pd);
	fill(a, 0, 100, 1);
	for (int i = 0; i < 3; i++)
		receive(b, i, i * 100, 100);

	ibv_wr_start(qp);
	build_send(qp, 0);
	qp->wr_id++;
	ibv_wr_send_imm(qp, htobe32(IMMEDIATE));
	ibv_wr_set_sge_list(qp, 2,
			    (struct ibv_sge[]){ sge_at(a, 0, 30),
						sge_at(a, 30, 40) });
	qp->wr_id++;
	ibv_wr_rdma_write(qp, b->rkey, b->address + 1000);
	ibv_wr_set_inline_data(qp, a->memory, 50);
	qp->wr_id++;
	ibv_wr_rdma_write_imm(qp, b->rkey, b->address + 2000,
			      htobe32(IMMEDIATE));
	set_data(qp, 0, 60);
	qp->wr_id++;
	ibv_wr_rdma_read(qp, b->rkey, b->address + 2000);
	set_data(qp, 3000, 8);
	qp->wr_id++;
	ibv_wr_atomic_fetch_add(qp, b->rkey, b->address + 4000, 5);
	set_data(qp, 4000, 8);
	qp->wr_id++;
	ibv_wr_atomic_cmp_swp(qp, b->rkey, b->address + 4000, 5, 9);
	set_data(qp, 4008, 8);
	expect_no_completion(b);
	assert_int_equal(ibv_wr_complete(qp), 0);

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++)
		expect_done(a, i, opcodes[i], 8);
	expect_received(b, 0, 8);
	expect_arrival(b, 1, IBV_WR_SEND_WITH_IMM, 70, 0);
	expect_arrival(b, 2, IBV_WR_RDMA_WRITE_WITH_IMM, 60, 0);
	assert_filled(b, 0, 8, 1);
	assert_filled(b, 100, 70, 1);
	assert_filled(b, 1000, 50, 1);
	assert_filled(b, 2000, 60, 1);
	assert_filled(a, 3000, 8, 1);
	assert_int_equal(*(uint64_t *)(a->memory + 4008), 5);
	assert_int_equal(*(uint64_t *)(b->memory + 4000), 9);
}

static void a_datagrams_address_and_data_come_in_any_order(void **state)
{
	struct ibv_qp_ex *qp;

	open_pair(.type = IBV_QPT_UD);
	qp = connect_extended(a->pd);
	fill(a, 0, 8, 1);
	receive(b, 1, 0, 100);
	receive(b, 2, 100, 100);
	ibv_wr_start(qp);
	build_send(qp, 1);
	ibv_wr_set_ud_addr(qp, a->ah, b->qpn, QKEY);
	ibv_wr_send(qp);
	ibv_wr_set_ud_addr(qp, a->ah, b->qpn, QKEY);
	ibv_wr_set_inline_data(qp, a->memory, 8);
	assert_int_equal(ibv_wr_complete(qp), 0);
	for (int i = 0; i < 2; i++) {
		expect_received(b, i + 1, 8);
		assert_filled(b, i * 100 + GRH_SIZE, 8, 1);
	}
}

static void inline_pieces_arrive_joined(void **state)
{
	struct ibv_data_buf pieces[] = { { "abc", 3 },
					 { "defgh", 5 },
					 { "ijklmno", 7 } };
	struct ibv_qp_ex *qp;

	open_pair();
	qp = connect_extended(a->pd);
	receive(b, 1, 0, 100);
	ibv_wr_start(qp);
	ibv_wr_send(qp);
	ibv_wr_set_inline_data_list(qp, 3, pieces);
	assert_int_equal(ibv_wr_complete(qp), 0);
	expect_received(b, 1, 15);
	assert_string_equal((char *)b->memory, "abcdefghijklmno");
}

static void a_batch_that_fails_or_is_aborted_posts_nothing(void **state)
{
	struct ibv_data_buf pieces[2];
	struct ibv_sge sges[64] = {};
	struct ibv_qp_ex *qp;

	open_pair();
	qp = connect_extended(a->pd);
	pieces[0] = (struct ibv_data_buf){ a->memory, a->cap.max_inline_data };
	pieces[1] = (struct ibv_data_buf){ a->memory, 1 };
	for (int flaw = 0; flaw < 4; flaw++) {
		ibv_wr_start(qp);
		build_send(qp, 1);
		ibv_wr_send(qp);
		if (flaw == 0)
			ibv_wr_set_inline_data_list(qp, 2, pieces);
		else if (flaw == 1)
			ibv_wr_set_sge_list(qp, a->cap.max_send_sge + 1, sges);
		for (uint32_t i = 0; i < (flaw == 2 ? a->cap.max_send_wr : 1);
		     i++)
			build_send(qp, 2);
		if (flaw == 3)
			ibv_wr_abort(qp);
		else
			assert_int_equal(ibv_wr_complete(qp),
					 flaw == 2 ? ENOMEM : EINVAL);
		expect_traffic(a);
	}
	move_to(a, IBV_QPS_RESET);
	ibv_wr_start(qp);
	build_send(qp, 3);
	assert_int_equal(ibv_wr_complete(qp), EINVAL);
}

/* Replaces a's receive CQ, which its QP must no longer use. */
static struct ibv_cq_ex *extend_recv_cq(struct ibv_cq_init_attr_ex attr)
{
	struct ibv_cq_ex *cq;

	attr.cqe = DEPTH;
	attr.wc_flags = IBV_WC_STANDARD_FLAGS;
	cq = ibv_create_cq_ex(a->context, &attr);
	assert_non_null(cq);
	destroy_qp(a);
	assert_int_equal(ibv_destroy_cq(a->recv_cq), 0);
	a->recv_cq = ibv_cq_ex_to_cq(cq);
	return cq;
}

static void await_entry(struct ibv_cq_ex *cq, bool first)
{
	double deadline = now_ms() + PATIENCE_MS;
	struct ibv_poll_cq_attr attr = {};
	int err;

	do {
		err = first ? ibv_start_poll(cq, &attr) : ibv_next_poll(cq);
	} while (err == ENOENT && now_ms() < deadline);
	assert_int_equal(err, 0);
}

static void an_extended_cq_tells_every_field(void **state)
{
	for (uint32_t flags = 0; flags <= IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
	     flags++) {
		struct ibv_cq_ex *cq;

		open_pair(.type = IBV_QPT_UD);
		cq = extend_recv_cq((struct ibv_cq_init_attr_ex){
			.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
			.flags = flags });
		connect_extended(a->pd);
		assert_int_equal(ibv_start_poll(cq,
						&(struct ibv_poll_cq_attr){}),
				 ENOENT);
		fill(b, 0, 33, 1);
		receive(a, 1, 0, 100);
		receive(a, 2, 0, 100);
		post(b, IBV_WR_SEND_WITH_IMM, 3, 0, 33);

		await_entry(cq, true);
		assert_int_equal(cq->wr_id, 1);
		assert_int_equal(cq->status, IBV_WC_SUCCESS);
		assert_int_equal(ibv_wc_read_opcode(cq), IBV_WC_RECV);
		assert_int_equal(ibv_wc_read_wc_flags(cq),
				 IBV_WC_WITH_IMM | (on_wire ? IBV_WC_GRH : 0));
		assert_int_equal(ibv_wc_read_vendor_err(cq), 0);
		assert_int_equal(ibv_wc_read_byte_len(cq), GRH_SIZE + 33);
		assert_int_equal(be32toh(ibv_wc_read_imm_data(cq)), IMMEDIATE);
		assert_int_equal(ibv_wc_read_qp_num(cq), a->qpn);
		assert_int_equal(ibv_wc_read_src_qp(cq), b->qpn);
		if (!on_wire) {
			assert_int_equal(ibv_wc_read_slid(cq), b->lid);
			assert_int_equal(ibv_wc_read_sl(cq), SL);
			assert_int_equal(ibv_wc_read_dlid_path_bits(cq), 0);
		}
		assert_filled(a, GRH_SIZE, 33, 1);
		assert_int_equal(ibv_next_poll(cq), ENOENT);
		move_to(a, IBV_QPS_ERR);
		await_entry(cq, false);
		assert_int_equal(cq->wr_id, 2);
		assert_int_equal(cq->status, IBV_WC_WR_FLUSH_ERR);
		ibv_end_poll(cq);
		expect_no_completion(a);
	}
}

static void queues_work_in_a_thread_domain_and_keep_it_busy(void **state)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = DEPTH,
						   .max_sge = 1 } };
	struct ibv_parent_domain_init_attr attr = {};
	struct ibv_qp_ex *qp;
	struct ibv_pd *parent;

	open_pair();
	attr.pd = a->pd;
	attr.td = ibv_alloc_td(a->context, &(struct ibv_td_init_attr){});
	assert_non_null(attr.td);
	parent = ibv_alloc_parent_domain(a->context, &attr);
	assert_non_null(parent);
	extend_recv_cq((struct ibv_cq_init_attr_ex){
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = parent });
	a->srq = ibv_create_srq(parent, &srq);
	assert_non_null(a->srq);
	qp = connect_extended(parent);
	for (int i = 0; i < 3 * DEPTH; i++) {
		receive(b, i, 0, 8);
		ibv_wr_start(qp);
		build_send(qp, i);
		assert_int_equal(ibv_wr_complete(qp), 0);
		expect_sent(a, i);
		expect_received(b, i, 8);
		expect_traffic(a);
		expect_traffic(b);
	}

	destroy_qp(a);
	assert_int_equal(ibv_destroy_srq(a->srq), 0);
	a->srq = NULL;
	assert_int_equal(ibv_dealloc_pd(parent), EBUSY);
	assert_int_equal(ibv_destroy_cq(a->recv_cq), 0);
	a->recv_cq = a->send_cq;
	assert_int_equal(ibv_dealloc_td(attr.td), EBUSY);
	assert_int_equal(ibv_dealloc_pd(parent), 0);
	assert_int_equal(ibv_dealloc_td(attr.td), 0);
}

struct ledger {
	enum {
		SERVE,
		DEFER,
		REFUSE
	} policy;
	struct ibv_pd *parent;
	unsigned int asked, held;
};

static void *allocate(struct ibv_pd *pd, void *argument, size_t size,
		      size_t alignment, uint64_t resource)
{
	struct ledger *ledger = argument;
	void *memory = NULL;

	assert_ptr_equal(pd, ledger->parent);
	ledger->asked++;
	if (ledger->policy != SERVE)
		return ledger->policy == DEFER ? IBV_ALLOCATOR_USE_DEFAULT :
						 NULL;
	assert_int_equal(posix_memalign(&memory, alignment, size), 0);
	ledger->held++;
	return memset(memory, 0, size);
}

static void release(struct ibv_pd *pd, void *argument, void *memory,
		    uint64_t resource)
{
	struct ledger *ledger = argument;

	assert_ptr_equal(pd, ledger->parent);
	ledger->held--;
	free(memory);
}

static void a_parent_domains_allocators_may_serve_defer_or_refuse(void **state)
{
	for (int policy = SERVE; policy <= REFUSE; policy++) {
		struct ledger ledger = { .policy = policy };
		struct ibv_parent_domain_init_attr attr = {
			.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
				     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
			.alloc = allocate,
			.free = release,
			.pd_context = &ledger,
		};
		struct ibv_qp_init_attr_ex init;

		open_pair();
		attr.pd = a->pd;
		ledger.parent = ibv_alloc_parent_domain(a->context, &attr);
		assert_non_null(ledger.parent);
		if (policy == REFUSE) {
			init = extended_attr(ledger.parent);
			assert_refused(ibv_create_qp_ex(a->context, &init),
				       ENOMEM);
		} else {
			connect_extended(ledger.parent);
			expect_traffic(a);
			expect_traffic(b);
			assert_int_equal(ledger.held,
					 policy == SERVE ? ledger.asked : 0);
			destroy_qp(a);
		}
		assert_int_not_equal(ledger.asked, 0);
		assert_int_equal(ledger.held, 0);
		assert_int_equal(ibv_dealloc_pd(ledger.parent), 0);
	}
}

static void what_the_device_lacks_is_not_supported(void **state)
{
	struct ibv_cq_init_attr_ex cq = { .cqe = 1,
					  .wc_flags = IBV_WC_EX_WITH_TM_INFO };
	struct ibv_qp_init_attr_ex attr;

	a = open_end(.type = IBV_QPT_UD);
	assert_refused(ibv_create_cq_ex(a->context, &cq), EOPNOTSUPP);
	attr = extended_attr(a->pd);
	attr.send_ops_flags |= IBV_QP_EX_WITH_RDMA_READ;
	assert_refused(ibv_create_qp_ex(a->context, &attr), EOPNOTSUPP);
	attr = extended_attr(a->pd);
	attr.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
	attr.create_flags = IBV_QP_CREATE_SOURCE_QPN;
	assert_refused(ibv_create_qp_ex(a->context, &attr), EOPNOTSUPP);
	attr = extended_attr(a->pd);
	attr.qp_type = IBV_QPT_DRIVER;
	assert_refused(ibv_create_qp_ex(a->context, &attr), EOPNOTSUPP);
	if (device_of(a).odp_caps.general_caps)
		return;
	assert_refused(ibv_reg_mr(a->pd, a->memory, 8, IBV_ACCESS_ON_DEMAND),
		       EOPNOTSUPP);
	assert_int_equal(
		ibv_advise_mr(a->pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0,
			      &(struct ibv_sge){ a->address, 8, a->lkey }, 1),
		EOPNOTSUPP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ALSO_APART(one_batch_can_hold_every_operation),
		TEST(a_datagrams_address_and_data_come_in_any_order),
		TEST(inline_pieces_arrive_joined),
		TEST(a_batch_that_fails_or_is_aborted_posts_nothing),
		ALSO_LOSSLESS(an_extended_cq_tells_every_field),
		ALSO_APART(queues_work_in_a_thread_domain_and_keep_it_busy),
		TEST(a_parent_domains_allocators_may_serve_defer_or_refuse),
		TEST(what_the_device_lacks_is_not_supported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

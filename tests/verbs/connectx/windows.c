// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Memory windows of both types, and local and remote invalidation. */
#include "../../support/verbs/fixture.h"

#define REGION 4096 /* where it starts in b's buffer, and its length */
#define START  5000 /* of the window */
#define LENGTH 1000
#define RIGHTS (FULL_ACCESS & ~IBV_ACCESS_LOCAL_WRITE)

/* Its pointers are those of b's process. */
static struct binding {
	enum ibv_mw_type type;
	struct ibv_mw *mw;
	uint32_t key;
	struct ibv_mw_bind_info info;
} window;

static int allocate(struct end *end, void *argument)
{
	struct binding *binding = argument;

	binding->mw = ibv_alloc_mw(end->pd, binding->type);
	assert_non_null(binding->mw);
	binding->key = binding->mw->rkey;
	return 0;
}

static int deallocate(struct end *end, void *argument)
{
	return ibv_dealloc_mw(((struct binding *)argument)->mw);
}

static int post_bind(struct end *end, void *argument)
{
	struct binding *binding = argument;
	struct ibv_mw_bind bind = { 7, IBV_SEND_SIGNALED, binding->info };
	struct ibv_send_wr *bad, wr = {
		.wr_id = 7,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { binding->mw, ibv_inc_rkey(binding->key),
			     binding->info },
	};
	int err = binding->type == IBV_MW_TYPE_1 ?
			  ibv_bind_mw(end->qp, binding->mw, &bind) :
			  ibv_post_send(end->qp, &wr, &bad);

	binding->key = binding->type == IBV_MW_TYPE_1 ? binding->mw->rkey :
							wr.bind_mw.rkey;
	return err;
}

static void open_window(enum ibv_mw_type type, unsigned int region_access)
{
	pair();
	add_region(b, .offset = REGION, .length = REGION,
		   .access = region_access);
	window = (struct binding){
		.type = type,
		.info = { b->other_mr, b->address + START, LENGTH, RIGHTS },
	};
	ON(b, allocate, window);
}

static void close_window(void)
{
	assert_int_equal(ON(b, deallocate, window), 0);
}

static void bind(void)
{
	assert_int_equal(ON(b, post_bind, window), 0);
	expect_done(b, 7, IBV_WR_BIND_MW, 0);
}

/* The region itself gives no remote rights. */
static void open_bound_window(enum ibv_mw_type type)
{
	open_window(type, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	bind();
}

static struct ibv_sge through(uint32_t key, int offset, uint32_t length)
{
	return (struct ibv_sge){ b->address + START + offset, length, key };
}

static void expect_open(struct ibv_sge whole)
{
	fill(a, 0, LENGTH, 1);
	post_work(a, aimed_at(IBV_WR_RDMA_WRITE, whole));
	expect_done(a, 1, IBV_WR_RDMA_WRITE, LENGTH);
	assert_filled(b, START, LENGTH, 1);
	memset(b->memory + START, 0, LENGTH);
	assert_untouched(b, 0, BUFFER_SIZE);
}

static void expect_shut(enum ibv_wr_opcode opcode, struct ibv_sge target)
{
	expect_rejection(aimed_at(opcode, target), IBV_WC_REM_ACCESS_ERR,
			 IBV_EVENT_QP_ACCESS_ERR);
}

static struct work invalidation(struct end *end, enum ibv_wr_opcode opcode,
				uint32_t key)
{
	struct work work =
		work_for(end, opcode, 8, 0, opcode == IBV_WR_LOCAL_INV ? 0 : 8);

	work.wr.invalidate_rkey = key;
	return work;
}

#define for_each_type(type) \
	for (int type = IBV_MW_TYPE_1; type <= IBV_MW_TYPE_2; type++)

static void a_window_lends_rights_that_its_region_lacks(void **state)
{
	for_each_type(type) {
		open_bound_window(type);
		expect_open(through(window.key, 0, LENGTH));
		fill(b, START + 8, 100, 3);
		post_work(a, aimed_at(IBV_WR_RDMA_READ,
				      through(window.key, 8, 100)));
		expect_done(a, 1, IBV_WR_RDMA_READ, 100);
		assert_filled(a, 0, 100, 3);
		post_work(a, aimed_at(IBV_WR_ATOMIC_FETCH_AND_ADD,
				      through(window.key, 200, 8)));
		expect_done(a, 1, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
		assert_int_equal(*(uint64_t *)(b->memory + START + 200), 1);
		close_window();
	}
}

static void a_bind_takes_only_the_tag_from_its_key(void **state)
{
	for (int other_key = 0; other_key < 2; other_key++) {
		open_window(IBV_MW_TYPE_2,
			    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
		window.key = (other_key ? b->rkey & ~0xff : 0) | 0x29;
		bind();
		expect_open(
			through((window.mw->rkey & ~0xff) | 0x2a, 0, LENGTH));
		close_window();
	}
}

static void a_window_gives_no_more_than_it_was_bound_with(void **state)
{
	for_each_type(type) {
		for (int flaw = 0; flaw < 5; flaw++) {
			int offset = (int[]){ -1, LENGTH - 7, 0, 0, 0 }[flaw];

			open_window(type, FULL_ACCESS | IBV_ACCESS_MW_BIND);
			if (flaw == 2)
				window.info.mw_access_flags =
					IBV_ACCESS_REMOTE_READ;
			if (flaw != 3)
				bind();
			if (flaw == 4)
				close_window();
			expect_shut(IBV_WR_RDMA_WRITE,
				    through(window.key, offset, 8));
			if (flaw != 4)
				close_window();
		}
	}
}

static void a_windows_key_is_no_local_key(void **state)
{
	struct work work;

	open_bound_window(IBV_MW_TYPE_1);
	work = work_for(b, IBV_WR_RDMA_WRITE, 1, START, 8);
	work.sges[0].lkey = window.key;
	post_work(b, work);
	expect_send_error(b, 1, IBV_WC_LOC_PROT_ERR);
	close_window();
}

static void a_bind_beyond_what_the_region_allows_fails(void **state)
{
	static const unsigned int access[] = {
		FULL_ACCESS,
		IBV_ACCESS_MW_BIND,
		FULL_ACCESS | IBV_ACCESS_MW_BIND,
		FULL_ACCESS | IBV_ACCESS_MW_BIND,
	};

	for_each_type(type) {
		for (size_t flaw = 0; flaw < ARRAY_SIZE(access); flaw++) {
			open_window(type, access[flaw]);
			if (flaw == 2)
				window.info.length = 2 * REGION - START + 1;
			if (flaw == 3)
				window.info.addr = b->address + REGION - 1;
			assert_int_equal(ON(b, post_bind, window), 0);
			expect_send_error(b, 7, IBV_WC_MW_BIND_ERR);
			expect_state(b, IBV_QPS_ERR);
			reconnect();
			expect_shut(IBV_WR_RDMA_READ,
				    through(window.key, 0, 8));
			close_window();
		}
	}
}

static void a_window_cannot_be_bound_across_domains(void **state)
{
	open_window(IBV_MW_TYPE_2, FULL_ACCESS | IBV_ACCESS_MW_BIND);
	add_region(b, .offset = REGION, .length = REGION, .in_other_pd = true,
		   .access = FULL_ACCESS | IBV_ACCESS_MW_BIND);
	window.info.mr = b->other_mr;
	assert_int_equal(ON(b, post_bind, window), 0);
	expect_send_error(b, 7, IBV_WC_MW_BIND_ERR);
	close_window();
}

static int deregister(struct end *end, void *unused)
{
	return ibv_dereg_mr(end->other_mr);
}

static void a_region_outlasts_the_windows_on_it(void **state)
{
	for_each_type(type) {
		open_bound_window(type);
		assert_int_equal(run_on(b, deregister, NULL, 0), EBUSY);
		expect_open(through(window.key, 0, LENGTH));
		close_window();
		remove_region(b);
	}
}

static void a_type_1_window_is_rebound_and_unbound_by_binding(void **state)
{
	uint32_t old;

	open_bound_window(IBV_MW_TYPE_1);
	old = window.key;
	bind();
	expect_shut(IBV_WR_RDMA_WRITE, through(old, 0, 8));
	/* It belongs to the domain, and so outlives the connection. */
	reconnect();
	expect_open(through(window.key, 0, LENGTH));

	window.info.length = 0;
	bind();
	remove_region(b);
	expect_shut(IBV_WR_RDMA_WRITE, through(window.key, 0, 8));
	close_window();
}

static void a_type_2_window_belongs_to_the_qp_that_bound_it(void **state)
{
	open_bound_window(IBV_MW_TYPE_2);
	a = add_qp(a);
	b = add_qp(b);
	connect_ends(a, b);
	expect_shut(IBV_WR_RDMA_WRITE, through(window.key, 0, 8));
	close_window();
}

static void a_type_2_window_must_be_invalidated_between_binds(void **state)
{
	open_bound_window(IBV_MW_TYPE_2);
	for (int round = 0; round < 300; round++) {
		post_work(b, invalidation(b, IBV_WR_LOCAL_INV, window.key));
		expect_done(b, 8, IBV_WR_LOCAL_INV, 0);
		bind();
	}
	expect_open(through(window.key, 0, LENGTH));
	assert_int_equal(ON(b, post_bind, window), 0);
	expect_send_error(b, 7, IBV_WC_MW_BIND_ERR);
	close_window();
}

static void a_type_2_window_can_be_addressed_from_zero(void **state)
{
	open_window(IBV_MW_TYPE_2, FULL_ACCESS | IBV_ACCESS_MW_BIND);
	window.info.mw_access_flags |= IBV_ACCESS_ZERO_BASED;
	bind();
	expect_open((struct ibv_sge){ 0, LENGTH, window.key });
	close_window();
}

static void expect_invalidating_arrival(void)
{
	struct ibv_wc wc = next_completion(b, b->recv_cq);

	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.opcode, IBV_WC_RECV);
	assert_int_equal(wc.wc_flags, IBV_WC_WITH_INV);
	assert_int_equal(wc.invalidated_rkey, window.key);
	assert_int_equal(wc.byte_len, 8);
	assert_filled(b, 0, 8, 1);
	memset(b->memory, 0, 8);
}

static void either_side_can_invalidate_a_type_2_window(void **state)
{
	for (int remote = 0; remote < 2; remote++) {
		enum ibv_wr_opcode opcode = remote ? IBV_WR_SEND_WITH_INV :
						     IBV_WR_LOCAL_INV;
		struct end *from;

		open_bound_window(IBV_MW_TYPE_2);
		expect_open(through(window.key, 0, LENGTH));
		from = remote ? a : b;
		if (remote)
			receive(b, 1, 0, 8);
		post_work(from, invalidation(from, opcode, window.key));
		expect_done(from, 8, opcode, 0);
		if (remote)
			expect_invalidating_arrival();
		expect_shut(IBV_WR_RDMA_WRITE, through(window.key, 0, 8));
		remove_region(b);
		close_window();
	}
}

/* The status varies between devices. */
static void expect_failure(struct end *end)
{
	struct ibv_wc wc = next_completion(end, end->send_cq);

	assert_int_equal(wc.wr_id, 8);
	assert_int_not_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_not_equal(wc.status, IBV_WC_WR_FLUSH_ERR);
	/* The NAK may be lost. */
	if (is_lossy && wc.status == IBV_WC_RETRY_EXC_ERR)
		expect_state(end->peer, IBV_QPS_ERR);
	else
		assert_int_not_equal(wc.status, IBV_WC_RETRY_EXC_ERR);
}

static void nothing_else_can_be_invalidated(void **state)
{
	open_bound_window(IBV_MW_TYPE_1);
	for (int i = 0; i < 3; i++) {
		uint32_t key =
			(uint32_t[]){ window.key, b->rkey, b->rkey ^ 1 }[i];

		post_work(b, invalidation(b, IBV_WR_LOCAL_INV, key));
		expect_failure(b);
		reconnect();
		receive(b, 1, 0, 8);
		post_work(a, invalidation(a, IBV_WR_SEND_WITH_INV, key));
		expect_failure(a);
		reconnect();
	}
	memset(b->memory, 0, 8);
	expect_open(through(window.key, 0, LENGTH));
	expect_open(through(b->rkey, 0, LENGTH));
	close_window();
}

static struct ibv_qp_ex *extend(struct end *end)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_context = end,
		.qp_type = IBV_QPT_RC,
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.cap = end->cap,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = end->pd,
		.send_ops_flags = IBV_QP_EX_WITH_BIND_MW |
				  IBV_QP_EX_WITH_LOCAL_INV |
				  IBV_QP_EX_WITH_SEND_WITH_INV,
	};
	struct ibv_qp_ex *qp;

	adopt_qp(end, ibv_create_qp_ex(end->context, &attr));
	qp = ibv_qp_to_qp_ex(end->qp);
	qp->wr_id = 9;
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

static void the_new_interface_binds_and_invalidates(void **state)
{
	struct ibv_qp_ex *owner, *peer;

	open_window(IBV_MW_TYPE_2, FULL_ACCESS | IBV_ACCESS_MW_BIND);
	peer = extend(a);
	owner = extend(b);
	connect_ends(a, b);

	ibv_wr_start(owner);
	ibv_wr_bind_mw(owner, window.mw, window.key, &window.info);
	ibv_wr_local_inv(owner, window.key);
	window.key = ibv_inc_rkey(window.key);
	ibv_wr_bind_mw(owner, window.mw, window.key, &window.info);
	assert_int_equal(ibv_wr_complete(owner), 0);
	expect_done(b, 9, IBV_WR_BIND_MW, 0);
	expect_done(b, 9, IBV_WR_LOCAL_INV, 0);
	expect_done(b, 9, IBV_WR_BIND_MW, 0);
	expect_open(through(window.key, 0, LENGTH));

	receive(b, 1, 0, 8);
	ibv_wr_start(peer);
	ibv_wr_send_inv(peer, window.key);
	ibv_wr_set_inline_data(peer, a->memory, 8);
	assert_int_equal(ibv_wr_complete(peer), 0);
	expect_sent(a, 9);
	expect_invalidating_arrival();
	expect_shut(IBV_WR_RDMA_WRITE, through(window.key, 0, 8));
	close_window();
}

static void a_window_needs_a_type_and_keeps_its_domain_busy(void **state)
{
	struct ibv_pd *pd;
	struct ibv_mw *mw;

	a = open_end();
	pd = ibv_alloc_pd(a->context);
	assert_non_null(pd);
	assert_refused(ibv_alloc_mw(pd, 3), EINVAL);
	mw = ibv_alloc_mw(pd, IBV_MW_TYPE_2);
	assert_non_null(mw);
	assert_int_equal(ibv_dealloc_pd(pd), EBUSY);
	assert_int_equal(ibv_dealloc_mw(mw), 0);
	assert_int_equal(ibv_dealloc_pd(pd), 0);
}

/* The fabric's own checks find whatever the driver cannot take back. */
static void a_process_may_die_with_windows_bound(void **state)
{
	apart = true;
	for_each_type(type) {
		open_bound_window(type);
		kill_end(b);
	}
	apart = false;
	open_bound_window(IBV_MW_TYPE_2);
	expect_open(through(window.key, 0, LENGTH));
	close_window();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ALSO_APART(a_window_lends_rights_that_its_region_lacks),
		ALSO_APART(a_window_gives_no_more_than_it_was_bound_with),
		TEST(a_bind_takes_only_the_tag_from_its_key),
		TEST(a_windows_key_is_no_local_key),
		TEST(a_bind_beyond_what_the_region_allows_fails),
		TEST(a_window_cannot_be_bound_across_domains),
		TEST(a_region_outlasts_the_windows_on_it),
		ALSO_APART(a_type_1_window_is_rebound_and_unbound_by_binding),
		ALSO_APART(a_type_2_window_belongs_to_the_qp_that_bound_it),
		TEST(a_type_2_window_must_be_invalidated_between_binds),
		ALSO_APART(a_type_2_window_can_be_addressed_from_zero),
		ALSO_APART(either_side_can_invalidate_a_type_2_window),
		ALSO_APART(nothing_else_can_be_invalidated),
		TEST(the_new_interface_binds_and_invalidates),
		TEST(a_window_needs_a_type_and_keeps_its_domain_busy),
		TEST(a_process_may_die_with_windows_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Windows that change while a peer is stopped or killed at any instruction. */
#include "../support/verbs/stepping.h"

#define CHANGE 7 /* a request's id */

static struct end *owner, *peer;
static struct ibv_mw *window;
static uint32_t key;

static void post_bind(void)
{
	struct work work = work_for(owner, IBV_WR_BIND_MW, CHANGE, 0, 0);
	struct ibv_mw_bind bind = {
		.wr_id = CHANGE,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { owner->other_mr, owner->address, LENGTH,
			       IBV_ACCESS_REMOTE_WRITE },
	};

	key = ibv_inc_rkey(key);
	if (window->type == IBV_MW_TYPE_1) {
		assert_int_equal(ibv_bind_mw(owner->qp, window, &bind), 0);
		return;
	}
	work.wr.bind_mw.mw = window;
	work.wr.bind_mw.rkey = key;
	work.wr.bind_mw.bind_info = bind.bind_info;
	post_work(owner, work);
}

static void post_invalidation(void)
{
	struct work work = work_for(owner, IBV_WR_LOCAL_INV, CHANGE, 0, 0);

	work.wr.invalidate_rkey = key;
	post_work(owner, work);
}

static void open_window(enum ibv_mw_type type)
{
	owner = open_end();
	peer = connect_sender(owner, true);
	add_region(owner, .length = LENGTH,
		   .access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	window = ibv_alloc_mw(owner->pd, type);
	assert_non_null(window);
	key = window->rkey;
	post_bind();
	expect_done(owner, CHANGE, IBV_WR_BIND_MW, 0);
}

static unsigned int stop_writer(enum ibv_mw_type type, unsigned int steps)
{
	unsigned int taken;
	struct ibv_wc wc;
	bool done;

	open_window(type);
	taken = step_into_post(peer, IBV_WR_RDMA_WRITE, key, steps);
	if (type == IBV_MW_TYPE_1)
		post_bind();
	else
		post_invalidation();
	done = ibv_poll_cq(owner->send_cq, 1, &wc);
	if (done) {
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		/* The memory is the program's again. */
		memset(owner->memory, 0, LENGTH);
	}

	resume(peer, taken < steps);
	wc = next_completion(peer, peer->send_cq);
	if (!done)
		next_completion(owner, owner->send_cq);
	if (done || wc.status != IBV_WC_SUCCESS)
		assert_untouched(owner, 0, LENGTH);
	assert_int_equal(ibv_dealloc_mw(window), 0);
	return taken;
}

static unsigned int stop_writer_under_bind(unsigned int steps)
{
	return stop_writer(IBV_MW_TYPE_1, steps);
}

static unsigned int stop_writer_under_invalidation(unsigned int steps)
{
	return stop_writer(IBV_MW_TYPE_2, steps);
}

static void no_write_lands_after_its_key_has_gone(void **state)
{
	try_instructions(stop_writer_under_bind, TRIALS);
	try_instructions(stop_writer_under_invalidation, TRIALS);
}

static unsigned int kill_invalidator(unsigned int steps)
{
	open_window(IBV_MW_TYPE_2);
	receive(owner, 1, LENGTH, LENGTH);
	steps = step_into_post(peer, IBV_WR_SEND_WITH_INV, key, steps);
	kill_end(peer);

	post_invalidation();
	expect_done(owner, CHANGE, IBV_WR_LOCAL_INV, 0);
	post_bind();
	expect_done(owner, CHANGE, IBV_WR_BIND_MW, 0);
	assert_int_equal(ibv_dealloc_mw(window), 0);
	return steps;
}

static void a_window_outlives_a_peer_that_dies_invalidating_it(void **state)
{
	try_instructions(kill_invalidator, TRIALS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(no_write_lands_after_its_key_has_gone),
		TEST(a_window_outlives_a_peer_that_dies_invalidating_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A card that is removed under traffic. tests/observer/removal.c has the answer
 * to each call; the daemon's end shows that nothing has leaked.
 */
#include <pthread.h>

#include "../support/verbs/fixture.h"
#include "../support/control.h"

#define CYCLES 5

/* A device that has come back has another place in the list. */
static const char *name_of(const struct end *end)
{
	return end->context->device->name;
}

static void expect_fatal(struct end *end)
{
	struct ibv_async_event event;

	assert_true(is_readable(end->context->async_fd, PATIENCE_MS));
	/* A context may be opened before the news of its port's return. */
	do {
		assert_int_equal(ibv_get_async_event(end->context, &event), 0);
		ibv_ack_async_event(&event);
	} while (event.event_type == IBV_EVENT_PORT_ACTIVE);
	assert_int_equal(event.event_type, IBV_EVENT_DEVICE_FATAL);
	assert_false(is_readable(end->context->async_fd, 0));
}

static int count_devices(void)
{
	int count = -1;

	ibv_free_device_list(ibv_get_device_list(&count));
	return count;
}

static void connect_impatiently(struct end *near, struct end *far)
{
	struct ibv_qp_attr attr = path_to(near, far);

	attr.timeout = 10;
	attr.retry_cnt = 1;
	bring_up(near, attr, IBV_QPS_RTS);
	bring_up(far, path_to(far, near), IBV_QPS_RTS);
}

static void a_peer_on_another_card_runs_out_of_retries(void **state)
{
	struct end *near = open_end(), *far = open_end(.device = 1);

	connect_impatiently(near, far);
	expect_traffic(near);
	mfhca("card remove %s", name_of(far));
	assert_int_equal(count_devices(), 1);
	expect_fatal(far);
	fill(near, 1000, 8, 1);
	post(near, IBV_WR_RDMA_WRITE, 1, 1000, 8);
	expect_send_error(near, 1, IBV_WC_RETRY_EXC_ERR);
	assert_untouched(far, 1000, 8);
	expect_no_event(near);
	mfhca("card add %s", name_of(far));
	assert_int_equal(count_devices(), 2);
}

static void a_completed_receive_keeps_its_data(void **state)
{
	struct end *near = open_end(.apart = true),
		   *far = open_end(.device = 1);

	connect_ends(near, far);
	fill(near, 0, 64, 3);
	receive(far, 1, 0, 64);
	post(near, IBV_WR_SEND, 2, 0, 64);
	expect_sent(near, 2);
	mfhca("card remove %s", name_of(far));
	expect_received(far, 1, 64);
	assert_filled(far, 0, 64, 3);
	mfhca("card add %s", name_of(far));
}

/* Its posts fail only when the queue is full, as nothing completes any more. */
static void *stream(void *argument)
{
	struct end *end = argument;
	struct work work = work_for(end, IBV_WR_RDMA_WRITE, 1, 0, 4096);
	struct ibv_send_wr *bad;
	struct ibv_wc wc;

	work.wr.sg_list = work.sges;
	while (!end->stop) {
		ibv_post_send(end->qp, &work.wr, &bad);
		ibv_req_notify_cq(end->recv_cq, 0);
		end->count += ibv_poll_cq(end->send_cq, 1, &wc) == 1;
	}
	return NULL;
}

static void old_contexts_do_not_disturb_new_ones(void **state)
{
	struct end *old[CYCLES];
	pthread_t thread;

	for (int i = 0; i < CYCLES; i++) {
		pair();
		old[i] = a;
		assert_int_equal(pthread_create(&thread, NULL, stream, a), 0);
		while (a->count < DEPTH)
			usleep(1000);
		mfhca("card remove %s", name_of(a));
		expect_fatal(a);
		mfhca("card add %s", name_of(a));
		a->stop = true;
		pthread_join(thread, NULL);
	}
	pair();
	for (int i = 0; i < CYCLES; i++) {
		assert_int_equal(ibv_req_notify_cq(old[i]->send_cq, 0), 0);
		assert_null(ibv_alloc_pd(old[i]->context));
		assert_int_equal(errno, EIO);
	}
	expect_traffic(a);
	expect_state(a, IBV_QPS_RTS);
}

static void *await_completion_event(void *argument)
{
	struct end *end = argument;
	struct ibv_cq *cq;
	void *cookie;

	end->count = ibv_get_cq_event(end->channel, &cq, &cookie) ? errno : 0;
	return NULL;
}

static void a_thread_that_waits_for_a_completion_wakes(void **state)
{
	pthread_t thread;

	pair();
	assert_int_equal(
		pthread_create(&thread, NULL, await_completion_event, a), 0);
	mfhca("card remove %s", name_of(a));
	pthread_join(thread, NULL);
	assert_int_equal(a->count, EIO);
	mfhca("card add %s", name_of(a));
}

static void a_cable_stays_as_it_was(void **state)
{
	const char *name = name_of(open_end());
	unsigned int down = 0;

	mfhca("link down %s", name);
	mfhca("card remove %s", name);
	mfhca("card add %s", name);
	for (unsigned int device = 0; device < 2; device++)
		down += port_of(open_end(.device = device)).state ==
			IBV_PORT_DOWN;
	assert_int_equal(down, 1);
	mfhca("link up %s", name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_peer_on_another_card_runs_out_of_retries),
		TEST(a_completed_receive_keeps_its_data),
		TEST(old_contexts_do_not_disturb_new_ones),
		TEST(a_thread_that_waits_for_a_completion_wakes),
		TEST(a_cable_stays_as_it_was),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A thread that is cancelled in a verb leaves every object fit for use. */
#include <pthread.h>
#include <sched.h>

#include "load.h"

static enum load load;
static int type;

static void *run_rounds(void *unused)
{
	pthread_setcanceltype(type, NULL);
	while (run_round(a, load)) {
		a->count++;
		pthread_testcancel();
	}
	return NULL;
}

static void cancel(pthread_t thread)
{
	void *result;

	assert_int_equal(pthread_cancel(thread), 0);
	assert_int_equal(pthread_join(thread, &result), 0);
	assert_ptr_equal(result, PTHREAD_CANCELED);
}

static void cancel_in_each_load(void)
{
	for (load = 0; load < LOADS; load++) {
		a = open_loaded(load, false);
		for (int trial = 0; trial < TRIALS; trial++) {
			struct ibv_wc wc;
			pthread_t thread;

			a->count = 0;
			assert_int_equal(pthread_create(&thread, NULL,
							run_rounds, NULL),
					 0);
			while (!a->count)
				sched_yield();
			usleep(random_delay());
			cancel(thread);

			while (ibv_poll_cq(a->send_cq, 1, &wc) > 0)
				assert_int_equal(wc.status, IBV_WC_SUCCESS);
			assert_true(run_round(a, load));
			assert_true(run_round(a, SLOW_VERBS));
			/* It may have left a receive that no SEND followed. */
			if (load == SHORT_SENDS) {
				move_to(a, IBV_QPS_RESET);
				bring_up(a, path_to(a, a), IBV_QPS_RTS);
			}
		}
	}
}

static void a_deferred_cancellation_waits_for_the_verbs_end(void **state)
{
	type = PTHREAD_CANCEL_DEFERRED;
	cancel_in_each_load();
}

static void so_does_an_asynchronous_one(void **state)
{
	type = PTHREAD_CANCEL_ASYNCHRONOUS;
	cancel_in_each_load();
}

static void *poll_without_system_calls(void *unused)
{
	pthread_setcanceltype(type, NULL);
	a->count = run_round(a, EMPTY_POLLS) && !forbid_system_calls() &&
		   run_round(a, EMPTY_POLLS);
	/* The C library's way out of a thread makes other calls. */
	syscall(SYS_exit, 0);
	return NULL;
}

/* It comes first, as it needs a process that has never cancelled a thread. */
static void being_open_to_cancellation_costs_no_system_call(void **state)
{
	pthread_t thread;

	type = PTHREAD_CANCEL_ASYNCHRONOUS;
	a = open_loaded(EMPTY_POLLS, false);
	assert_int_equal(pthread_create(&thread, NULL,
					poll_without_system_calls, NULL),
			 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	assert_true(a->count);
}

static void *destroy_cq(void *cq)
{
	ibv_destroy_cq(cq);
	return NULL;
}

static void a_destroy_that_waits_for_an_ack_can_be_cancelled(void **state)
{
	struct ibv_cq *cq;
	pthread_t thread;
	void *context;

	pair();
	assert_int_equal(ibv_req_notify_cq(a->recv_cq, 0), 0);
	expect_traffic(b);
	assert_int_equal(ibv_get_cq_event(a->channel, &cq, &context), 0);
	destroy_qp(a);
	assert_int_equal(pthread_create(&thread, NULL, destroy_cq, cq), 0);
	cancel(thread);
	ibv_ack_cq_events(cq, 1);
	assert_true(run_round(a, SLOW_VERBS));

	/* The library still counts the CQ, as it would on an adapter. */
	a->recv_cq = a->send_cq;
	a->channel->refcnt--;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(being_open_to_cancellation_costs_no_system_call),
		TEST(a_deferred_cancellation_waits_for_the_verbs_end),
		TEST(a_destroy_that_waits_for_an_ack_can_be_cancelled),
		TEST(so_does_an_asynchronous_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

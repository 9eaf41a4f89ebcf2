// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Verbs in a signal handler, which has interrupted another verb. */
#include <sched.h>
#include <signal.h>
#include <sys/time.h>

#include "load.h"

/* A child has these from its fork. */
static enum load load;
static int (*action)(struct end *end);
static bool returns;

static struct end *interrupted;
static sigjmp_buf escape;
static volatile sig_atomic_t outcome, has_run;

static void handle(int number)
{
	outcome = action(interrupted);
	has_run = true;
	if (!returns)
		siglongjmp(escape, true);
}

/* The end's count is the delay, and then whether its last round was good. */
static int run_until_interrupted(struct end *end, void *unused)
{
	const struct itimerval timer = { .it_value.tv_usec = end->count };

	interrupted = end;
	has_run = false;
	signal(SIGALRM, handle);
	assert_true(run_round(end, load));
	if (sigsetjmp(escape, true))
		return outcome;
	setitimer(ITIMER_REAL, &timer, NULL);
	do
		end->count = run_round(end, load);
	while (end->count && !has_run);
	return has_run ? outcome : -1;
}

static void interrupt(struct end *end)
{
	end->count = random_delay();
	assert_int_equal(run_on(end, run_until_interrupted, NULL, 0), 0);
}

/* Its process is still there, and must hold up none of its peer's verbs. */
static void clean_up_in_each_load(void **state)
{
	returns = false;
	for (int trial = 0; trial < TRIALS * LOADS; trial++) {
		load = trial % LOADS;
		a = open_loaded(load, true);
		interrupt(a);
		if (a->peer != a) {
			move_to(a->peer, IBV_QPS_ERR);
			destroy_qp(a->peer);
		}
		kill_end(a);
		assert_int_equal(tear_down(state), 0);
		assert_int_equal(set_up(state), 0);
	}
}

static int destroy_all(struct end *end)
{
	return ibv_destroy_qp(end->qp) || ibv_destroy_cq(end->send_cq) ||
	       ibv_dereg_mr(end->mr) || ibv_dealloc_pd(end->pd) ||
	       ibv_close_device(end->context);
}

static void a_handler_can_destroy_each_object(void **state)
{
	action = destroy_all;
	clean_up_in_each_load(state);
}

static int deregister_and_close(struct end *end)
{
	return ibv_dereg_mr(end->mr) || ibv_close_device(end->context);
}

static void a_handler_can_leave_the_rest_to_a_close(void **state)
{
	action = deregister_and_close;
	clean_up_in_each_load(state);
}

static int work_elsewhere(struct end *end)
{
	return !run_round(end, SLOW_VERBS) ||
	       query(end).qp_state != IBV_QPS_RTS;
}

static void a_handler_that_returns_has_disturbed_nothing(void **state)
{
	action = work_elsewhere;
	returns = true;
	for (load = 0; load < LOADS; load++) {
		a = open_loaded(load, true);
		for (int trial = 0; trial < TRIALS; trial++) {
			interrupt(a);
			assert_true(a->count);
		}
		kill_end(a);
	}
}

/* As rdma_disconnect() does. */
static int fail_qp(struct end *end)
{
	return try_modify(end, (struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
			  IBV_QP_STATE);
}

static void a_handler_can_fail_the_qp_and_return(void **state)
{
	action = fail_qp;
	returns = true;
	load = LONG_WRITES;
	a = open_loaded(load, true);
	b = a->peer;
	for (int trial = 0; trial < 2 * TRIALS; trial++) {
		interrupt(a);
		post(a, IBV_WR_SEND, 7, 0, 8);
		expect_send_error(a, 7, IBV_WC_WR_FLUSH_ERR);
		reconnect();
	}
}

static int clean_up_together(struct end *end)
{
	end->stop = true;
	while (!end->peer->stop)
		sched_yield();
	return deregister_and_close(end);
}

/* Its peer may be stopped in a handler, and its request waits for that. */
static int write_until_interrupted(struct end *end, void *unused)
{
	const struct work work =
		work_for(end, IBV_WR_RDMA_WRITE, 1, 0, end->options.size);

	interrupted = end;
	signal(SIGINT, handle);
	if (sigsetjmp(escape, true))
		return outcome;
	for (;; end->count++) {
		post_work(end, work);
		next_completion(end, end->send_cq);
	}
}

/* As after Ctrl-C. Each is almost surely in a copy to the other's region. */
static void two_processes_can_clean_up_at_once(void **state)
{
	action = clean_up_together;
	returns = false;
	pair(.apart = true, .size = 4 << 20);
	start_on(a, write_until_interrupted);
	start_on(b, write_until_interrupted);
	while (a->count < 2 || b->count < 2)
		sched_yield();
	kill(a->pid, SIGINT);
	kill(b->pid, SIGINT);
	assert_int_equal(finish_on(a), 0);
	assert_int_equal(finish_on(b), 0);
	kill_end(a);
	kill_end(b);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_handler_can_destroy_each_object),
		TEST(a_handler_can_leave_the_rest_to_a_close),
		TEST(a_handler_that_returns_has_disturbed_nothing),
		TEST(a_handler_can_fail_the_qp_and_return),
		TEST(two_processes_can_clean_up_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

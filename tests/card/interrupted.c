// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Senders that are stopped or killed at any instruction of a doorbell. */
#include <pthread.h>

#include "../support/verbs/stepping.h"

#define SLOT 128

/* Whether the request has had a forerunner, and so takes the fast path. */
static bool is_second;

static void try_both_paths(unsigned int (*trial)(unsigned int steps))
{
	void *state = NULL;

	is_second = true;
	try_instructions(trial, TRIALS / 2);
	assert_int_equal(tear_down(&state), 0);
	assert_int_equal(set_up(&state), 0);
	is_second = false;
	try_instructions(trial, TRIALS);
}

/* Returns the receive's completion, once its data has been checked. */
static struct ibv_wc take_receive(struct end *server, uint64_t id,
				  const struct end *victim)
{
	struct ibv_wc wc = next_completion(server, server->recv_cq);

	assert_int_equal(wc.wr_id, id);
	if (wc.status == IBV_WC_SUCCESS)
		assert_filled(server, id * SLOT, LENGTH,
			      wc.qp_num == victim->peer->qpn);
	return wc;
}

/* The victim shares a CQ and an SRQ with a bystander, through the server. */
static unsigned int kill_sender(unsigned int steps)
{
	struct end *server, *victim, *bystander;
	uint64_t next = 0;
	struct ibv_wc wc;

	server = open_end(.srq = true);
	victim = connect_sender(server, true);
	bystander = connect_sender(add_qp(server), false);
	if (is_second) {
		expect_traffic(victim);
		fill(victim, 0, LENGTH, 1);
	}
	for (uint64_t id = 0; id < 3; id++)
		receive(server, id, id * SLOT, SLOT);

	steps = step_into_post(victim, IBV_WR_SEND, 0, steps);
	kill_end(victim);
	move_to(server, IBV_QPS_ERR);
	expect_event(server, IBV_EVENT_QP_LAST_WQE_REACHED);

	/* The victim took the first receive or none, and the rest are there. */
	post(bystander, IBV_WR_SEND, 0, 0, LENGTH);
	wc = take_receive(server, next++, victim);
	if (wc.qp_num == server->qpn)
		wc = take_receive(server, next++, victim);
	for (;;) {
		assert_int_equal(wc.qp_num, bystander->peer->qpn);
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		expect_sent(bystander, 0);
		if (next == 3)
			break;
		post(bystander, IBV_WR_SEND, 0, 0, LENGTH);
		wc = take_receive(server, next++, victim);
	}
	assert_int_equal(ibv_poll_cq(server->recv_cq, 1, &wc), 0);
	return steps;
}

static void a_death_anywhere_loses_and_repeats_no_receive(void **state)
{
	try_both_paths(kill_sender);
}

static void *deregister(void *argument)
{
	struct end *target = argument;

	if (ibv_dereg_mr(target->other_mr))
		return NULL;
	target->other_mr = NULL;
	/* The memory is the program's again. */
	memset(target->memory, 0, LENGTH);
	return target;
}

/* More than a region can name, so that the last joins the crowd. */
#define CROWDING_USERS 4
/* Each of these takes many QPs. */
#define CROWD_TRIALS (getenv("MFHCA_TEST_FULL") ? 300 : 12)

static void use_region(struct end *end, uint32_t lkey, int users)
{
	while (users--) {
		struct end *user = add_qp(end);
		struct work work;

		connect_ends(user, add_qp(end->peer));
		work = work_for(user, IBV_WR_RDMA_WRITE, 1, 0, LENGTH);
		work.sges[0].lkey = lkey;
		post_work(user, work);
		expect_done(user, 1, IBV_WR_RDMA_WRITE, LENGTH);
	}
}

static unsigned int stop_writer(unsigned int steps, bool in_crowd)
{
	struct end *target, *writer, *near, *far;
	unsigned int taken;
	pthread_t thread;
	struct ibv_mr mr;
	void *result;

	target = open_end(.srq = true);
	writer = connect_sender(target, true);
	near = open_end(.apart = true);
	far = open_end(.apart = true);
	mr = add_region(target, .length = LENGTH, .access = FULL_ACCESS);
	if (in_crowd)
		use_region(target, mr.lkey, CROWDING_USERS);
	fill(writer, 0, LENGTH, 1);
	if (is_second) {
		struct work work =
			work_for(writer, IBV_WR_RDMA_WRITE, 1, 0, LENGTH);

		work.wr.wr.rdma.rkey = mr.rkey;
		post_work(writer, work);
		expect_done(writer, 1, IBV_WR_RDMA_WRITE, LENGTH);
	}
	connect_ends(near, far);

	taken = step_into_post(writer, IBV_WR_RDMA_WRITE, mr.rkey, steps);
	assert_int_equal(pthread_create(&thread, NULL, deregister, target), 0);
	/* Others' commands and traffic go on, whatever that one waits for. */
	use_region(near, add_region(near, .length = LENGTH).lkey,
		   in_crowd ? CROWDING_USERS : 1);
	remove_region(near);
	expect_traffic(near);

	resume(writer, taken < steps);
	assert_int_equal(pthread_join(thread, &result), 0);
	assert_non_null(result);
	next_completion(writer, writer->send_cq);
	assert_untouched(target, 0, LENGTH);
	return taken;
}

static unsigned int stop_first_user(unsigned int steps)
{
	return stop_writer(steps, false);
}

static unsigned int stop_user_in_crowd(unsigned int steps)
{
	return stop_writer(steps, true);
}

static void a_stop_anywhere_delays_only_the_deregistration(void **state)
{
	try_both_paths(stop_first_user);
	try_instructions(stop_user_in_crowd, CROWD_TRIALS);
}

static unsigned int stop_datagram_sender(unsigned int steps)
{
	struct end *server, *stopped, *other;
	unsigned int taken;

	server = open_end(.type = IBV_QPT_UD);
	stopped = open_end(.type = IBV_QPT_UD, .apart = true);
	other = open_end(.type = IBV_QPT_UD);
	connect_ends(stopped, server);
	bring_up(other, path_to(other, server), IBV_QPS_RTS);
	other->peer = server;
	receive(server, 0, 0, 2 * SLOT);

	taken = step_into_post(stopped, IBV_WR_SEND, 0, steps);
	post(other, IBV_WR_SEND, 1, 0, LENGTH);
	expect_sent(other, 1);
	resume(stopped, taken < steps);
	return taken;
}

/* Fewer trials, as some must wait for the datagram to be given up. */
static void a_stop_anywhere_blocks_no_other_datagram_sender(void **state)
{
	try_instructions(stop_datagram_sender, 8);
}

/* The answer is posted as soon as the SEND can be seen. */
static unsigned int answer_stopped_sender(unsigned int steps)
{
	struct end *asker = open_end(.apart = true, .one_cq = true);
	struct end *answerer = open_end();
	unsigned int taken;
	struct ibv_wc wc;
	int arrived;

	connect_ends(asker, answerer);
	if (is_second)
		expect_traffic(asker);
	receive(answerer, 2, 0, LENGTH);
	receive(asker, 3, 0, LENGTH);
	taken = step_into_post(asker, IBV_WR_SEND, 0, steps);
	arrived = ibv_poll_cq(answerer->recv_cq, 1, &wc);
	if (arrived)
		post(answerer, IBV_WR_SEND, 4, 0, LENGTH);
	resume(asker, taken < steps);
	expect_sent(asker, 1);
	if (arrived)
		expect_received(asker, 3, LENGTH);
	return taken;
}

static void a_send_completes_before_the_answer_to_it(void **state)
{
	try_both_paths(answer_stopped_sender);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_death_anywhere_loses_and_repeats_no_receive),
		TEST(a_stop_anywhere_delays_only_the_deregistration),
		TEST(a_send_completes_before_the_answer_to_it),
		TEST(a_stop_anywhere_blocks_no_other_datagram_sender),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

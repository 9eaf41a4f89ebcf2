// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A sender is single-stepped into its doorbell, and stopped or killed there.
 * The full run tries every instruction, and the quick one a spread of them.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "../verbs/fixture/fixture.h"

#define TRIALS (getenv("MFHCA_TEST_FULL") ? ~0U : 100)
#define LENGTH 100
#define SLOT   128

static enum ibv_wr_opcode opcode;
static uint32_t rkey;

/* The first stop is the tracer's cue, and the second ends the stepping. */
static int post_traced(struct end *end, void *unused)
{
	struct work work = work_for(end, opcode, 1, 0, LENGTH);
	struct ibv_send_wr *bad;
	int err;

	work.wr.sg_list = work.sges;
	if (opcode == IBV_WR_RDMA_WRITE)
		work.wr.wr.rdma.rkey = end->count;
	ptrace(PTRACE_TRACEME, 0, NULL, NULL);
	kill(end->pid, SIGSTOP);
	err = ibv_post_send(end->qp, &work.wr, &bad);
	kill(end->pid, SIGSTOP);
	return err;
}

static int stop_signal(pid_t pid)
{
	int status;

	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(WIFSTOPPED(status));
	return WSTOPSIG(status);
}

/* Returns how many of the steps there were to take. */
static unsigned int step_into_post(struct end *sender, unsigned int steps)
{
	sender->count = rkey;
	start_on(sender, post_traced);
	assert_int_equal(stop_signal(sender->pid), SIGSTOP);
	for (unsigned int step = 0; step < steps; step++) {
		assert_int_equal(
			ptrace(PTRACE_SINGLESTEP, sender->pid, NULL, NULL), 0);
		if (stop_signal(sender->pid) == SIGSTOP)
			return step;
	}
	return steps;
}

static void resume(struct end *sender, bool has_finished)
{
	if (!has_finished) {
		assert_int_equal(ptrace(PTRACE_CONT, sender->pid, NULL, NULL),
				 0);
		assert_int_equal(stop_signal(sender->pid), SIGSTOP);
	}
	assert_int_equal(ptrace(PTRACE_DETACH, sender->pid, NULL, NULL), 0);
	assert_int_equal(finish_on(sender), 0);
}

/* Each trial returns how far it stepped, and has ends of its own. */
static void try_instructions(unsigned int (*trial)(unsigned int steps),
			     unsigned int trials)
{
	unsigned int total = trial(~0U);
	unsigned int stride = total / trials + 1;
	void *state = NULL;

	assert_true(total > 300);
	for (unsigned int steps = 0; steps < total; steps += stride) {
		assert_int_equal(tear_down(&state), 0);
		assert_int_equal(set_up(&state), 0);
		trial(steps);
	}
}

static struct end *connect_sender(struct end *served, bool is_apart)
{
	struct end *sender = open_end(.apart = is_apart);

	connect_ends(sender, served);
	fill(sender, 0, LENGTH, is_apart);
	return sender;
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

	opcode = IBV_WR_SEND;
	server = open_end(.srq = true);
	victim = connect_sender(server, true);
	bystander = connect_sender(add_qp(server), false);
	for (uint64_t id = 0; id < 3; id++)
		receive(server, id, id * SLOT, SLOT);

	steps = step_into_post(victim, steps);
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
	try_instructions(kill_sender, TRIALS);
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

/* The card then no longer knows which QPs may be using it. */
static void use_region_from_two_qps(struct end *end)
{
	uint32_t lkey = add_region(end, .length = LENGTH).lkey;
	struct end *users[] = { end, add_qp(end) };

	connect_ends(users[1], add_qp(end->peer));
	for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
		struct work work =
			work_for(users[i], IBV_WR_RDMA_WRITE, 1, 0, LENGTH);

		work.sges[0].lkey = lkey;
		post_work(users[i], work);
		expect_done(users[i], 1, IBV_WR_RDMA_WRITE, LENGTH);
	}
}

static unsigned int stop_writer(unsigned int steps)
{
	struct end *target, *writer, *near, *far;
	unsigned int taken;
	pthread_t thread;
	void *result;

	opcode = IBV_WR_RDMA_WRITE;
	target = open_end(.srq = true);
	writer = connect_sender(target, true);
	near = open_end(.apart = true);
	far = open_end(.apart = true);
	rkey = add_region(target, .length = LENGTH, .access = FULL_ACCESS).rkey;
	connect_ends(near, far);

	taken = step_into_post(writer, steps);
	assert_int_equal(pthread_create(&thread, NULL, deregister, target), 0);
	/* Others' commands and traffic go on, whatever that one waits for. */
	use_region_from_two_qps(near);
	remove_region(near);
	expect_traffic(near);

	resume(writer, taken < steps);
	assert_int_equal(pthread_join(thread, &result), 0);
	assert_non_null(result);
	next_completion(writer, writer->send_cq);
	assert_untouched(target, 0, LENGTH);
	return taken;
}

static void a_stop_anywhere_delays_only_the_deregistration(void **state)
{
	try_instructions(stop_writer, TRIALS);
}

static unsigned int stop_datagram_sender(unsigned int steps)
{
	struct end *server, *stopped, *other;
	unsigned int taken;

	opcode = IBV_WR_SEND;
	server = open_end(.type = IBV_QPT_UD);
	stopped = open_end(.type = IBV_QPT_UD, .apart = true);
	other = open_end(.type = IBV_QPT_UD);
	connect_ends(stopped, server);
	bring_up(other, path_to(other, server), IBV_QPS_RTS);
	other->peer = server;
	receive(server, 0, 0, 2 * SLOT);

	taken = step_into_post(stopped, steps);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_death_anywhere_loses_and_repeats_no_receive),
		TEST(a_stop_anywhere_delays_only_the_deregistration),
		TEST(a_stop_anywhere_blocks_no_other_datagram_sender),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

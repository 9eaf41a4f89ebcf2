// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A sender writes its peer's completion event itself. It needs no daemon for
 * that, and wherever it stops or dies, no event is lost or out of order.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "../support/verbs/looped.h"
#include "../support/verbs/stepping.h"
#include "observe.h"

/* More than a program has, with the library's own. */
#define DESCRIPTORS 64

static struct end *sender;

static void arm(struct ibv_cq *cq)
{
	assert_int_equal(ibv_req_notify_cq(cq, 0), 0);
}

static struct ibv_cq *take_event(void)
{
	struct ibv_cq *cq;
	void *context;

	assert_true(is_readable(a->channel->fd, PATIENCE_MS));
	assert_int_equal(ibv_get_cq_event(a->channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
	return cq;
}

static void expect_receive(void)
{
	receive(a, 1, 0, LENGTH);
	arm(a->recv_cq);
}

static void send_with_event(void)
{
	expect_receive();
	post(sender, IBV_WR_SEND, 2, 0, LENGTH);
	assert_ptr_equal(take_event(), a->recv_cq);
	expect_received(a, 1, LENGTH);
	expect_sent(sender, 2);
}

/* A channel's first event comes from the daemon. */
static void open_ends(void)
{
	a = open_end();
	sender = connect_sender(a, true);
	send_with_event();
	send_with_event();
}

/* Gives the channel's other CQ an event, from a QP that talks to itself. */
static void raise_other_event(void)
{
	struct end *other = add_qp(a);

	connect_ends(other, other);
	arm(a->send_cq);
	post(other, IBV_WR_RDMA_WRITE, 3, 0, 0);
	expect_done(other, 3, IBV_WR_RDMA_WRITE, 0);
}

/* It would keep the channel from its end, should the daemon die. */
static void the_sender_keeps_no_descriptor_of_the_channel(void **state)
{
	int before;

	a = open_end();
	sender = connect_sender(a, true);
	send_with_event();
	before = count_in_proc(sender->pid, "fd");
	for (int round = 0; round < 10; round++)
		send_with_event();
	/* The one more is its pidfd of the daemon. */
	assert_int_equal(count_in_proc(sender->pid, "fd"), before + 1);
}

static pid_t stopped_daemon;

static void events_need_no_daemon(void **state)
{
	open_ends();
	stopped_daemon = daemon_pid();
	assert_int_equal(kill(stopped_daemon, SIGSTOP), 0);
	for (int round = 0; round < 100; round++) {
		send_with_event();
		assert_false(is_readable(a->channel->fd, 0));
	}
}

/* Returns the call's number, with the sender stopped as it enters. */
static long next_system_call(void)
{
	struct __ptrace_syscall_info info;
	int status;

	assert_int_equal(ptrace(PTRACE_SETOPTIONS, sender->pid, NULL,
				PTRACE_O_TRACESYSGOOD),
			 0);
	do {
		assert_int_equal(
			ptrace(PTRACE_SYSCALL, sender->pid, NULL, NULL), 0);
		assert_int_equal(waitpid(sender->pid, &status, 0), sender->pid);
		assert_int_equal(WSTOPSIG(status), SIGTRAP | 0x80);
		assert_true(ptrace(PTRACE_GET_SYSCALL_INFO, sender->pid,
				   sizeof(info), &info) > 0);
	} while (info.op != PTRACE_SYSCALL_INFO_ENTRY);
	return info.entry.nr;
}

static void stop_before(long call)
{
	expect_receive();
	step_into_post(sender, IBV_WR_SEND, 0, 0);
	while (next_system_call() != call)
		continue;
}

/* Only a sender that was slower than this may be taken for a stopped one. */
#define WRITER_PATIENCE_MS 250

static void a_later_event_waits_for_a_slow_sender(void **state)
{
	double start;
	bool is_in_time;

	open_ends();
	stop_before(SYS_write);
	start = now_ms();
	raise_other_event();
	is_readable(a->channel->fd, QUIET_MS);
	resume(sender, false);
	is_in_time = now_ms() - start < WRITER_PATIENCE_MS;
	assert_true(take_event() == a->recv_cq || !is_in_time);
	assert_true(take_event() == a->send_cq || !is_in_time);
	assert_false(is_readable(a->channel->fd, QUIET_MS));
}

static void a_stopped_sender_hides_no_event_of_another_cq(void **state)
{
	open_ends();
	stop_before(SYS_write);
	for (int round = 0; round < 3; round++) {
		raise_other_event();
		assert_ptr_equal(take_event(), a->send_cq);
	}
	resume(sender, false);
	assert_ptr_equal(take_event(), a->recv_cq);
	assert_false(is_readable(a->channel->fd, QUIET_MS));
}

/* Nothing of the CQ may stay in the channel, and its destroy must not hang. */
static void destroy_receive_cq(void)
{
	destroy_qp(a);
	assert_int_equal(ibv_destroy_cq(a->recv_cq), 0);
	a->recv_cq = a->send_cq;
	assert_false(is_readable(a->channel->fd, 0));
}

static unsigned int kill_sender(unsigned int steps)
{
	unsigned int taken;

	open_ends();
	expect_receive();
	taken = step_into_post(sender, IBV_WR_SEND, 0, steps);
	kill_end(sender);
	/* This waits for the sender's locks, and flushes what it has left. */
	move_to(a, IBV_QPS_ERR);
	assert_true(is_readable(a->channel->fd, PATIENCE_MS));
	if (steps % 2)
		assert_ptr_equal(take_event(), a->recv_cq);
	destroy_receive_cq();
	return taken;
}

static void a_sender_that_is_killed_loses_no_event(void **state)
{
	try_instructions(kill_sender, getenv("MFHCA_TEST_FULL") ? 400 : 40);
}

static void an_event_that_its_dead_writer_has_not_counted_vanishes(void **state)
{
	open_ends();
	stop_before(SYS_close);
	assert_true(is_readable(a->channel->fd, 0));
	kill_end(sender);
	destroy_receive_cq();
}

static bool is_pidfd(int fd)
{
	return !syscall(SYS_pidfd_send_signal, fd, 0, NULL, 0);
}

static int decoy[2];

/* The process that the new pidfd names has the decoy under every number. */
static int swap_pidfd(struct end *end, void *unused)
{
	int found = 0;

	for (int fd = 0; fd < DESCRIPTORS && !found; fd++)
		if (is_pidfd(fd))
			found = fd;
	return !found ||
	       dup2(syscall(SYS_pidfd_open, (pid_t)end->count, 0), found) < 0;
}

static void a_reused_descriptor_gets_no_event(void **state)
{
	pid_t stranger;
	char byte;

	open_ends();
	assert_int_equal(pipe2(decoy, O_NONBLOCK), 0);
	stranger = fork();
	if (!stranger) {
		for (int fd = 0; fd < 8 * DESCRIPTORS; fd++)
			dup2(decoy[1], fd);
		raise(SIGSTOP);
		_exit(0);
	}
	assert_int_equal(waitpid(stranger, NULL, WUNTRACED), stranger);
	sender->count = stranger;
	assert_int_equal(run_on(sender, swap_pidfd, NULL, 0), 0);
	for (int round = 0; round < 3; round++)
		send_with_event();
	kill(stranger, SIGKILL);
	waitpid(stranger, NULL, 0);
	assert_int_equal(read(decoy[0], &byte, 1), -1);
	close(decoy[0]);
	close(decoy[1]);
}

static int close_input(struct end *end, void *unused)
{
	return close(STDIN_FILENO);
}

static int has_input(struct end *end, void *unused)
{
	return fcntl(STDIN_FILENO, F_GETFD) >= 0;
}

static void the_pidfd_takes_no_closed_stream(void **state)
{
	a = open_end();
	sender = connect_sender(a, true);
	assert_int_equal(run_on(sender, close_input, NULL, 0), 0);
	for (int round = 0; round < 3; round++)
		send_with_event();
	assert_false(run_on(sender, has_input, NULL, 0));
}

/* What another thread printed there would be taken for events. */
static void the_channel_takes_no_closed_stream(void **state)
{
	open_ends();
	assert_int_equal(run_on(sender, close_input, NULL, 0), 0);
	stop_before(SYS_pidfd_getfd);
	assert_int_equal(next_system_call(), SYS_close);
	resume(sender, false);
	assert_ptr_equal(take_event(), a->recv_cq);
}

static void a_closed_channel_gives_the_sender_no_signal(void **state)
{
	int null;

	open_ends();
	expect_receive();
	null = open("/dev/null", O_RDONLY);
	assert_int_equal(dup2(null, a->channel->fd), a->channel->fd);
	close(null);
	post(sender, IBV_WR_SEND, 2, 0, LENGTH);
	expect_sent(sender, 2);
	expect_received(a, 1, LENGTH);
}

#define CROWD 600

/* The pipe takes 512 events. Each member has a CQ, and talks to itself. */
static void a_full_pipe_keeps_the_order(void **state)
{
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_RDMA_WRITE,
					.send_flags = IBV_SEND_SIGNALED };
	struct ibv_qp *crowd[CROWD];
	int taken = 0;

	a = open_end();
	assert_true(fcntl(a->channel->fd, F_SETPIPE_SZ, 1) > 0);
	for (int i = 0; i < CROWD; i++) {
		crowd[i] = open_looped_qp(1);
		arm(crowd[i]->send_cq);
	}
	for (int i = 0; i < CROWD; i++) {
		assert_int_equal(ibv_post_send(crowd[i], &wr, &bad), 0);
		/* This makes room, while later events still wait for it. */
		while (i == CROWD - 10 && taken < 512)
			assert_ptr_equal(take_event(), crowd[taken++]->send_cq);
	}
	while (taken < CROWD)
		assert_ptr_equal(take_event(), crowd[taken++]->send_cq);
	for (int i = 0; i < CROWD; i++) {
		struct ibv_cq *cq = crowd[i]->send_cq;

		assert_int_equal(ibv_destroy_qp(crowd[i]), 0);
		assert_int_equal(ibv_destroy_cq(cq), 0);
	}
}

/* After a failure, either may still be stopped. */
static int finish(void **state)
{
	if (stopped_daemon)
		kill(stopped_daemon, SIGCONT);
	if (sender && sender->pid)
		kill_end(sender);
	sender = NULL;
	return tear_down(state);
}

#define EVENT_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, finish)

int main(void)
{
	const struct CMUnitTest tests[] = {
		EVENT_TEST(events_need_no_daemon),
		EVENT_TEST(the_sender_keeps_no_descriptor_of_the_channel),
		EVENT_TEST(a_later_event_waits_for_a_slow_sender),
		EVENT_TEST(a_stopped_sender_hides_no_event_of_another_cq),
		EVENT_TEST(a_sender_that_is_killed_loses_no_event),
		EVENT_TEST(
			an_event_that_its_dead_writer_has_not_counted_vanishes),
		EVENT_TEST(a_reused_descriptor_gets_no_event),
		EVENT_TEST(the_pidfd_takes_no_closed_stream),
		EVENT_TEST(the_channel_takes_no_closed_stream),
		EVENT_TEST(a_closed_channel_gives_the_sender_no_signal),
		EVENT_TEST(a_full_pipe_keeps_the_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

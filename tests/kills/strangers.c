// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * While a sender is stopped, its peer makes way for a stranger, who has memory
 * at the same address under the same pid. Needs a pid namespace of its own.
 */
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../support/verbs/stepping.h"

/* In place of a number of steps: up to the system call that makes the copy. */
#define TO_THE_CALL (~0U - 1)

static enum ibv_wr_opcode opcode;
static void (*replace)(struct end *target);

/* Stops, and when it goes on exits with whether its memory has been written. */
static int be_stranger(uintptr_t address)
{
	static const char zeros[BUFFER_SIZE];
	void *memory = mmap((void *)address, BUFFER_SIZE,
			    PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

	kill(getpid(), SIGSTOP);
	return !!memcmp(memory, zeros, BUFFER_SIZE);
}

static int exec_stranger(struct end *end, void *unused)
{
	char address[32];

	snprintf(address, sizeof(address), "%lu", (unsigned long)end->address);
	return execl("/proc/self/exe", "stranger", address, NULL);
}

static void by_exec(struct end *target)
{
	start_on(target, exec_stranger);
}

static void by_reusing_the_pid(struct end *target)
{
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = (uintptr_t)&target->pid,
				   .set_tid_size = 1 };
	pid_t child;

	assert_int_equal(kill(target->pid, SIGKILL), 0);
	assert_int_equal(waitpid(target->pid, NULL, 0), target->pid);
	child = syscall(SYS_clone3, &args, sizeof(args));
	if (!child)
		_exit(be_stranger(target->address));
	assert_int_equal(child, target->pid);
}

static unsigned int trial(unsigned int steps)
{
	struct end *sender = open_end(.apart = true), *target;
	struct ibv_qp_attr attr;
	bool has_finished = false;
	unsigned int taken;
	int status;

	target = open_end(.apart = true);
	attr = path_to(sender, target);
	attr.timeout = 1;
	bring_up(sender, attr, IBV_QPS_RTS);
	bring_up(target, path_to(target, sender), IBV_QPS_RTS);
	make_buffer_private(target);
	fill(sender, 0, LENGTH, 1);
	receive(target, 1, 0, LENGTH);

	taken = step_into_post(sender, opcode, target->rkey,
			       steps == TO_THE_CALL ? 0 : steps);
	if (steps == TO_THE_CALL)
		run_to_system_call(sender);
	else
		has_finished = taken < steps;
	replace(target);
	assert_int_equal(waitpid(target->pid, &status, WUNTRACED), target->pid);
	assert_true(WIFSTOPPED(status));

	resume(sender, has_finished);
	status = next_completion(sender, sender->send_cq).status;
	if (steps == TO_THE_CALL || status != IBV_WC_SUCCESS)
		assert_int_equal(status, IBV_WC_RETRY_EXC_ERR);
	/* Destroying the peer's QP lands what was staged for it. */
	do
		post(sender, IBV_WR_RDMA_WRITE, 2, 0, 0);
	while (next_completion(sender, sender->send_cq).status ==
	       IBV_WC_SUCCESS);

	assert_int_equal(kill(target->pid, SIGCONT), 0);
	assert_int_equal(waitpid(target->pid, &status, 0), target->pid);
	assert_int_equal(status, 0);
	close(target->socket);
	target->pid = 0;
	return taken;
}

static void try_every_moment(void)
{
	const unsigned int trials = getenv("MFHCA_TEST_FULL") ? 300 : 5;

	opcode = IBV_WR_RDMA_WRITE;
	trial(TO_THE_CALL);
	try_instructions(trial, trials);
	opcode = IBV_WR_SEND;
	try_instructions(trial, trials);
}

static void nothing_reaches_a_process_that_has_called_exec(void **state)
{
	replace = by_exec;
	try_every_moment();
}

static void nothing_reaches_the_next_owner_of_a_pid(void **state)
{
	replace = by_reusing_the_pid;
	try_every_moment();
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(nothing_reaches_a_process_that_has_called_exec),
		TEST(nothing_reaches_the_next_owner_of_a_pid),
	};

	return argc > 1 ? be_stranger(strtoul(argv[1], NULL, 10)) :
			  cmocka_run_group_tests(tests, NULL, NULL);
}

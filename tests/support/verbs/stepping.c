// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "stepping.h"

#define OPCODE_SHIFT 32
/* Free in any process. */
#define PRIVATE_ADDRESS (1ULL << 34)

/* The first stop is the tracer's cue, and the second ends the stepping. */
static int post_traced(struct end *end, void *unused)
{
	enum ibv_wr_opcode opcode = end->count >> OPCODE_SHIFT;
	struct work work =
		work_for(end, opcode, 1, 0,
			 opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ? 8 : LENGTH);
	struct ibv_send_wr *bad;
	int err;

	work.wr.sg_list = work.sges;
	work.wr.invalidate_rkey = end->count;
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

bool take_step(struct end *sender)
{
	assert_int_equal(ptrace(PTRACE_SINGLESTEP, sender->pid, NULL, NULL), 0);
	return stop_signal(sender->pid) != SIGSTOP;
}

unsigned int step_into_post(struct end *sender, enum ibv_wr_opcode opcode,
			    uint32_t rkey, unsigned int steps)
{
	sender->count = (unsigned long)opcode << OPCODE_SHIFT | rkey;
	start_on(sender, post_traced);
	assert_int_equal(stop_signal(sender->pid), SIGSTOP);
	for (unsigned int step = 0; step < steps; step++)
		if (!take_step(sender))
			return step;
	return steps;
}

void run_to_system_call(struct end *sender)
{
	assert_int_equal(ptrace(PTRACE_SYSCALL, sender->pid, NULL, NULL), 0);
	assert_int_equal(stop_signal(sender->pid), SIGTRAP);
}

void resume(struct end *sender, bool has_finished)
{
	if (!has_finished) {
		assert_int_equal(ptrace(PTRACE_CONT, sender->pid, NULL, NULL),
				 0);
		assert_int_equal(stop_signal(sender->pid), SIGSTOP);
	}
	assert_int_equal(ptrace(PTRACE_DETACH, sender->pid, NULL, NULL), 0);
	assert_int_equal(finish_on(sender), 0);
}

void try_instructions(unsigned int (*trial)(unsigned int steps),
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

struct end *connect_sender(struct end *served, bool is_apart)
{
	struct end *sender = open_end(.apart = is_apart);

	connect_ends(sender, served);
	fill(sender, 0, LENGTH, is_apart);
	return sender;
}

static int map_privately(struct end *end, void *unused)
{
	return mmap((void *)(uintptr_t)end->address, end->options.size,
		    PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		    0) == MAP_FAILED;
}

void make_buffer_private(struct end *end)
{
	struct ibv_mr mr;

	munmap((void *)(uintptr_t)end->address, end->options.size);
	end->address = PRIVATE_ADDRESS;
	assert_int_equal(run_on(end, map_privately, NULL, 0), 0);
	mr = add_region(end, .length = end->options.size,
			.access = FULL_ACCESS);
	end->lkey = mr.lkey;
	end->rkey = mr.rkey;
}

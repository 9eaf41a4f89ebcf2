// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/user.h>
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

/*
 * Stepping up to each instruction in turn would take quadratic time. So the
 * first trial notes where the sender goes, and later ones run to a breakpoint.
 */
static struct {
	bool is_being_noted;
	bool was_left; /* so the sender has missed its breakpoint */
	unsigned int length;
	unsigned long addresses[1 << 15];
} trail;

#ifdef __x86_64__
#define PROGRAM_COUNTER offsetof(struct user, regs.rip)
#define INT3		0xcc

static void note_place(pid_t pid)
{
	if (trail.length < ARRAY_SIZE(trail.addresses))
		trail.addresses[trail.length++] =
			ptrace(PTRACE_PEEKUSER, pid, PROGRAM_COUNTER, NULL);
}

/* Returns false if the post has returned without getting there. */
static bool run_to(pid_t pid, unsigned long address)
{
	const long code = ptrace(PTRACE_PEEKTEXT, pid, address, NULL);
	bool is_there;

	assert_false(
		ptrace(PTRACE_POKETEXT, pid, address, (code & ~0xffL) | INT3));
	assert_false(ptrace(PTRACE_CONT, pid, NULL, NULL));
	is_there = stop_signal(pid) != SIGSTOP;
	assert_false(ptrace(PTRACE_POKETEXT, pid, address, code));
	if (is_there)
		assert_false(
			ptrace(PTRACE_POKEUSER, pid, PROGRAM_COUNTER, address));
	return is_there;
}
#else
/* With no trail, each trial steps all the way. */
#define note_place(pid)	     ((void)0)
#define run_to(pid, address) false
#endif

static bool is_first_visit(unsigned int step)
{
	for (unsigned int i = 0; i < step; i++)
		if (trail.addresses[i] == trail.addresses[step])
			return false;
	return true;
}

/* The last step up to @steps at which a breakpoint would stop the sender. */
static unsigned int landmark(unsigned int steps)
{
	if (steps >= trail.length || trail.was_left)
		return 0;
	while (!is_first_visit(steps))
		steps--;
	return steps;
}

unsigned int step_into_post(struct end *sender, enum ibv_wr_opcode opcode,
			    uint32_t rkey, unsigned int steps)
{
	unsigned int step = landmark(steps);

	sender->count = (unsigned long)opcode << OPCODE_SHIFT | rkey;
	start_on(sender, post_traced);
	assert_int_equal(stop_signal(sender->pid), SIGSTOP);
	if (step && !run_to(sender->pid, trail.addresses[step])) {
		trail.was_left = true;
		return 0;
	}
	for (; step < steps; step++) {
		if (trail.is_being_noted)
			note_place(sender->pid);
		if (!take_step(sender))
			return step;
	}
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

static void try_anew(unsigned int (*trial)(unsigned int steps),
		     unsigned int steps)
{
	void *state = NULL;

	assert_int_equal(tear_down(&state), 0);
	assert_int_equal(set_up(&state), 0);
	trial(steps);
}

void try_instructions(unsigned int (*trial)(unsigned int steps),
		      unsigned int trials)
{
	unsigned int total;

	trail.length = 0;
	trail.is_being_noted = true;
	total = trial(~0U);
	trail.is_being_noted = false;
	assert_true(total > 300);
	for (unsigned int steps = 0; steps < total;
	     steps += total / trials + 1) {
		trail.was_left = false;
		try_anew(trial, steps);
		if (trail.was_left)
			try_anew(trial, steps);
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

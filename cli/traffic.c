// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* --require-traffic: a parent that outlives the program, and stands for it. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"

static struct card_totals read_traffic(int socket)
{
	struct message message = { .type = REQUEST_TRAFFIC };
	int error = protocol_call(socket, &message, -1, NULL);

	if (error) {
		complain("cannot read the cards' counters: %s",
			 strerror(-error));
		exit(EXIT_TROUBLE);
	}
	return message.traffic;
}

static void end_by_signal(int number)
{
	sigset_t one;

	/* The core that matters is the child's. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	signal(number, SIG_DFL);
	sigemptyset(&one);
	sigaddset(&one, number);
	sigprocmask(SIG_UNBLOCK, &one, NULL);
	raise(number);
	/* The first process of a container is deaf to its own signals. */
	exit(128 + number);
}

static int judge(int socket, const struct options *options, const char *program,
		 struct card_totals before)
{
	struct card_totals after = read_traffic(socket);

	if (after.packets == before.packets)
		complain(
			"nothing crossed the cards while '%s' ran; it may have fallen back to TCP or shared memory",
			program);
	else if (after.bytes - before.bytes < options->fewest_bytes)
		complain(
			"only %llu of the %llu bytes required crossed the cards while '%s' ran",
			after.bytes - before.bytes, options->fewest_bytes,
			program);
	else
		return EXIT_SUCCESS;
	return EXIT_TROUBLE;
}

void require_traffic(int socket, const struct options *options,
		     const char *program)
{
	const struct card_totals before = read_traffic(socket);
	/* With SIGCHLD ignored there would be no status to wait for. */
	const sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	const pid_t parent = getpid();
	sigset_t signals, old_mask;
	pid_t child;
	int status;

	/* Job control stops the two of them together. */
	sigfillset(&signals);
	sigdelset(&signals, SIGTSTP);
	sigdelset(&signals, SIGTTIN);
	sigdelset(&signals, SIGTTOU);
	sigprocmask(SIG_BLOCK, &signals, &old_mask);

	child = fork();
	if (child < 0) {
		complain("cannot start '%s': %s", program, strerror(errno));
		exit(EXIT_TROUBLE);
	}
	if (!child) {
		/* SIGKILL cannot be passed on. */
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (getppid() != parent)
			raise(SIGKILL);
		signal(SIGCHLD, inherited);
		sigprocmask(SIG_SETMASK, &old_mask, NULL);
		return;
	}

	status = relay_signals_until_end(child, &signals);
	if (WIFSIGNALED(status))
		end_by_signal(WTERMSIG(status));
	exit(WEXITSTATUS(status) ?: judge(socket, options, program, before));
}

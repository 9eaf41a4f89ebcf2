// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A parent that outlives the program, and stands for it. It has something to do
 * at the program's end: to complete a capture, or to judge the traffic.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"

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

void stay_as_parent(int socket, const struct options *options,
		    const char *program, __u32 run)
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
	protocol_call(socket,
		      &(struct message){ .type = REQUEST_END_CAPTURE,
					 .value = run },
		      -1, NULL);
	if (WIFSIGNALED(status))
		end_by_signal(WTERMSIG(status));
	if (WEXITSTATUS(status) || !options->requires_traffic)
		exit(WEXITSTATUS(status));
	exit(judge_traffic(socket, options, program, before));
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Passing signals on to a child. One that was sent to the whole process group
 * has reached the child already, but looks like any other. So a witness in the
 * group, which nobody signals by itself, tells the two apart.
 */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"

struct witness {
	pid_t pid;
	int socket;
};

/* Answers whether it has had each signal that it is asked about. */
static _Noreturn void be_witness(int socket)
{
	int number;

	/* Under the command's name, killall would reach it. */
	prctl(PR_SET_NAME, "signal-witness");
	dup2(socket, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	while (read(STDIN_FILENO, &number, sizeof(number)) > 0) {
		sigset_t one;
		bool had;

		sigemptyset(&one);
		sigaddset(&one, number);
		had = sigtimedwait(&one, NULL, &(struct timespec){}) == number;
		send(STDIN_FILENO, &had, sizeof(had), MSG_NOSIGNAL);
	}
	_exit(0);
}

/* If this fails, every signal is passed on. */
static struct witness start_witness(void)
{
	struct witness witness = { -1, -1 };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends))
		return witness;
	witness = (struct witness){ fork(), ends[0] };
	if (!witness.pid) {
		close(ends[0]);
		be_witness(ends[1]);
	}
	close(ends[1]);
	return witness;
}

/* Linux signals a group's newest member first, so the witness has it by now. */
static bool went_to_group(const struct witness *witness, int number)
{
	bool had = false;

	/* If the group was stopped, it may not have been continued with us. */
	if (witness->pid > 0)
		kill(witness->pid, SIGCONT);
	if (send(witness->socket, &number, sizeof(number), MSG_NOSIGNAL) > 0)
		recv(witness->socket, &had, sizeof(had), 0);
	return had;
}

static bool child_has_missed(const struct witness *witness,
			     const siginfo_t *info, pid_t child)
{
	if (info->si_signo == SIGCHLD && info->si_code > 0)
		return false;
	/* The witness cannot tell, as it gets this one from us. */
	if (info->si_signo == SIGCONT)
		return true;
	if (went_to_group(witness, info->si_signo) &&
	    getpgid(child) == getpgrp())
		return false;
	return info->si_code > 0 || info->si_pid != child;
}

int relay_signals_until_end(pid_t child, const sigset_t *signals)
{
	const struct witness witness = start_witness();
	siginfo_t info;
	int status;

	while (waitpid(child, &status, WNOHANG) != child)
		if (sigwaitinfo(signals, &info) > 0 &&
		    child_has_missed(&witness, &info, child))
			kill(child, info.si_signo);
	if (witness.pid > 0) {
		kill(witness.pid, SIGKILL);
		waitpid(witness.pid, NULL, 0);
	}
	return status;
}

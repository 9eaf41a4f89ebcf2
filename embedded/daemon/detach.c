// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What makes a server: leaving its starter, and ending on a signal. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "internal.h"

int detach(int kept)
{
	char status = EXIT_TROUBLE;
	int ends[2], null;
	pid_t child;

	/* Hold no pipe of whoever started us, and keep 0 to 2 for /dev/null. */
	for (int fd = STDERR_FILENO + 1; fd < kept; fd++)
		close(fd);
	closefrom(max(kept, STDERR_FILENO) + 1);
	do
		null = open("/dev/null", O_RDWR);
	while (null >= 0 && null <= STDERR_FILENO);
	if (null < 0 || dup2(null, STDIN_FILENO) < 0 ||
	    dup2(null, STDOUT_FILENO) < 0 || close(null) ||
	    pipe2(ends, O_CLOEXEC))
		return -errno;

	child = fork();
	if (child < 0)
		return -errno;
	if (child) {
		close(ends[1]);
		if (read(ends[0], &status, 1) != 1)
			complain("the fabric's daemon died as it started");
		_exit(status);
	}
	close(ends[0]);
	return setsid() < 0 || chdir("/") ? -errno : ends[1];
}

void tell_parent(int parent, char status)
{
	dup2(STDIN_FILENO, STDERR_FILENO);
	if (write(parent, &status, 1) == 1)
		close(parent);
}

int take_ending_signals(void)
{
	sigset_t ending;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&ending);
	sigaddset(&ending, SIGHUP);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigprocmask(SIG_SETMASK, &ending, NULL);
	return signalfd(-1, &ending, SFD_CLOEXEC);
}

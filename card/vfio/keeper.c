// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A socket that is closed with unread data resets its peer, and QEMU aborts on
 * that, where a plain end of file leaves the guest running with a dead card. So
 * a small process holds each connection too, and ends it gently once the server
 * has let go, even if that is by being killed.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "device.h"

static __attribute__((noreturn)) void keep(int socket, int lifeline)
{
	char unread[4096];

	setpgid(0, 0);
	/* Above the standard streams, in case either has one of their numbers.
	 */
	socket = fcntl(socket, F_DUPFD, STDERR_FILENO + 1);
	dup2(lifeline, STDIN_FILENO);
	dup2(socket, STDOUT_FILENO);
	closefrom(STDERR_FILENO);

	while (read(STDIN_FILENO, unread, 1) > 0)
		continue;
	shutdown(STDOUT_FILENO, SHUT_RDWR);
	while (read(STDOUT_FILENO, unread, sizeof(unread)) > 0)
		continue;
	_exit(0);
}

int keeper_start(int socket)
{
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return -1;
	signal(SIGCHLD, SIG_IGN);
	child = fork();
	if (!child)
		keep(socket, ends[0]);
	close(ends[0]);
	if (child > 0)
		return ends[1];
	close(ends[1]);
	return -1;
}

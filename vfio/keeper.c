// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * QEMU takes the end of a connection badly. It aborts if its last message was
 * left unread, and if that awaits a reply, the whole guest stands still until
 * the timeout. So a small process holds each connection too. Once the server
 * has let go, even if that is by being killed, it refuses every request that is
 * still unanswered or yet to come, and the guest runs on with a dead card.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"

static __attribute__((noreturn)) void keep(int socket, int lifeline,
					   struct request *request)
{
	char unread[4096];

	setpgid(0, 0);
	/* Above the standard streams, as either may have such a number. */
	socket = fcntl(socket, F_DUPFD, STDERR_FILENO + 1);
	dup2(lifeline, STDIN_FILENO);
	socket = dup2(socket, STDOUT_FILENO);
	closefrom(STDERR_FILENO);

	while (read(STDIN_FILENO, unread, 1) > 0)
		continue;
	/* With one guest to serve, it can afford to block. */
	fcntl(socket, F_SETFL, 0);
	while (!message_receive(socket, request) &&
	       message_reply(socket, request, ENODEV, 0))
		continue;
	shutdown(socket, SHUT_RDWR);
	while (read(socket, unread, sizeof(unread)) > 0)
		continue;
	_exit(0);
}

static int fork_keeper(struct device *device, int socket)
{
	int ends[2], error;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return errno;
	signal(SIGCHLD, SIG_IGN);
	child = fork();
	if (!child)
		keep(socket, ends[0], &device->request);
	error = child < 0 ? errno : 0;
	close(ends[0]);
	if (error)
		close(ends[1]);
	else
		device->lifeline = ends[1];
	return error;
}

int keeper_start(struct device *device, int socket)
{
	struct stream *stream = mmap(NULL, sizeof(*stream),
				     PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int error;

	if (stream == MAP_FAILED)
		return errno;
	device->request.stream = stream;
	error = fork_keeper(device, socket);
	if (error)
		munmap(stream, sizeof(*stream));
	else /* It is not for other guests' keepers. */
		madvise(stream, sizeof(*stream), MADV_DONTFORK);
	return error;
}

void keeper_take_over(struct device *device)
{
	message_drop_fds(&device->request);
	munmap(device->request.stream, sizeof(*device->request.stream));
	close(device->socket);
	close(device->lifeline);
	device->socket = -1;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The process's connection to its fabric's daemon. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "preload.h"

struct session session;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t fork_mutex = PTHREAD_MUTEX_INITIALIZER;
static int daemon_fd = -1;
static ino_t daemon_inode;

ino_t inode_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : status.st_ino;
}

/* The program may have closed the socket, and reused its number. */
static bool has_socket(void)
{
	return daemon_fd >= 0 && inode_of(daemon_fd) == daemon_inode;
}

void hold_forks(void)
{
	pthread_mutex_lock(&fork_mutex);
}

void allow_forks(void)
{
	pthread_mutex_unlock(&fork_mutex);
}

/* A child is another process to the card. */
static void leave_in_child(void)
{
	if (has_socket())
		close(daemon_fd);
	daemon_fd = -1;
	session.joined = false;
	session.self.guard = 0;
	pthread_mutex_init(&mutex, NULL);
	allow_forks();
}

static __attribute__((constructor)) void watch_for_forks(void)
{
	pthread_atfork(hold_forks, allow_forks, leave_in_child);
}

static int connect_to_daemon(void)
{
	hold_forks();
	daemon_fd = protocol_connect(session_directory());
	daemon_inode = inode_of(daemon_fd);
	allow_forks();
	return daemon_fd < 0 ? -daemon_fd : 0;
}

static int join_locked(void)
{
	int error;

	if (!session_directory())
		return ENODEV;
	/* The objects that we hold went with it, whoever answers there now. */
	if (session.sw && bus_firmware_has_ended(&session.bus))
		return EPIPE;
	error = has_socket() ? 0 : connect_to_daemon();
	if (!error && !session.joined)
		error = join_fabric(daemon_fd);
	if (error && has_socket())
		close(daemon_fd);
	if (error)
		dprintf(STDERR_FILENO,
			"mfhca: cannot join the fabric in %s: %s\n",
			session_directory(), protocol_strerror(error));
	return error == EPIPE ? EIO : error;
}

int session_call(struct message *message, int given, int *fd)
{
	struct message_fds fds = {};
	int cancellation, error;

	/* A cancelled thread would leave its reply for the next caller. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	pthread_mutex_lock(&mutex);
	error = join_locked();
	if (!error && message) {
		message->token = session.self.token;
		message->extras.shared_memory =
			(unsigned long)session.bus.header;
		error = -protocol_call(daemon_fd, message, given,
				       fd ? &fds : NULL);
		bus_sweep_views(&session.bus);
		bus_sweep_memory_files(&session.bus);
	}
	pthread_mutex_unlock(&mutex);
	pthread_setcancelstate(cancellation, NULL);

	if (fd)
		*fd = fds.count ? fds.fds[0] : -1;
	return error == EPIPE ? report_lost_daemon() : error;
}

int session_call_apart(struct message *message, int given,
		       struct message_fds *fds)
{
	int cancellation, socket, error;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	socket = protocol_connect(session_directory());
	message->token = session.self.token;
	error = socket < 0 ? socket :
			     protocol_call(socket, message, given, fds);
	if (socket >= 0)
		close(socket);
	pthread_setcancelstate(cancellation, NULL);
	return error;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The process's connection to its fabric's daemon. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "preload.h"

struct session session;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t fork_mutex = PTHREAD_MUTEX_INITIALIZER;

/* A descriptor that the program may close, and whose number it may reuse. */
struct kept_fd {
	int fd;
	_Atomic ino_t inode; /* zero if there is none */
};

static struct kept_fd connection, door, directory;

ino_t inode_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : status.st_ino;
}

static bool is_kept(const struct kept_fd *kept)
{
	return kept->inode && inode_of(kept->fd) == kept->inode;
}

static void keep(struct kept_fd *kept, int fd)
{
	kept->fd = fd;
	kept->inode = inode_of(fd);
}

static void disconnect(void)
{
	if (is_kept(&connection))
		close(connection.fd);
	connection.inode = 0;
}

void session_keep_door(int fd)
{
	if (is_kept(&door))
		close(fd);
	else
		keep(&door, fd);
}

static int connect_anew(void)
{
	return is_kept(&door) ? protocol_knock(door.fd) :
				protocol_connect(session_directory());
}

void hold_forks(void)
{
	hold_interruptions();
	pthread_mutex_lock(&fork_mutex);
}

void allow_forks(void)
{
	pthread_mutex_unlock(&fork_mutex);
	allow_interruptions();
}

/* A child is another process to the card. */
void session_leave_in_child(void)
{
	disconnect();
	session.joined = false;
	session.self.guard = 0;
	pthread_mutex_init(&mutex, NULL);
}

static int connect_to_daemon(void)
{
	hold_forks();
	keep(&connection, connect_anew());
	allow_forks();
	return connection.fd < 0 ? -connection.fd : 0;
}

/* Joining takes a few descriptors for a moment, and the child has one thread.
 */
void session_join_in_child(void)
{
	struct rlimit usual;

	if (bus_firmware_has_ended(&session.bus) ||
	    getrlimit(RLIMIT_NOFILE, &usual))
		return;
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ usual.rlim_max, usual.rlim_max });
	if (connect_to_daemon() || join_fabric(connection.fd))
		disconnect();
	setrlimit(RLIMIT_NOFILE, &usual);
}

static void report_lost_access(void)
{
	static atomic_bool reported;

	if (!atomic_exchange(&reported, true))
		dprintf(STDERR_FILENO,
			"mfhca: %s has no devices, as user %u may not enter the fabric in %s; open a device before changing user, or start mfhca run as that user\n",
			program_invocation_short_name, geteuid(),
			session_directory());
}

static int join_locked(void)
{
	int error;

	if (!session_directory())
		return ENODEV;
	/* Our objects ended with the old daemon, whoever answers now. */
	if (session.sw && bus_firmware_has_ended(&session.bus))
		return EPIPE;
	error = is_kept(&connection) ? 0 : connect_to_daemon();
	if (!error && !session.joined)
		error = join_fabric(connection.fd);
	if (!error)
		return 0;
	disconnect();
	if (error == EACCES)
		report_lost_access();
	else
		dprintf(STDERR_FILENO,
			"mfhca: cannot join the fabric in %s: %s\n",
			session_directory(), protocol_strerror(error));
	return error == EPIPE ? EIO : error;
}

int session_call(struct message *message, int given, int *fd)
{
	struct message_fds fds = {};
	int error;

	hold_interruptions();
	pthread_mutex_lock(&mutex);
	error = join_locked();
	if (!error && message) {
		message->token = session.self.token;
		message->extras.shared_memory =
			(unsigned long)session.bus.header;
		error = -protocol_call(connection.fd, message, given,
				       fd ? &fds : NULL);
		bus_sweep_views(&session.bus);
		bus_sweep_memory_files(&session.bus);
	}
	pthread_mutex_unlock(&mutex);
	allow_interruptions();

	if (fd)
		*fd = fds.count ? fds.fds[0] : -1;
	return error == EPIPE ? report_lost_daemon() : error;
}

int session_call_apart(struct message *message, int given,
		       struct message_fds *fds)
{
	int socket, error;

	hold_interruptions();
	socket = connect_anew();
	message->token = session.self.token;
	error = socket < 0 ? socket :
			     protocol_call(socket, message, given, fds);
	if (socket >= 0)
		close(socket);
	allow_interruptions();
	return error;
}

int session_open_netlink(void)
{
	struct message message = { .type = REQUEST_NETLINK,
				   .value = bus_pid_namespace() };
	int socket, error;

	hold_interruptions();
	socket = connect_anew();
	error = socket < 0 ? 0 : protocol_call(socket, &message, -1, NULL);
	if (error)
		close(socket);
	allow_interruptions();
	return error ?: socket;
}

int session_directory_fd(void)
{
	struct message message = { .type = REQUEST_DIRECTORY };
	int fd = -1;

	hold_interruptions();
	if (is_kept(&directory))
		fd = directory.fd;
	else if (!is_kept(&door))
		report_lost_access();
	else if (!session_call(&message, -1, &fd))
		keep(&directory, fd);
	allow_interruptions();
	return fd;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The process's connection to its fabric. */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <unistd.h>

#include "preload.h"

/* Far from where Linux puts anything, and valid with 39-bit addresses too. */
#define GUARD_LOWEST (1ULL << 36)
#define GUARD_RANGE  (3ULL << 36)

struct session session;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
/* Held while the socket is made, so that no child gets one unawares. */
static pthread_mutex_t socket_mutex = PTHREAD_MUTEX_INITIALIZER;
static int daemon_fd = -1;
static ino_t daemon_inode;
static ino_t memory_inode;
static void *guard;

static char directory[PATH_MAX];

/* Copied at once, as the program may clear its environment. */
static __attribute__((constructor)) void read_environment(void)
{
	const char *given = getenv(FABRIC_DIRECTORY_VARIABLE);

	if (given && strlen(given) < sizeof(directory))
		memcpy(directory, given, strlen(given) + 1);
}

const char *session_directory(void)
{
	/* Another library's constructor may call before ours has run. */
	if (!directory[0])
		read_environment();
	return directory[0] ? directory : NULL;
}

static ino_t inode_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : status.st_ino;
}

/* The program may have closed the socket, and reused its number. */
static bool has_socket(void)
{
	return daemon_fd >= 0 && inode_of(daemon_fd) == daemon_inode;
}

static void lock_socket(void)
{
	pthread_mutex_lock(&socket_mutex);
}

static void unlock_socket(void)
{
	pthread_mutex_unlock(&socket_mutex);
}

/* A child is another process to the card, and must not hide its parent's end.
 */
static void leave_in_child(void)
{
	if (has_socket()) {
		close(daemon_fd);
		if (session.joined)
			close(session.bus.wake_fd);
	}
	daemon_fd = -1;
	session.joined = false;
	guard = NULL;
	pthread_mutex_init(&mutex, NULL);
	unlock_socket();
}

static __attribute__((constructor)) void watch_for_forks(void)
{
	pthread_atfork(lock_socket, unlock_socket, leave_in_child);
}

/* Locking what is mapped would bring all of the shared memory into being. */
EXPORT int mlockall(int flags)
{
	return REAL(mlockall)(session.sw && flags & MCL_CURRENT ?
				      flags | MCL_ONFAULT :
				      flags);
}

static int make_guard(void)
{
	__u64 random;
	void *page;

	if (guard)
		return 0;
	if (getrandom(&random, sizeof(random), 0) < 0)
		return errno;
	random = (GUARD_LOWEST + random % GUARD_RANGE) &
		 ~(__u64)(getpagesize() - 1);
	/* If the place is taken, the kernel's own choice is random too. */
	page = mmap((void *)(unsigned long)random, 1, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		return errno;
	madvise(page, 1, MADV_DONTFORK);
	guard = page;
	return 0;
}

static int map_fabric(int memory_fd, int wake_fd)
{
	int error;

	/* The objects that we hold were of a daemon that has since ended. */
	if (session.sw)
		return inode_of(memory_fd) == memory_inode ? 0 : EIO;

	error = bus_map(&session.bus, memory_fd, wake_fd);
	if (error)
		return error;
	memory_inode = inode_of(memory_fd);
	session.sw = card_switch_join(bus_switch_memory(&session.bus),
				      &session.bus.host);
	if (session.sw)
		return 0;
	error = errno;
	bus_unmap(&session.bus);
	return error;
}

static int introduce(int socket)
{
	struct message message = { .type = REQUEST_JOIN,
				   .value = (unsigned long)guard };
	struct message_fds fds;
	int error = -protocol_call(socket, &message, &fds);

	if (error)
		return error;
	error = map_fabric(fds.fds[0], fds.fds[1]);
	close(fds.fds[0]);
	if (error) {
		close(fds.fds[1]);
		return error;
	}
	session.bus.wake_fd = fds.fds[1];
	bus_set_space(&session.bus, message.value);
	return 0;
}

static int join_locked(void)
{
	int socket, error;

	if (session.joined && has_socket())
		return 0;
	session.joined = false;
	error = session_directory() ? make_guard() : ENODEV;
	if (error)
		return error;
	lock_socket();
	socket = protocol_connect(session_directory());
	daemon_fd = socket;
	daemon_inode = inode_of(socket);
	unlock_socket();
	error = socket < 0 ? -socket : introduce(socket);
	if (error) {
		dprintf(STDERR_FILENO,
			"mfhca: cannot join the fabric in %s: %s\n",
			session_directory(),
			error == EPROTO ? "its daemon is of another build" :
					  strerror(error));
		if (socket >= 0)
			close(socket);
		return error;
	}

	/* Under Yama, peers could not write into this process otherwise. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	__atomic_store_n(&session.joined, true, __ATOMIC_RELEASE);
	return 0;
}

/* With no @message, only joins. *@fd gets the reply's descriptor, or -1. */
int session_call(struct message *message, int *fd)
{
	struct message_fds fds = {};
	int cancellation, error;

	/* A cancelled thread would leave its reply for the next caller. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	pthread_mutex_lock(&mutex);
	error = join_locked();
	if (!error && message) {
		message->extras.shared_memory =
			(unsigned long)session.bus.header;
		error = -protocol_call(daemon_fd, message, fd ? &fds : NULL);
	}
	pthread_mutex_unlock(&mutex);
	pthread_setcancelstate(cancellation, NULL);

	if (fd)
		*fd = fds.count ? fds.fds[0] : -1;
	/* What a kernel says once the device is gone. */
	return error == EPIPE ? EIO : error;
}

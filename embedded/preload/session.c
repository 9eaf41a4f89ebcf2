// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The process's connection to its fabric. */
#include <errno.h>
#include <fcntl.h>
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
/* Held while there are descriptors that no child may get unawares. */
static pthread_mutex_t fork_mutex = PTHREAD_MUTEX_INITIALIZER;
static int daemon_fd = -1;
static ino_t daemon_inode;
static ino_t memory_inode;
static struct bus_identity self;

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

static void hold_forks(void)
{
	pthread_mutex_lock(&fork_mutex);
}

static void allow_forks(void)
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
	self.guard = 0;
	pthread_mutex_init(&mutex, NULL);
	allow_forks();
}

static __attribute__((constructor)) void watch_for_forks(void)
{
	pthread_atfork(hold_forks, allow_forks, leave_in_child);
}

/* Locking what is mapped would bring all of the shared memory into being. */
EXPORT int mlockall(int flags)
{
	return REAL(mlockall)(session.sw && flags & MCL_CURRENT ?
				      flags | MCL_ONFAULT :
				      flags);
}

/* A page that a forked child does not get. Returns zero on failure. */
static unsigned long map_own_page(unsigned long hint, int protection, int fd)
{
	void *page = mmap((void *)hint, 1, protection,
			  MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (page == MAP_FAILED)
		return 0;
	madvise(page, 1, MADV_DONTFORK);
	return (unsigned long)page;
}

static int make_identity(void)
{
	__u64 random[2];

	if (getrandom(random, sizeof(random), 0) < 0)
		return errno;
	self.pid = getpid();
	self.pid_namespace = bus_pid_namespace();
	self.token = random[0] >> 1 | 1;
	/* If the place is taken, the kernel's own choice is random too. */
	if (!self.guard)
		self.guard =
			map_own_page((GUARD_LOWEST + random[1] % GUARD_RANGE) &
					     ~(__u64)(getpagesize() - 1),
				     PROT_READ | PROT_WRITE, -1);
	return self.guard ? 0 : errno;
}

/*
 * The engine asks with its locks held, and a command of another thread may be
 * waiting for those. So this cannot queue for the session's socket.
 */
static int call_apart(struct message *message, struct message_fds *fds)
{
	int socket = protocol_connect(session_directory());
	int error;

	if (socket < 0)
		return socket;
	message->token = self.token;
	error = protocol_call(socket, message, -1, fds);
	close(socket);
	return error;
}

static int ask_for_file(struct message *message)
{
	struct message_fds fds = {};

	return call_apart(message, &fds) ?: fds.fds[0];
}

/* The daemon knows where each process's lines go. */
static void send_line(struct card_host *host, __u32 client, const char *line)
{
	struct message message = { .type = REQUEST_LOG,
				   .value = client,
				   .size = strlen(line) + 1 };
	int cancellation;

	memcpy(message.line, line, message.size);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	call_apart(&message, NULL);
	pthread_setcancelstate(cancellation, NULL);
}

static int open_memory(struct bus *bus, unsigned int space)
{
	return ask_for_file(&(struct message){ .type = REQUEST_MEMORY_FILE,
					       .value = space });
}

static int open_share(struct bus *bus, __u64 id, struct bus_extent *extent)
{
	struct message message = { .type = REQUEST_SHARE, .value = id };
	int fd = ask_for_file(&message);

	*extent = message.extent;
	return fd;
}

static const struct bus_ops bus_ops = { open_memory, open_share };

static int map_fabric(int memory_fd)
{
	int error;

	/* The objects that we hold were of a daemon that has since ended. */
	if (session.sw)
		return inode_of(memory_fd) == memory_inode ? 0 : EIO;

	error = bus_map(&session.bus, memory_fd, &bus_ops);
	if (error)
		return error;
	session.bus.host.log = send_line;
	memory_inode = inode_of(memory_fd);
	session.sw = card_switch_join(bus_switch_memory(&session.bus),
				      &session.bus.host);
	if (session.sw)
		return 0;
	error = errno;
	bus_unmap(&session.bus);
	return error;
}

/* Without this the process works all the same, but hears nothing. */
static void start_listening(void)
{
	struct message message = { .type = REQUEST_LISTEN,
				   .token = self.token,
				   .value = strtoul(session_run(), NULL, 10) };
	bool has_stream = fcntl(STDERR_FILENO, F_GETFD) >= 0;

	protocol_call(daemon_fd, &message, has_stream ? STDERR_FILENO : -1,
		      NULL);
}

/* Gives the space, the shared memory, and the mapping of the tether. */
static int introduce(unsigned int *space, int *memory_fd, unsigned long *tether)
{
	struct message message = { .type = REQUEST_JOIN,
				   .size = sizeof(self),
				   .identity = self };
	int memory_file = open("/proc/thread-self/mem", O_RDWR | O_CLOEXEC);
	struct message_fds fds;
	int error;

	if (memory_file < 0)
		message.value = errno;
	else
		lseek(memory_file, self.token, SEEK_SET);
	error = -protocol_call(daemon_fd, &message, memory_file, &fds);
	if (memory_file >= 0)
		close(memory_file);
	if (error)
		return error;

	*space = message.value;
	*memory_fd = fds.fds[0];
	*tether = map_own_page(0, PROT_NONE, fds.fds[1]);
	close(fds.fds[1]);
	if (*tether)
		return 0;
	close(*memory_fd);
	return ENOMEM;
}

static int join(void)
{
	unsigned long tether = 0;
	unsigned int space = 0;
	int memory_fd = -1, error = make_identity();

	if (error)
		return error;
	hold_forks();
	error = introduce(&space, &memory_fd, &tether);
	allow_forks();
	if (error)
		return error;

	/* This allocates, and a fork that waits may have locked the allocator.
	 */
	error = map_fabric(memory_fd);
	close(memory_fd);
	if (error) {
		munmap((void *)tether, 1);
		return error;
	}
	bus_set_space(&session.bus, space);
	start_listening();
	/* Under Yama, peers could not use process_vm_writev() otherwise. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	__atomic_store_n(&session.joined, true, __ATOMIC_RELEASE);
	return 0;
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
	error = has_socket() ? 0 : connect_to_daemon();
	if (!error && !session.joined)
		error = join();
	if (error && has_socket())
		close(daemon_fd);
	if (error)
		dprintf(STDERR_FILENO,
			"mfhca: cannot join the fabric in %s: %s\n",
			session_directory(),
			error == EPROTO ? "its daemon is of another build" :
					  strerror(error));
	return error;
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
		message->token = self.token;
		message->extras.shared_memory =
			(unsigned long)session.bus.header;
		error = -protocol_call(daemon_fd, message, given,
				       fd ? &fds : NULL);
		bus_sweep_views(&session.bus);
	}
	pthread_mutex_unlock(&mutex);
	pthread_setcancelstate(cancellation, NULL);

	if (fd)
		*fd = fds.count ? fds.fds[0] : -1;
	/* What a kernel says once the device is gone. */
	return error == EPIPE ? EIO : error;
}

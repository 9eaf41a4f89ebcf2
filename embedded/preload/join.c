// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Putting this process on the fabric's bus. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <unistd.h>

#include "preload.h"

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

static int make_identity(struct bus_identity *self)
{
	__u64 random[2];

	if (getrandom(random, sizeof(random), 0) < 0)
		return errno;
	self->pid = getpid();
	self->pid_namespace = bus_pid_namespace();
	self->token = random[0] >> 1 | 1;
	/* If the place is taken, the kernel's own choice is random too. */
	if (!self->guard)
		self->guard = map_own_page(
			(REMOTE_LOWEST + random[1] % REMOTE_RANGE) &
				~(__u64)(getpagesize() - 1),
			PROT_READ | PROT_WRITE, -1);
	return self->guard ? 0 : errno;
}

static int ask_for_file(struct message *message)
{
	struct message_fds fds = {};

	return session_call_apart(message, -1, &fds) ?: fds.fds[0];
}

/*
 * Logs through the daemon, which knows where each process's lines go. The call
 * takes a descriptor.
 */
static void send_line(struct card_host *host, __u32 client, const char *line)
{
	SCRATCH(struct message, message, 1);

	*message = (struct message){ .type = REQUEST_LOG,
				     .value = client,
				     .size = strlen(line) + 1 };
	memcpy(message->line, line, message->size);
	if (session_call_apart(message, -1, NULL) == -EMFILE &&
	    client == host->id)
		bus_report(host, line);
}

static int open_memory(struct bus *bus, unsigned int space)
{
	SCRATCH(struct message, message, 1);

	*message =
		(struct message){ .type = REQUEST_MEMORY_FILE, .value = space };
	return ask_for_file(message);
}

static int open_share(struct bus *bus, __u64 id, struct bus_extent *extent)
{
	SCRATCH(struct message, message, 1);
	int fd;

	*message = (struct message){ .type = REQUEST_SHARE, .value = id };
	fd = ask_for_file(message);
	*extent = message->extent;
	return fd;
}

int borrow_socket(unsigned int index)
{
	SCRATCH(struct message, message, 1);

	*message = (struct message){ .type = REQUEST_SOCKET, .value = index };
	return ask_for_file(message);
}

static __s64 accessible(const struct bus_access *access)
{
	SCRATCH(struct message, message, 1);

	*message = (struct message){ .type = REQUEST_ACCESSIBLE,
				     .size = sizeof(*access),
				     .access = *access };
	return session_call_apart(message, -1, NULL) ?: (__s64)message->value;
}

static int write_back(__u64 address)
{
	SCRATCH(struct message, message, 1);

	*message = (struct message){ .type = REQUEST_WRITE_BACK,
				     .value = address };
	return session_call_apart(message, -1, NULL);
}

static const struct bus_ops bus_ops = { open_memory, open_share, accessible,
					write_back };

static int map_fabric(int memory_fd)
{
	static ino_t memory_inode;
	int error;

	/* A forked child has it mapped, but may have reached another daemon. */
	if (session.sw)
		return inode_of(memory_fd) == memory_inode ? 0 : EIO;

	error = bus_map(&session.bus, memory_fd, &bus_ops);
	if (error)
		return error;
	session.bus.host.log = send_line;
	memory_inode = inode_of(memory_fd);
	session.sw = card_switch_join(bus_switch_memory(&session.bus),
				      &session.bus.host);
	session.bus.sw = session.sw;
	if (session.sw)
		return 0;
	error = errno;
	bus_unmap(&session.bus);
	return error;
}

/* Has the daemon log to our standard error. A failure only loses the lines. */
static void start_listening(int socket)
{
	struct message message = { .type = REQUEST_LISTEN,
				   .token = session.self.token,
				   .value = strtoul(session_run(), NULL, 10) };
	bool has_stream = fcntl(STDERR_FILENO, F_GETFD) >= 0;

	protocol_call(socket, &message, has_stream ? STDERR_FILENO : -1, NULL);
}

/*
 * Gives the space, the shared memory, and the mapping that holds the liveness
 * lock, whose release tells the daemon that this process has ended.
 */
static int introduce(int socket, unsigned int *space, int *memory_fd,
		     unsigned long *liveness_lock)
{
	struct message message = { .type = REQUEST_JOIN,
				   .size = sizeof(session.self),
				   .identity = session.self };
	int memory_file = open("/proc/thread-self/mem", O_RDWR | O_CLOEXEC);
	struct message_fds fds;
	int error;

	if (memory_file < 0)
		message.value = errno;
	else
		lseek(memory_file, session.self.token, SEEK_SET);
	error = -protocol_call(socket, &message, memory_file, &fds);
	if (memory_file >= 0)
		close(memory_file);
	if (error)
		return error;

	*space = message.value;
	*memory_fd = fds.fds[0];
	*liveness_lock = map_own_page(0, PROT_NONE, fds.fds[1]);
	close(fds.fds[1]);
	session_keep_door(fds.fds[2]);
	if (*liveness_lock)
		return 0;
	close(*memory_fd);
	return ENOMEM;
}

int join_fabric(int socket)
{
	unsigned long liveness_lock = 0;
	unsigned int space = 0;
	int memory_fd = -1, error;

	hold_forks();
	error = make_identity(&session.self) ?:
			introduce(socket, &space, &memory_fd, &liveness_lock);
	allow_forks();
	if (error)
		return error;

	/* This allocates, and a waiting fork may have locked the allocator. */
	error = map_fabric(memory_fd);
	close(memory_fd);
	if (error) {
		munmap((void *)liveness_lock, 1);
		return error;
	}
	bus_set_space(&session.bus, space);
	start_listening(socket);
	/* Under Yama, peers could not use process_vm_writev() otherwise. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	__atomic_store_n(&session.joined, true, __ATOMIC_RELEASE);
	return 0;
}

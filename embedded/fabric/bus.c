// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bus.h"

#define ADDRESS_MASK ((1ULL << BUS_SPACE_SHIFT) - 1)

/* The kernel cuts a longer call short. */
#define MOST_BYTES  (1U << 30)
#define BOUNCE_SIZE (32U << 10)
#define TAIL_SIZE   8U

static struct bus *to_bus(struct card_host *host)
{
	return (struct bus *)host;
}

static void report(struct card_host *host, const char *message)
{
	dprintf(STDERR_FILENO, "mfhca: %s\n", message);
}

/* One system call's worth of moves between this process and one other. */
struct call {
	bool writes;
	char token; /* what goes to the guard, or comes from it */
	unsigned int space;
	size_t bytes;
	unsigned int moves;
	/* Each list starts with the guard, and the local one may split a tail.
	 */
	struct iovec local[CARD_BATCH + 2];
	struct iovec remote[CARD_BATCH + 1];
};

static enum card_fault explain_refusal(struct bus *bus, pid_t pid, bool writes)
{
	char message[200];

	if (!bus->warned) {
		bus->warned = true;
		snprintf(
			message, sizeof(message),
			"cannot reach the memory of process %d: %s; allow process_vm_writev, with a Yama ptrace_scope of 0 or 1",
			pid, strerror(errno));
		report(&bus->host, message);
	}
	return writes ? CARD_TARGET_FAULT : CARD_SOURCE_FAULT;
}

/* Any thread stands for its process, but the first may have ended alone. */
static pid_t find_other_thread(pid_t pid)
{
	char path[sizeof("/proc//task") + 10];
	const struct dirent *entry;
	pid_t other = 0;
	DIR *threads;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	if (!threads)
		return 0;
	while ((!other || other == pid) && (entry = readdir(threads)))
		other = strtol(entry->d_name, NULL, 10);
	closedir(threads);
	return other == pid ? 0 : other;
}

static ssize_t copy(pid_t thread, const struct call *call, unsigned int locals)
{
	return (call->writes ? process_vm_writev : process_vm_readv)(
		thread, call->local, locals, call->remote, call->moves + 1, 0);
}

static enum card_fault make_call(struct bus *bus, struct call *call)
{
	struct bus_process *process =
		&bus->header->processes[call->space % BUS_SPACES];
	pid_t pid = __atomic_load_n(&process->pid, __ATOMIC_ACQUIRE);
	unsigned int locals = call->moves + 1;
	struct iovec *last = &call->local[call->moves];
	size_t bytes = call->bytes + 1;

	ssize_t done;

	if (!pid)
		return CARD_MEMORY_GONE;
	call->local[0] = (struct iovec){ &call->token, 1 };
	call->remote[0] =
		(struct iovec){ (void *)(unsigned long)process->guard, 1 };
	/*
	 * Programs poll on the last bytes of a WRITE. The kernel copies one
	 * segment after the other, but in any order within a segment.
	 */
	if (call->writes && last->iov_len > TAIL_SIZE) {
		last->iov_len -= TAIL_SIZE;
		call->local[locals++] =
			(struct iovec){ last->iov_base + last->iov_len,
					TAIL_SIZE };
	}

	done = copy(process->thread, call, locals);
	if (done < 0 && errno == ESRCH) {
		pid_t other = find_other_thread(pid);

		if (!other)
			return CARD_MEMORY_GONE;
		process->thread = other;
		done = copy(other, call, locals);
	}

	if (done == (ssize_t)bytes)
		return CARD_NO_FAULT;
	if (done > 0)
		return call->writes ? CARD_TARGET_FAULT : CARD_SOURCE_FAULT;
	if (errno == ESRCH || errno == EFAULT)
		return CARD_MEMORY_GONE;
	return explain_refusal(bus, pid, call->writes);
}

static enum card_fault flush(struct bus *bus, struct call *call)
{
	enum card_fault fault = call->moves ? make_call(bus, call) :
					      CARD_NO_FAULT;

	call->moves = 0;
	call->bytes = 0;
	return fault;
}

static enum card_fault add(struct bus *bus, struct call *call, bool writes,
			   char *local, __u64 remote, size_t length)
{
	unsigned int space = remote >> BUS_SPACE_SHIFT;

	while (length) {
		size_t part = length < MOST_BYTES ? length : MOST_BYTES;

		if (call->moves &&
		    (call->writes != writes || call->space != space ||
		     call->moves == CARD_BATCH ||
		     call->bytes + part > MOST_BYTES)) {
			enum card_fault fault = flush(bus, call);

			if (fault)
				return fault;
		}
		call->writes = writes;
		call->space = space;
		call->bytes += part;
		call->moves++;
		call->local[call->moves] = (struct iovec){ local, part };
		call->remote[call->moves] = (struct iovec){
			(void *)(unsigned long)(remote & ADDRESS_MASK), part
		};
		local += part;
		remote += part;
		length -= part;
	}
	return CARD_NO_FAULT;
}

/*
 * Between two other processes, as when the daemon runs a retry. Kept out of
 * line, so that the buffer is not on the stack of every doorbell.
 */
static __attribute__((noinline)) enum card_fault bounce(
	struct bus *bus, const struct card_move *move)
{
	enum card_fault fault = CARD_NO_FAULT;
	struct call *call = &(struct call){};
	char buffer[BOUNCE_SIZE];

	for (__u32 done = 0; !fault && done < move->length;) {
		__u32 part = move->length - done < BOUNCE_SIZE ?
				     move->length - done :
				     BOUNCE_SIZE;

		fault = add(bus, call, false, buffer, move->from.bus + done, part) ?:
				add(bus, call, true, buffer, move->to.bus + done, part) ?:
				flush(bus, call);
		done += part;
	}
	return fault;
}

static enum card_fault transfer(struct card_host *host,
				const struct card_move *moves,
				unsigned int count)
{
	enum card_fault fault = CARD_NO_FAULT;
	struct bus *bus = to_bus(host);
	int saved_errno = errno;
	struct call call;

	call.token = 0;
	call.moves = 0;
	call.bytes = 0;
	for (const struct card_move *move = moves;
	     !fault && move < moves + count; move++) {
		if (move->from.cpu)
			fault = add(bus, &call, true, move->from.cpu,
				    move->to.bus, move->length);
		else if (move->to.cpu)
			fault = add(bus, &call, false, move->to.cpu,
				    move->from.bus, move->length);
		else
			fault = flush(bus, &call) ?: bounce(bus, move);
	}
	fault = fault ?: flush(bus, &call);
	errno = saved_errno;
	return fault;
}

/* A raw call, as write() could cancel a thread that holds the card's locks. */
static void wake(struct card_host *host)
{
	const __u64 one = 1;

	syscall(SYS_write, to_bus(host)->wake_fd, &one, sizeof(one));
}

static bool may_stage(struct card_host *host, __u64 address)
{
	return bus_has_pulse(to_bus(host), address >> BUS_SPACE_SHIFT);
}

void bus_init_process(struct bus_process *process, pid_t pid, __u64 guard)
{
	pthread_mutexattr_t attributes;

	process->pid = pid;
	process->thread = pid;
	process->guard = guard;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&process->pulse, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

void bus_keep_pulse(struct bus *bus)
{
	pthread_mutex_t *pulse = &bus->header->processes[bus->host.id].pulse;

	if (!bus_has_pulse(bus, bus->host.id) &&
	    pthread_mutex_trylock(pulse) == EOWNERDEAD)
		pthread_mutex_consistent(pulse);
}

int bus_map(struct bus *bus, int memory_fd, int wake_fd)
{
	void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_NORESERVE, memory_fd, 0);
	void *memory;

	if (page == MAP_FAILED)
		return errno;
	/* Mapped whole, it would all be locked after mlockall(MCL_FUTURE). */
	syscall(SYS_munlock, page, 1);
	memory = mremap(page, 1, BUS_MEMORY_SIZE, MREMAP_MAYMOVE);
	if (memory == MAP_FAILED) {
		munmap(page, 1);
		return ENOMEM;
	}
	/* Dumping would bring every page into being. */
	madvise(memory, BUS_MEMORY_SIZE, MADV_DONTDUMP);

	*bus = (struct bus){
		.host.shared = { .size = BUS_MEMORY_SIZE,
				 .cpu = (unsigned long)memory },
		.host.may_stage = may_stage,
		.host.transfer = transfer,
		.host.wake = wake,
		.host.report = report,
		.header = memory,
		.wake_fd = wake_fd,
	};
	return 0;
}

void bus_unmap(struct bus *bus)
{
	munmap(bus->header, BUS_MEMORY_SIZE);
}

void bus_set_space(struct bus *bus, unsigned int space)
{
	bus->host.own = (struct card_window){ .bus = bus_address(space, 0),
					      .size = ADDRESS_MASK + 1 };
	bus->host.id = space;
	bus_keep_pulse(bus);
}

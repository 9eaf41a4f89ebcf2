// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Copies to and from other processes. The quick way is process_vm_writev() and
 * its twin. Where they are refused, or the peer's pid means nothing here, there
 * is the /proc/self/mem that the peer has handed in.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bus.h"

/* The kernel cuts a longer call short. */
#define MOST_BYTES  (1U << 30)
#define BOUNCE_SIZE (32U << 10)
#define TAIL_SIZE   8U

/* One system call's worth of moves between this process and one other. */
struct call {
	bool writes;
	char token; /* what goes to the guard, or comes from it */
	unsigned int space;
	size_t bytes;
	unsigned int moves;
	bool split; /* the last local segment is in two */
	/* Each list starts with the guard. */
	struct iovec local[CARD_BATCH + 2];
	struct iovec remote[CARD_BATCH + 1];
};

static enum card_fault remote_fault(const struct call *call)
{
	return call->writes ? CARD_TARGET_FAULT : CARD_SOURCE_FAULT;
}

/* The program may have closed the descriptor, and reused its number. */
static bool is_open(const struct bus_memory_file *file)
{
	return file->token &&
	       lseek(file->fd, 0, SEEK_CUR) == (off_t)file->token;
}

void bus_close_memory_files(struct bus *bus)
{
	for (unsigned int i = 0; i < BUS_MEMORY_FILES; i++)
		if (is_open(&bus->memory_files[i]))
			close(bus->memory_files[i].fd);
}

/* Returns 0 with the file locked, or a positive errno. */
static int lock_memory_file(struct bus *bus, struct bus_memory_file *file,
			    unsigned int space, __u64 token)
{
	int fd;

	pthread_rwlock_rdlock(&file->lock);
	if (file->token == token && is_open(file))
		return 0;
	pthread_rwlock_unlock(&file->lock);

	fd = bus->open_memory(bus, space);
	if (fd < 0)
		return -fd;
	pthread_rwlock_wrlock(&file->lock);
	if (fd != file->fd && is_open(file))
		close(file->fd);
	file->fd = fd;
	__atomic_store_n(&file->token, token, __ATOMIC_RELAXED);
	return 0;
}

/* The file is tied to one address space, so it needs no guard. */
static enum card_fault copy_by_file(int fd, const struct call *call)
{
	for (unsigned int i = 1; i <= call->moves; i++) {
		ssize_t done = (call->writes ? pwritev : preadv)(
			fd, &call->local[i],
			1 + (call->split && i == call->moves),
			(unsigned long)call->remote[i].iov_base);

		if (!done)
			return CARD_MEMORY_GONE;
		if (done != (ssize_t)call->remote[i].iov_len)
			return remote_fault(call);
	}
	return CARD_NO_FAULT;
}

static void explain_refusal(struct bus *bus, pid_t pid, int by_pid, int by_file)
{
	char message[400];

	if (__atomic_exchange_n(&bus->warned, true, __ATOMIC_RELAXED))
		return;
	snprintf(
		message, sizeof(message),
		"cannot reach the memory of process %d (process_vm_writev: %s; its /proc/self/mem: %s); %s",
		pid,
		by_pid ? strerror(by_pid) : "it is in another pid namespace",
		strerror(by_file),
		by_file == EMFILE ?
			"raise ulimit -n" :
			"it must be dumpable and have a writable /proc until it has opened the device, or else be open to ptrace from here");
	bus->host.report(&bus->host, message);
}

/* @refusal is why the pid did not serve; zero if it was not tried. */
static enum card_fault fall_back(struct bus *bus, const struct call *call,
				 const struct bus_identity *peer, int refusal)
{
	struct bus_memory_file *file =
		&bus->memory_files[call->space % BUS_MEMORY_FILES];
	enum card_fault fault;
	int cancellation, error;

	/* A thread must not end while it holds the card's locks. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	error = lock_memory_file(bus, file, call->space, peer->token);
	if (!error) {
		fault = copy_by_file(file->fd, call);
		pthread_rwlock_unlock(&file->lock);
	} else if (error == ESRCH || refusal == ESRCH) {
		fault = CARD_MEMORY_GONE;
	} else {
		explain_refusal(bus, peer->pid, refusal, error);
		fault = remote_fault(call);
	}
	pthread_setcancelstate(cancellation, NULL);
	return fault;
}

static enum card_fault make_call(struct bus *bus, struct call *call)
{
	const struct bus_identity *peer =
		&bus->header->processes[call->space % BUS_SPACES].identity;
	const struct bus_memory_file *file =
		&bus->memory_files[call->space % BUS_MEMORY_FILES];
	pid_t pid = __atomic_load_n(&peer->pid, __ATOMIC_ACQUIRE);
	struct iovec *last = &call->local[call->moves];
	ssize_t done;

	if (!pid)
		return CARD_MEMORY_GONE;
	/*
	 * Programs poll on the last bytes of a WRITE. The kernel copies one
	 * segment after the other, but in any order within a segment.
	 */
	call->split = call->writes && last->iov_len > TAIL_SIZE;
	if (call->split) {
		last->iov_len -= TAIL_SIZE;
		last[1] = (struct iovec){ last->iov_base + last->iov_len,
					  TAIL_SIZE };
	}
	if (peer->pid_namespace != bus->pid_namespace ||
	    __atomic_load_n(&file->token, __ATOMIC_RELAXED) == peer->token)
		return fall_back(bus, call, peer, 0);

	call->local[0] = (struct iovec){ &call->token, 1 };
	call->remote[0] =
		(struct iovec){ (void *)(unsigned long)peer->guard, 1 };
	done = (call->writes ? process_vm_writev : process_vm_readv)(
		pid, call->local, call->moves + 1 + call->split, call->remote,
		call->moves + 1, 0);
	if (done == (ssize_t)call->bytes + 1)
		return CARD_NO_FAULT;
	if (done > 0)
		return remote_fault(call);
	/* ESRCH may mean no more than that its first thread has ended. */
	return errno == EFAULT ? CARD_MEMORY_GONE :
				 fall_back(bus, call, peer, errno);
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
			(void *)(unsigned long)(remote & BUS_ADDRESS_MASK), part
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

enum card_fault bus_transfer(struct card_host *host,
			     const struct card_move *moves, unsigned int count)
{
	enum card_fault fault = CARD_NO_FAULT;
	struct bus *bus = (struct bus *)host;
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

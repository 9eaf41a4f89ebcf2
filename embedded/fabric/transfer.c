// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Copies to and from other processes, each by the cheapest way that is open:
 *
 * - a plain copy, for a piece that this process can address;
 * - the /proc/self/mem that the peer has handed in, for one small move;
 * - process_vm_writev() or its twin, for the rest. Where they are refused, or
 *   the peer's pid means nothing here, the memory file does that too.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bus.h"
#include "card/thread.h"

/* The kernel cuts a longer call short. */
#define MOST_BYTES  (1U << 30)
#define BOUNCE_SIZE (32U << 10)
#define TAIL_SIZE   8U
/* The memory file copies twice, which beyond this costs more than it saves. */
#define SMALL_SIZE 2048U
/* The kernel may count a copy as ending this much before its fault. */
#define COPY_SHORTFALL 128U

/* One system call's worth of moves between this process and one other. */
struct call {
	bool writes;
	bool is_protected; /* by mprotect(), which the memory file ignores */
	char token; /* what goes to the guard, or comes from it */
	unsigned int space;
	size_t bytes;
	unsigned int moves;
	/* The last entry of each list. The first is the guard's. */
	unsigned int locals;
	unsigned int remotes;
	struct iovec local[2 * CARD_BATCH + 1];
	struct iovec remote[CARD_BATCH + 1];
	char bounce[BOUNCE_SIZE];
};

static enum card_fault remote_fault(const struct call *call)
{
	return call->writes ? CARD_TARGET_FAULT : CARD_SOURCE_FAULT;
}

static enum card_fault local_fault(const struct call *call)
{
	return call->writes ? CARD_SOURCE_FAULT : CARD_TARGET_FAULT;
}

/* Tries our side of a byte alone. One that is written keeps its value. */
static bool is_out_of_reach(const struct call *call, char *byte)
{
	char scratch;
	struct iovec from = { byte, 1 },
		     to = { call->writes ? &scratch : byte, 1 };

	return process_vm_readv(gettid(), &to, 1, &from, 1, 0) < 0 &&
	       errno == EFAULT;
}

/* A call that stops after @done bytes does not tell whose memory failed. */
static enum card_fault blame(const struct call *call, size_t done)
{
	const struct iovec *local = call->local;
	size_t last;

	for (unsigned int i = 0; i < call->locals && done >= local->iov_len;
	     i++)
		done -= local++->iov_len;
	last = done + COPY_SHORTFALL < local->iov_len ? done + COPY_SHORTFALL :
							local->iov_len - 1;
	return is_out_of_reach(call, local->iov_base + done) ||
			       is_out_of_reach(call, local->iov_base + last) ?
		       local_fault(call) :
		       remote_fault(call);
}

/*
 * The file is tied to one address space, so it needs no guard. The calls are
 * raw, as the C library's could cancel a thread that holds the card's locks.
 */
static enum card_fault copy_by_file(int fd, const struct call *call)
{
	const struct iovec *remote = &call->remote[1];
	size_t offset = 0;

	for (unsigned int i = 1; i <= call->locals; i++) {
		const struct iovec *local = &call->local[i];
		ssize_t done =
			syscall(call->writes ? SYS_pwrite64 : SYS_pread64, fd,
				local->iov_base, local->iov_len,
				remote->iov_base + offset);

		if (!done)
			return CARD_MEMORY_GONE;
		/* The peer's side gives EIO. */
		if (done < 0 && errno == EFAULT)
			return local_fault(call);
		if (done != (ssize_t)local->iov_len)
			return remote_fault(call);
		offset += done;
		if (offset == remote->iov_len) {
			remote++;
			offset = 0;
		}
	}
	return CARD_NO_FAULT;
}

/* Returns 0 if the file was to be had, and otherwise a positive errno. */
static int try_file(struct bus *bus, const struct call *call, bool insists,
		    enum card_fault *fault)
{
	struct bus_memory_file *file = bus_memory_file(bus, call->space);
	int error = bus_lock_memory_file(bus, call->space, insists);

	if (error)
		return error;
	*fault = copy_by_file(file->fd, call);
	pthread_rwlock_unlock(&file->lock);
	return 0;
}

static void explain_refusal(struct bus *bus, pid_t pid, int by_pid, int by_file)
{
	SCRATCH(char, message, CARD_LINE_SIZE);

	if (__atomic_exchange_n(&bus->warned, true, __ATOMIC_RELAXED))
		return;
	snprintf(
		message, CARD_LINE_SIZE,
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
	struct bus_memory_file *file = bus_memory_file(bus, call->space);
	enum card_fault fault = CARD_NO_FAULT;
	int error = try_file(bus, call, true, &fault);

	if (refusal || error)
		file->refused = error ? 0 : peer->token;
	if (!error)
		return fault;
	if (error == ESRCH || refusal == ESRCH)
		return CARD_MEMORY_GONE;
	explain_refusal(bus, peer->pid, refusal, error);
	return remote_fault(call);
}

static enum card_fault make_call(struct bus *bus, struct call *call)
{
	const struct bus_identity *peer =
		&bus->header->processes[call->space].identity;
	pid_t pid = __atomic_load_n(&peer->pid, __ATOMIC_ACQUIRE);
	enum card_fault fault;
	ssize_t done;

	if (!pid)
		return CARD_MEMORY_GONE;
	if (call->locals == 1 && call->bytes <= SMALL_SIZE &&
	    !try_file(bus, call, false, &fault))
		return fault;
	if (call->is_protected || peer->pid_namespace != bus->pid_namespace ||
	    bus_memory_file(bus, call->space)->refused == peer->token)
		return fall_back(bus, call, peer, 0);

	call->local[0] = (struct iovec){ &call->token, 1 };
	call->remote[0] =
		(struct iovec){ (void *)(unsigned long)peer->guard, 1 };
	done = (call->writes ? process_vm_writev : process_vm_readv)(
		pid, call->local, call->locals + 1, call->remote,
		call->remotes + 1, 0);
	if (done == (ssize_t)call->bytes + 1)
		return CARD_NO_FAULT;
	if (done > 0)
		return blame(call, done);
	/* ESRCH may mean no more than that its first thread has ended. */
	return errno == EFAULT ? CARD_MEMORY_GONE :
				 fall_back(bus, call, peer, errno);
}

static void clear(struct call *call)
{
	call->bytes = 0;
	call->moves = 0;
	call->locals = 0;
	call->remotes = 0;
}

static enum card_fault flush(struct bus *bus, struct call *call)
{
	enum card_fault fault = call->moves ? make_call(bus, call) :
					      CARD_NO_FAULT;

	clear(call);
	return fault;
}

static void append(struct call *call, char *local, char *remote, size_t length)
{
	struct iovec *last = &call->remote[call->remotes];

	/* The kernel pins pages anew for each remote segment. */
	if (call->remotes && last->iov_base + last->iov_len == remote)
		last->iov_len += length;
	else
		call->remote[++call->remotes] =
			(struct iovec){ remote, length };
	call->bytes += length;
	call->moves++;

	/*
	 * Programs poll on the last bytes of a WRITE. The kernel copies one
	 * segment after the other, but in any order within a segment.
	 */
	if (call->writes && length > TAIL_SIZE) {
		call->local[++call->locals] =
			(struct iovec){ local, length - TAIL_SIZE };
		local += length - TAIL_SIZE;
		length = TAIL_SIZE;
	}
	call->local[++call->locals] = (struct iovec){ local, length };
}

static enum card_fault add_call(struct bus *bus, struct call *call, bool writes,
				char *local, const struct bus_place *place)
{
	if (call->moves &&
	    (call->writes != writes || call->space != place->space ||
	     call->is_protected != place->is_protected ||
	     call->moves == CARD_BATCH ||
	     call->bytes + place->length > MOST_BYTES)) {
		enum card_fault fault = flush(bus, call);

		if (fault)
			return fault;
	}
	call->writes = writes;
	call->space = place->space;
	call->is_protected = place->is_protected;
	append(call, local, (char *)(unsigned long)place->address,
	       place->length);
	return CARD_NO_FAULT;
}

static enum card_fault add_place(struct bus *bus, struct call *call,
				 bool writes, char *local,
				 const struct bus_place *place)
{
	enum card_fault fault;

	if (!place->cpu && !place->is_lost)
		return add_call(bus, call, writes, local, place);
	fault = flush(bus, call);
	if (fault || place->is_lost)
		return fault ?: writes ? CARD_TARGET_FAULT : CARD_SOURCE_FAULT;
	/* Earlier moves before this one, for a reader that polls on it. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	card_copy(writes ? place->cpu : local, writes ? local : place->cpu,
		  place->length);
	return CARD_NO_FAULT;
}

static enum card_fault add(struct bus *bus, struct call *call, bool writes,
			   char *local, __u64 remote, size_t length)
{
	enum card_fault fault = CARD_NO_FAULT;

	while (length && !fault) {
		const struct bus_place place = bus_locate(
			bus, remote, length < MOST_BYTES ? length : MOST_BYTES);

		fault = add_place(bus, call, writes, local, &place);
		local += place.length;
		remote += place.length;
		length -= place.length;
	}
	return fault;
}

/* Where this process can address neither side, as in a retry by the daemon. */
static enum card_fault bounce(struct bus *bus, struct call *call,
			      const struct card_move *move)
{
	enum card_fault fault = CARD_NO_FAULT;

	for (__u32 done = 0; !fault && done < move->length;) {
		__u32 part = move->length - done < BOUNCE_SIZE ?
				     move->length - done :
				     BOUNCE_SIZE;

		fault = add(bus, call, false, call->bounce,
			    move->from.bus + done, part);
		if (!fault)
			fault = add(bus, call, true, call->bounce,
				    move->to.bus + done, part);
		if (!fault)
			fault = flush(bus, call);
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
	SCRATCH(struct call, call, 1);

	call->token = 0;
	clear(call);
	bus_sweep_views(bus);
	for (const struct card_move *move = moves;
	     !fault && move < moves + count; move++) {
		if (move->from.cpu)
			fault = add(bus, call, true, move->from.cpu,
				    move->to.bus, move->length);
		else if (move->to.cpu)
			fault = add(bus, call, false, move->to.cpu,
				    move->from.bus, move->length);
		else
			fault = flush(bus, call) ?: bounce(bus, call, move);
	}
	fault = fault ?: flush(bus, call);
	errno = saved_errno;
	return fault;
}

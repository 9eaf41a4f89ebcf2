// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Copies to and from other processes, each by the cheapest way that is open:
 *
 * - a plain copy, for a piece that this process can address;
 * - the /proc/self/mem that the peer has handed in, for one small move;
 * - process_vm_writev() or its twin, for the rest. Where they are refused, or
 *   the peer's pid means nothing here, the memory file does that too.
 *
 * On-demand memory may have holes, so even its owner uses those calls.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bus.h"
#include "card/thread.h"
#include "segment.h"

/* The kernel cuts a longer call short. */
#define MOST_BYTES  (1U << 30)
#define BOUNCE_SIZE (32U << 10)
#define DETOUR_SIZE (16U << 10)
/* The memory file copies twice, which beyond this costs more than it saves. */
#define SMALL_SIZE 2048U
/* The kernel may count a copy as ending this much before its fault. */
#define COPY_SHORTFALL 128U

/* One system call's worth of moves between this process and one other. */
struct call {
	bool writes;
	__u8 flags; /* as in struct bus_place */
	bool is_polled; /* the move that is being added */
	unsigned int space;
	size_t bytes;
	unsigned int count;
	struct call_move {
		char *local;
		uintptr_t remote;
		size_t length;
		bool is_polled;
	} moves[CARD_BATCH];
	size_t detour_used;
	char detour[DETOUR_SIZE];
};

/* The arguments of process_vm_writev() and its twin. */
struct vectors {
	unsigned int locals, remotes;
	size_t bytes; /* not counting the guard's */
	/* Each starts with the guard's entry. */
	struct iovec local[IOV_MAX];
	struct iovec remote[IS_ARM64 ? IOV_MAX : 1 + CARD_BATCH];
};

static enum card_fault remote_fault(const struct call *call)
{
	return call->writes ? CARD_TARGET_FAULT : CARD_SOURCE_FAULT;
}

static enum card_fault remote_fault_at(const struct call *call,
				       uintptr_t address)
{
	return call->flags & PIECE_ON_DEMAND ?
		       bus_page_fault(address, call->writes) :
		       remote_fault(call);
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
	const struct call_move *move = call->moves;
	size_t last;

	while (done >= move->length)
		done -= move++->length;
	last = done + COPY_SHORTFALL < move->length ? done + COPY_SHORTFALL :
						      move->length - 1;
	return is_out_of_reach(call, move->local + done) ||
			       is_out_of_reach(call, move->local + last) ?
		       local_fault(call) :
		       remote_fault_at(call, move->remote + done);
}

/*
 * The file is tied to one address space, so it needs no guard. The calls are
 * raw, as the C library's could cancel a thread that holds the card's locks.
 */
static enum card_fault copy_by_file(int fd, const struct call *call)
{
	for (const struct call_move *move = call->moves;
	     move < call->moves + call->count; move++) {
		for (size_t at = 0, length; at < move->length; at += length) {
			ssize_t done;

			length = segment_by_file(call->writes,
						 move->remote + at,
						 move->length - at);
			done = syscall(
				call->writes ? SYS_pwrite64 : SYS_pread64, fd,
				move->local + at, length, move->remote + at);
			if (!done)
				return CARD_MEMORY_GONE;
			/* The peer's side gives EIO. */
			if (done < 0 && errno == EFAULT)
				return local_fault(call);
			if (done != (ssize_t)length)
				return remote_fault_at(
					call, move->remote + at +
						      (done > 0 ? done : 0));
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

/* The memory file ignores protections, which count for on-demand memory. */
static int try_file_on_demand(struct bus *bus, const struct call *call,
			      enum card_fault *fault)
{
	for (const struct call_move *move = call->moves;
	     move < call->moves + call->count; move++) {
		const struct bus_access access = { move->remote, move->length,
						   call->space, call->writes };
		const int error = bus_check_mappings(bus, &access, fault);

		if (error || *fault)
			return error;
	}
	return try_file(bus, call, true, fault);
}

/* @refusal is why the pid did not serve; zero if it was not tried. */
static enum card_fault fall_back(struct bus *bus, const struct call *call,
				 const struct bus_identity *peer, int refusal)
{
	struct bus_memory_file *file = bus_memory_file(bus, call->space);
	enum card_fault fault = CARD_NO_FAULT;
	int error = call->flags & PIECE_ON_DEMAND ?
			    try_file_on_demand(bus, call, &fault) :
			    try_file(bus, call, true, &fault);

	if (refusal || error)
		file->refused = error ? 0 : peer->token;
	if (!error)
		return fault;
	if (error == ESRCH || refusal == ESRCH)
		return CARD_MEMORY_GONE;
	explain_refusal(bus, peer->pid, refusal, error);
	return remote_fault(call);
}

static void append(struct vectors *vectors, char *local, uintptr_t remote,
		   size_t length)
{
	struct iovec *last = &vectors->remote[vectors->remotes - 1];

	/*
	 * The kernel pins pages anew for each remote segment. That is slow, but
	 * on arm64 it is what keeps the segments in order.
	 */
	if (!IS_ARM64 && vectors->remotes > 1 &&
	    (uintptr_t)last->iov_base + last->iov_len == remote)
		last->iov_len += length;
	else
		vectors->remote[vectors->remotes++] =
			(struct iovec){ (void *)remote, length };
	vectors->local[vectors->locals++] = (struct iovec){ local, length };
	vectors->bytes += length;
}

/*
 * Lists as many segments as one system call takes, after the first @done bytes.
 */
static void list_segments(struct vectors *vectors, const struct call *call,
			  size_t done)
{
	const struct call_move *move = call->moves;

	vectors->locals = 1;
	vectors->remotes = 1;
	vectors->bytes = 0;
	while (done >= move->length)
		done -= move++->length;
	for (; move < call->moves + call->count; move++, done = 0) {
		const uintptr_t to = call->writes ? move->remote :
						    (uintptr_t)move->local;

		for (size_t length; done < move->length; done += length) {
			if (vectors->locals == IOV_MAX)
				return;
			length = segment_by_pid(to + done, move->length - done,
						move->is_polled);
			append(vectors, move->local + done, move->remote + done,
			       length);
		}
	}
}

/*
 * Returns how many bytes it has copied, or -1 if it could not touch the guard.
 */
static ssize_t copy_by_pid(pid_t pid, __u64 guard, const struct call *call)
{
	SCRATCH(struct vectors, vectors, 1);
	size_t done = 0;
	char token = 0;
	ssize_t copied;

	vectors->local[0] = (struct iovec){ &token, 1 };
	vectors->remote[0] = (struct iovec){ (void *)(uintptr_t)guard, 1 };
	do {
		list_segments(vectors, call, done);
		copied = (call->writes ? process_vm_writev : process_vm_readv)(
			pid, vectors->local, vectors->locals, vectors->remote,
			vectors->remotes, 0);
		if (copied <= 0)
			return -1;
		done += --copied;
	} while ((size_t)copied == vectors->bytes && done < call->bytes);
	return done;
}

/* Whether the memory file is the cheaper way, and tears no word. */
static bool suits_file(const struct call *call)
{
	const struct call_move *move = call->moves;

	if (call->count != 1 ||
	    file_copies_bytewise(call->writes, move->remote))
		return false;
	if (move->remote % SEGMENT_WORD + move->length <= SEGMENT_WORD)
		return true;
	return !call->writes && move->length <= SMALL_SIZE &&
	       move->remote % SEGMENT_WORD == 0 &&
	       !is_copied_bytewise((uintptr_t)move->local, 0);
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
	if (!call->flags && suits_file(call) &&
	    !try_file(bus, call, false, &fault))
		return fault;
	if (call->flags & PIECE_PROTECTED ||
	    peer->pid_namespace != bus->pid_namespace ||
	    bus_memory_file(bus, call->space)->refused == peer->token)
		return fall_back(bus, call, peer, 0);

	done = copy_by_pid(pid, peer->guard, call);
	if (done == (ssize_t)call->bytes)
		return CARD_NO_FAULT;
	if (done >= 0)
		return blame(call, done);
	/* ESRCH may mean no more than that its first thread has ended. */
	return errno == EFAULT ? CARD_MEMORY_GONE :
				 fall_back(bus, call, peer, errno);
}

static void clear(struct call *call)
{
	call->bytes = 0;
	call->count = 0;
	call->detour_used = 0;
}

static enum card_fault flush(struct bus *bus, struct call *call)
{
	enum card_fault fault = call->count ? make_call(bus, call) :
					      CARD_NO_FAULT;

	clear(call);
	return fault;
}

/* Makes the call so far, unless the move at @place can join it. */
static enum card_fault prepare(struct bus *bus, struct call *call, bool writes,
			       const struct bus_place *place)
{
	enum card_fault fault = CARD_NO_FAULT;

	if (call->count &&
	    (call->writes != writes || call->space != place->space ||
	     call->flags != place->flags || call->count == CARD_BATCH ||
	     call->bytes + place->length > MOST_BYTES))
		fault = flush(bus, call);
	call->writes = writes;
	call->space = place->space;
	call->flags = place->flags;
	return fault;
}

static void add_move(struct call *call, char *local, uintptr_t remote,
		     size_t length)
{
	call->moves[call->count++] =
		(struct call_move){ local, remote, length, call->is_polled };
	call->bytes += length;
}

/* Goes through a buffer at a distance that the kernel copies words over. */
static enum card_fault add_by_detour(struct bus *bus, struct call *call,
				     char *local, uintptr_t remote,
				     size_t length)
{
	const size_t longest = DETOUR_SIZE - BYTEWISE_DISTANCE;
	enum card_fault fault = CARD_NO_FAULT;

	for (size_t part; length && !fault;
	     local += part, remote += part, length -= part) {
		char *detour;

		part = length <= longest ? length :
					   longest - remote % SEGMENT_WORD;
		if (call->detour_used + part > longest)
			fault = flush(bus, call);
		if (fault)
			break;
		detour = call->detour + call->detour_used;
		detour += (remote - (uintptr_t)detour) % BYTEWISE_DISTANCE;
		call->detour_used = detour + part - call->detour;
		add_move(call, detour, remote, part);
		if (call->writes) {
			card_copy(detour, local, part);
			continue;
		}
		fault = flush(bus, call);
		if (!fault)
			card_copy(local, detour, part);
	}
	return fault;
}

/*
 * The kernel aligns its accesses to the target, and so would cut the source's
 * words if those lie otherwise; on arm64 it is the other way round. The memory
 * file keeps no order within a read.
 */
static bool needs_detour(bool writes, uintptr_t local, uintptr_t remote,
			 size_t length)
{
	if (writes)
		return is_copied_bytewise(remote, local) ||
		       (IS_ARM64 && (local - remote) % SEGMENT_WORD);
	return is_copied_bytewise(local, remote) ||
	       (local - remote) % SEGMENT_WORD ||
	       (length > SEGMENT_WORD && length <= SMALL_SIZE);
}

static enum card_fault add_call(struct bus *bus, struct call *call, bool writes,
				char *local, const struct bus_place *place)
{
	const uintptr_t far = place->address;
	const enum card_fault fault = prepare(bus, call, writes, place);

	if (fault)
		return fault;
	if (needs_detour(writes, (uintptr_t)local, far, place->length))
		return add_by_detour(bus, call, local, far, place->length);
	add_move(call, local, far, place->length);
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
	SCRATCH(char, buffer, BOUNCE_SIZE);

	for (__u32 done = 0; !fault && done < move->length;) {
		/* Each part ends with a word of the target. */
		__u32 part = move->length - done <= BOUNCE_SIZE ?
				     move->length - done :
				     BOUNCE_SIZE - (move->to.bus + done) %
							   SEGMENT_WORD;

		fault = add(bus, call, false, buffer, move->from.bus + done,
			    part);
		if (!fault)
			fault = flush(bus, call);
		if (!fault)
			fault = add(bus, call, true, buffer,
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

	clear(call);
	bus_sweep_views(bus);
	for (const struct card_move *move = moves;
	     !fault && move < moves + count; move++) {
		call->is_polled = move->is_polled;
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

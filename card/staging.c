// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The short cut for small SENDs between processes.
 *
 * Writing another process's private memory takes a system call. So the sender
 * leaves the data in a ring of the receiving QP, and the receiver lands it when
 * it polls the completion. Whoever could tell the difference lands it first: a
 * later request on the QP, a deregistration, a reset.
 */
#include <sched.h>
#include <string.h>

#include "memory.h"

/* Above this, two copies cost more than one system call. */
#define LONGEST_STAGED 4096
/* A lander that takes longer has been stopped. */
#define LANDING_PATIENCE_NS 250000000

struct staged_record {
	__u64 bus;
	__u32 length;
	bool padding; /* fills the end of the ring */
	char data[] __attribute__((aligned(16)));
};

static __u32 record_size(__u32 length)
{
	return (sizeof(struct staged_record) + length + CACHE_LINE - 1) &
	       ~(CACHE_LINE - 1);
}

static struct staged_record *record_at(struct card *card,
				       const struct card_qp *qp, __u32 position)
{
	return (struct staged_record *)(card->host->shared.cpu + qp->staging +
					(position & (qp->staging_size - 1)));
}

static bool has_room(struct card_qp *qp, __u32 end)
{
	struct card_responder *responder = &qp->responder;

	if (end - responder->landed > qp->staging_size)
		responder->landed =
			atomic_load_explicit(&qp->landed, memory_order_acquire);
	return end - responder->landed <= qp->staging_size;
}

/*
 * The receiver has read the lines that SENDs will write. Claiming them now lets
 * that wait pass during the checks, or during the messages before.
 */
void staging_prepare(struct card *card, const struct card_qp *qp)
{
	__u32 position;

	if (!qp->staging_size)
		return;
	prefetch_to_write(&qp->staged);
	position = atomic_load_explicit(&qp->staged, memory_order_relaxed);
	prefetch_to_write(record_at(card, qp, position));
	prefetch_to_write(
		record_at(card, qp, position + LOOK_AHEAD * CACHE_LINE));
}

/* Writes a record at @position, which it advances. */
static inline bool stage(struct card *card, struct card_qp *qp,
			 const struct card_move *move, __u32 *position)
{
	__u32 size = record_size(move->length);
	__u32 to_end = qp->staging_size - (*position & (qp->staging_size - 1));
	__u32 padding = size > to_end ? to_end : 0;
	struct staged_record *record;

	if (move->to.cpu || !move->from.cpu ||
	    !card->host->may_stage(card->host, move->to.bus) ||
	    !has_room(qp, *position + padding + size))
		return false;
	if (unlikely(padding)) {
		record = record_at(card, qp, *position);
		record->length = padding - sizeof(*record);
		record->padding = true;
		*position += padding;
	}
	record = record_at(card, qp, *position);
	record->bus = move->to.bus;
	record->length = move->length;
	record->padding = false;
	memcpy(record->data, move->from.cpu, move->length);
	*position += size;
	return true;
}

static OFF_PATH bool stage_pieces(struct card *card, struct card_qp *qp,
				  const struct card_buffer *to, __u32 skip,
				  const struct card_buffer *from,
				  __u32 *position)
{
	struct card_walk walk;
	struct card_move move;

	walk_start(&walk, to, skip, from, from->length);
	while (walk_next(&walk, &move))
		if (!stage(card, qp, &move, position))
			return false;
	return !walk.fault;
}

/*
 * Stands in for buffer_copy(), under the responder's lock. Returns false, with
 * nothing done, if the message does not suit the short cut or does not fit.
 */
bool staging_put(struct card *card, struct card_qp *qp,
		 const struct card_buffer *to, __u32 skip,
		 const struct card_buffer *from)
{
	__u32 position =
		atomic_load_explicit(&qp->staged, memory_order_relaxed);
	struct card_move move;

	if (!qp->staging_size || from->length > LONGEST_STAGED)
		return false;
	if (single_move(to, skip, from, &move) ?
		    !stage(card, qp, &move, &position) :
		    !stage_pieces(card, qp, to, skip, from, &position))
		return false;
	atomic_store_explicit(&qp->staged, position, memory_order_release);
	return true;
}

/*
 * A process that dies or fails in here leaves the position as it was, and no
 * completion has been polled past that, so the records can be landed again.
 * After the @last_chance they cannot, and a fault fails the QP.
 */
static enum card_answer land(struct card *card, struct card_qp *qp,
			     bool last_chance)
{
	__u32 position =
		atomic_load_explicit(&qp->landed, memory_order_acquire);
	SCRATCH(struct card_batch, batch, 1);
	bool failed;
	__u32 end;

	if (!qp->staging_size)
		return CARD_ACK;
	/* The record and the position are both in the sender's cache. */
	__builtin_prefetch(record_at(card, qp, position));
	if (position == atomic_load_explicit(&qp->staged, memory_order_acquire))
		return CARD_ACK;
	if (!lock_try(&qp->landing_lock, holder_id(card)))
		return CARD_BUSY;

	position = atomic_load_explicit(&qp->landed, memory_order_relaxed);
	end = atomic_load_explicit(&qp->staged, memory_order_acquire);
	batch_start(batch, card);
	while (position != end) {
		struct staged_record *record = record_at(card, qp, position);
		struct card_move move = {
			.to = bus_span(card, record->bus, record->length),
			.from.cpu = record->data,
			.length = record->length,
		};

		if (!record->padding)
			batch_add(batch, &move);
		/* With XRC, the next record may be for a process that lives. */
		if (unlikely(qp->config.transport == MFHCA_XRC) &&
		    batch_finish(batch) == CARD_MEMORY_GONE)
			batch->fault = CARD_NO_FAULT;
		position += record_size(record->length);
	}
	failed = batch_finish(batch) && batch->fault != CARD_MEMORY_GONE;
	/* Once the position has moved, nothing keeps the QP from a reset. */
	if (failed && last_chance) {
		qp_log(card, qp, CARD_EXPLAIN,
		       "moves to ERR: a completed receive's buffer cannot be written, as if it was unmapped or protected after its registration");
		qp_fail(card, qp);
		qp_raise(card, qp, MFHCA_EVENT_QP_FATAL);
	}
	if (!failed || last_chance)
		atomic_store_explicit(&qp->landed, end, memory_order_release);
	lock_release(&qp->landing_lock);
	return failed && !last_chance ? CARD_NAK : CARD_ACK;
}

/*
 * Lands all that is staged, for the holder of the responder's lock. CARD_NAK
 * means that this process cannot; the receiver still can, when it polls.
 */
enum card_answer staging_settle(struct card *card, struct card_qp *qp,
				bool last_chance)
{
	__u32 end = atomic_load_explicit(&qp->staged, memory_order_relaxed);
	enum card_answer answer = qp->responder.landed == end ?
					  CARD_ACK :
					  land(card, qp, last_chance);

	if (answer == CARD_ACK)
		qp->responder.landed = end;
	return answer;
}

bool card_land(struct card *card, __u32 qpn)
{
	struct card_qp *qp = card_qp(card, qpn);

	stream_note_receive(card_cq(card, qp->config.receive_cq));
	return land(card, qp, true) == CARD_ACK;
}

/*
 * Programs take an empty poll for an empty CQ, as when they drain one before a
 * destroy. So this waits for another process that is landing the data, but
 * only once for one that has been stopped.
 */
bool card_await_landing(struct card *card, __u32 qpn)
{
	const __u64 deadline = card_now() + LANDING_PATIENCE_NS;
	struct card_qp *qp = card_qp(card, qpn);

	while (qp->awaited != qp->landed + 1) {
		sched_yield();
		if (card_land(card, qpn))
			return true;
		if (card_now() >= deadline)
			qp->awaited = qp->landed + 1;
	}
	return false;
}

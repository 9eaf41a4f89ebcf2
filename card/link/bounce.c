// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The bounce buffer, a short cut for small SENDs between processes.
 *
 * Writing another process's private memory takes a system call. So the sender
 * leaves the data in a ring of the receiving QP, and the receiver copies it out
 * when it polls the completion. Whoever could tell the difference copies it out
 * first: a later request on the QP, a deregistration, a reset, whoever tells
 * the program of a later completion or of the QP's failure, and the program's
 * free().
 */
#include <sched.h>

#include "card/diag/log.h"
#include "card/engine/batch.h"
#include "card/engine/bus.h"
#include "card/engine/holder.h"
#include "card/engine/pending.h"
#include "bounce.h"

/* A thread that takes longer to copy out has been stopped. */
#define COPY_OUT_PATIENCE_NS 250000000
/* A bounce buffer has this much for each receive WQE, within these bounds. */
#define BOUNCE_PER_WQE	128
#define SMALLEST_BOUNCE (16U << 10)
#define LARGEST_BOUNCE	(64U << 10)

/* Without the memory the QP still works, with a system call for each SEND. */
void bounce_open(struct card *card, struct card_qp *qp)
{
	const struct card_ring *ring =
		qp->config.has_srq ? &card_srq(card, qp->config.srq)->ring :
				     &qp->config.rq;
	__u32 size = BOUNCE_PER_WQE << ring->log_size;
	void *memory;

	qp->link.copied_out_as_read = qp->link.copied_out;
	if (size < SMALLEST_BOUNCE)
		size = SMALLEST_BOUNCE;
	if (size > LARGEST_BOUNCE || qp->config.transport == MFHCA_XRC)
		size = LARGEST_BOUNCE;
	memory = card->host->alloc ? card->host->alloc(card->host, size) : NULL;
	if (!memory)
		return;
	qp->link.bounce_buffer = (unsigned long)memory - card->host->shared.cpu;
	qp->link.bounce_size = size;
}

void bounce_close(struct card *card, struct card_qp *qp)
{
	if (qp->link.bounce_size)
		card->host->free(card->host,
				 (char *)card->host->shared.cpu +
					 qp->link.bounce_buffer,
				 qp->link.bounce_size);
	qp->link.bounce_size = 0;
}

/*
 * Writes entries at @position, and advances it. Pieces that meet in the target
 * share an entry, so that no word is torn.
 */
static OFF_PATH bool copy_in_pieces(struct card *card, struct card_qp *qp,
				    const struct card_buffer *to, __u32 skip,
				    const struct card_buffer *from,
				    __u32 *position)
{
	struct bounce_entry *entry = NULL;
	struct card_walk walk;
	struct card_move move;

	walk_start(&walk, to, skip, from, from->length);
	while (walk_next(&walk, &move)) {
		if (entry && entry->bus + entry->length != move.to.bus) {
			*position += bounce_entry_size(entry->length);
			entry = NULL;
		}
		if (!entry && !move.to.cpu)
			entry = bounce_start_entry(card, qp, move.to.bus,
						   move.length + walk.left,
						   position);
		if (!entry || !move.from.cpu)
			return false;
		bounce_extend_entry(entry, move.from.cpu, move.length);
	}
	if (entry)
		*position += bounce_entry_size(entry->length);
	return !walk.fault;
}

/* bounce_put_bytes() for any buffers. */
bool bounce_put(struct card *card, struct card_qp *qp,
		const struct card_buffer *to, __u32 skip,
		const struct card_buffer *from)
{
	__u32 position =
		atomic_load_explicit(&qp->link.copied_in, memory_order_relaxed);
	struct card_move move;

	if (single_move(to, skip, from, &move))
		return !move.to.cpu &&
		       bounce_put_bytes(card, qp, move.to.bus, move.from.cpu,
					move.length);
	if (!qp->link.bounce_size || from->length > LONGEST_BOUNCED ||
	    !copy_in_pieces(card, qp, to, skip, from, &position))
		return false;
	bounce_publish(card, qp, position);
	return true;
}

/*
 * A process that dies or fails in here leaves the position as it was, and no
 * completion has been polled past that, so the entries can be copied out again.
 * After the @last_chance they cannot, and a fault fails the QP.
 */
static __attribute__((noinline)) enum card_answer copy_entries_out(
	struct card *card, struct card_qp *qp, bool last_chance)
{
	SCRATCH(struct card_batch, batch, 1);
	__u32 position, end;
	bool failed;

	if (!lock_try(&qp->link.copy_out_lock, holder_id(card)))
		return CARD_BUSY;

	position = atomic_load_explicit(&qp->link.copied_out,
					memory_order_relaxed);
	end = atomic_load_explicit(&qp->link.copied_in, memory_order_acquire);
	batch_start(batch, card);
	while (position != end) {
		struct bounce_entry *entry =
			bounce_entry_at(card, qp, position);
		struct card_move move = {
			.to = bus_span(card, entry->bus, entry->length),
			.from.cpu = entry->data,
			.length = entry->length,
		};

		if (!entry->padding)
			batch_add(batch, &move);
		/* With XRC, the next entry may be for a process that lives. */
		if (unlikely(qp->config.transport == MFHCA_XRC) &&
		    batch_finish(batch) == CARD_MEMORY_GONE)
			batch->fault = CARD_NO_FAULT;
		position += bounce_entry_size(entry->length);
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
		atomic_store_explicit(&qp->link.copied_out, end,
				      memory_order_release);
	lock_release(&qp->link.copy_out_lock);
	return failed && !last_chance ? CARD_NAK : CARD_ACK;
}

static inline enum card_answer copy_out(struct card *card, struct card_qp *qp,
					bool last_chance)
{
	const __u32 position = atomic_load_explicit(&qp->link.copied_out,
						    memory_order_acquire);

	if (!qp->link.bounce_size)
		return CARD_ACK;
	/* The entry and the position are both in the sender's cache. */
	__builtin_prefetch(bounce_entry_at(card, qp, position));
	if (position ==
	    atomic_load_explicit(&qp->link.copied_in, memory_order_acquire))
		return CARD_ACK;
	return copy_entries_out(card, qp, last_chance);
}

/*
 * Empties the bounce buffer, for the holder of the responder's lock. CARD_NAK
 * means that this process cannot; the receiver still can, when it polls.
 */
enum card_answer bounce_flush(struct card *card, struct card_qp *qp,
			      bool last_chance)
{
	const __u32 end =
		atomic_load_explicit(&qp->link.copied_in, memory_order_relaxed);
	enum card_answer answer;

	/* A needless store would take the line from the receiver's cache. */
	if (bounce_is_flushed(qp))
		return CARD_ACK;
	answer = copy_out(card, qp, last_chance);
	if (answer == CARD_ACK)
		qp->link.copied_out_as_read = end;
	return answer;
}

/*
 * Call before the program hears of a QP other than by a receive's completion.
 * An adapter has by then written all that came before, and writes no more if
 * the QP has failed. Returns false if the news must wait for a copy in flight.
 */
bool bounce_catch_up(struct card *card, struct card_qp *qp)
{
	/* Whoever takes the lock from now on sees the state, and stays out. */
	const bool is_quiet =
		likely(qp_state(qp) != MFHCA_QP_ERROR) ||
		qp->responder.lock.holder == holder_id(card) ||
		lock_has_passed(&qp->responder.lock, &(bool){ false });

	if (likely(qp->link.copied_out == qp->link.copied_in))
		return is_quiet;
	return copy_out(card, qp, false) != CARD_BUSY && is_quiet;
}

/* Returns false if another thread is copying the data out. */
bool bounce_copy_out(struct card *card, struct card_qp *qp)
{
	return copy_out(card, qp, true) == CARD_ACK;
}

/*
 * Programs take an empty poll for an empty CQ, as when they drain one before a
 * destroy. So this waits for another process that is copying the data out, but
 * only once for one that has been stopped.
 */
bool card_await_copy_out(struct card *card, __u32 qpn)
{
	const __u64 deadline = card_now() + COPY_OUT_PATIENCE_NS;
	struct card_qp *qp = card_qp(card, qpn);

	while (qp->link.awaited != qp->link.copied_out + 1) {
		sched_yield();
		if (bounce_copy_out(card, qp))
			return true;
		if (card_now() >= deadline)
			qp->link.awaited = qp->link.copied_out + 1;
	}
	return false;
}

/* Copies out for this process's QPs among the 64 in one @word of live_qps. */
static void copy_out_own(struct card *card, __u32 word)
{
	for (__u64 live = card->state->live_qps.words[word]; live;
	     live &= live - 1) {
		struct card_qp *qp =
			&card->state->qps[word * 64 + __builtin_ctzll(live)];

		if ((qp->client == card->host->id ||
		     qp->config.transport == MFHCA_XRC) &&
		    qp->link.copied_in != qp->link.copied_out &&
		    copy_out(card, qp, qp->client == card->host->id) ==
			    CARD_BUSY)
			card_await_copy_out(card, qp->config.number);
	}
}

static void copy_out_noted(struct card_switch *sw, __u64 note)
{
	for (struct card *card = sw->cards; card < sw->cards + sw->count;
	     card++)
		for (__u64 left = note; left; left &= left - 1)
			for (__u32 word = __builtin_ctzll(left);
			     word < CARD_QPS / 64; word += 64)
				copy_out_own(card, word);
}

void card_switch_copy_out(struct card_switch *sw)
{
	_Atomic __u64 *bounced_for =
		&client_of(sw->cards, sw->cards->host->id)->bounced_for;
	const __u64 note = *bounced_for;

	if (likely(!note))
		return;
	/* A thread that finds the note gone must find the data in place. */
	copy_out_noted(sw, note);
	*bounced_for &= ~note;
	/* A sender may have found the note still there, and so left none. */
	copy_out_noted(sw, note);
}

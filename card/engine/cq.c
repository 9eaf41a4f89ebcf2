// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Completion queues: producing entries, and the events that announce them. */
#include "bus.h"
#include "card/diag/log.h"
#include "card/diag/trace.h"
#include "cq_write.h"
#include "holder.h"
#include "pending.h"

#define ARM_CONSUMER_BITS 32
#define ARM_SEQUENCE_BITS 2
/* The narrowest index that a host gives, which is ConnectX's. */
#define INDEX_MASK 0xffffff

/* The index never goes back: after a resize, the host's may lag for a while. */
static void read_consumer(struct card *card, struct card_cq *cq)
{
	__u32 unread = (cq->producer -
			host_count(card, &cq->ring, &cq->doorbell_count)) &
		       INDEX_MASK;

	if (unread < cq->producer - cq->consumer)
		cq->consumer = cq->producer - unread;
}

/* What is left to do once the CQ is unlocked. */
enum sequel {
	NOTHING,
	SCHEDULE,
	WRITE_EVENT,
};

/* Raises the completion event. The caller may offer to write it itself. */
static enum sequel fire(struct card *card, struct card_cq *cq, bool may_write)
{
	const bool is_pending = cq->events & 1U << MFHCA_EVENT_COMPLETION;

	read_consumer(card, cq);
	cq->notified = cq->producer;
	cq->notified_unread = cq->producer - cq->consumer;
	if (!is_pending)
		cq->event_order = ++card->state->completion_events;
	may_write = cq->channel.number &&
		    channel_queue(card, cq, may_write && !is_pending);
	if (!may_write)
		atomic_fetch_or(&cq->events, 1U << MFHCA_EVENT_COMPLETION);
	cq->fired_sequence = cq->arm_sequence;
	cq->arming = CARD_DISARMED;
	cq->held = 0;
	atomic_store_explicit(&cq->deadline, 0, memory_order_relaxed);
	return may_write ? WRITE_EVENT : SCHEDULE;
}

/* Fires for @count more entries, or starts the moderation timer. */
static enum sequel announce(struct card *card, struct card_cq *cq, __u32 count)
{
	cq->held += count;
	if (!cq->moderation_period ||
	    (cq->moderation_count && cq->held >= cq->moderation_count))
		return fire(card, cq, true);
	if (cq->deadline)
		return NOTHING;
	cq->deadline = card_now() + cq->moderation_period * NS_PER_US;
	return SCHEDULE;
}

static void schedule(struct card *card, struct card_cq *cq)
{
	card_schedule(card, &card->state->pending_cqs, cq - card->state->cqs);
}

static void follow_up(struct card *card, struct card_cq *cq, enum sequel sequel)
{
	if (sequel == SCHEDULE)
		schedule(card, cq);
	else if (sequel == WRITE_EVENT)
		channel_write(card, cq);
}

void cq_break(struct card *card, struct card_cq *cq, __u8 syndrome)
{
	cq->error = syndrome;
	atomic_fetch_or(&cq->events, 1U << MFHCA_EVENT_CQ_ERROR);
	schedule(card, cq);
}

void *cq_find_entry(struct card *card, struct card_cq *cq)
{
	__u32 capacity = (1U << cq->ring.log_size) - 1;
	void *entry;

	if (unlikely(!cq->live || cq->error))
		return NULL;
	if (cq->producer - cq->consumer >= capacity)
		read_consumer(card, cq);

	entry = ring_cqe(card, &cq->ring, cq->producer + cq->skew);
	if (unlikely(!entry)) {
		cq_log(card, cq, CARD_EXPLAIN,
		       "fails, as its ring is out of reach");
		cq_break(card, cq, MFHCA_CQ_ACCESS_ERROR);
	} else if (unlikely(cq->producer - cq->consumer >= capacity)) {
		cq_log(card, cq, CARD_EXPLAIN,
		       "overruns: all of its %u entries are still to be polled",
		       capacity);
		count_error(card, NULL, CARD_IN, CARD_ERROR_CQ_OVERRUN);
		cq_break(card, cq, MFHCA_CQ_OVERRUN);
		return NULL;
	} else if (cq->ring.shared) {
		cq->credit = capacity - (cq->producer - cq->consumer) - 1;
	}
	return entry;
}

void cq_announce_and_unlock(struct card *card, struct card_cq *cq,
			    bool solicited)
{
	enum sequel sequel = NOTHING;

	if (cq->arming == CARD_ARMED || solicited || cq->held)
		sequel = announce(card, cq, 1);
	journal_finish(&cq->journal);
	lock_release(&cq->lock);
	follow_up(card, cq, sequel);
}

/*
 * Writes a CQE and stores @value in @retired, as one step. A CQ that is broken
 * loses the entry and takes the QP with it. Returns false if the CQ is busy.
 */
bool cq_push(struct card *card, const struct card_completion *completion,
	     __u32 *retired, __u32 value)
{
	struct card_qp *qp = card_qp(card, completion->qp->config.number);
	struct card_cq *cq = completion->cq;
	void *entry;

	if (!lock_try(&cq->lock, holder_id(card)))
		return false;
	entry = cq_next_entry(card, cq);
	if (unlikely(!entry)) {
		*retired = value;
		lock_release(&cq->lock);
		if (qp_state(qp) != MFHCA_QP_ERROR) {
			qp_log(card, qp, CARD_EXPLAIN,
			       "moves to ERR, as its CQ %#x has failed and lost a completion",
			       cq->number);
			qp_fail(card, qp);
			qp_raise(card, qp, MFHCA_EVENT_QP_FATAL);
		}
		return true;
	}

	if (unlikely(completion->syndrome)) {
		count_error(card, qp, completion->is_send ? CARD_OUT : CARD_IN,
			    completion->syndrome);
		if (completion->syndrome != MFHCA_SYN_FLUSHED)
			qp->last_error = completion->syndrome;
	}
	if (is_instrumented(card))
		trace_completion(card, completion);
	cq_write_and_unlock(card->chip, card, entry, completion, retired,
			    value);
	return true;
}

/* Returns false if the CQ is busy. */
bool cq_apply_arm(struct card *card, struct card_cq *cq)
{
	enum card_arming arming;
	enum sequel sequel = NOTHING;
	__u32 unread;
	__u8 sequence;
	__u64 request;

	if (!atomic_load(&cq->arm_request))
		return true;
	if (!lock_try(&cq->lock, holder_id(card)))
		return false;
	request = atomic_exchange(&cq->arm_request, 0);
	unread = (cq->producer - (__u32)request) & INDEX_MASK;
	/*
	 * Programs arm before they poll what the last event was for, and must
	 * not hear of those CQEs again. One that has polled a part hears of the
	 * rest.
	 */
	if (unread == cq->producer - cq->notified + cq->notified_unread)
		unread -= cq->notified_unread;
	sequence = (request >> ARM_CONSUMER_BITS) % (1U << ARM_SEQUENCE_BITS);
	arming = request >> (ARM_CONSUMER_BITS + ARM_SEQUENCE_BITS);

	/* An old sequence number means that the last event is still unread. */
	if (request && cq->live && sequence != cq->fired_sequence) {
		cq->arm_sequence = sequence;
		if (arming > cq->arming)
			cq->arming = arming;
		if (!cq->held &&
		    (arming == CARD_ARMED ?
			     unread :
			     cq->producer - cq->after_solicited < unread))
			sequel = announce(card, cq, unread);
	}
	lock_release(&cq->lock);

	follow_up(card, cq, sequel);
	return true;
}

void cq_arm(struct card *card, struct card_cq *cq, enum card_arming arming,
	    __u8 sequence, __u32 consumer)
{
	__u64 waiting = atomic_load(&cq->arm_request);
	__u64 kind = arming << ARM_SEQUENCE_BITS | sequence;

	/* An arm for any completion outlasts a later one for solicited ones. */
	if (waiting >> ARM_CONSUMER_BITS ==
	    (CARD_ARMED << ARM_SEQUENCE_BITS | sequence))
		kind = waiting >> ARM_CONSUMER_BITS;
	atomic_store(&cq->arm_request, kind << ARM_CONSUMER_BITS | consumer);
	if (!cq_apply_arm(card, cq))
		schedule(card, cq);
}

/*
 * Fires an event that has been held long enough. Returns when to call again,
 * which is zero if the CQ is busy.
 */
__u64 cq_run_timer(struct card *card, struct card_cq *cq)
{
	__u64 deadline = cq->deadline;

	if (!deadline || deadline > card_now())
		return deadline ?: CARD_NEVER;
	if (!lock_try(&cq->lock, holder_id(card)))
		return 0;
	if (cq->live && cq->deadline == deadline)
		fire(card, cq, false);
	lock_release(&cq->lock);
	return CARD_NEVER;
}

/* For a CQ that is not live, of which the engine reads nothing. */
void cq_reset(struct card_cq *cq)
{
	cq->stalled_qp = 0;
	cq->arm_request = 0;
	cq->doorbell_count = 0;
	cq->producer = 0;
	cq->consumer = 0;
	cq->credit = 0;
	cq->first = 0;
	cq->skew = 0;
	cq->after_solicited = 0;
	cq->notified = 0;
	cq->notified_unread = 0;
	cq->arming = CARD_DISARMED;
	cq->fired_sequence = 0;
	cq->error = 0;
	cq->held = 0;
	cq->deadline = 0;
}

/*
 * The CQ is locked. The host moves the entries that it has not read to the new
 * ring. Returns false if they would not fit.
 */
bool cq_switch_ring(struct card *card, struct card_cq *cq,
		    const struct card_ring *ring)
{
	read_consumer(card, cq);
	if (cq->producer - cq->consumer >= 1U << ring->log_size)
		return false;
	if (card->chip->leave_cq_ring)
		card->chip->leave_cq_ring(card, cq, ring);
	cq->ring = *ring;
	cq->credit = 0;
	cq->first = cq->producer;
	return true;
}

/* Takes over the lock from a process that died in cq_push(). */
void cq_recover(struct card *card, struct card_cq *cq)
{
	if (journal_committed(&cq->journal, cq->producer)) {
		__u32 index = cq->producer - 1;
		void *entry = ring_cqe(card, &cq->ring, index + cq->skew);
		bool phase = ring_phase(&cq->ring, index);

		if (entry && card->chip->cqe_unpublished(entry, phase))
			card->chip->publish_cqe(entry, phase);
		/* It may have been solicited, and a spare event is harmless. */
		cq->after_solicited = cq->producer;
		if (cq->arming)
			fire(card, cq, false);
		journal_finish(&cq->journal);
	}
	if (cq->held)
		fire(card, cq, false);
	cq->journal.target = 0;
	lock_release(&cq->lock);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Completion queues: producing entries, and the events that announce them. */
#include "memory.h"

#define ARM_CONSUMER_BITS 32
#define ARM_SEQUENCE_BITS 2

/* Returns true, so that the caller wakes the firmware once it has unlocked. */
static bool fire(struct card_cq *cq)
{
	atomic_fetch_or(&cq->events, 1U << MFHCA_EVENT_COMPLETION);
	cq->fired_sequence = cq->arm_sequence;
	cq->arming = CARD_DISARMED;
	return true;
}

static void attend(struct card *card, struct card_cq *cq)
{
	card_attend(card, &card->state->noisy_cqs, cq - card->state->cqs);
}

/* Returns NULL, and breaks the CQ for good, if no entry can be written. */
static void *next_entry(struct card *card, struct card_cq *cq)
{
	__u32 capacity = (1U << cq->ring.log_size) - 1;
	void *entry;

	if (unlikely(!cq->live || cq->error))
		return NULL;
	if (cq->producer - cq->consumer >= capacity)
		cq->consumer = card->chip->host_count(card, &cq->ring);

	entry = ring_entry(card, &cq->ring, cq->producer);
	if (unlikely(!entry || cq->producer - cq->consumer >= capacity)) {
		cq->error = entry ? MFHCA_CQ_OVERRUN : MFHCA_CQ_ACCESS_ERROR;
		atomic_fetch_or(&cq->events, 1U << MFHCA_EVENT_CQ_ERROR);
		attend(card, cq);
		return NULL;
	}
	return entry;
}

/*
 * Writes a CQE and stores @value in @retired, as one step. A CQ that is broken
 * loses the entry and takes the QP with it. Returns false if the CQ is busy.
 */
bool cq_push(struct card *card, const struct card_completion *completion,
	     __u32 *retired, __u32 value)
{
	struct card_qp *qp = card_qp(card, completion->qp->config.number);
	struct card_cq *cq = card_cq(card, completion->is_send ?
						   qp->config.send_cq :
						   qp->config.receive_cq);
	bool solicited = completion->syndrome ||
			 (completion->message &&
			  completion->message->request->solicited);
	bool fired = false;
	void *entry;

	if (!lock_try(&cq->lock, card->host->id))
		return false;
	entry = next_entry(card, cq);
	if (unlikely(!entry)) {
		*retired = value;
		lock_release(&cq->lock);
		if (qp_state(qp) != MFHCA_QP_ERROR) {
			qp_fail(card, qp);
			qp_raise(card, qp, MFHCA_EVENT_QP_FATAL);
		}
		return true;
	}

	card->chip->write_cqe(entry, completion);
	journal_commit(&cq->journal, &cq->producer, cq->producer + 1, retired,
		       value);
	card->chip->publish_cqe(entry);
	if (solicited)
		cq->after_solicited = cq->producer;
	if (cq->arming == CARD_ARMED || (cq->arming && solicited))
		fired = fire(cq);
	journal_finish(&cq->journal);
	lock_release(&cq->lock);

	if (fired)
		attend(card, cq);
	return true;
}

/* Returns false if the CQ is busy. */
bool cq_apply_arm(struct card *card, struct card_cq *cq)
{
	enum card_arming arming;
	bool fired = false;
	__u32 unread;
	__u8 sequence;
	__u64 request;

	if (!atomic_load(&cq->arm_request))
		return true;
	if (!lock_try(&cq->lock, card->host->id))
		return false;
	request = atomic_exchange(&cq->arm_request, 0);
	unread = cq->producer - (__u32)request;
	sequence = (request >> ARM_CONSUMER_BITS) % (1U << ARM_SEQUENCE_BITS);
	arming = request >> (ARM_CONSUMER_BITS + ARM_SEQUENCE_BITS);

	/* An old sequence number means that the last event is still unread. */
	if (request && cq->live && sequence != cq->fired_sequence) {
		cq->arm_sequence = sequence;
		if (arming > cq->arming)
			cq->arming = arming;
		if (arming == CARD_ARMED ?
			    unread :
			    cq->producer - cq->after_solicited < unread)
			fired = fire(cq);
	}
	lock_release(&cq->lock);

	if (fired)
		attend(card, cq);
	return true;
}

void cq_arm(struct card *card, struct card_cq *cq, enum card_arming arming,
	    __u8 sequence, __u32 consumer)
{
	__u64 waiting = atomic_load(&cq->arm_request);
	__u64 kind = arming << ARM_SEQUENCE_BITS | sequence;

	/* A wish for any completion outlasts a later one for solicited ones. */
	if (waiting >> ARM_CONSUMER_BITS ==
	    (CARD_ARMED << ARM_SEQUENCE_BITS | sequence))
		kind = waiting >> ARM_CONSUMER_BITS;
	atomic_store(&cq->arm_request, kind << ARM_CONSUMER_BITS | consumer);
	if (!cq_apply_arm(card, cq))
		attend(card, cq);
}

/* Takes over the lock from a process that died in cq_push(). */
void cq_recover(struct card *card, struct card_cq *cq)
{
	if (journal_committed(&cq->journal, cq->producer)) {
		void *entry = ring_entry(card, &cq->ring, cq->producer - 1);

		if (entry && card->chip->cqe_unpublished(entry))
			card->chip->publish_cqe(entry);
		/* It may have been solicited, and a spare event is harmless. */
		cq->after_solicited = cq->producer;
		if (cq->arming)
			fire(cq);
		journal_finish(&cq->journal);
	}
	cq->journal.target = 0;
	lock_release(&cq->lock);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Receive queues, a QP's own and shared ones. Callers hold the responder's
 * lock. A WQE stays the QP's next one until its CQE is written, so a sender
 * that dies or gives up half-way costs no receive.
 */
#include "holder.h"
#include "pending.h"
#include "pkey.h"
#include "receive.h"
#include "wqe.h"

static __u64 room_for(const struct card_message *message)
{
	return payload_offset(message) + message->length;
}

static COLD void because_of_room(const struct card_message *message, __u64 room)
{
	because(message,
		"the receive has room for %llu bytes, but needs %llu%s", room,
		room_for(message),
		message->transport == MFHCA_UD ?
			", of which 40 are for the GRH" :
			"");
}

/* Anyone can send a datagram, so one that is too long costs no receive. */
static struct card_reply drop_long_datagram(struct card *card,
					    const struct card_qp *qp)
{
	count_error(card, qp, CARD_IN, MFHCA_SYN_LOCAL_LENGTH);
	return reply(CARD_DROPPED, 0);
}

/*
 * A WQE cannot go back to its SRQ, so its room is checked before it is taken.
 */
static OFF_PATH bool holds_datagram(struct card *card, struct card_srq *srq,
				    __u32 index,
				    const struct card_message *message)
{
	__u64 room = 0;
	__u32 count;
	const struct mfhca_data_seg *seg = wqe_scatter_list(
		card, &srq->ring, index, CARD_SRQ_HEADER_SIZE, &count);

	for (; seg && count && read_word(&seg->lkey) != MFHCA_LKEY_END;
	     count--, seg++)
		room += read_word(&seg->length);
	if (!seg || room >= room_for(message))
		return true;
	because_of_room(message, room);
	return false;
}

/* Moves the SRQ's next WQE to the QP, under the SRQ's lock. */
static enum card_answer srq_take(struct card *card, struct card_srq *srq,
				 struct card_qp *qp,
				 const struct card_message *message)
{
	__u32 index = srq->position >> CARD_SRQ_INDEX_SHIFT;
	__u16 taken = srq->position;
	const void *wqe;
	__u32 next;

	if (!srq->live)
		return CARD_RNR_NAK;
	if (srq->posted == taken || srq->limit)
		srq->posted =
			host_count(card, &srq->ring, &srq->doorbell_count);
	wqe = ring_entry(card, &srq->ring, index);
	if (srq->posted == taken || !wqe)
		return CARD_RNR_NAK;
	if (message->transport == MFHCA_UD &&
	    !holds_datagram(card, srq, index, message))
		return drop_long_datagram(card, qp).answer;

	next = card->chip->srq_link(&srq->ring, wqe);
	taken++;
	if ((__u16)(srq->posted - taken) < srq->limit) {
		atomic_fetch_or(&srq->events, 1U << MFHCA_EVENT_SRQ_LIMIT);
		srq->limit = 0;
		card_schedule(card, &card->state->pending_srqs,
			      srq - card->state->srqs);
	}
	journal_commit(&srq->journal, &srq->position,
		       next << CARD_SRQ_INDEX_SHIFT | taken,
		       &qp->responder.srq_wqe, index + 1);
	journal_finish(&srq->journal);
	return CARD_ACK;
}

/* Takes over the lock from a process that died in srq_take(). */
void srq_recover(struct card_srq *srq)
{
	if (journal_committed(&srq->journal, srq->position))
		journal_finish(&srq->journal);
	srq->journal.target = 0;
	lock_release(&srq->lock);
}

/* Answers CARD_ACK if the QP has a WQE for the message. */
struct card_reply receive_reserve(struct card *card, struct card_qp *qp,
				  const struct card_message *message)
{
	struct card_srq *srq = shared_queue(card, qp);
	enum card_answer answer;

	if (!srq) {
		answer = receive_is_posted(card->chip, card, qp) ? CARD_ACK :
								   CARD_RNR_NAK;
	} else if (qp->responder.srq_wqe) {
		answer = CARD_ACK;
	} else if (lock_try(&srq->lock, holder_id(card))) {
		answer = srq_take(card, srq, qp, message);
		lock_release(&srq->lock);
	} else {
		return reply(CARD_BUSY, 0);
	}
	return reply(answer, qp->config.rnr_timer);
}

/*
 * Completes the reserved WQE. @message is NULL for an error. Returns false if
 * the CQ is busy.
 */
static inline bool complete(struct card *card, struct card_qp *qp,
			    const struct card_message *message, __u8 syndrome)
{
	struct card_responder *responder = &qp->responder;
	const struct card_srq *srq = shared_queue(card, qp);
	struct card_completion completion = {
		.qp = qp,
		.cq = card_cq(card, qp->config.transport == MFHCA_XRC ?
					    srq->cq :
					    qp->config.receive_cq),
		.ring = srq ? &srq->ring : &qp->config.rq,
		.wqe = srq ? responder->srq_wqe - 1 : responder->done,
		.length = message ? room_for(message) : 0,
		.opcode = message ? message->opcode : 0,
		.syndrome = syndrome,
		.message = message,
		.pkey_index = unlikely(qp->config.transport == MFHCA_MLX) &&
					      message ?
				      pkey_index_for(card, qp, message) :
				      qp->config.pkey_index,
	};

	if (srq)
		return cq_push(card, &completion, &responder->srq_wqe, 0);
	return cq_push(card, &completion, &responder->done,
		       responder->done + 1);
}

/* Fails the reserved WQE. Returns false if it has to wait. */
static bool flush_one(struct card *card, struct card_qp *qp)
{
	__u8 syndrome = qp->responder.syndrome ?: MFHCA_SYN_FLUSHED;

	if ((syndrome == MFHCA_SYN_FLUSHED && qp->requester.has_failed_wqe) ||
	    !complete(card, qp, NULL, syndrome))
		return false;
	qp->responder.syndrome = MFHCA_SYN_NONE;
	qp->responder.has_failed_wqe = false;
	return true;
}

/* The reserved WQE takes the blame: it completes in error, and the QP fails. */
OFF_PATH struct card_reply receive_refuse(struct card *card, struct card_qp *qp,
					  const struct card_message *message,
					  __u8 syndrome)
{
	__u8 nak = MFHCA_SYN_REMOTE_OP;

	if (syndrome == MFHCA_SYN_LOCAL_LENGTH)
		nak = MFHCA_SYN_REMOTE_INVALID;
	else if (syndrome == MFHCA_SYN_LOCAL_ACCESS)
		nak = MFHCA_SYN_REMOTE_ACCESS;
	explain_refusal(card, qp, message, nak, syndrome);
	/* If the CQ is busy, the flush completes the WQE. */
	qp->responder.syndrome = syndrome;
	qp->responder.has_failed_wqe = true;
	qp_fail(card, qp);
	flush_one(card, qp);
	return reply(CARD_NAK, nak);
}

/*
 * Reads the reserved WQE, and returns a syndrome. It stops once the buffer is
 * long enough, as later keys are not checked.
 */
static __u8 read_scatter_list(struct card *card, const struct card_qp *qp,
			      const struct card_message *message, __u64 wanted,
			      struct card_buffer *buffer)
{
	const struct card_srq *srq = shared_queue(card, qp);
	__u32 pd = srq ? srq->pd : qp->config.pd;
	const struct mfhca_data_seg *seg;
	__u32 count;

	seg = receive_scatter_list(card->chip, card, qp, srq, &count);
	if (unlikely(!seg)) {
		because(message, "the responder's ring is out of reach");
		return MFHCA_SYN_LOCAL_QP_OP;
	}

	for (; count && buffer->length < wanted; count--, seg++) {
		__u32 length = read_word(&seg->length);
		struct card_use use;

		if (read_word(&seg->lkey) == MFHCA_LKEY_END)
			break;
		if (length && unlikely(!wqe_add_segment(
				      buffer, qp, pd, seg, length,
				      MFHCA_ACCESS_LOCAL_WRITE, &use))) {
			because_of_key(card, message, "the receive's lkey",
				       &use);
			return MFHCA_SYN_LOCAL_PROTECTION;
		}
	}
	if (likely(buffer->length >= wanted))
		return MFHCA_SYN_NONE;
	because_of_room(message, buffer->length);
	return MFHCA_SYN_LOCAL_LENGTH;
}

struct card_reply receive_complete(struct card *card, struct card_qp *qp,
				   const struct card_message *message)
{
	if (!complete(card, qp, message, MFHCA_SYN_NONE))
		return reply(CARD_BUSY, 0);
	receive_prefetch(card, qp);
	return reply(CARD_ACK, 0);
}

/* Reserves a WQE for a SEND, and adds enough of its scatter list to @target. */
struct card_reply receive_resolve(struct card *card, struct card_qp *qp,
				  const struct card_message *message,
				  struct card_buffer *target)
{
	const struct card_reply result = receive_reserve(card, qp, message);
	__u8 syndrome;

	if (result.answer != CARD_ACK)
		return result;
	syndrome =
		read_scatter_list(card, qp, message, room_for(message), target);
	if (likely(!syndrome))
		return result;
	if (syndrome == MFHCA_SYN_LOCAL_LENGTH &&
	    message->transport == MFHCA_UD)
		return drop_long_datagram(card, qp);
	return receive_refuse(card, qp, message, syndrome);
}

/* Flushes a WQE that the QP took from its SRQ. False if the CQ is busy. */
bool receive_return_srq_wqe(struct card *card, struct card_qp *qp)
{
	return !qp->responder.srq_wqe || flush_one(card, qp);
}

static bool flush_locked(struct card *card, struct card_qp *qp)
{
	if (qp_state(qp) != MFHCA_QP_ERROR)
		return true;
	if (!shared_queue(card, qp)) {
		/* A guest may post as fast as we flush. */
		for (__u32 left = 1U << qp->config.rq.log_size;
		     left && receive_is_posted(card->chip, card, qp); left--)
			if (!flush_one(card, qp))
				return false;
		return true;
	}

	if (!receive_return_srq_wqe(card, qp))
		return false;
	if (qp->config.has_srq && !qp->responder.drained)
		qp_raise(card, qp, MFHCA_EVENT_LAST_WQE);
	qp->responder.drained = true;
	return true;
}

/* Flushes a QP in error, taking the lock itself. False if a lock is busy. */
bool receive_flush(struct card *card, struct card_qp *qp)
{
	bool flushed;

	if (qp_state(qp) != MFHCA_QP_ERROR)
		return true;
	if (!lock_try(&qp->responder.lock, holder_id(card)))
		return false;
	flushed = flush_locked(card, qp);
	lock_release(&qp->responder.lock);
	return flushed;
}

/*
 * There is no fence between the caller's store to the doorbell record and this
 * load of the state. If the post and the QP's failure miss each other, the
 * firmware finds the WQE: it flushes a failed QP again a little later.
 */
void card_receives_posted(struct card *card, __u32 qpn)
{
	struct card_qp *qp = card_qp(card, qpn);

	if (unlikely(qp_state(qp) == MFHCA_QP_ERROR) &&
	    !receive_flush(card, qp))
		qp_schedule(card, qp);
}

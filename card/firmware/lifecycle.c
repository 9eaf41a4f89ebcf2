// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Handing QPs, CQs and SRQs to the engine, and taking them back. */
#include <string.h>

#include "card/diag/violation.h"
#include "card/engine/receive.h"
#include "card/engine/requester.h"
#include "card/engine/responder.h"
#include "card/engine/send_queue.h"
#include "card/link/bounce.h"
#include "card/link/transport.h"
#include "card/mad/counters.h"
#include "card/roce/transport.h"
#include "icm.h"
#include "lifecycle.h"
#include "takeover.h"

/* Stops both sides of a QP. Returns false if the command must wait. */
bool qp_claim(struct card *card, struct card_qp *qp)
{
	if (!lock_claim(&qp->requester.lock, holder_id(card)))
		return false;
	if (lock_claim(&qp->responder.lock, holder_id(card)))
		return true;
	lock_release(&qp->requester.lock);
	return false;
}

void qp_release(struct card_qp *qp)
{
	lock_release(&qp->responder.lock);
	lock_release(&qp->requester.lock);
}

/* The QP is claimed, and has its configuration. */
void qp_open(struct card *card, struct card_qp *qp, __u32 client)
{
	struct card_firmware *firmware = card->firmware;

	qp->client = client;
	qp->last_error = 0;
	qp->notes = (struct card_qp_notes){};
	memset(qp->tallies, 0, sizeof(qp->tallies));
	requester_reset(qp);
	responder_reset(qp);
	link_open_qp(card, qp);
	roce_open_qp(card, qp);
	ring_count_refs(card, &qp->config.sq, 1);
	ring_count_refs(card, &qp->config.rq, 1);

	card_cq(card, qp->config.send_cq)->qps++;
	card_cq(card, qp->config.receive_cq)->qps++;
	if (qp->config.has_srq)
		card_srq(card, qp->config.srq)->qps++;
	set_add(&card->state->live_qps, qp_index(card, qp));
	note_used(&firmware->qps_used, qp_index(card, qp));
	firmware->objects++;
}

/* The QP is claimed. A WQE that waits for a timer is under way too. */
void qp_drain(struct card *card, struct card_qp *qp, bool announce)
{
	qp->requester.announce_drained = announce;
	qp->state = MFHCA_QP_DRAINING;
	if (!qp->requester.deadline)
		send_queue_end_drain(card, qp);
}

/* The QP is claimed. Returns false if the command must wait. */
bool qp_close(struct card *card, struct card_qp *qp)
{
	/* The host takes an SRQ's WQE back when it cleans away the CQE. */
	if (bounce_flush(card, qp, true) != CARD_ACK ||
	    !receive_return_srq_wqe(card, qp))
		return false;
	if (qp->config.is_on_wire)
		roce_close_qp(card, qp);
	eq_send_qp_events(card, qp);
	qp->state = MFHCA_QP_RESET;
	qp->events = 0;
	qp->requester.deadline = 0;

	bounce_close(card, qp);
	counters_add_qp(&qp_port(card, qp)->past_traffic, qp);
	icm_unref(card, &qp->icm_refs);
	ring_count_refs(card, &qp->config.sq, -1);
	ring_count_refs(card, &qp->config.rq, -1);
	card_cq(card, qp->config.send_cq)->qps--;
	card_cq(card, qp->config.receive_cq)->qps--;
	if (qp->config.has_srq)
		card_srq(card, qp->config.srq)->qps--;
	set_remove(&card->state->crowd, qp_index(card, qp));
	set_remove(&card->state->live_qps, qp_index(card, qp));
	card->firmware->objects--;
	return true;
}

/* The CQ is not live yet, so the engine reads none of its state. */
void cq_open(struct card *card, struct card_cq *cq)
{
	cq_reset(cq);
	note_used(&card->firmware->cqs_used, cq - card->state->cqs);
	card->firmware->objects++;
	ring_count_refs(card, &cq->ring, 1);
	cq->live = true;
}

int cq_close(struct card *card, struct card_cq *cq)
{
	if (!lock_claim(&cq->lock, holder_id(card)))
		return await_holder(card, cq->client);
	if (cq->qps)
		card_violation(card, "CQ %#x was destroyed under a live queue",
			       cq->number);
	cq->live = false;
	cq->events = 0;
	cq->deadline = 0;
	lock_release(&cq->lock);
	icm_unref(card, &cq->icm_refs);
	ring_count_refs(card, &cq->ring, -1);
	card->firmware->objects--;
	return MFHCA_STATUS_OK;
}

/* The host moves the entries that it has not read to the new ring. */
int cq_resize(struct card *card, struct card_cq *cq,
	      const struct card_ring *ring)
{
	const struct card_ring old = cq->ring;
	bool switched;

	if (!lock_claim(&cq->lock, holder_id(card)))
		return await_holder(card, cq->client);
	switched = cq_switch_ring(card, cq, ring);
	lock_release(&cq->lock);
	if (!switched)
		return MFHCA_STATUS_BAD_SIZE;
	ring_count_refs(card, &old, -1);
	ring_count_refs(card, ring, 1);
	return MFHCA_STATUS_OK;
}

void srq_open(struct card *card, struct card_srq *srq)
{
	srq->position = 0;
	srq->posted = 0;
	srq->doorbell_count = 0;
	note_used(&card->firmware->srqs_used, srq - card->state->srqs);
	card->firmware->objects++;
	ring_count_refs(card, &srq->ring, 1);
	srq->live = true;
	if (srq->cq) {
		card_cq(card, srq->cq)->qps++;
		set_add(&card->state->xrc_pds, srq->pd % CARD_QPS);
		client_of(card, srq->client)->has_had_xrc_srq = true;
		srq->takes_xrc = true;
	}
}

static bool let_go(struct card *card, struct card_qp *qp,
		   const struct card_srq *srq)
{
	bool copied_out;

	if (!lock_claim(&qp->responder.lock, holder_id(card)))
		return false;
	if (qp->responder.srq == srq->number)
		qp->responder.srq_wqe = 0;
	copied_out = bounce_flush(card, qp, true) == CARD_ACK;
	lock_release(&qp->responder.lock);
	return copied_out;
}

/*
 * XRC targets outlive their SRQs. This ends their use of @srq, and copies out
 * their bounce buffers. Call again until it returns true.
 */
static bool xrc_withdraw(struct card *card, struct card_srq *srq)
{
	const struct card_set *live = &card->state->live_qps;

	srq->leaving_xrc |= atomic_exchange(&srq->takes_xrc, false);
	if (!srq->leaving_xrc)
		return true;
	for (__u32 i = set_next(live, 0); i < CARD_QPS;
	     i = set_next(live, i + 1)) {
		struct card_qp *qp = &card->state->qps[i];

		if (qp->config.transport == MFHCA_XRC &&
		    qp->config.xrcd == srq->xrcd && !let_go(card, qp, srq))
			return false;
	}
	srq->leaving_xrc = false;
	return true;
}

/* The first QP from @index on that may read the SRQ's ring, or CARD_QPS. */
static __u32 next_reader(struct card *card, const struct card_srq *srq,
			 __u32 index)
{
	for (; (index = set_next(&card->state->live_qps, index)) < CARD_QPS;
	     index++) {
		const struct card_qp_config *config =
			&card->state->qps[index].config;

		if (config->transport == MFHCA_XRC ?
			    srq->takes_xrc && config->xrcd == srq->xrcd :
			    config->has_srq && config->srq == srq->number)
			break;
	}
	return index;
}

/*
 * A QP reads the WQE that it has taken under its own lock alone. While any such
 * lock is busy, all stay wanted, or busy QPs could take turns for ever.
 */
int srq_resize(struct card *card, struct card_srq *srq,
	       const struct card_ring *ring, const __u16 *limit)
{
	const __u32 id = holder_id(card);
	bool has_all = true;

	for (__u32 i = next_reader(card, srq, 0); i < CARD_QPS;
	     i = next_reader(card, srq, i + 1))
		has_all &= lock_claim(&card->state->qps[i].responder.lock, id);
	has_all = has_all && lock_claim(&srq->lock, id);
	if (has_all) {
		ring_count_refs(card, &srq->ring, -1);
		ring_count_refs(card, ring, 1);
		srq->ring = *ring;
		if (limit)
			srq->limit = *limit;
		lock_release(&srq->lock);
	}
	for (__u32 i = next_reader(card, srq, 0); i < CARD_QPS;
	     i = next_reader(card, srq, i + 1)) {
		struct card_lock *lock = &card->state->qps[i].responder.lock;

		if (!has_all)
			lock->interest |= LOCK_WANTED;
		if (lock->holder == id)
			lock_release(lock);
	}
	return has_all ? MFHCA_STATUS_OK : await_holder(card, srq->client);
}

int srq_close(struct card *card, struct card_srq *srq)
{
	if (!xrc_withdraw(card, srq) ||
	    !lock_claim(&srq->lock, holder_id(card)))
		return await_holder(card, srq->client);
	if (srq->qps)
		card_violation(card, "SRQ %#x was destroyed under a live QP",
			       srq->number);
	srq->live = false;
	srq->events = 0;
	lock_release(&srq->lock);
	if (srq->cq)
		card_cq(card, srq->cq)->qps--;
	icm_unref(card, &srq->icm_refs);
	ring_count_refs(card, &srq->ring, -1);
	card->firmware->objects--;
	return MFHCA_STATUS_OK;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * XRC: each request names an SRQ of the target's domain, which brings the
 * receives, the CQ and the protection domain.
 */
#include "explain.h"

/* Points the responder, which is locked, at the SRQ for the next request. */
struct card_reply xrc_select(struct card *card, struct card_qp *qp,
			     const struct card_message *message)
{
	__u32 srqn = message->request->remote_srq;
	const struct card_srq *srq = card_srq(card, srqn);
	bool exists = srq->takes_xrc && srq->number == srqn;

	if (unlikely(!exists || srq->xrcd != qp->config.xrcd)) {
		because(message->request,
			exists ?
				"SRQ %#x is in another XRC domain than the responder" :
				"there is no XRC SRQ %#x",
			srqn);
		return responder_reject(card, qp, message,
					MFHCA_SYN_REMOTE_INVALID);
	}
	/* A request that was given up may have left a WQE of another SRQ. */
	if (srqn != qp->responder.srq && !receive_return_srq_wqe(card, qp))
		return reply(CARD_BUSY, 0);
	qp->responder.srq = srqn;
	return reply(CARD_ACK, 0);
}

static bool let_go(struct card *card, struct card_qp *qp,
		   const struct card_srq *srq)
{
	bool landed;

	if (!lock_claim(&qp->responder.lock, holder_id(card)))
		return false;
	if (qp->responder.srq == srq->number)
		qp->responder.srq_wqe = 0;
	landed = staging_settle(card, qp, true) == CARD_ACK;
	lock_release(&qp->responder.lock);
	return landed;
}

/*
 * For the firmware, as targets outlive their SRQs: ends their use of one, and
 * lands what they have staged. Call again until it returns true.
 */
bool xrc_withdraw(struct card *card, struct card_srq *srq)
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

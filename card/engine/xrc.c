// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * XRC: each request names an SRQ of the target's domain, which brings the
 * receives, the CQ and the protection domain.
 */
#include "card/diag/explain.h"
#include "receive.h"
#include "reject.h"
#include "xrc.h"

/* Points the responder, which is locked, at the SRQ for the next request. */
struct card_reply xrc_select(struct card *card, struct card_qp *qp,
			     const struct card_message *message)
{
	__u32 srqn = message->remote_srq;
	const struct card_srq *srq = card_srq(card, srqn);
	bool exists = srq->takes_xrc && srq->number == srqn;

	if (unlikely(!exists || srq->xrcd != qp->config.xrcd)) {
		because(message,
			exists ?
				"SRQ %#x is in another XRC domain than the responder" :
				"there is no XRC SRQ %#x",
			srqn);
		return qp_reject(card, qp, message, MFHCA_SYN_REMOTE_INVALID);
	}
	/* A request that was given up may have left a WQE of another SRQ. */
	if (srqn != qp->responder.srq && !receive_return_srq_wqe(card, qp))
		return reply(CARD_BUSY, 0);
	qp->responder.srq = srqn;
	return reply(CARD_ACK, 0);
}

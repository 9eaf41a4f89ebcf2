// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Refusing a request at the responder, with no receive WQE to fail. */
#include "card/diag/explain.h"
#include "pending.h"
#include "reject.h"

/*
 * Refuses a request that no receive WQE can take the blame for. That ends a
 * reliable connection, with an event; UC just drops the message. So does a
 * repeated READ, which may have come after its key was rightly taken away.
 */
struct card_reply qp_reject(struct card *card, struct card_qp *qp,
			    const struct card_message *message, __u8 syndrome)
{
	if (!is_reliable(qp->config.transport) || message->is_repeat)
		return reply(CARD_DROPPED, 0);
	/* An earlier request may yet fail, and its error would come first. */
	if (qp->responder.owes_copies)
		return reply(CARD_BUSY, 0);

	explain_refusal(card, qp, message, syndrome, MFHCA_SYN_NONE);
	count_error(card, qp, CARD_IN, syndrome);
	qp->last_error = syndrome;
	if (syndrome == MFHCA_SYN_REMOTE_ACCESS)
		atomic_fetch_or(&qp->events, 1U << MFHCA_EVENT_QP_ACCESS_ERROR);
	else if (syndrome == MFHCA_SYN_REMOTE_INVALID)
		atomic_fetch_or(&qp->events,
				1U << MFHCA_EVENT_QP_INVALID_REQUEST);
	else
		atomic_fetch_or(&qp->events, 1U << MFHCA_EVENT_QP_FATAL);
	qp_fail(card, qp);
	return reply(CARD_NAK, syndrome);
}

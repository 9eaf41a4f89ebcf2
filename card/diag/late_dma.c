// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Late DMA. A doorbell only starts a timer. The send queue runs when its CQ is
 * polled and found empty, which is when the program asks whether it may have
 * its buffers back; or on the timer, for a program that waits in some other
 * way.
 */
#include "card/engine/holder.h"
#include "card/engine/pending.h"
#include "card/engine/requester.h"
#include "late_dma.h"

#define LATENESS_NS 2000000

/* Returns false if the doorbell is to run the queue as usual. */
bool late_hold(struct card *card, struct card_qp *qp)
{
	struct card_requester *requester = &qp->requester;

	if (!card_client_wants(card, qp->client, CARD_LATE_DMA) ||
	    qp->config.transport == MFHCA_MLX || qp_state(qp) != MFHCA_QP_RTS ||
	    !lock_try(&requester->lock, holder_id(card)))
		return false;
	if (!requester->deadline &&
	    requester_is_posted(card, qp, requester->retired)) {
		requester->late_until = card_now() + LATENESS_NS;
		qp_wait_until(card, qp, requester->late_until);
	}
	lock_release(&requester->lock);
	return true;
}

/*
 * Makes the QP's timer, which ends at @deadline, due now; but only if
 * late_hold() has set it.
 */
bool late_release(struct card_qp *qp, __u64 deadline)
{
	return deadline == qp->requester.late_until &&
	       atomic_compare_exchange_strong(&qp->requester.deadline,
					      &deadline, 1);
}

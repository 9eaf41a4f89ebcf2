// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * How the engine leaves work for the firmware's process. It only sets bits, so
 * there is no lock that a stopped process could hold against the whole card.
 */
#include "pending.h"

void card_schedule(struct card *card, struct card_set *set, __u32 index)
{
	set_add(set, index);
	card->host->wake(card->host);
}

void qp_schedule(struct card *card, struct card_qp *qp)
{
	card_schedule(card, &card->state->pending_qps, qp_index(card, qp));
}

void qp_raise(struct card *card, struct card_qp *qp, enum mfhca_event_type type)
{
	atomic_fetch_or(&qp->events, 1U << type);
	qp_schedule(card, qp);
}

/* The caller holds one of the QP's locks. The flush follows shortly. */
void qp_fail(struct card *card, struct card_qp *qp)
{
	atomic_store(&qp->state, MFHCA_QP_ERROR);
	qp_schedule(card, qp);
}

void qp_wait_until(struct card *card, struct card_qp *qp, __u64 deadline)
{
	atomic_store(&qp->requester.deadline, deadline);
	if (deadline == CARD_NEVER)
		return;
	atomic_store_explicit(&card_cq(card, qp->config.send_cq)->stalled_qp,
			      qp_index(card, qp) + 1, memory_order_relaxed);
	qp_schedule(card, qp);
}

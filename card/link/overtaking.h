/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Keeps the peer's answer behind a request's own completion.
 *
 * On a wire, the acknowledgement of a request comes ahead of the peer's answer.
 * Here the receive's CQE is written first, so an answer waits until the
 * request's own has been written too.
 */
#ifndef MFHCA_CARD_LINK_OVERTAKING_H
#define MFHCA_CARD_LINK_OVERTAKING_H

#include "card/engine/state.h"

/*
 * Call before a signalled request of @sender completes a receive. A program can
 * tell the order only if one CQ has both completions, or by CQ events.
 */
static inline void begin_completing(struct card *card, struct card_qp *sender)
{
	/* The release of the CQE's owner bit orders this store before it. */
	if (sender->config.send_cq == sender->config.receive_cq ||
	    card_cq(card, sender->config.send_cq)->arming)
		atomic_store_explicit(&sender->link.completing, true,
				      memory_order_relaxed);
}

static inline void end_completing(struct card_qp *sender)
{
	/* The CQE and its event before this store, on which the answer waits.
	 */
	if (atomic_load_explicit(&sender->link.completing,
				 memory_order_relaxed))
		atomic_store_explicit(&sender->link.completing, false,
				      memory_order_release);
}

/* Call before taking a receive of @qp. Returns false if that has to wait. */
static inline bool await_completion(const struct card_qp *qp)
{
	unsigned int attempts;

	if (likely(!qp->link.completing))
		return true;
	for (attempts = 0; qp->link.completing;)
		if (!be_patient(&attempts))
			return false;
	return true;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the engine asks of a link. */
#ifndef MFHCA_CARD_ENGINE_TRANSPORT_H
#define MFHCA_CARD_ENGINE_TRANSPORT_H

#include "holder.h"

/*
 * A way of carrying messages. It drives the steps of requester.h, completer.h
 * and responder.h, and the engine knows it only by this table.
 */
struct card_transport {
	/*
	 * Sends from the requester's `sent` cursor on, and gives the answers to
	 * the completer. Returns false if the queue has to wait.
	 */
	bool (*transmit)(struct card *card, struct card_qp *qp);
	/*
	 * Has the completer write the CQE that is due. False if it must wait.
	 */
	bool (*retire)(struct card *card, struct card_qp *qp);
	/* Whether data that the link has acknowledged is still to be placed. */
	bool (*holds_data)(const struct card_qp *qp);
	/*
	 * Places the data that is still to be placed. Returns false if another
	 * thread is placing it, unless @may_pass is set and accepts that thread
	 * and @owner.
	 */
	bool (*place_held_data)(struct card *card, struct card_qp *qp,
				holder_test *may_pass, __u32 owner);
};

static inline const struct card_transport *transport_of(
	const struct card *card, const struct card_qp *qp)
{
	return card->sw->transports[qp->config.is_on_wire];
}

#endif

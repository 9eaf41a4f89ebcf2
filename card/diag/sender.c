// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A message names its sender by address alone. But between the cards of one
 * switch it travels in its sender's thread, which holds that requester's lock.
 */
#include "card/engine/holder.h"
#include "sender.h"

bool find_sender(struct card *card, const struct card_qp *responder,
		 const struct card_message *message, struct card_sender *sender)
{
	struct card_switch *sw = card->sw;

	/* A MAD may be the switch's answer, and a multicast has many fates. */
	if (responder->config.is_on_wire || message->source_qpn <= MFHCA_QP1 ||
	    is_multicast(message))
		return false;
	for (card = sw->cards; card < sw->cards + sw->count; card++) {
		struct card_qp *qp = card_qp(card, message->source_qpn);

		if (qp->config.number != message->source_qpn ||
		    qp->requester.lock.holder != holder_id(card))
			continue;
		*sender = (struct card_sender){ card, qp,
						qp->requester.sent - 1 };
		return true;
	}
	return false;
}

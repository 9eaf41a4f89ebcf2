/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Brings packets that have passed their checks to their QPs. */
#ifndef MFHCA_CARD_ROCE_DELIVERY_H
#define MFHCA_CARD_ROCE_DELIVERY_H

#include "packet.h"

/*
 * One side of a QP stays locked while its packets follow each other, so that
 * they share an ACK, or a run of the send queue. Starts out with only the card.
 */
struct roce_delivery {
	struct card *card;
	struct card_qp *qp; /* or NULL */
	struct card_lock *lock;
};

void roce_deliver(struct roce_delivery *delivery, struct roce_packet *packet,
		  const struct card_datagram *datagram);
void roce_end_delivery(struct roce_delivery *delivery);

#endif

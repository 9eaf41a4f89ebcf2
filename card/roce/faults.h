/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fault rules for the packets that arrive. */
#ifndef MFHCA_CARD_ROCE_FAULTS_H
#define MFHCA_CARD_ROCE_FAULTS_H

#include "delivery.h"

/* Delivers @datagram's one packet as the rules say: now, later or never. */
void roce_deliver_by_rules(struct roce_delivery *delivery,
			   struct roce_packet *packet,
			   const struct card_datagram *datagram);
/* Delivers the held packets that are due. Returns when the next one is. */
__u64 roce_release_held(struct card_switch *sw);

#endif

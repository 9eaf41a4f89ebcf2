/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What comes back to a requester on the wire. Its lock is held. */
#ifndef MFHCA_CARD_ROCE_COMPLETER_H
#define MFHCA_CARD_ROCE_COMPLETER_H

#include "packet.h"

/* Notes an acknowledgement, or places a response. Running the queue follows. */
void roce_take_response(struct card *card, struct card_qp *qp,
			struct roce_packet *packet);

#endif

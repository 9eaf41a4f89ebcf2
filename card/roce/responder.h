/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The requests of a connected QP's peer on the wire. */
#ifndef MFHCA_CARD_ROCE_RESPONDER_H
#define MFHCA_CARD_ROCE_RESPONDER_H

#include "packet.h"

/*
 * For an admitted packet, under the responder's lock. Returns false if it met a
 * busy lock and can be given again. response_settle() has to follow soon.
 */
bool roce_take_request(struct card *card, struct card_qp *qp,
		       struct roce_packet *packet,
		       struct card_message *message);

#endif

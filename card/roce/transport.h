/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The packet transport, as the engine, the link and the firmware know it. */
#ifndef MFHCA_CARD_ROCE_TRANSPORT_H
#define MFHCA_CARD_ROCE_TRANSPORT_H

#include "card/engine/message.h"
#include "card/engine/transport.h"

extern const struct card_transport roce_transport;

/* Sends a UD message. The answer is CARD_ACK if it has left this host. */
struct card_reply roce_send_datagram(struct card *card,
				     const struct card_message *message);

/* These two are for the holder of both of the QP's locks. */
void roce_open_qp(struct card *card, struct card_qp *qp);
void roce_close_qp(struct card *card, struct card_qp *qp);

/*
 * For the firmware, after it has run the QP's send queue. Returns when it is to
 * do that again.
 */
__u64 roce_serve_qp(struct card *card, struct card_qp *qp);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The in-memory link, as the engine and the firmware know it. */
#ifndef MFHCA_CARD_LINK_TRANSPORT_H
#define MFHCA_CARD_LINK_TRANSPORT_H

#include "card/engine/transport.h"

extern const struct card_transport link_transport;
/* For the holder of both of the QP's locks, as it leaves the reset state. */
void link_open_qp(struct card *card, struct card_qp *qp);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The SRQ that each XRC request names. */
#ifndef MFHCA_CARD_ENGINE_XRC_H
#define MFHCA_CARD_ENGINE_XRC_H

#include "message.h"

struct card_reply xrc_select(struct card *card, struct card_qp *qp,
			     const struct card_message *message);

#endif

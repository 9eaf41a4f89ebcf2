/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Refusing a request. */
#ifndef MFHCA_CARD_ENGINE_REJECT_H
#define MFHCA_CARD_ENGINE_REJECT_H

#include "message.h"

struct card_reply qp_reject(struct card *card, struct card_qp *qp,
			    const struct card_message *message, __u8 syndrome);

#endif

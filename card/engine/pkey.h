/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Partitions. */
#ifndef MFHCA_CARD_ENGINE_PKEY_H
#define MFHCA_CARD_ENGINE_PKEY_H

#include "message.h"

int pkey_index_for(const struct card *card, const struct card_qp *qp,
		   const struct card_message *message);

#endif

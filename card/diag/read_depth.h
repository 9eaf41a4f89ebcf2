/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The warning of more READs in flight than a responder has room for. */
#ifndef MFHCA_CARD_DIAG_READ_DEPTH_H
#define MFHCA_CARD_DIAG_READ_DEPTH_H

#include "card/engine/message.h"

/*
 * For a READ or an atomic that @qp has executed. Returns whether it needs to
 * hear of the next one too.
 */
bool watch_read_depth(struct card *card, struct card_qp *qp,
		      const struct card_message *message) COLD;

#endif

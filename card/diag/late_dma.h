/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Late DMA: a debug mode that runs a send queue as late as it can. */
#ifndef MFHCA_CARD_DIAG_LATE_DMA_H
#define MFHCA_CARD_DIAG_LATE_DMA_H

#include "card/engine/state.h"

bool late_hold(struct card *card, struct card_qp *qp);
bool late_release(struct card_qp *qp, __u64 deadline);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The warning of an MR that is deregistered while a WQE names it. */
#ifndef MFHCA_CARD_DIAG_DEREG_WARNING_H
#define MFHCA_CARD_DIAG_DEREG_WARNING_H

#include "card/engine/state.h"

void warn_of_posted_wqes(struct card *card, const struct card_mr *mr);

#endif

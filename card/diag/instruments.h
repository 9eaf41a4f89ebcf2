/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The flag that sends the data path to its instruments. */
#ifndef MFHCA_CARD_DIAG_INSTRUMENTS_H
#define MFHCA_CARD_DIAG_INSTRUMENTS_H

#include "card/card.h"

/* It is set while this has been called more often with 1 than with -1. */
void instruments_count(struct card_switch *sw, int change);

#endif

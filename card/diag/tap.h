/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Hands packets to the taps, from any process. */
#ifndef MFHCA_CARD_DIAG_TAP_H
#define MFHCA_CARD_DIAG_TAP_H

#include "card/engine/state.h"

static inline bool is_tapped(const struct card *card)
{
	return is_instrumented(card) && card->sw->state->taps.open;
}

__u64 tap_time(void);
/* Gives a slot to fill, after which tap_end() must follow; or else NULL. */
struct card_tapped_packet *tap_begin(struct card *card);
void tap_end(struct card *card);

#endif

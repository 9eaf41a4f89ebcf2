/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Which extensions the card offers, and which the driver has enabled. */
#ifndef MFHCA_CARD_CHIPS_CONNECTX_EXTENSIONS_H
#define MFHCA_CARD_CHIPS_CONNECTX_EXTENSIONS_H

#include <mfhca/hw/extensions.h>

#include "card/firmware/firmware.h"

static inline __u32 extensions_offered(const struct card *card)
{
	return 0;
}

/* For the firmware's process, after INIT_HCA. */
static inline __u32 extensions_enabled(const struct card *card)
{
	return MFHCA_GET(&card->firmware->profile, CX_INIT_EXTENSIONS);
}

#endif

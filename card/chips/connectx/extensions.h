/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Which extensions the card offers, and which the driver has enabled. */
#ifndef MFHCA_CARD_CHIPS_CONNECTX_EXTENSIONS_H
#define MFHCA_CARD_CHIPS_CONNECTX_EXTENSIONS_H

#include <mfhca/hw/extensions.h>

#include "card/engine/request.h"
#include "card/firmware/firmware.h"

static inline __u32 extensions_offered(const struct card *card)
{
	return MFHCA_EXT_ATOMIC_WRITE | MFHCA_EXT_FLUSH | MFHCA_EXT_SRQ_RESIZE |
	       (card->host->probe ? MFHCA_EXT_ON_DEMAND : 0) |
	       (card->host->write_back ? MFHCA_EXT_PERSISTENCE : 0);
}

/* For the firmware's process, after INIT_HCA. */
static inline __u32 extensions_enabled(const struct card *card)
{
	return MFHCA_GET(&card->firmware->profile, CX_INIT_EXTENSIONS);
}

/* For an ATOMIC WRITE's or a FLUSH's segments, from @at on. Gives a syndrome.
 */
__u8 extension_read_send(const struct card_qp *qp, const char *at,
			 const char *end, struct card_request *request);

#endif

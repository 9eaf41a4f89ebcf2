/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ATOMIC WRITE and FLUSH, at the responder and under its lock. */
#ifndef MFHCA_CARD_ENGINE_EXTENSIONS_H
#define MFHCA_CARD_ENGINE_EXTENSIONS_H

#include <mfhca/hw/extensions.h>

#include "message.h"

static inline bool qp_has_extension(const struct card_qp *qp, __u8 opcode)
{
	return qp->config.extensions &
	       (opcode == MFHCA_WQE_FLUSH ? MFHCA_EXT_FLUSH :
					    MFHCA_EXT_ATOMIC_WRITE);
}

/*
 * The steps after responder_resolve(), up to responder_complete(). The data of
 * all earlier requests must be in place.
 */
struct card_reply extension_execute(struct card *card, struct card_qp *qp,
				    const struct card_message *message,
				    const struct card_buffer *target);

#endif

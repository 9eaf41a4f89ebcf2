/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* For a request that needs a right to memory, but does not use it. */
#ifndef MFHCA_CARD_ENGINE_PROBE_H
#define MFHCA_CARD_ENGINE_PROBE_H

#include "buffer.h"

/* The page fault that an access would meet, if the memory is on demand. */
static inline enum card_fault piece_probe(const struct card_piece *piece,
					  bool write)
{
	struct card_host *host = piece->at.host;

	if (piece->paged || piece->at.cpu || !piece->length || !host->probe)
		return CARD_NO_FAULT;
	return host->probe(host, piece->at.bus, piece->length, write);
}

#endif

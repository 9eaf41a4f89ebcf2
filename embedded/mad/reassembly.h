/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* RMPP's receiver: it acknowledges segments, and joins them into messages. */
#ifndef MFHCA_EMBEDDED_MAD_REASSEMBLY_H
#define MFHCA_EMBEDDED_MAD_REASSEMBLY_H

#include "mad.h"

LIST_HEAD(reassemblies, reassembly);

/*
 * Takes a data segment. After the last one it returns the message, for the
 * caller to free(), and otherwise NULL. A message has the first segment's
 * headers, and room for a whole MAD at least.
 */
struct ib_mad *reassembly_add(struct reassemblies *all,
			      const struct mad_receive *received, size_t *size);
void reassemblies_clear(struct reassemblies *all);
/* Whether two addresses at one of our ports name the same port beyond it. */
bool is_same_peer(const struct mad_address *a, const struct mad_address *b);

#endif

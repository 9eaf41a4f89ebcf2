/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The IP CM header, which leads a request's private data (IBA, annex A11). */
#ifndef MFHCA_EMBEDDED_CM_CMA_IP_HEADER_H
#define MFHCA_EMBEDDED_CM_CMA_IP_HEADER_H

#include "address.h"

#define IP_HEADER_SIZE 36

void ip_header_write(u8 *private_data, const union address *source,
		     const union address *destination);
/*
 * The destination's port is in the service ID, and is left zero here. Both
 * addresses have no family if the data starts with no such header.
 */
void ip_header_read(const u8 *private_data, union address *source,
		    union address *destination);

#endif

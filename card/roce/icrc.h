/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The invariant CRC, which also covers the IP and UDP headers. */
#ifndef MFHCA_CARD_ROCE_ICRC_H
#define MFHCA_CARD_ROCE_ICRC_H

#include "card/wire.h"

/* The size of the packet that starts @offset bytes into the datagram. */
static inline __u32 datagram_packet_size(const struct card_datagram *datagram,
					 __u32 offset)
{
	const __u32 left = datagram->length - offset;

	return left < datagram->packet_size ? left : datagram->packet_size;
}

/* Writes the ICRC of each packet. */
void icrc_seal(const struct card_wire *wire,
	       const struct card_datagram *datagram);
/*
 * Soft-RoCE's ICRC of a FLUSH covers the transport headers a second time, and
 * it drops one that has the right ICRC. @datagram is that one packet.
 */
void icrc_seal_as_soft_roce(const struct card_wire *wire,
			    const struct card_datagram *datagram);
/*
 * For the packet at @offset, which has room for a BTH and an ICRC. Returns the
 * IPv4 ID with which its ICRC is right, or -1 if that is wrong. A FLUSH may
 * have Soft-RoCE's.
 */
int icrc_find_id(const struct card_wire *wire,
		 const struct card_datagram *datagram, __u32 offset);

#endif

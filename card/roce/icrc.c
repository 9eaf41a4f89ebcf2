// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The ICRC covers the IP and UDP headers, which a socket does not show. So they
 * are rebuilt here, with ones in the fields that a router may change.
 *
 * An IPv4 header also has an ID. A sender knows what the kernel will put there,
 * but a receiver never learns it. A CRC is linear, so a receiver can work out
 * which ID and flags would explain the ICRC that came. If those flags are the
 * right ones, it takes the packet. That leaves 16 bits of checking.
 */
#include <endian.h>
#include <string.h>

#include "card/engine/grh.h"
#include "icrc.h"

/* As CRC-32 has them: the top bit is the constant term. */
#define POLYNOMIAL 0xedb88320
#define ONE	   0x80000000
#define X_INVERSE  (POLYNOMIAL << 1 | 1)

#define IPV4_ID_OFFSET 4
#define RC_FLUSH       0x1c

/* Ones stand for the LRH, and an IPv4 header leaves the first words unused. */
struct invariant_headers {
	__be32 start[2];
	union {
		struct mfhca_grh ip6;
		struct {
			__be32 unused[3];
			__be32 start4[2];
			struct mfhca_ipv4 ip4;
		};
	};
	struct mfhca_udp udp;
	struct mfhca_bth bth;
};

/* Returns where the CRC starts. */
static const void *write_ip(struct invariant_headers *headers,
			    const struct card_datagram *datagram, __u16 id,
			    __u32 udp_length)
{
	struct mfhca_ipv4 *ip4 = &headers->ip4;
	struct mfhca_grh *ip6 = &headers->ip6;

	if (!gid_is_ipv4(datagram->source)) {
		MFHCA_SET(ip6, MFHCA_GRH_VERSION, MFHCA_GRH_IP_VERSION);
		MFHCA_SET(ip6, MFHCA_GRH_PAYLOAD_LENGTH, udp_length);
		MFHCA_SET(ip6, MFHCA_GRH_NEXT_HEADER, MFHCA_IP_NEXT_IS_UDP);
		memcpy(MFHCA_AT(ip6, MFHCA_GRH_SOURCE_PREFIX), datagram->source,
		       CARD_GID_SIZE);
		memcpy(MFHCA_AT(ip6, MFHCA_GRH_DGID), datagram->destination,
		       CARD_GID_SIZE);
		return headers->start;
	}
	MFHCA_SET(ip4, MFHCA_IPV4_VERSION, 4);
	MFHCA_SET(ip4, MFHCA_IPV4_HEADER_WORDS, ARRAY_SIZE(ip4->words));
	MFHCA_SET(ip4, MFHCA_IPV4_LENGTH, sizeof(*ip4) + udp_length);
	*MFHCA_AT(ip4, MFHCA_IPV4_FRAGMENT) = 0;
	MFHCA_SET(ip4, MFHCA_IPV4_ID, id);
	MFHCA_SET(ip4, MFHCA_IPV4_DONT_FRAGMENT, 1);
	MFHCA_SET(ip4, MFHCA_IPV4_PROTOCOL, MFHCA_IP_NEXT_IS_UDP);
	memcpy(MFHCA_AT(ip4, MFHCA_IPV4_SOURCE),
	       datagram->source + MFHCA_IPV4_IN_GID, sizeof(__be32));
	memcpy(MFHCA_AT(ip4, MFHCA_IPV4_DESTINATION),
	       datagram->destination + MFHCA_IPV4_IN_GID, sizeof(__be32));
	return headers->start4;
}

/* It takes the packet's place in the datagram for its ID. */
static __u32 compute(const struct card_wire *wire,
		     const struct card_datagram *datagram, __u32 offset)
{
	const struct mfhca_bth *bth = (const void *)(datagram->bytes + offset);
	const __u32 size = datagram_packet_size(datagram, offset);
	const __u32 udp_length = sizeof(struct mfhca_udp) + size;
	struct invariant_headers headers;
	const char *start;

	memset(&headers, 0xff, sizeof(headers));
	start = write_ip(&headers, datagram, offset / datagram->packet_size,
			 udp_length);
	MFHCA_SET(&headers.udp, MFHCA_UDP_SOURCE_PORT, datagram->source_port);
	MFHCA_SET(&headers.udp, MFHCA_UDP_DESTINATION_PORT, MFHCA_ROCE_V2_PORT);
	MFHCA_SET(&headers.udp, MFHCA_UDP_LENGTH, udp_length);
	headers.bth = *bth;
	MFHCA_SET(&headers.bth, MFHCA_BTH_CONGESTION,
		  MFHCA_MAX(MFHCA_BTH_CONGESTION));
	return wire->crc32(wire->crc32(0, start,
				       (const char *)(&headers + 1) - start),
			   bth + 1, size - sizeof(*bth) - MFHCA_ICRC_SIZE);
}

static __le32 *icrc_of(const struct card_datagram *datagram, __u32 offset)
{
	return (__le32 *)(datagram->bytes + offset +
			  datagram_packet_size(datagram, offset)) -
	       1;
}

void icrc_seal(const struct card_wire *wire,
	       const struct card_datagram *datagram)
{
	for (__u32 at = 0; at < datagram->length; at += datagram->packet_size)
		*icrc_of(datagram, at) = (MFHCA_FORCE __le32)htole32(
			compute(wire, datagram, at));
}

void icrc_seal_as_soft_roce(const struct card_wire *wire,
			    const struct card_datagram *datagram)
{
	*icrc_of(datagram, 0) = (MFHCA_FORCE __le32)htole32(
		wire->crc32(compute(wire, datagram, 0), datagram->bytes,
			    datagram->length - MFHCA_ICRC_SIZE));
}

/* Modulo the polynomial. */
static __u32 multiply(__u32 a, __u32 b)
{
	__u32 product = 0;

	for (; a; a <<= 1, b = b >> 1 ^ (-(b & 1) & POLYNOMIAL))
		product ^= -(a >> 31) & b;
	return product;
}

/* The factor that undoes what so many bytes do to a difference in the CRC. */
static __u32 undoing(__u32 bytes)
{
	static _Atomic __u64 last; /* most packets are of one size */
	const __u64 known = atomic_load_explicit(&last, memory_order_relaxed);
	__u32 factor = ONE, square = X_INVERSE;

	if (known >> 32 == bytes)
		return known;
	for (__u32 bits = 8 * bytes; bits; bits >>= 1) {
		if (bits & 1)
			factor = multiply(factor, square);
		square = multiply(square, square);
	}
	atomic_store_explicit(&last, (__u64)bytes << 32 | factor,
			      memory_order_relaxed);
	return factor;
}

/* @crc has taken in @extra bytes after the packet's own. */
static inline int find_id(const struct card_datagram *datagram, __u32 offset,
			  __u32 crc, __u32 extra)
{
	const __u32 difference =
		crc ^ le32toh((MFHCA_FORCE __u32)*icrc_of(datagram, offset));
	const __u32 from_id = sizeof(struct mfhca_ipv4) - IPV4_ID_OFFSET +
			      sizeof(struct mfhca_udp) +
			      datagram_packet_size(datagram, offset) -
			      MFHCA_ICRC_SIZE + extra;
	const int guess = offset / datagram->packet_size;
	__u32 error;

	if (!difference || !gid_is_ipv4(datagram->source))
		return difference ? -1 : guess;
	/* The ID's two bytes come out lowest, and the flags' above them. */
	error = multiply(difference, undoing(from_id));
	return error >> 16 ? -1 : guess ^ __builtin_bswap16(error);
}

static COLD int find_soft_roce_id(const struct card_wire *wire,
				  const struct card_datagram *datagram,
				  __u32 offset)
{
	const char *bytes = datagram->bytes + offset;
	const __u32 size =
		datagram_packet_size(datagram, offset) - MFHCA_ICRC_SIZE;

	if (*bytes != RC_FLUSH)
		return -1;
	return find_id(datagram, offset,
		       wire->crc32(compute(wire, datagram, offset), bytes,
				   size),
		       size);
}

int icrc_find_id(const struct card_wire *wire,
		 const struct card_datagram *datagram, __u32 offset)
{
	const int id =
		find_id(datagram, offset, compute(wire, datagram, offset), 0);

	return likely(id >= 0) ? id : find_soft_roce_id(wire, datagram, offset);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The global route header that a datagram's receive gets, or RoCE's stand-in.
 */
#include <netinet/in.h>
#include <string.h>

#include "grh.h"

#define GRH_IP_VERSION 6

enum header_type {
	HEADER_GRH,
	HEADER_IPV6,
	HEADER_IPV4,
};

bool gid_is_ipv4(const __u8 *gid)
{
	static const __u8 prefix[MFHCA_IPV4_IN_GID] = { [10] = 0xff, 0xff };

	return !memcmp(gid, prefix, sizeof(prefix));
}

bool gid_is_multicast(const __u8 *gid)
{
	return gid_is_ipv4(gid) ?
		       IN_MULTICAST((__u32)gid[MFHCA_IPV4_IN_GID] << 24) :
		       gid[0] == 0xff;
}

/*
 * What a datagram's completion has for a service level. Later adapters put the
 * header type there, and UCX up to 1.13 drops every IPv4 datagram that comes
 * without it.
 */
__u8 grh_header_type(struct card_gid source)
{
	if (source.version != CARD_ROCE_V2)
		return HEADER_GRH;
	return gid_is_ipv4(source.bytes) ? HEADER_IPV4 : HEADER_IPV6;
}

static __u16 checksum(const struct mfhca_ipv4 *header)
{
	__u32 sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(header->words); i++) {
		const __u32 word = mfhca_from_be32(header->words[i]);

		sum += (word >> 16) + (word & 0xffff);
	}
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16));
}

struct mfhca_ipv4 ipv4_header(const struct card_address *address,
			      const __u8 *source_gid, __u32 udp_length,
			      __u16 id)
{
	struct mfhca_ipv4 ip = {};

	MFHCA_SET(&ip, MFHCA_IPV4_VERSION, 4);
	MFHCA_SET(&ip, MFHCA_IPV4_HEADER_WORDS, ARRAY_SIZE(ip.words));
	MFHCA_SET(&ip, MFHCA_IPV4_TOS, address->traffic_class);
	MFHCA_SET(&ip, MFHCA_IPV4_LENGTH, sizeof(ip) + udp_length);
	MFHCA_SET(&ip, MFHCA_IPV4_ID, id);
	MFHCA_SET(&ip, MFHCA_IPV4_DONT_FRAGMENT, 1);
	MFHCA_SET(&ip, MFHCA_IPV4_TTL, address->hop_limit);
	MFHCA_SET(&ip, MFHCA_IPV4_PROTOCOL, MFHCA_IP_NEXT_IS_UDP);
	memcpy(MFHCA_AT(&ip, MFHCA_IPV4_SOURCE), source_gid + MFHCA_IPV4_IN_GID,
	       sizeof(__be32));
	memcpy(MFHCA_AT(&ip, MFHCA_IPV4_DESTINATION),
	       address->dgid + MFHCA_IPV4_IN_GID, sizeof(__be32));
	MFHCA_SET(&ip, MFHCA_IPV4_CHECKSUM, checksum(&ip));
	return ip;
}

/* RoCE v2 travels over UDP, and an IPv4 header fills the GRH's second half. */
static void turn_into_ip(struct mfhca_grh *grh,
			 const struct card_message *message)
{
	const __u8 *source = message->source_gid.bytes;
	const __u32 udp_length = sizeof(struct mfhca_udp) +
				 MFHCA_GET(grh, MFHCA_GRH_PAYLOAD_LENGTH);

	MFHCA_SET(grh, MFHCA_GRH_PAYLOAD_LENGTH, udp_length);
	MFHCA_SET(grh, MFHCA_GRH_NEXT_HEADER, MFHCA_IP_NEXT_IS_UDP);
	if (!gid_is_ipv4(source))
		return;
	*grh = (struct mfhca_grh){};
	((struct mfhca_ipv4 *)(grh + 1))[-1] =
		ipv4_header(&message->address, source, udp_length, 0);
}

void grh_write(struct mfhca_grh *grh, const struct card_message *message)
{
	const struct card_address *address = &message->address;
	__u32 payload = sizeof(struct mfhca_bth) + sizeof(struct mfhca_deth) +
			((message->length + 3) & ~3U) + MFHCA_ICRC_SIZE;

	if (message->opcode == MFHCA_WQE_SEND_IMM)
		payload += sizeof(message->immediate);
	*grh = (struct mfhca_grh){};
	MFHCA_SET(grh, MFHCA_GRH_VERSION, GRH_IP_VERSION);
	MFHCA_SET(grh, MFHCA_GRH_TRAFFIC_CLASS, address->traffic_class);
	MFHCA_SET(grh, MFHCA_GRH_FLOW_LABEL, address->flow_label);
	MFHCA_SET(grh, MFHCA_GRH_PAYLOAD_LENGTH, payload);
	MFHCA_SET(grh, MFHCA_GRH_NEXT_HEADER, MFHCA_GRH_NEXT_IS_BTH);
	MFHCA_SET(grh, MFHCA_GRH_HOP_LIMIT, address->hop_limit);
	memcpy(MFHCA_AT(grh, MFHCA_GRH_DGID), address->dgid,
	       sizeof(address->dgid));
	memcpy(MFHCA_AT(grh, MFHCA_GRH_SOURCE_PREFIX),
	       message->source_gid.bytes, sizeof(message->source_gid.bytes));
	if (message->source_gid.version == CARD_ROCE_V2)
		turn_into_ip(grh, message);
}

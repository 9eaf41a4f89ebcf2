// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The global route header that a datagram's receive gets, or RoCE's stand-in.
 */
#include <netinet/ip.h>
#include <netinet/udp.h>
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
__u8 grh_header_type(const struct card_message *message)
{
	const struct card_gid *source = &message->source_gid;

	if (source->version != CARD_ROCE_V2)
		return HEADER_GRH;
	return gid_is_ipv4(source->bytes) ? HEADER_IPV4 : HEADER_IPV6;
}

static __u16 checksum(const struct iphdr *header)
{
	const __u16 *words = (const __u16 *)header;
	__u32 sum = 0;

	for (size_t i = 0; i < sizeof(*header) / sizeof(*words); i++)
		sum += words[i];
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16));
}

/* RoCE v2 travels over UDP, and an IPv4 header fills the GRH's second half. */
static void turn_into_ip(struct mfhca_grh *grh,
			 const struct card_message *message)
{
	const struct card_address *address = &message->address;
	const struct card_gid *source = &message->source_gid;
	__u32 payload = sizeof(struct udphdr) +
			MFHCA_GET(grh, MFHCA_GRH_PAYLOAD_LENGTH);
	struct iphdr header = {
		.version = IPVERSION,
		.ihl = sizeof(header) / sizeof(__u32),
		.tos = address->traffic_class,
		.tot_len = htons(sizeof(header) + payload),
		.frag_off = htons(IP_DF),
		.ttl = address->hop_limit,
		.protocol = IPPROTO_UDP,
	};

	MFHCA_SET(grh, MFHCA_GRH_PAYLOAD_LENGTH, payload);
	MFHCA_SET(grh, MFHCA_GRH_NEXT_HEADER, IPPROTO_UDP);
	if (!gid_is_ipv4(source->bytes))
		return;

	memcpy(&header.saddr, source->bytes + MFHCA_IPV4_IN_GID,
	       sizeof(header.saddr));
	memcpy(&header.daddr, address->dgid + MFHCA_IPV4_IN_GID,
	       sizeof(header.daddr));
	header.check = checksum(&header);
	*grh = (struct mfhca_grh){};
	memcpy((char *)(grh + 1) - sizeof(header), &header, sizeof(header));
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

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The switch between Ethernet ports. It knows each port's GIDs, so it delivers
 * by those and needs no MAC address resolved.
 */
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <string.h>

#include "explain.h"

#define IPV4_IN_GID 12

enum header_type {
	HEADER_GRH,
	HEADER_IPV6,
	HEADER_IPV4,
};

static bool is_ipv4(const __u8 *gid)
{
	static const __u8 prefix[IPV4_IN_GID] = { [10] = 0xff, 0xff };

	return !memcmp(gid, prefix, sizeof(prefix));
}

static bool is_multicast_gid(const __u8 *gid)
{
	return is_ipv4(gid) ? IN_MULTICAST((__u32)gid[IPV4_IN_GID] << 24) :
			      gid[0] == 0xff;
}

static const struct card_gid *source_gid(const struct card_message *message)
{
	return &message->source->gids[message->request->address->gid_index];
}

/* A @version of zero stands for either. */
bool ethernet_has_gid(const struct card_port *port, const __u8 *gid,
		      __u8 version)
{
	for (const struct card_gid *entry = port->gids;
	     entry < port->gids + port->gids_used; entry++)
		if (entry->version && (!version || entry->version == version) &&
		    !memcmp(entry->bytes, gid, sizeof(entry->bytes)))
			return true;
	return false;
}

static bool takes(const struct card_port *port,
		  const struct card_message *message)
{
	return port->state == MFHCA_PORT_ACTIVE &&
	       ethernet_has_gid(port, message->request->address->dgid,
				source_gid(message)->version);
}

/* Where ports share an address, the sender's own comes first. */
static struct card_port *find_port(struct card_switch *sw,
				   const struct card_message *message)
{
	if (takes(message->source, message))
		return link_far_end(sw, message->source->cable);
	for (unsigned int cable = 1; cable <= sw->count * CARD_PORTS; cable++)
		if (takes(link_far_end(sw, cable), message))
			return link_far_end(sw, cable);
	return NULL;
}

static void flood(struct card_switch *sw, const struct card_message *message)
{
	for (unsigned int cable = 1; cable <= sw->count * CARD_PORTS; cable++)
		if (link_far_end(sw, cable)->state == MFHCA_PORT_ACTIVE)
			multicast_deliver(link_card(sw, cable),
					  link_far_end(sw, cable), message);
}

struct card_reply ethernet_send(struct card_switch *sw,
				const struct card_message *message)
{
	const struct card_request *request = message->request;
	struct card_port *port;

	if (unlikely(message->source->state != MFHCA_PORT_ACTIVE))
		return unanswered(message,
				  "the requester's port is not active");
	if (unlikely(!request->address->global))
		return unanswered(message,
				  "an address on Ethernet needs a GRH");
	if (unlikely(!source_gid(message)->version))
		return unanswered(message, "the requester's GID %u is empty",
				  request->address->gid_index);
	if (is_multicast_gid(request->address->dgid)) {
		if (message->transport != MFHCA_UD ||
		    request->remote_qpn != MFHCA_MULTICAST_QPN)
			return unanswered(
				message,
				"a multicast GID needs UD and QP 0xffffff");
		flood(sw, message);
		return reply(CARD_ACK, 0);
	}
	port = find_port(sw, message);
	if (unlikely(!port))
		return unanswered(
			message, "no active port has that GID for RoCE v%u",
			source_gid(message)->version == CARD_ROCE_V2 ? 2 : 1);
	return responder_accept(link_card(sw, port->cable), port,
				request->remote_qpn, message);
}

/*
 * What a datagram's completion has for a service level. Later adapters put this
 * there, and UCX up to 1.13 drops every IPv4 datagram that comes without it.
 */
__u8 ethernet_header_type(const struct card_message *message)
{
	const struct card_gid *source = source_gid(message);

	if (source->version != CARD_ROCE_V2)
		return HEADER_GRH;
	return is_ipv4(source->bytes) ? HEADER_IPV4 : HEADER_IPV6;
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

/*
 * Turns a GRH that lacks its source into what arrives on Ethernet. Version 2
 * travels over UDP, and its IPv4 header fills the GRH's second half.
 */
void ethernet_finish_grh(struct mfhca_grh *grh,
			 const struct card_message *message)
{
	const struct card_address *address = message->request->address;
	const struct card_gid *source = source_gid(message);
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

	memcpy(MFHCA_AT(grh, MFHCA_GRH_SOURCE_PREFIX), source->bytes,
	       sizeof(source->bytes));
	if (source->version != CARD_ROCE_V2)
		return;
	MFHCA_SET(grh, MFHCA_GRH_PAYLOAD_LENGTH, payload);
	MFHCA_SET(grh, MFHCA_GRH_NEXT_HEADER, IPPROTO_UDP);
	if (!is_ipv4(source->bytes))
		return;

	memcpy(&header.saddr, source->bytes + IPV4_IN_GID,
	       sizeof(header.saddr));
	memcpy(&header.daddr, address->dgid + IPV4_IN_GID,
	       sizeof(header.daddr));
	header.check = checksum(&header);
	*grh = (struct mfhca_grh){};
	memcpy((char *)(grh + 1) - sizeof(header), &header, sizeof(header));
}

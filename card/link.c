// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The in-memory switch between the cards' ports. */
#include <string.h>

#include "engine.h"

#define FIRST_MULTICAST_LID 0xc000
#define PERMISSIVE_LID	    0xffff
#define MULTICAST_QPN	    0xffffff

#define GRH_VERSION	      MFHCA_BITS(31, 28)
#define GRH_TRAFFIC_CLASS     MFHCA_BITS(27, 20)
#define GRH_IP_VERSION	      6
#define GRH_NEXT_IS_TRANSPORT 0x1b
/* The base and datagram transport headers, and the invariant CRC. */
#define DATAGRAM_OVERHEAD (12 + 8 + 4)

struct grh {
	__be32 flow;
	__be16 payload_length;
	__u8 next_header;
	__u8 hop_limit;
	__be32 sgid[4];
	__u8 dgid[CARD_GID_SIZE];
};
MFHCA_ASSERT_SIZE(grh, MFHCA_GRH_SIZE);

void link_write_grh(void *header, const struct card_message *message)
{
	const struct card_request *request = message->request;
	const struct card_address *address = request->address;
	__u32 payload = (request->data.length + 3) & ~3U;
	struct grh *grh = header;

	if (request->opcode == MFHCA_WQE_SEND_IMM)
		payload += sizeof(request->immediate);
	grh->flow = mfhca_to_be32(
		mfhca_pack(GRH_VERSION, GRH_IP_VERSION) |
		mfhca_pack(GRH_TRAFFIC_CLASS, address->traffic_class) |
		address->flow_label);
	grh->payload_length = mfhca_to_be16(DATAGRAM_OVERHEAD + payload);
	grh->next_header = GRH_NEXT_IS_TRANSPORT;
	grh->hop_limit = address->hop_limit;
	mfhca_store64(&grh->sgid[0], message->source->gid_prefix);
	mfhca_store64(&grh->sgid[2],
		      message->source->guids[address->gid_index]);
	memcpy(grh->dgid, address->dgid, sizeof(grh->dgid));
}

bool port_has_gid(const struct card_port *port, const __u8 *gid)
{
	__be64 halves[2];

	memcpy(halves, gid, sizeof(halves));
	if (mfhca_from_be64(halves[0]) != port->gid_prefix || !halves[1])
		return false;
	for (unsigned int i = 0; i < CARD_GIDS; i++)
		if (port->guids[i] == mfhca_from_be64(halves[1]))
			return true;
	return false;
}

/* Multicast goes to every port, and each card filters it by its groups. */
struct card_reply link_send(struct card_switch *sw,
			    const struct card_message *message)
{
	const struct card_request *request = message->request;
	const struct card_address *address = request->address;
	bool multicast = address->dlid >= FIRST_MULTICAST_LID &&
			 address->dlid != PERMISSIVE_LID && address->global &&
			 request->remote_qpn == MULTICAST_QPN &&
			 message->transport == MFHCA_UD;

	if (!message->source->active)
		return reply(CARD_SILENCE, 0);

	for (unsigned int i = 0; i < sw->count * CARD_PORTS; i++) {
		struct card *card = &sw->cards[i / CARD_PORTS];
		struct card_port *port = &card->state->ports[i % CARD_PORTS];

		if (!port->active)
			continue;
		if (multicast)
			multicast_deliver(card, port, message);
		else if (port->lid == address->dlid &&
			 (!address->global ||
			  port_has_gid(port, address->dgid)))
			return responder_accept(card, port, request->remote_qpn,
						message);
	}
	return reply(CARD_SILENCE, 0);
}

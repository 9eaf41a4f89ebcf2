// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The in-memory switch between the cards' ports. */
#include <arpa/inet.h>
#include <string.h>

#include <mfhca/hw/packet.h>

#include "explain.h"

#define GRH_IP_VERSION 6

void link_write_grh(struct mfhca_grh *grh, const struct card_message *message)
{
	const struct card_request *request = message->request;
	const struct card_address *address = request->address;
	__u32 payload = sizeof(struct mfhca_bth) + sizeof(struct mfhca_deth) +
			((request->data.length + 3) & ~3U) + MFHCA_ICRC_SIZE;

	if (request->opcode == MFHCA_WQE_SEND_IMM)
		payload += sizeof(request->immediate);
	*grh = (struct mfhca_grh){};
	MFHCA_SET(grh, MFHCA_GRH_VERSION, GRH_IP_VERSION);
	MFHCA_SET(grh, MFHCA_GRH_TRAFFIC_CLASS, address->traffic_class);
	MFHCA_SET(grh, MFHCA_GRH_FLOW_LABEL, address->flow_label);
	MFHCA_SET(grh, MFHCA_GRH_PAYLOAD_LENGTH, payload);
	MFHCA_SET(grh, MFHCA_GRH_NEXT_HEADER, MFHCA_GRH_NEXT_IS_BTH);
	MFHCA_SET(grh, MFHCA_GRH_HOP_LIMIT, address->hop_limit);
	memcpy(MFHCA_AT(grh, MFHCA_GRH_DGID), address->dgid,
	       sizeof(address->dgid));
	if (message->source->is_ethernet) {
		ethernet_finish_grh(grh, message);
		return;
	}
	MFHCA_SET64(grh, MFHCA_GRH_SOURCE_PREFIX, message->source->gid_prefix);
	MFHCA_SET64(grh, MFHCA_GRH_SOURCE_GUID,
		    message->source->guids[address->gid_index]);
}

bool port_has_gid(const struct card_port *port, const __u8 *gid)
{
	__be64 halves[2];

	if (port->is_ethernet)
		return ethernet_has_gid(port, gid, 0);
	memcpy(halves, gid, sizeof(halves));
	if (mfhca_from_be64(halves[0]) != port->gid_prefix || !halves[1])
		return false;
	for (unsigned int i = 0; i < CARD_GIDS; i++)
		if (port->guids[i] == mfhca_from_be64(halves[1]))
			return true;
	return false;
}

/* Subnet management needs only a link; data needs the manager's consent. */
static bool passes(const struct card_port *port,
		   const struct card_message *message)
{
	return port->state >=
	       (message->on_vl15 ? MFHCA_PORT_INIT : MFHCA_PORT_ARMED);
}

static COLD struct card_reply lacks_gid(const struct card_message *message)
{
	char gid[INET6_ADDRSTRLEN];

	return unanswered(message, "the port with that LID has no GID %s",
			  inet_ntop(AF_INET6, message->request->address->dgid,
				    gid, sizeof(gid)));
}

/* Hands a message to the card's port that is cabled to @cable. */
struct card_reply link_deliver(struct card_switch *sw, unsigned int cable,
			       const struct card_message *message)
{
	const struct card_address *address = message->request->address;
	struct card_port *port = link_far_end(sw, cable);

	if (unlikely(!port || (port->lid != address->dlid &&
			       !(message->on_vl15 &&
				 address->dlid == MFHCA_PERMISSIVE_LID))))
		return unanswered(message, "no port has that LID");
	if (unlikely(!passes(port, message)))
		return unanswered(message,
				  "the responder's port is not active");
	if (address->global && unlikely(!port_has_gid(port, address->dgid)))
		return lacks_gid(message);
	return responder_accept(link_card(sw, cable), port,
				message->request->remote_qpn, message);
}

/* Sends by the switch's forwarding table. */
struct card_reply link_forward(struct card_switch *sw,
			       const struct card_message *message)
{
	__u16 dlid = message->request->address->dlid;
	unsigned int cable = dlid < MFHCA_FIRST_MULTICAST_LID ?
				     switch_route(sw->state, dlid) :
				     CARD_NO_ROUTE;

	if (unlikely(!link_far_end(sw, cable)))
		return unanswered(message, "no port has that LID");
	if (unlikely(!passes(&sw->state->ports[cable], message)))
		return unanswered(message,
				  "the responder's port is not active");
	return link_deliver(sw, cable, message);
}

/* Until a subnet manager routes multicast, it goes to every port. */
static void replicate(struct card_switch *sw,
		      const struct card_message *message)
{
	unsigned int group =
		message->request->address->dlid - MFHCA_FIRST_MULTICAST_LID;
	__u32 cables = ~0U;

	if (sw->state->routes_multicast)
		cables = group < CARD_MULTICAST_LIDS ?
				 sw->state->multicast[group] :
				 0;
	/* The sender's own port loops it back. */
	cables |= 1U << message->source->cable;

	for (unsigned int cable = 1; cable <= sw->count * CARD_PORTS; cable++)
		if (cables >> cable & 1 &&
		    passes(link_far_end(sw, cable), message))
			multicast_deliver(link_card(sw, cable),
					  link_far_end(sw, cable), message);
}

struct card_reply link_send(struct card_switch *sw,
			    const struct card_message *message)
{
	const struct card_request *request = message->request;
	const struct card_port *source = message->source;
	__u16 dlid = request->address->dlid;

	if (source->is_ethernet)
		return ethernet_send(sw, message);
	if (unlikely(source->state <
		     (message->on_vl15 ? MFHCA_PORT_INIT : MFHCA_PORT_ACTIVE)))
		return unanswered(message,
				  "the requester's port is not active");
	if (unlikely(!dlid))
		return unanswered(message, "no port has that LID");
	if (dlid == source->lid)
		return link_deliver(sw, source->cable, message);

	if (dlid == MFHCA_PERMISSIVE_LID || dlid == sw->state->ports[0].lid) {
		if (message->source_qpn > MFHCA_QP1 || !sw->manage)
			return unanswered(message, "that LID is the switch's");
		sw->manage(sw, message);
	} else if (dlid < MFHCA_FIRST_MULTICAST_LID) {
		return link_forward(sw, message);
	} else if (message->transport == MFHCA_UD && request->address->global &&
		   request->remote_qpn == MFHCA_MULTICAST_QPN) {
		replicate(sw, message);
	} else {
		return unanswered(
			message,
			"a multicast LID needs UD, a GRH and QP 0xffffff");
	}
	return reply(CARD_ACK, 0);
}

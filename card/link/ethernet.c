// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The switch between Ethernet ports. It knows each port's GIDs, so it delivers
 * by those and needs no MAC address resolved. What is for none of them goes on
 * the wire, if the port has one.
 */
#include "card/diag/explain.h"
#include "card/engine/grh.h"
#include "card/engine/pending.h"
#include "switch.h"
#include "transfer.h"

static bool takes(const struct card_port *port,
		  const struct card_message *message)
{
	return port->state == MFHCA_PORT_ACTIVE &&
	       port_has_roce_gid(port, message->address.dgid,
				 message->source_gid.version);
}

/* Where ports share an address, the sender's own comes first. */
static struct card_port *find_port(struct card_switch *sw,
				   const struct link_transfer *transfer)
{
	const struct card_message *message = transfer->message;

	if (takes(transfer->source, message))
		return link_far_end(sw, transfer->source->switch_port);
	for (unsigned int switch_port = 1;
	     switch_port <= sw->count * CARD_PORTS; switch_port++)
		if (takes(link_far_end(sw, switch_port), message))
			return link_far_end(sw, switch_port);
	return NULL;
}

/* Returns false if the sender's memory could not be read. */
static bool flood(struct card_switch *sw, const struct link_transfer *transfer)
{
	for (unsigned int switch_port = 1;
	     switch_port <= sw->count * CARD_PORTS; switch_port++)
		if (link_far_end(sw, switch_port)->state == MFHCA_PORT_ACTIVE &&
		    !multicast_deliver(link_card(sw, switch_port),
				       link_far_end(sw, switch_port), transfer))
			return false;
	return true;
}

static bool has_wire(struct card_switch *sw, const struct card_port *port)
{
	return sw->state->roce.has_wire && port == sw->cards->state->ports;
}

bool ethernet_leads_to_wire(struct card_switch *sw,
			    const struct card_port *port,
			    const struct card_address *address)
{
	if (!has_wire(sw, port) || !address->global ||
	    port->gids[address->gid_index].version != CARD_ROCE_V2)
		return false;
	for (unsigned int switch_port = 1;
	     switch_port <= sw->count * CARD_PORTS; switch_port++)
		if (port_has_gid(link_far_end(sw, switch_port), address->dgid))
			return false;
	return true;
}

static struct card_reply send_on_wire(struct card_switch *sw,
				      const struct link_transfer *transfer)
{
	const struct card_reply result =
		sw->send_datagram(sw->cards, transfer->message);

	if (unlikely(result.answer == CARD_HELD))
		qp_schedule(sw->cards, transfer->sender);
	return result;
}

static struct card_reply send_to_group(struct card_switch *sw,
				       const struct link_transfer *transfer)
{
	const struct card_message *message = transfer->message;
	struct card_reply result = reply(CARD_ACK, 0);

	if (!is_multicast(message))
		return unanswered(message,
				  "a multicast GID needs UD and QP 0xffffff");
	/* The wire first, as it may have the message sent again. */
	if (ethernet_leads_to_wire(sw, transfer->source, &message->address))
		result = send_on_wire(sw, transfer);
	if ((result.answer == CARD_ACK || result.answer == CARD_DROPPED) &&
	    !flood(sw, transfer))
		return reply(CARD_NAK, MFHCA_SYN_LOCAL_PROTECTION);
	return result;
}

static OFF_PATH struct card_reply send_elsewhere(
	struct card_switch *sw, const struct link_transfer *transfer)
{
	const struct card_message *message = transfer->message;
	const bool is_v2 = message->source_gid.version == CARD_ROCE_V2;

	if (message->transport == MFHCA_UD &&
	    ethernet_leads_to_wire(sw, transfer->source, &message->address))
		return send_on_wire(sw, transfer);
	if (!is_v2 && has_wire(sw, transfer->source))
		return unanswered(
			message,
			"no active port here has that GID, and sgid_index %u is RoCE v1, which does not leave this host; use %u",
			message->address.gid_index,
			message->address.gid_index + 1);
	return unanswered(message, "no active port has that GID for RoCE v%u",
			  is_v2 ? 2 : 1);
}

struct card_reply ethernet_send(struct card_switch *sw,
				const struct link_transfer *transfer)
{
	const struct card_message *message = transfer->message;
	struct card_port *port;

	if (unlikely(transfer->source->state != MFHCA_PORT_ACTIVE))
		return unanswered(message,
				  "the requester's port is not active");
	if (unlikely(!message->address.global))
		return unanswered(message,
				  "an address on Ethernet needs a GRH");
	if (unlikely(!message->source_gid.version))
		return unanswered(message, "the requester's GID %u is empty",
				  message->address.gid_index);
	if (gid_is_multicast(message->address.dgid))
		return send_to_group(sw, transfer);

	port = find_port(sw, transfer);
	if (unlikely(!port))
		return send_elsewhere(sw, transfer);
	return deliver_to_qp(link_card(sw, port->switch_port), port,
			     message->remote_qpn, transfer);
}

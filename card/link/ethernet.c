// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The switch between Ethernet ports. It knows each port's GIDs, so it delivers
 * by those and needs no MAC address resolved.
 */
#include "card/diag/explain.h"
#include "card/engine/grh.h"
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

static void flood(struct card_switch *sw, const struct link_transfer *transfer)
{
	for (unsigned int switch_port = 1;
	     switch_port <= sw->count * CARD_PORTS; switch_port++)
		if (link_far_end(sw, switch_port)->state == MFHCA_PORT_ACTIVE)
			multicast_deliver(link_card(sw, switch_port),
					  link_far_end(sw, switch_port),
					  transfer);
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
	if (gid_is_multicast(message->address.dgid)) {
		if (message->transport != MFHCA_UD ||
		    message->remote_qpn != MFHCA_MULTICAST_QPN)
			return unanswered(
				message,
				"a multicast GID needs UD and QP 0xffffff");
		flood(sw, transfer);
		return reply(CARD_ACK, 0);
	}
	port = find_port(sw, transfer);
	if (unlikely(!port))
		return unanswered(
			message, "no active port has that GID for RoCE v%u",
			message->source_gid.version == CARD_ROCE_V2 ? 2 : 1);
	return deliver_to_qp(link_card(sw, port->switch_port), port,
			     message->remote_qpn, transfer);
}

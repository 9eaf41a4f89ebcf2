// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The in-memory switch between the cards' ports. */
#include <arpa/inet.h>

#include <mfhca/hw/packet.h>

#include "card/diag/explain.h"
#include "switch.h"
#include "transfer.h"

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
			  inet_ntop(AF_INET6, message->address.dgid, gid,
				    sizeof(gid)));
}

/* Hands a message to the card's port at the far end of @switch_port. */
struct card_reply link_deliver(struct card_switch *sw, unsigned int switch_port,
			       const struct link_transfer *transfer)
{
	const struct card_message *message = transfer->message;
	const struct card_address *address = &message->address;
	struct card_port *port = link_far_end(sw, switch_port);

	if (unlikely(!port || (port->lid != address->dlid &&
			       !(message->on_vl15 &&
				 address->dlid == MFHCA_PERMISSIVE_LID))))
		return unanswered(message, "no port has that LID");
	if (unlikely(!passes(port, message)))
		return unanswered(message,
				  "the responder's port is not active");
	if (address->global && unlikely(!port_has_gid(port, address->dgid)))
		return lacks_gid(message);
	return deliver_to_qp(link_card(sw, switch_port), port,
			     message->remote_qpn, transfer);
}

/* Sends by the switch's forwarding table. */
struct card_reply link_forward(struct card_switch *sw,
			       const struct link_transfer *transfer)
{
	const struct card_message *message = transfer->message;
	__u16 dlid = message->address.dlid;
	unsigned int switch_port = dlid < MFHCA_FIRST_MULTICAST_LID ?
					   switch_route(sw->state, dlid) :
					   CARD_NO_ROUTE;

	if (unlikely(!link_far_end(sw, switch_port)))
		return unanswered(message, "no port has that LID");
	if (unlikely(!passes(&sw->state->ports[switch_port], message)))
		return unanswered(message,
				  "the responder's port is not active");
	return link_deliver(sw, switch_port, transfer);
}

/* Until a subnet manager routes multicast, it goes to every port. */
static struct card_reply replicate(struct card_switch *sw,
				   const struct link_transfer *transfer)
{
	const struct card_message *message = transfer->message;
	unsigned int mlid_index =
		message->address.dlid - MFHCA_FIRST_MULTICAST_LID;
	__u32 switch_ports = ~0U;

	if (sw->state->routes_multicast)
		switch_ports = mlid_index < CARD_MULTICAST_LIDS ?
				       sw->state->multicast[mlid_index] :
				       0;
	/* The sender's own port loops it back. */
	switch_ports |= 1U << transfer->source->switch_port;

	for (unsigned int switch_port = 1;
	     switch_port <= sw->count * CARD_PORTS; switch_port++)
		if (switch_ports >> switch_port & 1 &&
		    passes(link_far_end(sw, switch_port), message) &&
		    !multicast_deliver(link_card(sw, switch_port),
				       link_far_end(sw, switch_port), transfer))
			return reply(CARD_NAK, MFHCA_SYN_LOCAL_PROTECTION);
	return reply(CARD_ACK, 0);
}

struct card_reply link_send(struct card_switch *sw,
			    const struct link_transfer *transfer)
{
	const struct card_message *message = transfer->message;
	const struct card_port *source = transfer->source;
	__u16 dlid = message->address.dlid;

	if (source->is_ethernet)
		return ethernet_send(sw, transfer);
	if (unlikely(source->state <
		     (message->on_vl15 ? MFHCA_PORT_INIT : MFHCA_PORT_ACTIVE)))
		return unanswered(message,
				  "the requester's port is not active");
	if (unlikely(!dlid))
		return unanswered(message, "no port has that LID");
	if (dlid == source->lid)
		return link_deliver(sw, source->switch_port, transfer);

	if (dlid == MFHCA_PERMISSIVE_LID || dlid == sw->state->ports[0].lid) {
		if (message->source_qpn > MFHCA_QP1 || !sw->manage)
			return unanswered(message, "that LID is the switch's");
		sw->manage(sw, source->switch_port, message);
	} else if (dlid < MFHCA_FIRST_MULTICAST_LID) {
		return link_forward(sw, transfer);
	} else if (message->transport == MFHCA_UD && message->address.global &&
		   message->remote_qpn == MFHCA_MULTICAST_QPN) {
		return replicate(sw, transfer);
	} else {
		return unanswered(
			message,
			"a multicast LID needs UD, a GRH and QP 0xffffff");
	}
	return reply(CARD_ACK, 0);
}

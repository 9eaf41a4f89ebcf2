// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The switch's ports: the states of their links, and the MADs that it sends. */
#include "agent.h"
#include "card/diag/capture.h"
#include "card/link/route.h"
#include "card/link/switch.h"
#include "card/link/transfer.h"

#define TRAP_LINK_CHANGED 128
#define NOTICE_URGENT	  1
#define PRODUCER_SWITCH	  2

void switch_send_mad(struct card_switch *sw, const struct mfhca_smp *mad,
		     __u32 qpn, __u16 dlid, unsigned int switch_port)
{
	const struct card_port *port = &sw->state->ports[0];
	struct card_buffer payload;
	const struct card_message message = {
		.opcode = MFHCA_WQE_SEND,
		.transport = MFHCA_UD,
		.on_vl15 = qpn == MFHCA_QP0,
		.slid = dlid == MFHCA_PERMISSIVE_LID ? dlid : port->lid,
		.pkey = port->pkeys[0],
		.source_qpn = qpn,
		.remote_qpn = qpn,
		.qkey = MFHCA_QP1_QKEY,
		.packets = 1,
		.length = sizeof(*mad),
		.address.dlid = dlid,
		.payload = &payload,
	};
	const struct link_transfer transfer = { .message = &message,
						.source = port };

	buffer_init(&payload, sw->cards);
	buffer_add_bytes(&payload, mad, sizeof(*mad));
	if (is_tapped(sw->cards))
		capture_message(sw->cards, &message);
	if (dlid == MFHCA_PERMISSIVE_LID)
		link_deliver(sw, switch_port, &transfer);
	else
		link_forward(sw, &transfer);
}

/*
 * The trap is sent once; a manager that misses it sees PortStateChange later.
 */
static void report_link(struct card_switch *sw)
{
	struct card_switch_state *state = sw->state;
	__u16 manager = MFHCA_GET(&state->ports[0].info, MFHCA_PORT_SM_LID);
	struct mfhca_smp trap = {};

	MFHCA_SET(&state->info, MFHCA_SWITCH_PORT_CHANGED, 1);
	if (!manager || manager >= MFHCA_FIRST_MULTICAST_LID)
		return;
	MFHCA_SET(&trap, MFHCA_SMP_BASE_VERSION, 1);
	MFHCA_SET(&trap, MFHCA_SMP_CLASS, MFHCA_SMP_CLASS_LID_ROUTED);
	MFHCA_SET(&trap, MFHCA_SMP_CLASS_VERSION, 1);
	MFHCA_SET(&trap, MFHCA_SMP_METHOD, MFHCA_SMP_TRAP);
	MFHCA_SET64(&trap, MFHCA_SMP_TRANSACTION, ++state->traps);
	MFHCA_SET(&trap, MFHCA_SMP_ATTRIBUTE, MFHCA_ATTR_NOTICE);
	MFHCA_SET(&trap, MFHCA_NOTICE_GENERIC, 1);
	MFHCA_SET(&trap, MFHCA_NOTICE_TYPE, NOTICE_URGENT);
	MFHCA_SET(&trap, MFHCA_NOTICE_PRODUCER, PRODUCER_SWITCH);
	MFHCA_SET(&trap, MFHCA_NOTICE_TRAP, TRAP_LINK_CHANGED);
	MFHCA_SET(&trap, MFHCA_NOTICE_ISSUER_LID, state->ports[0].lid);
	MFHCA_SET(&trap, MFHCA_NOTICE_SWITCH_LID, state->ports[0].lid);
	switch_send_mad(sw, &trap, MFHCA_QP0, manager, 0);
}

/* The firmware's service, which this wakes, tells the card's driver. */
void port_set_state(struct card_switch *sw, struct card_port *port,
		    enum mfhca_port_state state)
{
	struct card *card = link_card(sw, port->switch_port);

	port->link_downs += state == MFHCA_PORT_DOWN && port->state > state;
	port->state = state;
	route_forget_all(sw);
	card->host->wake(card->host);
}

/* Puts both ends of a link into one state. */
void port_set_link(struct card_switch *sw, unsigned int switch_port,
		   enum mfhca_port_state state)
{
	struct card_port *port = link_far_end(sw, switch_port);

	if (port->state == state &&
	    sw->state->ports[switch_port].state == state)
		return;
	if (state == MFHCA_PORT_ACTIVE && port->lid < MFHCA_FIRST_MULTICAST_LID)
		switch_set_route(sw->state, port->lid, switch_port);
	port_set_state(sw, &sw->state->ports[switch_port], state);
	port_set_state(sw, port, state);
	report_link(sw);
}

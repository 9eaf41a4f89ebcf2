// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The switch as a subnet manager sees it: directed routes, tables and traps. */
#include <string.h>

#include "agent.h"

#define MOST_HOPS	  63
#define PORTS_PER_MASK	  16
#define TRAP_LINK_CHANGED 128
#define NOTICE_URGENT	  1
#define PRODUCER_SWITCH	  2

static void switch_info(struct card_switch_state *state, struct mfhca_smp *smp,
			bool sets)
{
	if (sets) {
		MFHCA_COPY(&state->info, smp, MFHCA_SWITCH_LINEAR_TOP);
		MFHCA_COPY(&state->info, smp, MFHCA_SWITCH_LIFETIME);
		/* Writing a one clears it. */
		if (MFHCA_GET(smp, MFHCA_SWITCH_PORT_CHANGED))
			MFHCA_SET(&state->info, MFHCA_SWITCH_PORT_CHANGED, 0);
	}
	memcpy(MFHCA_AT(smp, MFHCA_SMP_DATA),
	       MFHCA_AT(&state->info, MFHCA_SMP_DATA), MFHCA_SMP_DATA_SIZE);
	MFHCA_SET(smp, MFHCA_SWITCH_LINEAR_CAP, MFHCA_FIRST_MULTICAST_LID);
	MFHCA_SET(smp, MFHCA_SWITCH_MULTICAST_CAP, CARD_MULTICAST_LIDS);
}

static unsigned int linear_table(struct card_switch_state *state,
				 struct mfhca_smp *smp, bool sets)
{
	__u32 block = MFHCA_GET(smp, MFHCA_SMP_MODIFIER);
	__u8 *ports = (__u8 *)MFHCA_AT(smp, MFHCA_SMP_DATA);

	if (block >= MFHCA_FIRST_MULTICAST_LID / MFHCA_SMP_DATA_SIZE)
		return MFHCA_SMP_BAD_VALUE;
	for (unsigned int i = 0; i < MFHCA_SMP_DATA_SIZE; i++) {
		if (sets)
			switch_set_route(state, block * MFHCA_SMP_DATA_SIZE + i,
					 ports[i]);
		ports[i] = switch_route(state, block * MFHCA_SMP_DATA_SIZE + i);
	}
	return 0;
}

static unsigned int multicast_table(struct card_switch_state *state,
				    struct mfhca_smp *smp, bool sets)
{
	const size_t count = MFHCA_SMP_DATA_SIZE / sizeof(__be16);
	size_t block = MFHCA_GET(smp, MFHCA_MULTICAST_BLOCK);
	unsigned int shift =
		MFHCA_GET(smp, MFHCA_MULTICAST_POSITION) * PORTS_PER_MASK;
	__be16 *masks = (__be16 *)MFHCA_AT(smp, MFHCA_SMP_DATA);

	if (block >= CARD_MULTICAST_LIDS / count || shift > CARD_CABLES)
		return MFHCA_SMP_BAD_VALUE;
	state->routes_multicast |= sets;
	for (size_t i = 0; i < count; i++) {
		__u32 *cables = &state->multicast[block * count + i];

		if (sets)
			*cables = (*cables & ~(0xffffU << shift)) |
				  (__u32)mfhca_from_be16(masks[i]) << shift;
		masks[i] = mfhca_to_be16(*cables >> shift);
	}
	return 0;
}

unsigned int switch_answer(struct card_switch *sw, struct mfhca_smp *smp,
			   bool sets)
{
	switch (MFHCA_GET(smp, MFHCA_SMP_ATTRIBUTE)) {
	case MFHCA_ATTR_SWITCH_INFO:
		switch_info(sw->state, smp, sets);
		return 0;
	case MFHCA_ATTR_LINEAR_TABLE:
		return linear_table(sw->state, smp, sets);
	case MFHCA_ATTR_MULTICAST_TABLE:
		return multicast_table(sw->state, smp, sets);
	default:
		return MFHCA_SMP_UNSUPPORTED;
	}
}

/* Sends by LID, or with the permissive LID straight out of @cable. */
static void transmit(struct card_switch *sw, const struct mfhca_smp *mad,
		     __u32 qpn, __u16 dlid, unsigned int cable)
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
	if (dlid == MFHCA_PERMISSIVE_LID)
		link_deliver(sw, cable, &transfer);
	else
		link_forward(sw, &transfer);
}

/* Routes that are directed from end to end; one switch needs no others. */
static void follow_directed_route(const struct agent *agent,
				  struct mfhca_smp *smp)
{
	const __u8 *outward = (__u8 *)MFHCA_AT(smp, MFHCA_SMP_INITIAL_PATH);
	__u8 *homeward = (__u8 *)MFHCA_AT(smp, MFHCA_SMP_RETURN_PATH);
	unsigned int hops = MFHCA_GET(smp, MFHCA_SMP_HOP_COUNT);
	unsigned int hop = MFHCA_GET(smp, MFHCA_SMP_HOP_POINTER);
	unsigned int cable;

	if (!hop || hop > hops || hops > MOST_HOPS)
		return;
	if (MFHCA_GET(smp, MFHCA_SMP_RETURNING)) {
		if (hop == 1)
			return;
		cable = homeward[--hop];
	} else if (hop < hops) {
		homeward[hop] = agent->local_port;
		cable = outward[++hop];
	} else {
		homeward[hop] = agent->local_port;
		cable = agent->local_port;
		if (!agent_answer(agent, smp))
			return;
		MFHCA_SET(smp, MFHCA_SMP_RETURNING, 1);
	}
	MFHCA_SET(smp, MFHCA_SMP_HOP_POINTER, hop);
	transmit(agent->sw, smp, MFHCA_QP0, MFHCA_PERMISSIVE_LID, cable);
}

/* Takes a datagram from a QP0 or QP1 that is for the switch itself. */
void switch_manage(struct card_switch *sw, unsigned int cable,
		   const struct card_message *message)
{
	const struct agent agent = { sw, NULL, cable };
	__u32 qpn = message->on_vl15 ? MFHCA_QP0 : MFHCA_QP1;
	struct card_buffer buffer;
	struct mfhca_smp mad;
	unsigned int class;

	buffer_init(&buffer, message->payload->card);
	buffer_add_bytes(&buffer, &mad, sizeof(mad));
	if (message->remote_qpn != qpn || message->length != sizeof(mad) ||
	    buffer_copy(&buffer, 0, message->payload))
		return;

	class = MFHCA_GET(&mad, MFHCA_SMP_CLASS);
	if (message->address.dlid == MFHCA_PERMISSIVE_LID) {
		if (message->on_vl15 && class == MFHCA_SMP_CLASS_DIRECTED)
			follow_directed_route(&agent, &mad);
	} else if (class != MFHCA_SMP_CLASS_DIRECTED &&
		   message->on_vl15 == (class == MFHCA_SMP_CLASS_LID_ROUTED) &&
		   agent_answer(&agent, &mad)) {
		transmit(sw, &mad, qpn, message->slid, 0);
	}
}

/* The trap is sent once; a manager that misses it sees the bit later. */
void switch_report_link(struct card_switch *sw)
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
	transmit(sw, &trap, MFHCA_QP0, manager, 0);
}

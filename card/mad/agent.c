// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The subnet management attributes that cards and the switch both have. An
 * M_Key is kept but not enforced.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "card/variant.h"
#include "agent.h"
#include "card/firmware/firmware.h"
#include "card/link/route.h"

#define SWITCH_DEVICE_ID 0x6d66

/* Values of the specification. */
#define NODE_CHANNEL_ADAPTER 1
#define NODE_SWITCH	     2
#define PHYS_POLLING	     2
#define PHYS_DISABLED	     3
#define PHYS_LINK_UP	     5

/* The port with the node's address: a card's receiving one, or port 0. */
static struct card_port *end_port(const struct agent *agent)
{
	return agent_port(agent, agent->card ? agent->local_port : 0);
}

static void get_node_info(const struct agent *agent, struct mfhca_smp *smp)
{
	const struct card *card = agent->card;
	__u64 guid = end_port(agent)->guids[0] & -(__u64)GUIDS_PER_NODE;

	MFHCA_SET(smp, MFHCA_NODE_BASE_VERSION, 1);
	MFHCA_SET(smp, MFHCA_NODE_CLASS_VERSION, 1);
	MFHCA_SET(smp, MFHCA_NODE_TYPE,
		  card ? NODE_CHANNEL_ADAPTER : NODE_SWITCH);
	MFHCA_SET(smp, MFHCA_NODE_PORTS,
		  card ? port_count(card) : agent->sw->count * CARD_PORTS);
	MFHCA_SET64(smp, MFHCA_NODE_SYSTEM_GUID, guid + CARD_PORTS + 1);
	MFHCA_SET64(smp, MFHCA_NODE_GUID, guid);
	MFHCA_SET64(smp, MFHCA_NODE_PORT_GUID, end_port(agent)->guids[0]);
	MFHCA_SET(smp, MFHCA_NODE_PKEYS, CARD_PKEYS);
	MFHCA_SET(smp, MFHCA_NODE_DEVICE_ID,
		  card ? card_pci_device(card) : SWITCH_DEVICE_ID);
	MFHCA_SET(smp, MFHCA_NODE_REVISION,
		  card ? card_model(card)->revision : 0);
	MFHCA_SET(smp, MFHCA_NODE_LOCAL_PORT, agent->local_port);
	MFHCA_SET(smp, MFHCA_NODE_VENDOR_OUI, CARD_VENDOR_OUI);
}

/* A manager may take a link down, and raise a port by one step. */
static bool may_enter(const struct card_port *port, unsigned int state)
{
	if (!state || state == port->state)
		return true;
	if (!port->switch_port || port->state == MFHCA_PORT_DOWN)
		return !port->switch_port || state == MFHCA_PORT_DOWN;
	return state == MFHCA_PORT_DOWN ||
	       (state == port->state + 1U && state <= MFHCA_PORT_ACTIVE);
}

static unsigned int set_port_info(const struct agent *agent,
				  struct card_port *port,
				  const struct mfhca_smp *smp)
{
	unsigned int state = MFHCA_GET(smp, MFHCA_PORT_STATE);
	struct mfhca_smp *info = &port->info;
	bool has_address = agent->card || !port->switch_port;

	/* A port has one LID, and cannot be disabled. */
	if (!may_enter(port, state) ||
	    MFHCA_GET(smp, MFHCA_PORT_PHYS_STATE) == PHYS_DISABLED ||
	    (has_address &&
	     (MFHCA_GET(smp, MFHCA_PORT_LMC) ||
	      MFHCA_GET(smp, MFHCA_PORT_LID) >= MFHCA_FIRST_MULTICAST_LID)))
		return MFHCA_SMP_BAD_VALUE;

	if (has_address) {
		port->lid = MFHCA_GET(smp, MFHCA_PORT_LID);
		port->gid_prefix = MFHCA_GET64(smp, MFHCA_PORT_GID_PREFIX);
		port->pkey_violations =
			MFHCA_GET(smp, MFHCA_PORT_PKEY_VIOLATIONS);
		port->qkey_violations =
			MFHCA_GET(smp, MFHCA_PORT_QKEY_VIOLATIONS);
		MFHCA_SET64(info, MFHCA_PORT_MKEY,
			    MFHCA_GET64(smp, MFHCA_PORT_MKEY));
		MFHCA_COPY(info, smp, MFHCA_PORT_MKEY_LEASE);
		MFHCA_COPY(info, smp, MFHCA_PORT_SM_LID);
		MFHCA_COPY(info, smp, MFHCA_PORT_SM_SL);
		MFHCA_COPY(info, smp, MFHCA_PORT_SUBNET_TIMEOUT);
		MFHCA_COPY(info, smp, MFHCA_PORT_INIT_TYPE_REPLY);
	}
	MFHCA_COPY(info, smp, MFHCA_PORT_PACKET_LIFETIMES);
	MFHCA_COPY(info, smp, MFHCA_PORT_ERROR_THRESHOLDS);

	if (!state || state == port->state || !port->switch_port)
		return 0;
	/* A link that is taken down trains again at once. */
	if (state == MFHCA_PORT_DOWN)
		port_set_link(agent->sw, port->switch_port, MFHCA_PORT_INIT);
	else
		port_set_state(agent->sw, port, state);
	return 0;
}

static __u32 saturated(__u32 count)
{
	return count < UINT16_MAX ? count : UINT16_MAX;
}

static unsigned int port_info(const struct agent *agent, struct mfhca_smp *smp,
			      bool sets)
{
	__u32 number = MFHCA_GET(smp, MFHCA_SMP_PORT_MODIFIER);
	struct card_port *port = number ? agent_port(agent, number) :
					  end_port(agent);
	unsigned int status;

	if (!port)
		return MFHCA_SMP_BAD_VALUE;
	status = sets ? set_port_info(agent, port, smp) : 0;

	memcpy(MFHCA_AT(smp, MFHCA_SMP_DATA),
	       MFHCA_AT(&port->info, MFHCA_SMP_DATA), MFHCA_SMP_DATA_SIZE);
	MFHCA_SET64(smp, MFHCA_PORT_GID_PREFIX, port->gid_prefix);
	MFHCA_SET(smp, MFHCA_PORT_LID, port->lid);
	MFHCA_SET(smp, MFHCA_PORT_LOCAL_PORT, agent->local_port);
	MFHCA_SET(smp, MFHCA_PORT_STATE, port->state);
	MFHCA_SET(smp, MFHCA_PORT_PHYS_STATE,
		  port->state == MFHCA_PORT_DOWN ? PHYS_POLLING : PHYS_LINK_UP);
	MFHCA_SET(smp, MFHCA_PORT_PKEY_VIOLATIONS,
		  saturated(port->pkey_violations));
	MFHCA_SET(smp, MFHCA_PORT_QKEY_VIOLATIONS,
		  saturated(port->qkey_violations));
	return status;
}

static unsigned int guid_info(struct card_port *port, struct mfhca_smp *smp,
			      bool sets)
{
	const size_t count = MFHCA_SMP_DATA_SIZE / sizeof(__be64);
	size_t block = MFHCA_GET(smp, MFHCA_SMP_MODIFIER);
	__be32 *data = MFHCA_AT(smp, MFHCA_SMP_DATA);

	if (block >= CARD_GIDS / count)
		return MFHCA_SMP_BAD_VALUE;
	for (size_t i = 0; i < count; i++) {
		/* The first is the maker's. */
		if (sets && (block || i))
			port->guids[block * count + i] =
				mfhca_load64(&data[2 * i]);
		mfhca_store64(&data[2 * i], port->guids[block * count + i]);
	}
	return 0;
}

static unsigned int pkey_table(struct card_port *port, struct mfhca_smp *smp,
			       bool sets)
{
	const size_t count = MFHCA_SMP_DATA_SIZE / sizeof(__be16);
	size_t block = MFHCA_GET(smp, MFHCA_SMP_MODIFIER);
	__be16 *data = (__be16 *)MFHCA_AT(smp, MFHCA_SMP_DATA);

	if (block >= CARD_PKEYS / count)
		return MFHCA_SMP_BAD_VALUE;
	for (size_t i = 0; i < count; i++) {
		if (sets)
			port->pkeys[block * count + i] =
				mfhca_from_be16(data[i]);
		data[i] = mfhca_to_be16(port->pkeys[block * count + i]);
	}
	return 0;
}

static unsigned int sl_mapping(const struct agent *agent, struct mfhca_smp *smp,
			       bool sets)
{
	if (!agent->card || !card_is(agent->card, CARD_LANES))
		return MFHCA_SMP_UNSUPPORTED;
	if (sets)
		end_port(agent)->lanes = MFHCA_GET64(smp, MFHCA_SL_TO_VL);
	MFHCA_SET64(smp, MFHCA_SL_TO_VL, end_port(agent)->lanes);
	return 0;
}

/* The agent says that the card has no means of congestion control. */
static unsigned int congestion_answer(const struct agent *agent,
				      struct mfhca_smp *mad, bool sets)
{
	if (!agent->card || !card_is(agent->card, CARD_CONGESTION) || sets ||
	    MFHCA_GET(mad, MFHCA_SMP_ATTRIBUTE) != MFHCA_ATTR_CONGESTION_INFO)
		return MFHCA_SMP_UNSUPPORTED;
	memset(MFHCA_AT(mad, MFHCA_SMP_DATA), 0, MFHCA_SMP_DATA_SIZE);
	return 0;
}

static void get_description(const struct card *card, char *text)
{
	if (!card)
		snprintf(text, MFHCA_SMP_DATA_SIZE, "mfhca software switch");
	else if (card->firmware->is_described)
		memcpy(text, card->firmware->description, MFHCA_SMP_DATA_SIZE);
	else
		snprintf(text, MFHCA_SMP_DATA_SIZE, "mfhca software adapter %u",
			 card->index);
}

static unsigned int subnet_answer(const struct agent *agent,
				  struct mfhca_smp *smp, bool sets)
{
	char *data = (char *)MFHCA_AT(smp, MFHCA_SMP_DATA);

	if (!sets)
		memset(data, 0, MFHCA_SMP_DATA_SIZE);
	switch (MFHCA_GET(smp, MFHCA_SMP_ATTRIBUTE)) {
	case MFHCA_ATTR_NODE_DESCRIPTION:
		if (sets)
			return MFHCA_SMP_UNSUPPORTED;
		get_description(agent->card, data);
		return 0;
	case MFHCA_ATTR_NODE_INFO:
		if (sets)
			return MFHCA_SMP_UNSUPPORTED;
		get_node_info(agent, smp);
		return 0;
	case MFHCA_ATTR_PORT_INFO:
		return port_info(agent, smp, sets);
	case MFHCA_ATTR_GUID_INFO:
		return guid_info(end_port(agent), smp, sets);
	case MFHCA_ATTR_PKEY_TABLE:
		return pkey_table(end_port(agent), smp, sets);
	case MFHCA_ATTR_SL_TO_VL:
		return sl_mapping(agent, smp, sets);
	case CX_ATTR_VENDOR_PORT_INFO:
		MFHCA_SET(smp, CX_VENDOR_PORT_IS_FDR10,
			  agent->card && card_is(agent->card, CARD_FDR10));
		return sets ? MFHCA_SMP_UNSUPPORTED : 0;
	default:
		return agent->card ? MFHCA_SMP_UNSUPPORTED :
				     switch_answer(agent->sw, smp, sets);
	}
}

bool agent_answer(const struct agent *agent, struct mfhca_smp *mad)
{
	unsigned int method = MFHCA_GET(mad, MFHCA_SMP_METHOD);
	unsigned int class = MFHCA_GET(mad, MFHCA_SMP_CLASS);
	bool sets = method == MFHCA_SMP_SET;
	unsigned int status = MFHCA_SMP_UNSUPPORTED;

	if (MFHCA_GET(mad, MFHCA_SMP_BASE_VERSION) != 1 ||
	    (!sets && method != MFHCA_SMP_GET))
		return false;
	if (class == MFHCA_SMP_CLASS_LID_ROUTED ||
	    class == MFHCA_SMP_CLASS_DIRECTED)
		status = subnet_answer(agent, mad, sets);
	else if (class == MFHCA_CLASS_PERFORMANCE)
		status = counters_answer(agent, mad, sets);
	else if (class == MFHCA_CLASS_CONGESTION)
		status = congestion_answer(agent, mad, sets);
	if (sets)
		route_forget_all(agent->sw);
	MFHCA_SET(mad, MFHCA_SMP_METHOD, MFHCA_SMP_GET_RESPONSE);
	MFHCA_SET(mad, MFHCA_SMP_STATUS, status);
	return true;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Ports, and the management agent that reports on them. An open port is ACTIVE
 * with a LID at once, so that plain verbs need no subnet manager.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <mfhca/hw/mad.h>

#include "firmware.h"

#define VENDOR_OUI	   0x0002c9
#define FIRST_GUID	   ((__u64)VENDOR_OUI << 40 | 0x6d66000000)
#define GUIDS_PER_CARD	   0x10
#define DEFAULT_GID_PREFIX 0xfe80000000000000
#define DEFAULT_PKEY	   0xffff
#define REVISION	   0xa0

/* Values of the specification. */
#define NODE_CHANNEL_ADAPTER   1
#define PORT_DOWN	       1
#define PORT_ACTIVE	       4
#define PHYS_DISABLED	       3
#define PHYS_LINK_UP	       5
#define WIDTH_4X	       2
#define SPEED_DDR	       2
#define SPEEDS_SDR_AND_DDR     3
#define CAPABILITY_SYSTEM_GUID (1U << 11)
#define SUBNET_TIMEOUT	       18

static __u64 node_guid(const struct card *card)
{
	return FIRST_GUID + (card->index + 1) * GUIDS_PER_CARD;
}

void port_init_all(struct card *card)
{
	for (unsigned int i = 0; i < CARD_PORTS; i++) {
		struct card_port *port = &card->state->ports[i];

		port->lid = card->index * CARD_PORTS + i + 1;
		port->gid_prefix = DEFAULT_GID_PREFIX;
		port->guids[0] = node_guid(card) + i + 1;
		port->pkeys[0] = DEFAULT_PKEY;
	}
}

static struct card_port *find_port(struct card *card, __u32 number)
{
	return number >= 1 && number <= CARD_PORTS ?
		       &card->state->ports[number - 1] :
		       NULL;
}

static int set_active(struct card *card, __u32 number, bool active)
{
	struct card_port *port = find_port(card, number);
	struct mfhca_eqe eqe = {};

	if (!port)
		return MFHCA_STATUS_BAD_PARAM;
	if (port->active == active)
		return MFHCA_STATUS_OK;

	MFHCA_SET(&eqe, MFHCA_EQE_TYPE, MFHCA_EVENT_PORT_CHANGE);
	MFHCA_SET(&eqe, MFHCA_EQE_SUBTYPE,
		  active ? MFHCA_PORT_WENT_ACTIVE : MFHCA_PORT_WENT_DOWN);
	MFHCA_SET(&eqe, MFHCA_EQE_PORT, number);
	if (!eq_push(card, card->firmware->routes[MFHCA_EVENT_PORT_CHANGE],
		     &eqe))
		return CARD_AGAIN;
	port->active = active;
	return MFHCA_STATUS_OK;
}

int port_open(struct card *card, struct card_command *command)
{
	return set_active(card, command->in_modifier, true);
}

int port_close(struct card *card, struct card_command *command)
{
	return set_active(card, command->in_modifier, false);
}

static void get_node_info(struct card *card, unsigned int number,
			  struct mfhca_smp *smp)
{
	MFHCA_SET(smp, MFHCA_NODE_BASE_VERSION, 1);
	MFHCA_SET(smp, MFHCA_NODE_CLASS_VERSION, 1);
	MFHCA_SET(smp, MFHCA_NODE_TYPE, NODE_CHANNEL_ADAPTER);
	MFHCA_SET(smp, MFHCA_NODE_PORTS, CARD_PORTS);
	MFHCA_SET64(smp, MFHCA_NODE_SYSTEM_GUID,
		    node_guid(card) + CARD_PORTS + 1);
	MFHCA_SET64(smp, MFHCA_NODE_GUID, node_guid(card));
	MFHCA_SET64(smp, MFHCA_NODE_PORT_GUID,
		    find_port(card, number)->guids[0]);
	MFHCA_SET(smp, MFHCA_NODE_PKEYS, CARD_PKEYS);
	MFHCA_SET(smp, MFHCA_NODE_DEVICE_ID, card->chip->pci_device);
	MFHCA_SET(smp, MFHCA_NODE_REVISION, REVISION);
	MFHCA_SET(smp, MFHCA_NODE_LOCAL_PORT, number);
	MFHCA_SET(smp, MFHCA_NODE_VENDOR_OUI, VENDOR_OUI);
}

static __u32 saturated(__u32 count)
{
	return count < UINT16_MAX ? count : UINT16_MAX;
}

static void get_port_info(const struct card_port *port, unsigned int local,
			  struct mfhca_smp *smp)
{
	MFHCA_SET64(smp, MFHCA_PORT_GID_PREFIX, port->gid_prefix);
	MFHCA_SET(smp, MFHCA_PORT_LID, port->lid);
	MFHCA_SET(smp, MFHCA_PORT_CAPABILITIES, CAPABILITY_SYSTEM_GUID);
	MFHCA_SET(smp, MFHCA_PORT_LOCAL_PORT, local);
	MFHCA_SET(smp, MFHCA_PORT_WIDTH_ENABLED, CARD_PORT_WIDTHS);
	MFHCA_SET(smp, MFHCA_PORT_WIDTH_SUPPORTED, CARD_PORT_WIDTHS);
	MFHCA_SET(smp, MFHCA_PORT_WIDTH_ACTIVE, WIDTH_4X);
	MFHCA_SET(smp, MFHCA_PORT_SPEED_SUPPORTED, SPEEDS_SDR_AND_DDR);
	MFHCA_SET(smp, MFHCA_PORT_SPEED_ENABLED, SPEEDS_SDR_AND_DDR);
	MFHCA_SET(smp, MFHCA_PORT_SPEED_ACTIVE, SPEED_DDR);
	MFHCA_SET(smp, MFHCA_PORT_STATE,
		  port->active ? PORT_ACTIVE : PORT_DOWN);
	MFHCA_SET(smp, MFHCA_PORT_PHYS_STATE,
		  port->active ? PHYS_LINK_UP : PHYS_DISABLED);
	MFHCA_SET(smp, MFHCA_PORT_ACTIVE_MTU, CARD_MTU_CODE);
	MFHCA_SET(smp, MFHCA_PORT_MTU_CAP, CARD_MTU_CODE);
	MFHCA_SET(smp, MFHCA_PORT_VL_CAP, CARD_VL_CAP);
	MFHCA_SET(smp, MFHCA_PORT_PKEY_VIOLATIONS,
		  saturated(port->pkey_violations));
	MFHCA_SET(smp, MFHCA_PORT_QKEY_VIOLATIONS,
		  saturated(port->qkey_violations));
	MFHCA_SET(smp, MFHCA_PORT_GUID_CAP, CARD_GIDS);
	MFHCA_SET(smp, MFHCA_PORT_SUBNET_TIMEOUT, SUBNET_TIMEOUT);
}

/* Fills in the data, and returns the packet's status. */
static unsigned int get(struct card *card, unsigned int number,
			struct mfhca_smp *smp)
{
	const unsigned int guids = MFHCA_SMP_DATA_SIZE / sizeof(__be64);
	const unsigned int pkeys = MFHCA_SMP_DATA_SIZE / sizeof(__be16);
	const struct card_port *port = find_port(card, number);
	__u32 modifier = MFHCA_GET(smp, MFHCA_SMP_MODIFIER);
	__be32 *data = MFHCA_AT(smp, MFHCA_SMP_DATA);

	memset(data, 0, MFHCA_SMP_DATA_SIZE);
	switch (MFHCA_GET(smp, MFHCA_SMP_ATTRIBUTE)) {
	case MFHCA_ATTR_NODE_DESCRIPTION:
		snprintf((char *)data, MFHCA_SMP_DATA_SIZE,
			 "mfhca software adapter %u", card->index);
		return 0;
	case MFHCA_ATTR_NODE_INFO:
		get_node_info(card, number, smp);
		return 0;
	case MFHCA_ATTR_PORT_INFO:
		port = find_port(card, modifier ?: number);
		if (!port)
			return MFHCA_SMP_BAD_VALUE;
		get_port_info(port, number, smp);
		return 0;
	case MFHCA_ATTR_GUID_INFO:
		if (modifier >= CARD_GIDS / guids)
			return MFHCA_SMP_BAD_VALUE;
		for (size_t i = 0; i < guids; i++)
			mfhca_store64(
				&data[2 * i],
				port->guids[(size_t)modifier * guids + i]);
		return 0;
	case MFHCA_ATTR_PKEY_TABLE:
		if (modifier >= CARD_PKEYS / pkeys)
			return MFHCA_SMP_BAD_VALUE;
		for (unsigned int i = 0; i < pkeys; i++)
			((__be16 *)data)[i] = mfhca_to_be16(
				port->pkeys[modifier * pkeys + i]);
		return 0;
	default:
		return MFHCA_SMP_UNSUPPORTED;
	}
}

int port_manage(struct card *card, struct card_command *command)
{
	/* The rest of the modifier describes where the packet came from. */
	__u8 number = command->in_modifier;
	struct mfhca_smp *smp = command->out;
	unsigned int status = MFHCA_SMP_UNSUPPORTED;

	if (!find_port(card, number))
		return MFHCA_STATUS_BAD_PARAM;
	memcpy(smp, command->in, sizeof(*smp));
	if (MFHCA_GET(smp, MFHCA_SMP_BASE_VERSION) != 1)
		return MFHCA_STATUS_BAD_PACKET;

	if (MFHCA_GET(smp, MFHCA_SMP_CLASS) == MFHCA_SMP_CLASS_LID_ROUTED &&
	    MFHCA_GET(smp, MFHCA_SMP_METHOD) == MFHCA_SMP_GET)
		status = get(card, number, smp);
	MFHCA_SET(smp, MFHCA_SMP_METHOD, MFHCA_SMP_GET_RESPONSE);
	MFHCA_SET(smp, MFHCA_SMP_STATUS, status);
	return MFHCA_STATUS_OK;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's commands for its ports, which are InfiniBand or Ethernet. */
#include <string.h>

#include "card/firmware/port.h"
#include "card/mad/agent.h"
#include "card/link/route.h"
#include "card/variant.h"
#include "connectx.h"

#define LARGEST_FRAME 9900

static bool can_be_either(const struct card *card)
{
	return card_is(card, CARD_VPI | CARD_SENSING);
}

/* A port that wants sensing suggests the wrong type, so that it matters. */
static void report_types(const struct card *card, __u32 number,
			 struct cx_port *out)
{
	const bool ethernet = port_is_cabled_for_ethernet(card, number);
	const bool senses = card_is(card, CARD_SENSING);

	MFHCA_SET(out, CX_PORT_CAN_BE_INFINIBAND,
		  !ethernet || can_be_either(card));
	MFHCA_SET(out, CX_PORT_CAN_BE_ETHERNET,
		  ethernet || can_be_either(card));
	MFHCA_SET(out, CX_PORT_SUGGESTS_ETHERNET,
		  can_be_either(card) && ethernet != senses);
	MFHCA_SET(out, CX_PORT_WANTS_SENSING, senses);
}

int connectx_query_port(struct card *card, struct card_command *command)
{
	const struct card_port *port = port_find(card, command->in_modifier);
	struct cx_port *out = command->out;

	if (!port)
		return MFHCA_STATUS_BAD_PARAM;
	MFHCA_SET(out, CX_PORT_LINK_UP, port->state != MFHCA_PORT_DOWN);
	report_types(card, command->in_modifier, out);
	MFHCA_SET(out, CX_PORT_MTU, card->firmware->image->mtu);
	MFHCA_SET(out, CX_PORT_LARGEST_FRAME, LARGEST_FRAME);
	MFHCA_SET(out, CX_PORT_WIDTH, CARD_PORT_WIDTHS);
	MFHCA_SET(out, CX_PORT_LOG_GIDS, __builtin_ctz(port_gid_count(port)));
	MFHCA_SET(out, CX_PORT_LOG_PKEYS,
		  port->is_ethernet ? 0 : __builtin_ctz(CARD_PKEYS));
	MFHCA_SET(out, CX_PORT_LOG_MACS, __builtin_ctz(CX_PORT_ADDRESSES));
	MFHCA_SET(out, CX_PORT_LOG_VLANS, __builtin_ctz(CX_PORT_ADDRESSES));
	MFHCA_SET(out, CX_PORT_VL_CAP, CARD_VL_CAP);
	/* A MAC starts as the GUID does. */
	MFHCA_SET64(out, CX_PORT_MAC,
		    (port->guids[0] >> 24 << 8) | port->switch_port);
	return MFHCA_STATUS_OK;
}

int connectx_sense_port(struct card *card, struct card_command *command)
{
	const __u32 number = command->in_modifier;

	if (!can_be_either(card))
		return MFHCA_STATUS_BAD_OPCODE;
	if (!port_find(card, number))
		return MFHCA_STATUS_BAD_PARAM;
	if (card->firmware->unplugged[number - 1])
		command->out_param = CX_LINK_NONE;
	else if (port_is_cabled_for_ethernet(card, number))
		command->out_param = CX_LINK_ETHERNET;
	else
		command->out_param = CX_LINK_INFINIBAND;
	return MFHCA_STATUS_OK;
}

/* A closed port that can be either type takes the one that it is set up for. */
static struct card_port *port_of_type(struct card *card, __u32 number,
				      bool ethernet)
{
	struct card_port *port = port_find(card, number);

	if (port && can_be_either(card) &&
	    !card->firmware->port_is_open[number - 1])
		port->is_ethernet = ethernet;
	return port && port->is_ethernet == ethernet ? port : NULL;
}

int connectx_set_infiniband(struct card *card, struct card_command *command)
{
	struct card_port *port =
		port_of_type(card, command->in_modifier, false);
	const struct mfhca_set_port *in = command->in;
	__u32 mtu = MFHCA_GET(in, CX_SET_PORT_MTU);

	if (!port)
		return MFHCA_STATUS_BAD_PARAM;
	if (MFHCA_GET(in, CX_SET_PORT_SETS_LANES) &&
	    MFHCA_GET(in, CX_SET_PORT_LANES) >
		    (card_is(card, CARD_LANES) ? 4 : 1))
		return MFHCA_STATUS_BAD_SIZE;
	if (MFHCA_GET(in, CX_SET_PORT_SETS_MTU)) {
		if (!mtu || mtu > card->firmware->image->mtu)
			return MFHCA_STATUS_BAD_PARAM;
		port_set_mtu(port, mtu);
	}
	return setup_set_port(card, command);
}

static int set_general(struct card_port *port, const struct cx_ethernet *in)
{
	if (MFHCA_GET(in, CX_ETHERNET_SETS_FRAME) &&
	    MFHCA_GET(in, CX_ETHERNET_FRAME) > LARGEST_FRAME)
		return MFHCA_STATUS_BAD_PARAM;
	if (MFHCA_GET(in, CX_ETHERNET_SETS_ROCE))
		port->takes_roce_v2 = MFHCA_GET(in, CX_ETHERNET_ROCE) ==
				      CX_ROCE_V1_AND_V2;
	return MFHCA_STATUS_OK;
}

static int set_macs(struct card_port *port, const __be64 *macs)
{
	for (unsigned int i = 0; i < CX_PORT_ADDRESSES; i++)
		port->has_mac[i] = mfhca_from_be64(macs[i]) & CX_MAC_VALID;
	return MFHCA_STATUS_OK;
}

/* An entry that does not change stays whole, for the traffic that uses it. */
static int set_gids(struct card *card, struct card_port *port,
		    const struct cx_gid *gids)
{
	static const __u8 none[CARD_GID_SIZE];
	unsigned int used = 0;

	for (unsigned int i = 0; i < CX_PORT_ADDRESSES; i++) {
		__u32 version = MFHCA_GET(&gids[i], CX_GID_VERSION);

		if (version && (version != CX_GID_V2 || !port->takes_roce_v2))
			return MFHCA_STATUS_BAD_PARAM;
	}
	for (unsigned int i = 0; i < CX_PORT_ADDRESSES; i++) {
		struct card_gid gid = {};

		memcpy(gid.bytes, MFHCA_AT(&gids[i], CX_GID),
		       sizeof(gid.bytes));
		if (memcmp(gid.bytes, none, sizeof(none))) {
			gid.version = MFHCA_GET(&gids[i], CX_GID_VERSION) ?
					      CARD_ROCE_V2 :
					      CARD_ROCE_V1;
			used = i + 1;
		}
		port->gids[i] = gid;
	}
	port->gids_used = used;
	route_forget_all(card->sw);
	return MFHCA_STATUS_OK;
}

static int set_v1_gids(struct card *card, struct card_port *port,
		       const __u8 *bytes)
{
	struct cx_gid gids[CX_PORT_ADDRESSES] = {};

	for (size_t i = 0; i < CX_PORT_ADDRESSES; i++)
		memcpy(MFHCA_AT(&gids[i], CX_GID), bytes + i * CARD_GID_SIZE,
		       CARD_GID_SIZE);
	return set_gids(card, port, gids);
}

int connectx_set_ethernet(struct card *card, struct card_command *command)
{
	struct card_port *port = port_of_type(
		card, mfhca_unpack(CX_INMOD_PORT, command->in_modifier), true);

	if (!port)
		return MFHCA_STATUS_BAD_PARAM;
	switch (mfhca_unpack(CX_INMOD_PORT_PART, command->in_modifier)) {
	case CX_PORT_GENERAL:
		return set_general(port, command->in);
	case CX_PORT_MACS:
		return set_macs(port, command->in);
	case CX_PORT_V1_GIDS:
		return set_v1_gids(card, port, command->in);
	case CX_PORT_GIDS:
		return set_gids(card, port, command->in);
	default:
		return MFHCA_STATUS_BAD_PARAM;
	}
}

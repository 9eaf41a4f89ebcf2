// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The ports of the cards and of the switch. An open port is ACTIVE with a LID
 * at once, so that plain verbs need no subnet manager; one that comes later
 * takes over.
 */
#include "card/link/switch.h"
#include "card/mad/agent.h"
#include "card/variant.h"
#include "image.h"
#include "port.h"

#define DEFAULT_GID_PREFIX 0xfe80000000000000
#define DEFAULT_PKEY	   0xffff

/* Values of the specification. */
#define WIDTH_4X		  2
#define LINK_POLLS_WHEN_DOWN	  2
#define CAPABILITY_SYSTEM_GUID	  (1U << 11)
#define CAPABILITY_REREGISTRATION (1U << 25)
#define SUBNET_TIMEOUT		  18
#define RESPONSE_TIME		  16
#define FOUR_LANES		  3

/* So that not even SL 0 is on VL 0. */
#define SL_MAPPING 0x1230123012301230

void port_set_mtu(struct card_port *port, __u8 mtu)
{
	MFHCA_SET(&port->info, MFHCA_PORT_ACTIVE_MTU, mtu);
	MFHCA_SET(&port->info, MFHCA_PORT_MTU_CAP, mtu);
}

/* Both ends of a link run as fast as the card's chip can. */
static void set_link_limits(struct card_port *port, __u8 speed, __u8 mtu)
{
	MFHCA_SET(&port->info, MFHCA_PORT_SPEED_SUPPORTED, 2 * speed - 1);
	MFHCA_SET(&port->info, MFHCA_PORT_SPEED_ENABLED, 2 * speed - 1);
	MFHCA_SET(&port->info, MFHCA_PORT_SPEED_ACTIVE, speed);
	port_set_mtu(port, mtu);
}

static void init_port(struct card_port *port, unsigned int switch_port,
		      __u16 lid, __u64 guid, __u32 capabilities)
{
	struct mfhca_smp *info = &port->info;

	*port = (struct card_port){
		.state = MFHCA_PORT_DOWN,
		.switch_port = switch_port,
		.lid = lid,
		.gid_prefix = DEFAULT_GID_PREFIX,
		.guids = { guid },
		.pkeys = { DEFAULT_PKEY },
	};
	MFHCA_SET(info, MFHCA_PORT_CAPABILITIES, capabilities);
	MFHCA_SET(info, MFHCA_PORT_WIDTH_ENABLED, CARD_PORT_WIDTHS);
	MFHCA_SET(info, MFHCA_PORT_WIDTH_SUPPORTED, CARD_PORT_WIDTHS);
	MFHCA_SET(info, MFHCA_PORT_WIDTH_ACTIVE, WIDTH_4X);
	MFHCA_SET(info, MFHCA_PORT_DOWN_DEFAULT, LINK_POLLS_WHEN_DOWN);
	MFHCA_SET(info, MFHCA_PORT_VL_CAP, CARD_VL_CAP);
	MFHCA_SET(info, MFHCA_PORT_OPERATIONAL_VLS, CARD_VL_CAP);
	MFHCA_SET(info, MFHCA_PORT_GUID_CAP, CARD_GIDS);
	MFHCA_SET(info, MFHCA_PORT_SUBNET_TIMEOUT, SUBNET_TIMEOUT);
	MFHCA_SET(info, MFHCA_PORT_RESPONSE_TIME, RESPONSE_TIME);
}

static void add_capability(struct card_port *port, __u32 capability)
{
	MFHCA_SET(&port->info, MFHCA_PORT_CAPABILITIES,
		  MFHCA_GET(&port->info, MFHCA_PORT_CAPABILITIES) | capability);
}

static void apply_variants(const struct card *card, struct card_port *port)
{
	struct mfhca_smp *info = &port->info;

	if (card_is(card, CARD_FDR)) {
		add_capability(port, MFHCA_PORT_HAS_EXTENDED_SPEEDS);
		MFHCA_SET(info, MFHCA_PORT_EXTENDED_SUPPORTED,
			  MFHCA_EXTENDED_FDR);
		MFHCA_SET(info, MFHCA_PORT_EXTENDED_ENABLED,
			  MFHCA_EXTENDED_FDR);
		MFHCA_SET(info, MFHCA_PORT_EXTENDED_ACTIVE, MFHCA_EXTENDED_FDR);
	}
	if (card_is(card, CARD_LANES)) {
		add_capability(port, MFHCA_PORT_HAS_SL_MAPPING);
		MFHCA_SET(info, MFHCA_PORT_VL_CAP, FOUR_LANES);
		MFHCA_SET(info, MFHCA_PORT_OPERATIONAL_VLS, FOUR_LANES);
		port->lanes = SL_MAPPING;
	}
}

bool port_is_cabled_for_ethernet(const struct card *card, __u32 number)
{
	return card->sw->state->is_ethernet ||
	       card_is(card, number == 1 ? CARD_ETHERNET_1 : CARD_ETHERNET_2);
}

void port_init_card(struct card *card)
{
	const struct card_firmware_image *image = card->firmware->image;

	for (unsigned int i = 0; i < CARD_PORTS; i++) {
		unsigned int switch_port = card->index * CARD_PORTS + i + 1;
		bool ethernet = port_is_cabled_for_ethernet(card, i + 1);

		init_port(&card->state->ports[i], switch_port,
			  ethernet ? 0 : switch_port,
			  port_node_guid(card->firmware->serial,
					 card->index + 1) +
				  i + 1,
			  CAPABILITY_SYSTEM_GUID | CAPABILITY_REREGISTRATION);
		card->state->ports[i].is_ethernet = ethernet;
		set_link_limits(&card->state->ports[i], image->speed,
				image->mtu);
		apply_variants(card, &card->state->ports[i]);
	}
}

/* The switch's LID lies above the cards', so no card's collides with it. */
void port_init_switch(struct card_switch *sw)
{
	struct card_port *ports = sw->state->ports;

	init_port(&ports[0], 0, CARD_SWITCH_PORTS + 1,
		  port_node_guid(DEFAULT_SERIAL, 0), CAPABILITY_SYSTEM_GUID);
	set_link_limits(&ports[0], CARD_QDR, CARD_MTU_4096);
	ports[0].state = MFHCA_PORT_ACTIVE;
	switch_set_route(sw->state, ports[0].lid, 0);
	MFHCA_SET(&sw->state->info, MFHCA_SWITCH_LINEAR_TOP, ports[0].lid);
	for (unsigned int switch_port = 1;
	     switch_port <= sw->count * CARD_PORTS; switch_port++) {
		const struct card_firmware_image *image =
			link_card(sw, switch_port)->firmware->image;

		init_port(&ports[switch_port], switch_port, 0, 0, 0);
		set_link_limits(&ports[switch_port], image->speed, image->mtu);
	}
}

void port_close_all(struct card *card)
{
	for (unsigned int i = 0; i < CARD_PORTS; i++) {
		card->firmware->port_is_open[i] = false;
		port_set_link(card->sw, card->state->ports[i].switch_port,
			      MFHCA_PORT_DOWN);
	}
}

/* Returns false while the EQ is full. */
bool port_announce(struct card *card)
{
	for (unsigned int i = 0; i < CARD_PORTS; i++) {
		bool active = card->state->ports[i].state == MFHCA_PORT_ACTIVE;
		struct mfhca_eqe eqe = {};

		if (active == card->firmware->announced_active[i])
			continue;
		MFHCA_SET(&eqe, MFHCA_EQE_TYPE, MFHCA_EVENT_PORT_CHANGE);
		MFHCA_SET(&eqe, MFHCA_EQE_SUBTYPE,
			  active ? MFHCA_PORT_WENT_ACTIVE :
				   MFHCA_PORT_WENT_DOWN);
		MFHCA_SET(&eqe, MFHCA_EQE_PORT, i + 1);
		if (!eq_push(card,
			     card->firmware->routes[MFHCA_EVENT_PORT_CHANGE],
			     &eqe))
			return false;
		card->firmware->announced_active[i] = active;
	}
	return true;
}

/*
 * A link needs the driver to have opened its port, a cable, and a carrier. The
 * port, its cable and the switch must be of one type.
 */
static void update_link(struct card *card, __u32 number)
{
	const struct card_firmware *firmware = card->firmware;
	const bool ethernet = card->sw->state->is_ethernet;
	bool up = firmware->port_is_open[number - 1] &&
		  port_find(card, number)->is_ethernet == ethernet &&
		  port_is_cabled_for_ethernet(card, number) == ethernet &&
		  !firmware->unplugged[number - 1] &&
		  !firmware->removed[number - 1] &&
		  !firmware->lacks_carrier[number - 1];

	port_set_link(card->sw, port_find(card, number)->switch_port,
		      up ? MFHCA_PORT_ACTIVE : MFHCA_PORT_DOWN);
	port_announce(card);
}

static int set_open(struct card *card, __u32 number, bool open)
{
	if (!port_find(card, number))
		return MFHCA_STATUS_BAD_PARAM;
	card->firmware->port_is_open[number - 1] = open;
	/* An event could reach ib_mthca after its device is unregistered. */
	if (!open)
		card->firmware->announced_active[number - 1] = false;
	update_link(card, number);
	return MFHCA_STATUS_OK;
}

int port_open(struct card *card, struct card_command *command)
{
	return set_open(card, command->in_modifier, true);
}

int port_close(struct card *card, struct card_command *command)
{
	return set_open(card, command->in_modifier, false);
}

/* @faults has one cause of a link's being down, for each port. */
static void set_link_fault(struct card *card, bool *faults, unsigned int port,
			   bool is_faulty)
{
	pthread_mutex_lock(&card->firmware->mutex);
	if (faults[port - 1] != is_faulty) {
		faults[port - 1] = is_faulty;
		update_link(card, port);
	}
	pthread_mutex_unlock(&card->firmware->mutex);
	/* The change may have raised an interrupt, outside any host access. */
	card->host->wake(card->host);
}

bool card_plug(struct card *card, unsigned int port, bool plugged)
{
	if (!port_find(card, port))
		return false;
	set_link_fault(card, card->firmware->unplugged, port, !plugged);
	return true;
}

void card_set_removed(struct card *card, bool is_removed)
{
	for (unsigned int port = 1; port_find(card, port); port++)
		set_link_fault(card, card->firmware->removed, port, is_removed);
}

void card_set_carrier(struct card *card, unsigned int port, bool has_carrier)
{
	set_link_fault(card, card->firmware->lacks_carrier, port, !has_carrier);
}

int port_manage(struct card *card, struct card_command *command)
{
	/* The rest of the modifier describes where the packet came from. */
	const struct agent agent = { card->sw, card,
				     (__u8)command->in_modifier };
	struct mfhca_smp *mad = command->out;

	if (!port_find(card, agent.local_port))
		return MFHCA_STATUS_BAD_PARAM;
	*mad = *(const struct mfhca_smp *)command->in;
	if (!agent_answer(&agent, mad))
		return MFHCA_STATUS_BAD_PACKET;
	port_announce(card);
	return MFHCA_STATUS_OK;
}

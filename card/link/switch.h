/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The switch's ports and its forwarding table. */
#ifndef MFHCA_CARD_LINK_SWITCH_H
#define MFHCA_CARD_LINK_SWITCH_H

#include "card/engine/state.h"

static inline struct card *link_card(struct card_switch *sw,
				     unsigned int switch_port)
{
	return &sw->cards[(switch_port - 1) / CARD_PORTS];
}

/* The card's port that @switch_port leads to, or NULL if there is none. */
static inline struct card_port *link_far_end(struct card_switch *sw,
					     unsigned int switch_port)
{
	if (switch_port - 1 >= sw->count * CARD_PORTS)
		return NULL;
	return &link_card(sw, switch_port)
			->state->ports[(switch_port - 1) % CARD_PORTS];
}

/* Routes are stored so that zero means none. */
static inline unsigned int switch_route(const struct card_switch_state *state,
					__u16 lid)
{
	return state->routes[lid] ^ CARD_NO_ROUTE;
}

static inline void switch_set_route(struct card_switch_state *state, __u16 lid,
				    unsigned int switch_port)
{
	state->routes[lid] = switch_port ^ CARD_NO_ROUTE;
}

/* Whether what @port sends to @address is for another host. */
bool ethernet_leads_to_wire(struct card_switch *sw,
			    const struct card_port *port,
			    const struct card_address *address);

bool port_has_gid(const struct card_port *port, const __u8 *gid);
/* A @version of zero stands for either. */
bool port_has_roce_gid(const struct card_port *port, const __u8 *gid,
		       __u8 version);

#endif

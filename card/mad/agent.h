/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The management agents of the cards and of the switch. */
#ifndef MFHCA_CARD_MAD_AGENT_H
#define MFHCA_CARD_MAD_AGENT_H

#include "card/engine/message.h"

struct agent {
	struct card_switch *sw;
	struct card *card; /* NULL for the switch */
	unsigned int local_port; /* where the packet came in */
};

/* Port @number of the agent's node, or NULL. */
static inline struct card_port *agent_port(const struct agent *agent,
					   __u32 number)
{
	if (agent->card)
		return port_find(agent->card, number);
	return number <= agent->sw->count * CARD_PORTS ?
		       &agent->sw->state->ports[number] :
		       NULL;
}

/* Turns a request into its response. False if it is to get none. */
bool agent_answer(const struct agent *agent, struct mfhca_smp *mad);

/* These apply a Set, fill in the data, and return the packet's status. */
unsigned int switch_answer(struct card_switch *sw, struct mfhca_smp *smp,
			   bool sets);
unsigned int counters_answer(const struct agent *agent, struct mfhca_smp *mad,
			     bool sets);

void switch_manage(struct card_switch *sw, unsigned int switch_port,
		   const struct card_message *message);

#define CARD_VENDOR_OUI 0x0002c9
#define DEFAULT_SERIAL	0x6d660000
#define GUIDS_PER_NODE	0x10

/* Node 0 is the switch, and the cards follow. */
static inline __u64 port_node_guid(__u32 serial, unsigned int node)
{
	return ((__u64)CARD_VENDOR_OUI << 40 | (__u64)serial << 8) +
	       node * GUIDS_PER_NODE;
}

/* Sends by LID, or with the permissive LID straight out of @switch_port. */
void switch_send_mad(struct card_switch *sw, const struct mfhca_smp *mad,
		     __u32 qpn, __u16 dlid, unsigned int switch_port);
void port_set_state(struct card_switch *sw, struct card_port *port,
		    enum mfhca_port_state state);
void port_set_link(struct card_switch *sw, unsigned int switch_port,
		   enum mfhca_port_state state);

#endif

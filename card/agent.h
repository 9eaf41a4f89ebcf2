/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The management agents of the cards and of the switch. */
#ifndef MFHCA_CARD_AGENT_H
#define MFHCA_CARD_AGENT_H

#include "firmware.h"

struct agent {
	struct card_switch *sw;
	struct card *card; /* NULL for the switch */
	unsigned int local_port; /* where the packet came in */
};

/* Port @number of the agent's node, or NULL. */
struct card_port *agent_port(const struct agent *agent, __u32 number);
/* Turns a request into its response. False if it is to get none. */
bool agent_answer(const struct agent *agent, struct mfhca_smp *mad);

/* These apply a Set, fill in the data, and return the packet's status. */
unsigned int switch_answer(struct card_switch *sw, struct mfhca_smp *smp,
			   bool sets);
unsigned int counters_answer(const struct agent *agent, struct mfhca_smp *mad,
			     bool sets);

/* Tells the subnet manager, if there is one, that a link has changed. */
void switch_report_link(struct card_switch *sw);

__u64 port_node_guid(unsigned int node);
void port_set_state(struct card_switch *sw, struct card_port *port,
		    enum mfhca_port_state state);
void port_set_link(struct card_switch *sw, unsigned int cable,
		   enum mfhca_port_state state);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Agents, and which of them a MAD is for. Callers hold mad_lock(). */
#ifndef MFHCA_EMBEDDED_MAD_AGENT_H
#define MFHCA_EMBEDDED_MAD_AGENT_H

#include <sys/queue.h>

#include "qps.h"

/* Takes the requests that it names, and the responses to its own. */
struct mad_agent {
	struct ib_device *device; /* NULL for all ports, and no responses */
	u8 port;
	bool subnet; /* it is on QP0 */
	u8 mgmt_class, class_version; /* a class of zero for no requests */
	u32 oui;
	u64 methods[2]; /* a bit for each */
	void (*receive)(struct mad_agent *agent,
			const struct mad_receive *received);

	u32 id; /* the upper half of its transaction ids */
	LIST_ENTRY(mad_agent) link;
};

/* -EINVAL if its QP has no such class, or another has one of its methods. */
int mad_register_agent(struct mad_agent *agent);
void mad_unregister_agent(struct mad_agent *agent);
struct mad_agent *mad_find_agent(const struct mad_receive *received);

#endif

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* MADs that are for the switch, or pass through it on a directed route. */
#include "agent.h"
#include "card/engine/batch.h"

#define MOST_HOPS 63

/* Routes that are directed from end to end; one switch needs no others. */
static void follow_directed_route(const struct agent *agent,
				  struct mfhca_smp *smp)
{
	const __u8 *outward = (__u8 *)MFHCA_AT(smp, MFHCA_SMP_INITIAL_PATH);
	__u8 *homeward = (__u8 *)MFHCA_AT(smp, MFHCA_SMP_RETURN_PATH);
	unsigned int hops = MFHCA_GET(smp, MFHCA_SMP_HOP_COUNT);
	unsigned int hop = MFHCA_GET(smp, MFHCA_SMP_HOP_POINTER);
	unsigned int switch_port;

	if (!hop || hop > hops || hops > MOST_HOPS)
		return;
	if (MFHCA_GET(smp, MFHCA_SMP_RETURNING)) {
		if (hop == 1)
			return;
		switch_port = homeward[--hop];
	} else if (hop < hops) {
		homeward[hop] = agent->local_port;
		switch_port = outward[++hop];
	} else {
		homeward[hop] = agent->local_port;
		switch_port = agent->local_port;
		if (!agent_answer(agent, smp))
			return;
		MFHCA_SET(smp, MFHCA_SMP_RETURNING, 1);
	}
	MFHCA_SET(smp, MFHCA_SMP_HOP_POINTER, hop);
	switch_send_mad(agent->sw, smp, MFHCA_QP0, MFHCA_PERMISSIVE_LID,
			switch_port);
}

/* Takes a datagram from a QP0 or QP1 that is for the switch itself. */
void switch_manage(struct card_switch *sw, unsigned int switch_port,
		   const struct card_message *message)
{
	const struct agent agent = { sw, NULL, switch_port };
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
		switch_send_mad(sw, &mad, qpn, message->slid, 0);
	}
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* MADs that are for the switch, or pass through it on a directed route. */
#include "agent.h"
#include "card/engine/batch.h"

/* A route may start with a part that goes by LID, up to the switch. */
static void follow_directed_route(const struct agent *agent,
				  struct mfhca_smp *smp)
{
	const __u8 *outward = (__u8 *)MFHCA_AT(smp, MFHCA_SMP_INITIAL_PATH);
	__u8 *homeward = (__u8 *)MFHCA_AT(smp, MFHCA_SMP_RETURN_PATH);
	unsigned int hops = MFHCA_GET(smp, MFHCA_SMP_HOP_COUNT);
	unsigned int hop = MFHCA_GET(smp, MFHCA_SMP_HOP_POINTER);
	__u16 source = MFHCA_GET(smp, MFHCA_SMP_DR_SLID);
	bool returning = MFHCA_GET(smp, MFHCA_SMP_RETURNING);
	bool starts_by_lid = source && source < MFHCA_FIRST_MULTICAST_LID;
	unsigned int switch_port;

	if (hop > hops || hops > MFHCA_SMP_MOST_HOPS)
		return;
	/* The switch is hop 0 only if the route starts by LID. */
	if (hop < (starts_by_lid ? 0U : 1U) + returning)
		return;
	if (returning) {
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
	switch_send_mad(agent->sw, smp, MFHCA_QP0,
			hop ? MFHCA_PERMISSIVE_LID : source, switch_port);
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
	if (class == MFHCA_SMP_CLASS_DIRECTED) {
		/* What comes by LID has not started on its directed part. */
		if (message->on_vl15 &&
		    (message->address.dlid == MFHCA_PERMISSIVE_LID) ==
			    !!MFHCA_GET(&mad, MFHCA_SMP_HOP_POINTER))
			follow_directed_route(&agent, &mad);
	} else if (message->address.dlid != MFHCA_PERMISSIVE_LID &&
		   message->on_vl15 == (class == MFHCA_SMP_CLASS_LID_ROUTED) &&
		   agent_answer(&agent, &mad)) {
		switch_send_mad(sw, &mad, qpn, message->slid, 0);
	}
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Management packets: those that a driver hands its card's agent, and those
 * that it sends from QP0 and QP1 to the switch or to another port.
 */
#include "../support/mad.h"
#include "stage.h"
#include "traffic.h"

#define SPECIAL_QPS (SENDERS - PORT_1_QP0)
#define SWITCH_LID  (CARD_SWITCH_PORTS + 1)

enum kind {
	LOCAL,
	PACKET,
	CABLE,
	POST,
	WAIT,
	KINDS
};

struct packet_step {
	__u8 queue; /* among the special ones */
	__u8 options; /* these and the rest are for traffic_post_packet() */
};

static bool ask_agent(struct bytes bytes)
{
	struct command_step step = { .opcode = MFHCA_CMD_MAD_IFC };
	const struct mfhca_smp *answer = stage_outbox();

	TAKE(&bytes, step.op_modifier);
	TAKE(&bytes, step.in_modifier);
	if (!bytes.size || !stage_command(step, bytes))
		return false;
	assert_int_equal(MFHCA_GET(answer, MFHCA_SMP_METHOD),
			 MFHCA_SMP_GET_RESPONSE);
	return !MFHCA_GET(answer, MFHCA_SMP_STATUS);
}

/* It counts as accepted if it, or an answer, has arrived somewhere. */
static bool send_packet(struct bytes bytes)
{
	__u8 queue;

	TAKE(&bytes, queue);
	for (enum queue_name name = PORT_1_QP0; name < SENDERS; name++)
		traffic_post_receive(name);
	traffic_post_packet(PORT_1_QP0 + queue % SPECIAL_QPS, bytes);
	traffic_ring();
	return traffic_poll() > 1;
}

static bool plug(struct bytes bytes)
{
	__u8 choice;

	TAKE(&bytes, choice);
	return card_plug(stage.card, choice / 2, choice % 2);
}

void target_begin(uint8_t variant)
{
	stage_begin(variant);
}

bool target_step(uint8_t kind, struct bytes bytes)
{
	static bool (*const steps[KINDS])(struct bytes) = {
		[LOCAL] = ask_agent,   [PACKET] = send_packet, [CABLE] = plug,
		[POST] = traffic_step, [WAIT] = stage_wait,
	};

	return steps[kind % KINDS](bytes);
}

void target_end(void)
{
	stage_end();
}

static uint8_t seeded_scene;

static struct mfhca_smp make_mad(__u8 class, __u8 method, __u16 attribute)
{
	struct mfhca_smp mad = new_mad(class, method, attribute);

	if (class == MFHCA_CLASS_PERFORMANCE)
		MFHCA_SET(&mad, MFHCA_COUNTERS_PORT, 1);
	return mad;
}

static void seed_local(const struct mfhca_smp *mad)
{
	SEED_STEP(LOCAL, (__u8){ MFHCA_OPMOD_SKIP_KEYS });
	seed_more(&(__u32){ 1 }, sizeof(__u32));
	seed_more(mad, sizeof(*mad) / 2);
}

/* Sets what it has got, and has the card carry traffic with that. */
static void seed_attribute(__u8 class, __u16 attribute, bool can_be_set)
{
	const struct command_step step = { .opcode = MFHCA_CMD_MAD_IFC,
					   .in_modifier = 1 };
	struct mfhca_smp mad = make_mad(class, MFHCA_SMP_GET, attribute);

	seed_begin(seeded_scene);
	seed_local(&mad);
	if (!can_be_set)
		return;
	stage_begin(seeded_scene);
	assert_true(stage_command(step,
				  (struct bytes){ (void *)&mad, sizeof(mad) }));
	mad = *(struct mfhca_smp *)stage_outbox();
	MFHCA_SET(&mad, MFHCA_SMP_METHOD, MFHCA_SMP_SET);
	seed_local(&mad);
	seed_step(POST, NULL, 0);
}

static void seed_packet(const struct mfhca_smp *mad, __u16 dlid, bool global)
{
	__u32 qpn = MFHCA_GET(mad, MFHCA_SMP_CLASS) == MFHCA_CLASS_PERFORMANCE;
	struct mfhca_deth deth = {};
	struct mfhca_lrh lrh = {};
	struct mfhca_grh grh = {};
	struct mfhca_bth bth = {};

	MFHCA_SET(&lrh, MFHCA_LRH_VL, qpn ? 0 : MFHCA_MANAGEMENT_VL);
	MFHCA_SET(&lrh, MFHCA_LRH_NEXT_HEADER,
		  global ? MFHCA_LRH_NEXT_IS_GRH : MFHCA_LRH_NEXT_IS_BTH);
	MFHCA_SET(&lrh, MFHCA_LRH_DLID, dlid);
	MFHCA_SET(&lrh, MFHCA_LRH_SLID, MFHCA_PERMISSIVE_LID);
	memcpy(MFHCA_AT(&grh, MFHCA_GRH_SOURCE_PREFIX), stage.scene->gid,
	       CARD_GID_SIZE);
	memcpy(MFHCA_AT(&grh, MFHCA_GRH_DGID), stage.scene->gid, CARD_GID_SIZE);
	MFHCA_SET(&bth, MFHCA_BTH_OPCODE, MFHCA_BTH_DATAGRAM);
	MFHCA_SET(&bth, MFHCA_BTH_PKEY, 0xffff);
	MFHCA_SET(&bth, MFHCA_BTH_QPN, qpn);
	MFHCA_SET(&deth, MFHCA_DETH_QKEY, MFHCA_QP1_QKEY);
	MFHCA_SET(&deth, MFHCA_DETH_SOURCE_QPN, qpn);

	seed_begin(seeded_scene);
	SEED_STEP(PACKET,
		  (struct packet_step){ qpn, dlid == MFHCA_PERMISSIVE_LID });
	seed_more(&lrh, sizeof(lrh));
	seed_more(&grh, global ? sizeof(grh) : 0);
	seed_more(&bth, sizeof(bth));
	seed_more(&deth, sizeof(deth));
	seed_more(mad, sizeof(*mad));
}

/* One hop leads to the switch, and a second to the card's other port. */
static void seed_directed(__u8 method, __u16 attribute, __u8 hops)
{
	struct mfhca_smp mad =
		make_mad(MFHCA_SMP_CLASS_DIRECTED, method, attribute);
	__u8 *path = (__u8 *)MFHCA_AT(&mad, MFHCA_SMP_INITIAL_PATH);

	MFHCA_SET(&mad, MFHCA_SMP_HOP_COUNT, hops);
	MFHCA_SET(&mad, MFHCA_SMP_HOP_POINTER, 1);
	path[1] = 1;
	path[2] = 2;
	seed_packet(&mad, MFHCA_PERMISSIVE_LID, false);
}

static void seed_switch(void)
{
	static const __u16 attributes[] = {
		MFHCA_ATTR_SWITCH_INFO,	 MFHCA_ATTR_PORT_INFO,
		MFHCA_ATTR_LINEAR_TABLE, MFHCA_ATTR_MULTICAST_TABLE,
		MFHCA_ATTR_PKEY_TABLE,	 MFHCA_ATTR_NODE_INFO,
	};
	struct mfhca_smp mad;

	for (size_t i = 0; i < COUNT(attributes); i++) {
		seed_directed(MFHCA_SMP_SET, attributes[i], 1);
		mad = make_mad(MFHCA_SMP_CLASS_LID_ROUTED, MFHCA_SMP_GET,
			       attributes[i]);
		seed_packet(&mad, SWITCH_LID, false);
	}
	seed_directed(MFHCA_SMP_GET, MFHCA_ATTR_NODE_INFO, 2);
	SEED_STEP(CABLE, (__u8){ 2 * 2 });
	SEED_STEP(WAIT, (__u8){ 20 });
	mad = make_mad(MFHCA_CLASS_PERFORMANCE, MFHCA_SMP_GET,
		       MFHCA_ATTR_COUNTERS);
	seed_packet(&mad, SWITCH_LID, false);
	seed_packet(&mad, 1, true);
	SEED_STEP(POST, (struct post_step){ UD_QP, MFHCA_WQE_SEND,
					    .flags = POST_MULTICAST });
}

void target_set_up(void)
{
	const __u8 subnet = MFHCA_SMP_CLASS_LID_ROUTED;

	stage_set_up(INFINIBAND_GUESTS);
	for (seeded_scene = 0; seeded_scene < INFINIBAND_GUESTS;
	     seeded_scene++) {
		seed_attribute(subnet, MFHCA_ATTR_PORT_INFO, true);
		seed_attribute(subnet, MFHCA_ATTR_GUID_INFO, true);
		seed_attribute(subnet, MFHCA_ATTR_PKEY_TABLE, true);
		seed_attribute(subnet, MFHCA_ATTR_NODE_INFO, false);
		seed_attribute(subnet, MFHCA_ATTR_NODE_DESCRIPTION, false);
		seed_attribute(MFHCA_CLASS_PERFORMANCE, MFHCA_ATTR_CLASS_INFO,
			       false);
		seed_attribute(MFHCA_CLASS_PERFORMANCE, MFHCA_ATTR_COUNTERS,
			       true);
		seed_attribute(MFHCA_CLASS_PERFORMANCE, MFHCA_ATTR_COUNTERS_64,
			       true);
		seed_switch();
	}
}

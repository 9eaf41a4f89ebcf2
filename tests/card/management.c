// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The switch and its agents, as a subnet manager on a's first port sees them.
 */
#include "card/mad/agent.h"
#include "cx_host.h"

#define SWITCH_LID 17
#define OWN_CABLE  1 /* also the port's LID, as is the next */
#define FAR_CABLE  3
#define GRH_SIZE   sizeof(struct mfhca_grh)

struct packet {
	struct mfhca_lrh lrh;
	struct mfhca_bth bth;
	struct mfhca_deth deth;
	struct mfhca_smp mad;
	__be32 crc;
};

static struct card_switch *sw;

/* One QP on each card stands for both QP0 and QP1. */
static int set_up(void **state)
{
	open_connectx();
	sw = a.card->sw;
	sw->manage = switch_manage;
	sw->state->ports[0] = (struct card_port){ .state = MFHCA_PORT_ACTIVE,
						  .lid = SWITCH_LID,
						  .pkeys = { 0xffff } };
	for (unsigned int switch_port = 1; switch_port <= 2 * CARD_PORTS;
	     switch_port++)
		sw->state->ports[switch_port].switch_port = switch_port;
	for (int i = 0; i < 2; i++) {
		struct side *side = i ? &b : &a;

		side->qp->config.transport = MFHCA_MLX;
		side->card->state->special_qps[MFHCA_QP0] = QPN;
		side->card->state->special_qps[MFHCA_QP1] = QPN;
	}
	return 0;
}

static struct mfhca_smp request(__u8 class, __u8 method, __u16 attribute,
				__u32 modifier)
{
	struct mfhca_smp mad = {};

	MFHCA_SET(&mad, MFHCA_SMP_BASE_VERSION, 1);
	MFHCA_SET(&mad, MFHCA_SMP_CLASS, class);
	MFHCA_SET(&mad, MFHCA_SMP_METHOD, method);
	MFHCA_SET(&mad, MFHCA_SMP_ATTRIBUTE, attribute);
	MFHCA_SET(&mad, MFHCA_SMP_MODIFIER, modifier);
	return mad;
}

#define GET(...) request(MFHCA_SMP_CLASS_LID_ROUTED, MFHCA_SMP_GET, __VA_ARGS__)
#define SET(...) request(MFHCA_SMP_CLASS_LID_ROUTED, MFHCA_SMP_SET, __VA_ARGS__)

static __u8 *data_of(struct mfhca_smp *mad)
{
	return (__u8 *)MFHCA_AT(mad, MFHCA_SMP_DATA);
}

static struct packet wrap(struct mfhca_smp mad, __u16 dlid)
{
	bool subnet = MFHCA_GET(&mad, MFHCA_SMP_CLASS) !=
		      MFHCA_CLASS_PERFORMANCE;
	struct packet packet = { .mad = mad };

	MFHCA_SET(&packet.lrh, MFHCA_LRH_VL, subnet ? MFHCA_MANAGEMENT_VL : 0);
	MFHCA_SET(&packet.lrh, MFHCA_LRH_NEXT_HEADER, MFHCA_LRH_NEXT_IS_BTH);
	MFHCA_SET(&packet.lrh, MFHCA_LRH_DLID, dlid);
	MFHCA_SET(&packet.bth, MFHCA_BTH_OPCODE, MFHCA_BTH_DATAGRAM);
	MFHCA_SET(&packet.bth, MFHCA_BTH_PKEY, 0xffff);
	MFHCA_SET(&packet.bth, MFHCA_BTH_QPN, !subnet);
	MFHCA_SET(&packet.deth, MFHCA_DETH_SOURCE_QPN, !subnet);
	MFHCA_SET(&packet.deth, MFHCA_DETH_QKEY, MFHCA_QP1_QKEY);
	return packet;
}

static void await_mad(struct side *side)
{
	if (side->receives == side->qp->responder.done)
		post_receive(side,
			     data_seg(side->key, bus(side->data + PAGE),
				      GRH_SIZE + sizeof(struct mfhca_smp)));
}

static void send_bytes(struct side *side, const void *bytes, size_t size)
{
	struct mfhca_data_seg seg = data_seg(side->key, bus(side->data), size);

	await_mad(&a);
	await_mad(&b);
	memcpy(side->data, bytes, size);
	post(side, MFHCA_WQE_SEND, &seg, sizeof(seg));
}

static void send_mad(struct side *side, struct mfhca_smp mad, __u16 dlid)
{
	struct packet packet = wrap(mad, dlid);

	send_bytes(side, &packet, sizeof(packet));
	expect_cqe(side, MFHCA_SYN_NONE);
}

/* Nothing else may have arrived. */
static struct mfhca_smp take_mad(struct side *side)
{
	expect_cqe(side, MFHCA_SYN_NONE);
	expect_no_cqe(side);
	return *(struct mfhca_smp *)(side->data + PAGE + GRH_SIZE);
}

static struct mfhca_smp ask_for(struct mfhca_smp mad, unsigned int status)
{
	send_mad(&a, mad, SWITCH_LID);
	mad = take_mad(&a);
	assert_int_equal(MFHCA_GET(&mad, MFHCA_SMP_METHOD),
			 MFHCA_SMP_GET_RESPONSE);
	assert_int_equal(MFHCA_GET(&mad, MFHCA_SMP_STATUS), status);
	return mad;
}

static struct mfhca_smp ask(struct mfhca_smp mad)
{
	return ask_for(mad, 0);
}

static void the_switch_describes_itself(void **state)
{
	struct mfhca_smp mad = ask(GET(MFHCA_ATTR_NODE_INFO, 0));

	assert_int_equal(MFHCA_GET(&mad, MFHCA_NODE_PORTS), 2 * CARD_PORTS);
	assert_int_equal(MFHCA_GET(&mad, MFHCA_NODE_LOCAL_PORT), OWN_CABLE);
	mad = ask(GET(MFHCA_ATTR_NODE_DESCRIPTION, 0));
	assert_string_equal((char *)data_of(&mad), "mfhca software switch");
	mad = ask(GET(MFHCA_ATTR_PORT_INFO, 0));
	assert_int_equal(MFHCA_GET(&mad, MFHCA_PORT_LID), SWITCH_LID);

	ask_for(SET(MFHCA_ATTR_NODE_INFO, 0), MFHCA_SMP_UNSUPPORTED);
	ask_for(GET(MFHCA_ATTR_NOTICE, 0), MFHCA_SMP_UNSUPPORTED);
	ask_for(GET(MFHCA_ATTR_PORT_INFO, 5), MFHCA_SMP_BAD_VALUE);
	ask_for(GET(MFHCA_ATTR_GUID_INFO, 4), MFHCA_SMP_BAD_VALUE);
	ask_for(GET(MFHCA_ATTR_PKEY_TABLE, 2), MFHCA_SMP_BAD_VALUE);
}

static void a_directed_route_leads_to_a_card_and_back(void **state)
{
	struct mfhca_smp mad = request(MFHCA_SMP_CLASS_DIRECTED, MFHCA_SMP_GET,
				       MFHCA_ATTR_NODE_INFO, 0);
	struct mfhca_smp got;

	MFHCA_SET(&mad, MFHCA_SMP_HOP_POINTER, 1);
	MFHCA_SET(&mad, MFHCA_SMP_HOP_COUNT, 1);
	send_mad(&a, mad, MFHCA_PERMISSIVE_LID);
	got = take_mad(&a);
	assert_true(MFHCA_GET(&got, MFHCA_SMP_RETURNING));
	assert_int_equal(MFHCA_GET(&got, MFHCA_NODE_PORTS), 2 * CARD_PORTS);

	MFHCA_SET(&mad, MFHCA_SMP_HOP_COUNT, 2);
	((__u8 *)MFHCA_AT(&mad, MFHCA_SMP_INITIAL_PATH))[2] = FAR_CABLE;
	send_mad(&a, mad, MFHCA_PERMISSIVE_LID);
	got = take_mad(&b);
	assert_int_equal(MFHCA_GET(&got, MFHCA_SMP_HOP_POINTER), 2);
	MFHCA_SET(&got, MFHCA_SMP_RETURNING, 1);
	send_mad(&b, got, MFHCA_PERMISSIVE_LID);
	got = take_mad(&a);
	assert_int_equal(MFHCA_GET(&got, MFHCA_SMP_HOP_POINTER), 1);

	MFHCA_SET(&mad, MFHCA_SMP_HOP_POINTER, 3);
	send_mad(&a, mad, MFHCA_PERMISSIVE_LID);
	expect_no_cqe(&a);
	expect_no_cqe(&b);
}

static void packets_follow_the_linear_table(void **state)
{
	struct mfhca_smp table = ask(GET(MFHCA_ATTR_LINEAR_TABLE, 0));

	assert_int_equal(data_of(&table)[FAR_CABLE], FAR_CABLE);
	send_mad(&a, table, FAR_CABLE);
	take_mad(&b);

	MFHCA_SET(&table, MFHCA_SMP_METHOD, MFHCA_SMP_SET);
	data_of(&table)[FAR_CABLE] = CARD_NO_ROUTE;
	ask(table);
	send_mad(&a, table, FAR_CABLE);
	expect_no_cqe(&b);
	ask_for(GET(MFHCA_ATTR_LINEAR_TABLE,
		    MFHCA_FIRST_MULTICAST_LID / MFHCA_SMP_DATA_SIZE),
		MFHCA_SMP_BAD_VALUE);
}

static void the_multicast_table_keeps_each_half_of_a_mask(void **state)
{
	struct mfhca_smp mad = SET(MFHCA_ATTR_MULTICAST_TABLE, 1);

	data_of(&mad)[3] = 1 << FAR_CABLE;
	ask(mad);
	MFHCA_SET(&mad, MFHCA_MULTICAST_POSITION, 1);
	data_of(&mad)[3] = 1;
	ask(mad);
	assert_int_equal(sw->state->multicast[33], 1 << 16 | 1 << FAR_CABLE);
	mad = ask(GET(MFHCA_ATTR_MULTICAST_TABLE, 1));
	assert_int_equal(data_of(&mad)[3], 1 << FAR_CABLE);
	ask_for(GET(MFHCA_ATTR_MULTICAST_TABLE, CARD_MULTICAST_LIDS / 32),
		MFHCA_SMP_BAD_VALUE);
}

static void set_state(enum mfhca_port_state wanted, unsigned int status)
{
	struct mfhca_smp mad = SET(MFHCA_ATTR_PORT_INFO, FAR_CABLE);

	MFHCA_SET(&mad, MFHCA_PORT_STATE, wanted);
	ask_for(mad, status);
}

static void a_port_rises_one_step_at_a_time(void **state)
{
	const struct card_port *port = &sw->state->ports[FAR_CABLE];

	set_state(MFHCA_PORT_DOWN, 0);
	assert_int_equal(port->state, MFHCA_PORT_INIT);
	assert_int_equal(b.card->state->ports[0].state, MFHCA_PORT_INIT);
	set_state(MFHCA_PORT_ACTIVE, MFHCA_SMP_BAD_VALUE);
	set_state(MFHCA_PORT_ARMED, 0);
	set_state(MFHCA_PORT_ACTIVE, 0);
	assert_int_equal(port->state, MFHCA_PORT_ACTIVE);
}

static void a_manager_gets_a_trap_when_a_link_changes(void **state)
{
	struct mfhca_smp mad = SET(MFHCA_ATTR_PORT_INFO, 0);

	MFHCA_SET(&mad, MFHCA_PORT_LID, SWITCH_LID);
	MFHCA_SET(&mad, MFHCA_PORT_SM_LID, OWN_CABLE);
	ask(mad);
	MFHCA_SET(&mad, MFHCA_PORT_LMC, 1);
	ask_for(mad, MFHCA_SMP_BAD_VALUE);

	await_mad(&a);
	port_set_link(sw, FAR_CABLE, MFHCA_PORT_DOWN);
	mad = take_mad(&a);
	assert_int_equal(MFHCA_GET(&mad, MFHCA_SMP_METHOD), MFHCA_SMP_TRAP);
	assert_int_equal(MFHCA_GET(&mad, MFHCA_NOTICE_SWITCH_LID), SWITCH_LID);

	mad = ask(GET(MFHCA_ATTR_SWITCH_INFO, 0));
	assert_true(MFHCA_GET(&mad, MFHCA_SWITCH_PORT_CHANGED));
	MFHCA_SET(&mad, MFHCA_SMP_METHOD, MFHCA_SMP_SET);
	mad = ask(mad);
	assert_false(MFHCA_GET(&mad, MFHCA_SWITCH_PORT_CHANGED));
}

/* Of the packets that the switch has sent to b. */
static __u64 read_counter(__u8 method, __u16 attribute)
{
	struct mfhca_smp mad =
		request(MFHCA_CLASS_PERFORMANCE, method, attribute, 0);

	MFHCA_SET(&mad, MFHCA_COUNTERS_PORT, FAR_CABLE);
	MFHCA_SET(&mad, MFHCA_COUNTERS_SELECT, 0xffff);
	mad = ask(mad);
	return attribute == MFHCA_ATTR_COUNTERS ?
		       mfhca_from_be32(
			       MFHCA_AT(&mad, MFHCA_COUNTERS_TRAFFIC)[2]) :
		       mfhca_load64(MFHCA_AT(&mad, MFHCA_COUNTERS_TRAFFIC_64) +
				    4);
}

static void narrow_counters_stop_where_wide_ones_go_on(void **state)
{
	struct mfhca_smp mad =
		ask(request(MFHCA_CLASS_PERFORMANCE, MFHCA_SMP_GET,
			    MFHCA_ATTR_CLASS_INFO, 0));

	assert_true(MFHCA_GET(&mad, MFHCA_CLASS_INFO_WIDE_TRAFFIC));
	send_mad(&a, mad, FAR_CABLE);
	assert_int_equal(read_counter(MFHCA_SMP_GET, MFHCA_ATTR_COUNTERS), 1);

	b.qp->responder.traffic.packets[CARD_IN] += 1ULL << 32;
	assert_int_equal(read_counter(MFHCA_SMP_GET, MFHCA_ATTR_COUNTERS),
			 UINT32_MAX);
	assert_int_equal(read_counter(MFHCA_SMP_GET, MFHCA_ATTR_COUNTERS_64),
			 (1ULL << 32) + 1);
	read_counter(MFHCA_SMP_SET, MFHCA_ATTR_COUNTERS_64);
	assert_int_equal(read_counter(MFHCA_SMP_GET, MFHCA_ATTR_COUNTERS), 0);
}

static void a_packet_that_ends_inside_its_headers_fails(void **state)
{
	struct packet packet = wrap(GET(MFHCA_ATTR_NODE_INFO, 0), SWITCH_LID);

	for (size_t size = 1;
	     size < offsetof(struct packet, mad) + MFHCA_ICRC_SIZE; size++) {
		a.qp->state = MFHCA_QP_RTS;
		send_bytes(&a, &packet, size);
		expect_cqe(&a, size < MFHCA_ICRC_SIZE ? MFHCA_SYN_LOCAL_LENGTH :
							MFHCA_SYN_LOCAL_QP_OP);
		expect_no_cqe(&a);
	}
}

#define MANAGED(test) cmocka_unit_test_setup_teardown(test, set_up, rig_close)

int main(void)
{
	const struct CMUnitTest tests[] = {
		MANAGED(the_switch_describes_itself),
		MANAGED(a_directed_route_leads_to_a_card_and_back),
		MANAGED(packets_follow_the_linear_table),
		MANAGED(the_multicast_table_keeps_each_half_of_a_mask),
		MANAGED(a_port_rises_one_step_at_a_time),
		MANAGED(a_manager_gets_a_trap_when_a_link_changes),
		MANAGED(narrow_counters_stop_where_wide_ones_go_on),
		MANAGED(a_packet_that_ends_inside_its_headers_fails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

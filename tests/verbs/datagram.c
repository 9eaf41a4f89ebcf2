// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* UD, with its route headers, its keys and multicast. */
#include <netinet/ip.h>

#include "../support/verbs/fixture.h"

#define GROUP_LID 0xc001

#define IPV4_IN_GID 12

static size_t mtu_of(struct end *end)
{
	return 128 << port_of(end).active_mtu;
}

static void route_globally(struct end *from, union ibv_gid gid, uint16_t lid)
{
	struct ibv_qp_attr attr = path_to(from, from->peer);

	attr.ah_attr.dlid = lid;
	attr.ah_attr.is_global = 1;
	attr.ah_attr.grh = (struct ibv_global_route){
		.dgid = gid,
		.flow_label = 0xabcde,
		.traffic_class = 0x5c,
		.sgid_index = from->gid_index,
		.hop_limit = 9,
	};
	bring_up(from, attr, IBV_QPS_RTS);
}

/* It takes the second half of the room. */
static void assert_ipv4_header(struct end *end, const union ibv_gid *to)
{
	const struct iphdr *ip =
		(const void *)end->memory + GRH_SIZE - sizeof(*ip);

	assert_int_equal(ip->version, 4);
	assert_int_equal(ip->tos, 0x5c);
	assert_int_equal(ip->protocol, IPPROTO_UDP);
	assert_int_equal(ip->ttl, 9);
	assert_memory_equal(&ip->saddr, &end->peer->gid.raw[IPV4_IN_GID],
			    sizeof(ip->saddr));
	assert_memory_equal(&ip->daddr, &to->raw[IPV4_IN_GID],
			    sizeof(ip->daddr));
}

static void assert_route_header(struct end *end, const union ibv_gid *to)
{
	const struct ibv_grh *grh = (const void *)end->memory;

	if (is_ipv4(to)) {
		assert_ipv4_header(end, to);
		return;
	}
	assert_int_equal(be32toh(grh->version_tclass_flow), 0x65cabcde);
	assert_int_equal(grh->next_hdr, on_wire ? IPPROTO_UDP : 0x1b);
	assert_int_equal(grh->hop_limit, 9);
	assert_memory_equal(&grh->sgid, &end->peer->gid, sizeof(*to));
	assert_memory_equal(&grh->dgid, to, sizeof(*to));
}

/* The receive stays posted. */
static void expect_drop(struct work work)
{
	post_work(a, work);
	expect_sent(a, work.wr.wr_id);
	expect_no_completion(b);
}

static void datagrams_land_behind_room_for_a_route_header(void **state)
{
	pair(.type = IBV_QPT_UD);
	for (size_t size = 0, mtu = mtu_of(a); size <= mtu;
	     size = size ? size * 2 : 1) {
		enum ibv_wr_opcode opcode =
			size % 3 == 1 ? IBV_WR_SEND : IBV_WR_SEND_WITH_IMM;
		struct ibv_sge scatter[] = { sge_at(b, 9000, 30),
					     sge_at(b, 0, size + 10) };
		struct work work = work_for(a, opcode, 1, 0, size);

		work.wr.send_flags |= size == INLINE_SIZE ? IBV_SEND_INLINE : 0;
		fill(a, 0, size, size);
		assert_int_equal(try_receive(b, 2, scatter, 2), 0);
		post_work(a, work);
		expect_done(a, 1, opcode, size);
		expect_arrival(b, 2, opcode, size, 0);
		assert_filled(b, 10, size, size);
		assert_untouched(b, 10 + size, 100);
	}
}

static void a_datagram_over_the_mtu_is_a_length_error(void **state)
{
	pair(.type = IBV_QPT_UD);
	receive(b, 1, 0, BUFFER_SIZE);
	post(a, IBV_WR_SEND, 2, 0, mtu_of(a) + 1);
	expect_send_error(a, 2, IBV_WC_LOC_LEN_ERR);
	expect_state(a, IBV_QPS_SQE);
	expect_no_completion(b);
}

static void a_datagram_that_has_nowhere_to_go_is_dropped(void **state)
{
	struct ibv_qp_attr attr;
	struct work work;

	pair(.type = IBV_QPT_UD);
	expect_drop(work_for(a, IBV_WR_SEND, 1, 0, 8));
	receive(b, 2, 0, 100);
	work = work_for(a, IBV_WR_SEND, 3, 0, 8);
	work.wr.wr.ud.remote_qpn ^= 0x800000;
	expect_drop(work);

	attr = path_to(a, b);
	mislead(&attr.ah_attr);
	bring_up(a, attr, IBV_QPS_RTS);
	expect_drop(work_for(a, IBV_WR_SEND, 4, 0, 8));
	/* A fabric has one port on the wire, and its GID is its only address.
	 */
	if (on_wire)
		return;
	/* The right card, but not the port that the QP is on. */
	attr.ah_attr.dlid = open_end(.port = 2)->lid;
	bring_up(a, attr, IBV_QPS_RTS);
	expect_drop(work_for(a, IBV_WR_SEND, 5, 0, 8));
	route_globally(a, (union ibv_gid){ .raw = { 0xfe, 0x80, [15] = 0xee } },
		       b->lid);
	expect_drop(work_for(a, IBV_WR_SEND, 6, 0, 8));
}

/* libfabric's rxd overruns its peer's receives, and then sends again. */
static void a_burst_loses_only_what_finds_no_receive(void **state)
{
	const unsigned int receives = 2, burst = 5, slot = GRH_SIZE + 8;

	pair(.type = IBV_QPT_UD);
	for (unsigned int round = 0; round < 3; round++) {
		for (unsigned int i = 0; i < receives; i++)
			receive(b, i, i * slot, slot);
		for (unsigned int i = 0; i < burst; i++) {
			fill(a, 0, 8, round * burst + i);
			post(a, IBV_WR_SEND, i, 0, 8);
			expect_sent(a, i);
		}
		for (unsigned int i = 0; i < receives; i++) {
			expect_received(b, i, 8);
			assert_filled(b, i * slot + GRH_SIZE, 8,
				      round * burst + i);
		}
		expect_no_completion(b);
	}
}

static void a_route_header_tells_the_way_back(void **state)
{
	struct ibv_wc wc = { .wc_flags = IBV_WC_GRH, .sl = SL };
	const uint8_t port = on_wire ? 1 : 2;

	a = open_end(.type = IBV_QPT_UD, .port = port);
	b = open_end(.type = IBV_QPT_UD, .device = 1, .port = port,
		     .apart = apart);
	connect_ends(a, b);
	route_globally(b, a->gid, a->lid);
	fill(b, 500, 101, 1);
	receive(a, 1, 0, 200);
	post(b, IBV_WR_SEND, 2, 500, 101);
	expect_arrival(a, 1, IBV_WR_SEND, 101, IBV_WC_GRH);
	assert_route_header(a, &a->gid);
	assert_filled(a, GRH_SIZE, 101, 1);

	assert_int_equal(ibv_destroy_ah(a->ah), 0);
	wc.slid = b->lid;
	a->ah = ibv_create_ah_from_wc(a->pd, &wc, (void *)a->memory, port);
	assert_non_null(a->ah);
	receive(b, 3, 0, 200);
	post(a, IBV_WR_SEND, 4, 0, 8);
	expect_arrival(b, 3, IBV_WR_SEND, 8, IBV_WC_GRH);
}

static void a_connection_can_be_routed_globally(void **state)
{
	open_pair();
	a->peer = b;
	b->peer = a;
	route_globally(a, b->gid, b->lid);
	route_globally(b, a->gid, a->lid);
	fill(b, 0, 3000, 1);
	post(a, IBV_WR_RDMA_READ, 1, 0, 3000);
	expect_done(a, 1, IBV_WR_RDMA_READ, 3000);
	assert_filled(a, 0, 3000, 1);
}

static void a_wrong_qkey_is_dropped_and_counted(void **state)
{
	/* As in Linux, an Ethernet port does not report the counter. */
	const uint32_t counted = !on_wire;
	uint32_t before;
	struct work work;

	pair(.type = IBV_QPT_UD);
	before = port_of(b).qkey_viol_cntr;
	receive(b, 1, 0, 100);
	work = work_for(a, IBV_WR_SEND, 2, 0, 8);
	work.wr.wr.ud.remote_qkey = QKEY + 1;
	expect_drop(work);
	assert_int_equal(port_of(b).qkey_viol_cntr, before + counted);

	/* The top bit asks for the sending QP's own key. */
	work.wr.wr.ud.remote_qkey = 0x80000000;
	post_work(a, work);
	expect_received(b, 1, 8);
	assert_int_equal(port_of(b).qkey_viol_cntr, before + counted);
}

static void a_wrong_pkey_is_dropped_and_counted(void **state)
{
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= IBV_QPT_UD; type++) {
		struct ibv_qp_attr attr;
		uint32_t before;
		__be16 pkey;

		a = open_end(.type = type);
		b = open_end(.type = type, .device = 1, .apart = apart);
		assert_int_equal(ibv_query_pkey(a->context, 1, 1, &pkey), 0);
		assert_int_equal(be16toh(pkey) & 0x7fff, 0);
		attr = path_to(a, b);
		attr.pkey_index = 1;
		attr.timeout = 8;
		attr.retry_cnt = 0;
		bring_up(a, attr, IBV_QPS_RTS);
		bring_up(b, path_to(b, a), IBV_QPS_RTS);

		before = port_of(b).bad_pkey_cntr;
		receive(b, 1, 0, 100);
		post(a, IBV_WR_SEND, 2, 0, 8);
		if (type == IBV_QPT_RC)
			expect_send_error(a, 2, IBV_WC_RETRY_EXC_ERR);
		else
			expect_sent(a, 2);
		expect_no_completion(b);
		assert_int_equal(port_of(b).bad_pkey_cntr, before + 1);
	}
}

static int attach(struct end *end, void *unused)
{
	const union ibv_gid group = group_for(end);

	return ibv_attach_mcast(end->qp, &group, GROUP_LID);
}

static int detach(struct end *end, void *unused)
{
	const union ibv_gid group = group_for(end);

	return ibv_detach_mcast(end->qp, &group, GROUP_LID);
}

/* @joined has a bit for each of the members that must get a copy. */
static void expect_copies(struct end **members, size_t count,
			  unsigned int joined)
{
	struct work work = work_for(a, IBV_WR_SEND, 1, 500, 300);
	const union ibv_gid group = group_for(a);

	work.wr.wr.ud.remote_qpn = MULTICAST_QPN;
	fill(a, 500, 300, joined);
	post_work(a, work);
	expect_sent(a, 1);
	for (size_t i = 0; i < count; i++) {
		if (joined >> i & 1) {
			expect_arrival(members[i], 2, IBV_WR_SEND, 300,
				       IBV_WC_GRH);
			assert_route_header(members[i], &group);
			assert_filled(members[i], GRH_SIZE, 300, joined);
		}
		expect_no_completion(members[i]);
	}
}

static void each_member_of_a_group_gets_one_copy(void **state)
{
	struct end *members[4];

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		members[i] = open_end(.type = IBV_QPT_UD, .device = i / 2,
				      .apart = apart && i);
		bring_up(members[i], path_to(members[i], members[0]),
			 IBV_QPS_RTS);
		for (int n = 0; n < 3; n++)
			receive(members[i], 2, 0, 400);
	}
	/* The sender is a member too, and the third joins twice. */
	a = members[0];
	route_globally(a, group_for(a), GROUP_LID);
	for (size_t i = 0; i < 4; i++)
		assert_int_equal(
			run_on(members[i < 3 ? i : 2], attach, NULL, 0), 0);
	expect_copies(members, 4, 0x7);

	assert_int_equal(ibv_destroy_qp(a->qp), EBUSY);
	assert_int_equal(detach(a, NULL), 0);
	assert_int_equal(detach(a, NULL), EINVAL);
	assert_int_equal(run_on(members[2], detach, NULL, 0), 0);
	expect_copies(members, 4, 0x2);
	assert_int_equal(run_on(members[1], detach, NULL, 0), 0);
	expect_copies(members, 4, 0);
}

static void only_datagram_qps_join_and_only_groups(void **state)
{
	union ibv_gid group;

	a = open_end();
	group = group_for(a);
	b = open_end(.type = IBV_QPT_UD);
	connect_ends(a, a);
	connect_ends(b, b);
	assert_int_equal(attach(a, NULL), EINVAL);
	assert_int_equal(ibv_attach_mcast(b->qp, &b->gid, GROUP_LID), EINVAL);
	assert_int_equal(ibv_attach_mcast(b->qp, &group, b->lid), EINVAL);
}

static void a_group_is_joined_with_one_lid(void **state)
{
	union ibv_gid group;

	a = open_end(.type = IBV_QPT_UD);
	group = group_for(a);
	connect_ends(a, a);
	assert_int_equal(attach(a, NULL), 0);
	assert_int_equal(attach(a, NULL), 0);
	assert_int_equal(ibv_attach_mcast(a->qp, &group, GROUP_LID + 1),
			 EINVAL);
	assert_int_equal(detach(a, NULL), 0);
	assert_int_equal(detach(a, NULL), EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ALSO_LOSSLESS(datagrams_land_behind_room_for_a_route_header),
		TEST(a_datagram_over_the_mtu_is_a_length_error),
		ALSO_LOSSLESS(a_datagram_that_has_nowhere_to_go_is_dropped),
		ALSO_LOSSLESS(a_burst_loses_only_what_finds_no_receive),
		ALSO_LOSSLESS(a_route_header_tells_the_way_back),
		ALSO_APART(a_connection_can_be_routed_globally),
		ALSO_LOSSLESS(a_wrong_qkey_is_dropped_and_counted),
		/* An Ethernet port has one P_Key. */
		ALSO_ON_ONE_HOST(a_wrong_pkey_is_dropped_and_counted),
		ALSO_LOSSLESS(each_member_of_a_group_gets_one_copy),
		TEST(only_datagram_qps_join_and_only_groups),
		TEST(a_group_is_joined_with_one_lid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

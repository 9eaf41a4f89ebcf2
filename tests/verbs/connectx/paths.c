// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Alternate paths, the largest MTU and requests, and multicast loopback. */
#include "../../support/verbs/fixture.h"

#define NOWHERE	  0xbeef
#define GROUP_LID 0xc002

static uint16_t second_lid(struct end *end)
{
	return open_end(.device = end->options.device, .port = 2)->lid;
}

static void load_alternate(struct end *end, enum ibv_mig_state state)
{
	struct ibv_qp_attr attr = {
		.alt_ah_attr = { .dlid = second_lid(end->peer),
				 .sl = SL,
				 .port_num = 2 },
		.alt_port_num = 2,
		.alt_timeout = 17,
		.path_mig_state = state,
	};

	assert_int_equal(try_modify(end, attr,
				    IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE),
			 0);
}

static void open_across(void)
{
	a = open_end();
	b = open_end(.device = 1, .apart = apart);
}

static void expect_migrated(void)
{
	a->lid = second_lid(a);
	b->lid = second_lid(b);
	for (int i = 0; i < 2; i++) {
		struct end *end = i ? b : a;
		struct ibv_qp_attr attr = query(end);

		assert_int_equal(attr.path_mig_state, IBV_MIG_MIGRATED);
		assert_int_equal(attr.port_num, 2);
		assert_int_equal(attr.ah_attr.dlid, end->peer->lid);
		assert_int_equal(attr.timeout, 17);
		expect_traffic(end);
	}
}

static void a_program_can_move_a_connection_to_its_other_path(void **state)
{
	struct ibv_qp_attr attr;

	open_across();
	connect_ends(a, b);
	load_alternate(a, IBV_MIG_REARM);
	load_alternate(b, IBV_MIG_REARM);
	expect_traffic(a);
	expect_traffic(b);
	attr = query(a);
	assert_int_equal(attr.path_mig_state, IBV_MIG_ARMED);
	assert_int_equal(attr.alt_port_num, 2);
	assert_int_equal(attr.alt_timeout, 17);
	assert_int_equal(attr.alt_ah_attr.dlid, second_lid(b));
	assert_int_equal(query(b).path_mig_state, IBV_MIG_ARMED);

	attr.path_mig_state = IBV_MIG_MIGRATED;
	assert_int_equal(try_modify(a, attr, IBV_QP_PATH_MIG_STATE), 0);
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_done(a, 1, IBV_WR_RDMA_WRITE, 8);
	expect_event(b, IBV_EVENT_PATH_MIG);
	expect_migrated();
}

static void a_dead_path_gives_way_to_the_other(void **state)
{
	struct ibv_qp_attr attr;

	open_across();
	attr = path_to(a, b);
	attr.ah_attr.dlid = NOWHERE;
	attr.timeout = 8;
	attr.retry_cnt = 1;
	bring_up(a, attr, IBV_QPS_RTS);
	bring_up(b, path_to(b, a), IBV_QPS_RTS);
	load_alternate(a, IBV_MIG_ARMED);
	load_alternate(b, IBV_MIG_ARMED);

	fill(a, 0, 3000, 1);
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 3000);
	expect_done(a, 1, IBV_WR_RDMA_WRITE, 3000);
	assert_filled(b, 0, 3000, 1);
	expect_event(a, IBV_EVENT_PATH_MIG);
	expect_event(b, IBV_EVENT_PATH_MIG);
	expect_migrated();
}

static void packets_can_hold_4096_bytes(void **state)
{
	struct ibv_qp_attr attr;

	open_pair();
	for (int i = 0; i < 2; i++) {
		attr = i ? path_to(a, b) : path_to(b, a);
		attr.path_mtu = IBV_MTU_4096;
		bring_up(i ? a : b, attr, IBV_QPS_RTS);
	}
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 3 * 4096);
	expect_done(a, 1, IBV_WR_RDMA_WRITE, 3 * 4096);
	assert_int_equal(query(a).sq_psn, (attr.sq_psn + 3) & 0xffffff);
}

static void adopt_new_qp(struct end *end, struct ibv_qp_cap cap, uint32_t flags)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = end->options.type,
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.cap = cap,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.pd = end->pd,
		.create_flags = flags,
	};

	adopt_qp(end, ibv_create_qp_ex(end->context, &attr));
}

static void send_in_32_pieces(size_t piece, unsigned int flags)
{
	size_t skip = a->options.type == IBV_QPT_UD ? GRH_SIZE : 0;
	struct ibv_sge gather[32], scatter[32];
	struct ibv_recv_wr *bad_receive,
		receive = { .sg_list = scatter, .num_sge = 32 };
	struct ibv_send_wr *bad, send = work_for(a, IBV_WR_SEND, 1, 0, 1).wr;

	for (size_t i = 0; i < 32; i++) {
		gather[i] = sge_at(a, i * 200, piece);
		fill(a, i * 200, piece, i + piece);
		scatter[i] = i ? sge_at(b, skip + i * 300, piece) :
				 sge_at(b, 0, skip + piece);
	}
	send.sg_list = gather;
	send.num_sge = 32;
	send.send_flags |= flags;
	assert_int_equal(ibv_post_recv(b->qp, &receive, &bad_receive), 0);
	assert_int_equal(ibv_post_send(a->qp, &send, &bad), 0);
	expect_sent(a, 1);
	expect_received(b, 0, 32 * piece);
	for (size_t i = 0; i < 32; i++)
		assert_filled(b, skip + i * 300, piece, i + piece);
}

static void a_request_can_have_32_sges_or_512_inline_bytes(void **state)
{
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= IBV_QPT_UD; type++) {
		open_pair(.type = type);
		adopt_new_qp(a, (struct ibv_qp_cap){ 2, 2, 32, 32, 512 }, 0);
		adopt_new_qp(b, (struct ibv_qp_cap){ 2, 2, 32, 32, 512 }, 0);
		connect_ends(a, b);
		for (size_t piece = 1; piece <= 16; piece++) {
			send_in_32_pieces(piece, IBV_SEND_INLINE);
			send_in_32_pieces(piece * 7, 0);
		}
	}
}

static void a_member_can_block_its_own_multicasts(void **state)
{
	static const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = 2 } };

	open_pair(.type = IBV_QPT_UD);
	adopt_new_qp(a, a->cap, IBV_QP_CREATE_BLOCK_SELF_MCAST_LB);
	for (int i = 0; i < 2; i++) {
		struct end *end = i ? b : a;
		struct ibv_qp_attr attr = path_to(end, b);

		attr.ah_attr.dlid = GROUP_LID;
		attr.ah_attr.is_global = 1;
		attr.ah_attr.grh.dgid = group;
		bring_up(end, attr, IBV_QPS_RTS);
		assert_int_equal(ibv_attach_mcast(end->qp, &group, GROUP_LID),
				 0);
		receive(end, 1, 0, 100);
		receive(end, 2, 0, 100);
	}
	for (int i = 0; i < 2; i++) {
		struct end *sender = i ? b : a;
		struct work work = work_for(sender, IBV_WR_SEND, 3, 0, 8);

		work.wr.wr.ud.remote_qpn = 0xffffff;
		post_work(sender, work);
		expect_sent(sender, 3);
		b->peer = sender;
		expect_arrival(b, 1 + i, IBV_WR_SEND, 8, IBV_WC_GRH);
		if (sender == b)
			expect_arrival(a, 1, IBV_WR_SEND, 8, IBV_WC_GRH);
		expect_no_completion(a);
	}
	assert_int_equal(ibv_detach_mcast(a->qp, &group, GROUP_LID), 0);
	assert_int_equal(ibv_detach_mcast(b->qp, &group, GROUP_LID), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		/* These two need a second port, and a wire has one. */
		ALSO_ON_ONE_HOST(
			a_program_can_move_a_connection_to_its_other_path),
		ALSO_ON_ONE_HOST(a_dead_path_gives_way_to_the_other),
		TEST(packets_can_hold_4096_bytes),
		TEST(a_request_can_have_32_sges_or_512_inline_bytes),
		TEST(a_member_can_block_its_own_multicasts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

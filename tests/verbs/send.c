// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* SEND on the connected transports. */
#include "../support/verbs/fixture.h"

#define MIB (1 << 20)

static void send_one(enum ibv_wr_opcode opcode, size_t size)
{
	fill(a, 1, size, size);
	memset(b->memory, 0, size + 64);
	receive(b, size, 3, size + 8);
	post(a, opcode, ~size, 1, size);
	expect_done(a, ~size, opcode, size);
	expect_arrival(b, size, opcode, size, 0);
	assert_untouched(b, 0, 3);
	assert_filled(b, 3, size, size);
	assert_untouched(b, 3 + size, 61);
}

static void messages_of_every_size_arrive_whole(void **state)
{
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= UP_TO(IBV_QPT_UC);
	     type++) {
		pair(.type = type, .size = 5 * MIB);
		for (size_t size = 1; size <= 4 * MIB && must_arrive(a, size);
		     size *= size < 65536 ? 2 : 8)
			for (size_t near = size - 1; near <= size + 1; near++)
				send_one(near % 3 ? IBV_WR_SEND :
						    IBV_WR_SEND_WITH_IMM,
					 near);
	}
}

static void an_empty_message_needs_no_buffers(void **state)
{
	struct work work;

	pair();
	for (int i = 0; i < 4; i++) {
		work = work_for(a, IBV_WR_SEND, i, 0, 0);
		work.wr.num_sge = i & 1;
		work.wr.send_flags |= i & 2 ? IBV_SEND_INLINE : 0;
		receive(b, i, 0, 0);
		post_work(a, work);
		expect_sent(a, i);
		expect_received(b, i, 0);
	}
	expect_state(a, IBV_QPS_RTS);
}

static void gather_and_scatter_lists_need_not_match(void **state)
{
	pair();
	for (size_t unit = 1; unit <= 1000; unit *= 10) {
		struct work work = work_for(a, IBV_WR_SEND, 1, 30000, 3 * unit);
		struct ibv_sge scatter[] = {
			sge_at(b, 40000, unit),
			sge_at(b, 0, 9 * unit),
			sge_at(b, 20000, 6 * unit),
			sge_at(b, 50000, unit),
		};

		work.sges[1] = sge_at(a, 0, 0);
		work.sges[2] = sge_at(a, 10000, 5 * unit);
		work.sges[3] = sge_at(a, 0, 7 * unit);
		work.wr.num_sge = 4;
		fill(a, 30000, 3 * unit, 0);
		fill(a, 10000, 5 * unit, 3 * unit);
		fill(a, 0, 7 * unit, 8 * unit);
		assert_int_equal(try_receive(b, 2, scatter, 4), 0);
		post_work(a, work);
		expect_sent(a, 1);
		expect_received(b, 2, 15 * unit);
		assert_filled(b, 40000, unit, 0);
		assert_filled(b, 0, 9 * unit, unit);
		assert_filled(b, 20000, 5 * unit, 10 * unit);
		assert_untouched(b, 20000 + 5 * unit, unit);
		assert_untouched(b, 50000, unit);
	}
}

static void inline_data_is_copied_at_once_and_needs_no_key(void **state)
{
	pair();
	for (size_t size = 1; size <= a->cap.max_inline_data; size++) {
		struct work work = work_for(a, IBV_WR_SEND, 1, 0, size / 2);

		work.sges[1] = sge_at(a, size / 2, size - size / 2);
		work.sges[0].lkey = work.sges[1].lkey = 0xbad;
		work.wr.num_sge = 2;
		work.wr.send_flags |= IBV_SEND_INLINE;
		fill(a, 0, size, size);
		post_work(a, work);
		/* With no receive yet, the message has to be sent again. */
		memset(a->memory, 0, size);
		receive(b, 2, 0, size);
		expect_sent(a, 1);
		expect_received(b, 2, size);
		assert_filled(b, 0, size, size);
	}
}

static void unsignalled_requests_are_retired_by_the_next_completion(
	void **state)
{
	pair();
	for (int lap = 0; lap < 3; lap++) {
		uint32_t depth = a->cap.max_send_wr;
		struct work work = work_for(a, IBV_WR_RDMA_WRITE, 0, 0, 8);

		work.wr.send_flags = 0;
		for (uint32_t i = 1; i < depth; i++)
			post_work(a, work);
		expect_no_completion(a);
		receive(b, lap, 0, 8);
		post(a, IBV_WR_SEND, lap, 0, 8);
		assert_int_equal(try_post(a, work), ENOMEM);
		expect_sent(a, lap);
		expect_received(b, lap, 8);
	}
}

static void a_qp_can_signal_every_request(void **state)
{
	struct work work;

	pair(.signal_all = true);
	work = work_for(a, IBV_WR_RDMA_WRITE, 7, 0, 8);
	work.wr.send_flags = 0;
	post_work(a, work);
	expect_done(a, 7, IBV_WR_RDMA_WRITE, 8);
}

static void a_long_list_of_mixed_sizes_arrives_in_order(void **state)
{
	enum {
		COUNT = 600,
		SLOT = 10000
	};
	static struct ibv_send_wr list[COUNT];
	static struct ibv_sge sges[COUNT];
	struct ibv_send_wr *bad;

	pair(.depth = COUNT, .size = COUNT * SLOT);
	for (size_t i = 0; i < COUNT; i++) {
		sges[i] = sge_at(a, i, i % 5 ? 1 + i * 7 : SLOT);
		list[i] = work_for(a, IBV_WR_SEND, i, 0, 1).wr;
		list[i].sg_list = &sges[i];
		list[i].next = i + 1 < COUNT ? &list[i + 1] : NULL;
		receive(b, i, i * SLOT, SLOT);
	}
	fill(a, 0, COUNT + SLOT, 0);
	assert_int_equal(ibv_post_send(a->qp, list, &bad), 0);
	/* The sender's completions must not need the receiver to poll. */
	for (size_t i = 0; i < COUNT; i++)
		expect_sent(a, i);
	for (size_t i = 0; i < COUNT; i++) {
		expect_received(b, i, sges[i].length);
		assert_filled(b, i * SLOT, sges[i].length, i);
	}
}

static void counters_wrap_at_sixteen_bits(void **state)
{
	for (int srq = 0; srq < 2; srq++) {
		pair(.srq = srq);
		for (uint64_t i = 0; i < 66000; i++) {
			receive(b, i, 0, 8);
			post(a, IBV_WR_SEND, i, 0, 8);
			expect_sent(a, i);
			expect_received(b, i, 8);
		}
	}
}

static void every_port_of_every_card_reaches_every_other(void **state)
{
	for (unsigned int route = 0; route < 16; route++) {
		enum ibv_qp_type type = IBV_QPT_RC + route % 3;

		a = open_end(.type = type, .device = route & 1,
			     .port = 1 + (route >> 1 & 1));
		b = open_end(.type = type, .device = route >> 2 & 1,
			     .port = 1 + (route >> 3), .apart = apart);
		assert_int_equal(a->lid == b->lid, route % 4 == route / 4);
		connect_ends(a, b);
		expect_traffic(a);
		expect_traffic(b);
	}
}

static void a_qp_can_talk_to_itself(void **state)
{
	a = open_end();
	connect_ends(a, a);
	expect_traffic(a);
}

static void uc_drops_what_finds_no_receive_and_carries_on(void **state)
{
	pair(.type = IBV_QPT_UC);
	post(a, IBV_WR_SEND, 1, 0, 3000);
	expect_sent(a, 1);
	expect_no_completion(b);
	expect_traffic(a);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ALSO_APART(messages_of_every_size_arrive_whole),
		ALSO_APART(an_empty_message_needs_no_buffers),
		ALSO_APART(gather_and_scatter_lists_need_not_match),
		ALSO_APART(inline_data_is_copied_at_once_and_needs_no_key),
		ALSO_APART(
			unsignalled_requests_are_retired_by_the_next_completion),
		TEST(a_qp_can_signal_every_request),
		ALSO_APART(a_long_list_of_mixed_sizes_arrives_in_order),
		TEST(counters_wrap_at_sixteen_bits),
		/* A fabric has one port on the wire. */
		ALSO_ON_ONE_HOST(every_port_of_every_card_reaches_every_other),
		TEST(a_qp_can_talk_to_itself),
		ALSO_LOSSLESS(uc_drops_what_finds_no_receive_and_carries_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

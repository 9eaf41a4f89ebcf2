// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* WRITE, READ and atomics. The peer calls no verbs unless it has a receive. */
#include "../support/verbs/fixture.h"

#define MIB (1 << 20)

static const size_t sizes[] = { 1, 8, 1023, 1024, 1025, 4097, 65536, 3 * MIB };

static uint64_t *word_at(struct end *end, size_t offset)
{
	return (uint64_t *)(end->memory + offset);
}

static void move_data(enum ibv_wr_opcode opcode, struct end *from,
		      struct end *to)
{
	for (size_t i = 0; i < ARRAY_SIZE(sizes) && must_arrive(a, sizes[i]);
	     i++) {
		fill(from, 0, sizes[i] + 64, i);
		memset(to->memory, 0, sizes[i] + 64);
		post(a, opcode, i, 5, sizes[i]);
		expect_done(a, i, opcode, sizes[i]);
		assert_untouched(to, 0, 5);
		assert_filled(to, 5, sizes[i], i + 5);
		assert_untouched(to, 5 + sizes[i], 59);
	}
	expect_no_completion(b);
}

static void writes_of_every_size_land_exactly(void **state)
{
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= UP_TO(IBV_QPT_UC);
	     type++) {
		pair(.size = 4 * MIB, .type = type);
		move_data(IBV_WR_RDMA_WRITE, a, b);
	}
}

static void reads_of_every_size_land_exactly(void **state)
{
	pair(.size = 4 * MIB);
	move_data(IBV_WR_RDMA_READ, b, a);
}

static void a_write_gathers_and_a_read_scatters(void **state)
{
	struct work work;

	pair();
	work = work_for(a, IBV_WR_RDMA_WRITE, 1, 9000, 3000);
	work.sges[1] = sge_at(a, 100, 2000);
	work.wr.num_sge = 2;
	fill(a, 9000, 3000, 0);
	fill(a, 100, 2000, 3000);
	post_work(a, work);
	expect_done(a, 1, IBV_WR_RDMA_WRITE, 5000);
	assert_filled(b, 9000, 5000, 0);

	work.wr.opcode = IBV_WR_RDMA_READ;
	fill(b, 9000, 5000, 7);
	post_work(a, work);
	expect_done(a, 1, IBV_WR_RDMA_READ, 5000);
	assert_filled(a, 9000, 3000, 7);
	assert_filled(a, 100, 2000, 3007);
}

static void a_write_can_be_inline(void **state)
{
	struct work work;

	pair();
	work = work_for(a, IBV_WR_RDMA_WRITE, 1, 0, INLINE_SIZE);
	work.wr.send_flags |= IBV_SEND_INLINE;
	work.sges[0].lkey = 0xbad;
	fill(a, 0, INLINE_SIZE, 1);
	post_work(a, work);
	expect_done(a, 1, IBV_WR_RDMA_WRITE, INLINE_SIZE);
	assert_filled(b, 0, INLINE_SIZE, 1);
}

static void an_empty_write_or_read_needs_no_key(void **state)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE_WITH_IMM
	};

	pair();
	receive(b, 9, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		struct work work = work_for(a, opcodes[i], i, 0, 0);

		work.wr.wr.rdma.rkey = 0;
		work.wr.wr.rdma.remote_addr = 0;
		post_work(a, work);
		expect_done(a, i, opcodes[i], 0);
	}
	expect_arrival(b, 9, IBV_WR_RDMA_WRITE_WITH_IMM, 0, 0);
	expect_state(a, IBV_QPS_RTS);
	expect_state(b, IBV_QPS_RTS);
}

static void a_write_with_immediate_uses_up_one_receive(void **state)
{
	for (int run = 0; run < 4; run++) {
		size_t size = run % 3 ? 5000 : 8;

		pair(.type = run & 1 ? UP_TO(IBV_QPT_UC) : IBV_QPT_RC,
		     .srq = run & 2);
		fill(a, 100, size, run);
		receive(b, 1, 0, 4);
		receive(b, 2, 0, 4);
		post(a, IBV_WR_RDMA_WRITE_WITH_IMM, 3, 100, size);
		expect_done(a, 3, IBV_WR_RDMA_WRITE_WITH_IMM, size);
		expect_arrival(b, 1, IBV_WR_RDMA_WRITE_WITH_IMM, size, 0);
		assert_filled(b, 100, size, run);
		assert_untouched(b, 0, 100);
		post(a, IBV_WR_SEND, 4, 0, 4);
		expect_received(b, 2, 4);
	}
}

static void a_region_is_addressed_by_its_iova(void **state)
{
	struct ibv_mr local, remote;
	struct work work;

	pair();
	/* An iova must keep the region's offset into its page. */
	local = add_region(a, .offset = 24, .length = 9000,
			   .access = FULL_ACCESS, .iova = 0x10018);
	remote = add_region(b, .offset = 8, .length = 9000,
			    .access = FULL_ACCESS, .iova = 0xfedc000000000008);
	work = work_for(a, IBV_WR_RDMA_WRITE, 1, 0, 8000);
	work.sges[0] = (struct ibv_sge){ 0x10018 + 100, 8000, local.lkey };
	work.wr.wr.rdma.remote_addr = 0xfedc000000000008 + 1000;
	work.wr.wr.rdma.rkey = remote.rkey;
	fill(a, 124, 8000, 1);
	post_work(a, work);
	expect_done(a, 1, IBV_WR_RDMA_WRITE, 8000);
	assert_filled(b, 1008, 8000, 1);

	work.sges[0] = (struct ibv_sge){ 0xfedc000000000008, 100, remote.lkey };
	assert_int_equal(try_receive(b, 2, work.sges, 1), 0);
	post(a, IBV_WR_SEND, 3, 124, 100);
	expect_received(b, 2, 100);
	assert_filled(b, 8, 100, 1);
}

static uint64_t atomic(enum ibv_wr_opcode opcode, uint64_t first, uint64_t swap)
{
	struct work work = work_for(a, opcode, 1, 64, 8);

	work.wr.wr.atomic.compare_add = first;
	work.wr.wr.atomic.swap = swap;
	post_work(a, work);
	expect_done(a, 1, opcode, 8);
	return *word_at(a, 64);
}

static void atomics_return_the_old_value_in_host_order(void **state)
{
	const uint64_t old = 0x01020304fffffffe;

	pair();
	*word_at(b, 64) = old;
	assert_int_equal(atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, 3, 0), old);
	assert_int_equal(*word_at(b, 64), old + 3);
	assert_int_equal(atomic(IBV_WR_ATOMIC_CMP_AND_SWP, old, 7), old + 3);
	assert_int_equal(*word_at(b, 64), old + 3);
	assert_int_equal(atomic(IBV_WR_ATOMIC_CMP_AND_SWP, old + 3, 7),
			 old + 3);
	assert_int_equal(atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, -8, 0), 7);
	assert_int_equal(*word_at(b, 64), UINT64_MAX);
	assert_untouched(b, 0, 64);
	assert_untouched(b, 72, 64);
}

#define ADDITIONS 5000

static int add_ones(struct end *end, void *unused)
{
	struct work work = work_for(end, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0, 8);

	work.wr.wr.atomic.compare_add = 1;
	for (int i = 0; i < ADDITIONS; i++) {
		post_work(end, work);
		expect_done(end, 1, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
		end->count += *word_at(end, 0);
	}
	return 0;
}

static void atomics_from_several_processes_do_not_interleave(void **state)
{
	struct end *target = open_end(), *adders[3];
	const uint64_t total = ARRAY_SIZE(adders) * ADDITIONS;
	uint64_t sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(adders); i++) {
		adders[i] = open_end(.apart = i, .device = i % 2);
		connect_ends(adders[i], add_qp(target));
	}
	start_on(adders[1], add_ones);
	start_on(adders[2], add_ones);
	add_ones(adders[0], NULL);
	for (size_t i = 0; i < ARRAY_SIZE(adders); i++) {
		if (i)
			finish_on(adders[i]);
		sum += adders[i]->count;
	}
	assert_int_equal(*word_at(target, 0), total);
	assert_int_equal(sum, total * (total - 1) / 2);
}

static void a_fenced_send_carries_what_the_read_before_it_fetched(void **state)
{
	struct ibv_send_wr *bad;
	struct work read, send;

	pair();
	read = work_for(a, IBV_WR_RDMA_READ, 1, 0, 20000);
	send = work_for(a, IBV_WR_SEND, 2, 0, 20000);
	read.wr.sg_list = send.wr.sg_list = read.sges;
	read.wr.next = &send.wr;
	send.wr.send_flags |= IBV_SEND_FENCE;
	fill(b, 0, 20000, 1);
	receive(b, 3, 30000, 20000);
	assert_int_equal(ibv_post_send(a->qp, &read.wr, &bad), 0);
	expect_done(a, 1, IBV_WR_RDMA_READ, 20000);
	expect_sent(a, 2);
	expect_received(b, 3, 20000);
	assert_filled(b, 30000, 20000, 1);
}

static void a_responses_lkey_is_first_used_when_it_comes(void **state)
{
	struct work work;

	pair();
	*word_at(b, 0) = 40;
	work = work_for(a, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0, 8);
	work.wr.wr.atomic.compare_add = 2;
	work.sges[0].lkey ^= 0x5500;
	post_work(a, work);
	expect_send_error(a, 1, IBV_WC_LOC_PROT_ERR);
	assert_int_equal(*word_at(b, 0), 42);
	expect_state(b, IBV_QPS_RTS);

	reconnect();
	work = work_for(a, IBV_WR_RDMA_READ, 1, 0, 8);
	work.sges[0].lkey ^= 0x5500;
	post_work(a, work);
	expect_send_error(a, 1, IBV_WC_LOC_PROT_ERR);
	expect_state(b, IBV_QPS_RTS);

	reconnect();
	assert_untouched(a, 0, 8);
	*word_at(b, 0) = 0;
	work.wr.wr.rdma.rkey ^= 0x5500;
	expect_rejection(work, IBV_WC_REM_ACCESS_ERR, IBV_EVENT_QP_ACCESS_ERR);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ALSO_APART(writes_of_every_size_land_exactly),
		ALSO_APART(reads_of_every_size_land_exactly),
		ALSO_APART(a_write_gathers_and_a_read_scatters),
		ALSO_APART(a_write_can_be_inline),
		ALSO_APART(an_empty_write_or_read_needs_no_key),
		ALSO_APART(a_write_with_immediate_uses_up_one_receive),
		ALSO_APART(a_region_is_addressed_by_its_iova),
		ALSO_APART(atomics_return_the_old_value_in_host_order),
		ALSO_APART(a_responses_lkey_is_first_used_when_it_comes),
		APART(atomics_from_several_processes_do_not_interleave),
		ALSO_APART(
			a_fenced_send_carries_what_the_read_before_it_fetched),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

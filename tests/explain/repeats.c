// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* READs and atomics that come again, as their requester has gone back. */
#include "provoke.h"

#define PSN_MASK 0xffffff
/* More than a byte can count. */
#define ADDS 300

static uint32_t first_psn;

static uint64_t word_of(struct end *end)
{
	return *(uint64_t *)end->memory;
}

static void listen_and_save(unsigned int results)
{
	struct ibv_qp_attr attr;

	open_two(IBV_QPT_RC);
	attr = path_to(b, a);
	attr.max_dest_rd_atomic = results;
	bring_up(b, attr, IBV_QPS_RTS);
	first_psn = attr.rq_psn;
}

static uint32_t psn_of(uint32_t packet)
{
	return (first_psn + packet) & PSN_MASK;
}

static void start_at(uint32_t packet)
{
	struct ibv_qp_attr attr = path_to(a, b);

	attr.sq_psn = psn_of(packet);
	attr.timeout = 8;
	attr.retry_cnt = 1;
	move_to(a, IBV_QPS_RESET);
	bring_up(a, attr, IBV_QPS_RTS);
}

static void post_add(void)
{
	struct work work = work_for(a, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0, 8);

	work.wr.wr.atomic.compare_add = 1;
	post_work(a, work);
}

static void expect_adds(uint64_t from, uint64_t to)
{
	for (uint64_t old = from; old < to; old++) {
		post_add();
		expect_done(a, 1, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
		assert_int_equal(word_of(a), old);
	}
}

static void expect_drop(uint32_t packet, uint32_t expected)
{
	expect_send_error(a, 1, IBV_WC_RETRY_EXC_ERR);
	expect_line(a, "* its PSN is %#x, but the responder expects %#x; *",
		    psn_of(packet), psn_of(expected));
	expect_state(b, IBV_QPS_RTS);
}

static void the_last_atomics_give_their_old_values_again(void **state)
{
	const int most = device_of(open_end()).orig_attr.max_qp_rd_atom;

	for (int saved = 1; saved <= most; saved *= 2) {
		listen_and_save(saved);
		start_at(0);
		expect_adds(0, ADDS);

		start_at(ADDS - saved);
		expect_adds(ADDS - saved, ADDS);
		assert_int_equal(word_of(b), ADDS);

		start_at(ADDS - saved - 1);
		post_add();
		expect_drop(ADDS - saved - 1, ADDS);
		assert_int_equal(word_of(b), ADDS);

		start_at(ADDS - 1);
		expect_adds(ADDS - 1, ADDS + 1);
		assert_int_equal(word_of(b), ADDS + 1);
	}
}

static void expect_read(size_t offset, size_t length, unsigned int seed)
{
	fill(b, offset, length, seed);
	post(a, IBV_WR_RDMA_READ, 1, offset, length);
	expect_done(a, 1, IBV_WR_RDMA_READ, length);
	assert_filled(a, offset, length, seed);
}

static void the_last_reads_are_served_again(void **state)
{
	listen_and_save(2);
	start_at(0);
	for (int i = 0; i < 3; i++)
		expect_read(0, 3 * PATH_MTU, i);

	start_at(3);
	expect_read(0, 3 * PATH_MTU, 3);
	/* As after a lost packet, only the end of the response. */
	start_at(7);
	expect_read(PATH_MTU, 2 * PATH_MTU, 4);

	start_at(0);
	post(a, IBV_WR_RDMA_READ, 1, 0, 3 * PATH_MTU);
	expect_drop(0, 9);
}

static void an_atomic_does_not_get_a_reads_result(void **state)
{
	listen_and_save(4);
	start_at(0);
	expect_read(8, 8, 1);
	start_at(0);
	post_add();
	expect_drop(0, 1);
	assert_int_equal(word_of(b), 0);
}

static void a_reset_forgets_the_results(void **state)
{
	struct ibv_qp_attr attr;

	listen_and_save(4);
	start_at(0);
	expect_adds(0, 2);
	attr = path_to(b, a);
	attr.rq_psn = psn_of(2);
	move_to(b, IBV_QPS_RESET);
	bring_up(b, attr, IBV_QPS_RTS);
	start_at(1);
	post_add();
	expect_drop(1, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(the_last_atomics_give_their_old_values_again),
		HEARD(the_last_reads_are_served_again),
		HEARD(an_atomic_does_not_get_a_reads_result),
		HEARD(a_reset_forgets_the_results),
	};

	return RUN_HEARD(tests);
}

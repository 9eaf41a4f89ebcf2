// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A network that drops every packet for a while. */
#include "../support/verbs/fixture.h"

#define LENGTH 20000
/* By how much a busy machine may make a time-out late. */
#define SLACK_MS 10000

static double timeout_ms(uint8_t timeout)
{
	return 4.096e-3 * (1 << timeout);
}

static void connect_with(struct end *from, uint8_t timeout, uint8_t retries)
{
	struct end *to = add_qp(b);
	struct ibv_qp_attr attr = path_to(from, to);

	attr.timeout = timeout;
	attr.retry_cnt = retries;
	bring_up(from, attr, IBV_QPS_RTS);
	bring_up(to, path_to(to, from), IBV_QPS_RTS);
}

static void expect_giving_up(struct end *end, enum ibv_wr_opcode opcode)
{
	const struct ibv_qp_attr attr = query(end);
	const double promised = (attr.retry_cnt + 1) * timeout_ms(attr.timeout);
	const double start = now_ms();

	post(end, opcode, 1, 0,
	     opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ? 8 : LENGTH);
	post(end, IBV_WR_RDMA_WRITE, 2, 0, 8);
	expect_send_error(end, 1, IBV_WC_RETRY_EXC_ERR);
	assert_in_range(now_ms() - start, promised, promised + SLACK_MS);
	expect_send_error(end, 2, IBV_WC_WR_FLUSH_ERR);
	expect_state(end, IBV_QPS_ERR);
	expect_state(end->peer, IBV_QPS_RTS);
}

static void a_partition_exhausts_the_retries_in_their_time(void **state)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		uint8_t timeout, retries;
		/* A peer that has answered is also probed, between timeouts. */
		bool has_talked;
	} cases[] = {
		{ IBV_WR_SEND, 15, 7, true },
		{ IBV_WR_RDMA_READ, 18, 0, true },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, 17, 1, true },
		{ IBV_WR_RDMA_WRITE, 14, 3, false },
		{ IBV_WR_SEND, 8, 7, false },
	};
	struct end *ends[ARRAY_SIZE(cases)];

	open_pair();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ends[i] = add_qp(a);
		connect_with(ends[i], cases[i].timeout, cases[i].retries);
		if (cases[i].has_talked)
			expect_traffic(ends[i]);
	}
	order_rig("cut");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		expect_giving_up(ends[i], cases[i].opcode);
	order_rig("mend");
	connect_ends(a, b);
	expect_traffic(a);
}

/* It outlasts one time-out of the eight. */
static void a_shorter_partition_only_delays(void **state)
{
	const uint8_t timeout = 18;
	struct work add;

	open_pair(.size = 4 * LENGTH);
	connect_with(a, timeout, 7);
	expect_traffic(a);
	fill(a, LENGTH, LENGTH, 1);
	fill(b, 2 * LENGTH, LENGTH, 2);
	receive(a->peer, 1, LENGTH, LENGTH);
	add = work_for(a, IBV_WR_ATOMIC_FETCH_AND_ADD, 4, 3 * LENGTH, 8);
	add.wr.wr.atomic.compare_add = 1;

	order_rig("cut");
	post(a, IBV_WR_SEND, 2, LENGTH, LENGTH);
	post(a, IBV_WR_RDMA_READ, 3, 2 * LENGTH, LENGTH);
	post_work(a, add);
	usleep(1200 * timeout_ms(timeout));
	expect_no_completion(a);
	assert_untouched(b, LENGTH, LENGTH);
	order_rig("mend");

	expect_sent(a, 2);
	expect_done(a, 3, IBV_WR_RDMA_READ, LENGTH);
	expect_done(a, 4, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	expect_received(a->peer, 1, LENGTH);
	assert_filled(b, LENGTH, LENGTH, 1);
	assert_filled(a, 2 * LENGTH, LENGTH, 2);
	assert_int_equal(*(uint64_t *)(b->memory + 3 * LENGTH), 1);
	expect_no_event(a);
	expect_no_event(b);
	expect_traffic(a);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		APART(a_partition_exhausts_the_retries_in_their_time),
		APART(a_shorter_partition_only_delays),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

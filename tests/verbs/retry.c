// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* RNR and transport retries. Times are checked only from below. */
#include "../support/verbs/fixture.h"

#define TIMEOUT	     10
#define TIMEOUT_MS   4.194
#define RNR_TIMER    18
#define RNR_TIMER_MS 5.12
#define RETRIES	     3

static struct ibv_qp_attr impatient_path(void)
{
	struct ibv_qp_attr attr = path_to(a, b);

	attr.timeout = TIMEOUT;
	attr.retry_cnt = RETRIES;
	return attr;
}

static void expect_giving_up(enum ibv_wr_opcode opcode,
			     enum ibv_wc_status status, double at_least_ms)
{
	double start = now_ms();

	fill(a, 0, 8, 1);
	post(a, opcode, 1, 0, 8);
	post(a, IBV_WR_RDMA_WRITE, 2, 0, 8);
	expect_send_error(a, 1, status);
	assert_true(now_ms() - start >= at_least_ms);
	expect_send_error(a, 2, IBV_WC_WR_FLUSH_ERR);
	expect_state(a, IBV_QPS_ERR);
	expect_no_completion(b);
}

static void expect_silence(void)
{
	expect_giving_up(IBV_WR_SEND, IBV_WC_RETRY_EXC_ERR,
			 RETRIES * TIMEOUT_MS);
	assert_untouched(b, 0, 8);
}

static void open_and_listen(void)
{
	open_pair();
	bring_up(b, path_to(b, a), IBV_QPS_RTS);
	receive(b, 3, 0, 8);
}

static void a_wrong_lid_or_qpn_exhausts_the_retries(void **state)
{
	for (int flaw = 0; flaw < 4; flaw++) {
		struct ibv_qp_attr attr;

		open_and_listen();
		attr = impatient_path();
		if (flaw == 0)
			mislead(&attr.ah_attr);
		else if (flaw == 1 && on_wire)
			attr.ah_attr.grh.dgid = a->gid;
		else if (flaw == 1)
			attr.ah_attr.dlid = open_end(.port = 2)->lid;
		else if (flaw == 2)
			attr.dest_qp_num ^= 0x800000;
		else
			attr.dest_qp_num = open_end(.type = IBV_QPT_UD)->qpn;
		bring_up(a, attr, IBV_QPS_RTS);
		expect_silence();
	}
}

/* The responder says so at once, so no time-out need pass. */
static void a_psn_from_the_future_exhausts_the_retries(void **state)
{
	struct ibv_qp_attr attr;

	open_and_listen();
	attr = impatient_path();
	attr.sq_psn = (attr.sq_psn + 100) & 0xffffff;
	bring_up(a, attr, IBV_QPS_RTS);
	expect_giving_up(IBV_WR_SEND, IBV_WC_RETRY_EXC_ERR, 0);
	assert_untouched(b, 0, 8);
}

static void a_peer_that_is_not_listening_exhausts_the_retries(void **state)
{
	for (int how = 0; how < 4; how++) {
		open_pair();
		bring_up(a, impatient_path(), IBV_QPS_RTS);
		bring_up(b, path_to(b, a), how ? IBV_QPS_RTS : IBV_QPS_INIT);
		if (how == 0)
			receive(b, 3, 0, 8);
		else if (how == 3)
			destroy_qp(b);
		else
			move_to(b, how == 1 ? IBV_QPS_ERR : IBV_QPS_RESET);
		expect_silence();
	}
}

static void a_retry_reaches_a_peer_that_comes_up_late(void **state)
{
	open_pair();
	bring_up(a, path_to(a, b), IBV_QPS_RTS);
	bring_up(b, path_to(b, a), IBV_QPS_INIT);
	receive(b, 1, 0, 8);
	post(a, IBV_WR_SEND, 2, 0, 8);
	expect_no_completion(a);
	bring_up(b, path_to(b, a), IBV_QPS_RTS);
	expect_received(b, 1, 8);
	expect_sent(a, 2);
}

static void a_time_out_of_zero_waits_for_ever(void **state)
{
	struct ibv_qp_attr attr;

	open_pair();
	attr = path_to(a, b);
	attr.timeout = 0;
	attr.retry_cnt = 0;
	bring_up(a, attr, IBV_QPS_RTS);
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_no_completion(a);
	expect_state(a, IBV_QPS_RTS);
}

static void rnr_retries_wait_as_long_as_the_responder_asks(void **state)
{
	for (int run = 0; run < 4; run++) {
		struct ibv_qp_attr attr;
		int retries = run / 2 * RETRIES;

		open_pair();
		attr = path_to(a, b);
		attr.rnr_retry = retries;
		bring_up(a, attr, IBV_QPS_RTS);
		attr = path_to(b, a);
		attr.min_rnr_timer = RNR_TIMER;
		bring_up(b, attr, IBV_QPS_RTS);
		expect_giving_up(
			run % 2 ? IBV_WR_SEND : IBV_WR_RDMA_WRITE_WITH_IMM,
			IBV_WC_RNR_RETRY_EXC_ERR, retries * RNR_TIMER_MS);
		expect_state(b, IBV_QPS_RTS);
	}
}

static void a_late_receive_lets_the_queue_go_on_in_order(void **state)
{
	pair();
	fill(a, 0, 30000, 1);
	for (size_t size = 8; size < 30000; size *= 50) {
		memset(b->memory, 0, BUFFER_SIZE);
		post(a, IBV_WR_SEND, 1, 0, size);
		post(a, IBV_WR_RDMA_WRITE, 2, 0, 8);
		/* Far over seven retries pass here: seven means no end. */
		expect_no_completion(a);
		assert_untouched(b, 0, 8);
		receive(b, 3, 100, size);
		/* The sender does not poll, so that is not what retries. */
		expect_received(b, 3, size);
		assert_filled(b, 100, size, 1);
		expect_sent(a, 1);
		expect_done(a, 2, IBV_WR_RDMA_WRITE, 8);
		assert_filled(b, 0, 8, 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ALSO_APART(a_wrong_lid_or_qpn_exhausts_the_retries),
		ALSO_APART(a_psn_from_the_future_exhausts_the_retries),
		ALSO_APART(a_peer_that_is_not_listening_exhausts_the_retries),
		ALSO_APART(a_retry_reaches_a_peer_that_comes_up_late),
		TEST(a_time_out_of_zero_waits_for_ever),
		ALSO_APART(rnr_retries_wait_as_long_as_the_responder_asks),
		ALSO_APART(a_late_receive_lets_the_queue_go_on_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

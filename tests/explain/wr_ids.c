// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Lines name a request by its wr_id, whichever process writes them. */
#include "provoke.h"

#define SEND_ID	   0xfedcba9876543210ULL
#define RECEIVE_ID 0x123456789abcULL
/* More than any of these rings has entries. */
#define ROUNDS 150

static void go_round(void)
{
	for (int i = 0; i < ROUNDS; i++)
		expect_traffic(a);
}

static void fail_a_send_at_its_receive(bool srq)
{
	a = open_end();
	b = open_end(.apart = true, .srq = srq);
	connect_ends(a, b);
	go_round();
	receive(b, RECEIVE_ID, 0, 4);
	receive(b, 1, 0, 8);
	post(a, IBV_WR_SEND, SEND_ID, 0, 8);
	expect_send_error(a, SEND_ID, IBV_WC_REM_INV_REQ_ERR);
	expect_line(b, "its receive (wr_id %#llx) fails with loc_len_err: *",
		    RECEIVE_ID);
	expect_line(a, "request %d (wr_id %#llx), a SEND, fails with *",
		    ROUNDS + 1, SEND_ID);
}

static void a_send_and_a_receive(void **state)
{
	fail_a_send_at_its_receive(false);
}

static void a_receive_of_an_srq(void **state)
{
	fail_a_send_at_its_receive(true);
}

/* Nobody polls, so the daemon runs the retries. */
static void a_line_that_the_daemon_writes(void **state)
{
	struct ibv_qp_attr attr;

	open_two(IBV_QPT_RC);
	attr = path_to(a, b);
	attr.timeout = 10;
	attr.retry_cnt = 1;
	bring_up(a, attr, IBV_QPS_RTS);
	post(a, IBV_WR_RDMA_WRITE, SEND_ID, 0, 8);
	post(a, IBV_WR_RDMA_WRITE, 2, 0, 8);
	await_line();
	expect_line(a, "request 1 (wr_id %#llx), a WRITE to * retry_exc_err *",
		    SEND_ID);
}

/* Tavor's card does not count a long chain's requests as it flushes them. */
static void a_drop_after_a_flushed_list(void **state)
{
	struct ibv_send_wr list[40], *bad;
	struct work work;

	a = open_end(.type = IBV_QPT_UD, .depth = 64);
	b = open_end(.type = IBV_QPT_UD);
	connect_ends(a, b);
	work = work_for(a, IBV_WR_SEND, 0, 0, 8);
	work.sges->lkey = 0;
	for (size_t i = 0; i < ARRAY_SIZE(list); i++) {
		list[i] = work.wr;
		list[i].wr_id = 0x100 + i;
		list[i].sg_list = work.sges;
		list[i].next = i + 1 < ARRAY_SIZE(list) ? &list[i + 1] : NULL;
	}
	assert_int_equal(ibv_post_send(a->qp, list, &bad), 0);
	for (size_t i = 0; i < ARRAY_SIZE(list); i++)
		next_completion(a, a->send_cq);
	expect_line(a, "request 1 (wr_id 0x100), a SEND, fails with *");

	expect_state(a, IBV_QPS_SQE);
	move_to(a, IBV_QPS_RTS);
	post(a, IBV_WR_SEND, SEND_ID, 0, 8);
	expect_line(a, "request * (wr_id %#llx), a UD SEND * is dropped: *",
		    SEND_ID);
}

static void a_receive_whose_region_goes(void **state)
{
	struct ibv_sge sge;

	pair();
	go_round();
	sge = sge_at(b, 0, 8);
	sge.lkey = add_region(b, .length = 8, .access = FULL_ACCESS).lkey;
	assert_int_equal(try_receive(b, RECEIVE_ID, &sge, 1), 0);
	remove_region(b);
	expect_line(b, "under a posted receive (wr_id %#llx), which *",
		    RECEIVE_ID);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(a_send_and_a_receive),
		HEARD(a_receive_of_an_srq),
		HEARD(a_line_that_the_daemon_writes),
		HEARD(a_drop_after_a_flushed_list),
		HEARD(a_receive_whose_region_goes),
	};

	return RUN_HEARD(tests);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Keys, domains, ranges and rights, and what a breach does to each side. */
#include "../support/verbs/fixture.h"

#define START  4096
#define LENGTH 8192

enum flaw {
	WRONG_KEY,
	STALE_KEY,
	OTHER_PD,
	BEFORE_START,
	PAST_END,
	NO_RIGHT,
	FLAWS
};

static const struct {
	enum ibv_wr_opcode opcode;
	unsigned int right;
} remote_operations[] = {
	{ IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE },
	{ IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ },
	{ IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC },
	{ IBV_WR_ATOMIC_CMP_AND_SWP, IBV_ACCESS_REMOTE_ATOMIC },
};

/* A range in the end's buffer that has this flaw and no other. */
static struct ibv_sge flawed(struct end *end, enum flaw flaw, uint32_t length,
			     unsigned int right)
{
	unsigned int without =
		right == IBV_ACCESS_LOCAL_WRITE ? 0 : FULL_ACCESS & ~right;
	struct ibv_mr mr =
		add_region(end, .offset = START, .length = LENGTH,
			   .access = flaw == NO_RIGHT ? without : FULL_ACCESS,
			   .in_other_pd = flaw == OTHER_PD);
	struct ibv_sge sge = sge_at(end, START, length);

	sge.lkey = right & ~IBV_ACCESS_LOCAL_WRITE ? mr.rkey : mr.lkey;
	if (flaw == WRONG_KEY)
		sge.lkey ^= 1;
	else if (flaw == STALE_KEY)
		remove_region(end);
	else if (flaw == BEFORE_START)
		sge.addr -= 8;
	else if (flaw == PAST_END)
		sge.addr += LENGTH - length + 8;
	return sge;
}

static void a_bad_remote_range_is_an_access_error_on_both_sides(void **state)
{
	pair();
	for (size_t i = 0; i < ARRAY_SIZE(remote_operations); i++) {
		for (enum flaw flaw = 0; flaw < FLAWS; flaw++) {
			enum ibv_wr_opcode opcode = remote_operations[i].opcode;
			struct ibv_sge target = flawed(
				b, flaw, opcode > IBV_WR_RDMA_READ ? 8 : 16,
				remote_operations[i].right);

			expect_rejection(aimed_at(opcode, target),
					 IBV_WC_REM_ACCESS_ERR,
					 IBV_EVENT_QP_ACCESS_ERR);
			reconnect();
		}
	}
	expect_no_event(a);
	expect_no_event(b);
}

static void a_range_that_wraps_around_is_refused(void **state)
{
	pair();
	expect_rejection(aimed_at(IBV_WR_RDMA_WRITE,
				  (struct ibv_sge){ -8, 16, b->rkey }),
			 IBV_WC_REM_ACCESS_ERR, IBV_EVENT_QP_ACCESS_ERR);
}

static void what_the_responders_qp_forbids_is_an_invalid_request(void **state)
{
	pair();
	for (size_t i = 0; i < ARRAY_SIZE(remote_operations); i++) {
		struct ibv_qp_attr attr = {
			.qp_access_flags = FULL_ACCESS &
					   ~remote_operations[i].right
		};

		assert_int_equal(try_modify(b, attr, IBV_QP_ACCESS_FLAGS), 0);
		expect_rejection(work_for(a, remote_operations[i].opcode, 1, 0,
					  8),
				 IBV_WC_REM_INV_REQ_ERR, IBV_EVENT_QP_REQ_ERR);
		reconnect();
	}
}

static void a_misaligned_atomic_is_an_invalid_request(void **state)
{
	pair();
	expect_rejection(
		aimed_at(IBV_WR_ATOMIC_FETCH_AND_ADD,
			 (struct ibv_sge){ b->address + 4, 8, b->rkey }),
		IBV_WC_REM_INV_REQ_ERR, IBV_EVENT_QP_REQ_ERR);
}

static void a_bad_gather_entry_fails_the_sender_alone(void **state)
{
	pair();
	for (int run = 0; run < 2 * NO_RIGHT; run++) {
		struct work work = work_for(
			a, run % 2 ? IBV_WR_SEND : IBV_WR_RDMA_WRITE, 1, 0, 8);

		work.sges[1] = flawed(a, run / 2, 16, 0);
		work.wr.num_sge = 2;
		/* An error is reported even if no completion was asked for. */
		work.wr.send_flags = 0;
		receive(b, 2, 0, 100);
		post_work(a, work);
		post(a, IBV_WR_SEND, 3, 0, 8);
		expect_send_error(a, 1, IBV_WC_LOC_PROT_ERR);
		expect_send_error(a, 3, IBV_WC_WR_FLUSH_ERR);
		expect_state(a, IBV_QPS_ERR);
		expect_state(b, IBV_QPS_RTS);
		expect_no_completion(b);
		reconnect();
	}
	expect_no_event(a);
}

static void what_is_fetched_needs_a_writable_place(void **state)
{
	pair();
	for (int run = 0; run < 2 * FLAWS; run++) {
		struct work work = work_for(a,
					    run % 2 ?
						    IBV_WR_RDMA_READ :
						    IBV_WR_ATOMIC_FETCH_AND_ADD,
					    1, 0, 8);

		fill(b, 0, 8, 1);
		work.sges[0] = flawed(a, run / 2, 8, IBV_ACCESS_LOCAL_WRITE);
		post_work(a, work);
		expect_send_error(a, 1, IBV_WC_LOC_PROT_ERR);
		assert_untouched(a, 0, BUFFER_SIZE);
		reconnect();
	}
}

static void sending_needs_no_rights(void **state)
{
	struct work work;

	pair();
	work = work_for(a, IBV_WR_RDMA_WRITE, 1, START, LENGTH);
	work.sges[0] = flawed(a, NO_RIGHT, LENGTH, IBV_ACCESS_LOCAL_WRITE);
	fill(a, START, LENGTH, 1);
	post_work(a, work);
	expect_done(a, 1, IBV_WR_RDMA_WRITE, LENGTH);
	assert_filled(b, START, LENGTH, 1);
}

static void a_bad_scatter_entry_fails_both_sides(void **state)
{
	pair();
	fill(a, 0, LENGTH, 1);
	for (int run = 0; run < 2 * FLAWS; run++) {
		uint32_t length = run % 2 ? LENGTH : 16;
		struct ibv_sge sge =
			flawed(b, run / 2, length, IBV_ACCESS_LOCAL_WRITE);

		assert_int_equal(try_receive(b, 1, &sge, 1), 0);
		receive(b, 2, 0, 8);
		post(a, IBV_WR_SEND, 3, 0, length);
		expect_send_error(a, 3, IBV_WC_REM_OP_ERR);
		expect_receive_error(b, 1, IBV_WC_LOC_PROT_ERR);
		expect_receive_error(b, 2, IBV_WC_WR_FLUSH_ERR);
		expect_state(b, IBV_QPS_ERR);
		assert_untouched(b, 0, START);
		assert_untouched(b, START + LENGTH, START);
		reconnect();
	}
}

static void a_message_longer_than_its_receive_fails_both_sides(void **state)
{
	pair();
	fill(a, 0, BUFFER_SIZE, 1);
	for (size_t room = 0; room < 40000; room = room * 40 + 15) {
		receive(b, 1, 0, room);
		post(a, IBV_WR_SEND, 2, 0, room + 1);
		expect_send_error(a, 2, IBV_WC_REM_INV_REQ_ERR);
		expect_receive_error(b, 1, IBV_WC_LOC_LEN_ERR);
		expect_state(a, IBV_QPS_ERR);
		expect_state(b, IBV_QPS_ERR);
		assert_untouched(b, room, 100);
		reconnect();
	}
}

static void uc_drops_a_bad_write_without_a_word(void **state)
{
	pair(.type = IBV_QPT_UC);
	fill(a, 0, 16, 1);
	for (enum flaw flaw = 0; flaw < FLAWS; flaw++) {
		post_work(a, aimed_at(IBV_WR_RDMA_WRITE,
				      flawed(b, flaw, 16,
					     IBV_ACCESS_REMOTE_WRITE)));
		expect_done(a, 1, IBV_WR_RDMA_WRITE, 16);
	}
	expect_no_completion(b);
	assert_untouched(b, 0, BUFFER_SIZE);
	expect_traffic(a);
}

static void only_the_receiver_learns_of_a_long_uc_message(void **state)
{
	pair(.type = IBV_QPT_UC);
	receive(b, 1, 0, 100);
	post(a, IBV_WR_SEND, 2, 0, 101);
	expect_sent(a, 2);
	expect_receive_error(b, 1, IBV_WC_LOC_LEN_ERR);
	expect_state(a, IBV_QPS_RTS);
}

static void a_long_datagram_is_dropped_and_leaves_the_receive(void **state)
{
	for (int srq = 0; srq < 2; srq++) {
		pair(.type = IBV_QPT_UD, .srq = srq);
		fill(a, 0, 100, 1);
		receive(b, 1, 0, 100);
		post(a, IBV_WR_SEND, 2, 0, 101 - GRH_SIZE);
		expect_sent(a, 2);
		expect_no_completion(b);
		expect_state(b, IBV_QPS_RTS);
		assert_untouched(b, 0, BUFFER_SIZE);

		/* It is still there for every QP of an SRQ. */
		if (srq) {
			b = add_qp(b);
			connect_ends(a, b);
		}
		post(a, IBV_WR_SEND, 3, 0, 100 - GRH_SIZE);
		expect_received(b, 1, 100 - GRH_SIZE);
		assert_filled(b, GRH_SIZE, 100 - GRH_SIZE, 1);
	}
}

static struct work bad_write_with_immediate(enum flaw flaw, uint32_t length)
{
	return aimed_at(IBV_WR_RDMA_WRITE_WITH_IMM,
			flawed(b, flaw, length, IBV_ACCESS_REMOTE_WRITE));
}

static void a_bad_write_of_one_packet_fails_the_receive_it_takes(void **state)
{
	pair();
	for (enum flaw flaw = 0; flaw < FLAWS; flaw++) {
		receive(b, 2, 0, 0);
		receive(b, 3, 0, 0);
		post_work(a, bad_write_with_immediate(flaw, 16));
		expect_send_error(a, 1, IBV_WC_REM_ACCESS_ERR);
		expect_receive_error(b, 2, IBV_WC_LOC_ACCESS_ERR);
		expect_receive_error(b, 3, IBV_WC_WR_FLUSH_ERR);
		expect_state(b, IBV_QPS_ERR);
		reconnect();
	}
	expect_no_event(b);
}

static void a_longer_bad_write_fails_before_it_takes_a_receive(void **state)
{
	pair();
	receive(b, 2, 0, 0);
	post_work(a, bad_write_with_immediate(WRONG_KEY, LENGTH));
	expect_send_error(a, 1, IBV_WC_REM_ACCESS_ERR);
	expect_receive_error(b, 2, IBV_WC_WR_FLUSH_ERR);
	expect_event(b, IBV_EVENT_QP_ACCESS_ERR);
}

static void a_bad_write_on_uc_leaves_the_receive(void **state)
{
	pair(.type = IBV_QPT_UC);
	receive(b, 2, 0, 8);
	post_work(a, bad_write_with_immediate(WRONG_KEY, 16));
	post(a, IBV_WR_SEND, 3, 0, 8);
	expect_received(b, 2, 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ALSO_APART(a_bad_remote_range_is_an_access_error_on_both_sides),
		ALSO_APART(a_range_that_wraps_around_is_refused),
		ALSO_APART(
			what_the_responders_qp_forbids_is_an_invalid_request),
		ALSO_APART(a_misaligned_atomic_is_an_invalid_request),
		ALSO_APART(a_bad_gather_entry_fails_the_sender_alone),
		ALSO_APART(what_is_fetched_needs_a_writable_place),
		TEST(sending_needs_no_rights),
		ALSO_APART(a_bad_scatter_entry_fails_both_sides),
		ALSO_APART(a_message_longer_than_its_receive_fails_both_sides),
		ALSO_LOSSLESS(uc_drops_a_bad_write_without_a_word),
		ALSO_LOSSLESS(only_the_receiver_learns_of_a_long_uc_message),
		ALSO_LOSSLESS(
			a_long_datagram_is_dropped_and_leaves_the_receive),
		ALSO_APART(
			a_bad_write_of_one_packet_fails_the_receive_it_takes),
		ALSO_APART(a_longer_bad_write_fails_before_it_takes_a_receive),
		ALSO_LOSSLESS(a_bad_write_on_uc_leaves_the_receive),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

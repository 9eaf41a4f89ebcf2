// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Shared receive queues. */
#include "../support/verbs/fixture.h"

static int arm(struct end *end, void *limit)
{
	struct ibv_srq_attr attr = { .srq_limit = *(uint32_t *)limit };

	return ibv_modify_srq(end->srq, &attr, IBV_SRQ_LIMIT);
}

static int do_query(struct end *end, void *attr)
{
	return ibv_query_srq(end->srq, attr);
}

static struct ibv_srq_attr query_srq(struct end *end)
{
	struct ibv_srq_attr attr = {};

	assert_int_equal(ON(end, do_query, attr), 0);
	return attr;
}

/* Returns how many receives the SRQ had room for, numbered from @id. */
static uint32_t top_up(struct end *end, uint64_t id)
{
	struct ibv_sge sge = sge_at(end, 0, 100);
	uint32_t count = 0;
	int err;

	while (!(err = try_receive(end, id + count, &sge, 1)))
		count++;
	assert_int_equal(err, ENOMEM);
	return count;
}

static void send_from(struct end *sender, uint32_t length)
{
	post(sender, IBV_WR_SEND, 0, 0, length);
	expect_sent(sender, 0);
}

static void qps_take_receives_in_the_order_posted(void **state)
{
	struct end *senders[3];

	for (enum ibv_qp_type type = IBV_QPT_RC; type <= UP_TO(IBV_QPT_UD);
	     type++) {
		size_t skip = type == IBV_QPT_UD ? GRH_SIZE : 0;
		/* A datagram must fit the wire's smaller MTU. */
		size_t step = on_wire && skip ? 10 : 20;

		b = open_end(.type = type, .srq = true, .apart = apart);
		for (size_t i = 0; i < 3; i++) {
			senders[i] = open_end(.type = type, .device = i % 2);
			connect_ends(senders[i], add_qp(b));
			fill(senders[i], 0, 2000, i);
		}
		for (uint64_t id = 0; id < 100; id += 5) {
			for (uint64_t n = id; n < id + 5; n++)
				receive(b, n, n % 5 * 4096, 4096);
			for (uint64_t n = id; n < id + 5; n++)
				send_from(senders[n % 3], n * step);
			for (uint64_t n = id; n < id + 5; n++) {
				expect_received(senders[n % 3]->peer, n,
						n * step);
				assert_filled(b, n % 5 * 4096 + skip, n * step,
					      n % 3);
			}
		}
	}
}

static void receives_can_be_polled_in_any_order(void **state)
{
	struct end *senders[2];
	struct ibv_cq *first;
	uint32_t size;

	/* Two QPs on one SRQ, each with a receive CQ of its own. */
	b = open_end(.srq = true);
	first = b->recv_cq;
	for (size_t i = 0; i < 2; i++) {
		senders[i] = open_end();
		b->recv_cq = i ? b->send_cq : first;
		connect_ends(senders[i], add_qp(b));
	}
	b->recv_cq = first;

	size = top_up(b, 0);
	for (uint64_t id = 0; id < 4 * size; id += 2) {
		send_from(senders[0], 8);
		send_from(senders[1], 8);
		expect_received(senders[1]->peer, id + 1, 8);
		assert_int_equal(top_up(b, size + id), 1);
		expect_received(senders[0]->peer, id, 8);
		assert_int_equal(top_up(b, size + id + 1), 1);
	}
}

static void the_limit_fires_once_when_fewer_receives_remain(void **state)
{
	uint32_t limit = 3;

	pair(.srq = true);
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 5; i++)
			receive(b, i, 0, 8);
		assert_int_equal(ON(b, arm, limit), 0);
		assert_int_equal(query_srq(b).srq_limit, limit);
		for (int i = 0; i < 5; i++) {
			send_from(a, 8);
			if (i == 2)
				expect_event(b, IBV_EVENT_SRQ_LIMIT_REACHED);
			expect_no_event(b);
			expect_received(b, i, 8);
		}
		assert_int_equal(query_srq(b).srq_limit, 0);
	}
	limit = query_srq(b).max_wr + 1;
	assert_int_equal(ON(b, arm, limit), EINVAL);
}

static void a_qp_in_error_leaves_the_srq_to_the_others(void **state)
{
	struct end *other;

	pair(.srq = true);
	other = add_qp(a);
	connect_ends(other, add_qp(b));
	receive(b, 1, 0, 8);
	/* These wait, as there is no receive on the other side. */
	post(b, IBV_WR_SEND, 2, 0, 8);
	post(b, IBV_WR_SEND, 3, 0, 8);
	move_to(b, IBV_QPS_ERR);
	expect_event(b, IBV_EVENT_QP_LAST_WQE_REACHED);
	expect_send_error(b, 2, IBV_WC_WR_FLUSH_ERR);
	expect_send_error(b, 3, IBV_WC_WR_FLUSH_ERR);
	move_to(b, IBV_QPS_ERR);
	expect_no_event(b);
	expect_no_completion(b);

	send_from(other, 8);
	expect_received(other->peer, 1, 8);
}

static void a_failed_receive_takes_one_wqe_and_ends_its_qp(void **state)
{
	pair(.srq = true);
	top_up(b, 0);
	post(a, IBV_WR_SEND, 1, 0, 101);
	expect_send_error(a, 1, IBV_WC_REM_INV_REQ_ERR);
	expect_receive_error(b, 0, IBV_WC_LOC_LEN_ERR);
	expect_event(b, IBV_EVENT_QP_LAST_WQE_REACHED);
	expect_no_completion(b);
	assert_int_equal(top_up(b, 0), 1);
}

static void destroying_a_qp_returns_its_unpolled_receives(void **state)
{
	struct end *other;
	uint32_t size;

	pair(.srq = true);
	other = add_qp(a);
	connect_ends(other, add_qp(b));
	size = top_up(b, 0);
	assert_int_equal(size, query_srq(b).max_wr);
	for (int i = 0; i < 6; i++)
		send_from(i == 2 ? other : a, 8);
	destroy_qp(b);
	assert_int_equal(top_up(other->peer, size), 5);
	expect_received(other->peer, 2, 8);
	for (uint64_t id = 6; id < size + 5; id++) {
		send_from(other, 8);
		expect_received(other->peer, id, 8);
	}
}

static void a_sender_waits_for_an_empty_srq_to_be_filled(void **state)
{
	pair(.srq = true);
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_no_completion(a);
	receive(b, 2, 0, 8);
	expect_sent(a, 1);
	expect_received(b, 2, 8);
}

/* Good requests come first, as the card may then take a short cut. */
static void a_long_write_with_a_bad_key_takes_no_receive(void **state)
{
	const size_t length = 2 * PATH_MTU;
	struct work work;

	pair(.srq = true);
	for (uint64_t id = 0; id < 4; id++)
		receive(b, id, 0, 0);
	work = work_for(a, IBV_WR_RDMA_WRITE_WITH_IMM, 1, 0, length);
	for (uint64_t id = 0; id < 4; id++) {
		if (id == 3) {
			struct work bad = work;

			bad.wr.wr.rdma.remote_addr += BUFFER_SIZE;
			post_work(a, bad);
			expect_send_error(a, 1, IBV_WC_REM_ACCESS_ERR);
			reconnect();
		}
		post_work(a, work);
		expect_done(a, 1, IBV_WR_RDMA_WRITE_WITH_IMM, length);
		expect_arrival(b, id, IBV_WR_RDMA_WRITE_WITH_IMM, length, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ALSO_APART(qps_take_receives_in_the_order_posted),
		TEST(receives_can_be_polled_in_any_order),
		ALSO_APART(the_limit_fires_once_when_fewer_receives_remain),
		ALSO_APART(a_qp_in_error_leaves_the_srq_to_the_others),
		ALSO_APART(a_failed_receive_takes_one_wqe_and_ends_its_qp),
		TEST(a_long_write_with_a_bad_key_takes_no_receive),
		ALSO_APART(destroying_a_qp_returns_its_unpolled_receives),
		ALSO_APART(a_sender_waits_for_an_empty_srq_to_be_filled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

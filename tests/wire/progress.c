// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Packets are served whatever the processes of their fabric do. */
#include "../support/verbs/fixture.h"

#define ROUNDS (getenv("MFHCA_TEST_FULL") ? 200 : 10)
#define LENGTH 20000

static void write_and_read_back(struct end *end, unsigned int seed)
{
	fill(end, 0, LENGTH, seed);
	post(end, IBV_WR_RDMA_WRITE, 1, 0, LENGTH);
	expect_done(end, 1, IBV_WR_RDMA_WRITE, LENGTH);
	assert_filled(end->peer, 0, LENGTH, seed);
	memset(end->memory, 0, LENGTH);
	post(end, IBV_WR_RDMA_READ, 2, 0, LENGTH);
	expect_done(end, 2, IBV_WR_RDMA_READ, LENGTH);
	assert_filled(end, 0, LENGTH, seed);
}

/* It polls without a pause, and so takes its packets itself. */
static int write_until_told(struct end *end, void *unused)
{
	struct ibv_wc wc;

	for (; !end->stop; end->count++) {
		post(end, IBV_WR_RDMA_WRITE, 0, LENGTH, LENGTH);
		while (!ibv_poll_cq(end->send_cq, 1, &wc))
			if (end->peer->is_stopped || !end->peer->pid)
				usleep(100);
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
	}
	return 0;
}

static void await_writes(struct end *end)
{
	const double deadline = now_ms() + PATIENCE_MS;

	for (unsigned long goal = end->count + 3; end->count < goal;
	     usleep(200))
		assert_true(now_ms() < deadline);
}

static void a_target_that_has_ceased_to_poll_is_served(void **state)
{
	pair();
	for (int round = ROUNDS; round; round--) {
		write_and_read_back(a, round);
		b->stop = false;
		start_on(b, write_until_told);
		await_writes(b);
		b->stop = true;
		finish_on(b);
	}
	write_and_read_back(a, 0);
}

/* A far process, in traffic both ways with a near one that never gives up. */
static struct end *start_victim(void)
{
	struct end *victim = open_end(.apart = true);
	struct end *partner = open_end(.apart = true, .stays_near = true);

	for (int i = 0; i < 2; i++) {
		struct ibv_qp_attr attr = i ? path_to(victim, partner) :
					      path_to(partner, victim);

		attr.timeout = 20;
		bring_up(i ? victim : partner, attr, IBV_QPS_RTS);
	}
	start_on(victim, write_until_told);
	start_on(partner, write_until_told);
	return victim;
}

/* The old connection, and a new one. */
static void expect_others_to_go_on(unsigned int seed)
{
	struct end *from = add_qp(a), *to = add_qp(b);

	write_and_read_back(a, seed);
	write_and_read_back(b, seed + 1);
	connect_ends(from, to);
	expect_traffic(from);
	expect_traffic(to);
}

static int repeats(void)
{
	return getenv("MFHCA_TEST_FULL") ? 30 : 6;
}

static void a_stopped_process_holds_up_no_other(void **state)
{
	struct end *victim;

	pair();
	victim = start_victim();
	for (int round = repeats(); round; round--) {
		await_writes(victim);
		await_writes(victim->peer);
		stop_end(victim);
		expect_others_to_go_on(round);
		continue_end(victim);
	}
	victim->stop = victim->peer->stop = true;
	finish_on(victim);
	finish_on(victim->peer);
	write_and_read_back(victim, 1);
	write_and_read_back(victim->peer, 2);
}

static void a_killed_process_holds_up_no_other(void **state)
{
	pair();
	for (int round = repeats(); round; round--) {
		struct end *victim = start_victim();

		await_writes(victim);
		kill_end(victim);
		expect_others_to_go_on(round);
		kill_end(victim->peer);
	}
}

#define SENDERS 32
#define SHARE	(256 << 10)

/* Their first windows alone are five times what the socket holds. */
static void many_senders_into_one_socket_all_finish(void **state)
{
	struct end *senders[SENDERS];

	b = open_end(.apart = true, .size = SENDERS * SHARE);
	for (size_t i = 0; i < SENDERS; i++) {
		senders[i] = open_end(.size = SHARE);
		connect_ends(senders[i], add_qp(b));
		fill(senders[i], 0, SHARE, i);
	}
	order_rig("pause");
	for (size_t i = 0; i < SENDERS; i++) {
		struct work work =
			work_for(senders[i], IBV_WR_RDMA_WRITE, i, 0, SHARE);

		work.wr.wr.rdma.remote_addr += i * SHARE;
		post_work(senders[i], work);
	}
	order_rig("resume");
	for (size_t i = 0; i < SENDERS; i++) {
		expect_done(senders[i], i, IBV_WR_RDMA_WRITE, SHARE);
		assert_filled(b, i * SHARE, SHARE, i);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		APART(a_target_that_has_ceased_to_poll_is_served),
		APART(a_stopped_process_holds_up_no_other),
		APART(a_killed_process_holds_up_no_other),
		APART(many_senders_into_one_socket_all_finish),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

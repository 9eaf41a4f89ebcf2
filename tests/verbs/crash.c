// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Processes that die, stop or exec, and what the others see of it. */
#include "../support/verbs/fixture.h"

static void connect_to_a_child(void)
{
	struct ibv_qp_attr attr;

	a = open_end();
	b = open_end(.apart = true);
	attr = path_to(a, b);
	/* Across a wire, even a live peer may have to wait for a processor. */
	attr.timeout = on_wire ? 14 : 10;
	bring_up(a, attr, IBV_QPS_RTS);
	bring_up(b, path_to(b, a), IBV_QPS_RTS);
	expect_traffic(a);
}

static void a_killed_peer_exhausts_the_retries(void **state)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
	};

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		connect_to_a_child();
		receive(b, 9, 0, 8);
		kill_end(b);
		post(a, opcodes[i], 1, 0, 8);
		expect_send_error(a, 1, IBV_WC_RETRY_EXC_ERR);
		expect_state(a, IBV_QPS_ERR);
	}
}

static int become_another_program(struct end *end, void *unused)
{
	return execlp("sleep", "sleep", "600", NULL);
}

static void a_peer_that_has_execed_exhausts_the_retries(void **state)
{
	char byte;

	connect_to_a_child();
	start_on(b, become_another_program);
	assert_int_equal(read(b->socket, &byte, 1), 0);
	fill(a, 1000, 8, 1);
	post(a, IBV_WR_RDMA_WRITE, 1, 1000, 8);
	expect_send_error(a, 1, IBV_WC_RETRY_EXC_ERR);
	assert_untouched(b, 1000, 8);
	assert_true(process_state(b) && process_state(b) != 'Z');
	kill_end(b);
}

static void a_stopped_peer_can_still_be_reached(void **state)
{
	connect_to_a_child();
	receive(b, 1, 0, 8);
	stop_end(b);
	fill(a, 0, 8, 7);
	post(a, IBV_WR_SEND, 2, 0, 8);
	post(a, IBV_WR_RDMA_READ, 3, 0, 8);
	expect_sent(a, 2);
	expect_done(a, 3, IBV_WR_RDMA_READ, 8);
	assert_filled(a, 0, 8, 7);
	continue_end(b);
	expect_received(b, 1, 8);
}

#define VICTIMS	 (on_wire && !getenv("MFHCA_TEST_FULL") ? 6 : 60)
#define RECEIVES 63
#define SLOT	 16384

/* A server whose QPs share one SRQ and one CQ. */
static struct end *server, *bystander, *victim;
static bool posted[RECEIVES];

/* Both short and long ones, so that a sender can die on any path. */
static size_t length_of(unsigned long message)
{
	return message % 7 == 6 ? SLOT : 8 << message % 7;
}

static int send_until_stopped(struct end *end, void *unused)
{
	for (; !end->stop; end->count++) {
		post(end, IBV_WR_SEND, 0, end->count % 251,
		     length_of(end->count));
		expect_sent(end, 0);
	}
	return 0;
}

static struct end *start_sender(void)
{
	struct end *sender = open_end(.apart = true), *served = add_qp(server);
	struct ibv_qp_attr attr = path_to(served, sender);

	attr.min_rnr_timer = 1;
	bring_up(served, attr, IBV_QPS_RTS);
	bring_up(sender, path_to(sender, served), IBV_QPS_RTS);
	fill(sender, 0, BUFFER_SIZE, 0);
	start_on(sender, send_until_stopped);
	return sender;
}

static void post_slot(uint64_t slot)
{
	posted[slot] = true;
	receive(server, slot, slot * SLOT, SLOT);
}

/* The server's end of each connection counts the messages that it has had. */
static bool serve_one(bool repost)
{
	struct ibv_wc wc;
	struct end *served;
	int count = ibv_poll_cq(server->recv_cq, 1, &wc);

	assert_in_range(count, 0, 1);
	if (!count)
		return false;
	assert_in_range(wc.wr_id, 0, RECEIVES - 1);
	assert_true(posted[wc.wr_id]);
	posted[wc.wr_id] = false;
	served = (wc.qp_num == bystander->peer->qpn ? bystander : victim)->peer;
	assert_int_equal(wc.qp_num, served->qpn);
	if (wc.status == IBV_WC_SUCCESS) {
		assert_int_equal(wc.byte_len, length_of(served->count));
		assert_filled(server, wc.wr_id * SLOT, wc.byte_len,
			      served->count++ % 251);
	} else {
		/* Only the message that a victim died in may be cut short. */
		assert_ptr_equal(served, victim->peer);
		assert_false(atomic_exchange(&served->stop, true));
	}
	if (repost)
		post_slot(wc.wr_id);
	return true;
}

static void serve_until(struct end *sender, unsigned long count, bool repost)
{
	double deadline = now_ms() + PATIENCE_MS;

	while (sender->peer->count < count) {
		assert_true(now_ms() < deadline);
		if (!serve_one(repost))
			relax();
	}
}

/* Does what the manual asks before a QP on an SRQ is destroyed. */
static void retire_victim(void)
{
	move_to(victim->peer, IBV_QPS_ERR);
	expect_event(victim->peer, IBV_EVENT_QP_LAST_WQE_REACHED);
	serve_until(bystander, bystander->peer->count + RECEIVES + 1, true);
	/* It may have died between a message and counting it. */
	assert_in_range(victim->peer->count, victim->count, victim->count + 1);
	destroy_qp(victim->peer);
}

static void killed_senders_lose_and_repeat_no_receive(void **state)
{
	unsigned int seed = 1;

	server = open_end(.srq = true, .depth = RECEIVES,
			  .size = RECEIVES * SLOT);
	for (uint64_t slot = 0; slot < RECEIVES; slot++)
		post_slot(slot);
	bystander = start_sender();
	for (int i = 0; i < VICTIMS; i++) {
		victim = start_sender();
		serve_until(victim, 1 + rand_r(&seed) % 300, true);
		/* Leaves it receives to use, so that it dies while at work. */
		for (int n = 0; n < RECEIVES && serve_one(true); n++)
			continue;
		for (double until = now_ms() + rand_r(&seed) % 30 / 1e3;
		     now_ms() < until;)
			continue;
		kill_end(victim);
		retire_victim();
	}

	/* Every receive is still there to be used, once. */
	serve_until(bystander, bystander->peer->count + RECEIVES, false);
	assert_null(memchr(posted, true, RECEIVES));
	bystander->stop = true;
	post_slot(0);
	finish_on(bystander);
	serve_until(bystander, bystander->count, false);
	expect_no_completion(server);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		APART(a_killed_peer_exhausts_the_retries),
		APART(a_peer_that_has_execed_exhausts_the_retries),
		APART(a_stopped_peer_can_still_be_reached),
		APART(killed_senders_lose_and_repeat_no_receive),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

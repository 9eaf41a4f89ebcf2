// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What faults and pulled cables look like through verbs. */
#include "../support/verbs/fixture.h"
#include "../support/control.h"

#define SHORT_TIMEOUT 10 /* 4 ms */

static int clear_and_tear_down(void **state)
{
	mfhca("fault clear");
	return tear_down(state);
}

static void write_once(uint64_t id)
{
	post(a, IBV_WR_RDMA_WRITE, id, 0, 8);
	expect_done(a, id, IBV_WR_RDMA_WRITE, 8);
}

static void connect_impatiently(void)
{
	struct ibv_qp_attr attr = path_to(a, b);

	attr.timeout = SHORT_TIMEOUT;
	attr.retry_cnt = 1;
	bring_up(a, attr, IBV_QPS_RTS);
	bring_up(b, path_to(b, a), IBV_QPS_RTS);
}

static void a_remote_error_fails_both_ends_at_the_nth_match(void **state)
{
	pair();
	mfhca("fault add op=write,nth=3,status=rem_access_err");
	write_once(1);
	expect_traffic(a);
	write_once(1);
	fill(a, 1000, 8, 1);
	post(a, IBV_WR_RDMA_WRITE, 2, 1000, 8);
	post(a, IBV_WR_RDMA_READ, 3, 0, 8);
	expect_send_error(a, 2, IBV_WC_REM_ACCESS_ERR);
	expect_send_error(a, 3, IBV_WC_WR_FLUSH_ERR);
	expect_event(b, IBV_EVENT_QP_ACCESS_ERR);
	expect_state(a, IBV_QPS_ERR);
	expect_state(b, IBV_QPS_ERR);
	assert_untouched(b, 1000, 8);
}

static void a_local_error_spares_the_peer_and_other_qps(void **state)
{
	pair();
	mfhca("fault add qp=%u,status=loc_prot_err", a->qpn);
	expect_traffic(b);
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_send_error(a, 1, IBV_WC_LOC_PROT_ERR);
	expect_state(a, IBV_QPS_ERR);
	expect_state(b, IBV_QPS_RTS);
}

static void a_datagram_cannot_get_an_answer_but_can_be_lost(void **state)
{
	pair(.type = IBV_QPT_UD);
	mfhca("fault add status=retry_exc_err");
	mfhca("fault add every=2,drop");
	for (uint64_t id = 1; id <= 4; id++) {
		receive(b, id, 0, 100);
		post(a, IBV_WR_SEND, id, 0, id);
		expect_sent(a, id);
	}
	expect_received(b, 1, 1);
	expect_received(b, 2, 3);
	expect_no_completion(b);
}

static void a_lost_request_is_sent_again_after_its_timeout(void **state)
{
	double start;

	open_pair();
	connect_impatiently();
	mfhca("fault add drop");
	start = now_ms();
	expect_traffic(a);
	assert_true(now_ms() - start >= 4);
}

static void a_delay_keeps_the_order(void **state)
{
	double start;

	pair();
	mfhca("fault add nth=1,delay=30ms");
	start = now_ms();
	post(a, IBV_WR_RDMA_READ, 1, 0, 8);
	post(a, IBV_WR_RDMA_WRITE, 2, 0, 8);
	expect_done(a, 1, IBV_WR_RDMA_READ, 8);
	assert_true(now_ms() - start >= 30);
	expect_done(a, 2, IBV_WR_RDMA_WRITE, 8);
}

static void an_event_flushes_its_qp(void **state)
{
	pair();
	mfhca("fault add event=qp_fatal");
	receive(a, 7, 0, 8);
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_event(a, IBV_EVENT_QP_FATAL);
	expect_send_error(a, 1, IBV_WC_WR_FLUSH_ERR);
	expect_receive_error(a, 7, IBV_WC_WR_FLUSH_ERR);
}

static void a_broken_cq_takes_its_qp_along(void **state)
{
	pair();
	mfhca("fault add event=cq_err");
	post(a, IBV_WR_SEND, 1, 0, 8);
	assert_int_equal(1 << next_event(a) | 1 << next_event(a),
			 1 << IBV_EVENT_CQ_ERR | 1 << IBV_EVENT_QP_FATAL);
	expect_state(a, IBV_QPS_ERR);
}

/* A bit for each of DEPTH datagrams that arrives. */
static unsigned int survivors(struct end *from)
{
	struct end *to = from->peer;
	unsigned int arrived = 0;
	struct ibv_wc wc;

	for (unsigned int i = 0; i < DEPTH; i++) {
		receive(to, i, 0, 100);
		post(from, IBV_WR_SEND, i, 0, i);
		expect_sent(from, i);
	}
	while (ibv_poll_cq(to->recv_cq, 1, &wc) == 1)
		arrived |= 1U << (wc.byte_len - GRH_SIZE);
	return arrived;
}

static void a_seed_repeats_on_each_qp(void **state)
{
	unsigned int first;

	pair(.type = IBV_QPT_UD);
	mfhca("fault add prob=0.5,seed=1,drop");
	first = survivors(a);
	assert_in_range(__builtin_popcount(first), 2, DEPTH - 2);
	assert_int_equal(survivors(b), first);

	mfhca("fault clear");
	mfhca("fault add prob=0.5,seed=2,drop");
	pair(.type = IBV_QPT_UD);
	assert_int_not_equal(survivors(a), first);
}

static void a_command_can_fail_or_be_slow(void **state)
{
	struct ibv_cq *cq;
	double start;

	a = open_end();
	mfhca("fault add cmd=sw2hw_cq,nth=1,status=over_limit");
	mfhca("fault add cmd=sw2hw_cq,nth=2,delay=30ms");
	assert_refused(ibv_create_cq(a->context, 1, NULL, NULL, 0), ENOMEM);
	start = now_ms();
	cq = ibv_create_cq(a->context, 1, NULL, NULL, 0);
	assert_non_null(cq);
	assert_true(now_ms() - start >= 30);
	assert_int_equal(ibv_destroy_cq(cq), 0);
}

static void expect_port_event(enum ibv_event_type type,
			      enum ibv_port_state state)
{
	struct ibv_async_event event;

	assert_true(is_readable(b->context->async_fd, PATIENCE_MS));
	assert_int_equal(ibv_get_async_event(b->context, &event), 0);
	ibv_ack_async_event(&event);
	assert_int_equal(event.event_type, type);
	assert_int_equal(event.element.port_num, 1);
	assert_int_equal(port_of(b).state, state);
}

static void open_across(void)
{
	a = open_end();
	b = open_end(.device = 1);
}

static void a_pulled_cable_uses_up_the_retries(void **state)
{
	open_across();
	connect_impatiently();
	mfhca("link down 1");
	expect_port_event(IBV_EVENT_PORT_ERR, IBV_PORT_DOWN);
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_send_error(a, 1, IBV_WC_RETRY_EXC_ERR);
	mfhca("link up 1:1");
	expect_port_event(IBV_EVENT_PORT_ACTIVE, IBV_PORT_ACTIVE);
}

static void a_connection_outlasts_a_short_pull(void **state)
{
	struct ibv_qp_attr attr;

	open_across();
	attr = path_to(a, b);
	attr.timeout = 17; /* half a second */
	attr.retry_cnt = 7;
	bring_up(a, attr, IBV_QPS_RTS);
	bring_up(b, path_to(b, a), IBV_QPS_RTS);
	mfhca("link down 1");
	expect_port_event(IBV_EVENT_PORT_ERR, IBV_PORT_DOWN);
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_no_completion(a);
	mfhca("link up 1");
	expect_done(a, 1, IBV_WR_RDMA_WRITE, 8);
	expect_port_event(IBV_EVENT_PORT_ACTIVE, IBV_PORT_ACTIVE);
}

#define CASE(test)                                             \
	{                                                      \
#test, test, set_up, clear_and_tear_down, NULL \
	}
#define CASE_APART(test)                                         \
	{                                                        \
#test, test, set_up, clear_and_tear_down, &apart \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE_APART(a_remote_error_fails_both_ends_at_the_nth_match),
		CASE(a_local_error_spares_the_peer_and_other_qps),
		CASE_APART(a_datagram_cannot_get_an_answer_but_can_be_lost),
		CASE_APART(a_lost_request_is_sent_again_after_its_timeout),
		CASE(a_delay_keeps_the_order),
		CASE(an_event_flushes_its_qp),
		CASE(a_broken_cq_takes_its_qp_along),
		CASE(a_seed_repeats_on_each_qp),
		CASE(a_command_can_fail_or_be_slow),
		CASE(a_pulled_cable_uses_up_the_retries),
		CASE(a_connection_outlasts_a_short_pull),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

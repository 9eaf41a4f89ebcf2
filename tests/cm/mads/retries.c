// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Messages that are lost, repeated, late or early, and the timers for them. */
#include "rig.h"

#define SERVICE_TIMEOUT_MS 68720 /* 4.096 us times 2^24 */
#define LISTENER_WAIT_MS   250

static void expect_repeats(struct ib_mad mad, int count, unsigned long ms)
{
	while (count--) {
		wait_out(ms);
		expect_exactly(mad);
	}
}

static struct ib_mad peer_mra(const struct end *end, int subject)
{
	struct ib_mad mad =
		message(MRA, tid_of(&end->sent), PEER_ID, end->comm_id);

	put(&mad, 8, 2, subject << 14 | 24 << 3);
	return mad;
}

/* Another request of the peer's, for another of its QPs. */
static struct ib_mad nth_req(int n)
{
	struct ib_mad mad = peer_req();

	put(&mad, 0, 4, PEER_ID + n);
	put(&mad, 32, 3, PEER_QPN + n);
	return mad;
}

static struct ib_mad peer_withdrawal(void)
{
	struct ib_mad mad = message(REJ, PEER_TID, PEER_ID, 0);

	put(&mad, 8, 4, 2U << 30 | 8 << 17 | IB_CM_REJ_TIMEOUT);
	put(&mad, 12, 8, PEER_GUID);
	return mad;
}

static void a_req_is_repeated_and_then_withdrawn(void **state)
{
	expect_repeats(req_sent().sent, RETRIES, REQ_TIMEOUT_MS);
	wait_out(REQ_TIMEOUT_MS);
	expect_rej(IB_CM_REJ_TIMEOUT);
	expect_status(CMA_EVENT_UNREACHABLE, -ETIMEDOUT);
}

static void the_last_try_may_still_be_answered(void **state)
{
	struct end end = req_sent();

	expect_repeats(end.sent, RETRIES, REQ_TIMEOUT_MS);
	peer_sends(peer_rep(&end.sent));
	expect_event(CONNECT_RESPONSE);
	pass_time(10 * REQ_TIMEOUT_MS);
}

static void a_rep_is_repeated_as_the_req_asks(void **state)
{
	expect_repeats(rep_sent().sent, PEER_RETRIES, PEER_TIMEOUT_MS);
	wait_out(PEER_TIMEOUT_MS);
	expect_rej(IB_CM_REJ_TIMEOUT);
	expect_status(CMA_EVENT_UNREACHABLE, -ETIMEDOUT);
}

static void an_mra_stretches_the_wait_for_a_rep(void **state)
{
	struct end end = req_sent();

	peer_sends(peer_mra(&end, 1));
	expect_repeats(end.sent, 1, REQ_TIMEOUT_MS);
	peer_sends(peer_mra(&end, 0));
	expect_repeats(end.sent, 2, SERVICE_TIMEOUT_MS + TIMEWAIT_MS);
}

static void an_mra_stretches_the_wait_for_an_rtu(void **state)
{
	struct end end = rep_sent();

	peer_sends(peer_mra(&end, 1));
	expect_repeats(end.sent, 1, SERVICE_TIMEOUT_MS + TIMEWAIT_MS);
}

static void a_repeated_req_is_one_request(void **state)
{
	struct end end = rep_sent();

	peer_sends(peer_req());
	expect_exactly(end.sent);
	for (int i = 0; i < 2; i++)
		peer_sends(message(RTU, PEER_TID, PEER_ID, end.comm_id));
	expect_event(ESTABLISHED);
	peer_sends(peer_req());
	pass_time(10 * PEER_TIMEOUT_MS);
	expect_nothing();

	peer_sends(peer_dreq(&end));
	expect_event(DISCONNECTED);
	destroy(end.id);
	expect_mad(DREP);
	peer_sends(peer_req());
	expect_rej(IB_CM_REJ_STALE);
	wait_out(TIMEWAIT_MS);
	peer_sends(peer_req());
	expect_event(CONNECT_REQUEST);
}

static void a_lost_rej_is_sent_again(void **state)
{
	struct ib_mad rej;

	assert_int_equal(cma_reject(req_received().id, 28, "no", 2), 0);
	rej = expect_mad(REJ);
	peer_sends(peer_req());
	expect_exactly(rej);
}

static void a_repeated_rep_gets_an_mra_and_then_the_rtu(void **state)
{
	struct end end = rep_received();
	struct ib_mad mad;

	peer_sends(peer_rep(&end.sent));
	mad = expect_mad(MRA);
	assert_int_equal(mad.data[8], 1 << 6);
	assert_int_equal(cma_accept(end.id, NULL), 0);
	mad = expect_mad(RTU);
	peer_sends(peer_rep(&end.sent));
	expect_exactly(mad);
}

static void a_late_rej_of_the_req_ends_no_connection(void **state)
{
	struct end end = connected();
	struct ib_mad rej =
		message(REJ, tid_of(&end.sent), PEER_ID, end.comm_id);

	put(&rej, 10, 2, IB_CM_REJ_STALE);
	peer_sends(rej);
	qp_attr_for(end.id, IB_QPS_RTS);
}

static void a_peer_that_never_got_the_rtu_ends_the_connection(void **state)
{
	struct end end = connected();
	struct ib_mad rej = peer_withdrawal();

	put(&rej, 4, 4, end.comm_id);
	peer_sends(rej);
	expect_status(CMA_EVENT_REJECTED, IB_CM_REJ_TIMEOUT);
}

static void a_dreq_may_follow_a_lost_rtu(void **state)
{
	struct end end = rep_sent();

	peer_sends(peer_dreq(&end));
	expect_event(DISCONNECTED);
	pass_time(10 * PEER_TIMEOUT_MS);
}

static void an_unanswered_dreq_still_disconnects(void **state)
{
	assert_int_equal(cma_disconnect(connected().id), 0);
	expect_repeats(expect_mad(DREQ), RETRIES, REQ_TIMEOUT_MS);
	wait_out(REQ_TIMEOUT_MS);
	expect_status(CMA_EVENT_DISCONNECTED, -ETIMEDOUT);
	wait_out(TIMEWAIT_MS);
	expect_event(TIMEWAIT_EXIT);
}

static void a_destroyed_id_repeats_its_dreq(void **state)
{
	struct end end = connected();
	struct ib_mad dreq;

	destroy(end.id);
	dreq = expect_mad(DREQ);
	expect_repeats(dreq, 2, REQ_TIMEOUT_MS);
	/* Meanwhile the peer's QP is free for another connection. */
	connected();
	peer_sends(message(DREP, tid_of(&dreq), PEER_ID, end.comm_id));
	pass_time(10 * REQ_TIMEOUT_MS);
}

static void a_repeated_dreq_gets_the_drep_at_any_later_time(void **state)
{
	struct end end = accepted();
	struct ib_mad drep;

	peer_sends(peer_dreq(&end));
	peer_sends(peer_dreq(&end));
	expect_event(DISCONNECTED);
	expect_nothing();
	assert_int_equal(cma_disconnect(end.id), 0);
	drep = expect_mad(DREP);
	peer_sends(peer_dreq(&end));
	expect_exactly(drep);
	wait_out(TIMEWAIT_MS);
	expect_event(TIMEWAIT_EXIT);
	peer_sends(peer_dreq(&end));
	expect_exactly(drep);
	destroy(end.id);
	peer_sends(peer_dreq(&end));
	expect_exactly(drep);
}

static void dreqs_that_cross_answer_each_other(void **state)
{
	struct end end = connected();
	struct ib_mad dreq;

	assert_int_equal(cma_disconnect(end.id), 0);
	dreq = expect_mad(DREQ);
	peer_sends(peer_dreq(&end));
	expect_mad(DREP);
	expect_event(DISCONNECTED);
	peer_sends(message(DREP, tid_of(&dreq), PEER_ID, end.comm_id));
	wait_out(TIMEWAIT_MS);
	expect_event(TIMEWAIT_EXIT);
}

static void a_rep_for_a_connected_qp_is_stale(void **state)
{
	struct end older = connected(), newer = req_sent();
	struct ib_mad mad = peer_rep(&newer.sent);

	put(&mad, 0, 4, PEER_ID + 1);
	peer_sends(mad);
	expect_rej(IB_CM_REJ_STALE);
	mad = expect_mad(DREQ);
	assert_int_equal(get(&mad, 0, 4), older.comm_id);
}

static void a_sidr_req_is_repeated(void **state)
{
	struct cma_id *id =
		route_to_peer(new_id(RDMA_PS_UDP, IB_QPT_UD), AF_INET);

	assert_int_equal(cma_connect(id, &(struct ib_cm_param){}), 0);
	expect_repeats(expect_mad(SIDR_REQ), RETRIES, SIDR_TIMEOUT_MS);
	wait_out(SIDR_TIMEOUT_MS);
	expect_status(CMA_EVENT_UNREACHABLE, -ETIMEDOUT);
}

static void a_repeated_sidr_req_is_one_request(void **state)
{
	struct ib_mad answer;
	struct cma_id *id;

	listener_of(RDMA_PS_UDP, IB_QPT_UD);
	peer_sends(peer_sidr_req());
	peer_sends(peer_sidr_req());
	id = expect_event(CONNECT_REQUEST).request;
	expect_nothing();
	assert_int_equal(cma_accept(id, NULL), 0);
	answer = expect_mad(SIDR_REP);
	peer_sends(peer_sidr_req());
	expect_exactly(answer);
}

static void a_request_waits_a_little_for_a_listener(void **state)
{
	peer_sends(nth_req(1));
	wait_out(LISTENER_WAIT_MS);
	expect_rej(IB_CM_REJ_INVALID_SERVICE_ID);

	peer_sends(peer_req());
	peer_sends(nth_req(2));
	peer_sends(peer_withdrawal());
	pass_time(LISTENER_WAIT_MS);
	listener_of(RDMA_PS_TCP, IB_QPT_RC);
	assert_int_equal(expect_event(CONNECT_REQUEST).param.qp_num,
			 PEER_QPN + 2);
}

static void requests_wait_their_turn_for_room(void **state)
{
	struct cma_id *listener = listener_of(RDMA_PS_TCP, IB_QPT_RC);

	backlog = 0;
	for (int i = 0; i < 6; i++)
		peer_sends(nth_req(i % 3));
	for (int i = 0; i < 2; i++) {
		expect_nothing();
		backlog = 1;
		cma_resume_listener(listener);
		assert_int_equal(expect_event(CONNECT_REQUEST).param.qp_num,
				 PEER_QPN + i);
	}

	/* The third may be from a peer that has gone, until it comes again. */
	pass_time(REQ_TIMEOUT_MS);
	backlog = 1;
	cma_resume_listener(listener);
	expect_nothing();
	peer_sends(nth_req(2));
	expect_event(CONNECT_REQUEST);
}

/* As when a process with many connections to this same card is killed. */
static void a_burst_within_the_fabric_loses_nothing(void **state)
{
	static struct cma_id *clients[2 * MAD_QP_RECEIVES];
	const union address address = loopback(AF_INET);

	listener_of(RDMA_PS_TCP, IB_QPT_RC);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		struct ib_cm_param param = { .qp_num = 2 * i };
		struct cma_id *id = clients[i] = new_id(RDMA_PS_TCP, IB_QPT_RC);

		assert_int_equal(cma_resolve_addr(id,
						  (union address){ .ib = {} },
						  &address, 1),
				 0);
		assert_int_equal(cma_resolve_route(id), 0);
		assert_int_equal(cma_connect(id, &param), 0);
		expect_event(ADDR_RESOLVED);
		expect_event(ROUTE_RESOLVED);
		param.qp_num++;
		assert_int_equal(
			cma_accept(expect_event(CONNECT_REQUEST).request,
				   &param),
			0);
		expect_event(CONNECT_RESPONSE);
		assert_int_equal(cma_accept(id, NULL), 0);
		expect_event(ESTABLISHED);
	}
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		destroy(clients[i]);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		expect_event(DISCONNECTED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_req_is_repeated_and_then_withdrawn),
		TEST(the_last_try_may_still_be_answered),
		TEST(a_rep_is_repeated_as_the_req_asks),
		TEST(an_mra_stretches_the_wait_for_a_rep),
		TEST(an_mra_stretches_the_wait_for_an_rtu),
		TEST(a_repeated_req_is_one_request),
		TEST(a_lost_rej_is_sent_again),
		TEST(a_repeated_rep_gets_an_mra_and_then_the_rtu),
		TEST(a_late_rej_of_the_req_ends_no_connection),
		TEST(a_peer_that_never_got_the_rtu_ends_the_connection),
		TEST(a_dreq_may_follow_a_lost_rtu),
		TEST(an_unanswered_dreq_still_disconnects),
		TEST(a_destroyed_id_repeats_its_dreq),
		TEST(a_repeated_dreq_gets_the_drep_at_any_later_time),
		TEST(dreqs_that_cross_answer_each_other),
		TEST(a_rep_for_a_connected_qp_is_stale),
		TEST(a_sidr_req_is_repeated),
		TEST(a_repeated_sidr_req_is_one_request),
		TEST(a_request_waits_a_little_for_a_listener),
		TEST(requests_wait_their_turn_for_room),
		TEST(a_burst_within_the_fabric_loses_nothing),
	};

	return cmocka_run_group_tests(tests, rig_start, rig_stop);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* From a request to a connection, or to its refusal. */
#include "fixture.h"

#define REQUEST_ROOM 56
#define REPLY_ROOM   196
#define REJECT_ROOM  148

static void private_data_is_padded_with_zeros(void **state)
{
	static const size_t sizes[][2] = { { 0, 0 },
					   { 5, 9 },
					   { REQUEST_ROOM, REPLY_ROOM } };

	for (int i = 0; i < 3; i++) {
		struct pair pair = routed_pair(RDMA_PS_TCP);
		struct rdma_conn_param param = offer(sizes[i][0]);
		struct event event;

		assert_ok(rdma_connect(pair.client, &param));
		event = await(server_channel, CONNECT_REQUEST);
		assert_data(&event, sizes[i][0], REQUEST_ROOM);
		add_qp(event.id);
		param = offer(sizes[i][1]);
		assert_ok(rdma_accept(event.id, &param));
		event = await(client_channel, ESTABLISHED);
		assert_data(&event, sizes[i][1], REPLY_ROOM);
		event = await(server_channel, ESTABLISHED);
		assert_int_equal(event.conn.private_data_len, 0);
	}
}

static void oversized_private_data_is_refused(void **state)
{
	struct pair pair = routed_pair(RDMA_PS_TCP);
	struct rdma_conn_param param = offer(REQUEST_ROOM + 1);

	assert_errno(rdma_connect(pair.client, &param), EINVAL);
	param = offer(sizeof(pattern));
	assert_errno(rdma_connect(pair.client, &param), EINVAL);
	assert_ok(rdma_connect(pair.client, NULL));
	pair.server = await(server_channel, CONNECT_REQUEST).id;

	assert_errno(rdma_reject(pair.server, pattern, REJECT_ROOM + 1),
		     EINVAL);
	assert_false(has_event(client_channel, QUIET_MS));
	add_qp(pair.server);
	param = offer(REPLY_ROOM + 1);
	assert_errno(rdma_accept(pair.server, &param), EINVAL);
	await_rejection(client_channel, REJECT_BY_CONSUMER);
}

static void the_terms_reach_both_qps(void **state)
{
	struct rdma_conn_param asked = { .responder_resources = 2,
					 .initiator_depth = 4,
					 .flow_control = 1,
					 .retry_count = 5,
					 .rnr_retry_count = 200 };
	struct rdma_conn_param granted = { .responder_resources = 2,
					   .initiator_depth = 1,
					   .rnr_retry_count = 3 };
	struct pair pair = routed_pair(RDMA_PS_TCP);
	struct ibv_qp_attr client, server;
	uint8_t timeout = 21;
	struct event event;

	assert_ok(rdma_set_option(pair.client, RDMA_OPTION_ID,
				  RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1));
	assert_ok(rdma_connect(pair.client, &asked));
	event = await(server_channel, CONNECT_REQUEST);
	assert_int_equal(event.conn.qp_num, pair.client->qp->qp_num);
	assert_int_equal(event.conn.responder_resources, 4);
	assert_int_equal(event.conn.initiator_depth, 2);
	assert_int_equal(event.conn.flow_control, 1);
	assert_int_equal(event.conn.retry_count, 5);
	assert_int_equal(event.conn.rnr_retry_count, 7);

	pair.server = event.id;
	add_qp(pair.server);
	assert_ok(rdma_accept(pair.server, &granted));
	assert_false(has_event(server_channel, QUIET_MS));
	event = await(client_channel, ESTABLISHED);
	await(server_channel, ESTABLISHED);
	assert_int_equal(event.conn.qp_num, pair.server->qp->qp_num);
	assert_int_equal(event.conn.responder_resources, 1);
	assert_int_equal(event.conn.initiator_depth, 2);
	assert_int_equal(event.conn.rnr_retry_count, 3);

	client = query_qp(pair.client);
	server = query_qp(pair.server);
	assert_int_equal(client.max_rd_atomic, 2);
	assert_int_equal(client.max_dest_rd_atomic, 1);
	assert_int_equal(client.retry_cnt, 5);
	assert_int_equal(server.retry_cnt, 5);
	assert_int_equal(client.rnr_retry, 3);
	assert_int_equal(server.rnr_retry, 7);
	assert_int_equal(client.timeout, 21);
	assert_int_not_equal(server.timeout, 21);
	assert_int_equal(client.sq_psn, server.rq_psn);
	assert_int_equal(server.sq_psn, client.rq_psn);
	assert_carries(pair.client, pair.server);
	assert_carries(pair.server, pair.client);
}

static void a_rejection_carries_data(void **state)
{
	struct pair pair = requested_pair(RDMA_PS_TCP);
	struct event event;

	assert_ok(rdma_reject(pair.server, pattern, REJECT_ROOM));
	event = await_rejection(client_channel, REJECT_BY_CONSUMER);
	assert_data(&event, REJECT_ROOM, REJECT_ROOM);
	assert_errno(rdma_reject(pair.server, NULL, 0), EINVAL);
	assert_errno(rdma_accept(pair.server, NULL), EINVAL);
	assert_false(has_event(server_channel, QUIET_MS));
}

static void destroying_a_request_rejects_it(void **state)
{
	destroy(requested_pair(RDMA_PS_TCP).server);
	await_rejection(client_channel, REJECT_BY_CONSUMER);
}

static void destroying_a_listener_rejects_what_it_has_not_reported(void **state)
{
	struct pair pair = requested_pair(RDMA_PS_TCP);
	struct rdma_cm_id *late = call(address_of(pair.listener), RDMA_PS_TCP);

	assert_true(has_event(server_channel, PATIENCE_MS));
	destroy(pair.listener);
	assert_false(has_event(server_channel, 0));
	assert_ptr_equal(await_rejection(client_channel, REJECT_BY_CONSUMER).id,
			 late);
	complete_connection(&pair);
}

static void a_withdrawn_request_cannot_be_accepted(void **state)
{
	struct pair pair = requested_pair(RDMA_PS_TCP);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR };
	int mask, tries = PATIENCE_MS;

	destroy(pair.client);
	while (!rdma_init_qp_attr(pair.server, &attr, &mask) && tries--)
		usleep(1000);
	assert_errno(rdma_accept(pair.server, NULL), EINVAL);
	assert_false(has_event(server_channel, QUIET_MS));
}

static void a_reply_that_is_not_taken_is_rejected(void **state)
{
	struct pair pair = requested_pair(RDMA_PS_TCP);

	assert_ok(rdma_accept(pair.server, NULL));
	assert_true(has_event(client_channel, PATIENCE_MS));
	destroy(pair.client);
	await_rejection(server_channel, REJECT_BY_CONSUMER);
}

static void requests_beyond_the_backlog_wait(void **state)
{
	struct rdma_cm_id *listener =
		listen_on(server_address(), RDMA_PS_TCP, 1);
	struct rdma_cm_id *second;

	call(address_of(listener), RDMA_PS_TCP);
	assert_true(has_event(server_channel, PATIENCE_MS));
	second = call(address_of(listener), RDMA_PS_TCP);
	assert_false(has_event(client_channel, QUIET_MS));
	await(server_channel, CONNECT_REQUEST);
	assert_int_equal(await(server_channel, CONNECT_REQUEST).conn.qp_num,
			 second->qp->qp_num);
}

static void a_waiting_request_outlives_the_listener(void **state)
{
	struct rdma_cm_id *listener =
		listen_on(server_address(), RDMA_PS_TCP, 1);
	struct rdma_cm_id *first = call(address_of(listener), RDMA_PS_TCP);
	struct rdma_cm_id *second;

	assert_true(has_event(server_channel, PATIENCE_MS));
	second = call(address_of(listener), RDMA_PS_TCP);
	destroy(call(address_of(listener), RDMA_PS_TCP));
	assert_false(has_event(client_channel, 10 * QUIET_MS));
	destroy(listener);
	assert_ptr_equal(await_rejection(client_channel, REJECT_BY_CONSUMER).id,
			 first);
	assert_ptr_equal(await_rejection(client_channel, REJECT_NO_SERVICE).id,
			 second);
}

static void step(struct rdma_cm_id *id, struct ibv_qp *qp,
		 enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int mask;

	assert_ok(rdma_init_qp_attr(id, &attr, &mask));
	assert_int_equal(ibv_modify_qp(qp, &attr, mask), 0);
}

/* Leaves the client with the reply. Its QP is one that @owner made. */
static struct pair replied_pair(struct rdma_cm_id **owner)
{
	struct pair pair = routed_pair(RDMA_PS_TCP);
	struct rdma_conn_param param = offer(0);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR };
	int mask;

	*owner = pair.client;
	param.qp_num = pair.client->qp->qp_num;
	pair.client = route_to(address_of(pair.listener), RDMA_PS_TCP);
	assert_ok(rdma_connect(pair.client, &param));
	pair.server = await(server_channel, CONNECT_REQUEST).id;
	assert_errno(rdma_init_qp_attr(pair.client, &attr, &mask), EINVAL);
	add_qp(pair.server);
	assert_ok(rdma_accept(pair.server, NULL));
	assert_int_equal(await(client_channel, CONNECT_RESPONSE).conn.qp_num,
			 pair.server->qp->qp_num);
	return pair;
}

static void a_program_may_bring_its_own_qp(void **state)
{
	struct rdma_cm_id *owner;
	struct pair pair = replied_pair(&owner);

	step(pair.client, owner->qp, IBV_QPS_INIT);
	step(pair.client, owner->qp, IBV_QPS_RTR);
	step(pair.client, owner->qp, IBV_QPS_RTS);
	assert_false(has_event(server_channel, QUIET_MS));
	assert_ok(rdma_establish(pair.client));
	await(server_channel, ESTABLISHED);
	assert_errno(rdma_establish(pair.client), EINVAL);
	assert_carries(owner, pair.server);
	assert_carries(pair.server, owner);
}

static void a_client_may_reject_the_reply(void **state)
{
	struct rdma_cm_id *owner;
	struct event event;

	assert_ok(rdma_reject(replied_pair(&owner).client, pattern, 3));
	event = await_rejection(server_channel, REJECT_BY_CONSUMER);
	assert_data(&event, 3, REJECT_ROOM);
}

static void notify_stands_for_the_confirmation(void **state)
{
	struct rdma_cm_id *owner;
	struct pair pair = replied_pair(&owner);

	assert_errno(rdma_notify(pair.client, IBV_EVENT_COMM_EST), EINVAL);
	assert_errno(rdma_notify(pair.server, IBV_EVENT_PATH_MIG), EINVAL);
	assert_ok(rdma_notify(pair.server, IBV_EVENT_COMM_EST));
	await(server_channel, ESTABLISHED);
	assert_errno(rdma_notify(pair.server, IBV_EVENT_COMM_EST), EISCONN);
	assert_ok(rdma_establish(pair.client));
	assert_false(has_event(server_channel, QUIET_MS));
}

static void a_qp_in_two_connections_ends_both(void **state)
{
	struct pair pair = connected_pair();
	struct rdma_cm_id *again =
		route_to(address_of(pair.listener), RDMA_PS_TCP);
	struct rdma_conn_param param = { .qp_num = pair.client->qp->qp_num };
	/* An id cannot move to the server's channel if that is far. */
	struct rdma_event_channel *other =
		on_wire ? rdma_create_event_channel() : server_channel;

	assert_ok(rdma_migrate_id(pair.client, other));
	assert_ok(rdma_connect(again, &param));
	await_rejection(client_channel, REJECT_STALE);
	assert_ptr_equal(await(other, DISCONNECTED).id, pair.client);
	destroy(pair.client);
	if (on_wire)
		rdma_destroy_event_channel(other);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(private_data_is_padded_with_zeros),
		TEST(oversized_private_data_is_refused),
		TEST(the_terms_reach_both_qps),
		TEST(a_rejection_carries_data),
		TEST(destroying_a_request_rejects_it),
		TEST(destroying_a_listener_rejects_what_it_has_not_reported),
		TEST(a_withdrawn_request_cannot_be_accepted),
		TEST(a_reply_that_is_not_taken_is_rejected),
		TEST(requests_beyond_the_backlog_wait),
		TEST(a_waiting_request_outlives_the_listener),
		TEST(a_program_may_bring_its_own_qp),
		TEST(a_client_may_reject_the_reply),
		TEST(notify_stands_for_the_confirmation),
		TEST(a_qp_in_two_connections_ends_both),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

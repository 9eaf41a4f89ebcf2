// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Fault rules for connections, and a card that is removed under its ids. */
#include <arpa/inet.h>

#include "fixture.h"
#include "../support/control.h"

#define REJECT_BY_TIMEOUT 4
#define SIDR_REJECTED	  2

#define await_timeout(channel) \
	await_status(channel, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT)

static int clear_and_tear_down(void **state)
{
	mfhca("fault clear");
	return tear_down(state);
}

/* Both ends are of one process, which the rule must not count twice. */
static void the_nth_connection_is_rejected(void **state)
{
	struct pair pair;

	mfhca("fault add nth=2,reject");
	connected_pair();
	pair = routed_pair(RDMA_PS_TCP);
	assert_ok(rdma_connect(pair.client, NULL));
	await_rejection(client_channel, REJECT_BY_CONSUMER);
	assert_false(has_event(server_channel, QUIET_MS));
	assert_errno(rdma_connect(pair.client, NULL), EINVAL);
	pair = connected_pair();
	assert_carries(pair.client, pair.server);
}

static void a_connect_to_one_port_times_out(void **state)
{
	struct pair pair = routed_pair(RDMA_PS_TCP);

	mfhca("fault add port=%u,timeout,after=20ms",
	      ntohs(rdma_get_src_port(pair.listener)));
	connected_pair();
	assert_ok(rdma_connect(pair.client, NULL));
	await_timeout(client_channel);
	assert_false(has_event(server_channel, QUIET_MS));
}

static void an_id_may_go_before_its_fault(void **state)
{
	struct pair pair = routed_pair(RDMA_PS_TCP);

	mfhca("fault add timeout=1min");
	assert_ok(rdma_connect(pair.client, NULL));
	assert_false(has_event(client_channel, QUIET_MS));
	destroy(pair.client);
}

static void a_datagram_service_is_refused_or_silent(void **state)
{
	mfhca("fault add nth=1,reject");
	mfhca("fault add timeout");
	assert_ok(rdma_connect(routed_pair(RDMA_PS_UDP).client, NULL));
	await_status(client_channel, RDMA_CM_EVENT_UNREACHABLE, SIDR_REJECTED);
	assert_ok(rdma_connect(routed_pair(RDMA_PS_UDP).client, NULL));
	await_timeout(client_channel);
}

static void an_accept_is_rejected_or_times_out(void **state)
{
	mfhca("fault add op=accept,nth=1,reject");
	mfhca("fault add op=accept,nth=2,timeout");
	assert_ok(rdma_accept(requested_pair(RDMA_PS_TCP).server, NULL));
	await_rejection(server_channel, REJECT_BY_CONSUMER);
	await_rejection(client_channel, REJECT_BY_CONSUMER);
	assert_ok(rdma_accept(requested_pair(RDMA_PS_TCP).server, NULL));
	await_timeout(server_channel);
	await_rejection(client_channel, REJECT_BY_TIMEOUT);
}

static void expect_disconnection(struct pair pair)
{
	await(client_channel, DISCONNECTED);
	await(server_channel, DISCONNECTED);
	assert_ok(rdma_disconnect(pair.client));
	assert_ok(rdma_disconnect(pair.server));
	destroy(pair.client);
	destroy(pair.server);
}

static void either_end_is_disconnected(void **state)
{
	mfhca("fault add op=connect,nth=1,disconnect");
	mfhca("fault add op=accept,nth=2,disconnect,after=5ms");
	expect_disconnection(connected_pair());
	expect_disconnection(connected_pair());
}

static void a_new_rule_disconnects_what_is_up(void **state)
{
	struct pair first = connected_pair(), second = connected_pair();

	mfhca("fault add reject");
	mfhca("fault add nth=2,disconnect");
	expect_disconnection(second);
	assert_carries(first.client, first.server);
}

static void a_removed_card_takes_its_ids_and_requests(void **state)
{
	struct pair pair = routed_pair(RDMA_PS_TCP);
	struct rdma_cm_id *wildcard =
		listen_on(parse_address("0.0.0.0"), RDMA_PS_TCP, 1);
	const union address dialled =
		with_port(local_address(AF_INET), rdma_get_src_port(wildcard));
	struct rdma_cm_id *caller = call(dialled, RDMA_PS_TCP);

	assert_true(has_event(server_channel, PATIENCE_MS));
	mfhca("card remove");
	assert_ptr_equal(await(server_channel, DEVICE_REMOVAL).id,
			 pair.listener);
	assert_ptr_equal(await(client_channel, DEVICE_REMOVAL).id, pair.client);
	assert_ptr_equal(await(client_channel, DEVICE_REMOVAL).id, caller);
	assert_false(has_event(server_channel, QUIET_MS));
	assert_errno(rdma_listen(pair.listener, 1), ENXIO);
	assert_errno(bind_to(new_id(client_channel, RDMA_PS_TCP),
			     local_address(AF_INET)),
		     ENODEV);
	destroy(pair.listener);
	destroy(pair.client);
	destroy(caller);

	mfhca("card add");
	pair.client = call(dialled, RDMA_PS_TCP);
	pair.server = await(server_channel, CONNECT_REQUEST).id;
	add_qp(pair.server);
	complete_connection(&pair);
	assert_carries(pair.client, pair.server);
}

static union address address_on(const char *name)
{
	union address address = { .ib = { .sib_family = AF_IB,
					  .sib_pkey = 0xffff } };
	struct ibv_device **list = ibv_get_device_list(NULL), **each = list;
	struct ibv_context *context;
	union ibv_gid gid;

	while (strcmp(ibv_get_device_name(*each), name) != 0)
		each++;
	context = ibv_open_device(*each);
	assert_ok(ibv_query_gid(context, 1, 0, &gid));
	memcpy(&address.ib.sib_addr, &gid, sizeof(gid));
	ibv_close_device(context);
	ibv_free_device_list(list);
	return address;
}

static void a_peer_on_another_card_is_disconnected(void **state)
{
	struct rdma_cm_id *client = new_id(client_channel, RDMA_PS_TCP);
	struct rdma_cm_id *listener =
		listen_on(address_on("mfhca1"), RDMA_PS_TCP, 1);
	union address from = address_on("mfhca0"), to = address_of(listener);
	struct pair pair = { listener, client, NULL };

	assert_ok(rdma_resolve_addr(client, &from.any, &to.any, PATIENCE_MS));
	await(client_channel, ADDR_RESOLVED);
	assert_ok(rdma_resolve_route(client, PATIENCE_MS));
	await(client_channel, ROUTE_RESOLVED);
	add_qp(client);
	assert_ok(rdma_connect(client, NULL));
	pair.server = await(server_channel, CONNECT_REQUEST).id;
	add_qp(pair.server);
	complete_connection(&pair);

	mfhca("card remove mfhca1");
	await(client_channel, DISCONNECTED);
	await(server_channel, DEVICE_REMOVAL);
	assert_ptr_equal(await(server_channel, DEVICE_REMOVAL).id, pair.server);
	mfhca("card add mfhca1");
}

#define RULED(test) \
	cmocka_unit_test_setup_teardown(test, set_up, clear_and_tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RULED(the_nth_connection_is_rejected),
		RULED(a_connect_to_one_port_times_out),
		RULED(an_id_may_go_before_its_fault),
		RULED(a_datagram_service_is_refused_or_silent),
		RULED(an_accept_is_rejected_or_times_out),
		RULED(either_end_is_disconnected),
		RULED(a_new_rule_disconnects_what_is_up),
		TEST(a_removed_card_takes_its_ids_and_requests),
		TEST(a_peer_on_another_card_is_disconnected),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

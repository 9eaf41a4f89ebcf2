// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Resolving addresses and routes. */
#include <ifaddrs.h>

#include "fixture.h"

#define SHORT_TIMEOUT_MS 100

static struct rdma_cm_id *resolving(union address address, int timeout_ms)
{
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_TCP);

	assert_ok(rdma_resolve_addr(id, NULL, &address.any, timeout_ms));
	return id;
}

static struct rdma_cm_id *resolved(union address address)
{
	struct rdma_cm_id *id = resolving(address, PATIENCE_MS);

	await(client_channel, ADDR_RESOLVED);
	return id;
}

static union address gid_address(void)
{
	struct rdma_cm_id *id = resolved(local_address(AF_INET));
	union address address = { .ib = {
					  .sib_family = AF_IB,
					  .sib_pkey = 0xffff,
					  .sib_sid = htobe64(RDMA_IB_IP_PS_TCP),
					  .sib_sid_mask = ~0ULL,
				  } };

	memcpy(&address.ib.sib_addr, &id->route.addr.addr.ibaddr.sgid,
	       sizeof(union ibv_gid));
	return address;
}

static void a_route_describes_the_port(void **state)
{
	for (int i = 0; i < 2; i++) {
		union address address =
			with_port(local_address(i ? AF_INET6 : AF_INET), 7);
		struct rdma_cm_id *id = route_to(address, RDMA_PS_TCP);
		const struct ibv_sa_path_rec *path = id->route.path_rec;
		const struct rdma_ib_addr *ends = &id->route.addr.addr.ibaddr;
		struct ibv_port_attr port;
		union ibv_gid gid;

		assert_same_host(rdma_get_local_addr(id), &address.any);
		assert_same_host(rdma_get_peer_addr(id), &address.any);
		assert_int_not_equal(rdma_get_src_port(id), 0);
		assert_int_equal(rdma_get_dst_port(id), 7);

		assert_ok(ibv_query_port(id->verbs, id->port_num, &port));
		assert_ok(ibv_query_gid(id->verbs, id->port_num, 0, &gid));
		if (on_ethernet(id))
			gid = mapped_gid(address);
		assert_int_equal(id->route.num_paths, 1);
		assert_memory_equal(&ends->sgid, &gid, sizeof(gid));
		assert_memory_equal(&ends->dgid, &gid, sizeof(gid));
		assert_memory_equal(&path->sgid, &gid, sizeof(gid));
		assert_memory_equal(&path->dgid, &gid, sizeof(gid));
		assert_int_equal(be16toh(path->slid), port.lid);
		assert_int_equal(be16toh(path->dlid), port.lid);
		assert_in_range(path->mtu, IBV_MTU_1024, port.max_mtu);
		assert_int_equal(path->pkey, 0xffff);
		assert_true(path->reversible);
	}
}

/* On InfiniBand both are left to the subnet administrator. */
static void options_shape_an_ethernet_path(void **state)
{
	struct rdma_cm_id *id = resolved(local_address(AF_INET));
	uint8_t tos = 0x68, timeout = 12;

	assert_ok(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos,
				  1));
	assert_ok(rdma_set_option(id, RDMA_OPTION_ID,
				  RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1));
	assert_ok(rdma_resolve_route(id, PATIENCE_MS));
	await(client_channel, ROUTE_RESOLVED);
	assert_int_equal(id->route.path_rec->traffic_class,
			 on_ethernet(id) ? tos : 0);
	assert_int_equal(id->route.path_rec->packet_life_time == timeout - 1,
			 on_ethernet(id));
	assert_int_equal(id->route.path_rec->hop_limit,
			 on_ethernet(id) ? 64 : 0);
}

static void loopback_resolves(void **state)
{
	static const char *const names[] = { "127.0.0.1", "::1", "0.0.0.0" };

	for (int i = 0; i < 3; i++) {
		struct rdma_cm_id *id =
			route_to(parse_address(names[i]), RDMA_PS_TCP);
		union address source = parse_address(names[i % 2]);

		assert_same_host(rdma_get_local_addr(id), &source.any);
	}
}

static void link_local_addresses_resolve(void **state)
{
	struct ifaddrs *all;
	int count = 0;

	assert_ok(getifaddrs(&all));
	for (struct ifaddrs *each = all; each; each = each->ifa_next) {
		union address address;

		if (!each->ifa_addr || each->ifa_addr->sa_family != AF_INET6)
			continue;
		address.ip6 = *(struct sockaddr_in6 *)each->ifa_addr;
		if (!IN6_IS_ADDR_LINKLOCAL(&address.ip6.sin6_addr))
			continue;
		call(address_of(listen_on(address, RDMA_PS_TCP, 0)),
		     RDMA_PS_TCP);
		await(server_channel, CONNECT_REQUEST);
		count++;
	}
	freeifaddrs(all);
	assert_int_not_equal(count, 0);
}

static void a_source_is_kept(void **state)
{
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_TCP);
	union address source = with_port(local_address(AF_INET), htobe16(7471));
	union address target = local_address(AF_INET);

	assert_ok(rdma_resolve_addr(id, &source.any, &target.any, PATIENCE_MS));
	await(client_channel, ADDR_RESOLVED);
	assert_int_equal(rdma_get_src_port(id), htobe16(7471));
}

static void a_silent_neighbour_times_out(void **state)
{
	struct rdma_cm_id *id = resolving(neighbour(), SHORT_TIMEOUT_MS);
	union address local = local_address(AF_INET);

	await_status(client_channel, RDMA_CM_EVENT_ADDR_ERROR, -ETIMEDOUT);
	assert_null(id->verbs);
	assert_ok(rdma_resolve_addr(id, NULL, &local.any, PATIENCE_MS));
	await(client_channel, ADDR_RESOLVED);
}

static void timeouts_come_in_their_order_or_not_at_all(void **state)
{
	struct rdma_cm_id *slow = resolving(neighbour(), 10 * PATIENCE_MS);
	struct rdma_cm_id *gone = resolving(neighbour(), SHORT_TIMEOUT_MS / 2);
	struct rdma_cm_id *quick = resolving(neighbour(), SHORT_TIMEOUT_MS);
	union address local = local_address(AF_INET);
	struct event event;

	destroy(gone);
	event = await_status(client_channel, RDMA_CM_EVENT_ADDR_ERROR,
			     -ETIMEDOUT);
	assert_ptr_equal(event.id, quick);
	assert_errno(rdma_resolve_addr(slow, NULL, &local.any, 1), EINVAL);
}

static void an_address_with_no_route_is_refused(void **state)
{
	union address foreign = parse_address("203.0.113.9");
	union address local = local_address(AF_INET);
	union address ip6 = local_address(AF_INET6);

	assert_errno(rdma_resolve_addr(new_id(client_channel, RDMA_PS_TCP),
				       NULL, &foreign.any, 1),
		     ENETUNREACH);
	assert_errno(rdma_resolve_addr(new_id(client_channel, RDMA_PS_TCP),
				       &foreign.any, &local.any, 1),
		     EADDRNOTAVAIL);
	assert_errno(rdma_resolve_addr(new_id(client_channel, RDMA_PS_TCP),
				       &ip6.any, &local.any, 1),
		     EINVAL);
	assert_false(has_event(client_channel, QUIET_MS));
}

static void steps_must_come_in_order(void **state)
{
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_TCP);
	union address local = local_address(AF_INET);
	struct rdma_conn_param param = offer(0);

	assert_ok(bind_to(id, local));
	assert_errno(rdma_resolve_route(id, PATIENCE_MS), EINVAL);
	assert_ok(rdma_resolve_addr(id, NULL, &local.any, PATIENCE_MS));
	await(client_channel, ADDR_RESOLVED);
	assert_errno(rdma_resolve_addr(id, NULL, &local.any, 1), EINVAL);
	assert_errno(rdma_connect(id, &param), EINVAL);
	assert_errno(rdma_listen(id, 0), EINVAL);
	assert_errno(rdma_resolve_route(id, 0), EINVAL);
	assert_ok(rdma_resolve_route(id, PATIENCE_MS));
	await(client_channel, ROUTE_RESOLVED);
	assert_errno(rdma_resolve_route(id, PATIENCE_MS), EINVAL);
	assert_errno(rdma_accept(id, &param), EINVAL);
	assert_errno(rdma_reject(id, NULL, 0), EINVAL);
	assert_errno(rdma_disconnect(id), EINVAL);
	assert_errno(rdma_notify(id, IBV_EVENT_COMM_EST), EINVAL);
}

static void a_program_may_bring_its_own_path(void **state)
{
	struct pair pair = routed_pair(RDMA_PS_TCP);
	const struct ibv_sa_path_rec *known = pair.client->route.path_rec;
	struct ibv_path_data data = {
		.path = { .sgid = known->sgid,
			  .dgid = known->dgid,
			  .slid = known->slid,
			  .dlid = known->dlid,
			  .pkey = known->pkey,
			  .mtu = IBV_MTU_512,
			  .rate = known->rate,
			  .packetlifetime = 19 },
	};

	pair.client = resolved(address_of(pair.listener));
	assert_errno(rdma_set_option(pair.client, RDMA_OPTION_IB,
				     RDMA_OPTION_IB_PATH, &data, sizeof(data)),
		     EINVAL);
	data.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY |
		     IBV_PATH_FLAG_BIDIRECTIONAL;
	assert_ok(rdma_set_option(pair.client, RDMA_OPTION_IB,
				  RDMA_OPTION_IB_PATH, &data, sizeof(data)));
	await(client_channel, ROUTE_RESOLVED);

	add_qp(pair.client);
	assert_ok(rdma_connect(pair.client, NULL));
	pair.server = await(server_channel, CONNECT_REQUEST).id;
	add_qp(pair.server);
	complete_connection(&pair);
	assert_int_equal(query_qp(pair.client).path_mtu, IBV_MTU_512);
	assert_int_equal(query_qp(pair.server).path_mtu, IBV_MTU_512);
	assert_int_equal(query_qp(pair.server).timeout, 20);
	assert_carries(pair.client, pair.server);
}

/* With no IP header to carry, a request has more room. */
static void gids_are_addresses_too(void **state)
{
	struct pair pair = { .listener =
				     listen_on(gid_address(), RDMA_PS_TCP, 0) };
	uint8_t data[92] = { 0, 0, 3, [91] = 9 };
	struct rdma_conn_param param = { .private_data = data,
					 .private_data_len = sizeof(data) };
	struct event request;

	assert_non_null(pair.listener->verbs);
	assert_errno(bind_to(new_id(server_channel, RDMA_PS_UDP),
			     gid_address()),
		     EPROTONOSUPPORT);
	pair.client = route_to(address_of(pair.listener), RDMA_PS_TCP);
	add_qp(pair.client);
	assert_ok(rdma_connect(pair.client, &param));
	request = await(server_channel, CONNECT_REQUEST);
	assert_int_equal(request.conn.private_data_len, sizeof(data));
	assert_memory_equal(request.data, data, sizeof(data));
	pair.server = request.id;
	assert_int_equal(rdma_get_peer_addr(pair.server)->sa_family, AF_IB);
	add_qp(pair.server);
	complete_connection(&pair);
	assert_carries(pair.client, pair.server);
}

static void a_gid_of_no_port_has_no_route(void **state)
{
	union address address = gid_address();

	address.ib.sib_addr.sib_interface_id ^= htobe64(1ULL << 40);
	assert_errno(bind_to(new_id(server_channel, RDMA_PS_TCP), address),
		     ENODEV);
	assert_ok(rdma_resolve_route(resolved(address), PATIENCE_MS));
	await_status(client_channel, RDMA_CM_EVENT_ROUTE_ERROR, -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_route_describes_the_port),
		TEST(options_shape_an_ethernet_path),
		TEST(loopback_resolves),
		TEST(link_local_addresses_resolve),
		TEST(a_source_is_kept),
		TEST(a_silent_neighbour_times_out),
		TEST(timeouts_come_in_their_order_or_not_at_all),
		TEST(an_address_with_no_route_is_refused),
		TEST(steps_must_come_in_order),
		TEST(a_program_may_bring_its_own_path),
		TEST(gids_are_addresses_too),
		TEST(a_gid_of_no_port_has_no_route),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

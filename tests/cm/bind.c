// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Addresses and ports, and which listener gets a request. */
#include "fixture.h"

static struct rdma_cm_id *tcp_id(void)
{
	return new_id(server_channel, RDMA_PS_TCP);
}

static struct rdma_cm_id *bound(union address address)
{
	struct rdma_cm_id *id = tcp_id();

	assert_ok(bind_to(id, address));
	return id;
}

static void an_address_gives_a_device_and_a_port(void **state)
{
	for (int i = 0; i < 2; i++) {
		union address address = local_address(i ? AF_INET6 : AF_INET);
		struct rdma_cm_id *id = bound(address), *other = bound(address);

		assert_non_null(id->verbs);
		assert_int_equal(id->port_num, 1);
		assert_int_equal(id->route.addr.addr.ibaddr.pkey, 0xffff);
		assert_same_host(rdma_get_local_addr(id), &address.any);
		assert_true(be16toh(rdma_get_src_port(id)) >= 32768);
		assert_int_not_equal(rdma_get_src_port(id),
				     rdma_get_src_port(other));
	}
}

static void a_wildcard_gives_no_device(void **state)
{
	struct rdma_cm_id *id = bound(parse_address("0.0.0.0"));

	assert_null(id->verbs);
	assert_int_not_equal(rdma_get_src_port(id), 0);
	assert_null(bound(parse_address("::"))->verbs);
}

static void an_address_that_is_not_local_is_refused(void **state)
{
	struct rdma_cm_id *id = tcp_id();

	assert_errno(bind_to(id, parse_address("203.0.113.9")), EADDRNOTAVAIL);
	assert_errno(bind_to(id, parse_address("2001:db8:9::9")),
		     EADDRNOTAVAIL);
	assert_errno(bind_to(id, parse_address("fe80::9")), EINVAL);
	assert_ok(bind_to(id, local_address(AF_INET)));
	assert_errno(bind_to(id, local_address(AF_INET)), EINVAL);
}

static void a_port_is_held_until_its_id_is_destroyed(void **state)
{
	struct rdma_cm_id *first = bound(local_address(AF_INET));
	union address address = address_of(first);
	union address wildcard =
		with_port(parse_address("0.0.0.0"), rdma_get_src_port(first));

	assert_errno(bind_to(tcp_id(), address), EADDRINUSE);
	assert_errno(bind_to(tcp_id(), wildcard), EADDRNOTAVAIL);
	assert_ok(bind_to(new_id(server_channel, RDMA_PS_UDP), address));
	destroy(first);
	bound(wildcard);
	assert_errno(bind_to(tcp_id(), address), EADDRNOTAVAIL);
}

static void reuse_lasts_until_one_listens(void **state)
{
	struct rdma_cm_id *first = tcp_id(), *second = tcp_id();
	struct rdma_cm_id *third = tcp_id();

	assert_ok(set_flag(first, RDMA_OPTION_ID_REUSEADDR, 1));
	assert_ok(set_flag(second, RDMA_OPTION_ID_REUSEADDR, 1));
	assert_ok(bind_to(first, local_address(AF_INET)));
	assert_errno(bind_to(third, address_of(first)), EADDRINUSE);
	assert_ok(bind_to(second, address_of(first)));
	assert_errno(set_flag(first, RDMA_OPTION_ID_REUSEADDR, 0), EINVAL);

	assert_errno(rdma_listen(first, 0), EADDRINUSE);
	destroy(second);
	assert_ok(rdma_listen(first, 0));
	assert_errno(set_flag(first, RDMA_OPTION_ID_REUSEADDR, 1), EINVAL);
	assert_ok(set_flag(third, RDMA_OPTION_ID_REUSEADDR, 1));
	assert_errno(bind_to(third, address_of(first)), EADDRINUSE);
}

static void assert_reaches(struct rdma_cm_id *listener, int family)
{
	union address address =
		with_port(local_address(family), rdma_get_src_port(listener));
	struct rdma_cm_id *client = call(address, RDMA_PS_TCP);
	struct event request = await(server_channel, CONNECT_REQUEST);

	assert_ptr_equal(request.listener, listener);
	assert_ptr_equal(request.id->verbs, client->verbs);
	assert_same_host(rdma_get_local_addr(request.id), &address.any);
	assert_same_host(rdma_get_peer_addr(request.id),
			 rdma_get_local_addr(client));
	assert_int_equal(rdma_get_src_port(request.id),
			 rdma_get_src_port(listener));
	assert_int_equal(rdma_get_dst_port(request.id),
			 rdma_get_src_port(client));
}

static void listening_binds_an_idle_id(void **state)
{
	struct rdma_cm_id *id = tcp_id();

	assert_ok(rdma_listen(id, 0));
	assert_int_equal(rdma_get_local_addr(id)->sa_family, AF_INET);
	assert_reaches(id, AF_INET);
	assert_errno(rdma_listen(id, 0), EINVAL);
}

static void the_ip6_wildcard_takes_both_families(void **state)
{
	struct rdma_cm_id *id = listen_on(parse_address("::"), RDMA_PS_TCP, 0);

	assert_reaches(id, AF_INET);
	assert_reaches(id, AF_INET6);
	assert_errno(bind_to(tcp_id(), with_port(local_address(AF_INET),
						 rdma_get_src_port(id))),
		     EADDRNOTAVAIL);
}

static void each_family_may_have_its_own_listener(void **state)
{
	struct rdma_cm_id *ip6 = tcp_id(), *ip4;
	__be16 port;

	assert_ok(set_flag(ip6, RDMA_OPTION_ID_AFONLY, 1));
	assert_ok(bind_to(ip6, parse_address("::")));
	assert_ok(rdma_listen(ip6, 0));
	assert_errno(set_flag(ip6, RDMA_OPTION_ID_AFONLY, 0), EINVAL);
	port = rdma_get_src_port(ip6);

	call(with_port(local_address(AF_INET), port), RDMA_PS_TCP);
	await_rejection(client_channel, REJECT_BY_CONSUMER);
	ip4 = listen_on(with_port(parse_address("0.0.0.0"), port), RDMA_PS_TCP,
			0);
	assert_reaches(ip4, AF_INET);
	assert_reaches(ip6, AF_INET6);
}

static void a_port_with_no_listener_rejects(void **state)
{
	struct rdma_cm_id *deaf = bound(local_address(AF_INET));
	struct rdma_cm_id *client = call(address_of(deaf), RDMA_PS_TCP);
	struct event event = await_rejection(client_channel, REJECT_NO_SERVICE);

	assert_data(&event, 0, 148);
	assert_int_equal(query_qp(client).qp_state, IBV_QPS_ERR);
	assert_errno(rdma_connect(client, NULL), EINVAL);
}

static void options_are_checked(void **state)
{
	struct rdma_cm_id *id = tcp_id();
	uint8_t byte = 1;

	assert_ok(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &byte,
				  1));
	assert_errno(set_flag(id, RDMA_OPTION_ID_TOS, 1), EINVAL);
	assert_errno(rdma_set_option(id, RDMA_OPTION_ID,
				     RDMA_OPTION_ID_REUSEADDR, &byte, 1),
		     EINVAL);
	assert_errno(set_flag(id, 99, 1), ENOSYS);
	assert_errno(rdma_set_option(id, 99, 0, &byte, 1), ENOSYS);
	assert_errno(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS,
				     NULL, 1),
		     EFAULT);
	assert_errno(rdma_set_option(new_id(server_channel, RDMA_PS_UDP),
				     RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT,
				     &byte, 1),
		     EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_address_gives_a_device_and_a_port),
		TEST(a_wildcard_gives_no_device),
		TEST(an_address_that_is_not_local_is_refused),
		TEST(a_port_is_held_until_its_id_is_destroyed),
		TEST(reuse_lasts_until_one_listens),
		TEST(listening_binds_an_idle_id),
		TEST(the_ip6_wildcard_takes_both_families),
		TEST(each_family_may_have_its_own_listener),
		TEST(a_port_with_no_listener_rejects),
		TEST(options_are_checked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

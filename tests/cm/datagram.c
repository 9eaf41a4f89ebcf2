// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The UDP port space: looking a service up, and multicast. */
#include "fixture.h"

#define LOOKUP_ROOM	  180
#define ANSWER_ROOM	  136
#define LOOKUP_NO_SERVICE 1
#define LOOKUP_REJECTED	  2
#define GRH_SIZE	  40

static struct event await_unreachable(int status)
{
	return await_status(client_channel, RDMA_CM_EVENT_UNREACHABLE, status);
}

static void assert_datagram_arrives(struct rdma_cm_id *from,
				    struct rdma_ud_param *where,
				    struct rdma_cm_id *to)
{
	struct ibv_mr *source = rdma_reg_msgs(from, pattern, sizeof(pattern));
	struct ibv_ah *ah = ibv_create_ah(from->pd, &where->ah_attr);

	assert_true(source && ah);
	expect_message(to, GRH_SIZE + sizeof(pattern));
	assert_ok(rdma_post_ud_send(from, NULL, pattern, sizeof(pattern),
				    source, 0, ah, where->qp_num));
	assert_int_equal(await_completion(from->send_cq).status, 0);
	assert_int_equal(await_message(to).src_qp, from->qp->qp_num);
	assert_ok(ibv_destroy_ah(ah) || rdma_dereg_mr(source));
}

static void a_lookup_gives_the_servers_qp(void **state)
{
	struct pair pair = routed_pair(RDMA_PS_UDP);
	struct rdma_conn_param param = offer(LOOKUP_ROOM + 1);
	struct event event;

	assert_errno(rdma_connect(pair.client, &param), EINVAL);
	param = offer(LOOKUP_ROOM);
	assert_ok(rdma_connect(pair.client, &param));
	event = await(server_channel, CONNECT_REQUEST);
	assert_data(&event, LOOKUP_ROOM, LOOKUP_ROOM);
	pair.server = event.id;
	assert_int_equal(rdma_get_dst_port(pair.server),
			 rdma_get_src_port(pair.client));

	add_qp(pair.server);
	param = offer(7);
	assert_ok(rdma_accept(pair.server, &param));
	event = await(client_channel, ESTABLISHED);
	assert_data(&event, 7, ANSWER_ROOM);
	assert_int_equal(event.ud.qp_num, pair.server->qp->qp_num);
	assert_int_equal(event.ud.qkey, RDMA_UDP_QKEY);
	assert_datagram_arrives(pair.client, &event.ud, pair.server);

	assert_errno(rdma_accept(pair.server, &param), EINVAL);
	assert_ok(rdma_disconnect(pair.client));
	destroy(pair.client);
	assert_false(has_event(server_channel, QUIET_MS));
}

static void a_refused_lookup_is_unreachable(void **state)
{
	struct pair pair = requested_pair(RDMA_PS_UDP);
	union address address = address_of(pair.listener);
	struct rdma_conn_param param = offer(ANSWER_ROOM + 1);
	struct event event;

	assert_errno(rdma_reject(pair.server, pattern, ANSWER_ROOM + 1),
		     EINVAL);
	assert_ok(rdma_reject(pair.server, pattern, ANSWER_ROOM));
	await_unreachable(LOOKUP_REJECTED);

	assert_errno(rdma_accept(requested_pair(RDMA_PS_UDP).server, &param),
		     EINVAL);
	await_unreachable(LOOKUP_REJECTED);
	destroy(requested_pair(RDMA_PS_UDP).server);
	await_unreachable(LOOKUP_REJECTED);

	destroy(pair.listener);
	call(address, RDMA_PS_UDP);
	event = await_unreachable(LOOKUP_NO_SERVICE);
	assert_int_equal(event.ud.qp_num, 0);
}

static void a_lookup_beyond_the_backlog_is_refused(void **state)
{
	union address address =
		address_of(listen_on(server_address(), RDMA_PS_UDP, 1));
	struct rdma_cm_id *second;

	call(address, RDMA_PS_UDP);
	assert_true(has_event(server_channel, PATIENCE_MS));
	second = call(address, RDMA_PS_UDP);
	assert_ptr_equal(await_unreachable(LOOKUP_REJECTED).id, second);
}

static void a_withdrawn_lookup_is_answered_in_vain(void **state)
{
	struct pair pair = requested_pair(RDMA_PS_UDP);

	destroy(pair.client);
	assert_ok(rdma_accept(pair.server, NULL));
}

static struct rdma_cm_id *member(enum rdma_port_space space)
{
	struct rdma_cm_id *id = new_id(client_channel, space);

	assert_ok(bind_to(id, local_address(AF_INET)));
	add_qp(id);
	return id;
}

static struct rdma_ud_param join(struct rdma_cm_id *id, union address group)
{
	struct event event;

	assert_ok(rdma_join_multicast(id, &group.any, pattern));
	event = await(client_channel, MULTICAST_JOIN);
	assert_ptr_equal(event.id, id);
	assert_ptr_equal(event.ud.private_data, pattern);
	assert_int_equal(event.ud.qp_num, 0xffffff);
	if (!on_ethernet(id))
		assert_in_range(event.ud.ah_attr.dlid, 0xc000, 0xfffe);
	assert_true(event.ud.ah_attr.is_global);
	return event.ud;
}

static void leave(struct rdma_cm_id *id, union address group)
{
	assert_ok(rdma_leave_multicast(id, &group.any));
}

static void members_of_a_group_hear_a_sender(void **state)
{
	struct rdma_cm_id *first = member(RDMA_PS_UDP);
	struct rdma_cm_id *second = member(RDMA_PS_UDP);
	union address group = parse_address("239.1.2.3");
	union address other = parse_address("239.1.2.4");
	struct rdma_cm_join_mc_attr_ex send_only = {
		.comp_mask = RDMA_CM_JOIN_MC_ATTR_ADDRESS |
			     RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS,
		.join_flags = RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER,
		.addr = &group.any,
	};
	struct rdma_ud_param joined = join(first, group), where;

	where = join(first, other);
	assert_int_equal(where.ah_attr.dlid == joined.ah_attr.dlid,
			 on_ethernet(first));
	assert_ok(rdma_join_multicast_ex(second, &send_only, NULL));
	where = await(client_channel, MULTICAST_JOIN).ud;
	assert_int_equal(where.ah_attr.dlid, joined.ah_attr.dlid);
	assert_datagram_arrives(second, &where, first);
	leave(first, other);
	leave(first, group);
	leave(second, group);
}

static int do_join(struct rdma_cm_id *id, void *group)
{
	return rdma_join_multicast(id, group, NULL);
}

static int do_leave(struct rdma_cm_id *id, void *group)
{
	return rdma_leave_multicast(id, group);
}

static void a_server_hears_the_group_that_a_client_sends_to(void **state)
{
	struct rdma_cm_id *server = new_id(server_channel, RDMA_PS_UDP);
	struct rdma_cm_id *client = member(RDMA_PS_UDP);
	union address group = parse_address(
		server_address().any.sa_family == AF_INET ? "239.1.2.3" :
							    "ff05::1:3");
	struct rdma_ud_param where = join(client, group);

	assert_ok(bind_to(server, server_address()));
	add_qp(server);
	assert_ok(ON(server, do_join, group));
	await(server_channel, MULTICAST_JOIN);
	assert_datagram_arrives(client, &where, server);
	assert_ok(ON(server, do_leave, group));
	leave(client, group);
}

static void groups_are_named_as_ipoib_names_them(void)
{
	static const struct {
		enum rdma_port_space space;
		const char *group, *mgid;
		uint32_t qkey;
	} cases[] = {
		{ RDMA_PS_UDP, "239.1.2.3", "ff12:4001:ffff::f01:203",
		  RDMA_UDP_QKEY },
		{ RDMA_PS_UDP, "ff05::1:3", "ff12:6001:ffff::1:3",
		  RDMA_UDP_QKEY },
		{ RDMA_PS_IPOIB, "239.1.2.3", "ff12:401b:ffff::f01:203",
		  0xb1b },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct rdma_cm_id *id = member(cases[i].space);
		union address group = parse_address(cases[i].group);
		union address mgid = parse_address(cases[i].mgid);
		struct rdma_ud_param joined = join(id, group);

		assert_memory_equal(&joined.ah_attr.grh.dgid,
				    &mgid.ip6.sin6_addr, sizeof(union ibv_gid));
		assert_int_equal(joined.qkey, cases[i].qkey);
		leave(id, group);
	}
}

static void a_wildcard_makes_a_new_group(void)
{
	struct rdma_cm_id *first = member(RDMA_PS_UDP);
	struct rdma_cm_id *second = member(RDMA_PS_UDP);
	union address any = parse_address("::"), named = any;
	struct rdma_ud_param made = join(first, any);

	memcpy(&named.ip6.sin6_addr, &made.ah_attr.grh.dgid,
	       sizeof(union ibv_gid));
	assert_int_equal(join(second, named).ah_attr.dlid, made.ah_attr.dlid);
	leave(first, any);
	leave(second, named);
}

static void groups_are_named_by_their_addresses(void)
{
	struct rdma_cm_id *id = member(RDMA_PS_UDP);
	union address group = parse_address("239.1.2.3"),
		      any = parse_address("::");
	struct rdma_ud_param joined = join(id, group);
	union ibv_gid gid = mapped_gid(group);

	assert_memory_equal(&joined.ah_attr.grh.dgid, &gid, sizeof(gid));
	leave(id, group);
	assert_errno(rdma_join_multicast(id, &any.any, NULL), EINVAL);
	assert_errno(bind_to(new_id(client_channel, RDMA_PS_IPOIB),
			     local_address(AF_INET)),
		     EINVAL);
}

static void groups_are_named_as_the_link_has_it(void **state)
{
	if (on_ethernet(member(RDMA_PS_UDP))) {
		groups_are_named_by_their_addresses();
	} else {
		groups_are_named_as_ipoib_names_them();
		a_wildcard_makes_a_new_group();
	}
}

static void only_a_bound_datagram_id_may_join(void **state)
{
	union address group = parse_address("239.1.2.3");

	assert_errno(rdma_join_multicast(new_id(client_channel, RDMA_PS_UDP),
					 &group.any, NULL),
		     EINVAL);
	assert_errno(rdma_join_multicast(member(RDMA_PS_TCP), &group.any, NULL),
		     EINVAL);
}

static void leaving_takes_back_the_event(void **state)
{
	struct rdma_cm_id *id = member(RDMA_PS_UDP);
	union address group = parse_address("239.1.2.3");

	assert_ok(rdma_join_multicast(id, &group.any, NULL));
	assert_true(has_event(client_channel, PATIENCE_MS));
	leave(id, group);
	assert_false(has_event(client_channel, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_lookup_gives_the_servers_qp),
		TEST(a_refused_lookup_is_unreachable),
		TEST(a_lookup_beyond_the_backlog_is_refused),
		TEST(a_withdrawn_lookup_is_answered_in_vain),
		TEST(members_of_a_group_hear_a_sender),
		TEST(a_server_hears_the_group_that_a_client_sends_to),
		TEST(groups_are_named_as_the_link_has_it),
		TEST(only_a_bound_datagram_id_may_join),
		TEST(leaving_takes_back_the_event),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

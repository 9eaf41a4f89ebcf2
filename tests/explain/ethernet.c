// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The mistakes that a program can make with addresses on Ethernet. */
#include <arpa/inet.h>

#include "provoke.h"

enum {
	OWN_V1,
	OWN_V2,
	IP4_V2 = 3,
	UNUSED_INDEX = 5, /* on the second card; the first has more addresses */
};

static struct ibv_qp_attr route_to(union ibv_gid gid, int index)
{
	struct ibv_qp_attr attr = path_to(a, b);

	attr.ah_attr.is_global = 1;
	attr.ah_attr.grh =
		(struct ibv_global_route){ .dgid = gid, .sgid_index = index };
	return attr;
}

static void open_across(enum ibv_qp_type type)
{
	a = open_end(.type = type, .device = 1);
	b = open_end(.type = type);
}

static void silence_is_traced_to_the_gid(void **state)
{
	const union ibv_gid nobody = { .raw = { 0xfe, 0x80, [15] = 9 } };
	const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };

	open_across(IBV_QPT_RC);
	expect_silence(route_to(nobody, OWN_V1),
		       "no active port has that GID for RoCE v1");
	expect_silence(route_to(group, OWN_V2),
		       "a multicast GID needs UD and QP 0xffffff");
}

static void silence_is_traced_to_a_port_that_is_down(void **state)
{
	open_across(IBV_QPT_RC);
	plug(b, false);
	expect_silence(route_to(b->gid, OWN_V1),
		       "no active port has that GID for RoCE v1");
	expect_silence(route_to(b->gid, OWN_V2),
		       "no active port has that GID for RoCE v2");
	plug(b, true);
	plug(a, false);
	expect_silence(route_to(b->gid, OWN_V1),
		       "the requester's port is not active");
	plug(a, true);
}

/* Only another card's address handle can name an empty entry. */
static void a_datagram_needs_a_source(void **state)
{
	struct ibv_qp_attr attr;
	struct work work;

	open_across(IBV_QPT_UD);
	attr = route_to(b->gid, UNUSED_INDEX);
	assert_int_equal(ibv_query_gid(b->context, 1, UNUSED_INDEX,
				       &attr.ah_attr.grh.dgid),
			 0);
	bring_up(b, attr, IBV_QPS_RTS);
	bring_up(a, route_to(b->gid, OWN_V1), IBV_QPS_RTS);
	work = work_for(a, IBV_WR_SEND, 1, 0, 8);
	work.wr.wr.ud.ah = b->ah;
	post_work(a, work);
	expect_sent(a, 1);
	expect_line(
		a,
		"QP %#x: request 1 (wr_id 0x1), a UD SEND of 8 bytes to QP %#x at GID *, is dropped: the requester's GID 5 is empty",
		a->qpn, b->qpn);
}

static void a_path_needs_gids_and_has_no_alternate(void **state)
{
	struct ibv_qp_attr attr;

	open_across(IBV_QPT_RC);
	attr = path_to(a, b);
	NOT_MADE(
		ibv_create_ah(a->pd, &attr.ah_attr), EINVAL,
		"ibv_create_ah: port 1 is Ethernet, which needs is_global and a GID");
	REFUSED(raise_qp(a->qp, attr, IBV_QPS_RTR), EINVAL,
		"QP %#x: port 1 is Ethernet, so ah_attr needs is_global and a GID",
		a->qpn);
	REFUSED(raise_qp(a->qp, route_to(b->gid, UNUSED_INDEX), IBV_QPS_RTR),
		ENODATA, "QP %#x: port 1 has no GID at sgid_index 5", a->qpn);
	attr.alt_port_num = attr.alt_ah_attr.port_num = 2;
	REFUSED(try_modify(a, attr, IBV_QP_ALT_PATH), EINVAL,
		"QP %#x: an Ethernet port has no alternate paths", a->qpn);
}

static void expect_no_route(const char *to, int index, int err,
			    const char *words)
{
	struct ibv_qp_attr attr = route_to(b->gid, index);

	assert_int_equal(inet_pton(AF_INET6, to, &attr.ah_attr.grh.dgid), 1);
	NOT_MADE(ibv_create_ah(a->pd, &attr.ah_attr), err, "ibv_create_ah: %s",
		 words);
	REFUSED(raise_qp(a->qp, attr, IBV_QPS_RTR), err, "QP %#x: %s", a->qpn,
		words);
}

static void a_destination_must_answer(void **state)
{
	struct ibv_qp_attr good;

	open_across(IBV_QPT_RC);
	/* What differs from a good route in only one GID is checked anew. */
	good = route_to((union ibv_gid){}, IP4_V2);
	inet_pton(AF_INET6, "::ffff:127.0.0.1", &good.ah_attr.grh.dgid);
	assert_int_equal(ibv_destroy_ah(ibv_create_ah(a->pd, &good.ah_attr)),
			 0);

	expect_no_route("::ffff:127.0.0.1", UNUSED_INDEX, ENODATA,
			"port 1 has no GID at sgid_index 5");
	expect_no_route(
		"::1", IP4_V2, EINVAL,
		"GID ::ffff:127.*, at sgid_index 3, cannot reach ::1: one is IPv4 and the other IPv6");
	expect_no_route(
		"::ffff:127.9.9.9", IP4_V2, ETIMEDOUT,
		"GID * cannot reach ::ffff:127.9.9.9: no port has that GID");
	expect_no_route("fe80::9", OWN_V2, ETIMEDOUT,
			"GID * cannot reach fe80::9: no port has that GID");
	expect_no_route("::", OWN_V1, ENETUNREACH,
			"GID * cannot reach ::: no port has that GID");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(silence_is_traced_to_the_gid),
		HEARD(silence_is_traced_to_a_port_that_is_down),
		HEARD(a_datagram_needs_a_source),
		HEARD(a_destination_must_answer),
		HEARD(a_path_needs_gids_and_has_no_alternate),
	};

	return RUN_HEARD(tests);
}

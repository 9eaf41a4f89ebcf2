// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The mistakes that a program can make with addresses on Ethernet. */
#include "provoke.h"

enum {
	OWN_V1,
	OWN_V2,
	UNUSED_INDEX = 20, /* on the second card, which has only its own */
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
	expect_silence(route_to(nobody, OWN_V2),
		       "no active port has that GID for RoCE v2");
	expect_silence(route_to(group, OWN_V2),
		       "a multicast GID needs UD and QP 0xffffff");
}

static void silence_is_traced_to_a_port_that_is_down(void **state)
{
	open_across(IBV_QPT_RC);
	plug(b, false);
	expect_silence(route_to(b->gid, OWN_V1),
		       "no active port has that GID for RoCE v1");
	plug(b, true);
	plug(a, false);
	expect_silence(route_to(b->gid, OWN_V1),
		       "the requester's port is not active");
	plug(a, true);
}

static void a_datagram_needs_a_source(void **state)
{
	open_across(IBV_QPT_UD);
	bring_up(a, route_to(b->gid, UNUSED_INDEX), IBV_QPS_RTS);
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_sent(a, 1);
	expect_line(
		a,
		"QP %#x: request 1, a UD SEND of 8 bytes to QP %#x at GID fe80::*, is dropped: the requester's GID 20 is empty",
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
		ENODATA, "QP %#x: port 1 has no GID at sgid_index 20", a->qpn);
	attr.alt_port_num = attr.alt_ah_attr.port_num = 2;
	REFUSED(try_modify(a, attr, IBV_QP_ALT_PATH), EINVAL,
		"QP %#x: an Ethernet port has no alternate paths", a->qpn);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(silence_is_traced_to_the_gid),
		HEARD(silence_is_traced_to_a_port_that_is_down),
		HEARD(a_datagram_needs_a_source),
		HEARD(a_path_needs_gids_and_has_no_alternate),
	};

	return RUN_HEARD(tests);
}

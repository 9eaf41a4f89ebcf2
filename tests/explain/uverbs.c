// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Each verb that the stand-in for Linux's RDMA core refuses, and its reason. */
#include <fcntl.h>

#include "heard.h"

static void a_transition_names_what_it_lacks_and_what_is_extra(void **state)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };

	a = open_end();
	assert_int_equal(try_modify(a, attr,
				    IBV_QP_STATE | IBV_QP_PORT | IBV_QP_QKEY),
			 EINVAL);
	expect_line(
		a,
		"RESET to INIT on this RC QP lacks IBV_QP_ACCESS_FLAGS, IBV_QP_PKEY_INDEX, and does not take IBV_QP_QKEY");
	attr.qp_state = IBV_QPS_RTS;
	assert_int_equal(try_modify(a, attr, IBV_QP_STATE), EINVAL);
	expect_line(a, "a QP cannot go from RESET to RTS");
}

static void ports_must_exist_and_agree(void **state)
{
	struct ibv_qp_attr attr;

	a = open_end();
	attr = path_to(a, a);
	attr.port_num = 3;
	assert_int_equal(raise_qp(a->qp, attr, IBV_QPS_INIT), EINVAL);
	expect_line(a, "QP %#x: port_num is 3, but the ports are 1 to 2",
		    a->qpn);
	attr.port_num = 1;
	attr.ah_attr.port_num = 2;
	assert_int_equal(raise_qp(a->qp, attr, IBV_QPS_RTR), EINVAL);
	expect_line(a, "ah_attr.port_num is 2, but the QP's port is 1");
	attr.alt_port_num = 2;
	attr.alt_ah_attr.port_num = 1;
	assert_int_equal(try_modify(a, attr, IBV_QP_ALT_PATH), EINVAL);
	expect_line(a, "alt_port_num is 2 and alt_ah_attr.port_num 1, *");
}

static void a_busy_object_names_what_holds_it(void **state)
{
	a = open_end(.srq = true);
	assert_int_equal(ibv_destroy_cq(a->send_cq), EBUSY);
	expect_line(a,
		    "CQ 0x* cannot be destroyed: a QP * still completes on it");
	assert_int_equal(ibv_destroy_srq(a->srq), EBUSY);
	expect_line(a,
		    "SRQ 0x* cannot be destroyed: a QP still receives from it");
}

static void a_region_needs_sound_access_and_offsets(void **state)
{
	a = open_end();
	assert_refused(ibv_reg_mr(a->pd, a->memory, 1,
				  IBV_ACCESS_REMOTE_ATOMIC),
		       EINVAL);
	expect_line(
		a, "IBV_ACCESS_REMOTE_ATOMIC needs IBV_ACCESS_LOCAL_WRITE too");
	assert_refused(ibv_reg_mr_iova2(a->pd, a->memory, 1, 0x1008, 0),
		       EINVAL);
	expect_line(
		a,
		"address %p and its iova 0x1008 lie at different offsets in their pages",
		a->memory);
}

static void a_cq_needs_a_real_channel(void **state)
{
	struct ibv_comp_channel stranger = { .fd = STDERR_FILENO };

	a = open_end();
	stranger.context = a->context;
	assert_refused(ibv_create_cq(a->context, 1, NULL, &stranger, 0), EBADF);
	expect_line(a, "descriptor 2 is not a completion channel");
}

static void a_stale_handle_is_named(void **state)
{
	struct ibv_pd stale;

	a = open_end();
	stale = *a->pd;
	stale.handle = 999;
	assert_refused(ibv_reg_mr(&stale, a->memory, 1, 0), EINVAL);
	expect_line(a, "this context has no PD with handle 999: *");
}

static void multicast_needs_a_datagram_qp_and_a_group(void **state)
{
	const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };

	a = open_end();
	b = open_end(.type = IBV_QPT_UD);
	assert_int_equal(ibv_attach_mcast(a->qp, &group, 0xc001), EINVAL);
	expect_line(a, "QP %#x is not a UD QP", a->qpn);
	assert_int_equal(ibv_attach_mcast(b->qp, &group, 7), EINVAL);
	expect_line(b, "GID ff12::1 with LID 0x7 is no multicast address");
	assert_int_equal(ibv_detach_mcast(b->qp, &group, 0xc001), EINVAL);
	expect_line(b, "QP %#x is not attached to that GID with LID 0xc001",
		    b->qpn);
	assert_int_equal(ibv_attach_mcast(b->qp, &group, 0xc001), 0);
	assert_int_equal(ibv_destroy_qp(b->qp), EBUSY);
	expect_line(
		b,
		"QP %#x cannot be destroyed: it is still attached to a multicast group",
		b->qpn);
	assert_int_equal(ibv_detach_mcast(b->qp, &group, 0xc001), 0);
}

static void xrc_needs_a_file_and_a_target(void **state)
{
	struct ibv_xrcd_init_attr domain = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = 999,
		.oflags = O_CREAT,
	};
	struct ibv_qp_open_attr target = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD |
			     IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = 0x123,
		.qp_type = IBV_QPT_XRC_RECV,
	};

	a = open_end(.type = IBV_QPT_XRC_RECV);
	assert_refused(ibv_open_xrcd(a->context, &domain), EBADF);
	expect_line(a, "descriptor 999 is not open");
	target.xrcd = a->xrcd;
	assert_refused(ibv_open_qp(a->context, &target), EINVAL);
	expect_line(a, "this XRC domain has no receiving QP 0x123");
	assert_int_equal(ibv_close_xrcd(a->xrcd), EBUSY);
	expect_line(a, "XRC domain cannot be destroyed: *");
}

/* Libraries do these to find out, or as they end. */
static void probes_go_unremarked(void **state)
{
	struct ibv_port_attr port;

	a = open_end();
	assert_int_equal(ibv_query_port(a->context, 3, &port), EINVAL);
	assert_refused(ibv_reg_mr(a->pd, a->memory, 1, IBV_ACCESS_ON_DEMAND),
		       EOPNOTSUPP);
	assert_int_equal(
		try_modify(a, (struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
			   IBV_QP_STATE),
		EINVAL);
	expect_no_line();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(a_transition_names_what_it_lacks_and_what_is_extra),
		HEARD(ports_must_exist_and_agree),
		HEARD(a_busy_object_names_what_holds_it),
		HEARD(a_region_needs_sound_access_and_offsets),
		HEARD(a_cq_needs_a_real_channel),
		HEARD(a_stale_handle_is_named),
		HEARD(multicast_needs_a_datagram_qp_and_a_group),
		HEARD(xrc_needs_a_file_and_a_target),
		HEARD(probes_go_unremarked),
	};

	return cmocka_run_group_tests(tests, open_log, NULL);
}

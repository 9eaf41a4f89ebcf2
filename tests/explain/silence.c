// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Why a request gets no answer, waits, or is dropped, on InfiniBand. */
#include <sys/wait.h>

#include "provoke.h"

#define STRANGE_GID ((union ibv_gid){ .raw = { 0xfe, 0x80, [15] = 9 } })

static void silence_is_traced_to_the_peers_state(void **state)
{
	open_two(IBV_QPT_RC);
	expect_silence(path_to(a, b),
		       "the responder does not exist, or is in RESET");
	bring_up(b, path_to(b, a), IBV_QPS_INIT);
	expect_silence(path_to(a, b), "the responder is still in INIT");
	move_to(b, IBV_QPS_ERR);
	expect_silence(path_to(a, b), "the responder is in ERR");

	b = open_end(.type = IBV_QPT_UC);
	bring_up(b, path_to(b, a), IBV_QPS_RTS);
	expect_silence(path_to(a, b), "the responder is UC, not RC");
}

static void silence_is_traced_to_the_requesters_attributes(void **state)
{
	struct ibv_qp_attr good, bad;

	open_two(IBV_QPT_RC);
	bring_up(b, path_to(b, a), IBV_QPS_RTS);
	good = path_to(a, b);

	bad = good;
	bad.sq_psn = 0x1234;
	expect_silence(
		bad, text("its PSN is 0x1234, but the responder expects %#x; *",
			  good.sq_psn));
	bad = good;
	bad.ah_attr.dlid = 999;
	expect_silence(bad, "no port has that LID");
	bad.ah_attr.dlid = open_end(.port = 2)->lid;
	expect_silence(bad,
		       "it arrives at port 2, but the responder is on port 1");
	bad = good;
	bad.pkey_index = 1;
	expect_silence(
		bad,
		"its P_Key 0 does not match the responder's 0xffff, at index 0");
	bad = good;
	bad.ah_attr.is_global = 1;
	bad.ah_attr.grh.dgid = STRANGE_GID;
	expect_silence(bad, "the port with that LID has no GID fe80::9");
}

static void silence_is_traced_to_the_responders_attributes(void **state)
{
	struct ibv_qp_attr attr;

	open_two(IBV_QPT_RC);
	attr = path_to(b, a);
	attr.ah_attr.dlid = 999;
	bring_up(b, attr, IBV_QPS_RTS);
	expect_silence(
		path_to(a, b),
		text("the responder's dlid is 999, but the requester's LID is %u",
		     a->lid));

	move_to(b, IBV_QPS_RESET);
	attr = path_to(b, a);
	attr.dest_qp_num = 0x777;
	bring_up(b, attr, IBV_QPS_RTS);
	expect_silence(
		path_to(a, b),
		text("the responder answers to its dest_qp_num 0x777, not to QP %#x",
		     a->qpn));
}

static void a_psn_that_is_one_too_low_is_reported(void **state)
{
	struct ibv_qp_attr attr;
	uint32_t expected;

	open_two(IBV_QPT_RC);
	bring_up(b, path_to(b, a), IBV_QPS_RTS);
	attr = path_to(a, b);
	expected = attr.sq_psn;
	attr.sq_psn = (expected - 1) & 0xffffff;
	bring_up(a, attr, IBV_QPS_RTS);
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_sent(a, 1);
	expect_line(b,
		    "QP %#x: * from QP %#x, has PSN %#x and not %#x, * repeat*",
		    b->qpn, a->qpn, attr.sq_psn, expected);
}

static void a_wait_without_end_is_reported(void **state)
{
	struct ibv_qp_attr attr;

	open_two(IBV_QPT_RC);
	attr = path_to(a, b);
	attr.timeout = 0;
	bring_up(a, attr, IBV_QPS_RTS);
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_line(a, "waits for ever as timeout is 0: *RESET");
}

static void a_missing_receive_is_reported_once(void **state)
{
	struct ibv_qp_attr attr;
	double start = now_ms();

	connect_two(IBV_QPT_RC);
	post(a, IBV_WR_SEND, 1, 0, 8);
	await_line();
	assert_true(now_ms() - start >= 2000);
	expect_line(
		a,
		"QP %#x: request 1 (wr_id 0x1), a SEND to QP %#x at LID %u, has waited for 2 seconds: the responder has no receive posted",
		a->qpn, b->qpn, b->lid);
	expect_no_completion(a);
	expect_no_line();

	move_to(a, IBV_QPS_RESET);
	attr = path_to(a, b);
	attr.rnr_retry = 1;
	bring_up(a, attr, IBV_QPS_RTS);
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_failure("rnr_retry_exc_err (rnr_retry 1)",
		       "the responder has no receive posted");
}

static void expect_drop(struct work work, const char *reason)
{
	post_work(a, work);
	assert_int_equal(next_completion(a, a->send_cq).status, IBV_WC_SUCCESS);
	if (b->options.apart)
		expect_line(b, "QP %#x: a U? * from QP %#x is dropped: %s",
			    b->qpn, a->qpn, reason);
	expect_line(
		a,
		"QP %#x: request *, a U? * of 8 bytes to QP %#x at LID %u, is dropped: %s",
		a->qpn, b->qpn, b->lid, reason);
}

static void a_dropped_message_is_told_once_to_each_process(void **state)
{
	struct work work;

	connect_two(IBV_QPT_UD);
	work = work_for(a, IBV_WR_SEND, 1, 0, 8);
	expect_drop(work, "the responder has no receive posted");
	work.wr.wr.ud.remote_qkey = 0x55;
	expect_drop(work, text("its Q_Key is 0x55, but the responder's is %#x",
			       QKEY));
	work.wr.wr.ud.remote_qkey = QKEY;
	receive(b, 1, 0, 47);
	expect_drop(
		work,
		"the receive has room for 47 bytes, but needs 48, of which 40 are for the GRH");

	pair(.type = IBV_QPT_UC);
	expect_drop(aimed_at(IBV_WR_RDMA_WRITE, sge_at(b, BUFFER_SIZE, 8)),
		    "the responder's rkey * overrun them by 8 bytes");
}

static void an_address_may_lead_to_no_qp(void **state)
{
	static const struct {
		uint16_t lid;
		const char *reason;
	} addresses[] = {
		{ 0, "no port has that LID" },
		{ 0xffff, "that LID is the switch's" },
		{ 0xc001, "a multicast LID needs UD, a GRH and QP 0xffffff" },
	};
	struct ibv_qp_attr attr;

	open_two(IBV_QPT_RC);
	attr = path_to(a, b);
	attr.dest_qp_num = 0;
	expect_silence(attr, "QP 0 talks to QP 0 alone");
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		attr = path_to(a, b);
		attr.ah_attr.dlid = addresses[i].lid;
		expect_silence(attr, addresses[i].reason);
	}
}

static void an_answer_may_go_to_another_gid(void **state)
{
	struct ibv_qp_attr attr;

	open_two(IBV_QPT_RC);
	attr = path_to(b, a);
	attr.ah_attr.is_global = 1;
	attr.ah_attr.grh.dgid = STRANGE_GID;
	bring_up(b, attr, IBV_QPS_RTS);
	expect_silence(
		path_to(a, b),
		"the responder answers to its dgid fe80::9, which the requester's port does not have");
}

static void the_port_that_is_down_is_named(void **state)
{
	a = open_end();
	b = open_end(.device = 1);
	bring_up(b, path_to(b, a), IBV_QPS_RTS);
	plug(b, false);
	expect_silence(path_to(a, b), "the responder's port is not active");
	plug(b, true);
	plug(a, false);
	expect_silence(path_to(a, b), "the requester's port is not active");
	plug(a, true);
}

static int register_in_child(struct end *end, void *unused)
{
	int status;

	if (!fork()) {
		/* The end itself is shared with the parent. */
		end->rkey = ibv_reg_mr(end->pd, end->mr->addr, 8, FULL_ACCESS)
				    ->rkey;
		_exit(0);
	}
	return wait(&status) < 0 || status;
}

/* The region outlives the child, as the context is also its parent's. */
static void a_process_that_has_ended_is_blamed(void **state)
{
	open_two(IBV_QPT_RC);
	assert_int_equal(run_on(b, register_in_child, NULL, 0), 0);
	bring_up(b, path_to(b, a), IBV_QPS_RTS);
	expect_silence(path_to(a, b), "the peer's process has ended");
	kill_end(b);
}

static void load_alternate(struct end *end, uint16_t lid)
{
	struct ibv_qp_attr attr = {
		.alt_ah_attr = { .dlid = lid, .port_num = 2 },
		.alt_port_num = 2,
		.alt_timeout = 1,
		.path_mig_state = IBV_MIG_ARMED,
	};

	assert_int_equal(try_modify(end, attr,
				    IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE),
			 0);
}

static void connectx_names_both_paths_of_a_failed_migration(void **state)
{
	uint16_t second_lid = open_end(.port = 2)->lid;
	const char *reason = text(
		"the requester has migrated, to a path from LID %u to port 2, but the responder's alternate path is from LID 999 to port 2",
		second_lid);
	struct ibv_qp_attr attr;

	open_two(IBV_QPT_RC);
	attr = path_to(a, b);
	attr.retry_cnt = 0;
	attr.path_mig_state = IBV_MIG_MIGRATED;
	bring_up(a, attr, IBV_QPS_RTS);
	bring_up(b, path_to(b, a), IBV_QPS_RTS);
	load_alternate(a, second_lid);
	load_alternate(b, 999);
	assert_int_equal(try_modify(a, attr, IBV_QP_PATH_MIG_STATE), 0);
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_event(b, IBV_EVENT_PATH_MIG_ERR);
	expect_line(b, "QP %#x: cannot follow QP %#x to another path: %s",
		    b->qpn, a->qpn, reason);
	expect_failure("retry_exc_err (retry_cnt 0, timeout 1)", reason);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(silence_is_traced_to_the_peers_state),
		HEARD(silence_is_traced_to_the_requesters_attributes),
		HEARD(silence_is_traced_to_the_responders_attributes),
		HEARD(a_psn_that_is_one_too_low_is_reported),
		HEARD(a_wait_without_end_is_reported),
		HEARD(a_missing_receive_is_reported_once),
		HEARD(a_dropped_message_is_told_once_to_each_process),
		HEARD(an_address_may_lead_to_no_qp),
		HEARD(an_answer_may_go_to_another_gid),
		HEARD(the_port_that_is_down_is_named),
		HEARD(a_process_that_has_ended_is_blamed),
		HEARD(connectx_names_both_paths_of_a_failed_migration),
	};

	return RUN_HEARD(tests);
}

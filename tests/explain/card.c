// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Each mistake that the card explains, with the values that it must name. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "heard.h"

#define REASON_SIZE 256

#define text(...)                                                    \
	({                                                           \
		static char formatted[REASON_SIZE];                  \
		snprintf(formatted, sizeof(formatted), __VA_ARGS__); \
		formatted;                                           \
	})

/* b is in a process of its own, which shows who is told what. */
static void open_two(enum ibv_qp_type type)
{
	a = open_end(.type = type);
	b = open_end(.type = type, .apart = true);
}

static void connect_two(enum ibv_qp_type type)
{
	open_two(type);
	connect_ends(a, b);
}

static void expect_failure(const char *status, const char *reason)
{
	assert_int_not_equal(next_completion(a, a->send_cq).status,
			     IBV_WC_SUCCESS);
	expect_line(a, "QP %#x: request *, fails with %s: %s", a->qpn, status,
		    reason);
}

static void expect_refusal(struct work work, const char *status,
			   const char *reason)
{
	post_work(a, work);
	next_event(b);
	expect_line(b,
		    "QP %#x: a * of %u bytes from QP %#x *refused with %s: %s",
		    b->qpn, work.sges[0].length, a->qpn, status, reason);
	expect_failure(status, reason);
}

static void expect_bad_rkey(struct ibv_sge target, const char *flaw)
{
	expect_refusal(aimed_at(IBV_WR_RDMA_WRITE, target), "rem_access_err",
		       text("the responder's rkey %#x %s", target.lkey, flaw));
	reconnect();
}

static void an_rkey_is_blamed_for_its_own_flaw(void **state)
{
	uint64_t start;
	uint32_t key;

	connect_two(IBV_QPT_RC);
	start = b->address + 64;
	key = add_region(b, .offset = 64, .length = 100, .access = FULL_ACCESS)
		      .rkey;
	expect_bad_rkey((struct ibv_sge){ start + 97, 10, key },
			text("covers 100 bytes at %#" PRIx64
			     ", and the 10 bytes at %#" PRIx64
			     " overrun them by 7 bytes",
			     start, start + 97));
	expect_bad_rkey((struct ibv_sge){ start - 3, 10, key },
			"covers 100 bytes * start before them by 3 bytes");
	expect_bad_rkey((struct ibv_sge){ start, 10, ~key },
			"names no region or window");
	remove_region(b);
	expect_bad_rkey((struct ibv_sge){ start, 10, key },
			"names a region that has been deregistered");
	key = add_region(b, .length = 100, .access = IBV_ACCESS_REMOTE_READ)
		      .rkey;
	expect_bad_rkey((struct ibv_sge){ start, 10, key },
			"names a region that lacks IBV_ACCESS_REMOTE_WRITE");
	key = add_region(b, .length = 100, .access = FULL_ACCESS,
			 .in_other_pd = true)
		      .rkey;
	expect_bad_rkey((struct ibv_sge){ start, 10, key },
			"belongs to PD *, but is used in PD *");
}

static void the_responders_own_rules_are_named(void **state)
{
	struct ibv_qp_attr attr;

	open_two(IBV_QPT_RC);
	for (int flaw = 0; flaw < 3; flaw++) {
		attr = path_to(b, a);
		if (flaw == 0)
			attr.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
		if (flaw == 1)
			attr.path_mtu = IBV_MTU_512;
		bring_up(b, attr, IBV_QPS_RTS);
		bring_up(a, path_to(a, b), IBV_QPS_RTS);
		expect_refusal(
			flaw < 2 ? work_for(a, IBV_WR_RDMA_READ, 1, 0, 600) :
				   aimed_at(IBV_WR_ATOMIC_FETCH_AND_ADD,
					    sge_at(b, 4, 8)),
			"rem_inv_req_err",
			(const char *[]){
				"the responder's qp_access_flags lack IBV_ACCESS_REMOTE_READ*",
				"the requester's path MTU is 1024, but the responder's is 512",
				"the address 0x*004 is not aligned to 8 bytes",
			}[flaw]);
		move_to(a, IBV_QPS_RESET);
		move_to(b, IBV_QPS_RESET);
	}
}

static void a_local_mistake_is_told_to_the_requester_alone(void **state)
{
	struct work work;

	connect_two(IBV_QPT_RC);
	work = work_for(a, IBV_WR_RDMA_READ, 1, 0, 8);
	work.sges[0].lkey = add_region(a, .length = 8).lkey;
	post_work(a, work);
	expect_failure(
		"loc_prot_err",
		text("the lkey %#x names a region that lacks IBV_ACCESS_LOCAL_WRITE",
		     work.sges[0].lkey));
	reconnect();
	post(a, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0, 4);
	expect_failure("loc_len_err", "it has 4 bytes, but an atomic needs 8");

	connect_two(IBV_QPT_UD);
	post(a, IBV_WR_SEND, 1, 0, 5000);
	expect_failure("loc_len_err",
		       text("it has 5000 bytes, but the MTU is %u",
			    128 << port_of(a).active_mtu));
}

static void an_address_handle_must_suit_its_qp(void **state)
{
	struct ibv_ah_attr attr;
	struct work work;

	connect_two(IBV_QPT_UD);
	attr = path_to(a, b).ah_attr;
	work = work_for(a, IBV_WR_SEND, 1, 0, 8);
	attr.port_num = 2;
	work.wr.wr.ud.ah = ibv_create_ah(a->pd, &attr);
	post_work(a, work);
	expect_failure(
		"loc_qp_op_err",
		"the address handle is for port 2, but the QP is on port 1");
	assert_int_equal(ibv_destroy_ah(work.wr.wr.ud.ah), 0);
}

static void expect_bad_receive(const char *status, const char *reason)
{
	post(a, IBV_WR_SEND, 1, 0, 100);
	next_completion(b, b->recv_cq);
	expect_line(
		b,
		"QP %#x: a SEND of 100 bytes from QP %#x *receive fails with %s: %s",
		b->qpn, a->qpn, status, reason);
}

static void a_bad_receive_is_told_to_both_sides(void **state)
{
	const char *reason = "the receive has room for 99 bytes, but needs 100";
	struct ibv_sge sge;

	connect_two(IBV_QPT_RC);
	receive(b, 1, 0, 99);
	expect_bad_receive("loc_len_err", reason);
	expect_failure("rem_inv_req_err", reason);

	reconnect();
	sge = sge_at(b, BUFFER_SIZE - 98, 100);
	assert_int_equal(try_receive(b, 1, &sge, 1), 0);
	reason = text("the receive's lkey %#x covers * by 2 bytes", sge.lkey);
	expect_bad_receive("loc_prot_err", reason);
	expect_failure("rem_op_err", reason);

	connect_two(IBV_QPT_UD);
	receive(b, 1, 0, 100);
	reason =
		"*room for 100 bytes, but needs 140, of which 40 are for the GRH";
	expect_bad_receive("loc_len_err", reason);
	expect_line(a, "is dropped: %s", reason);
}

static int forbid_buffer(struct end *end, void *unused)
{
	return munmap((void *)(uintptr_t)end->address, 4096);
}

static void memory_that_has_gone_is_blamed(void **state)
{
	connect_two(IBV_QPT_RC);
	assert_int_equal(run_on(b, forbid_buffer, NULL, 0), 0);
	expect_refusal(work_for(a, IBV_WR_RDMA_WRITE, 1, 0, 30000),
		       "rem_op_err",
		       "the responder's memory cannot be written, *unmapped*");
}

static void expect_silence(struct ibv_qp_attr own, const char *reason)
{
	own.timeout = 1;
	own.retry_cnt = 2;
	bring_up(a, own, IBV_QPS_RTS);
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_send_error(a, 1, IBV_WC_RETRY_EXC_ERR);
	expect_line(
		a,
		"QP %#x: request 1, a WRITE to QP %#x at LID %u, fails with retry_exc_err (retry_cnt 2, timeout 1): %s",
		a->qpn, own.dest_qp_num, own.ah_attr.dlid, reason);
	move_to(a, IBV_QPS_RESET);
}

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
	bad.ah_attr.grh.dgid =
		(union ibv_gid){ .raw = { 0xfe, 0x80, [15] = 9 } };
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
		"QP %#x: request 1, a SEND to QP %#x at LID %u, has waited for 2 seconds: the responder has no receive posted",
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

	pair(.type = IBV_QPT_UC);
	expect_drop(aimed_at(IBV_WR_RDMA_WRITE, sge_at(b, BUFFER_SIZE, 8)),
		    "the responder's rkey * overrun them by 8 bytes");
}

static void an_overrun_is_told_for_the_cq_and_its_qp(void **state)
{
	pair(.cqe = 3);
	for (int i = 0; i <= a->send_cq->cqe; i++)
		post(a, IBV_WR_RDMA_WRITE, 1, 0, 0);
	expect_line(
		a,
		"CQ 0x*: overruns: all of its %d entries are still to be polled",
		a->send_cq->cqe);
	expect_line(a, "QP %#x: moves to ERR, as its CQ * has failed *",
		    a->qpn);
	for (int i = 0; i < 2; i++)
		next_event(a);
}

static void expect_warning(struct end *end, uint32_t key, const char *what)
{
	remove_region(end);
	expect_line(end,
		    "QP %#x: the region with lkey %#x, of 8 bytes at %#" PRIx64
		    ", is deregistered under a posted %s, *",
		    end->qpn, key, end->address, what);
}

static void a_region_under_a_posted_request_gets_a_warning(void **state)
{
	struct work work;

	for (int srq = 0; srq < 2; srq++) {
		struct ibv_sge sges[2];

		pair(.srq = srq);
		sges[0] = sge_at(b, 100, 8);
		sges[1] = sge_at(b, 0, 8);
		/* A request that is done with does not count. */
		for (int done = 1; done >= 0; done--) {
			sges[1].lkey = add_region(b, .length = 8,
						  .access = FULL_ACCESS)
					       .lkey;
			assert_int_equal(try_receive(b, 1, sges, 2), 0);
			if (!done)
				break;
			post(a, IBV_WR_SEND, 1, 0, 8);
			expect_sent(a, 1);
			remove_region(b);
			expect_no_line();
		}
		expect_warning(b, sges[1].lkey, "receive");
	}

	connect_two(IBV_QPT_RC);
	assert_int_equal(try_modify(b,
				    (struct ibv_qp_attr){ .min_rnr_timer = 0 },
				    IBV_QP_MIN_RNR_TIMER),
			 0);
	work = work_for(a, IBV_WR_SEND, 1, 0, 8);
	work.sges[0].lkey = add_region(a, .length = 8).lkey;
	post_work(a, work);
	expect_warning(a, work.sges[0].lkey, "send");
	expect_failure("loc_prot_err", "*has been deregistered");
}

static struct work bind_for(struct ibv_mw *window, size_t length)
{
	struct work work = work_for(a, IBV_WR_BIND_MW, 1, 0, 0);

	work.wr.bind_mw.mw = window;
	work.wr.bind_mw.rkey = window->rkey;
	work.wr.bind_mw.bind_info =
		(struct ibv_mw_bind_info){ a->other_mr, a->address, length,
					   IBV_ACCESS_REMOTE_READ };
	return work;
}

static void connectx_explains_its_windows(void **state)
{
	struct work work;
	struct ibv_mw *window;

	connect_two(IBV_QPT_RC);
	window = ibv_alloc_mw(a->pd, IBV_MW_TYPE_2);
	add_region(a, .length = 8);
	post_work(a, bind_for(window, 8));
	expect_failure("mw_bind_err", "the lkey * lacks IBV_ACCESS_MW_BIND");

	reconnect();
	add_region(a, .length = 8, .access = IBV_ACCESS_MW_BIND);
	post_work(a, bind_for(window, 8));
	expect_done(a, 1, IBV_WR_BIND_MW, 0);
	post_work(a, bind_for(window, 8));
	expect_failure("mw_bind_err",
		       text("the key %#x * is still bound; *", window->rkey));

	reconnect();
	work = work_for(a, IBV_WR_LOCAL_INV, 1, 0, 0);
	work.wr.invalidate_rkey = a->rkey;
	post_work(a, work);
	expect_failure("mw_bind_err",
		       text("the key %#x cannot be invalidated, *", a->rkey));
	assert_int_equal(ibv_dealloc_mw(window), 0);
}

static void connectx_explains_a_wrong_srq(void **state)
{
	struct work work;

	pair(.type = IBV_QPT_XRC_SEND);
	work = work_for(a, IBV_WR_SEND, 1, 0, 8);
	work.wr.qp_type.xrc.remote_srqn = 0x999;
	expect_refusal(work, "rem_inv_req_err", "there is no XRC SRQ 0x999");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(an_rkey_is_blamed_for_its_own_flaw),
		HEARD(the_responders_own_rules_are_named),
		HEARD(a_local_mistake_is_told_to_the_requester_alone),
		HEARD(an_address_handle_must_suit_its_qp),
		HEARD(a_bad_receive_is_told_to_both_sides),
		HEARD(memory_that_has_gone_is_blamed),
		HEARD(silence_is_traced_to_the_peers_state),
		HEARD(silence_is_traced_to_the_requesters_attributes),
		HEARD(silence_is_traced_to_the_responders_attributes),
		HEARD(a_psn_that_is_one_too_low_is_reported),
		HEARD(a_wait_without_end_is_reported),
		HEARD(a_missing_receive_is_reported_once),
		HEARD(a_dropped_message_is_told_once_to_each_process),
		HEARD(an_overrun_is_told_for_the_cq_and_its_qp),
		HEARD(a_region_under_a_posted_request_gets_a_warning),
		HEARD(connectx_explains_its_windows),
		HEARD(connectx_explains_a_wrong_srq),
	};

	if (strcmp(getenv("MFHCA_TEST_CARD") ?: "connectx", "connectx") != 0)
		cmocka_set_skip_filter("connectx_*");
	return cmocka_run_group_tests(tests, open_log, NULL);
}

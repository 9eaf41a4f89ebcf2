// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Each request that the card fails, with the values that it must name. */
#include <inttypes.h>
#include <sys/mman.h>

#include "provoke.h"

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

static void a_message_can_be_too_long(void **state)
{
	const size_t half = 1U << 30;
	struct ibv_mr *mr;
	struct work work;
	void *memory =
		mmap(NULL, half, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	connect_two(IBV_QPT_RC);
	mr = ibv_reg_mr(a->pd, memory, half, 0);
	assert_non_null(mr);
	work = work_for(a, IBV_WR_SEND, 1, 0, 1);
	work.wr.num_sge = 3;
	work.sges[1] = (struct ibv_sge){ (uintptr_t)memory, half, mr->lkey };
	work.sges[2] = work.sges[1];
	post_work(a, work);
	expect_failure(
		"loc_len_err",
		text("it has 2147483649 bytes, but a message can have at most %u",
		     port_of(a).max_msg_sz));
	assert_int_equal(ibv_dereg_mr(mr), 0);
	munmap(memory, half);
}

static void infinihost_names_a_qp_that_may_not_read(void **state)
{
	struct ibv_qp_attr attr;

	open_two(IBV_QPT_RC);
	attr = path_to(a, b);
	attr.max_rd_atomic = 0;
	bring_up(a, attr, IBV_QPS_RTS);
	post(a, IBV_WR_RDMA_READ, 1, 0, 8);
	expect_failure("loc_qp_op_err",
		       "this RC QP cannot send one, as its max_rd_atomic is 0");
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

	reconnect();
	add_region(a, .length = 8, .in_other_pd = true);
	attr.port_num = 1;
	work.wr.wr.ud.ah = ibv_create_ah(a->other_pd, &attr);
	post_work(a, work);
	/* Tavor reads the handle through a region of its PD. */
	expect_failure(
		"loc_qp_op_err",
		is_chip("tavor") ?
			"the address handle's key 0x* belongs to PD *, but is used in PD *" :
			"the address handle belongs to PD *, but the QP to PD *");
	assert_int_equal(ibv_destroy_ah(work.wr.wr.ud.ah), 0);
}

static void a_bad_receive_is_told_to_both_sides(void **state)
{
	const char *reason = "the receive has room for 99 bytes, but needs 100";
	struct ibv_sge sge;

	connect_two(IBV_QPT_RC);
	receive(b, 1, 0, 99);
	expect_bad_receive(work_for(a, IBV_WR_SEND, 1, 0, 100), "loc_len_err",
			   reason);
	expect_failure("rem_inv_req_err", reason);

	reconnect();
	sge = sge_at(b, BUFFER_SIZE - 98, 100);
	assert_int_equal(try_receive(b, 1, &sge, 1), 0);
	reason = text("the receive's lkey %#x covers * by 2 bytes", sge.lkey);
	expect_bad_receive(work_for(a, IBV_WR_SEND, 1, 0, 100), "loc_prot_err",
			   reason);
	expect_failure("rem_op_err", reason);

	reconnect();
	receive(b, 1, 0, 0);
	reason = "the responder's rkey 0x* covers * by 2 bytes";
	expect_bad_receive(aimed_at(IBV_WR_RDMA_WRITE_WITH_IMM, sge),
			   "loc_access_err", reason);
	expect_failure("rem_access_err", reason);
}

static int protect_page(struct end *end, void *unused)
{
	return protect_unseen(end->address, 4096, PROT_NONE);
}

#define GONE ", as if it was unmapped or protected after its registration"

static void memory_that_has_gone_is_blamed(void **state)
{
	connect_two(IBV_QPT_RC);
	assert_int_equal(run_on(b, protect_page, NULL, 0), 0);
	expect_refusal(work_for(a, IBV_WR_RDMA_WRITE, 1, 0, 30000),
		       "rem_op_err",
		       "the responder's memory cannot be written" GONE);
	reconnect();
	expect_refusal(work_for(a, IBV_WR_RDMA_READ, 1, 0, 30000), "rem_op_err",
		       "the responder's memory cannot be read" GONE);
	reconnect();
	receive(b, 1, 0, 30000);
	expect_bad_receive(work_for(a, IBV_WR_SEND, 1, 0, 30000),
			   "loc_prot_err",
			   "the responder's memory cannot be written" GONE);
	expect_failure("rem_op_err",
		       "the responder's memory cannot be written" GONE);
}

/* The peer must not take the blame, whichever call makes the copy. */
static void the_requesters_own_memory_is_blamed(void **state)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		size_t offset, length;
		const char *access;
	} cases[] = {
		{ IBV_WR_RDMA_WRITE, 0, 30000, "read" },
		{ IBV_WR_RDMA_WRITE, 4096, 8, "read" },
		{ IBV_WR_RDMA_WRITE, 4093, 4000, "read" },
		{ IBV_WR_SEND, 0, 30000, "read" },
		{ IBV_WR_RDMA_READ, 0, 30000, "written" },
		{ IBV_WR_RDMA_READ, 4090, 8, "written" },
	};

	connect_two(IBV_QPT_RC);
	/* The fork of b has given the first region's pages a second address. */
	a->lkey = add_region(a, .length = BUFFER_SIZE, .access = FULL_ACCESS)
			  .lkey;
	assert_int_equal(protect_unseen(a->address + 4096, 4096, PROT_NONE), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		receive(b, 1, 0, 30000);
		post(a, cases[i].opcode, 1, cases[i].offset, cases[i].length);
		expect_failure("loc_prot_err",
			       text("the requester's memory cannot be %s" GONE,
				    cases[i].access));
		expect_state(b, IBV_QPS_RTS);
		reconnect();
	}
}

static void staged_data_that_cannot_land_is_blamed(void **state)
{
	connect_two(IBV_QPT_RC);
	receive(b, 1, 0, 8);
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_sent(a, 1);
	assert_int_equal(run_on(b, protect_page, NULL, 0), 0);
	/* A poll would fault. A reset has the daemon land the data. */
	move_to(b, IBV_QPS_RESET);
	expect_line(
		b,
		"QP %#x: moves to ERR: a completed receive's buffer cannot be written" GONE,
		b->qpn);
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
		    ", is deregistered under a posted %s (wr_id *), *",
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(an_rkey_is_blamed_for_its_own_flaw),
		HEARD(the_responders_own_rules_are_named),
		HEARD(a_local_mistake_is_told_to_the_requester_alone),
		HEARD(an_address_handle_must_suit_its_qp),
		HEARD(a_bad_receive_is_told_to_both_sides),
		HEARD(a_message_can_be_too_long),
		HEARD(infinihost_names_a_qp_that_may_not_read),
		HEARD(memory_that_has_gone_is_blamed),
		HEARD(the_requesters_own_memory_is_blamed),
		HEARD(staged_data_that_cannot_land_is_blamed),
		HEARD(an_overrun_is_told_for_the_cq_and_its_qp),
		HEARD(a_region_under_a_posted_request_gets_a_warning),
	};

	return RUN_HEARD(tests);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Bad uses of the extensions. The first card is a ConnectX, and the second an
 * Arbel. tests/roce/bad_packets.c has the lines of a FLUSH's responder.
 */
#include "../support/verbs/extensions.h"
#include "../support/verbs/heard.h"

static void expect_failure(const char *status, const char *reason)
{
	assert_int_not_equal(next_completion(a, a->send_cq).status, 0);
	expect_line(b, "QP %#x: an ATOMIC_WRITE of 8 bytes *%s: *%s", b->qpn,
		    status, reason);
	expect_line(a, "QP %#x: *an ATOMIC_WRITE, fails with %s: *%s", a->qpn,
		    status, reason);
	move_to(a, IBV_QPS_RESET);
	move_to(b, IBV_QPS_RESET);
}

static void a_bad_atomic_write_is_named(void **state)
{
	open_pair();
	extend(IBV_QP_EX_WITH_ATOMIC_WRITE);
	connect_ends(a, b);
	post_atomic_write(b->rkey, b->address + 4, 1);
	expect_failure(
		"rem_inv_req_err",
		text("the memory at address %#llx is not aligned to 8 bytes",
		     b->address + 4ULL));

	connect_serving(FULL_ACCESS, 0);
	post_atomic_write(b->rkey, b->address, 1);
	expect_failure("rem_inv_req_err",
		       "the responder's max_dest_rd_atomic is 0");

	connect_ends(a, b);
	post_atomic_write(add_region(b, .length = 8).rkey, b->address, 1);
	expect_failure("rem_access_err",
		       "names a region that lacks IBV_ACCESS_REMOTE_WRITE");
}

static void a_chip_without_it_refuses_at_either_end(void **state)
{
	struct ibv_qp_ex *qp;

	a = open_end();
	b = open_end(.device = 1);
	extend(IBV_QP_EX_WITH_ATOMIC_WRITE);
	connect_ends(a, b);
	post_atomic_write(b->rkey, b->address, 1);
	expect_failure("rem_inv_req_err",
		       "the responder's chip or driver lacks that extension");
	assert_untouched(b, 0, 8);

	a = open_end(.device = 1);
	assert_int_equal(device_of(a).device_cap_flags_ex >> 32, 0);
	qp = extend(0);
	connect_ends(a, b);
	ibv_wr_start(qp);
	ibv_wr_atomic_write(qp, b->rkey, b->address, "12345678");
	REFUSED(ibv_wr_complete(qp), EINVAL,
		"*: only the software ConnectX has ATOMIC_WRITE");
}

static void the_classic_post_names_the_builder(void **state)
{
	pair();
	REFUSED(try_post(a, work_for(a, IBV_WR_ATOMIC_WRITE, 1, 0, 8)), EINVAL,
		"*: only ibv_wr_atomic_write() can post ATOMIC_WRITE");
}

static void memory_that_cannot_persist_is_named(void **state)
{
	a = open_end();
	NOT_MADE(
		ibv_reg_mr(a->pd, a->memory, 8, ACCESS_FLUSH_PERSISTENT),
		EINVAL,
		"cannot give IBV_ACCESS_FLUSH_PERSISTENT to 8 bytes at %p: they are not a writable, shared mapping of one file on a disk",
		a->memory);
}

static int resize(uint32_t max_wr)
{
	return ibv_modify_srq(a->srq,
			      &(struct ibv_srq_attr){ .max_wr = max_wr },
			      IBV_SRQ_MAX_WR);
}

static void a_bad_resize_is_named(void **state)
{
	struct ibv_srq_attr limit = { .srq_limit = 8 };

	a = open_end(.srq = true);
	for (int i = 0; i < 5; i++)
		receive(a, i, 0, 8);
	REFUSED(resize(4), EINVAL,
		"ibv_modify_srq: SRQ * has 5 receives that are posted or not yet polled, more than a max_wr of 4");
	REFUSED(resize(0), EINVAL, "ibv_modify_srq: max_wr is 0*");
	assert_int_equal(ibv_modify_srq(a->srq, &limit, IBV_SRQ_LIMIT), 0);
	REFUSED(resize(7), EINVAL, "*: srq_limit is 8, over its max_wr of 7");

	a = open_end(.srq = true, .device = 1);
	REFUSED(resize(100), EINVAL,
		"ibv_modify_srq: SRQ *: the mask is 0x1, and only the limit can change");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(a_bad_atomic_write_is_named),
		HEARD(a_chip_without_it_refuses_at_either_end),
		HEARD(the_classic_post_names_the_builder),
		HEARD(memory_that_cannot_persist_is_named),
		HEARD(a_bad_resize_is_named),
	};

	return RUN_HEARD(tests);
}

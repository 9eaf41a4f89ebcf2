// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Changing a region's range, rights and domain in place. */
#include "../../support/verbs/fixture.h"

#define LENGTH 5000

struct change {
	int flags, access;
	size_t offset, length;
	bool to_other_pd;
	uint32_t key;
};

static int do_reregister(struct end *end, void *argument)
{
	struct change *change = argument;
	struct ibv_pd *pd = change->to_other_pd ? end->other_pd : end->pd;
	void *start = (void *)(uintptr_t)(end->address + change->offset);
	int err = ibv_rereg_mr(end->other_mr, change->flags, pd, start,
			       change->length, change->access);

	change->key = end->other_mr->rkey;
	return err ? errno : 0;
}

/* Returns the key, which may have changed. */
static uint32_t reregister(struct change change)
{
	assert_int_equal(ON(b, do_reregister, change), 0);
	return change.key;
}

static struct work write_to(uint32_t key, size_t offset, size_t length)
{
	return aimed_at(IBV_WR_RDMA_WRITE,
			(struct ibv_sge){ b->address + offset, length, key });
}

static void expect_allowed(uint32_t key, size_t offset, size_t length)
{
	fill(a, 0, length, 1);
	post_work(a, write_to(key, offset, length));
	expect_done(a, 1, IBV_WR_RDMA_WRITE, length);
	assert_filled(b, offset, length, 1);
	memset(b->memory + offset, 0, length);
}

static void expect_denied(uint32_t key, size_t offset)
{
	expect_rejection(write_to(key, offset, 8), IBV_WC_REM_ACCESS_ERR,
			 IBV_EVENT_QP_ACCESS_ERR);
	reconnect();
}

static void a_region_can_move_and_grow(void **state)
{
	uint32_t key;

	pair();
	key = add_region(b, .length = LENGTH, .access = FULL_ACCESS).rkey;
	expect_allowed(key, 0, LENGTH);
	key = reregister(
		(struct change){ .flags = IBV_REREG_MR_CHANGE_TRANSLATION,
				 .offset = 9001,
				 .length = 40000 });
	expect_allowed(key, 9001, 40000);
	expect_denied(key, 0);
	expect_denied(key, 49000);
}

static void a_region_can_gain_and_lose_rights(void **state)
{
	struct change change = { .flags = IBV_REREG_MR_CHANGE_ACCESS,
				 .access = FULL_ACCESS };

	pair();
	add_region(b, .length = LENGTH, .access = IBV_ACCESS_LOCAL_WRITE);
	expect_allowed(reregister(change), 0, LENGTH);
	change.access = IBV_ACCESS_REMOTE_READ;
	expect_denied(reregister(change), 0);
}

static void a_region_can_change_its_domain(void **state)
{
	struct change change = { .flags = IBV_REREG_MR_CHANGE_PD };

	pair();
	add_region(b, .length = LENGTH, .access = FULL_ACCESS,
		   .in_other_pd = true);
	expect_allowed(reregister(change), 0, LENGTH);
	change.to_other_pd = true;
	expect_denied(reregister(change), 0);
	if (!apart)
		assert_int_equal(ibv_dealloc_pd(b->other_pd), EBUSY);
}

static void a_message_lands_before_its_region_moves(void **state)
{
	struct ibv_sge sge;

	pair();
	sge = sge_at(b, 0, 64);
	sge.lkey = add_region(b, .length = LENGTH, .access = FULL_ACCESS).lkey;
	fill(a, 0, 64, 1);
	assert_int_equal(try_receive(b, 1, &sge, 1), 0);
	post(a, IBV_WR_SEND, 2, 0, 64);
	expect_sent(a, 2);
	reregister((struct change){ .flags = IBV_REREG_MR_CHANGE_TRANSLATION,
				    .offset = 9000,
				    .length = 100 });
	assert_filled(b, 0, 64, 1);
	memset(b->memory, 0, 64);
	expect_received(b, 1, 64);
	assert_untouched(b, 0, BUFFER_SIZE);
}

static void a_refused_change_leaves_the_region_as_it_was(void **state)
{
	struct change rights = { .flags = IBV_REREG_MR_CHANGE_ACCESS,
				 .access = IBV_ACCESS_REMOTE_WRITE };
	struct change range = { .flags = IBV_REREG_MR_CHANGE_TRANSLATION,
				.length = 4096 };
	uint32_t key;

	pair();
	key = add_region(b, .length = LENGTH, .access = FULL_ACCESS).rkey;
	assert_int_equal(ON(b, do_reregister, rights), EINVAL);
	/* The second page of the address space is never mapped. */
	range.offset = 4096 - b->address;
	assert_int_equal(ON(b, do_reregister, range), EFAULT);
	expect_allowed(key, 0, LENGTH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ALSO_APART(a_region_can_move_and_grow),
		ALSO_APART(a_region_can_gain_and_lose_rights),
		ALSO_APART(a_region_can_change_its_domain),
		ALSO_APART(a_message_lands_before_its_region_moves),
		TEST(a_refused_change_leaves_the_region_as_it_was),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

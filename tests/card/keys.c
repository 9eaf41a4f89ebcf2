// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The keys that only a kernel can use, and revoking one under a copy. */
#include "card/engine/keys.h"
#include "cx_host.h"

#define FAST_KEY     0x500
#define WINDOW_KEY   0x600
#define RESERVED_KEY 0x200000
#define ADDRESS	     0x7000100
#define RIGHTS                                                \
	(MFHCA_ACCESS_LOCAL_READ | MFHCA_ACCESS_LOCAL_WRITE | \
	 MFHCA_ACCESS_REMOTE_WRITE)

static struct card_mr *add_entry(__u32 key, enum card_mr_kind kind)
{
	struct card_mr *mr = card_mr(b.card, key);

	mr->key = key;
	mr->pd = PD;
	mr->kind = kind;
	mr->remote_invalidation = true;
	mr->live = true;
	return mr;
}

/* b's pages 3, 1 and 2, in that order. */
static struct cx_register_seg open_fast_region(void)
{
	__be64 *list;

	open_connectx();
	rig_listen();
	rig_icm(&b);
	b.qp->config.may_register = true;
	add_entry(FAST_KEY, CARD_FAST_MR)->pages.count = 3;
	list = rig_alloc(3 * sizeof(*list));
	for (int i = 0; i < 3; i++)
		list[i] = mfhca_to_be64(bus(b.data + (i ?: 3) * PAGE) |
					MFHCA_MTT_PRESENT);
	memset(a.data, 'x', 4 * PAGE);
	return (struct cx_register_seg){
		.access = mfhca_to_be32(mfhca_pack(CX_SEG_ACCESS, RIGHTS)),
		.key = mfhca_to_be32(FAST_KEY + 1),
		.page_list = mfhca_to_be64(bus(list)),
		.address = mfhca_to_be64(ADDRESS),
		.length = mfhca_to_be64(2 * PAGE),
		.page_shift = mfhca_to_be32(MFHCA_PAGE_SHIFT),
	};
}

static void fast_register(struct cx_register_seg seg, __u8 syndrome)
{
	post(&b, MFHCA_WQE_FAST_REGISTER, &seg, sizeof(seg));
	expect_cqe(&b, syndrome);
}

static void post_invalidation(__u32 key)
{
	struct cx_invalidate_seg seg = { .key = mfhca_to_be32(key) };

	post(&b, MFHCA_WQE_INVALIDATE, &seg, sizeof(seg));
}

static void send_invalidation(__u32 key)
{
	build(&a, MFHCA_WQE_SEND_INVALIDATE, a.data, 0)->immediate =
		mfhca_to_be32(key);
	ring_send(&a);
}

static void expect_write(__u32 key, __u32 length, __u8 syndrome)
{
	post_write(key, ADDRESS, length);
	expect_cqe(&a, syndrome);
}

static void a_fast_region_follows_its_page_list(void **state)
{
	fast_register(open_fast_region(), 0);
	expect_write(FAST_KEY + 1, 2 * PAGE, 0);
	for (size_t i = 0; i < 4 * PAGE; i++)
		assert_int_equal(b.data[i] == 'x',
				 (i >= PAGE && i < 2 * PAGE + ADDRESS % PAGE) ||
					 i >= 3 * PAGE + ADDRESS % PAGE);
	expect_write(FAST_KEY + 1, 2 * PAGE + 1, MFHCA_SYN_REMOTE_ACCESS);
}

static void a_fast_region_is_used_again_after_each_invalidation(void **state)
{
	struct cx_register_seg seg = open_fast_region();
	__u32 key = FAST_KEY;

	post_invalidation(key);
	expect_cqe(&b, 0);
	for (int round = 0; round < 40; round++) {
		seg.key = mfhca_to_be32(++key);
		fast_register(seg, 0);
		expect_write(key, 8, 0);
		if (round % 2) {
			post_invalidation(key);
			expect_cqe(&b, 0);
			continue;
		}
		post_receive(&b, data_seg(b.key, 0, 0));
		send_invalidation(key);
		expect_cqe(&a, 0);
		assert_int_equal(mfhca_from_be32(expect_cqe(&b, 0).immediate),
				 key);
	}
	expect_write(key, 8, MFHCA_SYN_REMOTE_ACCESS);
	expect_said("*rkey 0x528 names a region that is no longer valid\n");
}

static void a_bad_registration_leaves_the_region_free(void **state)
{
	static const char *const reasons[] = {
		"*the key 0x501 needs a region from ib_alloc_mr() and a kernel's QP\n",
		"*the key 0x501 names no region or window in the QP's PD\n",
		"*the key 0x200 needs a region from ib_alloc_mr() *",
		"*the key 0x80000500 names no region or window *",
		"*the key 0x501 names a region of 3 pages, not 4\n",
		"*the key 0x501 comes with a bad page size, page list or range\n",
		"*the key 0x501 comes with a bad page size, *",
		"*the key 0x501 comes with a bad page size, *",
		"*loc_prot_err: the page list at 0 cannot be read\n",
	};

	for (int flaw = 0; flaw < 9; flaw++) {
		struct cx_register_seg seg = open_fast_region();

		if (flaw == 0)
			b.qp->config.may_register = false;
		else if (flaw == 1)
			b.qp->config.pd++;
		else if (flaw == 2)
			seg.key = mfhca_to_be32(b.key);
		else if (flaw == 3)
			seg.key = mfhca_to_be32(FAST_KEY | 1U << 31);
		else if (flaw == 4)
			seg.length = mfhca_to_be64(3 * PAGE);
		else if (flaw == 5)
			seg.length = mfhca_to_be64(~0ULL);
		else if (flaw == 6)
			seg.page_shift = mfhca_to_be32(9);
		else if (flaw == 7)
			seg.page_shift = mfhca_to_be32(64);
		else
			seg.page_list = 0;
		fast_register(seg, seg.page_list ? MFHCA_SYN_WINDOW_BIND :
						   MFHCA_SYN_LOCAL_PROTECTION);
		expect_said(reasons[flaw]);
		assert_false(mr_is_valid(card_mr(b.card, FAST_KEY)));
	}
}

static void a_valid_region_yields_only_to_its_own_key(void **state)
{
	for (int flaw = 0; flaw < 4; flaw++) {
		struct cx_register_seg seg = open_fast_region();
		struct card_mr *mr = card_mr(b.card, FAST_KEY);

		fast_register(seg, 0);
		if (flaw == 0) {
			fast_register(seg, MFHCA_SYN_WINDOW_BIND);
			expect_said(
				"*0x501 names a region that is still valid; invalidate it first\n");
		} else if (flaw == 1) {
			post_invalidation(FAST_KEY);
			expect_cqe(&b, MFHCA_SYN_WINDOW_BIND);
		} else {
			mr->remote_invalidation = flaw == 2;
			post_receive(&b, data_seg(b.key, 0, 0));
			send_invalidation(FAST_KEY + (flaw == 3));
			expect_cqe(&a, MFHCA_SYN_REMOTE_ACCESS);
			expect_cqe(&b, MFHCA_SYN_LOCAL_ACCESS);
		}
		assert_int_equal(mr->users, MR_VALID);
	}
}

static void an_infinihost_refuses_to_invalidate(void **state)
{
	rig_open(&card_connectx, &card_tavor);
	start_connectx(&a);
	send_invalidation(b.key);
	expect_cqe(&a, MFHCA_SYN_REMOTE_INVALID);
	assert_true(take_event(&b.qp->events, MFHCA_EVENT_QP_INVALID_REQUEST));
}

static void the_reserved_key_is_local_and_privileged(void **state)
{
	for (int privileged = 0; privileged < 2; privileged++) {
		struct mfhca_data_seg seg;

		open_connectx();
		a.card->state->reserved_key = RESERVED_KEY;
		b.card->state->reserved_key = RESERVED_KEY;
		a.qp->config.may_use_reserved_key = privileged;
		b.qp->config.may_use_reserved_key = true;
		memcpy(a.data, "by bus", sizeof("by bus"));
		post_receive(&b, data_seg(RESERVED_KEY, bus(b.data), 8));
		seg = data_seg(RESERVED_KEY, bus(a.data), 8);
		post(&a, MFHCA_WQE_SEND, &seg, sizeof(seg));
		expect_cqe(&a, privileged ? 0 : MFHCA_SYN_LOCAL_PROTECTION);
		assert_string_equal(b.data, privileged ? "by bus" : "");
	}
	post_write(RESERVED_KEY, bus(b.data), 8);
	expect_cqe(&a, MFHCA_SYN_REMOTE_ACCESS);
}

static void post_bind(__u32 key, bool type_2)
{
	struct cx_bind_seg seg = {
		.access = mfhca_to_be32(mfhca_pack(CX_SEG_ACCESS, RIGHTS)),
		.flags = mfhca_to_be32(type_2 ? CX_BIND_TYPE_2 : 0),
		.mw_key = mfhca_to_be32(key),
		.mr_key = mfhca_to_be32(b.key),
		.address = mfhca_to_be64(bus(b.data)),
		.length = mfhca_to_be64(8),
	};

	post(&b, MFHCA_WQE_BIND, &seg, sizeof(seg));
}

static void a_window_gives_no_more_than_its_region_now_allows(void **state)
{
	open_connectx();
	add_entry(WINDOW_KEY, CARD_MW_TYPE_1);
	post_bind(WINDOW_KEY, false);
	expect_cqe(&b, 0);
	card_mr(b.card, b.key)->access &= ~MFHCA_ACCESS_LOCAL_WRITE;
	rig_listen();
	post_write(WINDOW_KEY, bus(b.data), 8);
	expect_cqe(&a, MFHCA_SYN_REMOTE_ACCESS);
	expect_said("*rkey 0x600, or the region behind it, was not valid\n");
}

/* The lock is never free: one holder takes it straight from another. */
static void a_change_waits_for_the_copy_in_flight_alone(void **state)
{
	for (int type_2 = 0; type_2 < 2; type_2++) {
		struct card_lock *lock;

		open_connectx();
		lock = &b.qp->responder.lock;
		add_entry(WINDOW_KEY, type_2 ? CARD_MW_TYPE_2 : CARD_MW_TYPE_1);
		post_bind(WINDOW_KEY, type_2);
		expect_cqe(&b, 0);
		post_write(WINDOW_KEY, bus(b.data), 8);
		expect_cqe(&a, 0);

		assert_true(lock_try(lock, 9));
		if (type_2)
			post_invalidation(WINDOW_KEY);
		else
			post_bind(WINDOW_KEY + 1, type_2);
		retry(&b);
		expect_no_cqe(&b);
		lock_release(lock);
		assert_true(lock_try(lock, 9));
		retry(&b);
		expect_cqe(&b, 0);
		lock_release(lock);

		post_write(WINDOW_KEY, bus(b.data), 8);
		expect_cqe(&a, MFHCA_SYN_REMOTE_ACCESS);
	}
}

static void a_remote_invalidation_waits_for_the_regions_own_user(void **state)
{
	struct mfhca_data_seg seg = data_seg(FAST_KEY + 1, ADDRESS, 8);

	fast_register(open_fast_region(), 0);
	post_receive(&a, data_seg(a.key, bus(a.data), 8));
	post(&b, MFHCA_WQE_SEND, &seg, sizeof(seg));
	expect_cqe(&b, 0);
	expect_cqe(&a, 0);

	assert_true(lock_try(&b.qp->requester.lock, 9));
	post_receive(&b, data_seg(b.key, 0, 0));
	send_invalidation(FAST_KEY + 1);
	expect_no_cqe(&a);
	expect_no_cqe(&b);
	lock_release(&b.qp->requester.lock);
	retry(&a);
	expect_cqe(&a, 0);
	expect_cqe(&b, 0);
	expect_no_cqe(&b);
}

#define USERS (MR_NAMES + 3)

/* Each writes to b's first page with @key. */
static void write_from(struct side *senders, unsigned int count, __u32 key)
{
	const struct side first = a;

	for (unsigned int i = 0; i < count; i++) {
		a = senders[i];
		post_write(key, bus(b.data), 8);
		expect_cqe(&a, 0);
		senders[i] = a;
	}
	a = first;
}

static void open_users(struct side *senders, struct side *targets)
{
	open_connectx();
	for (unsigned int i = 0; i < USERS; i++) {
		senders[i] = rig_add_qp(&a, 1 + i);
		targets[i] = rig_add_qp(&b, 1 + i);
		start_connectx(&senders[i]);
		start_connectx(&targets[i]);
	}
}

static unsigned int crowd_size(void)
{
	unsigned int size = 0;

	for (size_t i = 0; i < ARRAY_SIZE(b.card->state->crowd.words); i++)
		size += __builtin_popcountll(b.card->state->crowd.words[i]);
	return size;
}

/* Each round finds a crowd that the last has dismissed. */
static void a_revocation_waits_for_each_user_and_no_other_qp(void **state)
{
	struct side senders[USERS], targets[USERS];
	struct card_mr *mr;

	open_users(senders, targets);
	mr = card_mr(b.card, b.key);
	assert_true(lock_try(&b.qp->requester.lock, 9));
	assert_true(lock_try(&b.qp->responder.lock, 9));
	for (unsigned int i = 0; i < 2 * USERS; i++) {
		struct card_qp *qp = targets[i / 2].qp;
		struct card_lock *lock = i % 2 ? &qp->requester.lock :
						 &qp->responder.lock;

		write_from(senders, USERS, b.key);
		assert_int_equal(crowd_size(), USERS - MR_NAMES);
		assert_true(lock_try(lock, 9));
		assert_false(key_revoke(b.card, mr, NULL));
		assert_false(key_revoke(b.card, mr, NULL));
		assert_null(mr_use(b.card, qp, PD, b.key, 0, 8));
		lock_release(lock);
		assert_true(key_revoke(b.card, mr, NULL));
		assert_int_equal(crowd_size(), 0);
		mr->users = MR_VALID;
	}
}

static void a_busy_qp_stays_in_the_crowd(void **state)
{
	struct side senders[USERS], targets[USERS];
	struct card_mr *mw;
	struct card_qp *busy;

	open_users(senders, targets);
	mw = add_entry(WINDOW_KEY, CARD_MW_TYPE_1);
	post_bind(WINDOW_KEY, false);
	expect_cqe(&b, 0);
	write_from(senders, USERS, WINDOW_KEY);

	/* It starts another copy, through the region, with no gap. */
	busy = targets[USERS - 1].qp;
	assert_true(lock_try(&busy->responder.lock, 9));
	assert_false(key_revoke(b.card, mw, NULL));
	lock_release(&busy->responder.lock);
	assert_true(lock_try(&busy->responder.lock, 9));
	assert_true(key_revoke(b.card, mw, NULL));
	assert_int_equal(crowd_size(), 1);
	assert_false(key_revoke(b.card, card_mr(b.card, b.key), NULL));
}

static void a_region_counts_its_windows(void **state)
{
	struct card_mr *mr, *other;

	open_connectx();
	mr = card_mr(b.card, b.key);
	add_entry(WINDOW_KEY, CARD_MW_TYPE_2);
	other = add_entry(FAST_KEY, CARD_MW_TYPE_1);
	post_bind(WINDOW_KEY, true);
	post_bind(FAST_KEY, false);
	post_bind(FAST_KEY + 1, false);
	assert_int_equal(mr->mws, 2);
	post_invalidation(WINDOW_KEY);
	post_invalidation(WINDOW_KEY);
	assert_int_equal(mr->mws, 1);

	/* The entry's next region owes that window nothing. */
	mr->mws = 1ULL << MR_GENERATION_SHIFT | 1;
	assert_true(key_revoke(b.card, other, NULL));
	assert_int_equal((__u32)mr->mws, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_fast_region_follows_its_page_list),
		TEST(a_fast_region_is_used_again_after_each_invalidation),
		TEST(a_bad_registration_leaves_the_region_free),
		TEST(a_valid_region_yields_only_to_its_own_key),
		TEST(an_infinihost_refuses_to_invalidate),
		TEST(the_reserved_key_is_local_and_privileged),
		TEST(a_window_gives_no_more_than_its_region_now_allows),
		TEST(a_change_waits_for_the_copy_in_flight_alone),
		TEST(a_remote_invalidation_waits_for_the_regions_own_user),
		TEST(a_revocation_waits_for_each_user_and_no_other_qp),
		TEST(a_busy_qp_stays_in_the_crowd),
		TEST(a_region_counts_its_windows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The completion ring: polling, arming, cleaning and resizing. */
#include "common.h"

#define CQN 0x123456

/* A ring, the device's index into it, and a list of what it should hold. */
struct model {
	struct mfhca_cq_ring cq;
	struct arbel_record records[2];
	__u32 produced;
	struct ih_cqe expected[64];
	__u32 count;
};

/* Starts that lie just before the indices wrap, as signed and as unsigned. */
static const __u32 starts[] = { 0, 0x7ffffff8, 0xfffffff8 };

static struct ih_cqe *alloc_entries(__u32 mask)
{
	struct ih_cqe *entries = calloc(mask + 1, sizeof(*entries));

	ops->format_cq(entries, mask);
	return entries;
}

static void start(struct model *m, __u32 mask, __u32 index)
{
	*m = (struct model){
		.cq.buffer = alloc_entries(mask),
		.cq.consumer_record = &m->records[0].counter,
		.cq.arm_record = &m->records[1].counter,
		.cq.mask = mask,
		.cq.consumed = index,
		.cq.cqn = CQN,
		.produced = index,
	};
	ops->publish(&m->cq);
}

/* The device goes by the record, and must find the entry handed back. */
static void produce_in(struct model *m, struct ih_cqe *entries, __u32 mask,
		       struct ih_cqe cqe)
{
	assert_true(m->produced - counter_of(m->cq.consumer_record) < mask);
	assert_int_equal(entries[m->produced & mask].owner, IH_CQE_DEVICE_OWNS);
	cqe.length = mfhca_to_be32(m->produced);
	entries[m->produced++ & mask] = cqe;
	m->expected[m->count++] = cqe;
}

static void produce(struct model *m, __u32 qpn)
{
	produce_in(m, m->cq.buffer, m->cq.mask,
		   (struct ih_cqe){ .qpn = mfhca_to_be32(qpn) });
}

static void poll_oldest(struct model *m)
{
	struct ih_cqe *cqe = ops->peek(&m->cq, 0);

	assert_non_null(cqe);
	assert_memory_equal(cqe, m->expected, sizeof(*cqe));
	ops->consume(&m->cq, cqe);
	ops->publish(&m->cq);
	memmove(m->expected, m->expected + 1, --m->count * sizeof(*cqe));
}

static void clean(struct model *m, __u32 qpn, struct mfhca_shared_rq *srq)
{
	__u32 kept = 0;

	mfhca_cq_clean(ops, &m->cq, qpn, srq);
	for (__u32 i = 0; i < m->count; i++)
		if (mfhca_from_be32(m->expected[i].qpn) != qpn)
			m->expected[kept++] = m->expected[i];
	m->count = kept;
	assert_int_equal(counter_of(m->cq.consumer_record), m->produced - kept);
}

/* The device may add @late entries to the new ring before the host moves. */
static void resize(struct model *m, __u32 mask, __u32 late)
{
	struct ih_cqe *old = m->cq.buffer, *entries = alloc_entries(mask);

	while (late-- && m->count < mask)
		produce_in(m, entries, mask, (struct ih_cqe){});
	mfhca_cq_move(ops, &m->cq, entries, mask);
	free(old);
}

/* Drains the ring, then goes round it twice more. */
static void finish(struct model *m)
{
	assert_int_equal(mfhca_cq_pending(ops, &m->cq), m->count);
	while (m->count)
		poll_oldest(m);
	for (__u32 i = 0; i < 2 * (m->cq.mask + 1); i++) {
		assert_null(ops->peek(&m->cq, 0));
		produce(m, 9);
		poll_oldest(m);
	}
	free(m->cq.buffer);
}

static void a_ring_has_a_spare_entry_and_little_more(void **state)
{
	assert_int_equal(mfhca_cq_mask(1), 1);
	assert_int_equal(mfhca_cq_mask(2), 3);
	assert_int_equal(mfhca_cq_mask(3), 3);
	assert_int_equal(mfhca_cq_mask(4), 7);
	assert_int_equal(mfhca_cq_mask(131071), 131071);
}

static void only_the_top_bit_tells_the_owner(void **state)
{
	struct model m;

	start(&m, 3, 0);
	ih_cqe_in(m.cq.buffer, 0)->owner = 0xff;
	assert_null(ops->peek(&m.cq, 0));
	ih_cqe_in(m.cq.buffer, 0)->owner = 0x7f;
	assert_ptr_equal(ops->peek(&m.cq, 0), m.cq.buffer);
	ops->consume(&m.cq, m.cq.buffer);
	assert_int_equal(ih_cqe_in(m.cq.buffer, 0)->owner, 0x80);
	free(m.cq.buffer);
}

/* Every pattern of two QPs in a ring that is as full as it may be. */
static void cleaning_a_full_ring_keeps_order_at_every_position(void **state)
{
	struct model m;

	for (size_t s = 0; s < ARRAY_SIZE(starts); s++) {
		for (__u32 run = 0; run < 8 * 128; run++) {
			start(&m, 7, starts[s] + run / 128);
			for (__u32 i = 0; i < 7; i++)
				produce(&m, run >> i & 1);
			clean(&m, 1, NULL);
			finish(&m);
		}
	}
}

static void cleaning_returns_receives_to_their_srq(void **state)
{
	static const struct {
		__u8 qpn, opcode, direction, slot;
	} cqes[] = {
		{ 1, IH_CQE_SEND_ONLY, 0, 0 },
		{ 1, MFHCA_WQE_SEND, IH_CQE_SEND, 1 },
		{ 2, IH_CQE_SEND_ONLY, 0, 1 },
		{ 1, IH_CQE_RECEIVE_ERROR, IH_CQE_SEND, 2 },
		{ 1, IH_CQE_SEND_ERROR, 0, 1 },
		{ 1, IH_CQE_SEND_ONLY, 0, 99 },
	};
	struct mfhca_shared_rq srq = { .wq = alloc_wq(arbel_srq_layout(3, 1),
						      1) };
	struct model m;

	mfhca_srq_init(ops, &srq);
	for (int i = 0; i < 3; i++)
		assert_int_equal(mfhca_srq_post(ops, &srq, i, NULL, 0, false),
				 0);
	start(&m, 7, 0);
	for (size_t i = 0; i < ARRAY_SIZE(cqes); i++)
		produce_in(&m, m.cq.buffer, 7,
			   (struct ih_cqe){
				   .qpn = mfhca_to_be32(cqes[i].qpn),
				   .opcode = cqes[i].opcode,
				   .direction = cqes[i].direction,
				   .wqe_offset =
					   mfhca_to_be32(cqes[i].slot * 64),
			   });
	clean(&m, 1, &srq);

	assert_int_equal(mfhca_srq_post(ops, &srq, 3, NULL, 0, false), 0);
	assert_int_equal(mfhca_srq_post(ops, &srq, 4, NULL, 0, false), 0);
	assert_int_equal(mfhca_srq_post(ops, &srq, 5, NULL, 0, false), ENOMEM);
	assert_int_equal(srq.wq.ids[1], 1);
	finish(&m);
	free_wq(&srq.wq);
}

static void the_arm_sequence_starts_at_one_and_counts_events(void **state)
{
	struct model m;

	start(&m, 3, 0xfffffffc);
	for (__u64 events = 0; events < 10; events++) {
		__u64 sequence = (events + 1) % 4;
		__u64 command = events % 3 ? 2 : 1;

		produce(&m, 1);
		poll_oldest(&m);
		/* The index tells the device that this one is yet to be seen.
		 */
		produce(&m, 1);
		for (int again = 0; again < 2; again++)
			assert_int_equal(ops->arm(&m.cq, command == 1).value,
					 sequence << 60 | command << 56 |
						 (__u64)CQN << 32 |
						 (m.produced - 1));
		assert_int_equal(counter_of(m.cq.arm_record), m.produced - 1);
		assert_int_equal(mfhca_from_be32(m.records[1].tag),
				 CQN << 8 | 2 << 5 | sequence << 3 | command);
		mfhca_cq_event(&m.cq);
		poll_oldest(&m);
	}
	finish(&m);
}

static void resizing_keeps_order_at_every_position(void **state)
{
	static const __u32 masks[] = { 3, 15, 31 };
	struct model m;

	for (size_t run = 0; run < 3 * 3 * 32; run++) {
		__u32 mask = masks[run % 3];

		for (__u32 pending = 0; pending <= 7 && pending <= mask;
		     pending++) {
			start(&m, 7, starts[run / 3 % 3] + run / 9 - 8);
			for (__u32 i = 0; i < pending; i++)
				produce(&m, i);
			resize(&m, mask, 2);
			finish(&m);
		}
	}
}

static void random_use_matches_a_plain_list(void **state)
{
	struct model m;

	for (unsigned int run = 1; run <= SEEDS; run++) {
		unsigned int seed = run;

		start(&m, 15, starts[run % 3] - below(&seed, 200));
		for (int step = 0; step < 2000; step++) {
			unsigned int action = below(&seed, 20);
			__u32 mask = (2 << below(&seed, 6)) - 1;

			if (action < 12 && m.count < m.cq.mask)
				produce(&m, below(&seed, 4));
			else if (action >= 12 && action < 18 && m.count)
				poll_oldest(&m);
			else if (action == 18)
				clean(&m, below(&seed, 4), NULL);
			else if (action == 19 && m.count <= mask)
				resize(&m, mask, below(&seed, 3));
			assert_int_equal(mfhca_cq_pending(ops, &m.cq), m.count);
		}
		finish(&m);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_ring_has_a_spare_entry_and_little_more),
		cmocka_unit_test(only_the_top_bit_tells_the_owner),
		cmocka_unit_test(
			cleaning_a_full_ring_keeps_order_at_every_position),
		cmocka_unit_test(cleaning_returns_receives_to_their_srq),
		cmocka_unit_test(
			the_arm_sequence_starts_at_one_and_counts_events),
		cmocka_unit_test(resizing_keeps_order_at_every_position),
		cmocka_unit_test(random_use_matches_a_plain_list),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

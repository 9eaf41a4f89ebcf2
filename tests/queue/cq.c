// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The completion ring: polling, arming, cleaning and resizing. */
#include "common.h"

#define CQN 0x123456

/* A ring, the device's view of it, and a list of what it should hold. */
struct model {
	struct mfhca_cq_ring cq;
	struct arbel_record records[2];
	struct device_cq device;
	struct fake_cqe expected[64];
	__u32 count, serial;
};

/* Just before the indices wrap: in 24 bits, as signed, and as unsigned. */
static const __u32 starts[] = { 0xfffff8, 0x7ffffff8, 0xfffffff8 };

static void *alloc_entries(__u32 mask)
{
	void *entries = calloc(mask + 1, cqe_size(chip));

	if (ops->format_cq)
		ops->format_cq(entries, mask);
	return entries;
}

static void ring(struct model *m, struct mfhca_doorbell doorbell)
{
	if (!doorbell.offset)
		return;
	assert_int_equal(doorbell.offset, 0x20);
	device_hears(&m->device, CQN, doorbell.value);
}

static void start(struct model *m, __u32 mask, __u32 index)
{
	*m = (struct model){
		.cq.buffer = alloc_entries(mask),
		.cq.consumer_record = &m->records[0].counter,
		.cq.arm_record = &m->records[1].counter,
		.cq.mask = mask,
		.cq.entry_size = cqe_size(chip),
		.cq.consumed = index,
		.cq.published = index,
		.cq.cqn = CQN,
		.device = { .chip = chip,
			    .produced = index,
			    .consumed = index,
			    .record = &m->records[0].counter },
	};
	device_take_ring(&m->device, m->cq.buffer, mask + 1);
	ring(m, ops->publish(&m->cq));
}

static void produce_cqe(struct model *m, struct fake_cqe cqe)
{
	cqe.length = ++m->serial;
	device_complete(&m->device, cqe);
	m->expected[m->count++] = cqe;
}

static void produce(struct model *m, __u32 qpn)
{
	produce_cqe(m, (struct fake_cqe){ .qpn = qpn });
}

static void poll_oldest(struct model *m)
{
	void *cqe = ops->peek(&m->cq, 0);

	assert_non_null(cqe);
	assert_int_equal(ops->identify(cqe).qpn, m->expected->qpn);
	assert_int_equal(ops->identify(cqe).send, m->expected->send);
	if (!m->expected->send && !m->expected->syndrome)
		assert_int_equal(decode(cqe).byte_len, m->expected->length);
	ops->consume(&m->cq, cqe);
	ring(m, ops->publish(&m->cq));
	memmove(m->expected, m->expected + 1,
		--m->count * sizeof(*m->expected));
}

static void clean(struct model *m, __u32 qpn, struct mfhca_shared_rq *srq)
{
	__u32 kept = 0;

	ring(m, mfhca_cq_clean(ops, &m->cq, qpn, srq));
	for (__u32 i = 0; i < m->count; i++)
		if (m->expected[i].qpn != qpn)
			m->expected[kept++] = m->expected[i];
	m->count = kept;
	assert_int_equal(device_backlog(&m->device), kept);
}

/* The device may add @late entries to the new ring before the host moves. */
static void resize(struct model *m, __u32 mask, __u32 late)
{
	void *old = m->cq.buffer, *entries = alloc_entries(mask);
	__u32 before = m->count;

	device_resize(&m->device, entries, mask + 1);
	while (late-- && device_backlog(&m->device) < mask)
		produce(m, 0);
	assert_int_equal(mfhca_cq_pending(ops, &m->cq), before);
	ring(m, mfhca_cq_move(ops, &m->cq, entries, mask));
	assert_int_equal(device_backlog(&m->device), m->count);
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
	__u8 *owner;

	start(&m, 3, 0);
	owner = m.cq.buffer + cqe_size(chip) - 1;
	*owner = 0xff;
	assert_null(ops->peek(&m.cq, 0));
	*owner = 0x7f;
	assert_ptr_equal(ops->peek(&m.cq, 0), owner - 31);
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
	static const struct fake_cqe cqes[] = {
		{ .qpn = 1, .wqe = 0 },
		{ .qpn = 1, .wqe = 1, .send = true },
		{ .qpn = 2, .wqe = 1 },
		{ .qpn = 1, .wqe = 2, .syndrome = 5 },
		{ .qpn = 1, .wqe = 1, .syndrome = 5, .send = true },
		{ .qpn = 1, .wqe = 99 },
	};
	struct mfhca_shared_rq srq = { .wq = alloc_wq(ops->srq_layout(3, 1),
						      1) };
	struct model m;

	mfhca_srq_init(ops, &srq);
	for (int i = 0; i < 3; i++)
		assert_int_equal(mfhca_srq_post(ops, &srq, i, NULL, 0, false),
				 0);
	start(&m, 7, 0);
	for (size_t i = 0; i < ARRAY_SIZE(cqes); i++) {
		struct fake_cqe cqe = cqes[i];

		cqe.wqe *= is_connectx(chip) ? 1 : 64;
		produce_cqe(&m, cqe);
	}
	clean(&m, 1, &srq);

	assert_int_equal(mfhca_srq_post(ops, &srq, 3, NULL, 0, false), 0);
	assert_int_equal(mfhca_srq_post(ops, &srq, 4, NULL, 0, false), 0);
	assert_int_equal(mfhca_srq_post(ops, &srq, 5, NULL, 0, false), ENOMEM);
	assert_int_equal(srq.wq.ids[1], 1);
	finish(&m);
	free_wq(&srq.wq);
}

static void check_arming(struct model *m, __u32 sequence, bool solicited)
{
	__u32 command = !solicited ? 2 : chip == TAVOR ? 3 : 1;
	struct mfhca_doorbell doorbell = ops->arm(&m->cq, solicited);
	/* The index tells the device that the last one is yet to be seen. */
	__u32 index = m->device.produced - 1;

	if (chip == TAVOR) {
		sequence = 0;
		index = ~0U;
	} else if (chip == ARBEL) {
		ASSERT_WORDS(&m->records[1], index,
			     CQN << 8 | 2 << 5 | sequence << 3 | command);
	} else {
		index &= 0xffffff;
		ASSERT_WORDS(&m->records[1],
			     sequence << 28 | command << 24 | index, 0);
	}
	assert_int_equal(doorbell.offset, 0x20);
	assert_int_equal(doorbell.value,
			 (__u64)(sequence << 28 | command << 24 | CQN) << 32 |
				 index);
}

static void the_arm_sequence_starts_at_one_and_counts_events(void **state)
{
	struct model m;

	start(&m, 3, 0xfffffffc);
	for (__u32 events = 0; events < 10; events++) {
		produce(&m, 1);
		poll_oldest(&m);
		produce(&m, 1);
		for (int again = 0; again < 2; again++)
			check_arming(&m, (events + 1) % 4, events % 3);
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
	int failed = 0;

	for (enum chip each = 0; each < CHIPS; each++)
		failed += RUN_ON(each, tests);
	return failed;
}

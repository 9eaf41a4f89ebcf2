// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Arbel's send queue, as the device reads it. */
#include "common.h"

static void an_atomic_is_laid_out_as_the_chip_reads_it(void **state)
{
	static const __u32 wqe[] = {
		0x140, 0,      0xb,	   0, /* header */
		1,     2,      0x77,	   0, /* remote address */
		3,     4,      5,	   6, /* swap, compare */
		10,    0x1234, 0x11223344, 0x55667788,
	};
	struct mfhca_sq sq = make_sq(MFHCA_RC, 4, 2, 28);
	struct mfhca_draft draft;

	draft = open_draft(&sq, MFHCA_WQE_COMPARE_SWAP,
			   IBV_SEND_FENCE | IBV_SEND_SIGNALED |
				   IBV_SEND_SOLICITED);
	mfhca_draft_remote(&draft, 0x77, 0x100000002);
	mfhca_draft_atomic(&draft, 0x300000004, 0x500000006);
	assert_int_equal(mfhca_draft_gather(ops, &sq, &draft, sges, 2), EINVAL);
	assert_int_equal(mfhca_draft_gather(ops, &sq, &draft, sges, 1), 0);
	ops->link_send(&sq, &draft);

	assert_words(sq.wq.buffer + 0x100, wqe, ARRAY_SIZE(wqe));
	assert_words(sq.wq.buffer + 0x1c0, (__u32[]){ 0x111, 0xc4 }, 2);
	assert_int_equal(counter_of(sq.wq.record), 0);
	assert_int_equal(announce(&sq), 0x010000312bcdef04);
	assert_int_equal(counter_of(sq.wq.record), 1);
	free_wq(&sq.wq);
}

static void a_request_is_validated_before_it_is_linked(void **state)
{
	struct mfhca_sq sq = make_sq(MFHCA_RC, 4, 2, 28);

	assert_int_equal(post(&sq, 1, 0, 1), 0);
	assert_int_equal(post(&sq, 2, 0, 3), EINVAL);
	assert_words(sq.wq.buffer + 0x100, (__u32[]){ 0x140, 0 }, 2);
	assert_int_equal(post(&sq, 3, 0, 2), 0);
	assert_words(sq.wq.buffer + 0x100, (__u32[]){ 0x14a, 0x83 }, 2);
	assert_int_equal(announce(&sq) >> 56, 2);
	assert_int_equal(mfhca_wq_retire(&sq.wq, 1), 3);
	free_wq(&sq.wq);
}

static void a_doorbell_counts_at_most_255_requests(void **state)
{
	struct mfhca_sq sq = make_sq(MFHCA_RC, 512, 2, 28);

	for (__u32 i = 0; i < 512; i++)
		assert_int_equal(post(&sq, i, i == 255 ? IBV_SEND_FENCE : 0,
				      i / 255),
				 0);
	assert_int_equal(announce(&sq), 0xff00000a2bcdef01);
	assert_int_equal(counter_of(sq.wq.record), 255);
	assert_int_equal(announce(&sq), 0xff00ff2a2bcdef02);
	assert_int_equal(announce(&sq), 0x0201fe0a2bcdef03);
	assert_int_equal(counter_of(sq.wq.record), 512);
	assert_false(mfhca_wq_due(&sq.wq));
	free_wq(&sq.wq);
}

static void a_reset_starts_again_at_the_first_wqe(void **state)
{
	struct mfhca_sq sq = make_sq(MFHCA_RC, 4, 2, 28);

	assert_int_equal(post(&sq, 1, 0, 1), 0);
	announce(&sq);
	ops->reset_sq(&sq);
	assert_int_equal(counter_of(sq.wq.record), 0);
	for (__u32 i = 0; i < 4; i++)
		assert_int_equal(post(&sq, i, 0, 2), 0);
	assert_int_equal(announce(&sq), 0x0400000a2bcdef03);
	free_wq(&sq.wq);
}

/* Request n has n as its id, and a shape that follows from n. */
static void read_as_the_device(struct mfhca_sq *sq, __u32 n)
{
	const struct mfhca_queue_layout *at = &sq->wq.layout;
	struct ih_wqe_header *before =
		sq->wq.buffer + at->offset + ((n - 1) & (at->entries - 1)) * 64;
	__u32 offset = at->offset + (n & (at->entries - 1)) * 64;

	assert_words(before, (__u32[]){ offset | MFHCA_WQE_SEND, 0x81 + n % 3 },
		     2);
	for (__u32 i = 0; i < n % 3; i++)
		assert_segment(sq->wq.buffer + offset + 16 * (i + 1), &sges[i]);
}

static void run_random_batches(unsigned int seed)
{
	struct mfhca_sq sq = make_sq(MFHCA_RC, 1 << below(&seed, 5), 2, 28);
	__u32 entries = sq.wq.layout.entries;
	__u32 posted = (seed % 2 ? 0x80000000 : 0) - 100, retired = posted;

	sq.wq.announced = sq.wq.tail = posted;
	ops->rewind_sq(&sq);
	for (int round = 0; round < 500; round++) {
		__u32 next = posted;

		for (__u32 i = below(&seed, 6); i; i--) {
			bool room = next - retired < entries;

			assert_int_equal(post(&sq, next, 0, next % 3),
					 room ? 0 : ENOMEM);
			next += room;
		}
		if (!below(&seed, 4)) {
			ops->rewind_sq(&sq);
		} else if (next != posted) {
			assert_int_equal(announce(&sq) >> 40,
					 (next - posted) << 16 |
						 (posted & 0xffff));
			posted = next;
			assert_int_equal(counter_of(sq.wq.record),
					 posted & 0xffff);
		}
		assert_false(mfhca_wq_due(&sq.wq));

		next = retired + below(&seed, posted - retired + 1);
		if (next == retired)
			continue;
		while (retired != next)
			read_as_the_device(&sq, retired++);
		assert_int_equal(mfhca_wq_retire(&sq.wq,
						 (next - 1) & (entries - 1)),
				 next - 1);
	}
	free_wq(&sq.wq);
}

static void requests_survive_aborts_and_wrapping_counters(void **state)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++)
		run_random_batches(seed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_atomic_is_laid_out_as_the_chip_reads_it),
		cmocka_unit_test(a_request_is_validated_before_it_is_linked),
		cmocka_unit_test(a_doorbell_counts_at_most_255_requests),
		cmocka_unit_test(a_reset_starts_again_at_the_first_wqe),
		cmocka_unit_test(requests_survive_aborts_and_wrapping_counters),
	};

	return RUN_ON(ARBEL, tests);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's send queue: its layout, segments, owners and stamps. */
#include "common.h"

static void the_larger_stride_comes_first_and_sends_win_a_tie(void **state)
{
	for (__u32 entries = 1; entries <= 8; entries *= 2) {
		struct mfhca_queue_layout rq = cx_rq_layout(5, entries);
		struct mfhca_queue_layout sq =
			cx_sq_layout(&rq, MFHCA_RC, 31, 2, 0);

		assert_int_equal(sq.entries << sq.shift, 4096);
		assert_int_equal(sq.capacity, 31);
		assert_int_equal(rq.offset, entries < 8 ? 4096 : 0);
		assert_int_equal(sq.offset, entries < 8 ? 0 : 1024);
		assert_int_equal(mfhca_buffer_size(&rq, &sq),
				 4096 + 128 * entries);
	}
}

static void requests_are_laid_out_as_the_chip_reads_them(void **state)
{
	const struct ibv_sge empty = { 1, 0, 2 };
	struct mfhca_sq sq = make_sq(MFHCA_RC, 4, 1, 0);
	struct mfhca_doorbell doorbell;
	struct mfhca_draft draft;

	draft = open_draft(&sq, MFHCA_WQE_BIND,
			   IBV_SEND_SIGNALED | IBV_SEND_FENCE);
	cx_draft_bind(&draft, &(struct mfhca_bind){
				      .mw_key = 0x11,
				      .mr_key = 0x22,
				      .access = IBV_ACCESS_LOCAL_WRITE |
						IBV_ACCESS_REMOTE_READ |
						IBV_ACCESS_REMOTE_ATOMIC,
				      .type_2 = true,
				      .address = 0x300000004,
				      .length = 0x500000006,
			      });
	doorbell = ops->send_alone(&sq, &draft);
	ASSERT_WORDS(draft.wqe, 0x18, 0x43, 0x8c, 0, 0xa0000000, 0x80000000,
		     0x11, 0x22, 3, 4, 5, 6);
	assert_int_equal(doorbell.offset, 0x14);
	assert_int_equal(doorbell.value >> 32, QPN << 8);

	draft = open_draft(&sq, MFHCA_WQE_FAST_REGISTER, 0);
	cx_draft_register(&draft, 0x11,
			  IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE,
			  0x100000002, 12, 0x300000004, 5);
	ops->send_alone(&sq, &draft);
	ASSERT_WORDS(draft.wqe, 0x19, 4, 0x80, 0, 0x58000000, 0x11, 1, 2, 3, 4,
		     0, 5, 0, 12, 0, 0);

	draft = open_draft(&sq, MFHCA_WQE_INVALIDATE, 0);
	cx_draft_invalidate(&draft, 0x11);
	ops->send_alone(&sq, &draft);
	ASSERT_WORDS(draft.wqe, 0x1b, 3, 0x80, 0, 0, 0, 0x11, 0, 0, 0, 0, 0);

	sq.forced_flags = IBV_SEND_SIGNALED;
	draft = open_draft(&sq, MFHCA_WQE_SEND, IBV_SEND_SOLICITED);
	cx_draft_srqn(&draft, 0x123456);
	assert_int_equal(mfhca_draft_gather(ops, &sq, &draft, &empty, 1), 0);
	ops->send_alone(&sq, &draft);
	ASSERT_WORDS(draft.wqe, 0x0a, 2, 0x1234560e, 0, 0x80000000);
	assert_int_equal(mfhca_from_be64(ops->blueflame_start(&sq, draft.wqe)),
			 0x0000030a2bcdef02);
	free_wq(&sq.wq);
}

static __u32 word_at(const struct mfhca_sq *sq, __u32 counter, __u32 offset)
{
	return mfhca_from_be32(
		*(__be32 *)(mfhca_wq_nth(&sq->wq, counter) + offset));
}

/* The device would run what is announced, and can prefetch nothing stale. */
static void check_ring(const struct mfhca_sq *sq, bool settled)
{
	const struct mfhca_wq *wq = &sq->wq;

	for (__u32 n = wq->tail; n != wq->tail + wq->layout.entries; n++)
		assert_int_equal(word_at(sq, n, 0) >> 31 ==
					 !!(n & wq->layout.entries),
				 n - wq->tail < wq->announced - wq->tail);
	for (__u32 ahead = 0; settled && ahead <= 2048U >> wq->layout.shift;
	     ahead++)
		for (__u32 at = 64; at < 1U << wq->layout.shift; at += 64)
			assert_int_equal(word_at(sq, wq->head + ahead, at),
					 0xffffffff);
}

/* Some of these are too long, and fail only after much has been written. */
static void post_random_inline(struct mfhca_sq *sq, unsigned int *seed)
{
	static const char data[1024];
	struct mfhca_draft draft = open_draft(sq, MFHCA_WQE_SEND, 0);
	struct mfhca_inline copy = mfhca_inline_begin(draft.data);

	for (int i = 0; i < 2; i++)
		if (mfhca_inline_add(ops, sq, &draft, &copy, data,
				     below(seed, sq->max_inline)))
			return;
	mfhca_inline_end(ops, &draft, &copy);
	if (below(seed, 20))
		ops->link_send(sq, &draft);
	else
		ops->rewind_sq(sq);
}

static void owners_and_stamps_survive_aborts_refusals_and_resets(void **state)
{
	for (unsigned int run = 1; run <= SEEDS; run++) {
		unsigned int seed = run;
		struct mfhca_sq sq = make_sq(MFHCA_RC, 1 + below(&seed, 40), 1,
					     1 + below(&seed, 900));
		struct mfhca_wq *wq = &sq.wq;

		wq->head = wq->announced = wq->tail =
			(run % 2 ? 0x80000000 : 0) - 2 * wq->layout.entries;
		for (int round = 0; round < 200; round++) {
			for (__u32 i = below(&seed, 30);
			     i && !mfhca_wq_full(wq); i--)
				post_random_inline(&sq, &seed);
			check_ring(&sq, false);
			if (round == 150)
				ops->reset_sq(&sq);
			else if (!below(&seed, 4))
				ops->rewind_sq(&sq);
			else
				announce(&sq);
			check_ring(&sq, true);
			if (wq->tail != wq->head) {
				__u32 last = wq->tail +
					     below(&seed, wq->head - wq->tail);

				assert_int_equal(
					mfhca_wq_retire(
						wq, ops->send_slot(
							    wq, (__u16)last)),
					last);
			}
		}
		free_wq(wq);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			the_larger_stride_comes_first_and_sends_win_a_tie),
		cmocka_unit_test(requests_are_laid_out_as_the_chip_reads_them),
		cmocka_unit_test(
			owners_and_stamps_survive_aborts_refusals_and_resets),
	};

	return RUN_ON(CONNECTX_32, tests);
}

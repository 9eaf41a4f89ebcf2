// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Tavor's chains, its doorbells, and the flushes that the host makes up. */
#include "common.h"

static void a_batch_is_chained_and_only_its_first_link_is_a_doorbell(
	void **state)
{
	struct mfhca_sq sq = make_sq(MFHCA_RC, 3, 2, 0);
	struct mfhca_doorbell doorbell;

	assert_int_equal(post(&sq, 1, IBV_SEND_FENCE | IBV_SEND_SIGNALED, 1),
			 0);
	assert_int_equal(post(&sq, 2, 0, 3), EINVAL);
	assert_int_equal(post(&sq, 3, IBV_SEND_FENCE, 2), 0);
	ASSERT_WORDS(sq.wq.buffer + 0x1c0, 0x10a, 0);
	doorbell = ops->announce_sends(&sq);
	assert_int_equal(doorbell.offset, 0x10);
	assert_int_equal(doorbell.value, 0x0000012a2bcdef02);
	ASSERT_WORDS(sq.wq.buffer + 0x1c0, 0x10a, 0xc2);
	ASSERT_WORDS(sq.wq.buffer + 0x100, 0x14a, 0x43, 9);
	ASSERT_WORDS(sq.wq.buffer + 0x140, 0, 0, 1);
	free_wq(&sq.wq);
}

static void a_datagram_names_its_vector_by_key_and_address(void **state)
{
	struct mfhca_av av = tavor_refer_to_av(0x77, 0x100000020);
	struct mfhca_datagram_seg seg = {};

	mfhca_set_datagram(&seg, &av, 5, 6);
	ASSERT_WORDS(&seg, 0, 0x77, 1, 0x20, 0, 0, 0, 0, 5, 6);
}

/* WQE n of a list has n % 3 entries. */
static void follow_receive_doorbells(struct mfhca_shared_rq *srq, bool shared,
				     __u32 count)
{
	struct mfhca_wq *wq = &srq->wq;

	for (__u32 n = 0; n < count;) {
		struct mfhca_doorbell doorbell =
			shared ? ops->announce_shared(wq) :
				 ops->announce_receives(wq);
		__u32 offset = doorbell.value >> 32 & ~63,
		      size = doorbell.value >> 32 & 63;
		__u32 covered = count - n < 256 ? count - n : 256;

		assert_int_equal(doorbell.offset, 0x18);
		assert_int_equal((__u32)doorbell.value,
				 QPN << 8 | covered % 256);
		for (; covered--; n++) {
			const struct ih_wqe_header *wqe = wq->buffer + offset;

			assert_int_equal(wq->ids[offset / 64], n);
			assert_int_equal(size, shared ? 0 : 1 + n % 3);
			assert_int_equal(mfhca_from_be32(wqe->next_size) & 0x80,
					 shared && n == count - 1 ? 0 : 0x80);
			offset = mfhca_from_be32(wqe->next) ^ 1;
			size = mfhca_from_be32(wqe->next_size) & 63;
		}
		if (n == count)
			assert_int_equal(size, 0);
	}
	assert_false(mfhca_wq_due(wq));
}

static void a_receive_doorbell_covers_at_most_256(void **state)
{
	static const __u32 counts[] = { 1, 255, 256, 257, 512, 1023, 700 };

	for (int shared = 0; shared < 2; shared++) {
		struct mfhca_shared_rq srq = {
			.wq = alloc_wq(ops->srq_layout(1023, 2), 2)
		};
		struct mfhca_wq *wq = &srq.wq;
		__u32 slots[1024];
		__u64 id;

		wq->number = QPN;
		if (shared)
			mfhca_srq_init(ops, &srq);
		else
			ops->reset_rq(wq);
		for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
			__u32 n;

			for (n = 0; n < counts[i]; n++) {
				slots[n] = srq.first_free;
				assert_int_equal(
					shared ? mfhca_srq_post(ops, &srq, n,
								sges, n % 3,
								false) :
						 mfhca_rq_post(ops, wq, n, sges,
							       n % 3, false),
					0);
			}
			follow_receive_doorbells(&srq, shared, n);
			wq->tail = wq->head;
			/* Backwards, to leave the next list out of order. */
			while (shared && n--)
				assert_true(mfhca_srq_release(
					ops, &srq, slots[n] * 64, &id, false));
		}
		free_wq(wq);
	}
}

/* Polls singly through one error CQE that stands for @count requests. */
static void expect_chain(struct mfhca_wq *wq, bool send, __u32 count,
			 __u16 doorbells)
{
	struct ih_cqe entries[2];
	struct mfhca_cq_ring cq = { .buffer = entries, .mask = 1 };
	struct device_cq device = { .chip = TAVOR,
				    .entries = (void *)entries,
				    .size = 2 };
	__u32 first = wq->tail;

	ops->format_cq(entries, 1);
	device_complete(&device, (struct fake_cqe){
					 .wqe = mfhca_wq_offset(
						 wq, mfhca_wq_slot(wq, first)),
					 .doorbells = doorbells,
					 .syndrome = 0x13,
					 .send = send });
	for (__u32 i = 0; i < count; i++) {
		void *cqe = ops->peek(&cq, 0);
		__u64 id = 0;

		assert_non_null(cqe);
		assert_int_equal(decode(cqe).status, i ? IBV_WC_WR_FLUSH_ERR :
							 IBV_WC_REM_ACCESS_ERR);
		assert_true(mfhca_cq_retire(ops, &cq, cqe, ops->identify(cqe),
					    wq, &id));
		assert_int_equal(id, first + i);
		assert_int_equal(ops->publish(&cq).offset,
				 i + 1 < count ? 0 : 0x20);
	}
	assert_null(ops->peek(&cq, 0));
}

static __u32 post_random_batch(struct mfhca_sq *sq, unsigned int *seed)
{
	__u32 count = 1 + below(seed, 5);

	for (__u32 i = 0; i < count; i++) {
		if (!below(seed, 3))
			assert_int_equal(post(sq, 0, 0, 3), EINVAL);
		assert_int_equal(post(sq, sq->wq.head, 0, below(seed, 3)), 0);
	}
	return count;
}

static void an_error_flushes_each_request_of_its_doorbells_once(void **state)
{
	for (unsigned int run = 1; run <= SEEDS; run++) {
		struct mfhca_sq sq = make_sq(MFHCA_RC, 31, 2, 0);
		unsigned int seed = run;

		for (int round = 0; round < 50; round++) {
			__u32 sizes[5] = {}, batches = 1 + below(&seed, 5);

			for (__u32 i = 0; i < batches; i++) {
				sizes[i] = post_random_batch(&sq, &seed);
				announce(&sq);
			}
			/* No error may run on into an open batch. */
			post_random_batch(&sq, &seed);
			for (__u32 i = 0; i < batches;) {
				__u32 more = below(&seed, batches - i),
				      count = 0;

				for (__u32 end = i + more; i <= end; i++)
					count += sizes[i];
				expect_chain(&sq.wq, true, count,
					     i == batches ?
						     more + below(&seed, 3) :
						     more);
			}
			ops->rewind_sq(&sq);
			assert_int_equal(sq.wq.head, sq.wq.tail);
		}
		free_wq(&sq.wq);
	}
}

static void each_receive_counts_as_a_doorbell(void **state)
{
	struct mfhca_wq rq = alloc_wq(ops->rq_layout(7, 1), 1);

	ops->reset_rq(&rq);
	for (int lap = 0; lap < 3; lap++) {
		for (int i = 0; i < 7; i++)
			assert_int_equal(mfhca_rq_post(ops, &rq, rq.head, sges,
						       1, false),
					 0);
		ops->announce_receives(&rq);
		expect_chain(&rq, false, 1, 0);
		expect_chain(&rq, false, 4, 3);
		expect_chain(&rq, false, 2, 9);
	}
	free_wq(&rq);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_batch_is_chained_and_only_its_first_link_is_a_doorbell),
		cmocka_unit_test(
			a_datagram_names_its_vector_by_key_and_address),
		cmocka_unit_test(a_receive_doorbell_covers_at_most_256),
		cmocka_unit_test(
			an_error_flushes_each_request_of_its_doorbells_once),
		cmocka_unit_test(each_receive_counts_as_a_doorbell),
	};

	return RUN_ON(TAVOR, tests);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What holds for the send queue of every chip. */
#include <mfhca/queue/packet.h>

#include "common.h"

/* Reads inline segments up to the WQE's end, or else up to a gather entry. */
static __u32 read_inline(const struct mfhca_draft *draft, __u32 *at, __u8 *data)
{
	__u32 total = 0;

	while (*at < draft->units * 16) {
		__u32 word = mfhca_from_be32(*(__be32 *)(draft->wqe + *at));
		__u32 length = word & 0x7fffffff;

		if (word == length)
			break;
		if (is_connectx(chip))
			assert_true(*at % 64 + 4 + length <= 64);
		memcpy(data + total, draft->wqe + *at + 4, length);
		total += length;
		*at = (*at + 4 + length + 15) & ~15;
	}
	return total;
}

static void inline_pieces_are_joined_without_gaps(void **state)
{
	__u8 data[600], got[600];
	unsigned int seed = 1;

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = rand_r(&seed);
	for (__u32 run = 0; run < 3 * sizeof(data); run++) {
		__u32 size = run / 3, header = (__u32[]){ 0, 16, 48 }[run % 3],
		      at = 16 + header;
		struct mfhca_sq sq =
			make_sq(header > 16 ? MFHCA_UD : MFHCA_RC, 1, 0, size);
		struct mfhca_draft draft = open_draft(&sq, MFHCA_WQE_SEND, 0);
		struct mfhca_inline copy = mfhca_inline_begin(at);

		mfhca_draft_reserve(&draft, header);
		while (copy.total < size)
			assert_int_equal(
				mfhca_inline_add(ops, &sq, &draft, &copy,
						 data + copy.total,
						 below(&seed,
						       size - copy.total + 1)),
				0);
		mfhca_inline_end(ops, &draft, &copy);
		assert_true(draft.units * 16 <= 1U << sq.wq.layout.shift);
		assert_int_equal(read_inline(&draft, &at, got), size);
		assert_int_equal(at, draft.units * 16);
		assert_memory_equal(got, data, size);
		free_wq(&sq.wq);
	}
}

static void inline_data_stops_at_the_limit(void **state)
{
	static const char data[28];
	struct mfhca_sq sq = make_sq(MFHCA_RC, 1, 2, 28);
	struct mfhca_draft draft;
	struct mfhca_inline filled = mfhca_inline_begin(16);

	draft = open_draft(&sq, MFHCA_WQE_WRITE, 0);
	mfhca_draft_remote(&draft, 1, 2);
	assert_int_equal(mfhca_inline_add(ops, &sq, &draft, &filled, data, 28),
			 0);
	assert_int_equal(mfhca_inline_add(ops, &sq, &draft, &filled, data, 1),
			 EINVAL);
	assert_int_equal(mfhca_inline_add(ops, &sq, &draft, &filled, data, -1),
			 EINVAL);

	filled = mfhca_inline_begin(16);
	draft = open_draft(&sq, MFHCA_WQE_READ, 0);
	assert_int_equal(mfhca_inline_add(ops, &sq, &draft, &filled, data, 1),
			 EINVAL);
	free_wq(&sq.wq);
}

static void a_length_cannot_pose_as_inline_data(void **state)
{
	struct ibv_sge huge = { .length = MFHCA_SEG_INLINE | 8 };
	struct mfhca_sq sq = make_sq(MFHCA_RC, 1, 2, 28);
	struct mfhca_draft draft;

	draft = open_draft(&sq, MFHCA_WQE_SEND, 0);
	assert_int_equal(mfhca_draft_gather(ops, &sq, &draft, &huge, 1),
			 EINVAL);
	free_wq(&sq.wq);
}

static void a_queue_takes_exactly_its_capacity(void **state)
{
	for (__u32 requests = 0; requests <= 70; requests++) {
		struct mfhca_sq sq = make_sq(MFHCA_RC, requests, 2, 0);
		__u32 capacity = sq.wq.layout.capacity;

		assert_true(capacity >= requests && !capacity == !requests);
		for (__u32 i = 0; i < capacity; i++) {
			assert_int_equal(post(&sq, 99, 0, 3), EINVAL);
			assert_int_equal(post(&sq, i, 0, 1), 0);
		}
		assert_int_equal(post(&sq, 0, 0, 1), ENOMEM);
		for (__u32 i = 0; i < capacity; i++)
			assert_int_equal(mfhca_wq_retire(&sq.wq, i), i);
		free_wq(&sq.wq);
	}
}

static void a_request_posted_alone_is_a_batch_of_one(void **state)
{
	struct mfhca_sq alone = make_sq(MFHCA_RC, 2, 4, 0),
			batch = make_sq(MFHCA_RC, 2, 4, 0);

	for (__u32 n = 0; n < 200; n++) {
		struct mfhca_draft draft =
			open_draft(&alone, MFHCA_WQE_SEND, n % 8);

		assert_int_equal(post(&batch, n, n % 8, n % 5), 0);
		assert_int_equal(mfhca_draft_gather(ops, &alone, &draft, sges,
						    n % 5),
				 0);
		assert_int_equal(ops->send_alone(&alone, &draft).value,
				 announce(&batch));
		assert_int_equal(*alone.wq.record, *batch.wq.record);
		assert_false(mfhca_wq_due(&alone.wq));
		assert_memory_equal(alone.wq.buffer, batch.wq.buffer,
				    mfhca_queue_end(&alone.wq.layout));
		mfhca_wq_retire(&alone.wq, mfhca_wq_slot(&alone.wq, n));
		mfhca_wq_retire(&batch.wq, mfhca_wq_slot(&batch.wq, n));
	}
	free_wq(&alone.wq);
	free_wq(&batch.wq);
}

static void a_packet_is_its_headers_its_payload_and_a_crc(void **state)
{
	__u8 bytes[72], got[72];

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = i + 1;
	for (__u32 length = 28; length <= sizeof(bytes); length += 4) {
		struct mfhca_sq sq = make_sq(MFHCA_MLX, 1, 2, 0);
		struct mfhca_draft draft =
			open_draft(&sq, MFHCA_WQE_SEND,
				   IBV_SEND_SIGNALED | IBV_SEND_SOLICITED);
		struct mfhca_packet_headers headers = {
			bytes, { 0x7000, length, 5 }, MFHCA_MLX_VL15, 0xbeef
		};
		__u32 at = 16;

		assert_int_equal(mfhca_draft_packet(ops, &sq, &draft, &headers,
						    sges, 3),
				 EINVAL);
		assert_int_equal(mfhca_draft_packet(ops, &sq, &draft, &headers,
						    sges, 2),
				 0);
		ASSERT_WORDS(draft.wqe + 8,
			     is_connectx(chip) ? 0x2000c : 0x20008, 0xbeef0000);
		if (is_connectx(chip)) {
			assert_int_equal(read_inline(&draft, &at, got), length);
			assert_memory_equal(got, bytes, length);
		} else {
			assert_segment(draft.wqe + at, &headers.place);
			at += 16;
		}
		assert_segment(draft.wqe + at, &sges[0]);
		assert_segment(draft.wqe + at + 16, &sges[1]);
		ASSERT_WORDS(draft.wqe + at + 32, 0x80000004, 0);
		assert_int_equal(draft.units * 16, at + 48);
		assert_true(at + 48 <= 1U << sq.wq.layout.shift);
		free_wq(&sq.wq);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(inline_pieces_are_joined_without_gaps),
		cmocka_unit_test(inline_data_stops_at_the_limit),
		cmocka_unit_test(a_length_cannot_pose_as_inline_data),
		cmocka_unit_test(a_queue_takes_exactly_its_capacity),
		cmocka_unit_test(a_request_posted_alone_is_a_batch_of_one),
		cmocka_unit_test(a_packet_is_its_headers_its_payload_and_a_crc),
	};

	return RUN_ON(TAVOR, tests) + RUN_ON(ARBEL, tests) +
	       RUN_ON(CONNECTX_32, tests);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Receive queues and shared receive queues, as the device reads them. */
#include <sys/mman.h>

#include "common.h"

static struct mfhca_wq make_rq(__u32 entries)
{
	struct mfhca_wq rq = alloc_wq(ops->rq_layout(entries, 3), 3);

	ops->reset_rq(&rq);
	return rq;
}

static struct mfhca_shared_rq make_srq(__u32 requests)
{
	struct mfhca_shared_rq srq = {
		.wq = alloc_wq(ops->srq_layout(requests, 2), 2),
	};

	mfhca_srq_init(ops, &srq);
	return srq;
}

/* As a CQE or a link has it. All strides here are 64 bytes. */
static __u32 name_of(__u32 slot)
{
	return is_connectx(chip) ? slot : slot * 64;
}

static bool retire(struct mfhca_wq *rq, __u32 name, __u64 *id)
{
	struct mfhca_cq_ring cq = {};
	struct ih_cqe cqe = {};

	return mfhca_cq_retire(ops, &cq, &cqe,
			       (struct mfhca_cqe_tag){ .wqe = name }, rq, id);
}

static void assert_scatter_list(const struct mfhca_data_seg *seg,
				const struct ibv_sge *list, __u32 count)
{
	for (__u32 i = 0; i < count; i++)
		assert_segment(&seg[i], &list[i]);
	if (count < 3)
		assert_int_equal(mfhca_from_be32(seg[count].lkey),
				 MFHCA_LKEY_END);
}

static void a_new_queue_is_a_ring_of_empty_lists(void **state)
{
	struct mfhca_wq rq = make_rq(4);

	for (__u32 i = 0; i < 4; i++) {
		struct ih_wqe_header *wqe = rq.buffer + 64 * i;

		assert_int_equal(mfhca_from_be32(wqe->next), (i + 1) % 4 * 64);
		assert_int_equal(mfhca_from_be32(wqe->next_size), 4);
		assert_scatter_list((void *)(wqe + 1), NULL, 0);
	}
	free_wq(&rq);
}

static void a_refused_receive_takes_no_room(void **state)
{
	struct mfhca_wq rq = make_rq(2),
			none = alloc_wq((struct mfhca_queue_layout){}, 1);

	assert_int_equal(mfhca_rq_post(ops, &rq, 1, sges, 4, false), EINVAL);
	assert_int_equal(mfhca_rq_post(ops, &rq, 1, sges, -1, false), EINVAL);
	assert_int_equal(mfhca_rq_post(ops, &rq, 2, sges, 3, false), 0);
	for (__u32 i = 1; i < rq.layout.capacity; i++)
		assert_int_equal(mfhca_rq_post(ops, &rq, 3, sges, 0, false), 0);
	assert_int_equal(mfhca_rq_post(ops, &rq, 4, sges, 1, false), ENOMEM);
	assert_int_equal(rq.head, rq.layout.capacity);
	assert_int_equal(counter_of(rq.record), 0);
	assert_int_equal(mfhca_rq_post(ops, &none, 1, sges, 1, false), ENOMEM);
	free_wq(&rq);
	free_wq(&none);
}

static void the_wqe_before_the_first_means_the_last(void **state)
{
	struct mfhca_wq rq = make_rq(4), none = make_rq(0);
	__u64 id = 0;

	for (__u32 i = 0; i < 4; i++)
		assert_int_equal(
			mfhca_rq_post(ops, &rq, 10 + i, sges, 1, false), 0);
	assert_false(retire(&rq, 4 * 64, &id));
	assert_false(retire(&rq, -2 * 64, &id));
	assert_false(retire(&rq, 0x80000000, &id));
	assert_true(mfhca_wq_full(&rq));
	assert_true(retire(&rq, -64, &id));
	assert_int_equal(id, 13);
	assert_int_equal(rq.tail, 4);
	assert_false(retire(&none, -64, &id));
	free_wq(&rq);
	free_wq(&none);
}

static void an_empty_entry_is_left_out_of_its_list(void **state)
{
	const struct ibv_sge list[] = { { 1, 0, 2 }, sges[0], { 3, 0, 4 } };
	struct mfhca_wq rq = make_rq(1);

	assert_int_equal(mfhca_rq_post(ops, &rq, 1, list, 3, false), 0);
	assert_scatter_list(rq.buffer + ops->receive_header, sges, 1);
	free_wq(&rq);
}

static void lists_stay_exact_as_slots_are_reused(void **state)
{
	for (unsigned int run = 1; run <= SEEDS; run++) {
		struct mfhca_wq rq = make_rq(3);
		unsigned int seed = run;
		__u32 n = rq.head = rq.announced = rq.tail = -100;

		for (int i = 0; i < 200; i++, n++) {
			const struct ibv_sge *list = sges + below(&seed, 2);
			__u32 count = below(&seed, 4);
			__u64 id = 0;

			if (count == 1 && below(&seed, 2)) {
				mfhca_rq_post_alone(ops, &rq, n, list, run % 2);
			} else {
				assert_false(mfhca_rq_post(ops, &rq, n, list,
							   count, run % 2));
				ops->announce_receives(&rq);
			}
			if (chip != TAVOR)
				assert_int_equal(counter_of(rq.record),
						 (n + 1) & 0xffff);
			assert_scatter_list(rq.buffer + n % 4 * 64 +
						    (is_connectx(chip) ? 0 :
									 16),
					    list, count);
			assert_true(retire(&rq, name_of(n % 4), &id));
			assert_int_equal(id, n);
		}
		free_wq(&rq);
	}
}

static void a_sparing_post_of_the_same_buffer_stores_nothing(void **state)
{
	struct mfhca_shared_rq srq = make_srq(3);
	void *heap = srq.wq.buffer;
	__u64 id = 0;

	srq.wq.buffer = mmap(NULL, 256, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mfhca_srq_init(ops, &srq);
	for (__u32 n = 0; n < 12; n++) {
		if (n == 4)
			assert_int_equal(
				mprotect(srq.wq.buffer, 256, PROT_READ), 0);
		assert_int_equal(mfhca_srq_post(ops, &srq, n, sges, 1, true),
				 0);
		assert_true(mfhca_srq_release(ops, &srq, name_of(n % 4), &id,
					      true));
		assert_int_equal(id, n);
	}
	munmap(srq.wq.buffer, 256);
	srq.wq.buffer = heap;
	free_wq(&srq.wq);
}

static void an_srq_keeps_one_wqe_back(void **state)
{
	struct mfhca_shared_rq srq = make_srq(7);
	__u64 id;

	assert_int_equal(mfhca_srq_post(ops, &srq, 0, sges, 3, false), EINVAL);
	for (__u32 i = 0; i < 7; i++)
		assert_int_equal(mfhca_srq_post(ops, &srq, i, sges, 2, false),
				 0);
	assert_false(mfhca_srq_release(ops, &srq, name_of(8), &id, false));
	assert_false(mfhca_srq_release(ops, &srq, name_of(-1), &id, false));
	assert_int_equal(mfhca_srq_post(ops, &srq, 7, sges, 2, false), ENOMEM);
	free_wq(&srq.wq);
}

/* The device takes WQEs along the links, and completes them in any order. */
static void run_random_srq(unsigned int seed, bool sparing)
{
	struct mfhca_shared_rq srq = make_srq(7);
	struct {
		__u32 slot;
		__u64 id;
	} held[7];
	__u32 posted = 0, taken = 0, holding = 0, cursor = 0;

	for (int step = 0; step < 1000; step++) {
		unsigned int action = below(&seed, 3);
		bool room = posted - taken + holding < 7;
		const __be32 *wqe = srq.wq.buffer + (size_t)cursor * 64;
		__u64 id = 0;

		if (action == 0) {
			assert_int_equal(mfhca_srq_post(ops, &srq, posted, sges,
							posted % 3, sparing),
					 room ? 0 : ENOMEM);
			posted += room;
			assert_int_equal(srq.wq.head, posted);
		} else if (action == 1 && taken != posted) {
			assert_scatter_list((void *)(wqe + 4), sges, taken % 3);
			held[holding].slot = cursor;
			held[holding++].id = taken++;
			cursor = mfhca_from_be32(*wqe);
			if (!is_connectx(chip)) {
				assert_int_equal(cursor % 64, 1);
				cursor /= 64;
			}
		} else if (action == 2 && holding) {
			unsigned int i = below(&seed, holding);

			assert_true(mfhca_srq_release(ops, &srq,
						      name_of(held[i].slot),
						      &id, sparing));
			assert_int_equal(id, held[i].id);
			held[i] = held[--holding];
		}
	}
	free_wq(&srq.wq);
}

static void an_srq_is_taken_in_order_however_it_is_freed(void **state)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++)
		run_random_srq(seed, seed % 2);
}

int main(void)
{
	const struct CMUnitTest all[] = {
		cmocka_unit_test(a_refused_receive_takes_no_room),
		cmocka_unit_test(an_empty_entry_is_left_out_of_its_list),
		cmocka_unit_test(lists_stay_exact_as_slots_are_reused),
		cmocka_unit_test(an_srq_keeps_one_wqe_back),
		cmocka_unit_test(an_srq_is_taken_in_order_however_it_is_freed),
	};
	const struct CMUnitTest with_records[] = {
		cmocka_unit_test(
			a_sparing_post_of_the_same_buffer_stores_nothing),
	};
	const struct CMUnitTest arbel[] = {
		cmocka_unit_test(a_new_queue_is_a_ring_of_empty_lists),
		cmocka_unit_test(the_wqe_before_the_first_means_the_last),
	};

	return RUN_ON(TAVOR, all) + RUN_ON(ARBEL, all) +
	       RUN_ON(CONNECTX_32, all) + RUN_ON(ARBEL, with_records) +
	       RUN_ON(CONNECTX_32, with_records) + RUN_ON(ARBEL, arbel);
}

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the tests of the ring logic share. */
#ifndef MFHCA_TESTS_QUEUE_COMMON_H
#define MFHCA_TESTS_QUEUE_COMMON_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <cmocka.h>

#include <mfhca/queue/arbel.h>
#include <mfhca/queue/connectx.h>
#include <mfhca/queue/tavor.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

/* Property tests run once for each seed from 1 to this. */
#define SEEDS 50

/* The chip that is being tested. */
static const struct mfhca_ring_ops *ops __attribute__((unused)) = &arbel_rings;

static inline unsigned int below(unsigned int *seed, unsigned int limit)
{
	return (uint64_t)rand_r(seed) * limit / (RAND_MAX + 1ULL);
}

/* Each part is an allocation of the exact size, for the sanitizer to guard. */
static inline struct mfhca_wq alloc_wq(struct mfhca_queue_layout layout,
				       __u32 max_sges)
{
	return (struct mfhca_wq){
		.buffer = calloc(1, mfhca_queue_end(&layout) ?: 1),
		.ids = calloc(1, layout.entries * sizeof(__u64) ?: 1),
		.record = calloc(1, sizeof(struct arbel_record)),
		.layout = layout,
		.max_sges = max_sges,
	};
}

static inline void free_wq(struct mfhca_wq *wq)
{
	free(wq->buffer);
	free(wq->ids);
	free(wq->record);
}

static inline __u32 counter_of(const __be32 *record)
{
	return mfhca_from_be32(*record);
}

static inline void assert_segment(const struct mfhca_data_seg *seg,
				  const struct ibv_sge *sge)
{
	assert_int_equal(mfhca_from_be32(seg->length), sge->length);
	assert_int_equal(mfhca_from_be32(seg->lkey), sge->lkey);
	assert_int_equal(mfhca_from_be64(seg->address), sge->addr);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the tests of the ring logic share. */
#ifndef MFHCA_TESTS_QUEUE_COMMON_H
#define MFHCA_TESTS_QUEUE_COMMON_H

#include <stdlib.h>

#include <mfhca/queue/arbel.h>
#include <mfhca/queue/connectx.h>
#include <mfhca/queue/tavor.h>

#include "../support/provider/device.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

/* Property tests run once for each seed from 1 to this. */
#define SEEDS 50

/* What is being tested. */
static enum chip chip __attribute__((unused));
static const struct mfhca_ring_ops *ops __attribute__((unused));

static inline int run_on(enum chip which, const struct CMUnitTest *tests,
			 size_t count)
{
	chip = which;
	ops = which == TAVOR ? &tavor_rings :
	      which == ARBEL ? &arbel_rings :
			       &cx_rings;
	return _cmocka_run_group_tests(chip_names[which], tests, count, NULL,
				       NULL);
}

#define RUN_ON(which, tests) run_on(which, tests, ARRAY_SIZE(tests))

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
		.record = calloc(1, sizeof(__be32)),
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

#define QPN 0x2bcdef

/* Behind a receive queue of four, on an InfiniHost. */
static inline struct mfhca_sq make_sq(enum mfhca_transport transport,
				      __u32 requests, __u32 sges,
				      __u32 inline_bytes)
{
	struct mfhca_queue_layout rq = arbel_rq_layout(4, 1);
	struct mfhca_sq sq = {
		.wq = alloc_wq(ops->sq_layout(&rq, transport, requests, sges,
					      inline_bytes),
			       sges),
		.max_inline = inline_bytes,
	};

	sq.wq.number = QPN;
	ops->reset_sq(&sq);
	return sq;
}

static inline struct mfhca_draft open_draft(struct mfhca_sq *sq,
					    enum mfhca_wqe_opcode opcode,
					    unsigned int flags)
{
	struct mfhca_draft draft = {};

	if (mfhca_sq_open(ops, sq, &draft, sq->wq.head, opcode, flags, 0))
		abort();
	return draft;
}

static const struct ibv_sge sges[] __attribute__((unused)) = {
	{ 0x1122334455667788, 10, 0x1234 },
	{ 0x2000, 20, 0x5678 },
	{ 0x3000, 0x7fffffff, 0x9abc },
	{ 0x4000, 40, 0xdef0 },
};

/* Links a SEND of the first @count of those. */
static inline int post(struct mfhca_sq *sq, __u64 id, unsigned int flags,
		       __u32 count)
{
	struct mfhca_draft draft = {};
	int err = mfhca_sq_open(ops, sq, &draft, id, MFHCA_WQE_SEND, flags, 0);

	if (!err)
		err = mfhca_draft_gather(ops, sq, &draft, sges, count);
	if (!err)
		ops->link_send(sq, &draft);
	return err;
}

static inline __u64 announce(struct mfhca_sq *sq)
{
	return ops->announce_sends(sq).value;
}

static inline struct ibv_wc decode(const void *cqe)
{
	struct ibv_wc wc;

	memset(&wc, 0xff, sizeof(wc));
	mfhca_cq_decode(ops, cqe, ops->identify(cqe), &wc);
	return wc;
}

static inline __u32 counter_of(const __be32 *record)
{
	return mfhca_from_be32(*record);
}

static inline void assert_words(const void *wqe, const __u32 *words,
				size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_int_equal(mfhca_from_be32(((const __be32 *)wqe)[i]),
				 words[i]);
}

#define ASSERT_WORDS(wqe, ...)                      \
	assert_words(wqe, (__u32[]){ __VA_ARGS__ }, \
		     ARRAY_SIZE(((__u32[]){ __VA_ARGS__ })))

static inline void assert_segment(const struct mfhca_data_seg *seg,
				  const struct ibv_sge *sge)
{
	assert_int_equal(mfhca_from_be32(seg->length), sge->length);
	assert_int_equal(mfhca_from_be32(seg->lkey), sge->lkey);
	assert_int_equal(mfhca_from_be64(seg->address), sge->addr);
}

#endif

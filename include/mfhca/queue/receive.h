/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Posting to Arbel's receive queues. There is no doorbell: after posting,
 * publish the head with arbel_wq_publish().
 *
 * Functions that take @sparing can leave alone what is already as it should
 * be. Most programs post the same buffers over and over, and a device that is
 * another CPU then finds the WQE still in its cache.
 */
#ifndef MFHCA_QUEUE_RECEIVE_H
#define MFHCA_QUEUE_RECEIVE_H

#include <mfhca/queue/wq.h>

/*
 * An SRQ's WQEs complete in any order, so they form a list: first the posted
 * ones, then the free ones, of which the last is never posted. Posting and
 * releasing must exclude each other.
 */
struct mfhca_shared_rq {
	struct mfhca_wq wq;
	__u32 first_free;
	__u32 last_free;
};

static __always_inline void mfhca_set_scatter_entry(struct mfhca_data_seg *seg,
						    struct mfhca_data_seg value,
						    bool sparing)
{
	if (!sparing || seg->length != value.length ||
	    seg->lkey != value.lkey || seg->address != value.address)
		*seg = value;
}

static __always_inline void mfhca_fill_receive(struct mfhca_wq *wq, __u32 slot,
					       __u64 id,
					       const struct mfhca_sge *sges,
					       __u32 count, bool sparing)
{
	struct mfhca_data_seg *seg = (void *)(mfhca_wq_entry(wq, slot) + 1);

	wq->ids[slot] = id;
	wq->head++;
	if (count < wq->max_sges)
		mfhca_set_scatter_entry(seg + count,
					mfhca_encode_sge(MFHCA_LKEY_END, 0, 0),
					sparing);
	for (; count; count--, seg++, sges++)
		mfhca_set_scatter_entry(seg,
					mfhca_encode_sge(sges->lkey, sges->addr,
							 sges->length),
					sparing);
}

/* Ends every scatter list of a zeroed buffer wherever it may stop. */
static inline void mfhca_end_scatter_lists(struct mfhca_wq *wq)
{
	for (__u32 slot = 0; slot < wq->layout.entries; slot++) {
		struct mfhca_data_seg *seg = (void *)mfhca_wq_entry(wq, slot);

		for (__u32 i = 1; i < (1U << wq->layout.shift) / sizeof(*seg);
		     i++)
			seg[i].lkey = mfhca_to_be32(MFHCA_LKEY_END);
	}
}

static inline void arbel_rq_init(struct mfhca_wq *rq)
{
	for (__u32 slot = 0; slot < rq->layout.entries; slot++)
		mfhca_store_pair(mfhca_wq_entry(rq, slot),
				 mfhca_wq_offset(rq,
						 mfhca_wq_slot(rq, slot + 1)),
				 1 + rq->max_sges);
	mfhca_end_scatter_lists(rq);
	arbel_wq_reset(rq);
}

static __always_inline int arbel_rq_post(struct mfhca_wq *rq, __u64 id,
					 const struct mfhca_sge *sges,
					 __u32 count, bool sparing)
{
	if (unlikely(count > rq->max_sges))
		return EINVAL;
	if (unlikely(mfhca_wq_full(rq)))
		return ENOMEM;
	mfhca_fill_receive(rq, mfhca_wq_slot(rq, rq->head), id, sges, count,
			   sparing);
	return 0;
}

/* Retires the WQE that a CQE names by @offset. */
static __always_inline bool arbel_rq_retire(struct mfhca_wq *rq, __u32 offset,
					    __u64 *id)
{
	if (likely(mfhca_wq_retire(rq, mfhca_wq_slot_at(rq, offset), id)))
		return true;
	/* Some firmware names the last WQE as the one before the first. */
	return (__s32)(offset - rq->layout.offset) >> rq->layout.shift == -1 &&
	       mfhca_wq_retire(rq, rq->layout.entries - 1, id);
}

static __always_inline void ih_srq_append(struct mfhca_shared_rq *srq,
					  __u32 slot, bool sparing)
{
	__be32 *link = &mfhca_wq_entry(&srq->wq, srq->last_free)->next;
	__be32 next = mfhca_to_be32(mfhca_wq_offset(&srq->wq, slot) |
				    IH_NEXT_RECEIVE);

	if (!sparing || *link != next)
		*link = next;
	srq->last_free = slot;
}

static inline void arbel_srq_init(struct mfhca_shared_rq *srq)
{
	srq->first_free = 0;
	srq->last_free = 0;
	for (__u32 slot = 1; slot < srq->wq.layout.entries; slot++)
		ih_srq_append(srq, slot, false);
	mfhca_end_scatter_lists(&srq->wq);
	arbel_wq_reset(&srq->wq);
}

static __always_inline int arbel_srq_post(struct mfhca_shared_rq *srq, __u64 id,
					  const struct mfhca_sge *sges,
					  __u32 count, bool sparing)
{
	struct mfhca_wq *wq = &srq->wq;
	__u32 slot = srq->first_free;
	__u32 next;

	if (unlikely(count > wq->max_sges))
		return EINVAL;
	if (unlikely(slot == srq->last_free))
		return ENOMEM;
	next = mfhca_from_be32(mfhca_wq_entry(wq, slot)->next);
	srq->first_free = mfhca_wq_slot(wq, mfhca_wq_slot_at(wq, next));
	mfhca_fill_receive(wq, slot, id, sges, count, sparing);
	return 0;
}

/* Frees the WQE that a CQE names by @offset, if there is such a WQE. */
static __always_inline bool ih_srq_release(struct mfhca_shared_rq *srq,
					   __u32 offset, __u64 *id,
					   bool sparing)
{
	__u32 slot = mfhca_wq_slot_at(&srq->wq, offset);

	if (unlikely(slot >= srq->wq.layout.entries))
		return false;
	*id = srq->wq.ids[slot];
	ih_srq_append(srq, slot, sparing);
	return true;
}

#endif

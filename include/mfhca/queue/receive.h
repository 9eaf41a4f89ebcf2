/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Posting to receive queues. Announce the WQEs afterwards.
 *
 * Functions that take @sparing can leave alone what is already as it should
 * be. Most programs post the same buffers over and over, and a device that is
 * another CPU then finds the WQE still in its cache.
 */
#ifndef MFHCA_QUEUE_RECEIVE_H
#define MFHCA_QUEUE_RECEIVE_H

#include <mfhca/queue/ring.h>

/* On every chip, one unit that starts with the link. */
#define MFHCA_SRQ_HEADER MFHCA_WQE_UNIT

static __always_inline void mfhca_set_scatter_entry(struct mfhca_data_seg *seg,
						    __u32 lkey, __u64 address,
						    __u32 length, bool sparing)
{
	struct mfhca_data_seg value = {
		.length = mfhca_to_be32(length),
		.lkey = mfhca_to_be32(lkey),
		.address = mfhca_to_be64(address),
	};

	if (!sparing || seg->length != value.length ||
	    seg->lkey != value.lkey || seg->address != value.address)
		*seg = value;
}

static __always_inline void mfhca_fill_receive(struct mfhca_wq *wq, __u32 slot,
					       __u32 header,
					       mfhca_receive_linker *link,
					       __u64 id,
					       const struct mfhca_sge *sges,
					       __u32 count, bool sparing)
{
	__u32 offset = mfhca_wq_offset(wq, slot);
	void *wqe = mfhca_buffer_at(wq->buffer, offset);
	struct mfhca_data_seg *seg = wqe + header;
	__u32 used = 0;

	wq->ids[slot] = id;
	/* ConnectX would take an entry of no bytes for one of 2 GiB. */
	for (__u32 i = 0; i < count; i++)
		if (likely(sges[i].length))
			mfhca_set_scatter_entry(seg + used++, sges[i].lkey,
						sges[i].addr, sges[i].length,
						sparing);
	if (used < wq->max_sges)
		mfhca_set_scatter_entry(seg + used, MFHCA_LKEY_END, 0, 0,
					sparing);
	if (link)
		link(wq, wqe, offset, used);
	wq->head++;
}

/* Ends every scatter list wherever it may stop, and empties the queue. */
static inline void mfhca_clear_receives(struct mfhca_wq *wq, __u32 header)
{
	for (__u32 slot = 0; slot < wq->layout.entries; slot++) {
		struct mfhca_data_seg *seg = mfhca_wq_entry(wq, slot);

		for (__u32 i = header / sizeof(*seg);
		     i < (1U << wq->layout.shift) / sizeof(*seg); i++)
			mfhca_set_scatter_entry(seg + i, MFHCA_LKEY_END, 0, 0,
						false);
	}
	mfhca_wq_reset(wq);
}

static __always_inline int mfhca_rq_post(const struct mfhca_ring_ops *ops,
					 struct mfhca_wq *rq, __u64 id,
					 const struct mfhca_sge *sges,
					 __u32 count, bool sparing)
{
	__u32 slot = mfhca_wq_slot(rq, rq->head);

	if (unlikely(count > rq->max_sges))
		return EINVAL;
	if (unlikely(mfhca_wq_full(rq)))
		return ENOMEM;
	mfhca_fill_receive(rq, slot, ops->receive_header, ops->link_receive, id,
			   sges, count, sparing);
	return 0;
}

/* The short cut for one entry that is not empty, to a queue that has room. */
static __always_inline struct mfhca_doorbell mfhca_rq_post_alone(
	const struct mfhca_ring_ops *ops, struct mfhca_wq *rq, __u64 id,
	const struct mfhca_sge *sge, bool sparing)
{
	__u32 slot = mfhca_wq_slot(rq, rq->head);
	__u32 offset = mfhca_wq_offset(rq, slot);
	void *wqe = mfhca_buffer_at(rq->buffer, offset);
	struct mfhca_data_seg *seg = wqe + ops->receive_header;
	struct mfhca_sge entry = *sge;

	if (rq->max_sges != 1)
		mfhca_set_scatter_entry(seg + 1, MFHCA_LKEY_END, 0, 0, sparing);
	mfhca_set_scatter_entry(seg, entry.lkey, entry.addr, entry.length,
				sparing);
	rq->ids[slot] = id;
	return ops->receive_alone(rq, wqe, offset);
}

/* These two are for the chips whose receives have a record and no doorbell. */
static __always_inline struct mfhca_doorbell mfhca_record_receives(
	struct mfhca_wq *rq)
{
	mfhca_wq_record(rq, rq->head);
	return (struct mfhca_doorbell){};
}

static __always_inline struct mfhca_doorbell mfhca_record_receive(
	struct mfhca_wq *rq, void *wqe, __u32 offset)
{
	rq->head++;
	return mfhca_record_receives(rq);
}

static __always_inline void mfhca_srq_append(const struct mfhca_ring_ops *ops,
					     struct mfhca_shared_rq *srq,
					     __u32 slot, bool sparing)
{
	__be32 *link = mfhca_wq_entry(&srq->wq, srq->last_free);
	__be32 next = mfhca_to_be32(ops->link_to(&srq->wq, slot));

	if (!sparing || *link != next)
		*link = next;
	srq->last_free = slot;
}

/* For a zeroed buffer, before the device has it. */
static inline void mfhca_srq_init(const struct mfhca_ring_ops *ops,
				  struct mfhca_shared_rq *srq)
{
	srq->first_free = 0;
	srq->last_free = 0;
	srq->wq.last = mfhca_wq_nth(&srq->wq, ~0U);
	for (__u32 slot = 1; slot < srq->wq.layout.entries; slot++)
		mfhca_srq_append(ops, srq, slot, false);
	mfhca_clear_receives(&srq->wq, MFHCA_SRQ_HEADER);
}

static __always_inline int mfhca_srq_post(const struct mfhca_ring_ops *ops,
					  struct mfhca_shared_rq *srq, __u64 id,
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
	next = mfhca_from_be32(*(__be32 *)mfhca_wq_entry(wq, slot));
	srq->first_free = mfhca_wq_slot(wq, ops->shared_slot(wq, next));
	mfhca_fill_receive(wq, slot, MFHCA_SRQ_HEADER, ops->link_shared, id,
			   sges, count, sparing);
	return 0;
}

/* Frees the WQE that a CQE has this @name for, if there is such a WQE. */
static __always_inline bool mfhca_srq_release(const struct mfhca_ring_ops *ops,
					      struct mfhca_shared_rq *srq,
					      __u32 name, __u64 *id,
					      bool sparing)
{
	__u32 slot = ops->shared_slot(&srq->wq, name);

	if (unlikely(slot >= srq->wq.layout.entries))
		return false;
	*id = srq->wq.ids[slot];
	mfhca_srq_append(ops, srq, slot, sparing);
	return true;
}

#endif

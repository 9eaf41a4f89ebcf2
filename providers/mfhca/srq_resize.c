// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Resizing an SRQ.
 *
 * The device, and CQEs that have not been polled, name WQEs by their slots, so
 * no WQE may change its slot. To grow, the SRQ moves to a longer copy of its
 * ring. To shrink, it keeps its ring. The slots beyond its capacity are parked:
 * they form a list of their own, apart from the free one.
 */
#include "command.h"
#include "extensions.h"

#define VERB "ibv_modify_srq"

/* Only ConnectX can resize, and its links are slots. */
static __be32 *link_of(const struct mfhca_srq *srq, __u32 slot)
{
	return mfhca_wq_entry(&srq->queue.wq, slot);
}

static __u32 next_slot(const struct mfhca_srq *srq, __u32 slot)
{
	return mfhca_from_be32(*link_of(srq, slot));
}

static void park(struct mfhca_srq *srq, __u32 slot)
{
	*link_of(srq, slot) = mfhca_to_be32(srq->first_parked);
	srq->first_parked = slot;
}

/* Receives that have been posted, and whose completions are not yet polled. */
static __u32 count_outstanding(const struct mfhca_srq *srq)
{
	const struct mfhca_shared_rq *queue = &srq->queue;
	__u32 count = queue->wq.layout.capacity;

	for (__u32 slot = queue->first_free; slot != queue->last_free;
	     slot = next_slot(srq, slot))
		count--;
	return count;
}

/* The first free slot stays the first, as the device may have read its link. */
static void set_capacity(struct mfhca_srq *srq, __u32 wanted)
{
	struct mfhca_shared_rq *queue = &srq->queue;
	__u32 *capacity = &queue->wq.layout.capacity;

	for (; *capacity > wanted; --*capacity) {
		const __u32 slot = next_slot(srq, queue->first_free);

		*link_of(srq, queue->first_free) = *link_of(srq, slot);
		if (slot == queue->last_free)
			queue->last_free = queue->first_free;
		park(srq, slot);
	}
	for (; *capacity < wanted; ++*capacity) {
		const __u32 slot = srq->first_parked;

		srq->first_parked = next_slot(srq, slot);
		mfhca_srq_append(&cx_rings, queue, slot, false);
	}
}

static int tell_kernel(struct mfhca_srq *srq, const struct ibv_srq_attr *attr,
		       int mask, const struct mfhca_ring_memory *ring)
{
	struct ib_uverbs_modify_srq request = {
		.srq_handle = srq->ibv.handle,
		.attr_mask = mask,
		.max_wr = attr->max_wr,
		.srq_limit = attr->srq_limit,
	};
	struct mfhca_driver_request driver_request =
		to_context(srq->ibv.context)->chip->describe_resize(ring);

	return MFHCA_COMMAND(srq->ibv.context, MODIFY_SRQ,
			     .request = PART(request),
			     .driver_request = DRIVER_PART(driver_request));
}

static int resize_in_place(struct mfhca_srq *srq,
			   const struct ibv_srq_attr *attr, int mask)
{
	const enum mfhca_path path = srq->path | MFHCA_LOCKED;
	__u32 outstanding;
	int err;

	mfhca_lock(&srq->lock, path);
	outstanding = count_outstanding(srq);
	if (outstanding > attr->max_wr)
		err = mfhca_explain(
			srq->ibv.context, EINVAL,
			VERB
			": SRQ %#x has %u receives that are posted or not yet polled, more than a max_wr of %u",
			srq->queue.wq.number, outstanding, attr->max_wr);
	else
		err = tell_kernel(srq, attr, mask, &srq->memory.ring);
	if (!err)
		set_capacity(srq, attr->max_wr);
	mfhca_unlock(&srq->lock, path);
	return err;
}

/* Leaves the old ring in @memory. The doorbell record stays the SRQ's. */
static void switch_ring(struct mfhca_srq *srq,
			struct mfhca_queue_memory *memory, __u32 entries)
{
	struct mfhca_wq *wq = &srq->queue.wq;
	struct mfhca_queue_memory old = srq->memory;

	old.down = memory->down;
	memory->down = srq->memory.down;
	srq->memory = *memory;
	*memory = old;

	memcpy(srq->memory.ids, wq->ids, wq->layout.entries * sizeof(*wq->ids));
	wq->buffer = srq->memory.ring.buffer.memory;
	wq->ids = srq->memory.ids;
	while (wq->layout.entries < entries)
		park(srq, wq->layout.entries++);
	mfhca_show_ids(&srq->memory, MFHCA_HOST_SRQ, wq);
}

static int resize_by_moving(struct mfhca_srq *srq,
			    const struct ibv_srq_attr *attr, int mask)
{
	const enum mfhca_path path = srq->path | MFHCA_LOCKED;
	struct mfhca_wq *wq = &srq->queue.wq;
	struct mfhca_wq next = { .layout = cx_srq_layout(attr->max_wr,
							 wq->max_sges) };
	struct mfhca_pd *pd = to_pd(srq->ibv.pd);
	struct mfhca_queue_memory memory;
	int err;

	/* Pollers wait for the lock, so allocate and free outside it. */
	err = mfhca_alloc_queue(&memory, pd, mfhca_queue_end(&next.layout),
				next.layout.entries, MFHCA_RESOURCE_SRQ_RING,
				&pd->allocator);
	if (err)
		return err;
	next.buffer = memory.ring.buffer.memory;
	mfhca_clear_receives(&next, MFHCA_SRQ_HEADER);

	mfhca_lock(&srq->lock, path);
	memcpy(next.buffer, wq->buffer, mfhca_queue_end(&wq->layout));
	err = tell_kernel(srq, attr, mask, &memory.ring);
	if (!err) {
		switch_ring(srq, &memory, next.layout.entries);
		set_capacity(srq, attr->max_wr);
	}
	mfhca_unlock(&srq->lock, path);

	mfhca_free_queue(&memory);
	return err;
}

int mfhca_resize_srq(struct mfhca_srq *srq, const struct ibv_srq_attr *attr,
		     int mask)
{
	MFHCA_UNINTERRUPTED();
	struct ibv_context *context = srq->ibv.context;
	int err = CHECK_RANGE(context, attr, max_wr, 1,
			      to_context(context)->limits.max_srq_wr);

	if (err)
		return err;
	/* Keeps another resize from changing the ring under this one. */
	pthread_mutex_lock(&srq->ibv.mutex);
	err = attr->max_wr < srq->queue.wq.layout.entries ?
		      resize_in_place(srq, attr, mask) :
		      resize_by_moving(srq, attr, mask);
	pthread_mutex_unlock(&srq->ibv.mutex);
	return err;
}

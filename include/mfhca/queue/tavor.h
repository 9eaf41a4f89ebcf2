/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Tavor's rings. The device knows no ring's size and reads no record: it starts
 * where a doorbell says, and follows links until it meets one of size zero.
 */
#ifndef MFHCA_QUEUE_TAVOR_H
#define MFHCA_QUEUE_TAVOR_H

#include <mfhca/queue/infinihost.h>

/* Returns what a datagram carries in place of the vector at @address. */
static inline struct mfhca_av tavor_refer_to_av(__u32 key, __u64 address)
{
	union {
		struct tavor_datagram_seg seg;
		struct mfhca_av av;
	} both = { .seg = { .av_key = mfhca_to_be32(key),
			    .av_address = mfhca_to_be64(address) } };

	return both.av;
}

static __always_inline void tavor_start_send(const struct mfhca_sq *sq,
					     void *wqe, unsigned int flags,
					     __be32 immediate)
{
	mfhca_store_pair(wqe, 0, 0);
	ih_start_send(sq, wqe, flags, immediate);
}

/* A running device would follow the link to a batch, so that is held back. */
static __always_inline void tavor_link_send(struct mfhca_sq *sq,
					    const struct mfhca_draft *draft)
{
	bool first = !mfhca_wq_due(&sq->wq);

	if (first)
		sq->wq.held = IH_NEXT_DOORBELL | ih_link_size(draft);
	ih_link_send(sq, draft, first ? 0 : ih_link_size(draft));
}

/* The last two arguments are the link to the first WQE. */
static __always_inline struct mfhca_doorbell tavor_ring_sends(
	struct mfhca_wq *wq, __u32 next, __u32 fence, __u32 units)
{
	wq->announced = wq->head;
	/* The link before the doorbell, which may make the device read it. */
	udma_to_device_barrier();
	return mfhca_doorbell(
		IH_UAR_SEND,
		next | fence / (IH_NEXT_FENCE / TAVOR_SEND_DB_FENCE),
		mfhca_pack(TAVOR_SEND_DB_QPN, wq->number) | units);
}

static __always_inline struct mfhca_doorbell tavor_announce_sends(
	struct mfhca_sq *sq)
{
	struct mfhca_wq *wq = &sq->wq;
	struct ih_wqe_header *link = mfhca_wq_nth(wq, wq->announced - 1);

	/* The batch before the link to it, which the device may follow. */
	udma_to_device_barrier();
	WRITE_ONCE(link->next_size, mfhca_to_be32(wq->held));
	return tavor_ring_sends(wq, mfhca_from_be32(link->next),
				wq->held & IH_NEXT_FENCE,
				mfhca_unpack(IH_NEXT_UNITS, wq->held));
}

static __always_inline struct mfhca_doorbell tavor_send_alone(
	struct mfhca_sq *sq, const struct mfhca_draft *draft)
{
	ih_link_send(sq, draft, IH_NEXT_DOORBELL | ih_link_size(draft));
	return tavor_ring_sends(&sq->wq, draft->name, draft->fence,
				draft->units);
}

static inline void tavor_reset_rq(struct mfhca_wq *rq)
{
	ih_chain(rq, IH_NEXT_RECEIVE, 0);
	mfhca_wq_reset(rq);
	if (rq->layout.entries)
		rq->last = mfhca_wq_nth(rq, ~0U);
}

static __always_inline void tavor_append(struct mfhca_wq *wq, void *wqe,
					 __u32 units)
{
	/* The WQE before the link to it, which the device may follow. */
	udma_to_device_barrier();
	WRITE_ONCE(wq->last->next_size,
		   mfhca_to_be32(IH_NEXT_DOORBELL | units));
	wq->last = wqe;
}

static __always_inline void tavor_append_receive(struct mfhca_wq *rq,
						 struct ih_wqe_header *wqe,
						 __u32 units)
{
	wqe->next_size = mfhca_to_be32(IH_NEXT_DOORBELL);
	wqe->flags = mfhca_to_be32(IH_WQE_SIGNALED);
	tavor_append(rq, wqe, units);
}

static __always_inline void tavor_link_receive(struct mfhca_wq *rq, void *wqe,
					       __u32 offset, __u32 sges)
{
	if (!mfhca_wq_due(rq))
		rq->held = offset | (1 + sges);
	tavor_append_receive(rq, wqe, 1 + sges);
}

/* An SRQ's links have no sizes. */
static __always_inline void tavor_link_shared(struct mfhca_wq *wq, void *wqe,
					      __u32 offset, __u32 sges)
{
	if (!mfhca_wq_due(wq))
		wq->held = offset;
	((struct ih_wqe_header *)wqe)->next_size = 0;
	tavor_append(wq, wqe, 0);
}

static __always_inline struct mfhca_doorbell tavor_ring_receives(
	struct mfhca_wq *wq, __u32 first, __u32 count)
{
	wq->announced += count;
	/* The WQEs before the doorbell, which makes the device read them. */
	udma_to_device_barrier();
	return mfhca_doorbell(TAVOR_UAR_RECEIVE, first,
			      mfhca_pack(TAVOR_RECEIVE_DB_NUMBER, wq->number) |
				      count % TAVOR_RECEIVE_DB_MOST);
}

static __always_inline struct mfhca_doorbell tavor_receive_alone(
	struct mfhca_wq *rq, void *wqe, __u32 offset)
{
	const __u32 units = 2; /* the header and the entry */

	tavor_append_receive(rq, wqe, units);
	rq->head++;
	return tavor_ring_receives(rq, offset | units, 1);
}

/* Follows the links of as many WQEs as one doorbell covers. */
static inline __u32 tavor_skip_receives(const struct mfhca_wq *wq, __u32 first)
{
	for (__u32 i = 0; i < TAVOR_RECEIVE_DB_MOST; i++) {
		const struct ih_wqe_header *wqe =
			mfhca_wq_nth(wq, ih_slot_at(wq, first));

		first = (mfhca_from_be32(wqe->next) & IH_NEXT_OFFSET) |
			mfhca_unpack(IH_NEXT_UNITS,
				     mfhca_from_be32(wqe->next_size));
	}
	return first;
}

static __always_inline struct mfhca_doorbell tavor_announce_receives(
	struct mfhca_wq *wq)
{
	__u32 count = wq->head - wq->announced, first = wq->held;

	if (unlikely(count > TAVOR_RECEIVE_DB_MOST)) {
		count = TAVOR_RECEIVE_DB_MOST;
		wq->held = tavor_skip_receives(wq, first);
	}
	return tavor_ring_receives(wq, first, count);
}

/*
 * One error CQE stands for a chain: up to its end, or to the first link with a
 * doorbell of its own once the CQE's count of those is used up.
 */
static inline bool tavor_pass_error_on(void *entry, const struct mfhca_wq *wq,
				       __u32 slot)
{
	const struct ih_wqe_header *wqe = mfhca_wq_entry(wq, slot);
	__u32 size = mfhca_from_be32(READ_ONCE(wqe->next_size));
	struct ih_cqe *cqe = entry;
	__u16 doorbells = mfhca_from_be16(cqe->doorbell_count);

	if (!(size & IH_NEXT_UNITS) ||
	    (size & IH_NEXT_DOORBELL && !doorbells--))
		return false;
	cqe->doorbell_count = mfhca_to_be16(doorbells);
	cqe->wqe_offset =
		mfhca_to_be32(mfhca_wq_offset(wq, mfhca_wq_slot(wq, slot + 1)));
	cqe->syndrome = MFHCA_SYN_FLUSHED;
	return true;
}

static __always_inline struct mfhca_doorbell tavor_cq_doorbell(
	const struct mfhca_cq_ring *cq, enum tavor_cq_command command,
	__u32 argument)
{
	return mfhca_doorbell(IH_UAR_CQ,
			      mfhca_pack(TAVOR_CQ_DB_COMMAND, command) |
				      mfhca_pack(TAVOR_CQ_DB_CQN, cq->cqn),
			      argument);
}

static __always_inline struct mfhca_doorbell tavor_publish(
	struct mfhca_cq_ring *cq)
{
	__u32 count = cq->consumed - cq->published;

	if (!count)
		return (struct mfhca_doorbell){};
	cq->published = cq->consumed;
	/* Owners before the doorbell, or one could land on top of a new CQE. */
	udma_to_device_barrier();
	return tavor_cq_doorbell(cq, TAVOR_CQ_CONSUME, count - 1);
}

static inline struct mfhca_doorbell tavor_arm(struct mfhca_cq_ring *cq,
					      bool solicited_only)
{
	return tavor_cq_doorbell(
		cq, solicited_only ? TAVOR_CQ_ARM_SOLICITED : TAVOR_CQ_ARM_ANY,
		~0U);
}

/* The device has forgotten how many laps it made of the old ring. */
static inline void tavor_move_cq(struct mfhca_cq_ring *cq, void *buffer,
				 __u32 mask, __u32 pending)
{
	__u32 laps = (cq->consumed + pending) & ~cq->mask;

	cq->consumed -= laps;
	cq->published -= laps;
	ih_move_cq(cq, buffer, mask, pending);
}

MFHCA_RING_OPS tavor_rings = {
	IH_RING_OPS,
	.rq_layout = tavor_rq_layout,
	.sq_layout = tavor_sq_layout,
	.start_send = tavor_start_send,
	.link_send = tavor_link_send,
	.announce_sends = tavor_announce_sends,
	.send_alone = tavor_send_alone,
	.reset_rq = tavor_reset_rq,
	.link_receive = tavor_link_receive,
	.announce_receives = tavor_announce_receives,
	.receive_alone = tavor_receive_alone,
	.link_shared = tavor_link_shared,
	.announce_shared = tavor_announce_receives,
	.pass_error_on = tavor_pass_error_on,
	.publish = tavor_publish,
	.arm = tavor_arm,
	.move_cq = tavor_move_cq,
};

#endif

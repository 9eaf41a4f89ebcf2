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
		sq->held_link = IH_NEXT_DOORBELL | ih_link_size(draft);
	ih_link_send(sq, draft, first ? 0 : ih_link_size(draft));
}

static __always_inline struct mfhca_doorbell tavor_announce_sends(
	struct mfhca_sq *sq)
{
	struct mfhca_wq *wq = &sq->wq;
	struct ih_wqe_header *link = mfhca_wq_nth(wq, wq->announced - 1);
	__u32 size = sq->held_link;

	wq->announced = wq->head;
	/* The batch before the link to it, which the device may follow. */
	udma_to_device_barrier();
	WRITE_ONCE(link->next_size, mfhca_to_be32(size));
	/* The link before the doorbell, which may make the device read it. */
	udma_to_device_barrier();
	return mfhca_doorbell(
		IH_UAR_SEND,
		mfhca_from_be32(link->next) |
			(size & IH_NEXT_FENCE ? TAVOR_SEND_DB_FENCE : 0),
		mfhca_pack(TAVOR_SEND_DB_QPN, wq->number) |
			mfhca_unpack(IH_NEXT_UNITS, size));
}

static __always_inline struct mfhca_doorbell tavor_send_alone(
	struct mfhca_sq *sq, const struct mfhca_draft *draft)
{
	tavor_link_send(sq, draft);
	return tavor_announce_sends(sq);
}

static inline void tavor_reset_rq(struct mfhca_wq *rq)
{
	ih_chain(rq, IH_NEXT_RECEIVE, 0);
	mfhca_wq_reset(rq);
}

static __always_inline void tavor_link_receive(struct mfhca_wq *rq, __u32 slot,
					       __u32 sges)
{
	struct ih_wqe_header *wqe = mfhca_wq_entry(rq, slot);
	struct ih_wqe_header *before = mfhca_wq_nth(rq, slot - 1);

	wqe->next_size = mfhca_to_be32(IH_NEXT_DOORBELL);
	wqe->flags = mfhca_to_be32(IH_WQE_SIGNALED);
	/* The WQE before the link to it, which the device may follow. */
	udma_to_device_barrier();
	WRITE_ONCE(before->next_size,
		   mfhca_to_be32(IH_NEXT_DOORBELL | (1 + sges)));
}

/* @first is the offset and size of the first WQE that is due. */
static __always_inline struct mfhca_doorbell tavor_ring_receives(
	struct mfhca_wq *wq, __u32 first)
{
	__u32 count = wq->head - wq->announced;

	if (count > TAVOR_RECEIVE_DB_MOST)
		count = TAVOR_RECEIVE_DB_MOST;
	wq->announced += count;
	/* The WQEs before the doorbell, which makes the device read them. */
	udma_to_device_barrier();
	return mfhca_doorbell(TAVOR_UAR_RECEIVE, first,
			      mfhca_pack(TAVOR_RECEIVE_DB_NUMBER, wq->number) |
				      count % TAVOR_RECEIVE_DB_MOST);
}

static __always_inline struct mfhca_doorbell tavor_announce_receives(
	struct mfhca_wq *rq)
{
	const struct ih_wqe_header *link = mfhca_wq_nth(rq, rq->announced - 1);

	return tavor_ring_receives(
		rq, (mfhca_from_be32(link->next) & IH_NEXT_OFFSET) |
			    mfhca_unpack(IH_NEXT_UNITS,
					 mfhca_from_be32(link->next_size)));
}

static __always_inline void tavor_link_shared(struct mfhca_shared_rq *srq,
					      __u32 slot)
{
	struct ih_wqe_header *wqe = mfhca_wq_entry(&srq->wq, slot);
	struct ih_wqe_header *before =
		mfhca_wq_entry(&srq->wq, srq->last_posted);

	wqe->next_size = 0;
	before->next_size = mfhca_to_be32(IH_NEXT_DOORBELL);
	srq->last_posted = slot;
}

static __always_inline struct mfhca_doorbell tavor_announce_shared(
	struct mfhca_shared_rq *srq)
{
	struct mfhca_wq *wq = &srq->wq;
	__u32 slot = srq->first_unannounced, first = mfhca_wq_offset(wq, slot);

	if (likely(wq->head - wq->announced <= TAVOR_RECEIVE_DB_MOST)) {
		slot = srq->first_free;
	} else {
		for (__u32 i = 0; i < TAVOR_RECEIVE_DB_MOST; i++) {
			struct ih_wqe_header *wqe = mfhca_wq_nth(wq, slot);

			slot = ih_slot_at(wq, mfhca_from_be32(wqe->next));
		}
	}
	srq->first_unannounced = slot;
	return tavor_ring_receives(wq, first);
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
	.link_shared = tavor_link_shared,
	.announce_shared = tavor_announce_shared,
	.pass_error_on = tavor_pass_error_on,
	.publish = tavor_publish,
	.arm = tavor_arm,
	.move_cq = tavor_move_cq,
};

#endif

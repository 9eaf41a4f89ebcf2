/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Arbel's completion queues. All but arming and counting events must exclude
 * each other.
 */
#ifndef MFHCA_QUEUE_CQ_H
#define MFHCA_QUEUE_CQ_H

#include <mfhca/queue/cqe.h>
#include <mfhca/queue/receive.h>

struct mfhca_cq_ring {
	void *buffer; /* for mfhca_buffer_at() */
	struct arbel_record *consumer_record;
	struct arbel_record *arm_record;
	__u32 mask; /* also the capacity, as one entry is spare */
	__u32 consumed; /* runs freely and wraps */
	__u32 events;
	__u32 cqn;
};

/* The mask of the smallest ring that holds @capacity completions. */
static inline __u32 mfhca_cq_mask(__u32 capacity)
{
	return (1U << mfhca_ceil_log2(capacity + 1)) - 1;
}

static __always_inline struct ih_cqe *ih_cqe_in(void *buffer, __u32 slot)
{
	return mfhca_buffer_at(buffer, slot * sizeof(struct ih_cqe));
}

/* Gives the device every entry of a new ring, before it learns of the ring. */
static inline void ih_cq_format(void *buffer, __u32 mask)
{
	for (__u32 i = 0; i <= mask; i++)
		ih_cqe_in(buffer, i)->owner = IH_CQE_DEVICE_OWNS;
}

static __always_inline struct ih_cqe *ih_cq_at(const struct mfhca_cq_ring *cq,
					       __u32 index)
{
	return ih_cqe_in(cq->buffer, index & cq->mask);
}

/* Returns the completion @distance after the oldest, or NULL. */
static __always_inline struct ih_cqe *ih_cq_peek(const struct mfhca_cq_ring *cq,
						 __u32 distance)
{
	struct ih_cqe *cqe = ih_cq_at(cq, cq->consumed + distance);

	if (READ_ONCE(cqe->owner) & IH_CQE_DEVICE_OWNS)
		return NULL;
	/* The owner before the rest, as the device writes the owner last. */
	udma_from_device_barrier();
	return cqe;
}

/* Hands back the oldest entry, @cqe. Call arbel_cq_publish() afterwards. */
static __always_inline void ih_cq_consume(struct mfhca_cq_ring *cq,
					  struct ih_cqe *cqe)
{
	/* Loads from the entry before the store that gives it away. */
	udma_from_device_barrier();
	WRITE_ONCE(cqe->owner, IH_CQE_DEVICE_OWNS);
	WRITE_ONCE(cq->consumed, cq->consumed + 1);
}

static __always_inline void arbel_cq_publish(struct mfhca_cq_ring *cq)
{
	/* Owners before the record, or one could land on top of a new CQE. */
	udma_to_device_barrier();
	WRITE_ONCE(cq->consumer_record->counter, mfhca_to_be32(cq->consumed));
}

static inline __u32 ih_cq_pending(const struct mfhca_cq_ring *cq)
{
	__u32 count = 0;

	while (count < cq->mask && ih_cq_peek(cq, count))
		count++;
	return count;
}

/* Counts an event. The device ignores an arm that does not know of it. */
static inline void arbel_cq_event(struct mfhca_cq_ring *cq)
{
	WRITE_ONCE(cq->events, READ_ONCE(cq->events) + 1);
}

/* Writes the arm record and returns the doorbell, for IH_UAR_CQ. */
static inline __u64 arbel_cq_arm(struct mfhca_cq_ring *cq, bool solicited_only)
{
	__u32 command = solicited_only ? ARBEL_ARM_SOLICITED : ARBEL_ARM_ANY;
	__u32 sequence = (READ_ONCE(cq->events) + 1) % 4;
	__u32 consumed = READ_ONCE(cq->consumed);
	__u32 word = mfhca_pack(ARBEL_CQ_DB_SEQUENCE, sequence) |
		     mfhca_pack(ARBEL_CQ_DB_COMMAND, command) |
		     mfhca_pack(ARBEL_CQ_DB_CQN, cq->cqn);

	mfhca_store_pair(cq->arm_record, consumed,
			 arbel_record_tag(ARBEL_RECORD_CQ_ARM, cq->cqn) |
				 mfhca_pack(ARBEL_RECORD_ARM_SEQUENCE,
					    sequence) |
				 mfhca_pack(ARBEL_RECORD_ARM_COMMAND, command));
	/* The record before the doorbell, which makes the device read it. */
	udma_to_device_barrier();
	return (__u64)word << 32 | consumed;
}

/*
 * Removes the completions of a QP that makes no more, and frees the WQEs that
 * they took from @srq, if it has one. The device may be adding entries at the
 * young end, so the survivors move towards that end, and keep their order.
 */
static inline void arbel_cq_clean(struct mfhca_cq_ring *cq, __u32 qpn,
				  struct mfhca_shared_rq *srq)
{
	__u32 from = ih_cq_pending(cq);
	__u32 to = from;

	while (from--) {
		struct ih_cqe *cqe = ih_cq_at(cq, cq->consumed + from);
		__u64 id;

		if (mfhca_from_be32(cqe->qpn) != qpn) {
			if (--to != from)
				memcpy(ih_cq_at(cq, cq->consumed + to), cqe,
				       offsetof(struct ih_cqe, owner));
		} else if (srq && !ih_cqe_is_send(cqe)) {
			ih_srq_release(srq, mfhca_from_be32(cqe->wqe_offset),
				       &id, false);
		}
	}
	while (to--)
		ih_cq_consume(cq, ih_cq_at(cq, cq->consumed));
	arbel_cq_publish(cq);
}

/*
 * Moves to a new ring, after RESIZE_CQ. The device's index carries on there,
 * so it has left free the entries where the pending completions belong.
 */
static inline void arbel_cq_move(struct mfhca_cq_ring *cq, void *buffer,
				 __u32 mask)
{
	__u32 end = cq->consumed + ih_cq_pending(cq);

	for (__u32 index = cq->consumed; index != end; index++)
		*ih_cqe_in(buffer, index & mask) = *ih_cq_at(cq, index);
	cq->buffer = buffer;
	cq->mask = mask;
}

#endif

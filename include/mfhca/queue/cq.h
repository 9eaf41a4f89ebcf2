/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the completion queues of all chips do alike. */
#ifndef MFHCA_QUEUE_CQ_H
#define MFHCA_QUEUE_CQ_H

#include <mfhca/queue/receive.h>

/* For printing the 32 bytes of a CQE that the device fills in. */
#define MFHCA_CQE_FORMAT       "%08x %08x %08x %08x %08x %08x %08x %08x"
#define MFHCA_CQE_WORD(cqe, i) mfhca_from_be32(((const __be32 *)(cqe))[i])
/* Calls @print with the other arguments, and then those for that format. */
#define MFHCA_PRINT_CQE(print, cqe, ...)                                   \
	print(__VA_ARGS__, MFHCA_CQE_WORD(cqe, 0), MFHCA_CQE_WORD(cqe, 1), \
	      MFHCA_CQE_WORD(cqe, 2), MFHCA_CQE_WORD(cqe, 3),              \
	      MFHCA_CQE_WORD(cqe, 4), MFHCA_CQE_WORD(cqe, 5),              \
	      MFHCA_CQE_WORD(cqe, 6), MFHCA_CQE_WORD(cqe, 7))

/* The mask of the smallest ring that holds @capacity completions. */
static inline __u32 mfhca_cq_mask(__u32 capacity)
{
	return (1U << mfhca_ceil_log2(capacity + 1)) - 1;
}

static inline __u32 mfhca_cq_pending(const struct mfhca_ring_ops *ops,
				     const struct mfhca_cq_ring *cq)
{
	__u32 count = 0;

	while (count < cq->mask && ops->peek(cq, count))
		count++;
	return count;
}

static __always_inline void mfhca_cq_decode(const struct mfhca_ring_ops *ops,
					    const void *cqe,
					    struct mfhca_cqe_tag tag,
					    struct mfhca_wc *wc)
{
	memset(wc, 0, sizeof(*wc));
	if (unlikely(tag.error))
		ops->decode_error(cqe, wc);
	else if (tag.send)
		ops->decode_send(cqe, tag.opcode, wc);
	else
		ops->decode_receive(cqe, tag.opcode, wc);
}

/*
 * Retires the request of @wq that the oldest entry, @cqe, completes, and is
 * done with that completion. Fails, changing nothing, if there is no such WQE.
 */
static __always_inline bool mfhca_cq_retire(const struct mfhca_ring_ops *ops,
					    struct mfhca_cq_ring *cq, void *cqe,
					    struct mfhca_cqe_tag tag,
					    struct mfhca_wq *wq, __u64 *id)
{
	bool named = tag.send || ops->receive_slot;
	__u32 slot = !named   ? mfhca_wq_slot(wq, wq->tail) :
		     tag.send ? ops->send_slot(wq, tag.wqe) :
				ops->receive_slot(wq, tag.wqe);
	bool owes_more;

	if (unlikely(slot >= wq->layout.entries))
		return false;
	/* First, as a poster may reuse the WQE once it is retired. */
	owes_more = ops->pass_error_on && unlikely(tag.error) &&
		    ops->pass_error_on(cqe, wq, slot);
	*id = named ? mfhca_wq_retire(wq, slot) : mfhca_wq_advance(wq, slot, 1);
	if (!owes_more)
		ops->consume(cq, cqe);
	return true;
}

/* Counts an event. The device ignores an arm that does not know of it. */
static inline void mfhca_cq_event(struct mfhca_cq_ring *cq)
{
	WRITE_ONCE(cq->events, READ_ONCE(cq->events) + 1);
}

static inline __u32 mfhca_cq_sequence(const struct mfhca_cq_ring *cq)
{
	return (READ_ONCE(cq->events) + 1) % 4;
}

/*
 * Removes the completions of an @owner that makes no more, and frees the WQEs
 * that they took from @srq, if it has one. The device may be adding entries at
 * the young end, so the survivors move towards that end, and keep their order.
 */
static inline struct mfhca_doorbell mfhca_cq_clean(
	const struct mfhca_ring_ops *ops, struct mfhca_cq_ring *cq, __u32 owner,
	struct mfhca_shared_rq *srq)
{
	__u32 from = mfhca_cq_pending(ops, cq);
	__u32 to = from;

	while (from--) {
		void *cqe = ops->peek(cq, from);
		struct mfhca_cqe_tag tag = ops->identify(cqe);
		__u64 id;

		if (tag.owner != owner) {
			if (--to != from)
				ops->copy_cqe(ops->peek(cq, to), cqe);
		} else if (srq && !tag.send) {
			mfhca_srq_release(ops, srq, tag.wqe, &id, false);
		}
	}
	while (to--)
		ops->consume(cq, ops->peek(cq, 0));
	return ops->publish(cq);
}

/*
 * Moves to a new ring, after the device has. Its index carries on there, so it
 * has left free the entries where the pending completions belong.
 */
static inline struct mfhca_doorbell mfhca_cq_move(
	const struct mfhca_ring_ops *ops, struct mfhca_cq_ring *cq,
	void *buffer, __u32 mask)
{
	ops->move_cq(cq, buffer, mask, mfhca_cq_pending(ops, cq));
	cq->buffer = buffer;
	cq->mask = mask;
	return ops->publish(cq);
}

#endif

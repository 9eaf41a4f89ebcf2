/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Arbel's rings: linked WQEs that tagged doorbell records count. */
#ifndef MFHCA_QUEUE_ARBEL_H
#define MFHCA_QUEUE_ARBEL_H

#include <mfhca/queue/infinihost.h>

static __always_inline void arbel_link_send(struct mfhca_sq *sq,
					    const struct mfhca_draft *draft)
{
	ih_link_send(sq, draft, IH_NEXT_DOORBELL | ih_link_size(draft));
}

/* @counter and the last three arguments describe the first WQE. */
static __always_inline struct mfhca_doorbell arbel_announce(
	struct mfhca_wq *wq, __u32 counter, __u32 count, __u32 next,
	__u32 fence, __u32 units)
{
	__u32 first = mfhca_pack(ARBEL_SEND_DB_COUNT, count) |
		      mfhca_pack(ARBEL_SEND_DB_COUNTER, (__u16)counter) |
		      fence / (IH_NEXT_FENCE / ARBEL_SEND_DB_FENCE) |
		      mfhca_unpack(IH_NEXT_OPCODE, next);
	__u32 second = mfhca_pack(ARBEL_SEND_DB_QPN, wq->number) | units;

	mfhca_wq_record(wq, counter + count);
	/* The record before the doorbell, which makes the device read it. */
	udma_to_device_barrier();
	return mfhca_doorbell(IH_UAR_SEND, first, second);
}

static __always_inline struct mfhca_doorbell arbel_announce_sends(
	struct mfhca_sq *sq)
{
	const __u32 most = mfhca_unpack(ARBEL_SEND_DB_COUNT, ~0U);
	struct mfhca_wq *wq = &sq->wq;
	const struct ih_wqe_header *link = mfhca_wq_nth(wq, wq->announced - 1);
	__u32 size = mfhca_from_be32(link->next_size);
	__u32 due = wq->head - wq->announced;

	return arbel_announce(wq, wq->announced, due < most ? due : most,
			      mfhca_from_be32(link->next), size & IH_NEXT_FENCE,
			      size & IH_NEXT_UNITS);
}

static __always_inline struct mfhca_doorbell arbel_send_alone(
	struct mfhca_sq *sq, const struct mfhca_draft *draft)
{
	__u32 counter = sq->wq.head;

	arbel_link_send(sq, draft);
	return arbel_announce(&sq->wq, counter, 1, draft->name, draft->fence,
			      draft->units);
}

static inline void arbel_reset_rq(struct mfhca_wq *rq)
{
	ih_chain(rq, 0, 1 + rq->max_sges);
	mfhca_clear_receives(rq, sizeof(struct ih_wqe_header));
}

static __always_inline struct mfhca_doorbell arbel_publish(
	struct mfhca_cq_ring *cq)
{
	/* Owners before the record, or one could land on top of a new CQE. */
	udma_to_device_barrier();
	WRITE_ONCE(*cq->consumer_record, mfhca_to_be32(cq->consumed));
	return (struct mfhca_doorbell){};
}

static inline struct mfhca_doorbell arbel_arm(struct mfhca_cq_ring *cq,
					      bool solicited_only)
{
	__u32 command = solicited_only ? ARBEL_ARM_SOLICITED : ARBEL_ARM_ANY;
	__u32 sequence = mfhca_cq_sequence(cq);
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
	return mfhca_doorbell(IH_UAR_CQ, word, consumed);
}

MFHCA_RING_OPS arbel_rings = {
	IH_RING_OPS,
	.rq_layout = arbel_rq_layout,
	.sq_layout = arbel_sq_layout,
	.start_send = ih_start_send,
	.link_send = arbel_link_send,
	.announce_sends = arbel_announce_sends,
	.send_alone = arbel_send_alone,
	.reset_rq = arbel_reset_rq,
	.announce_receives = mfhca_record_receives,
	.receive_alone = mfhca_record_receive,
	.announce_shared = mfhca_record_receives,
	.publish = arbel_publish,
	.arm = arbel_arm,
	.move_cq = ih_move_cq,
};

#endif

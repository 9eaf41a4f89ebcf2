/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ConnectX's rings, whose entries change hands by the parity of the lap. */
#ifndef MFHCA_QUEUE_CONNECTX_H
#define MFHCA_QUEUE_CONNECTX_H

#include <mfhca/queue/cq.h>
#include <mfhca/queue/send.h>

static __always_inline void cx_stamp(void *wqe, __u32 size)
{
	for (__u32 at = CX_WQE_BLOCK; at < size; at += CX_WQE_BLOCK)
		*(__be32 *)(wqe + at) = mfhca_to_be32(CX_WQE_STAMP);
}

static inline void cx_erase_send(const struct mfhca_sq *sq, __u32 counter)
{
	cx_stamp(mfhca_wq_nth(&sq->wq, counter), 1U << sq->wq.layout.shift);
}

static inline void cx_reset_sq(struct mfhca_sq *sq)
{
	for (__u32 slot = 0; slot < sq->wq.layout.entries; slot++) {
		mfhca_store_pair(mfhca_wq_entry(&sq->wq, slot), CX_WQE_OWNER,
				 0);
		cx_erase_send(sq, slot);
	}
	mfhca_wq_reset(&sq->wq);
}

/* The WQE at the head is always a spare one, and may hold a draft. */
static inline void cx_rewind_sq(struct mfhca_sq *sq)
{
	cx_erase_send(sq, sq->wq.head);
	while (mfhca_wq_due(&sq->wq))
		cx_erase_send(sq, --sq->wq.head);
}

static __always_inline void cx_start_send(const struct mfhca_sq *sq, void *wqe,
					  unsigned int flags, __be32 immediate)
{
	struct cx_control_seg *control = wqe;

	control->flags = MFHCA_FLAG_WORD(flags | sq->forced_flags, 0,
					 CX_WQE_SIGNALED, CX_WQE_SOLICITED);
	control->immediate = immediate;
}

static __always_inline void cx_draft_flags(const struct mfhca_draft *draft,
					   __u32 flags)
{
	struct cx_control_seg *control = draft->wqe;

	control->flags |= mfhca_to_be32(flags);
}

static __always_inline void cx_draft_srqn(const struct mfhca_draft *draft,
					  __u32 srqn)
{
	cx_draft_flags(draft,
		       mfhca_pack(CX_WQE_XRC_SRQN, srqn & MFHCA_NUMBER_MASK));
}

/* These three requests have no data, and wait for those before them. */
static __always_inline void cx_draft_invalidate(struct mfhca_draft *draft,
						__u32 key)
{
	struct cx_invalidate_seg *seg =
		mfhca_draft_reserve(draft, sizeof(*seg));

	cx_draft_flags(draft, CX_WQE_STRONG_ORDER);
	*seg = (struct cx_invalidate_seg){ .key = mfhca_to_be32(key) };
}

/* From the access flags of the verbs. */
static __always_inline __be32 cx_encode_access(unsigned int flags, __u32 always)
{
#define ALLOW(verb, name) \
	(flags & MFHCA_VERB(ACCESS_##verb) ? MFHCA_ACCESS_##name : 0)
	return mfhca_to_be32(mfhca_pack(
		CX_SEG_ACCESS, always | ALLOW(LOCAL_WRITE, LOCAL_WRITE) |
				       ALLOW(REMOTE_READ, REMOTE_READ) |
				       ALLOW(REMOTE_WRITE, REMOTE_WRITE) |
				       ALLOW(REMOTE_ATOMIC, ATOMIC)));
#undef ALLOW
}

static __always_inline void cx_draft_bind(struct mfhca_draft *draft,
					  const struct mfhca_bind *bind)
{
	struct cx_bind_seg *seg = mfhca_draft_reserve(draft, sizeof(*seg));

	cx_draft_flags(draft, CX_WQE_STRONG_ORDER);
	*seg = (struct cx_bind_seg){
		.access = cx_encode_access(
			bind->access & ~MFHCA_VERB(ACCESS_LOCAL_WRITE), 0),
		.flags = mfhca_to_be32(
			(bind->type_2 ? CX_BIND_TYPE_2 : 0) |
			(bind->zero_based ? CX_BIND_ZERO_BASED : 0)),
		.mw_key = mfhca_to_be32(bind->mw_key),
		.mr_key = mfhca_to_be32(bind->mr_key),
		.address = mfhca_to_be64(bind->address),
		.length = mfhca_to_be64(bind->length),
	};
}

static __always_inline void cx_draft_register(struct mfhca_draft *draft,
					      __u32 key, unsigned int access,
					      __u64 page_list, __u32 page_shift,
					      __u64 address, __u64 length)
{
	struct cx_register_seg *seg = mfhca_draft_reserve(draft, sizeof(*seg));

	cx_draft_flags(draft, CX_WQE_STRONG_ORDER);
	*seg = (struct cx_register_seg){
		.access = cx_encode_access(access, MFHCA_ACCESS_LOCAL_READ),
		.key = mfhca_to_be32(key),
		.page_list = mfhca_to_be64(page_list),
		.address = mfhca_to_be64(address),
		.length = mfhca_to_be64(length),
		.page_shift = mfhca_to_be32(page_shift),
	};
}

/* @withheld is CX_WQE_OWNER to keep the WQE from the device, or zero. */
static __always_inline void cx_close_send(struct mfhca_wq *wq,
					  const struct mfhca_draft *draft,
					  __u32 withheld)
{
	__u32 counter = wq->head++;
	__u32 lap = counter & wq->layout.entries ? CX_WQE_OWNER : 0;
	__u32 command = (lap ^ withheld) | mfhca_draft_opcode(draft);
	__u32 size = draft->fence | draft->units;

	/* The WQE that now becomes a spare one has only its size to stamp. */
	if (wq->layout.shift > CX_MIN_SQ_SHIFT) {
		struct cx_control_seg *spare =
			mfhca_wq_nth(wq, counter - wq->layout.capacity);

		cx_stamp(spare, mfhca_unpack(CX_WQE_UNITS,
					     mfhca_from_be32(spare->size)) *
					MFHCA_WQE_UNIT);
	}
	/* The WQE before its owner, as the device may run it from then on. */
	udma_to_device_barrier();
	mfhca_store_pair(draft->wqe, command, size);
}

static __always_inline void cx_link_send(struct mfhca_sq *sq,
					 const struct mfhca_draft *draft)
{
	cx_close_send(&sq->wq, draft, CX_WQE_OWNER);
}

static __always_inline struct mfhca_doorbell cx_ring_sends(struct mfhca_wq *wq)
{
	/* The owners before the doorbell, which makes the device read them. */
	udma_to_device_barrier();
	return mfhca_doorbell(CX_UAR_SEND,
			      mfhca_pack(CX_SEND_DB_QPN, wq->number), 0);
}

static __always_inline struct mfhca_doorbell cx_announce_sends(
	struct mfhca_sq *sq)
{
	struct mfhca_wq *wq = &sq->wq;

	/* Each WQE before its owner, as the device may run it from then on. */
	udma_to_device_barrier();
	for (__u32 counter = wq->announced; counter != wq->head; counter++) {
		struct cx_control_seg *control = mfhca_wq_nth(wq, counter);

		WRITE_ONCE(control->command,
			   control->command ^ mfhca_to_be32(CX_WQE_OWNER));
	}
	wq->announced = wq->head;
	return cx_ring_sends(wq);
}

static __always_inline struct mfhca_doorbell cx_send_alone(
	struct mfhca_sq *sq, const struct mfhca_draft *draft)
{
	sq->wq.announced = sq->wq.head + 1;
	cx_close_send(&sq->wq, draft, 0);
	return cx_ring_sends(&sq->wq);
}

static __always_inline __be64 cx_blueflame_start(const struct mfhca_sq *sq,
						 const void *wqe)
{
	__u64 counter = mfhca_pack(CX_WQE_COUNTER, (__u16)(sq->wq.head - 1));

	return *(const __be64 *)wqe |
	       mfhca_to_be64(counter << 32 |
			     mfhca_pack(CX_WQE_QPN, sq->wq.number));
}

static inline void cx_reset_rq(struct mfhca_wq *rq)
{
	mfhca_clear_receives(rq, 0);
}

/* An SRQ's links and CQEs hold the slot itself. */
static __always_inline __u32 cx_shared_slot(const struct mfhca_wq *wq,
					    __u32 slot)
{
	return slot;
}

static __always_inline struct cx_cqe *cx_cqe_in(void *buffer, __u32 entry_size,
						__u32 slot)
{
	return mfhca_buffer_at(buffer,
			       (slot + 1) * entry_size - sizeof(struct cx_cqe));
}

static __always_inline __u8 cx_cqe_lap(__u32 index, __u32 mask)
{
	return index & (mask + 1) ? CX_CQE_OWNER : 0;
}

/* Whoever polls in mid-resize finds that the old ring has no more. */
static __always_inline void *cx_peek(const struct mfhca_cq_ring *cq,
				     __u32 distance)
{
	__u32 index = cq->consumed + distance;
	struct cx_cqe *cqe =
		cx_cqe_in(cq->buffer, cq->entry_size, index & cq->mask);
	__u8 kind = READ_ONCE(cqe->kind);

	if (!(index & (cq->mask + 1)) == !!(kind & CX_CQE_OWNER) ||
	    unlikely(mfhca_unpack(CX_CQE_OPCODE, kind) == CX_CQE_RESIZE))
		return NULL;
	/* The owner before the rest, as the device writes the owner last. */
	udma_from_device_barrier();
	return cqe;
}

static __always_inline struct mfhca_cqe_tag cx_identify(const void *entry)
{
	const struct cx_cqe *cqe = entry;
	__u32 qpn = mfhca_from_be32(cqe->qpn) & MFHCA_NUMBER_MASK;
	/* Only a receive's CQE can name an XRC target. */
	bool xrc = qpn & CX_QPN_XRC && !(cqe->kind & CX_CQE_SEND);

	return (struct mfhca_cqe_tag){
		.qpn = qpn,
		.owner = xrc ? CX_QPN_XRC | mfhca_unpack(CX_CQE_SOURCE_QPN,
							 mfhca_from_be32(
								 cqe->source)) :
			       qpn,
		.wqe = mfhca_from_be16(cqe->wqe),
		.opcode = mfhca_unpack(CX_CQE_OPCODE, cqe->kind),
		.send = cqe->kind & CX_CQE_SEND,
		.error = mfhca_unpack(CX_CQE_OPCODE, cqe->kind) == CX_CQE_ERROR,
		.xrc = xrc,
	};
}

static __always_inline void cx_decode_error(const void *entry,
					    struct mfhca_wc *wc)
{
	const struct cx_cqe *cqe = entry;

	mfhca_failed(wc, cqe->kind & CX_CQE_SEND, cqe->syndrome,
		     cqe->vendor_syndrome);
}

static __always_inline void cx_decode_send(const void *entry, __u32 opcode,
					   struct mfhca_wc *wc)
{
	const struct cx_cqe *cqe = entry;

	mfhca_sent(wc, opcode, &cqe->length);
}

static __always_inline void cx_decode_receive(const void *entry, __u32 opcode,
					      struct mfhca_wc *wc)
{
	const struct cx_cqe *cqe = entry;
	__u32 word = mfhca_from_be32(cqe->source);

	wc->opcode = MFHCA_VERB(WC_RECV);
	wc->wc_flags = word & CX_CQE_GRH ? MFHCA_VERB(WC_GRH) : 0;
	wc->dlid_path_bits = mfhca_unpack(CX_CQE_PATH_BITS, word);
	wc->src_qp = mfhca_unpack(CX_CQE_SOURCE_QPN, word);
	wc->byte_len = mfhca_from_be32(cqe->length);
	wc->slid = mfhca_from_be16(cqe->source_lid);
	wc->sl = mfhca_unpack(CX_CQE_SL, mfhca_from_be16(cqe->sl));

	if (likely(opcode == CX_CQE_RECEIVED_SEND)) {
		wc->pkey_index = mfhca_unpack(CX_CQE_PKEY_INDEX,
					      mfhca_from_be32(cqe->immediate));
	} else if (opcode == CX_CQE_RECEIVED_SEND_INVALIDATE) {
		wc->wc_flags |= MFHCA_WC_WITH_INVALIDATE;
		wc->MFHCA_WC_INVALIDATED = mfhca_from_be32(cqe->immediate);
	} else {
		wc->wc_flags |= MFHCA_VERB(WC_WITH_IMM);
		wc->MFHCA_WC_IMMEDIATE = cqe->immediate;
		if (opcode == CX_CQE_RECEIVED_WRITE_IMM)
			wc->opcode = MFHCA_VERB(WC_RECV_RDMA_WITH_IMM);
	}
}

static __always_inline __u64 cx_timestamp(const void *entry)
{
	const struct cx_cqe *cqe = entry;

	return (__u64)mfhca_from_be32(cqe->time_high) << 16 |
	       cqe->time_low[0] << 8 | cqe->time_low[1];
}

static __always_inline void cx_consume(struct mfhca_cq_ring *cq, void *cqe)
{
	WRITE_ONCE(cq->consumed, cq->consumed + 1);
}

static __always_inline struct mfhca_doorbell cx_publish(
	struct mfhca_cq_ring *cq)
{
	/* Loads from the entries before the record, which gives them away. */
	udma_from_device_barrier();
	WRITE_ONCE(*cq->consumer_record,
		   mfhca_to_be32(cq->consumed & CX_CQ_INDEX));
	return (struct mfhca_doorbell){};
}

static inline struct mfhca_doorbell cx_arm(struct mfhca_cq_ring *cq,
					   bool solicited_only)
{
	__u32 consumed = READ_ONCE(cq->consumed) & CX_CQ_INDEX;
	__u32 order = mfhca_pack(CX_CQ_DB_SEQUENCE, mfhca_cq_sequence(cq)) |
		      mfhca_pack(CX_CQ_DB_COMMAND, solicited_only ?
							   CX_ARM_SOLICITED :
							   CX_ARM_ANY);

	WRITE_ONCE(*cq->arm_record, mfhca_to_be32(order | consumed));
	/* The record before the doorbell, which makes the device read it. */
	udma_to_device_barrier();
	return mfhca_doorbell(
		CX_UAR_CQ, order | mfhca_pack(CX_CQ_DB_CQN, cq->cqn), consumed);
}

static inline void cx_place_cqe(struct cx_cqe *to, const struct cx_cqe *from,
				__u8 lap)
{
	*to = *from;
	to->kind = (from->kind & ~CX_CQE_OWNER) | lap;
	/* The entry before any record that lets the device write over it. */
	udma_to_device_barrier();
}

static inline void cx_copy_cqe(void *entry, const void *from)
{
	struct cx_cqe *to = entry;

	cx_place_cqe(to, from, to->kind & CX_CQE_OWNER);
}

/* The marker behind the pending completions took an index. They close up. */
static inline void cx_move_cq(struct mfhca_cq_ring *cq, void *buffer,
			      __u32 mask, __u32 pending)
{
	for (__u32 i = 0; i < pending; i++) {
		__u32 index = cq->consumed + 1 + i;

		cx_place_cqe(cx_cqe_in(buffer, cq->entry_size, index & mask),
			     cx_peek(cq, i), cx_cqe_lap(index, mask));
	}
	WRITE_ONCE(cq->consumed, cq->consumed + 1);
}

/*
 * The device formats a CQ's ring itself. Receives complete in order, and the
 * stock drivers never read their names.
 */
MFHCA_RING_OPS cx_rings = {
	.rq_layout = cx_rq_layout,
	.srq_layout = cx_srq_layout,
	.sq_layout = cx_sq_layout,
	.opcodes = ~0U,
	.block = CX_WQE_BLOCK,
	.empty_length = MFHCA_SEG_INLINE, /* as zero would mean 2 GiB */
	.signaled = CX_WQE_SIGNALED,
	.reset_sq = cx_reset_sq,
	.start_send = cx_start_send,
	.add_bind = cx_draft_bind,
	.add_invalidation = cx_draft_invalidate,
	.add_xrc_srq = cx_draft_srqn,
	.erase_send = cx_erase_send,
	.link_send = cx_link_send,
	.rewind_sq = cx_rewind_sq,
	.announce_sends = cx_announce_sends,
	.send_alone = cx_send_alone,
	.blueflame_start = cx_blueflame_start,
	.reset_rq = cx_reset_rq,
	.announce_receives = mfhca_record_receives,
	.receive_alone = mfhca_record_receive,
	.link_to = cx_shared_slot,
	.announce_shared = mfhca_record_receives,
	.send_slot = mfhca_wq_slot,
	.shared_slot = cx_shared_slot,
	.peek = cx_peek,
	.identify = cx_identify,
	.decode_send = cx_decode_send,
	.decode_receive = cx_decode_receive,
	.decode_error = cx_decode_error,
	.timestamp = cx_timestamp,
	.consume = cx_consume,
	.publish = cx_publish,
	.arm = cx_arm,
	.copy_cqe = cx_copy_cqe,
	.move_cq = cx_move_cq,
};

#endif

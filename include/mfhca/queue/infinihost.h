/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the rings of Tavor and Arbel have in common. */
#ifndef MFHCA_QUEUE_INFINIHOST_H
#define MFHCA_QUEUE_INFINIHOST_H

#include <mfhca/queue/cq.h>
#include <mfhca/queue/send.h>

/* Out of range if the offset is. */
static __always_inline __u32 ih_slot_at(const struct mfhca_wq *wq, __u32 offset)
{
	return (offset - wq->layout.offset) >> wq->layout.shift;
}

static __always_inline __u32 ih_receive_slot(const struct mfhca_wq *rq,
					     __u32 offset)
{
	/* Some firmware names the last WQE as the one before the first. */
	if (unlikely((__s32)(offset - rq->layout.offset) >> rq->layout.shift ==
		     -1))
		return rq->layout.entries - 1;
	return ih_slot_at(rq, offset);
}

static __always_inline __u32 ih_link_to(const struct mfhca_wq *wq, __u32 slot)
{
	return mfhca_wq_offset(wq, slot) | IH_NEXT_RECEIVE;
}

/* Chains the WQEs into a ring, for the prefetcher. */
static inline void ih_chain(struct mfhca_wq *wq, __u32 opcode, __u32 size)
{
	for (__u32 slot = 0; slot < wq->layout.entries; slot++)
		mfhca_store_pair(mfhca_wq_nth(wq, slot - 1),
				 mfhca_wq_offset(wq, slot) | opcode, size);
}

static inline void ih_rewind_sq(struct mfhca_sq *sq)
{
	sq->wq.head = sq->wq.announced;
	if (sq->wq.layout.entries)
		sq->wq.last = mfhca_wq_nth(&sq->wq, sq->wq.head - 1);
}

static inline void ih_reset_sq(struct mfhca_sq *sq)
{
	ih_chain(&sq->wq, 0, 0);
	mfhca_wq_reset(&sq->wq);
	ih_rewind_sq(sq);
}

/* The other two words may still describe the oldest WQE in flight. */
static __always_inline void ih_start_send(const struct mfhca_sq *sq, void *wqe,
					  unsigned int flags, __be32 immediate)
{
	struct ih_wqe_header *header = wqe;

	header->flags = MFHCA_FLAG_WORD(flags, IH_WQE_SEND_ALWAYS,
					IH_WQE_SIGNALED, IH_WQE_SOLICITED);
	header->immediate = immediate;
}

static __always_inline __u32 ih_link_size(const struct mfhca_draft *draft)
{
	return draft->fence | draft->units;
}

static __always_inline void ih_link_send(struct mfhca_sq *sq,
					 const struct mfhca_draft *draft,
					 __u32 size)
{
	struct ih_wqe_header *link = sq->wq.last;

	sq->wq.last = draft->wqe;
	sq->wq.head++;
	/* The WQE before the link to it, which the device may follow. */
	udma_to_device_barrier();
	mfhca_store_pair(link, draft->name, size);
}

static __always_inline struct ih_cqe *ih_cqe_in(void *buffer, __u32 slot)
{
	return mfhca_buffer_at(buffer, slot * sizeof(struct ih_cqe));
}

static inline void ih_format_cq(void *buffer, __u32 mask)
{
	for (__u32 i = 0; i <= mask; i++)
		ih_cqe_in(buffer, i)->owner = IH_CQE_DEVICE_OWNS;
}

static __always_inline void *ih_peek(const struct mfhca_cq_ring *cq,
				     __u32 distance)
{
	struct ih_cqe *cqe =
		ih_cqe_in(cq->buffer, (cq->consumed + distance) & cq->mask);

	if (READ_ONCE(cqe->owner) & IH_CQE_DEVICE_OWNS)
		return NULL;
	/* The owner before the rest, as the device writes the owner last. */
	udma_from_device_barrier();
	return cqe;
}

static __always_inline struct mfhca_cqe_tag ih_identify(const void *entry)
{
	const struct ih_cqe *cqe = entry;
	bool error = cqe->opcode >= IH_CQE_RECEIVE_ERROR;

	return (struct mfhca_cqe_tag){
		.qpn = mfhca_from_be32(cqe->qpn),
		.owner = mfhca_from_be32(cqe->qpn),
		.wqe = mfhca_from_be32(cqe->wqe_offset),
		.opcode = mfhca_unpack(IH_CQE_OPERATION, cqe->opcode),
		.send = unlikely(error) ? cqe->opcode == IH_CQE_SEND_ERROR :
					  cqe->direction & IH_CQE_SEND,
		.error = error,
	};
}

static __always_inline void ih_decode_error(const void *entry,
					    struct mfhca_wc *wc)
{
	const struct ih_cqe *cqe = entry;

	mfhca_failed(wc, cqe->opcode == IH_CQE_SEND_ERROR, cqe->syndrome,
		     cqe->vendor_syndrome);
}

static __always_inline void ih_decode_send(const void *entry, __u32 opcode,
					   struct mfhca_wc *wc)
{
	const struct ih_cqe *cqe = entry;

	mfhca_sent(wc, opcode, &cqe->length);
}

static __always_inline void ih_decode_receive(const void *entry, __u32 opcode,
					      struct mfhca_wc *wc)
{
	const struct ih_cqe *cqe = entry;
	const __u32 writes = 1U << IH_CQE_WRITE_LAST_IMM |
			     1U << IH_CQE_WRITE_ONLY_IMM;
	const __u32 with_immediate = writes | 1U << IH_CQE_SEND_LAST_IMM |
				     1U << IH_CQE_SEND_ONLY_IMM;
	__u32 word;

	wc->opcode = MFHCA_VERB(WC_RECV);
	wc->byte_len = mfhca_from_be32(cqe->length);
	wc->src_qp = mfhca_from_be32(cqe->source_qpn) & MFHCA_NUMBER_MASK;
	wc->slid = mfhca_from_be16(cqe->source_lid);
	word = mfhca_from_be16(cqe->path);
	wc->sl = mfhca_unpack(IH_CQE_SL, word);
	wc->dlid_path_bits = mfhca_unpack(IH_CQE_PATH_BITS, word);
	wc->wc_flags = word & IH_CQE_GRH ? MFHCA_VERB(WC_GRH) : 0;

	if (with_immediate >> opcode & 1) {
		wc->wc_flags |= MFHCA_VERB(WC_WITH_IMM);
		wc->MFHCA_WC_IMMEDIATE = cqe->immediate;
		if (writes >> opcode & 1)
			wc->opcode = MFHCA_VERB(WC_RECV_RDMA_WITH_IMM);
	} else {
		wc->pkey_index = mfhca_unpack(IH_CQE_PKEY_INDEX,
					      mfhca_from_be32(cqe->immediate));
	}
}

static __always_inline void ih_consume(struct mfhca_cq_ring *cq, void *entry)
{
	struct ih_cqe *cqe = entry;

	/* Loads from the entry before the store that gives it away. */
	udma_from_device_barrier();
	WRITE_ONCE(cqe->owner, IH_CQE_DEVICE_OWNS);
	WRITE_ONCE(cq->consumed, cq->consumed + 1);
}

static inline void ih_copy_cqe(void *to, const void *from)
{
	memcpy(to, from, offsetof(struct ih_cqe, owner));
}

static inline void ih_move_cq(struct mfhca_cq_ring *cq, void *buffer,
			      __u32 mask, __u32 pending)
{
	for (__u32 i = cq->consumed; i != cq->consumed + pending; i++)
		*ih_cqe_in(buffer, i & mask) =
			*ih_cqe_in(cq->buffer, i & cq->mask);
}

/* clang-format off */
#define IH_RING_OPS							\
	.srq_layout = arbel_srq_layout,					\
	.opcodes = MFHCA_OPCODE(SEND) | MFHCA_OPCODE(SEND_IMM) |	\
		   MFHCA_OPCODE(WRITE) | MFHCA_OPCODE(WRITE_IMM) |	\
		   MFHCA_OPCODE(READ) | MFHCA_OPCODE(COMPARE_SWAP) |	\
		   MFHCA_OPCODE(FETCH_ADD),				\
	.signaled = IH_WQE_SIGNALED,					\
	.reset_sq = ih_reset_sq,					\
	.rewind_sq = ih_rewind_sq,					\
	.receive_header = sizeof(struct ih_wqe_header),			\
	.link_to = ih_link_to,						\
	.send_slot = ih_slot_at,					\
	.receive_slot = ih_receive_slot,				\
	.shared_slot = ih_slot_at,					\
	.format_cq = ih_format_cq,					\
	.peek = ih_peek,						\
	.identify = ih_identify,					\
	.decode_send = ih_decode_send,					\
	.decode_receive = ih_decode_receive,				\
	.decode_error = ih_decode_error,				\
	.consume = ih_consume,						\
	.copy_cqe = ih_copy_cqe
/* clang-format on */

#endif

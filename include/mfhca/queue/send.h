/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Posting to a send queue.
 *
 * Open a draft, add its segments in order, then link it. A draft that is
 * refused leaves the queue as it was. Linked WQEs mean nothing to the device
 * until they are announced, so a batch can be taken back.
 */
#ifndef MFHCA_QUEUE_SEND_H
#define MFHCA_QUEUE_SEND_H

#include <mfhca/queue/ring.h>

#define MFHCA_OPCODE(name) (1U << MFHCA_WQE_##name)

/* A bit for each opcode that @transport has, on a chip that has them all. */
static inline __u32 mfhca_transport_opcodes(enum mfhca_transport transport)
{
	__u32 opcodes = MFHCA_OPCODE(SEND) | MFHCA_OPCODE(SEND_IMM);

	if (transport == MFHCA_UD || transport == MFHCA_MLX)
		return opcodes;
	opcodes |= MFHCA_OPCODE(WRITE) | MFHCA_OPCODE(WRITE_IMM) |
		   MFHCA_OPCODE(BIND) | MFHCA_OPCODE(FAST_REGISTER) |
		   MFHCA_OPCODE(INVALIDATE);
	if (transport == MFHCA_UC)
		return opcodes;
	return opcodes | MFHCA_OPCODE(READ) | MFHCA_OPCODE(COMPARE_SWAP) |
	       MFHCA_OPCODE(FETCH_ADD) | MFHCA_OPCODE(SEND_INVALIDATE);
}

/* Zero, which no transport has, for a verb that no chip has. */
static inline enum mfhca_wqe_opcode mfhca_verb_opcode(unsigned int verb)
{
	static const __u8 opcodes[] = {
		[MFHCA_VERB(WR_SEND)] = MFHCA_WQE_SEND,
		[MFHCA_VERB(WR_SEND_WITH_IMM)] = MFHCA_WQE_SEND_IMM,
		[MFHCA_VERB(WR_SEND_WITH_INV)] = MFHCA_WQE_SEND_INVALIDATE,
		[MFHCA_VERB(WR_RDMA_READ)] = MFHCA_WQE_READ,
		[MFHCA_VERB(WR_RDMA_WRITE)] = MFHCA_WQE_WRITE,
		[MFHCA_VERB(WR_RDMA_WRITE_WITH_IMM)] = MFHCA_WQE_WRITE_IMM,
		[MFHCA_VERB(WR_ATOMIC_FETCH_AND_ADD)] = MFHCA_WQE_FETCH_ADD,
		[MFHCA_VERB(WR_ATOMIC_CMP_AND_SWP)] = MFHCA_WQE_COMPARE_SWAP,
		[MFHCA_VERB(WR_LOCAL_INV)] = MFHCA_WQE_INVALIDATE,
		[MFHCA_WR_REMAP] = MFHCA_WQE_REMAP,
	};

	return verb < sizeof(opcodes) ? opcodes[verb] : 0;
}

/* A WQE's flags in the device's byte order, looked up by the verbs' flags. */
#define MFHCA_FLAG_WORD(flags, always, signaled, solicited)             \
	({                                                              \
		enum {                                                  \
			A = (always),                                   \
			S = (signaled),                                 \
			E = (solicited)                                 \
		};                                                      \
		static const __be32 words[] = {                         \
			[0 ... 1] = MFHCA_TO_BE(32, A),                 \
			[2 ... 3] = MFHCA_TO_BE(32, A | S),             \
			[4 ... 5] = MFHCA_TO_BE(32, A | E),             \
			[6 ... 7] = MFHCA_TO_BE(32, A | S | E),         \
		};                                                      \
		_Static_assert(MFHCA_VERB(SEND_SIGNALED) == 2 &&        \
				       MFHCA_VERB(SEND_SOLICITED) == 4, \
			       "the table's order");                    \
		words[(flags) % 8];                                     \
	})

/* @flags are the verbs' send flags. */
static __always_inline int mfhca_sq_open(const struct mfhca_ring_ops *ops,
					 struct mfhca_sq *sq,
					 struct mfhca_draft *draft, __u64 id,
					 enum mfhca_wqe_opcode opcode,
					 unsigned int flags, __be32 immediate)
{
	__u32 slot, offset;

	if (unlikely(mfhca_wq_full(&sq->wq)))
		return ENOMEM;
	slot = mfhca_wq_slot(&sq->wq, sq->wq.head);
	offset = mfhca_wq_offset(&sq->wq, slot);
	*draft = (struct mfhca_draft){
		.wqe = mfhca_buffer_at(sq->wq.buffer, offset),
		.data = MFHCA_WQE_UNIT,
		.units = 1,
		.name = offset | opcode,
		.fence = flags & MFHCA_VERB(SEND_FENCE) ? MFHCA_WQE_FENCE : 0,
	};
	sq->wq.ids[slot] = id;
	ops->start_send(sq, draft->wqe, flags, immediate);
	return 0;
}

static __always_inline enum mfhca_wqe_opcode mfhca_draft_opcode(
	const struct mfhca_draft *draft)
{
	return draft->name % (1U << IH_MIN_WQE_SHIFT);
}

/* Makes room for a segment that comes before the data. */
static __always_inline void *mfhca_draft_reserve(struct mfhca_draft *draft,
						 __u32 size)
{
	void *segment = draft->wqe + draft->data;

	draft->data += size;
	draft->units += size / MFHCA_WQE_UNIT;
	return segment;
}

static __always_inline void mfhca_draft_remote(struct mfhca_draft *draft,
					       __u32 rkey, __u64 address)
{
	struct mfhca_remote_seg *seg = mfhca_draft_reserve(draft, sizeof(*seg));

	seg->address = mfhca_to_be64(address);
	seg->rkey = mfhca_to_be32(rkey);
	seg->reserved = 0;
}

static __always_inline void mfhca_draft_atomic(struct mfhca_draft *draft,
					       __u64 operand, __u64 compare)
{
	struct mfhca_atomic_seg *seg = mfhca_draft_reserve(draft, sizeof(*seg));

	seg->operand = mfhca_to_be64(operand);
	seg->compare = mfhca_to_be64(compare);
}

/* On Tavor, @av comes from tavor_refer_to_av(). */
static __always_inline void mfhca_set_datagram(struct mfhca_datagram_seg *seg,
					       const struct mfhca_av *av,
					       __u32 qpn, __u32 qkey)
{
	seg->av = *av;
	seg->qpn = mfhca_to_be32(qpn);
	seg->qkey = mfhca_to_be32(qkey);
}

static __always_inline int mfhca_sq_refuse(const struct mfhca_ring_ops *ops,
					   const struct mfhca_sq *sq)
{
	if (ops->erase_send)
		ops->erase_send(sq, sq->wq.head);
	return EINVAL;
}

/* Writes the word that starts a data segment, and may replace a stamp. */
static __always_inline void mfhca_draft_length(const struct mfhca_ring_ops *ops,
					       __be32 *word, __u32 length)
{
	/* The rest of a block before its first word, for the prefetcher. */
	if (ops->block)
		udma_to_device_barrier();
	*word = mfhca_to_be32(length);
}

static __always_inline int mfhca_draft_gather(const struct mfhca_ring_ops *ops,
					      const struct mfhca_sq *sq,
					      struct mfhca_draft *draft,
					      const struct mfhca_sge *sges,
					      size_t count)
{
	/* Every stride has room for one entry; an atomic's for no more. */
	if (unlikely(count != 1) &&
	    (count > sq->wq.max_sges ||
	     mfhca_draft_opcode(draft) >= MFHCA_WQE_COMPARE_SWAP))
		return mfhca_sq_refuse(ops, sq);
	draft->units = draft->data / MFHCA_WQE_UNIT + count;
	while (count--) {
		struct mfhca_data_seg *seg =
			draft->wqe + draft->data + count * sizeof(*seg);
		__u32 length = sges[count].length;

		if (unlikely(length & MFHCA_SEG_INLINE))
			return mfhca_sq_refuse(ops, sq);
		seg->lkey = mfhca_to_be32(sges[count].lkey);
		seg->address = mfhca_to_be64(sges[count].addr);
		mfhca_draft_length(ops, &seg->length,
				   length ?: ops->empty_length);
	}
	return 0;
}

/* Inline data that is being copied in: begin, add each piece, and end. */
struct mfhca_inline {
	__u32 segment; /* these two are offsets in the WQE */
	__u32 end;
	__u32 total;
};

static __always_inline struct mfhca_inline mfhca_inline_begin(__u32 at)
{
	return (struct mfhca_inline){ at, at + sizeof(__be32), 0 };
}

static __always_inline void mfhca_inline_close(const struct mfhca_ring_ops *ops,
					       const struct mfhca_draft *draft,
					       const struct mfhca_inline *data)
{
	mfhca_draft_length(ops, draft->wqe + data->segment,
			   MFHCA_SEG_INLINE | (data->end - data->segment -
					       sizeof(__be32)));
}

static __always_inline void mfhca_inline_copy(const struct mfhca_ring_ops *ops,
					      const struct mfhca_draft *draft,
					      struct mfhca_inline *data,
					      const void *source, __u32 length)
{
	data->total += length;
	while (ops->block && length > -data->end % ops->block) {
		__u32 room = -data->end % ops->block;

		memcpy(draft->wqe + data->end, source, room);
		source += room;
		length -= room;
		data->end += room;
		mfhca_inline_close(ops, draft, data);
		data->segment = data->end;
		data->end += sizeof(__be32);
	}
	memcpy(draft->wqe + data->end, source, length);
	data->end += length;
}

static __always_inline int mfhca_inline_add(const struct mfhca_ring_ops *ops,
					    const struct mfhca_sq *sq,
					    const struct mfhca_draft *draft,
					    struct mfhca_inline *data,
					    const void *source, size_t length)
{
	if (unlikely(length > sq->max_inline - data->total ||
		     mfhca_draft_opcode(draft) >= MFHCA_WQE_READ))
		return mfhca_sq_refuse(ops, sq);
	if (length)
		mfhca_inline_copy(ops, draft, data, source, length);
	return 0;
}

static __always_inline void mfhca_inline_end(const struct mfhca_ring_ops *ops,
					     struct mfhca_draft *draft,
					     const struct mfhca_inline *data)
{
	if (!data->total)
		return;
	mfhca_inline_close(ops, draft, data);
	draft->is_inline = true;
	draft->units = (data->end + MFHCA_WQE_UNIT - 1) / MFHCA_WQE_UNIT;
}

#endif

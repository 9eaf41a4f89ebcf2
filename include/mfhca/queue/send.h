/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Posting to an Arbel send queue.
 *
 * Open a draft, add its segments in order, then link it. A draft that is
 * dropped before that leaves the queue as it was. Linked WQEs go to the device
 * with arbel_sq_next_doorbell(), or are taken back with arbel_sq_rewind().
 * arbel_sq_post_alone() is a short cut for a batch of one.
 */
#ifndef MFHCA_QUEUE_SEND_H
#define MFHCA_QUEUE_SEND_H

#include <mfhca/queue/wq.h>

struct mfhca_sq {
	struct mfhca_wq wq;
	struct ih_wqe_header *last; /* which will describe the next WQE */
	__u32 rung; /* WQEs that a doorbell has announced */
	__u32 max_inline;
	__u32 qpn;
};

struct mfhca_draft {
	struct ih_wqe_header *wqe;
	__u32 data; /* where in the WQE the data segments start */
	__u32 units; /* its size so far */
	__u32 next; /* these two go into the predecessor's header */
	__u32 next_flags;
};

/* A bit for each opcode of the verbs that @transport has. */
static inline __u32 mfhca_transport_verbs(enum mfhca_transport transport)
{
#define VERB(name) (1U << MFHCA_VERB(WR_##name))
	__u32 verbs = VERB(SEND) | VERB(SEND_WITH_IMM);

	if (transport == MFHCA_RC || transport == MFHCA_UC)
		verbs |= VERB(RDMA_WRITE) | VERB(RDMA_WRITE_WITH_IMM);
	if (transport == MFHCA_RC)
		verbs |= VERB(RDMA_READ) | VERB(ATOMIC_CMP_AND_SWP) |
			 VERB(ATOMIC_FETCH_AND_ADD);
	return verbs;
#undef VERB
}

/* For a @verb that some transport has. */
static inline enum mfhca_wqe_opcode mfhca_verb_opcode(unsigned int verb)
{
	static const __u8 opcodes[] = {
		[MFHCA_VERB(WR_SEND)] = MFHCA_WQE_SEND,
		[MFHCA_VERB(WR_SEND_WITH_IMM)] = MFHCA_WQE_SEND_IMM,
		[MFHCA_VERB(WR_RDMA_READ)] = MFHCA_WQE_READ,
		[MFHCA_VERB(WR_RDMA_WRITE)] = MFHCA_WQE_WRITE,
		[MFHCA_VERB(WR_RDMA_WRITE_WITH_IMM)] = MFHCA_WQE_WRITE_IMM,
		[MFHCA_VERB(WR_ATOMIC_FETCH_AND_ADD)] = MFHCA_WQE_FETCH_ADD,
		[MFHCA_VERB(WR_ATOMIC_CMP_AND_SWP)] = MFHCA_WQE_COMPARE_SWAP,
	};

	return opcodes[verb];
}

static __always_inline struct ih_wqe_header *arbel_sq_predecessor(
	const struct mfhca_sq *sq, __u32 counter)
{
	return mfhca_wq_entry(&sq->wq, mfhca_wq_slot(&sq->wq, counter - 1));
}

/* Takes back every WQE that no doorbell has announced. */
static inline void arbel_sq_rewind(struct mfhca_sq *sq)
{
	sq->wq.head = sq->rung;
	if (sq->wq.layout.entries)
		sq->last = arbel_sq_predecessor(sq, sq->rung);
}

static inline void arbel_sq_reset(struct mfhca_sq *sq)
{
	arbel_wq_reset(&sq->wq);
	sq->rung = 0;
	arbel_sq_rewind(sq);
}

/* Chains the WQEs of a zeroed buffer into a ring, for the prefetcher. */
static inline void arbel_sq_init(struct mfhca_sq *sq)
{
	for (__u32 slot = 0; slot < sq->wq.layout.entries; slot++)
		arbel_sq_predecessor(sq, slot)->next =
			mfhca_to_be32(mfhca_wq_offset(&sq->wq, slot));
	arbel_sq_reset(sq);
}

/* @flags are the verbs' send flags. */
static __always_inline int arbel_sq_open(struct mfhca_sq *sq,
					 struct mfhca_draft *draft, __u64 id,
					 enum mfhca_wqe_opcode opcode,
					 unsigned int flags, __be32 immediate)
{
	__u32 own = IH_WQE_SEND_ALWAYS;
	__u32 slot, offset;

	if (unlikely(mfhca_wq_full(&sq->wq)))
		return ENOMEM;
	slot = mfhca_wq_slot(&sq->wq, sq->wq.head);
	offset = mfhca_wq_offset(&sq->wq, slot);
	*draft = (struct mfhca_draft){
		.wqe = mfhca_buffer_at(sq->wq.buffer, offset),
		.data = sizeof(struct ih_wqe_header),
		.units = sizeof(struct ih_wqe_header) / MFHCA_WQE_UNIT,
		.next = offset | opcode,
		.next_flags =
			IH_NEXT_DOORBELL |
			(flags & MFHCA_VERB(SEND_FENCE) ? IH_NEXT_FENCE : 0),
	};
	sq->wq.ids[slot] = id;

	own |= flags & MFHCA_VERB(SEND_SIGNALED) ? IH_WQE_SIGNALED : 0;
	own |= flags & MFHCA_VERB(SEND_SOLICITED) ? IH_WQE_SOLICITED : 0;
	/* The other two words may still describe the oldest WQE in flight. */
	draft->wqe->flags = mfhca_to_be32(own);
	draft->wqe->immediate = immediate;
	return 0;
}

/* Makes room for a segment that comes before the data. */
static __always_inline void *mfhca_draft_reserve(struct mfhca_draft *draft,
						 __u32 size)
{
	void *segment = (void *)draft->wqe + draft->data;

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

static __always_inline void mfhca_set_datagram(struct mfhca_datagram_seg *seg,
					       const struct mfhca_av *av,
					       __u32 qpn, __u32 qkey)
{
	seg->av = *av;
	seg->qpn = mfhca_to_be32(qpn);
	seg->qkey = mfhca_to_be32(qkey);
}

static __always_inline enum mfhca_wqe_opcode mfhca_draft_opcode(
	const struct mfhca_draft *draft)
{
	return mfhca_unpack(IH_NEXT_OPCODE, draft->next);
}

/* Sets the data to a gather list, in place of any that was set before. */
static __always_inline int mfhca_draft_gather(const struct mfhca_sq *sq,
					      struct mfhca_draft *draft,
					      const struct mfhca_sge *sges,
					      size_t count)
{
	struct mfhca_data_seg *seg = (void *)draft->wqe + draft->data;

	/* Every stride has room for one entry; an atomic's for no more. */
	if (unlikely(count != 1) &&
	    (count > sq->wq.max_sges ||
	     mfhca_draft_opcode(draft) >= MFHCA_WQE_COMPARE_SWAP))
		return EINVAL;
	for (size_t i = 0; i < count; i++) {
		if (unlikely(sges[i].length & MFHCA_SEG_INLINE))
			return EINVAL;
		seg[i] = mfhca_encode_sge(sges[i].lkey, sges[i].addr,
					  sges[i].length);
	}
	draft->units = draft->data / MFHCA_WQE_UNIT + count;
	return 0;
}

/*
 * Sets the data to the @filled bytes of inline data that the draft holds,
 * followed by a copy of @source, and adds @length to @filled.
 */
static __always_inline int mfhca_draft_inline(const struct mfhca_sq *sq,
					      struct mfhca_draft *draft,
					      __u32 *filled, const void *source,
					      size_t length)
{
	__be32 *seg = (void *)draft->wqe + draft->data;

	if (unlikely(length > sq->max_inline - *filled ||
		     mfhca_draft_opcode(draft) >= MFHCA_WQE_READ))
		return EINVAL;
	if (!length)
		return 0;
	memcpy((void *)(seg + 1) + *filled, source, length);
	*filled += length;
	*seg = mfhca_to_be32(MFHCA_SEG_INLINE | *filled);
	draft->units =
		(draft->data + sizeof(*seg) + *filled + MFHCA_WQE_UNIT - 1) /
		MFHCA_WQE_UNIT;
	return 0;
}

static __always_inline void arbel_sq_link(struct mfhca_sq *sq,
					  const struct mfhca_draft *draft)
{
	/* The WQE before the link to it, which the prefetcher may follow. */
	udma_to_device_barrier();
	mfhca_store_pair(sq->last, draft->next,
			 draft->next_flags | draft->units);
	sq->last = draft->wqe;
	sq->wq.head++;
}

static __always_inline bool arbel_sq_doorbell_due(const struct mfhca_sq *sq)
{
	return sq->rung != sq->wq.head;
}

/* Advances the record, and returns the doorbell for IH_UAR_SEND. */
static __always_inline __u64 arbel_sq_announce(struct mfhca_sq *sq, __u32 count,
					       __u32 next, __u32 next_size)
{
	__u32 first = sq->rung;
	__u32 high = mfhca_pack(ARBEL_SEND_DB_COUNT, count) |
		     mfhca_pack(ARBEL_SEND_DB_COUNTER, (__u16)first) |
		     (next_size & IH_NEXT_FENCE ? ARBEL_SEND_DB_FENCE : 0) |
		     mfhca_unpack(IH_NEXT_OPCODE, next);
	__u32 low = mfhca_pack(ARBEL_SEND_DB_QPN, sq->qpn) |
		    mfhca_unpack(IH_NEXT_UNITS, next_size);

	sq->rung = first + count;
	arbel_wq_publish(&sq->wq, first + count);
	/* The record before the doorbell, which makes the device read it. */
	udma_to_device_barrier();
	return (__u64)high << 32 | low;
}

/* Announces as many linked WQEs as one doorbell can count, while one is due. */
static __always_inline __u64 arbel_sq_next_doorbell(struct mfhca_sq *sq)
{
	const __u32 most = mfhca_unpack(ARBEL_SEND_DB_COUNT, ~0U);
	const struct ih_wqe_header *link = arbel_sq_predecessor(sq, sq->rung);
	__u32 due = sq->wq.head - sq->rung;

	return arbel_sq_announce(sq, due < most ? due : most,
				 mfhca_from_be32(link->next),
				 mfhca_from_be32(link->next_size));
}

/* Links and announces a draft, when no doorbell is due. */
static __always_inline __u64 arbel_sq_post_alone(struct mfhca_sq *sq,
						 struct mfhca_draft draft)
{
	arbel_sq_link(sq, &draft);
	return arbel_sq_announce(sq, 1, draft.next,
				 draft.next_flags | draft.units);
}

#endif

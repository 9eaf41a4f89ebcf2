/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The rings of all chips, and the table of what differs between them.
 *
 * The headers here compile into both the provider and the kernel module, and
 * each of those supplies a <mfhca_env.h>. They take no locks and write no
 * doorbells: callers do both. Errors are positive errnos.
 *
 * Each chip's header ends with its table. A caller that names one as a constant
 * gets that chip's code inline, and nothing of the others'.
 */
#ifndef MFHCA_QUEUE_RING_H
#define MFHCA_QUEUE_RING_H

#include <mfhca_env.h>
#include <mfhca/queue/completion.h>
#include <mfhca/queue/layout.h>

/*
 * One thread at a time may post, and one at a time may retire, but the two
 * need not exclude each other. Counters run freely and wrap.
 */
struct mfhca_wq {
	void *buffer; /* the QP's or SRQ's, for mfhca_buffer_at() */
	__u64 *ids; /* the caller's name for each WQE */
	__be32 *record; /* if the chip has one for this queue */
	struct mfhca_queue_layout layout;
	__u32 max_sges;
	__u32 number; /* the QP's or SRQ's */
	__u32 head; /* WQEs written */
	__u32 announced; /* of those, the ones that the device may use */
	__u32 tail; /* WQEs retired */
	__u32 held; /* Tavor: of the first WQE that is due, for the doorbell */
	struct ih_wqe_header *last; /* InfiniHost: it will describe the next */
};

struct mfhca_sq {
	struct mfhca_wq wq;
	__u32 max_inline;
	__u32 forced_flags; /* how ConnectX does sq_sig_all */
};

/* A send WQE that is being written. */
struct mfhca_draft {
	void *wqe;
	__u32 name; /* its offset in the buffer, plus its opcode */
	__u32 fence; /* MFHCA_WQE_FENCE, or zero */
	__u16 data; /* where in the WQE the data segments start */
	__u8 units; /* its size so far */
	bool is_inline;
};

/* What a bind makes of a memory window. */
struct mfhca_bind {
	__u32 mw_key;
	__u32 mr_key;
	unsigned int access; /* the flags of the verbs */
	bool type_2;
	bool zero_based;
	__u64 address;
	__u64 length;
};

/*
 * An SRQ's WQEs complete in any order, so they form a list: first the posted
 * ones, then the free ones, of which the last is never posted. Posting and
 * releasing must exclude each other.
 */
struct mfhca_shared_rq {
	struct mfhca_wq wq;
	__u32 first_free;
	__u32 last_free;
};

/* All but arming and counting events must exclude each other. */
struct mfhca_cq_ring {
	void *buffer; /* for mfhca_buffer_at() */
	__be32 *consumer_record; /* these two if the chip has records */
	__be32 *arm_record;
	__u32 mask; /* also the capacity, as one entry is spare */
	__u32 entry_size;
	__u32 consumed; /* runs freely and wraps */
	__u32 published; /* Tavor: of those, the ones it has heard of */
	__u32 events;
	__u32 cqn;
};

/* Whose CQE this is. */
struct mfhca_cqe_tag {
	__u32 qpn;
	__u32 owner; /* the same, or CX_QPN_XRC plus the number of an XRC SRQ */
	__u32 wqe; /* the chip's name for it */
	__u32 opcode; /* the chip's five bits */
	bool send;
	bool error;
	bool xrc; /* a receive that only its SRQ accounts for */
};

/*
 * A store to the UAR, which the caller must make unless the offset is zero.
 * The first word is the value's high half. At an odd word it is the only one.
 */
struct mfhca_doorbell {
	__u32 offset;
	__u64 value;
};

/* Chains in the receive WQE that has just been filled, at the head. */
typedef void mfhca_receive_linker(struct mfhca_wq *wq, void *wqe, __u32 offset,
				  __u32 sges);

/* Members that a chip has no need of are zero. */
struct mfhca_ring_ops {
	struct mfhca_queue_layout (*rq_layout)(__u32 requests, __u32 sges);
	struct mfhca_queue_layout (*srq_layout)(__u32 requests, __u32 sges);
	struct mfhca_queue_layout (*sq_layout)(struct mfhca_queue_layout *rq,
					       enum mfhca_transport transport,
					       __u32 requests, __u32 sges,
					       __u32 inline_bytes);

	/* For send.h. */
	__u32 opcodes; /* a bit for each enum mfhca_wqe_opcode */
	__u32 block; /* of stamping; see CX_WQE_BLOCK */
	__u32 empty_length; /* in a gather entry of no bytes */
	__u32 signaled; /* among a WQE's flags */
	/* Readies a new queue, or one that the device has in reset. */
	void (*reset_sq)(struct mfhca_sq *sq);
	void (*start_send)(const struct mfhca_sq *sq, void *wqe,
			   unsigned int flags, __be32 immediate);
	/* A chip has these three for the opcodes and the transport they serve.
	 */
	void (*add_bind)(struct mfhca_draft *draft,
			 const struct mfhca_bind *bind);
	void (*add_invalidation)(struct mfhca_draft *draft, __u32 key);
	void (*add_xrc_srq)(const struct mfhca_draft *draft, __u32 srqn);
	/* Undoes what was written into the WQE that has this counter. */
	void (*erase_send)(const struct mfhca_sq *sq, __u32 counter);
	void (*link_send)(struct mfhca_sq *sq, const struct mfhca_draft *draft);
	/* Takes back every WQE that has not been announced. */
	void (*rewind_sq)(struct mfhca_sq *sq);
	/* Announces as many WQEs as one doorbell can, while mfhca_wq_due(). */
	struct mfhca_doorbell (*announce_sends)(struct mfhca_sq *sq);
	/* Links and announces a draft, when nothing is due. */
	struct mfhca_doorbell (*send_alone)(struct mfhca_sq *sq,
					    const struct mfhca_draft *draft);
	/* What starts a BlueFlame copy of the WQE that was last sent alone. */
	__be64 (*blueflame_start)(const struct mfhca_sq *sq, const void *wqe);

	/* For receive.h. Resetting and announcing are as above. */
	__u32 receive_header; /* bytes before the scatter list, but in an SRQ */
	void (*reset_rq)(struct mfhca_wq *rq);
	mfhca_receive_linker *link_receive;
	struct mfhca_doorbell (*announce_receives)(struct mfhca_wq *rq);
	/* Links and announces a WQE of one entry, when nothing is due. */
	struct mfhca_doorbell (*receive_alone)(struct mfhca_wq *rq, void *wqe,
					       __u32 offset);
	/* The first word of an SRQ's WQE, if @slot is to follow it. */
	__u32 (*link_to)(const struct mfhca_wq *wq, __u32 slot);
	mfhca_receive_linker *link_shared;
	struct mfhca_doorbell (*announce_shared)(struct mfhca_wq *wq);

	/* From a name in a CQE or a link. Out of range if the name is. */
	__u32 (*send_slot)(const struct mfhca_wq *wq, __u32 name);
	__u32 (*receive_slot)(const struct mfhca_wq *wq, __u32 name);
	__u32 (*shared_slot)(const struct mfhca_wq *wq, __u32 name);

	/* Gives the device every entry of a zeroed ring, before it has that. */
	void (*format_cq)(void *buffer, __u32 mask);
	/* Returns the completion @distance after the oldest, or NULL. */
	void *(*peek)(const struct mfhca_cq_ring *cq, __u32 distance);
	struct mfhca_cqe_tag (*identify)(const void *cqe);
	void (*decode_send)(const void *cqe, __u32 opcode, struct mfhca_wc *wc);
	void (*decode_receive)(const void *cqe, __u32 opcode,
			       struct mfhca_wc *wc);
	void (*decode_error)(const void *cqe, struct mfhca_wc *wc);
	__u64 (*timestamp)(const void *cqe);
	/* Turns the error of @slot into the next flush, if one is owed. */
	bool (*pass_error_on)(void *cqe, const struct mfhca_wq *wq, __u32 slot);
	/* Hands back the oldest entry, @cqe. Publish afterwards. */
	void (*consume)(struct mfhca_cq_ring *cq, void *cqe);
	struct mfhca_doorbell (*publish)(struct mfhca_cq_ring *cq);
	struct mfhca_doorbell (*arm)(struct mfhca_cq_ring *cq,
				     bool solicited_only);
	/* Between two entries that are both the host's. */
	void (*copy_cqe)(void *to, const void *from);
	/* Follows the device to a new ring. Publish afterwards. */
	void (*move_cq)(struct mfhca_cq_ring *cq, void *buffer, __u32 mask,
			__u32 pending);
};

#define MFHCA_RING_OPS \
	static const struct mfhca_ring_ops __attribute__((unused))

static __always_inline struct mfhca_doorbell mfhca_doorbell(__u32 offset,
							    __u32 first,
							    __u32 second)
{
	return (struct mfhca_doorbell){ offset, (__u64)first << 32 | second };
}

static __always_inline __u32 mfhca_wq_slot(const struct mfhca_wq *wq,
					   __u32 counter)
{
	return counter & (wq->layout.entries - 1);
}

static __always_inline __u32 mfhca_wq_offset(const struct mfhca_wq *wq,
					     __u32 slot)
{
	return wq->layout.offset + (slot << wq->layout.shift);
}

static __always_inline void *mfhca_wq_entry(const struct mfhca_wq *wq,
					    __u32 slot)
{
	return mfhca_buffer_at(wq->buffer, mfhca_wq_offset(wq, slot));
}

static __always_inline void *mfhca_wq_nth(const struct mfhca_wq *wq,
					  __u32 counter)
{
	return mfhca_wq_entry(wq, mfhca_wq_slot(wq, counter));
}

static __always_inline bool mfhca_wq_full(const struct mfhca_wq *wq)
{
	/* Loads the tail before an id is stored; see mfhca_wq_advance(). */
	__u32 tail = smp_load_acquire(&wq->tail);

	return wq->head - tail >= wq->layout.capacity;
}

static __always_inline bool mfhca_wq_due(const struct mfhca_wq *wq)
{
	return wq->announced != wq->head;
}

/* Retires @count WQEs, the last of which is in @slot. */
static __always_inline __u64 mfhca_wq_advance(struct mfhca_wq *wq, __u32 slot,
					      __u32 count)
{
	__u64 id = wq->ids[slot];

	/* Loads the id before storing the tail; see mfhca_wq_full(). */
	smp_store_release(&wq->tail, wq->tail + count);
	return id;
}

/* Retires the WQE in @slot and the unsignalled ones before it. */
static __always_inline __u64 mfhca_wq_retire(struct mfhca_wq *wq, __u32 slot)
{
	return mfhca_wq_advance(wq, slot,
				mfhca_wq_slot(wq, slot - wq->tail) + 1);
}

static inline void mfhca_wq_reset(struct mfhca_wq *wq)
{
	wq->head = 0;
	wq->announced = 0;
	wq->tail = 0;
	if (wq->record)
		WRITE_ONCE(*wq->record, 0);
}

/* Announces, through the record, the WQEs before @counter. */
static __always_inline void mfhca_wq_record(struct mfhca_wq *wq, __u32 counter)
{
	wq->announced = counter;
	/* The WQEs before the record, which the device may read at any time. */
	udma_to_device_barrier();
	WRITE_ONCE(*wq->record, mfhca_to_be32((__u16)counter));
}

/* Stores two words at once, so that the device never sees half of a pair. */
static __always_inline void mfhca_store_pair(void *pair, __u32 first,
					     __u32 second)
{
	WRITE_ONCE(*(__be64 *)pair, mfhca_to_be64((__u64)first << 32 | second));
}

#endif

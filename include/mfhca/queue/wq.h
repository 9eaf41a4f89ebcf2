/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What send and receive queues have in common.
 *
 * The headers here compile into both the provider and the kernel module, and
 * each of those supplies a <mfhca_env.h>. They take no locks and write no
 * doorbells: callers do both. Errors are positive errnos.
 */
#ifndef MFHCA_QUEUE_WQ_H
#define MFHCA_QUEUE_WQ_H

#include <mfhca_env.h>
#include <mfhca/queue/layout.h>

/*
 * One thread at a time may post, and one at a time may retire, but the two
 * need not exclude each other. Counters run freely and wrap.
 */
struct mfhca_wq {
	void *buffer; /* the QP's or SRQ's, for mfhca_buffer_at() */
	__u64 *ids; /* the caller's name for each WQE */
	struct arbel_record *record;
	struct mfhca_queue_layout layout;
	__u32 max_sges;
	__u32 head; /* WQEs written */
	__u32 tail; /* WQEs retired */
};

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

/* The inverse. The result is out of range if the offset is. */
static __always_inline __u32 mfhca_wq_slot_at(const struct mfhca_wq *wq,
					      __u32 offset)
{
	return (offset - wq->layout.offset) >> wq->layout.shift;
}

static __always_inline struct ih_wqe_header *mfhca_wq_entry(
	const struct mfhca_wq *wq, __u32 slot)
{
	return mfhca_buffer_at(wq->buffer, mfhca_wq_offset(wq, slot));
}

static __always_inline bool mfhca_wq_full(const struct mfhca_wq *wq)
{
	/* Loads the tail before an id is stored; see mfhca_wq_retire(). */
	return wq->head - smp_load_acquire(&wq->tail) >= wq->layout.entries;
}

/*
 * Retires the WQE in @slot and the unsignalled ones before it. Fails, changing
 * nothing, if the queue has no such slot.
 */
static __always_inline bool mfhca_wq_retire(struct mfhca_wq *wq, __u32 slot,
					    __u64 *id)
{
	__u32 tail;

	if (unlikely(slot >= wq->layout.entries))
		return false;
	tail = wq->tail + mfhca_wq_slot(wq, slot - wq->tail) + 1;
	*id = wq->ids[slot];
	/* Loads the id before storing the tail; see mfhca_wq_full(). */
	smp_store_release(&wq->tail, tail);
	return true;
}

/* Tells the device that all WQEs before @counter are ready. */
static __always_inline void arbel_wq_publish(struct mfhca_wq *wq, __u32 counter)
{
	/* The WQEs before the record, which the device may read at any time. */
	udma_to_device_barrier();
	WRITE_ONCE(wq->record->counter, mfhca_to_be32((__u16)counter));
}

/* Call only while the device has the QP in reset. */
static inline void arbel_wq_reset(struct mfhca_wq *wq)
{
	wq->head = 0;
	wq->tail = 0;
	arbel_wq_publish(wq, 0);
}

static __always_inline struct mfhca_data_seg mfhca_encode_sge(__u32 lkey,
							      __u64 address,
							      __u32 length)
{
	return (struct mfhca_data_seg){
		.length = mfhca_to_be32(length),
		.lkey = mfhca_to_be32(lkey),
		.address = mfhca_to_be64(address),
	};
}

static inline __u32 arbel_record_tag(enum arbel_record_type type, __u32 number)
{
	return mfhca_pack(ARBEL_RECORD_NUMBER, number) |
	       mfhca_pack(ARBEL_RECORD_TYPE, type);
}

/* Stores two words at once, so that the device never sees half of a pair. */
static __always_inline void mfhca_store_pair(void *pair, __u32 first,
					     __u32 second)
{
	WRITE_ONCE(*(__be64 *)pair, mfhca_to_be64((__u64)first << 32 | second));
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Where the WQEs of an InfiniHost QP lie in its buffer.
 *
 * The user ABI passes capabilities, not a layout: the provider and the kernel
 * each derive it, and must agree with the stock ones too.
 */
#ifndef MFHCA_QUEUE_LAYOUT_H
#define MFHCA_QUEUE_LAYOUT_H

#include <mfhca/hw/ih_queue.h>
#include <mfhca/hw/qp.h>

struct mfhca_queue_layout {
	__u32 offset; /* of the first WQE */
	__u32 entries; /* a power of two, or zero */
	__u32 shift; /* log2 of the stride */
};

static inline __u32 mfhca_ceil_log2(__u32 n)
{
	return n > 1 ? 32 - __builtin_clz(n - 1) : 0;
}

static inline __u32 mfhca_queue_end(const struct mfhca_queue_layout *queue)
{
	return queue->offset + (queue->entries << queue->shift);
}

/* The bytes of a send WQE that are not for its data, at most. */
static inline __u32 ih_send_overhead(enum mfhca_transport transport)
{
	const __u32 header = sizeof(struct ih_wqe_header);

	/* Here the packet's headers come before, and its CRC after. */
	if (transport == MFHCA_MLX)
		return header + 2 * sizeof(struct mfhca_data_seg);
	return header + (transport == MFHCA_UD ?
				 sizeof(struct mfhca_datagram_seg) :
				 sizeof(struct mfhca_remote_seg));
}

/* The smallest stride holds an atomic, so that needs no room of its own. */
static inline struct mfhca_queue_layout arbel_queue_layout(__u32 requests,
							   __u32 wqe_size)
{
	__u32 shift = mfhca_ceil_log2(wqe_size);

	return (struct mfhca_queue_layout){
		.entries = requests ? 1U << mfhca_ceil_log2(requests) : 0,
		.shift = shift < IH_MIN_WQE_SHIFT ? IH_MIN_WQE_SHIFT : shift,
	};
}

/* Callers bound the arguments of these three by the device's limits. */
static inline struct mfhca_queue_layout arbel_rq_layout(__u32 requests,
							__u32 sges)
{
	return arbel_queue_layout(requests,
				  sizeof(struct ih_wqe_header) +
					  sges * sizeof(struct mfhca_data_seg));
}

/* One WQE always stays on the free list, to link the others to. */
static inline struct mfhca_queue_layout arbel_srq_layout(__u32 requests,
							 __u32 sges)
{
	return arbel_rq_layout(requests + 1, sges);
}

static inline struct mfhca_queue_layout arbel_sq_layout(
	const struct mfhca_queue_layout *rq, enum mfhca_transport transport,
	__u32 requests, __u32 sges, __u32 inline_bytes)
{
	__u32 gather = sges * sizeof(struct mfhca_data_seg);
	__u32 copied = sizeof(__be32) + inline_bytes;
	struct mfhca_queue_layout sq = arbel_queue_layout(
		requests, ih_send_overhead(transport) +
				  (gather > copied ? gather : copied));
	__u32 stride = 1U << sq.shift;

	sq.offset = (mfhca_queue_end(rq) + stride - 1) & ~(stride - 1);
	return sq;
}

#endif

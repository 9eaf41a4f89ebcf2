/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Where the WQEs of a queue lie in its buffer.
 *
 * The user ABIs pass capabilities, not a layout, but for ConnectX's send queue.
 * The provider and the kernel each derive it, and must agree with the stock
 * ones too. Tavor is told no layout, so there each owner of a ring is free.
 *
 * Callers bound all arguments by the device's limits.
 */
#ifndef MFHCA_QUEUE_LAYOUT_H
#define MFHCA_QUEUE_LAYOUT_H

#include <mfhca/hw/cx_queue.h>
#include <mfhca/hw/ih_queue.h>
#include <mfhca/hw/qp.h>

struct mfhca_queue_layout {
	__u32 offset; /* of the first WQE */
	__u32 entries; /* a power of two, or zero */
	__u32 shift; /* log2 of the stride */
	__u32 capacity; /* the requests that may be outstanding */
};

static inline __u32 mfhca_ceil_log2(__u32 n)
{
	return n > 1 ? 32 - __builtin_clz(n - 1) : 0;
}

static inline __u32 mfhca_queue_end(const struct mfhca_queue_layout *queue)
{
	return queue->offset + (queue->entries << queue->shift);
}

/* For both queues of a QP. */
static inline __u32 mfhca_buffer_size(const struct mfhca_queue_layout *rq,
				      const struct mfhca_queue_layout *sq)
{
	__u32 receives = mfhca_queue_end(rq), sends = mfhca_queue_end(sq);

	return receives > sends ? receives : sends;
}

static inline struct mfhca_queue_layout mfhca_lay_out(__u32 requests,
						      __u32 spare,
						      __u32 wqe_size,
						      __u32 min_shift)
{
	__u32 entries = 1U << mfhca_ceil_log2(requests + spare);
	__u32 shift = mfhca_ceil_log2(wqe_size);

	return (struct mfhca_queue_layout){
		.entries = requests + spare ? entries : 0,
		.shift = shift < min_shift ? min_shift : shift,
		.capacity = requests ? entries - spare : 0,
	};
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

static inline struct mfhca_queue_layout ih_rq_layout(__u32 requests,
						     __u32 spare, __u32 sges)
{
	return mfhca_lay_out(requests, spare,
			     sizeof(struct ih_wqe_header) +
				     sges * sizeof(struct mfhca_data_seg),
			     IH_MIN_WQE_SHIFT);
}

/* The smallest stride holds an atomic, so that needs no room of its own. */
static inline struct mfhca_queue_layout ih_sq_layout(
	const struct mfhca_queue_layout *rq, enum mfhca_transport transport,
	__u32 requests, __u32 spare, __u32 sges, __u32 inline_bytes)
{
	__u32 gather = sges * sizeof(struct mfhca_data_seg);
	__u32 copied = sizeof(__be32) + inline_bytes;
	struct mfhca_queue_layout sq =
		mfhca_lay_out(requests, spare,
			      ih_send_overhead(transport) +
				      (gather > copied ? gather : copied),
			      IH_MIN_WQE_SHIFT);
	__u32 stride = 1U << sq.shift;

	sq.offset = (mfhca_queue_end(rq) + stride - 1) & ~(stride - 1);
	return sq;
}

static inline struct mfhca_queue_layout arbel_rq_layout(__u32 requests,
							__u32 sges)
{
	return ih_rq_layout(requests, 0, sges);
}

/* Also Tavor's. One WQE stays on the free list, to link the others to. */
static inline struct mfhca_queue_layout arbel_srq_layout(__u32 requests,
							 __u32 sges)
{
	return ih_rq_layout(requests, 1, sges);
}

static inline struct mfhca_queue_layout arbel_sq_layout(
	struct mfhca_queue_layout *rq, enum mfhca_transport transport,
	__u32 requests, __u32 sges, __u32 inline_bytes)
{
	return ih_sq_layout(rq, transport, requests, 0, sges, inline_bytes);
}

/* A spare WQE keeps the link to the oldest apart from the end of the chain. */
static inline struct mfhca_queue_layout tavor_rq_layout(__u32 requests,
							__u32 sges)
{
	return ih_rq_layout(requests, !!requests, sges);
}

static inline struct mfhca_queue_layout tavor_sq_layout(
	struct mfhca_queue_layout *rq, enum mfhca_transport transport,
	__u32 requests, __u32 sges, __u32 inline_bytes)
{
	return ih_sq_layout(rq, transport, requests, !!requests, sges,
			    inline_bytes);
}

/* A QP on an SRQ, and either end of XRC, has an all-zero layout instead. */
static inline struct mfhca_queue_layout cx_rq_layout(__u32 requests, __u32 sges)
{
	return mfhca_lay_out(requests ?: 1, 0,
			     sges * sizeof(struct mfhca_data_seg),
			     CX_MIN_RQ_SHIFT);
}

static inline struct mfhca_queue_layout cx_srq_layout(__u32 requests,
						      __u32 sges)
{
	return mfhca_lay_out(requests, 1,
			     sizeof(struct cx_srq_header) +
				     sges * sizeof(struct mfhca_data_seg),
			     CX_MIN_SRQ_SHIFT);
}

static inline __u32 cx_send_overhead(enum mfhca_transport transport)
{
	const __u32 control = sizeof(struct cx_control_seg);

	if (transport == MFHCA_MLX)
		return control + CX_MLX_HEADER_ROOM + MFHCA_WQE_UNIT;
	return control + (transport == MFHCA_UD ?
				  sizeof(struct mfhca_datagram_seg) :
				  sizeof(struct mfhca_remote_seg));
}

/* What a WQE of @size bytes holds, if that is more than its overhead. */
static inline __u32 cx_sges_in(enum mfhca_transport transport, __u32 size)
{
	return (size - cx_send_overhead(transport)) /
	       sizeof(struct mfhca_data_seg);
}

static inline __u32 cx_inline_in(enum mfhca_transport transport, __u32 size)
{
	__u32 start = cx_send_overhead(transport);
	__u32 blocks = (size - 1) / CX_WQE_BLOCK - start / CX_WQE_BLOCK + 1;

	return size - start - blocks * sizeof(__be32);
}

/* The WQEs that stay stamped, for the prefetcher to run into. */
static inline __u32 cx_sq_spare(__u32 shift)
{
	return (CX_PREFETCH_BYTES >> shift) + 1;
}

/* The larger stride comes first. */
static inline void cx_place_queues(struct mfhca_queue_layout *rq,
				   struct mfhca_queue_layout *sq)
{
	rq->offset = 0;
	sq->offset = 0;
	if (rq->shift > sq->shift)
		sq->offset = mfhca_queue_end(rq);
	else
		rq->offset = mfhca_queue_end(sq);
}

/* Also places @rq. The smallest stride holds any request that has no data. */
static inline struct mfhca_queue_layout cx_sq_layout(
	struct mfhca_queue_layout *rq, enum mfhca_transport transport,
	__u32 requests, __u32 sges, __u32 inline_bytes)
{
	__u32 shift =
		mfhca_ceil_log2(cx_send_overhead(transport) +
				(sges ?: 1) * sizeof(struct mfhca_data_seg));
	struct mfhca_queue_layout sq;

	while (shift < CX_MIN_SQ_SHIFT ||
	       cx_inline_in(transport, 1U << shift) < inline_bytes)
		shift++;
	sq = mfhca_lay_out(requests, cx_sq_spare(shift), 0, shift);
	cx_place_queues(rq, &sq);
	return sq;
}

#endif

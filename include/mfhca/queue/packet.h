/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Sends on the MLX transport, whose packet headers the host has to write. */
#ifndef MFHCA_QUEUE_PACKET_H
#define MFHCA_QUEUE_PACKET_H

#include <mfhca/queue/send.h>

struct mfhca_packet_headers {
	const void *bytes;
	struct mfhca_sge place; /* of the same bytes, for the device */
	__u32 flags; /* MFHCA_MLX_*, with the SL */
	__u16 dlid;
};

/* Completes a draft that has only been opened. */
static inline int mfhca_draft_packet(const struct mfhca_ring_ops *ops,
				     const struct mfhca_sq *sq,
				     struct mfhca_draft *draft,
				     const struct mfhca_packet_headers *headers,
				     const struct mfhca_sge *sges, size_t count)
{
	/* ConnectX's control segment has these two words in the same place. */
	struct ih_wqe_header *wqe = draft->wqe;
	struct mfhca_draft start = *draft;
	__u32 end = start.data + sizeof(__be32) + headers->place.length, crc;
	int err;

	if (count > sq->wq.max_sges)
		return EINVAL;
	wqe->flags = mfhca_to_be32(
		headers->flags | (mfhca_from_be32(wqe->flags) & ops->signaled));
	wqe->immediate =
		mfhca_to_be32(mfhca_pack(MFHCA_MLX_DLID, headers->dlid));
	if (!ops->block)
		end = start.data + sizeof(struct mfhca_data_seg);
	else if (end > ops->block)
		end += sizeof(__be32);
	draft->data = (end + MFHCA_WQE_UNIT - 1) & -MFHCA_WQE_UNIT;

	/* From the back, so that each block's first word comes last. */
	crc = draft->data + count * sizeof(struct mfhca_data_seg);
	memset(draft->wqe + crc + sizeof(__be32), 0, MFHCA_MLX_ICRC_SIZE);
	mfhca_draft_length(ops, draft->wqe + crc,
			   MFHCA_SEG_INLINE | MFHCA_MLX_ICRC_SIZE);
	err = mfhca_draft_gather(ops, sq, draft, sges, count);
	if (err)
		return err;
	draft->units++;
	if (ops->block) {
		struct mfhca_inline data = mfhca_inline_begin(start.data);

		mfhca_inline_copy(ops, &start, &data, headers->bytes,
				  headers->place.length);
		mfhca_inline_close(ops, &start, &data);
		return 0;
	}
	return mfhca_draft_gather(ops, sq, &start, &headers->place, 1);
}

#endif

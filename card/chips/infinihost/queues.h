/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The WQEs that Tavor and Arbel have in common. */
#ifndef MFHCA_CARD_CHIPS_INFINIHOST_QUEUES_H
#define MFHCA_CARD_CHIPS_INFINIHOST_QUEUES_H

#include <mfhca/hw/ih_queue.h>

#include "card/engine/wqe.h"

typedef bool ih_datagram_reader(struct card *card, const struct card_qp *qp,
				const struct mfhca_datagram_seg *seg,
				struct card_message *message);

/* Completes @header from the @size bytes at @wqe, which may be NULL. */
static __always_inline bool ih_read_send_header(const struct card_qp *qp,
						const struct ih_wqe_header *wqe,
						__u32 size,
						struct card_send_header *header)
{
	if (unlikely(!wqe || size < sizeof(*wqe)))
		return false;
	header->wqe = (const char *)wqe;
	header->segments = (const char *)(wqe + 1);
	header->end = header->wqe + size;
	header->flags = read_word(&wqe->flags);
	header->immediate = wqe->immediate;
	header->signaled = qp->config.signal_all ||
			   (header->flags & IH_WQE_SIGNALED);
	header->solicited = header->flags & IH_WQE_SOLICITED;
	return true;
}

/* Decodes the rest of a WQE. Returns a syndrome. */
static inline __u8 ih_read_send(struct card *card, const struct card_qp *qp,
				const struct card_send_header *header,
				ih_datagram_reader *read_datagram,
				struct card_request *request)
{
	const char *at = header->segments, *end = header->end;

	wqe_take_header(header, request);
	if (unlikely(!wqe_is_basic(header->opcode)))
		return MFHCA_SYN_LOCAL_QP_OP;
	if (qp->config.transport == MFHCA_UD) {
		at += sizeof(struct mfhca_datagram_seg);
		if (at > end ||
		    !read_datagram(card, qp, (const void *)header->segments,
				   &request->message))
			return MFHCA_SYN_LOCAL_QP_OP;
	} else if (qp->config.transport != MFHCA_MLX) {
		at = wqe_read_remote(qp, at, end, &request->message);
	}
	return at ? wqe_read_data(qp, at, end, request) : MFHCA_SYN_LOCAL_QP_OP;
}

static inline __u32 ih_srq_link(const struct card_ring *ring, const void *wqe)
{
	const struct ih_wqe_header *header = wqe;

	return (read_word(&header->next) & IH_NEXT_OFFSET) >> ring->log_stride;
}

#endif

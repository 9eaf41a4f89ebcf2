/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The WQEs and CQEs that Tavor and Arbel have in common. */
#ifndef MFHCA_CARD_CHIPS_INFINIHOST_QUEUES_H
#define MFHCA_CARD_CHIPS_INFINIHOST_QUEUES_H

#include <mfhca/hw/ih_queue.h>

#include "card/engine/wqe.h"

typedef bool ih_datagram_reader(struct card *card, const struct card_qp *qp,
				const struct mfhca_datagram_seg *seg,
				struct card_message *message);

/* Decodes a WQE of @size bytes. The request has its opcode and fence. */
static inline __u8 ih_read_send(struct card *card, const struct card_qp *qp,
				const struct ih_wqe_header *header, __u32 size,
				ih_datagram_reader *read_datagram,
				struct card_request *request)
{
	const char *at, *end;
	__u32 flags;

	if (unlikely(!header || size < sizeof(*header) ||
		     !wqe_is_basic(request->message.opcode)))
		return MFHCA_SYN_LOCAL_QP_OP;
	flags = read_word(&header->flags);
	request->signaled = qp->config.signal_all || (flags & IH_WQE_SIGNALED);
	request->message.solicited = flags & IH_WQE_SOLICITED;
	request->message.immediate = header->immediate;
	request->keeps_source_lid = flags & MFHCA_MLX_KEEP_SOURCE_LID;

	at = (const char *)(header + 1);
	end = (const char *)header + size;
	if (qp->config.transport == MFHCA_UD) {
		at += sizeof(struct mfhca_datagram_seg);
		if (at > end ||
		    !read_datagram(card, qp, (const void *)(header + 1),
				   &request->message))
			return MFHCA_SYN_LOCAL_QP_OP;
	} else if (qp->config.transport != MFHCA_MLX) {
		at = wqe_read_remote(qp, at, end, &request->message);
	}
	return at ? wqe_read_data(qp, at, end, request) : MFHCA_SYN_LOCAL_QP_OP;
}

__u32 ih_srq_link(const struct card_ring *ring, const void *wqe);
/* @offset is the completed WQE's, in bytes from the start of its ring. */
void ih_write_cqe(void *entry, const struct card_completion *completion,
		  __u32 offset);
void ih_publish_cqe(void *entry, bool phase);
bool ih_cqe_unpublished(const void *entry, bool phase);

#endif

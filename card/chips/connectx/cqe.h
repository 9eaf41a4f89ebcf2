/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ConnectX's CQEs, whose owner bit is a phase that flips at each wrap. */
#ifndef MFHCA_CARD_CHIPS_CONNECTX_CQE_H
#define MFHCA_CARD_CHIPS_CONNECTX_CQE_H

#include <string.h>

#include "card/engine/grh.h"
#include "queues.h"

void connectx_take_cqe(struct card *card, const struct card_ring *ring,
		       __u32 index);
void connectx_add_timestamp(struct card *card, struct cx_cqe *cqe);
bool connectx_cqe_unpublished(const void *entry, bool phase);
void connectx_leave_cq_ring(struct card *card, struct card_cq *cq,
			    const struct card_ring *next);

static inline __u8 cqe_owner(bool phase)
{
	return phase ? CX_CQE_OWNER : 0;
}

/* Returns the CQE's opcode. */
static __always_inline __u8
describe_receive(struct cx_cqe *cqe, const struct card_completion *completion)
{
	const struct card_message *message = completion->message;
	bool has_grh = message->transport == MFHCA_UD &&
		       message->address.global;
	__u8 sl = has_grh && message->source_gid.version ?
			  grh_header_type(message->source_gid) :
			  message->address.sl;

	cqe->source =
		mfhca_to_be32(message->source_qpn | (has_grh ? CX_CQE_GRH : 0));
	cqe->sl = mfhca_to_be16(mfhca_pack(CX_CQE_SL, sl));
	cqe->source_lid = mfhca_to_be16(message->slid);
	cqe->immediate = message->immediate;

	switch (message->opcode) {
	case MFHCA_WQE_SEND:
		cqe->immediate = mfhca_to_be32(completion->pkey_index);
		return CX_CQE_RECEIVED_SEND;
	case MFHCA_WQE_SEND_IMM:
		return CX_CQE_RECEIVED_SEND_IMM;
	case MFHCA_WQE_SEND_INVALIDATE:
		return CX_CQE_RECEIVED_SEND_INVALIDATE;
	default:
		return CX_CQE_RECEIVED_WRITE_IMM;
	}
}

static __always_inline void connectx_write_cqe(
	struct card *card, void *entry,
	const struct card_completion *completion, bool phase)
{
	const struct card_qp *qp = completion->qp;
	const struct card_cq *cq = completion->cq;
	const __u32 qpn = qp->config.number;
	struct cx_cqe *cqe = entry;
	__u8 kind;

	if (unlikely(cq->producer - cq->first < 1U << cq->ring.log_size))
		connectx_take_cqe(card, &cq->ring, cq->producer + 1);
	memset(cqe, 0, offsetof(struct cx_cqe, kind));
	cqe->qpn = mfhca_to_be32(qpn);
	cqe->length = mfhca_to_be32(completion->length);
	cqe->wqe = mfhca_to_be16(completion->wqe);
	cqe->syndrome = completion->syndrome;

	if (unlikely(completion->syndrome))
		kind = CX_CQE_ERROR;
	else if (completion->is_send)
		kind = completion->opcode;
	else
		kind = describe_receive(cqe, completion);

	if (completion->is_send)
		kind |= CX_CQE_SEND;
	else if (unlikely(qp->config.transport == MFHCA_XRC))
		cqe->source = mfhca_to_be32(qp->responder.srq);
	if (unlikely(cq->timestamps))
		connectx_add_timestamp(card, cqe);
	/* The host is polling this byte. */
	__atomic_store_n(&cqe->kind, kind | cqe_owner(!phase),
			 __ATOMIC_RELAXED);
}

static __always_inline void connectx_publish_cqe(void *entry, bool phase)
{
	struct cx_cqe *cqe = entry;

	/* The data and the entry before the owner, which hosts test first. */
	__atomic_store_n(&cqe->kind,
			 (cqe->kind & ~CX_CQE_OWNER) | cqe_owner(phase),
			 __ATOMIC_RELEASE);
}

#endif

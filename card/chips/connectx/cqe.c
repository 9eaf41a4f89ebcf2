// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's CQEs, whose owner bit is a phase that flips at each wrap. */
#include <string.h>

#include "card/engine/grh.h"
#include "queues.h"

static __u8 owner(bool phase)
{
	return phase ? CX_CQE_OWNER : 0;
}

/*
 * Marks a CQE as the device's. A new ring is zeros, which look like valid CQEs.
 * No host reads past the first CQE that is the device's, so until the first
 * wrap the card marks only the next one, and leaves the pages of a large ring
 * untouched until they are used.
 */
void connectx_take_cqe(struct card *card, const struct card_ring *ring,
		       __u32 index)
{
	struct cx_cqe *cqe = ring_cqe(card, ring, index);

	if (cqe)
		cqe->kind = owner(!ring_phase(ring, index));
}

static void describe_receive(struct cx_cqe *cqe,
			     const struct card_completion *completion)
{
	const struct card_message *message = completion->message;
	bool has_grh = message->transport == MFHCA_UD &&
		       message->address.global;
	__u8 sl = has_grh && message->source_gid.version ?
			  grh_header_type(message) :
			  message->address.sl;

	cqe->source =
		mfhca_to_be32(message->source_qpn | (has_grh ? CX_CQE_GRH : 0));
	cqe->sl = mfhca_to_be16(mfhca_pack(CX_CQE_SL, sl));
	cqe->source_lid = mfhca_to_be16(message->slid);
	cqe->immediate = message->immediate;

	switch (message->opcode) {
	case MFHCA_WQE_SEND:
		cqe->kind = CX_CQE_RECEIVED_SEND;
		cqe->immediate = mfhca_to_be32(completion->pkey_index);
		break;
	case MFHCA_WQE_SEND_IMM:
		cqe->kind = CX_CQE_RECEIVED_SEND_IMM;
		break;
	case MFHCA_WQE_SEND_INVALIDATE:
		cqe->kind = CX_CQE_RECEIVED_SEND_INVALIDATE;
		break;
	default:
		cqe->kind = CX_CQE_RECEIVED_WRITE_IMM;
	}
}

static void add_timestamp(struct card *card, struct cx_cqe *cqe)
{
	__u64 now = card_clock(card);

	cqe->time_high = mfhca_to_be32(now >> 16);
	cqe->time_low[0] = now >> 8;
	cqe->time_low[1] = now;
}

void connectx_write_cqe(struct card *card, void *entry,
			const struct card_completion *completion, bool phase)
{
	const struct card_qp *qp = completion->qp;
	const struct card_cq *cq = completion->cq;
	struct cx_cqe cqe = {
		.qpn = mfhca_to_be32(qp->config.number),
		.length = mfhca_to_be32(completion->length),
		.wqe = mfhca_to_be16(completion->wqe),
		.syndrome = completion->syndrome,
	};

	if (unlikely(completion->syndrome))
		cqe.kind = CX_CQE_ERROR;
	else if (completion->is_send)
		cqe.kind = completion->opcode;
	else
		describe_receive(&cqe, completion);

	if (completion->is_send)
		cqe.kind |= CX_CQE_SEND;
	else if (unlikely(qp->config.transport == MFHCA_XRC))
		cqe.source = mfhca_to_be32(qp->responder.srq);
	if (unlikely(cq->timestamps))
		add_timestamp(card, &cqe);
	if (unlikely(cq->producer - cq->first < 1U << cq->ring.log_size))
		connectx_take_cqe(card, &cq->ring, cq->producer + 1);
	cqe.kind |= owner(!phase);
	memcpy(entry, &cqe, offsetof(struct cx_cqe, kind));
	/* The host is polling this byte. */
	__atomic_store_n(&((struct cx_cqe *)entry)->kind, cqe.kind,
			 __ATOMIC_RELAXED);
}

void connectx_publish_cqe(void *entry, bool phase)
{
	struct cx_cqe *cqe = entry;

	/* The data and the entry before the owner, which hosts test first. */
	__atomic_store_n(&cqe->kind, (cqe->kind & ~CX_CQE_OWNER) | owner(phase),
			 __ATOMIC_RELEASE);
}

bool connectx_cqe_unpublished(const void *entry, bool phase)
{
	const struct cx_cqe *cqe = entry;

	return (cqe->kind & CX_CQE_OWNER) != owner(phase);
}

/*
 * The old ring ends with a marker, in the slot that is always spare. The host
 * drops it by moving each unread entry up by one index.
 */
void connectx_leave_cq_ring(struct card *card, struct card_cq *cq,
			    const struct card_ring *next)
{
	struct cx_cqe *marker = ring_cqe(card, &cq->ring, cq->producer);
	bool phase = ring_phase(&cq->ring, cq->producer);

	cq->producer++;
	cq->consumer++;
	cq->after_solicited++;
	connectx_take_cqe(card, next, cq->producer);
	/* A host that counts what is unread goes past the marker. */
	if (cq->producer - cq->consumer < (1U << cq->ring.log_size) - 1)
		connectx_take_cqe(card, &cq->ring, cq->producer);
	if (!marker)
		return;
	*marker = (struct cx_cqe){ .kind = CX_CQE_RESIZE | CX_CQE_SEND |
					   owner(!phase) };
	connectx_publish_cqe(marker, phase);
}

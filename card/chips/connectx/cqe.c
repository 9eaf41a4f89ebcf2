// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What ConnectX's CQs need beside the writing of a CQE. */
#include "cqe.h"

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
		cqe->kind = cqe_owner(!ring_phase(ring, index));
}

void connectx_add_timestamp(struct card *card, struct cx_cqe *cqe)
{
	__u64 now = card_clock(card);

	cqe->time_high = mfhca_to_be32(now >> 16);
	cqe->time_low[0] = now >> 8;
	cqe->time_low[1] = now;
}

bool connectx_cqe_unpublished(const void *entry, bool phase)
{
	const struct cx_cqe *cqe = entry;

	return (cqe->kind & CX_CQE_OWNER) != cqe_owner(phase);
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
					   cqe_owner(!phase) };
	connectx_publish_cqe(marker, phase);
}

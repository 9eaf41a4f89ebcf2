// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A WQE has no wr_id: the provider keeps those in an array beside the ring. In
 * embedded mode that array is in shared memory, so whichever process writes a
 * line can read it, and a post does no more than on an adapter.
 */
#include <stdio.h>

#include "card/engine/bus.h"
#include "wr_id.h"

void card_set_wr_ids(struct card *card, enum card_queue_kind kind, __u32 number,
		     const __u64 *ids, __u32 entries, __u32 offset,
		     __u32 log_stride)
{
	const struct card_dma_mapping *shared = &card->host->shared;
	struct card_wr_ids known = {};

	if (ids && entries)
		known = (struct card_wr_ids){
			.bus = shared->bus + ((unsigned long)ids - shared->cpu),
			.first_wqe = offset,
			.log_size = __builtin_ctz(entries),
			.log_stride = log_stride,
		};
	if (kind == CARD_SHARED_QUEUE)
		card_srq(card, number)->ids = known;
	else if (kind == CARD_SEND_QUEUE)
		card_qp(card, number)->send_ids = known;
	else
		card_qp(card, number)->receive_ids = known;
}

/* The driver tells of no ids, so its QP would have a former owner's. */
static const char *describe(struct card *card, const struct card_qp *qp,
			    const struct card_wr_ids *ids, __u32 index,
			    char *text)
{
	const __u32 slot = index & ((1U << ids->log_size) - 1);
	const __u64 *id = dma_mapping_find(&card->host->shared,
					   ids->bus + slot * sizeof(*id),
					   sizeof(*id));

	if (!qp->client || !ids->bus || !id)
		return "";
	snprintf(text, WR_ID_SIZE, " (wr_id %#llx)", *id);
	return text;
}

const char *describe_send_id(struct card *card, const struct card_qp *qp,
			     __u32 index, char text[WR_ID_SIZE])
{
	const struct card_wr_ids *ids = &qp->send_ids;

	/* The card does not count the WQEs of a chain that it has dropped. */
	if (card->chip->locate_send)
		index = (card->chip->locate_send(qp, index) - ids->first_wqe) >>
			ids->log_stride;
	return describe(card, qp, ids, index, text);
}

const char *describe_receive_id(struct card *card, const struct card_qp *qp,
				__u32 index, char text[WR_ID_SIZE])
{
	const struct card_srq *srq = shared_queue(card, qp);

	return describe(card, qp, srq ? &srq->ids : &qp->receive_ids, index,
			text);
}

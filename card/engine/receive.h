/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Receive queues. Except for receive_flush(), the responder must be locked. */
#ifndef MFHCA_CARD_ENGINE_RECEIVE_H
#define MFHCA_CARD_ENGINE_RECEIVE_H

#include "wqe.h"

/* Whether the QP's own ring has a WQE. */
static __always_inline bool receive_is_posted(const struct card_chip *chip,
					      struct card *card,
					      struct card_qp *qp)
{
	struct card_responder *responder = &qp->responder;

	if (responder->posted == responder->done)
		responder->posted += chip->count_receives(card, qp);
	return responder->posted != responder->done;
}

/* The reserved WQE's scatter list, at its longest; or NULL. @srq may be NULL.
 */
static __always_inline const struct mfhca_data_seg *receive_scatter_list(
	const struct card_chip *chip, struct card *card,
	const struct card_qp *qp, const struct card_srq *srq, __u32 *segments)
{
	if (srq)
		return wqe_scatter_list(card, &srq->ring,
					qp->responder.srq_wqe - 1,
					CARD_SRQ_HEADER_SIZE, segments);
	return chip->find_receive(card, qp, qp->responder.done, segments);
}

/* The next WQEs were written on another core: fetch one off the path. */
static __always_inline void receive_prefetch(struct card *card,
					     const struct card_qp *qp)
{
	__u32 index = qp->responder.done, left = qp->responder.posted - index;

	if (left > LOOK_AHEAD)
		index += LOOK_AHEAD;
	if (left && qp->config.rq.shared)
		__builtin_prefetch(
			shared_ring_entry(card, &qp->config.rq, index));
}

struct card_reply receive_reserve(struct card *card, struct card_qp *qp,
				  const struct card_message *message);
struct card_reply receive_resolve(struct card *card, struct card_qp *qp,
				  const struct card_message *message,
				  struct card_buffer *target);
struct card_reply receive_complete(struct card *card, struct card_qp *qp,
				   const struct card_message *message);
struct card_reply receive_refuse(struct card *card, struct card_qp *qp,
				 const struct card_message *message,
				 __u8 syndrome);
bool receive_flush(struct card *card, struct card_qp *qp);
bool receive_return_srq_wqe(struct card *card, struct card_qp *qp);
void srq_recover(struct card_srq *srq);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The requester's steps. A link runs them under the requester's lock. */
#ifndef MFHCA_CARD_ENGINE_REQUESTER_H
#define MFHCA_CARD_ENGINE_REQUESTER_H

#include "request.h"

/* Whether WQE @index is posted. It may not lie beyond the `posted` cursor. */
static inline bool requester_is_posted(struct card *card, struct card_qp *qp,
				       __u32 index)
{
	struct card_requester *requester = &qp->requester;

	if (requester->posted == index)
		requester->posted += card->chip->count_sends(card, qp);
	return requester->posted != index;
}

/* Decodes and checks WQE @index, which is posted. Returns a syndrome. */
__u8 requester_decode(struct card *card, struct card_qp *qp, __u32 index,
		      struct card_request *request);
/* Whether the next request has to wait for some of those in flight. */
bool requester_must_wait(const struct card_qp *qp,
			 const struct card_request *request);
/*
 * Readies the decoded request at the `sent` cursor for the link. If it is not
 * to travel, this returns false, with its outcome in @result.
 */
bool requester_start(struct card *card, struct card_qp *qp,
		     struct card_request *request, struct card_reply *result);
/* Forgets what is in flight, so that it will be sent again. */
void requester_go_back(struct card_qp *qp);
/* For the holder of both locks, as the QP leaves the reset state. */
void requester_reset(struct card_qp *qp);

#endif

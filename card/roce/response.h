/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What a responder on the wire sends back. Its lock is held. */
#ifndef MFHCA_CARD_ROCE_RESPONSE_H
#define MFHCA_CARD_ROCE_RESPONSE_H

#include "packet.h"

/* Sends the ACK or the sequence NAK that the QP owes, if any. */
void response_settle(struct card *card, struct card_qp *qp);
/* @result is a CARD_NAK or a CARD_RNR_NAK, of the request with @psn. */
void response_refuse(struct card *card, struct card_qp *qp, __u32 psn,
		     struct card_reply result);
void response_to_atomic(struct card *card, struct card_qp *qp, __u32 psn,
			__u64 original);
void response_to_extension(struct card *card, struct card_qp *qp, __u32 psn);
/* Starts the response to a READ, in place of any that has had to pause. */
void response_to_read(struct card *card, struct card_qp *qp,
		      const struct roce_packet *request, bool is_repeat);
void response_resume(struct card *card, struct card_qp *qp);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The completer's steps. A link runs them under the requester's lock. */
#ifndef MFHCA_CARD_ENGINE_COMPLETER_H
#define MFHCA_CARD_ENGINE_COMPLETER_H

#include "request.h"

static inline bool completer_is_due(const struct card_qp *qp)
{
	return (__s32)(qp->requester.acked - qp->requester.retired) > 0;
}

static inline void completer_forget_retries(struct card_requester *requester)
{
	requester->retries_used = 0;
	requester->rnr_retries_used = 0;
	requester->busy_rounds = 0;
}

/* Takes the ACK of the oldest request, @message, which is WQE @index. */
static __always_inline void completer_acknowledge(
	struct card_qp *qp, __u32 index, bool signaled,
	const struct card_message *message)
{
	struct card_requester *requester = &qp->requester;

	if (signaled) {
		requester->length = message->length;
		requester->syndrome = MFHCA_SYN_NONE;
	} else {
		requester->retired = index + 1;
	}
	order_for_recovery(); /* the outcome, then the cursor that shows it */
	requester->acked = index + 1;
	requester->acked_psn = psn_after(message);
	completer_forget_retries(requester);
}

/* Uses a READ's or an atomic's lkeys, as its response has come. */
__u8 completer_resolve(const struct card_qp *qp, struct card_request *request);
/* Acknowledges the unsignalled WQEs before WQE @index, which starts at @psn. */
void completer_skip_to(struct card_qp *qp, __u32 index, __u32 psn);
/*
 * Takes the answer to the oldest request, which is as requester_start() left
 * it. Returns false if the queue has to wait.
 */
bool completer_take(struct card *card, struct card_qp *qp,
		    const struct card_request *request,
		    struct card_reply result);
/* The same for an RNR NAK, but what is in flight keeps its PSNs. */
bool completer_take_rnr_nak(struct card *card, struct card_qp *qp, __u8 timer);
/* For a missed ACK. Returns false if the queue has to wait. */
bool completer_time_out(struct card *card, struct card_qp *qp);
void completer_fail(struct card *card, struct card_qp *qp, __u8 syndrome);
void completer_wait_for_lock(struct card *card, struct card_qp *qp);
/* Whether the oldest request has met busy locks for a quarter of a second. */
bool completer_is_starved(const struct card_qp *qp);
/* Writes the CQE that is due. Returns false if the CQE has to wait. */
bool completer_retire(struct card *card, struct card_qp *qp);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Why a request failed. The check that fails writes its reason into the buffer
 * at message->reason. Whoever turns the failure into a completion, an event or
 * a dropped message then logs the reason, so a reason must read well on either
 * side.
 */
#ifndef MFHCA_CARD_DIAG_EXPLAIN_H
#define MFHCA_CARD_DIAG_EXPLAIN_H

#include "card/engine/request.h"
#include "names.h"

/* A range that a request names by a key, and what it wants to do there. */
struct card_use {
	const struct card_qp *qp;
	__u32 pd;
	__u32 key;
	__u64 address;
	__u64 length;
	unsigned int access;
};

void because(const struct card_message *message, const char *format, ...)
	COLD_PRINTF(2);
/* @role names the key, as in "the lkey". */
void because_of_key(struct card *card, const struct card_message *message,
		    const char *role, const struct card_use *use) COLD;
/* @at_responder tells whose memory a fault was in. */
void because_of_fault(const struct card_message *message, enum card_fault fault,
		      bool at_responder) COLD;
/* Notes why the message is dropped, and returns CARD_DROPPED. */
struct card_reply unanswered(const struct card_message *message,
			     const char *format, ...) COLD_PRINTF(2);
/* The verbs' name for one of the rights in @access. */
const char *access_name(unsigned int access);

/* Each explain_*() logs a line for the QP's owner. */
void explain_failure(struct card *card, const struct card_qp *qp,
		     __u8 syndrome) COLD;
void explain_endless_wait(struct card *card, const struct card_qp *qp) COLD;
void explain_long_wait(struct card *card, struct card_qp *qp) COLD;
void explain_drop(struct card *card, struct card_qp *qp,
		  const struct card_request *request,
		  struct card_reply result) COLD;
void explain_discard(struct card *card, struct card_qp *qp,
		     const struct card_message *message,
		     struct card_reply result) COLD;
/*
 * For a responder that fails. @nak is the requester's syndrome. The other is
 * that of the reserved receive, or zero if no receive takes the blame.
 */
void explain_refusal(struct card *card, const struct card_qp *qp,
		     const struct card_message *message, __u8 nak,
		     __u8 receive_syndrome) COLD;

#endif

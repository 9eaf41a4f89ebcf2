/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The responder's steps.
 *
 * A link takes each arrival through them in this order, and stops at the first
 * that does not answer CARD_ACK. From the second step on, the link holds the
 * responder's lock. Until responder_complete(), a message that has to wait can
 * start anew.
 */
#ifndef MFHCA_CARD_ENGINE_RESPONDER_H
#define MFHCA_CARD_ENGINE_RESPONDER_H

#include "message.h"

static inline bool responder_is_listening(const struct card_qp *qp)
{
	enum mfhca_qp_state state = qp_state(qp);

	return state != MFHCA_QP_RESET && state != MFHCA_QP_INIT &&
	       state != MFHCA_QP_ERROR;
}

static inline struct card_saved_result *saved_results(struct card *card,
						      const struct card_qp *qp)
{
	return card->state->saved_results[qp_index(card, qp)];
}

/* Keeps the result of a READ or an atomic, should it come again. */
static __always_inline void responder_save_result(
	struct card *card, struct card_qp *qp,
	const struct card_message *message, __u64 value)
{
	struct card_responder *responder = &qp->responder;

	saved_results(card, qp)[responder->next_saved % CARD_MOST_READS] =
		(struct card_saved_result){ message->psn, message->packets,
					    message->opcode, value };
	order_for_recovery(); /* the result, then the cursor that shows it */
	responder->next_saved++;
	order_for_recovery(); /* the cursor, then the count behind it */
}

/* Returns NULL unless QP @qpn is listening. @qpn becomes the card's number. */
struct card_qp *responder_find(struct card *card, const struct card_port *port,
			       __u32 *qpn, const struct card_message *message);
/* Whether the message is for this QP at all. */
struct card_reply responder_admit(struct card *card, struct card_port *port,
				  struct card_qp *qp, __u32 qpn,
				  const struct card_message *message);
/* Checks its sender, its PSN and its shape. May answer CARD_DUPLICATE. */
struct card_reply responder_validate(struct card *card, struct card_qp *qp,
				     const struct card_message *message);
/* Finds its memory, by its key or in the next receive. */
struct card_reply responder_resolve(struct card *card, struct card_qp *qp,
				    const struct card_message *message,
				    struct card_buffer *target);
/* Places @data, of a SEND or a WRITE, @offset bytes into @target. */
struct card_reply responder_place(struct card *card, struct card_qp *qp,
				  const struct card_message *message,
				  const struct card_buffer *target,
				  __u32 offset, const struct card_buffer *data);
/*
 * Ends the message, and expects the next. @value is what an atomic has found.
 * @held is a QP whose requester the caller has locked too, or NULL.
 */
struct card_reply responder_complete(struct card *card, struct card_qp *qp,
				     const struct card_message *message,
				     __u64 value, const struct card_qp *held);
/* Counts an admitted message, whatever became of it, and finishes the reply. */
struct card_reply responder_answer(struct card *card, struct card_qp *qp,
				   const struct card_message *message,
				   struct card_reply result);

/* The answer after a copy of the message's data has failed. */
struct card_reply responder_fault(struct card *card, struct card_qp *qp,
				  const struct card_message *message,
				  enum card_fault fault, bool at_responder);
struct card_reply responder_refuse_psn(struct card *card,
				       const struct card_qp *qp,
				       const struct card_message *message);
/*
 * Returns NULL unless this READ or atomic is among the last that were served.
 */
const struct card_saved_result *responder_find_saved(
	struct card *card, const struct card_qp *qp,
	const struct card_message *message);
/* For the holder of both locks, as the QP leaves the reset state. */
void responder_reset(struct card_qp *qp);

#endif

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The rights and the key of a WRITE, a READ or an atomic, at its responder. */
#include "card/diag/explain.h"
#include "rdma.h"
#include "receive.h"
#include "reject.h"

static bool is_allowed(const struct card_qp *qp,
		       const struct card_message *message, unsigned int access)
{
	if (unlikely(access & ~qp->config.may_serve))
		because(message, "the responder's qp_access_flags lack %s%s",
			access_name(access),
			access == MFHCA_ACCESS_REMOTE_WRITE ?
				"" :
				", or its max_dest_rd_atomic is 0");
	else if (access == MFHCA_ACCESS_ATOMIC &&
		 unlikely(message->remote_address % sizeof(__u64)))
		because(message, "the address %#llx is not aligned to 8 bytes",
			message->remote_address);
	else
		return true;
	return false;
}

/*
 * The key comes in a WRITE's first packet, and the immediate data in its last.
 * So only a WRITE of one packet has taken a receive by the time that it fails.
 */
static OFF_PATH struct card_reply refuse_key(struct card *card,
					     struct card_qp *qp,
					     const struct card_message *message)
{
	const bool has_receive = message->opcode == MFHCA_WQE_WRITE_IMM &&
				 message->packets == 1 &&
				 is_reliable(message->transport);
	const struct card_reply reserved =
		has_receive ? receive_reserve(card, qp, message) :
			      reply(CARD_ACK, 0);

	if (reserved.answer != CARD_ACK)
		return reserved;
	because_of_key(
		card, message, "the responder's rkey",
		&(struct card_use){ qp, responder_pd(card, qp), message->rkey,
				    message->remote_address, message->length,
				    access_needed(message->opcode) });
	if (has_receive)
		return receive_refuse(card, qp, message,
				      MFHCA_SYN_LOCAL_ACCESS);
	return qp_reject(card, qp, message, MFHCA_SYN_REMOTE_ACCESS);
}

struct card_reply rdma_resolve(struct card *card, struct card_qp *qp,
			       const struct card_message *message,
			       struct card_buffer *target)
{
	const unsigned int access = access_needed(message->opcode);

	if (!is_allowed(qp, message, access))
		return qp_reject(card, qp, message, MFHCA_SYN_REMOTE_INVALID);
	/* An empty request names no memory, so its key does not matter. */
	if (message->length &&
	    !buffer_add_keyed(target, qp, responder_pd(card, qp), message->rkey,
			      message->remote_address, message->length, access))
		return refuse_key(card, qp, message);
	return takes_receive(message->opcode) ?
		       receive_reserve(card, qp, message) :
		       reply(CARD_ACK, 0);
}

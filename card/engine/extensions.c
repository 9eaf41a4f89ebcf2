// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Executes ATOMIC WRITE and FLUSH. Like a READ, each takes one of the
 * responder's max_dest_rd_atomic places, and gets a response, which is empty.
 */
#include <string.h>

#include "card/diag/explain.h"
#include "extensions.h"
#include "probe.h"
#include "reject.h"
#include "responder.h"

static bool may_write(const struct card_qp *qp,
		      const struct card_message *message,
		      const struct card_buffer *target)
{
	if (!qp->config.serves_atomic_writes)
		because(message, "the responder's max_dest_rd_atomic is 0");
	else if (message->length != sizeof(__u64))
		because(message, "it has %llu bytes, but needs 8",
			message->length);
	/* A zero-based window shifts the address. */
	else if (target->pieces->at.bus % sizeof(__u64))
		because(message,
			"the memory at address %#llx is not aligned to 8 bytes",
			message->remote_address);
	else
		return true;
	return false;
}

/* Every copy stores an aligned word whole, and after what came before. */
static struct card_reply write_word(struct card *card, struct card_qp *qp,
				    const struct card_message *message,
				    const struct card_buffer *target)
{
	SCRATCH(struct card_buffer, word, 1);

	if (!may_write(qp, message, target))
		return qp_reject(card, qp, message, MFHCA_SYN_REMOTE_INVALID);
	buffer_init(word, card);
	buffer_add_bytes(word, &message->operand, sizeof(__u64));
	return responder_place(card, qp, message, target, 0, word);
}

static bool may_flush(const struct card_qp *qp,
		      const struct card_message *message)
{
	const __u32 types = mfhca_unpack(MFHCA_FETH_TYPES, message->feth);
	const __u32 level = mfhca_unpack(MFHCA_FETH_LEVEL, message->feth);
	const unsigned int missing = mfhca_flush_access(types) &
				     ~qp->config.may_serve;

	if (!mfhca_flush_is_valid(types, level))
		because(message,
			"there is no placement type %#x with selectivity level %u",
			types, level);
	else if (missing)
		because(message,
			"the responder's qp_access_flags lack %s, or its max_dest_rd_atomic is 0",
			access_name(missing));
	else
		return true;
	return false;
}

static struct card_reply write_back(struct card *card, struct card_qp *qp,
				    const struct card_message *message,
				    const struct card_buffer *range)
{
	const int err = card->host->write_back(range->pieces->at.bus);

	if (!err)
		return reply(CARD_ACK, 0);
	because(message, "the region's file cannot be written back: %s",
		strerrordesc_np(-err));
	return qp_reject(card, qp, message, MFHCA_SYN_REMOTE_OP);
}

static struct card_reply flush(struct card *card, struct card_qp *qp,
			       const struct card_message *message)
{
	const __u32 types = mfhca_unpack(MFHCA_FETH_TYPES, message->feth);
	struct card_use use = { .qp = qp,
				.pd = responder_pd(card, qp),
				.key = message->rkey,
				.address = message->remote_address,
				.length = message->flush_length,
				.access = mfhca_flush_access(types) };
	SCRATCH(struct card_buffer, range, 1);
	enum card_fault fault;

	if (!may_flush(qp, message))
		return qp_reject(card, qp, message, MFHCA_SYN_REMOTE_INVALID);
	if (mfhca_unpack(MFHCA_FETH_LEVEL, message->feth) == MFHCA_FLUSH_MR) {
		use.address = card_mr(card, use.key)->start;
		use.length = 0;
	}
	buffer_init(range, card);
	if (!buffer_add_keyed(range, qp, use.pd, use.key, use.address,
			      use.length, use.access)) {
		because_of_key(card, message, "the responder's rkey", &use);
		return qp_reject(card, qp, message, MFHCA_SYN_REMOTE_ACCESS);
	}
	fault = piece_probe(range->pieces, false);
	if (fault)
		return responder_fault(card, qp, message, fault, true);
	/* Earlier requests' data before the answer, for every processor. */
	atomic_thread_fence(memory_order_seq_cst);
	return types & MFHCA_FLUSH_PERSISTENT ?
		       write_back(card, qp, message, range) :
		       reply(CARD_ACK, 0);
}

struct card_reply extension_execute(struct card *card, struct card_qp *qp,
				    const struct card_message *message,
				    const struct card_buffer *target)
{
	struct card_reply result;

	if (!qp_has_extension(qp, message->opcode)) {
		because(message,
			"the responder's chip or driver lacks that extension");
		return qp_reject(card, qp, message, MFHCA_SYN_REMOTE_INVALID);
	}
	result = message->opcode == MFHCA_WQE_FLUSH ?
			 flush(card, qp, message) :
			 write_word(card, qp, message, target);
	return result.answer == CARD_ACK ?
		       responder_complete(card, qp, message, 0, NULL) :
		       result;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* WRITE, READ and atomics, at the responder and under its lock. */
#include "explain.h"
#include "memory.h"

/* @incoming tells whether the data was on its way to the responder. */
static struct card_reply answer(struct card *card, struct card_qp *qp,
				const struct card_message *message,
				enum card_fault fault, bool incoming)
{
	bool at_requester = (fault == CARD_SOURCE_FAULT) == incoming;

	if (!fault)
		return reply(CARD_ACK, 0);
	because_of_fault(message->request, fault, !at_requester);
	if (fault == CARD_MEMORY_GONE)
		return reply(CARD_SILENCE, 0);
	if (at_requester)
		return reply(CARD_NAK, MFHCA_SYN_LOCAL_PROTECTION);
	return responder_reject(card, qp, message, MFHCA_SYN_REMOTE_OP);
}

static struct card_reply serve_write(struct card *card, struct card_qp *qp,
				     const struct card_message *message,
				     const struct card_buffer *target)
{
	const struct card_request *request = message->request;
	bool notifies = request->opcode == MFHCA_WQE_WRITE_IMM;
	struct card_reply result = notifies ? receive_reserve(card, qp) :
					      reply(CARD_ACK, 0);

	if (message->burst)
		batch_add_buffer(&message->burst->batch, target, 0,
				 &request->data);
	else if (result.answer == CARD_ACK)
		result = answer(card, qp, message,
				buffer_copy(target, 0, &request->data), true);
	if (result.answer == CARD_ACK && notifies)
		result = receive_complete(card, qp, message, target->length, 0);
	return result;
}

static struct card_reply return_atomic_result(
	struct card *card, struct card_qp *qp,
	const struct card_message *message)
{
	const struct card_request *request = message->request;
	struct card_buffer result;

	buffer_init(&result, card);
	buffer_add_bytes(&result, &qp->responder.atomic_result, sizeof(__u64));
	return answer(card, qp, message,
		      buffer_copy(&request->data, 0, &result), false);
}

/* A word may be mapped at many addresses, which agree only within a page. */
static struct card_lock *atomic_lock(struct card *card,
				     const struct card_buffer *target)
{
	struct card_move word = {};
	struct card_walk walk;

	walk_start(&walk, target, 0, target, target->length);
	walk_next(&walk, &word);
	return &card->state->atomic_locks[word.to.bus / sizeof(__u64) %
					  CARD_ATOMIC_LOCKS];
}

/* Atomic among the card's operations, as IBV_ATOMIC_HCA promises. */
static struct card_reply serve_atomic(struct card *card, struct card_qp *qp,
				      const struct card_message *message,
				      const struct card_buffer *target)
{
	const struct card_request *request = message->request;
	struct card_lock *lock = atomic_lock(card, target);
	bool adds = request->opcode == MFHCA_WQE_FETCH_ADD;
	struct card_buffer scratch;
	enum card_fault fault;
	__u64 value = 0;

	buffer_init(&scratch, card);
	buffer_add_bytes(&scratch, &value, sizeof(value));

	if (!lock_try(lock, card->host->id))
		return reply(CARD_BUSY, 0);
	fault = buffer_copy(&scratch, 0, target);
	qp->responder.atomic_result = value;
	if (!fault && (adds || value == request->compare)) {
		value = adds ? value + request->operand : request->operand;
		fault = buffer_copy(target, 0, &scratch);
	}
	lock_release(lock);

	if (fault)
		return answer(card, qp, message, fault,
			      fault == CARD_TARGET_FAULT);
	return return_atomic_result(card, qp, message);
}

static bool is_allowed(const struct card_qp *qp,
		       const struct card_request *request, unsigned int access)
{
	if (unlikely(access & ~qp->config.may_serve))
		because(request, "the responder's qp_access_flags lack %s%s",
			access_name(access),
			access == MFHCA_ACCESS_REMOTE_WRITE ?
				"" :
				", or its max_dest_rd_atomic is 0");
	else if (access == MFHCA_ACCESS_ATOMIC &&
		 unlikely(request->remote_address % sizeof(__u64)))
		because(request, "the address %#llx is not aligned to 8 bytes",
			request->remote_address);
	else
		return true;
	return false;
}

struct card_reply rdma_serve(struct card *card, struct card_qp *qp,
			     const struct card_message *message)
{
	const struct card_request *request = message->request;
	unsigned int access = access_needed(request->opcode);
	__u32 length = request->data.length;
	struct card_buffer target;
	enum card_answer settled;

	if (!is_allowed(qp, request, access))
		return responder_reject(card, qp, message,
					MFHCA_SYN_REMOTE_INVALID);

	/* An empty request names no memory, so its key does not matter. */
	buffer_init(&target, card);
	if (length && !buffer_add_keyed(&target, qp, responder_pd(card, qp),
					request->rkey, request->remote_address,
					length, access)) {
		because_of_key(card, request, "the responder's rkey",
			       &(struct card_use){ qp, responder_pd(card, qp),
						   request->rkey,
						   request->remote_address,
						   length, access });
		return responder_reject(card, qp, message,
					MFHCA_SYN_REMOTE_ACCESS);
	}
	settled = staging_settle(card, qp, false);
	if (settled == CARD_BUSY)
		return reply(CARD_BUSY, 0);
	if (settled == CARD_NAK)
		return answer(card, qp, message, CARD_TARGET_FAULT, true);

	if (access == MFHCA_ACCESS_REMOTE_WRITE)
		return serve_write(card, qp, message, &target);
	if (access == MFHCA_ACCESS_ATOMIC)
		return serve_atomic(card, qp, message, &target);
	return answer(card, qp, message,
		      buffer_copy(&request->data, 0, &target), false);
}

/* Answers the last request again, without repeating its effect. */
struct card_reply rdma_repeat(struct card *card, struct card_qp *qp,
			      const struct card_message *message)
{
	if (message->request->opcode == MFHCA_WQE_READ)
		return rdma_serve(card, qp, message);
	if (is_atomic(message->request->opcode))
		return return_atomic_result(card, qp, message);
	return reply(CARD_ACK, 0);
}

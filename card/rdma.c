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
	struct card_reply result = notifies ?
					   receive_reserve(card, qp, message) :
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
	SCRATCH(struct card_buffer, result, 1);

	buffer_init(result, card);
	buffer_add_bytes(result, &qp->responder.atomic_result, sizeof(__u64));
	return answer(card, qp, message, buffer_copy(&request->data, 0, result),
		      false);
}

/* 2^64 divided by the golden ratio, which spreads addresses evenly. */
#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

struct atomic_locks {
	struct card_lock *word, *alias; /* or NULL */
};

/*
 * Shared memory may be mapped at many addresses, which agree only within a
 * page. Other memory does without that lock, which strangers often want too.
 */
static struct atomic_locks locks_for(struct card *card,
				     const struct card_buffer *target)
{
	struct card_state *state = card->state;
	struct card_host *host = card->host;
	struct card_move move = {};
	struct card_walk walk;
	__u64 word;

	walk_start(&walk, target, 0, target, target->length);
	walk_next(&walk, &move);
	word = (host->identify_word ? host->identify_word(host, move.to.bus) :
				      move.to.bus) /
	       sizeof(__u64);
	return (struct atomic_locks){
		&state->word_locks[word * HASH_FACTOR >>
				   (64 - CARD_LOG_WORD_LOCKS)],
		false ? &state->alias_locks[word % CARD_ALIAS_LOCKS] : NULL,
	};
}

static bool try_locks(struct atomic_locks locks, __u32 id)
{
	if (!lock_try(locks.word, id))
		return false;
	if (!locks.alias || lock_try(locks.alias, id))
		return true;
	lock_release(locks.word);
	return false;
}

/* Atomic among the card's operations, as IBV_ATOMIC_HCA promises. */
static struct card_reply serve_atomic(struct card *card, struct card_qp *qp,
				      const struct card_message *message,
				      const struct card_buffer *target)
{
	const struct card_request *request = message->request;
	const struct atomic_locks locks = locks_for(card, target);
	bool adds = request->opcode == MFHCA_WQE_FETCH_ADD;
	SCRATCH(struct card_buffer, word, 1);
	enum card_fault fault;
	__u64 value = 0;

	buffer_init(word, card);
	buffer_add_bytes(word, &value, sizeof(value));

	if (!try_locks(locks, holder_id(card)))
		return reply(CARD_BUSY, 0);
	fault = buffer_copy(word, 0, target);
	qp->responder.atomic_result = value;
	if (!fault && (adds || value == request->compare)) {
		value = adds ? value + request->operand : request->operand;
		fault = buffer_copy(target, 0, word);
	}
	if (locks.alias)
		lock_release(locks.alias);
	lock_release(locks.word);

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

/*
 * The key comes in a WRITE's first packet, and the immediate data in its last.
 * So only a WRITE of one packet has taken a receive by the time that it fails.
 */
static OFF_PATH struct card_reply refuse_key(struct card *card,
					     struct card_qp *qp,
					     const struct card_message *message)
{
	const struct card_request *request = message->request;
	const bool has_receive = request->opcode == MFHCA_WQE_WRITE_IMM &&
				 message->packets == 1 &&
				 is_reliable(message->transport);
	const struct card_reply reserved =
		has_receive ? receive_reserve(card, qp, message) :
			      reply(CARD_ACK, 0);

	if (reserved.answer != CARD_ACK)
		return reserved;
	because_of_key(card, request, "the responder's rkey",
		       &(struct card_use){
			       qp, responder_pd(card, qp), request->rkey,
			       request->remote_address, request->data.length,
			       access_needed(request->opcode) });
	if (has_receive)
		return receive_refuse(card, qp, message,
				      MFHCA_SYN_LOCAL_ACCESS);
	return responder_reject(card, qp, message, MFHCA_SYN_REMOTE_ACCESS);
}

struct card_reply rdma_serve(struct card *card, struct card_qp *qp,
			     const struct card_message *message)
{
	const struct card_request *request = message->request;
	unsigned int access = access_needed(request->opcode);
	__u32 length = request->data.length;
	SCRATCH(struct card_buffer, target, 1);
	enum card_answer settled;

	if (!is_allowed(qp, request, access))
		return responder_reject(card, qp, message,
					MFHCA_SYN_REMOTE_INVALID);

	/* An empty request names no memory, so its key does not matter. */
	buffer_init(target, card);
	if (length &&
	    !buffer_add_keyed(target, qp, responder_pd(card, qp), request->rkey,
			      request->remote_address, length, access))
		return refuse_key(card, qp, message);
	settled = staging_settle(card, qp, false);
	if (settled == CARD_BUSY)
		return reply(CARD_BUSY, 0);
	if (settled == CARD_NAK)
		return answer(card, qp, message, CARD_TARGET_FAULT, true);

	if (access == MFHCA_ACCESS_REMOTE_WRITE)
		return serve_write(card, qp, message, target);
	if (access == MFHCA_ACCESS_ATOMIC)
		return serve_atomic(card, qp, message, target);
	return answer(card, qp, message, buffer_copy(&request->data, 0, target),
		      false);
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

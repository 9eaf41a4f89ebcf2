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

/* Makes the copies that a burst has put off, and unlocks their range. */
enum card_fault burst_copy(struct card_burst *burst)
{
	const enum card_fault fault = batch_finish(&burst->batch);

	if (burst->range)
		range_unlock(burst->card, burst->range);
	burst->range = NULL;
	return fault;
}

/* A burst keeps one lock over all the copies that it has put off. */
static struct card_reply write_in_burst(struct card_burst *burst,
					const struct card_buffer *target,
					const struct card_buffer *data)
{
	if (burst->range && !range_widen(burst->range, target))
		burst_copy(burst);
	burst->range = burst->range ?: range_lock(target, false);
	if (!burst->range)
		return reply(CARD_BUSY, 0);
	batch_add_buffer(&burst->batch, target, 0, data);
	return reply(CARD_ACK, 0);
}

static struct card_reply place_write(struct card *card, struct card_qp *qp,
				     const struct card_message *message,
				     const struct card_buffer *target)
{
	const struct card_buffer *data = &message->request->data;
	SCRATCH(struct card_batch, batch, 1);
	struct card_range_lock *lock;
	enum card_fault fault;

	if (!data->length)
		return reply(CARD_ACK, 0);
	if (message->burst)
		return write_in_burst(message->burst, target, data);
	lock = range_lock(target, false);
	if (unlikely(!lock))
		return reply(CARD_BUSY, 0);
	batch_start(batch, card);
	batch->is_polled = message->request->opcode == MFHCA_WQE_WRITE;
	batch_add_buffer(batch, target, 0, data);
	fault = batch_finish(batch);
	range_unlock(card, lock);
	return answer(card, qp, message, fault, true);
}

static struct card_reply serve_write(struct card *card, struct card_qp *qp,
				     const struct card_message *message,
				     const struct card_buffer *target)
{
	bool notifies = message->request->opcode == MFHCA_WQE_WRITE_IMM;
	struct card_reply result = notifies ?
					   receive_reserve(card, qp, message) :
					   reply(CARD_ACK, 0);

	if (result.answer == CARD_ACK)
		result = place_write(card, qp, message, target);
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

/* Returns NULL unless this processor can make an atomic on the word itself. */
static _Atomic __u64 *find_word(struct card *card,
				const struct card_buffer *target)
{
	struct card_walk walk;
	struct card_move move;
	void *word;

	walk_start(&walk, target, 0, target, target->length);
	if (!walk_next(&walk, &move) || walk.left)
		return NULL;
	word = move.to.cpu ?: bus_writable(card, move.to.bus, move.length);
	return (unsigned long)word % sizeof(__u64) ? NULL : word;
}

/* Returns the old value. */
static __u64 modify_at_once(const struct card_request *request,
			    _Atomic __u64 *word)
{
	__u64 old = request->compare;

	if (request->opcode == MFHCA_WQE_FETCH_ADD)
		return atomic_fetch_add(word, request->operand);
	atomic_compare_exchange_strong(word, &old, request->operand);
	return old;
}

static enum card_fault modify_by_copies(const struct card_request *request,
					const struct card_buffer *target,
					__u64 *old)
{
	const bool adds = request->opcode == MFHCA_WQE_FETCH_ADD;
	SCRATCH(struct card_buffer, word, 1);
	enum card_fault fault;
	__u64 value = 0;

	buffer_init(word, target->card);
	buffer_add_bytes(word, &value, sizeof(value));
	fault = buffer_copy(word, 0, target);
	*old = value;
	if (fault || (!adds && value != request->compare))
		return fault;
	value = adds ? value + request->operand : request->operand;
	return buffer_copy(target, 0, word);
}

/* Atomic among the card's atomics, as IBV_ATOMIC_HCA promises, and its WRITEs.
 */
static struct card_reply serve_atomic(struct card *card, struct card_qp *qp,
				      const struct card_message *message,
				      const struct card_buffer *target)
{
	_Atomic __u64 *word = find_word(card, target);
	struct card_range_lock *lock = range_lock(target, !word);
	__u64 *old = &qp->responder.atomic_result;
	enum card_fault fault = CARD_NO_FAULT;

	if (!lock)
		return reply(CARD_BUSY, 0);
	if (word)
		*old = modify_at_once(message->request, word);
	else
		fault = modify_by_copies(message->request, target, old);
	range_unlock(card, lock);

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

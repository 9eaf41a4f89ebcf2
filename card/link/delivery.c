// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Takes a whole message through the responder's steps at once, with the short
 * cuts that one shared memory allows.
 */
#include <arpa/inet.h>

#include "burst.h"
#include "card/diag/explain.h"
#include "card/diag/log.h"
#include "card/engine/completer.h"
#include "card/engine/extensions.h"
#include "card/engine/grh.h"
#include "card/engine/holder.h"
#include "card/engine/rdma.h"
#include "card/engine/responder.h"
#include "bounce.h"
#include "overtaking.h"
#include "route.h"
#include "switch.h"
#include "transfer.h"

/* A direct write must come after what the bounce buffer still holds. */
static struct card_reply settle(struct card *card, struct card_qp *qp,
				const struct card_message *message)
{
	const enum card_answer answer = bounce_flush(card, qp, false);

	if (unlikely(answer == CARD_NAK))
		return responder_fault(card, qp, message, CARD_TARGET_FAULT,
				       true);
	return reply(answer, 0);
}

static inline struct card_reply place_in_receive(
	struct card *card, struct card_qp *qp,
	const struct card_message *message, const struct card_buffer *target,
	__u32 offset, const struct card_buffer *data)
{
	struct card_reply result;
	bool is_bounced;

	if (!data->length)
		return reply(CARD_ACK, 0);
	is_bounced = !target->pieces->at.cpu &&
		     bounce_put(card, qp, target, offset, data);
	bounce_note_use(qp, is_bounced);
	if (is_bounced)
		return reply(CARD_ACK, 0);
	result = settle(card, qp, message);
	if (unlikely(result.answer != CARD_ACK))
		return result;
	return responder_place(card, qp, message, target, offset, data);
}

static OFF_PATH struct card_reply place_grh(struct card *card,
					    struct card_qp *qp,
					    const struct card_message *message,
					    const struct card_buffer *target)
{
	struct mfhca_grh grh;
	SCRATCH(struct card_buffer, data, 1);

	grh_write(&grh, message);
	buffer_init(data, card);
	buffer_add_bytes(data, &grh, sizeof(grh));
	return place_in_receive(card, qp, message, target, 0, data);
}

static struct card_reply place_send(struct card *card, struct card_qp *qp,
				    const struct card_message *message,
				    const struct card_buffer *target)
{
	const __u32 offset = payload_offset(message);
	struct card_reply result = reply(CARD_ACK, 0);

	if (offset && message->address.global)
		result = place_grh(card, qp, message, target);
	if (unlikely(result.answer != CARD_ACK))
		return result;
	return place_in_receive(card, qp, message, target, offset,
				message->payload);
}

static struct card_reply place_write(struct card *card, struct card_qp *qp,
				     const struct link_transfer *transfer,
				     const struct card_buffer *target)
{
	const struct card_message *message = transfer->message;

	if (!transfer->burst)
		return responder_place(card, qp, message, target, 0,
				       message->payload);
	return reply(burst_add_write(transfer->burst, target,
				     message->payload) ?
			     CARD_ACK :
			     CARD_BUSY,
		     0);
}

/* Carries the response to a READ or an atomic into the requester's memory. */
static struct card_reply respond(struct card *card, struct card_qp *qp,
				 const struct link_transfer *transfer,
				 const struct card_buffer *source)
{
	struct card_request *request = transfer->request;
	const __u8 syndrome = completer_resolve(transfer->sender, request);
	enum card_fault fault;

	if (unlikely(syndrome))
		return reply(CARD_NAK, syndrome);
	if (transfer->burst) {
		burst_add_read(transfer->burst, &request->data, source);
		return reply(CARD_ACK, 0);
	}
	fault = buffer_copy(&request->data, 0, source);
	if (likely(!fault))
		return reply(CARD_ACK, 0);
	return responder_fault(card, qp, transfer->message, fault,
			       fault & CARD_SOURCE_FAULT);
}

static struct card_reply respond_with(struct card *card, struct card_qp *qp,
				      const struct link_transfer *transfer,
				      __u64 value)
{
	SCRATCH(struct card_buffer, source, 1);

	buffer_init(source, card);
	buffer_add_bytes(source, &value, sizeof(value));
	return respond(card, qp, transfer, source);
}

static struct card_reply serve_read(struct card *card, struct card_qp *qp,
				    const struct link_transfer *transfer,
				    const struct card_buffer *source)
{
	const struct card_reply result = respond(card, qp, transfer, source);

	/* A responder never learns that its response found no place. */
	if (result.answer == CARD_ACK ||
	    (result.answer == CARD_NAK &&
	     result.detail != MFHCA_SYN_REMOTE_OP &&
	     result.detail != MFHCA_SYN_REMOTE_ACCESS))
		responder_complete(card, qp, transfer->message, 0, NULL);
	return result;
}

static struct card_reply serve_atomic(struct card *card, struct card_qp *qp,
				      const struct link_transfer *transfer,
				      const struct card_buffer *target)
{
	const struct card_message *message = transfer->message;
	enum card_fault fault;
	__u64 old;

	if (!atomic_execute(message, target, &old, &fault))
		return reply(CARD_BUSY, 0);
	if (unlikely(fault))
		return responder_fault(card, qp, message, fault, true);
	responder_complete(card, qp, message, old, NULL);
	return respond_with(card, qp, transfer, old);
}

static struct card_reply execute(struct card *card, struct card_qp *qp,
				 const struct link_transfer *transfer,
				 bool is_duplicate)
{
	const struct card_message *message = transfer->message;
	SCRATCH(struct card_buffer, target, 1);
	struct card_reply result = responder_resolve(card, qp, message, target);

	if (likely(result.answer == CARD_ACK))
		result = is_send(message->opcode) ?
				 place_send(card, qp, message, target) :
				 settle(card, qp, message);
	if (unlikely(result.answer != CARD_ACK))
		return result;
	if (message->opcode == MFHCA_WQE_READ)
		return is_duplicate ? respond(card, qp, transfer, target) :
				      serve_read(card, qp, transfer, target);
	if (expects_response(message->opcode))
		return is_atomic(message->opcode) ?
			       serve_atomic(card, qp, transfer, target) :
			       extension_execute(card, qp, message, target);
	if (!is_send(message->opcode))
		result = place_write(card, qp, transfer, target);
	if (unlikely(result.answer != CARD_ACK))
		return result;

	if (transfer->sender && transfer->request->signaled &&
	    takes_receive(message->opcode) && !is_multicast(message))
		begin_completing(transfer->request->data.card,
				 transfer->sender);
	return responder_complete(card, qp, message, 0, transfer->sender);
}

/* Answers a duplicate that is no READ, without repeating its effect. */
static OFF_PATH struct card_reply repeat(struct card *card, struct card_qp *qp,
					 const struct link_transfer *transfer)
{
	const struct card_message *message = transfer->message;

	count_error(card, qp, CARD_IN, CARD_ERROR_DUPLICATE);
	if (is_atomic(message->opcode))
		return respond_with(
			card, qp, transfer,
			responder_find_saved(card, qp, message)->value);
	/*
	 * The ACK names the responder's last PSN, and only its sender takes it.
	 */
	if (psn_after(message) != qp->responder.psn)
		return responder_refuse_psn(card, qp, message);
	if (!qp->responder.established)
		qp_log(card, qp, CARD_EXPLAIN,
		       "its first request, from QP %#x, has PSN %#x and not %#x, so it is taken for a repeat, which succeeds and changes nothing; sq_psn must equal the peer's rq_psn",
		       message->source_qpn, message->psn, qp->responder.psn);
	return reply(CARD_ACK, 0);
}

static COLD struct card_reply answers_to_other_gid(
	const struct card_qp *qp, const struct card_message *message)
{
	char gid[INET6_ADDRSTRLEN];

	return unanswered(
		message,
		"the responder answers to its dgid %s, which the requester's port does not have",
		inet_ntop(AF_INET6, qp->config.path.dgid, gid, sizeof(gid)));
}

/* Answers go down the responder's own path, which may lead elsewhere. */
static struct card_reply send_answer(const struct card_qp *qp,
				     const struct link_transfer *transfer,
				     struct card_reply result)
{
	const struct card_message *message = transfer->message;

	if (unlikely(qp->config.remote_qpn != message->source_qpn))
		return unanswered(
			message,
			"the responder answers to its dest_qp_num %#x, not to QP %#x",
			qp->config.remote_qpn, message->source_qpn);
	if (qp->config.path.global &&
	    unlikely(!port_has_gid(transfer->source, qp->config.path.dgid)))
		return answers_to_other_gid(qp, message);
	return result;
}

static struct card_reply deliver_locked(struct card *card,
					struct card_port *port,
					struct card_qp *qp, __u32 qpn,
					const struct link_transfer *transfer)
{
	const struct card_message *message = transfer->message;
	struct card_reply result =
		responder_admit(card, port, qp, qpn, message);
	bool is_duplicate;

	if (unlikely(result.answer != CARD_ACK))
		return result;
	if (unlikely(qp->config.is_on_wire))
		return unanswered(message,
				  "the responder is connected to another host");
	result = responder_validate(card, qp, message);
	is_duplicate = result.answer == CARD_DUPLICATE;
	if (unlikely(is_duplicate) && message->opcode != MFHCA_WQE_READ)
		result = repeat(card, qp, transfer);
	else if (likely(result.answer == CARD_ACK) || is_duplicate)
		result = execute(card, qp, transfer, is_duplicate);
	result = responder_answer(card, qp, message, result);
	return is_reliable(message->transport) && result.answer != CARD_BUSY ?
		       send_answer(qp, transfer, result) :
		       result;
}

/* The receiver needs no line about a drop if its user sees the sender's. */
static COLD void tell_of_drop(struct card *card, struct card_qp *qp,
			      const struct link_transfer *transfer,
			      struct card_reply result)
{
	const struct card_qp *sender = transfer->sender;

	if (!sender || is_multicast(transfer->message) ||
	    (sender->client != qp->client &&
	     !card_clients_share_terminal(card, sender->client, qp->client)))
		explain_discard(card, qp, transfer->message, result);
}

struct card_reply deliver_to_qp(struct card *card, struct card_port *port,
				__u32 qpn, const struct link_transfer *transfer)
{
	const struct card_message *message = transfer->message;
	struct card_qp *qp = responder_find(card, port, &qpn, message);
	struct card_reply result;

	if (unlikely(!qp))
		return reply(CARD_DROPPED, 0);
	if (takes_receive(message->opcode) && !await_completion(qp))
		return reply(CARD_BUSY, 0);
	if (transfer->burst ? !burst_join(transfer->burst, card, qp) :
			      !lock_try(&qp->responder.lock, holder_id(card)))
		return reply(CARD_BUSY, 0);
	if (is_send(message->opcode) && qp->link.was_bounced)
		bounce_prepare(card, qp);
	result = deliver_locked(card, port, qp, qpn, transfer);
	if (result.answer == CARD_ACK && transfer->sender)
		route_keep(transfer->request->data.card, transfer->sender,
			   transfer->generation, card, qp);
	if (unlikely(result.answer == CARD_DROPPED ||
		     result.answer == CARD_RNR_NAK) &&
	    !is_reliable(message->transport) && qp->config.number == qpn)
		tell_of_drop(card, qp, transfer, result);
	if (!transfer->burst)
		lock_release(&qp->responder.lock);
	return result;
}

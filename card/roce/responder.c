// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Takes each packet through the responder's steps. Only a place in the message
 * is kept between packets, so a key that is revoked meanwhile stops the rest.
 */
#include "card/diag/explain.h"
#include "card/diag/log.h"
#include "card/engine/extensions.h"
#include "card/engine/rdma.h"
#include "card/engine/reject.h"
#include "card/engine/responder.h"
#include "responder.h"
#include "response.h"
#include "roce.h"

static bool is_in_order(const struct roce_responder *roce,
			const struct roce_packet *packet)
{
	if (packet->is_first)
		return !roce->opcode;
	return roce->opcode == plain_opcode(packet->opcode) &&
	       roce->message.srqn == packet->srqn;
}

/* An XRC target outlives its SRQs, and another may get the same number. */
static bool has_lost_receive(const struct card_qp *qp,
			     const struct roce_packet *packet)
{
	return packet->transport == MFHCA_XRC && is_send(packet->opcode) &&
	       !packet->is_first && !qp->responder.srq_wqe;
}

static bool has_right_shape(const struct card_qp *qp,
			    const struct roce_progress *progress,
			    const struct roce_packet *packet,
			    const struct card_message *message)
{
	const __u32 full = packet->count << qp->config.log_mtu;
	const __u64 end = (__u64)progress->offset + packet->length;

	if (packet->is_last ? packet->length > full : packet->length != full)
		because(message,
			"a packet has %u bytes, but the responder's path MTU is %u",
			packet->length / packet->count,
			1U << qp->config.log_mtu);
	else if (message->length > 1ULL << qp->config.log_max_message)
		because(message, "a message can have at most %llu bytes",
			1ULL << qp->config.log_max_message);
	else if (plain_opcode(packet->opcode) == MFHCA_WQE_WRITE &&
		 (packet->is_last ? end != progress->length :
				    end >= progress->length))
		because(message,
			"its packets do not add up to the length that its first one gave");
	else
		return true;
	return false;
}

static struct card_reply execute_read(struct card *card, struct card_qp *qp,
				      const struct roce_packet *packet,
				      struct card_message *message)
{
	message->packets = packets_for(qp, message->length);
	responder_complete(card, qp, message, 0, NULL);
	roce_qp(card, qp)->responder.msn++;
	response_to_read(card, qp, packet, false);
	return reply(CARD_ACK, 0);
}

static struct card_reply execute_atomic(struct card *card, struct card_qp *qp,
					const struct card_message *message,
					const struct card_buffer *target)
{
	enum card_fault fault;
	__u64 original;

	if (!atomic_execute(message, target, &original, &fault))
		return reply(CARD_BUSY, 0);
	if (unlikely(fault))
		return responder_fault(card, qp, message, fault, true);
	responder_complete(card, qp, message, original, NULL);
	roce_qp(card, qp)->responder.msn++;
	response_to_atomic(card, qp, message->psn, original);
	return reply(CARD_ACK, 0);
}

static struct card_reply execute_extension(struct card *card,
					   struct card_qp *qp,
					   const struct card_message *message,
					   const struct card_buffer *target)
{
	const struct card_reply result =
		extension_execute(card, qp, message, target);

	if (result.answer == CARD_ACK) {
		roce_qp(card, qp)->responder.msn++;
		response_to_extension(card, qp, message->psn);
	}
	return result;
}

static struct card_reply execute_data(struct card *card, struct card_qp *qp,
				      const struct roce_packet *packet,
				      const struct card_message *message,
				      const struct card_buffer *target)
{
	struct roce_responder *roce = &roce_qp(card, qp)->responder;
	SCRATCH(struct card_buffer, data, 1);
	struct card_reply result;

	/* The program may answer as soon as it sees the data. */
	if (is_reliable(packet->transport) && packet->wants_ack)
		roce->owes_ack = true;
	buffer_init(data, card);
	buffer_add_bytes(data, packet->payload, packet->length);
	result = responder_place(card, qp, message, target,
				 roce->message.offset, data);
	if (likely(result.answer == CARD_ACK) && packet->is_last)
		result = responder_complete(card, qp, message, 0, NULL);
	if (unlikely(result.answer != CARD_ACK))
		return result;

	roce->opcode = packet->is_last ? 0 : packet->opcode;
	roce->message.offset += packet->length;
	roce->msn += packet->is_last;
	qp->responder.psn = psn_after(message);
	return result;
}

/* For the packet that is expected, or on UC for one that starts a message. */
static struct card_reply execute(struct card *card, struct card_qp *qp,
				 const struct roce_packet *packet,
				 struct card_message *message)
{
	struct roce_responder *roce = &roce_qp(card, qp)->responder;
	struct roce_progress *progress = &roce->message;
	SCRATCH(struct card_buffer, target, 1);
	struct card_reply result;

	if (unlikely(!is_in_order(roce, packet))) {
		because(message, "its packets' opcodes are out of order");
		return qp_reject(card, qp, message, MFHCA_SYN_REMOTE_INVALID);
	}
	if (unlikely(has_lost_receive(qp, packet))) {
		because(message, "SRQ %#x was destroyed while it arrived",
			packet->srqn);
		return qp_reject(card, qp, message, MFHCA_SYN_REMOTE_INVALID);
	}
	if (packet->is_first)
		*progress = (struct roce_progress){ packet->address,
						    packet->rkey,
						    packet->total_length, 0,
						    packet->srqn };
	/* A SEND is as long as it has been so far. */
	message->length = is_send(packet->opcode) ?
				  (__u64)progress->offset + packet->length :
				  progress->length;
	message->remote_address = progress->address;
	message->rkey = packet->opcode == MFHCA_WQE_SEND_INVALIDATE ?
				mfhca_from_be32(packet->immediate) :
				progress->rkey;

	result = responder_validate(card, qp, message);
	if (unlikely(result.answer != CARD_ACK))
		return result;
	if (unlikely(!has_right_shape(qp, progress, packet, message)))
		return qp_reject(card, qp, message, MFHCA_SYN_REMOTE_INVALID);
	result = responder_resolve(card, qp, message, target);
	if (unlikely(result.answer != CARD_ACK))
		return result;
	if (!expects_response(packet->opcode))
		return execute_data(card, qp, packet, message, target);

	if (packet->opcode == MFHCA_WQE_READ)
		result = execute_read(card, qp, packet, message);
	else if (is_atomic(packet->opcode))
		result = execute_atomic(card, qp, message, target);
	else
		result = execute_extension(card, qp, message, target);
	/* Its response acknowledges all that came before. */
	if (result.answer == CARD_ACK)
		roce->owes_ack = false;
	return result;
}

/* Answers a request again, without repeating its effect. */
static void repeat(struct card *card, struct card_qp *qp,
		   const struct roce_packet *packet,
		   const struct card_message *message)
{
	struct roce_responder *roce = &roce_qp(card, qp)->responder;
	const struct card_saved_result *saved;

	roce_count(card, ROCE_DUPLICATES, packet->count);
	count_error(card, qp, CARD_IN, CARD_ERROR_DUPLICATE);
	if (!expects_response(packet->opcode)) {
		roce->owes_ack = true;
		return;
	}
	/* Nothing saved is needed, and Soft-RoCE sets no bound on FLUSHes. */
	if (is_extension(packet->opcode)) {
		response_to_extension(card, qp, packet->psn);
		return;
	}
	saved = responder_find_saved(card, qp, message);
	if (!saved) {
		qp_log(card, qp, CARD_VERBOSE,
		       "a %s from QP %#x has come again, and is dropped, as max_dest_rd_atomic keeps only the last %u; unless the network has delayed it, the peer's max_rd_atomic is too high",
		       name_of(opcode_names, packet->opcode),
		       qp->config.remote_qpn, qp->config.max_dest_rd_atomic);
		return;
	}
	if (is_atomic(packet->opcode))
		response_to_atomic(card, qp, packet->psn, saved->value);
	else if (psn_distance(saved->psn, packet->psn) +
			 packets_for(qp, packet->total_length) <=
		 saved->packets)
		response_to_read(card, qp, packet, true);
}

/* Whether the requester has gone back to before what is still to be sent. */
static bool precedes_response(const struct card_qp *qp,
			      const struct roce_responder *roce, __u32 psn)
{
	const __u32 next = psn_add(roce->response_psn,
				   roce->response.offset >> qp->config.log_mtu);

	return psn_distance(psn, next) < PSN_HALF;
}

static COLD void explain_first_psn(struct card *card, const struct card_qp *qp,
				   const struct roce_packet *packet)
{
	qp_log(card, qp, CARD_VERBOSE,
	       "its first request, from QP %#x, has PSN %#x and not %#x; unless a packet was lost, the peer's sq_psn does not equal this rq_psn",
	       qp->config.remote_qpn, packet->psn, qp->responder.psn);
}

/* Returns true if the packet is the next to execute. */
static bool check_sequence(struct card *card, struct card_qp *qp,
			   struct roce_packet *packet,
			   struct card_message *message)
{
	struct roce_responder *roce = &roce_qp(card, qp)->responder;
	const __u32 behind = psn_distance(packet->psn, qp->responder.psn);

	if (unlikely(roce->is_responding) &&
	    !precedes_response(qp, roce, packet->psn)) {
		roce_count(card, ROCE_BUSY, packet->count);
		roce->owes_nak = true;
		return false;
	}
	if (likely(behind < packet->count)) {
		packet_trim(packet, behind);
		message->psn = packet->psn;
		message->packets = packet->count;
		roce->has_sent_nak = false;
		roce->owes_nak = false;
		return true;
	}
	if (!qp->responder.established && !roce->has_sent_nak)
		explain_first_psn(card, qp, packet);
	if (behind <= PSN_HALF) {
		repeat(card, qp, packet, message);
		return false;
	}
	/* One NAK for each gap: the requester goes back to it anyway. */
	roce_count(card, ROCE_OUT_OF_SEQUENCE, packet->count);
	if (!roce->has_sent_nak && !roce->owes_nak) {
		count_error(card, qp, CARD_IN, CARD_ERROR_SEQUENCE);
		roce->owes_nak = true;
	}
	return false;
}

/* UC takes up any PSN at the start of a message, and drops one with a gap. */
static bool check_uc_sequence(struct card *card, struct card_qp *qp,
			      const struct roce_packet *packet,
			      const struct card_message *message)
{
	struct roce_responder *roce = &roce_qp(card, qp)->responder;

	if (roce->opcode &&
	    (packet->is_first || packet->psn != qp->responder.psn)) {
		roce->opcode = 0;
		count_error(card, qp, CARD_IN, CARD_ERROR_SEQUENCE);
		qp_log(card, qp, CARD_EXPLAIN,
		       "a UC message from QP %#x is dropped after %u bytes: its packet with PSN %#x was lost",
		       message->source_qpn, roce->message.offset,
		       qp->responder.psn);
	}
	if (packet->is_first || roce->opcode)
		return true;
	roce_count(card, ROCE_OUT_OF_SEQUENCE, packet->count);
	return false;
}

bool roce_take_request(struct card *card, struct card_qp *qp,
		       struct roce_packet *packet, struct card_message *message)
{
	const bool reliable = is_reliable(packet->transport);
	struct card_reply result;

	if (reliable ? !check_sequence(card, qp, packet, message) :
		       !check_uc_sequence(card, qp, packet, message))
		return true;
	result = execute(card, qp, packet, message);
	if (unlikely(result.answer == CARD_BUSY))
		return false;

	if (likely(result.answer == CARD_ACK)) {
		/* It has been answered, or will be. */
	} else if (!reliable) {
		roce_qp(card, qp)->responder.opcode = 0;
		if (result.answer != CARD_NAK)
			explain_discard(card, qp, message, result);
	} else if (result.answer != CARD_DROPPED) {
		response_refuse(card, qp, packet->psn, result);
	}
	if (!expects_response(packet->opcode))
		message->length = packet->length;
	responder_answer(card, qp, message, result);
	return true;
}

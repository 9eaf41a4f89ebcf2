// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A responder's ACKs, NAKs and responses. */
#include "card/engine/batch.h"
#include "card/engine/pending.h"
#include "card/engine/responder.h"
#include "card/engine/xrc.h"
#include "outbox.h"
#include "response.h"
#include "roce.h"

/* After so much of one response, other QPs get their turn. */
#define BYTES_A_TURN (1U << 20)
#define LARGEST_ACK  32

static struct roce_packet response(struct card *card, const struct card_qp *qp,
				   __u8 opcode, __u32 psn)
{
	struct roce_packet packet = packet_to_peer(card, qp, psn);

	packet.opcode = opcode;
	packet.is_response = true;
	packet.aeth_code = MFHCA_AETH_NO_CREDITS;
	packet.msn = roce_qp(card, qp)->responder.msn & MFHCA_NUMBER_MASK;
	return packet;
}

/* If it is lost, the requester will ask again. */
static bool send_alone(struct card *card, const struct card_qp *qp,
		       const struct roce_packet *packet)
{
	__be32 bytes[LARGEST_ACK / sizeof(__be32)];
	struct roce_outbox outbox;

	outbox_open(&outbox, card, &qp->config.path, (char *)bytes);
	outbox_add(&outbox, packet);
	return outbox_flush(&outbox);
}

static void send_nak(struct card *card, struct card_qp *qp,
		     const struct roce_packet *packet)
{
	struct roce_responder *roce = &roce_qp(card, qp)->responder;

	roce->has_sent_nak = send_alone(card, qp, packet);
	roce->owes_nak = false;
	roce->owes_ack = false;
}

void response_settle(struct card *card, struct card_qp *qp)
{
	struct roce_responder *roce = &roce_qp(card, qp)->responder;
	struct roce_packet packet;

	/* Either would make the rest of the response seem lost. */
	if (roce->is_responding)
		return;
	if (roce->owes_nak) {
		roce_count(card, ROCE_NAKS_SENT, 1);
		packet =
			response(card, qp, ROCE_ACKNOWLEDGE, qp->responder.psn);
		packet.aeth_kind = MFHCA_AETH_NAK;
		packet.aeth_code = MFHCA_NAK_SEQUENCE;
		send_nak(card, qp, &packet);
	} else if (roce->owes_ack) {
		packet = response(card, qp, ROCE_ACKNOWLEDGE,
				  psn_add(qp->responder.psn, -1));
		roce->owes_ack = !send_alone(card, qp, &packet);
	}
}

void response_refuse(struct card *card, struct card_qp *qp, __u32 psn,
		     struct card_reply result)
{
	struct roce_packet packet = response(card, qp, ROCE_ACKNOWLEDGE, psn);

	packet_make_nak(&packet, result);
	send_nak(card, qp, &packet);
}

void response_to_atomic(struct card *card, struct card_qp *qp, __u32 psn,
			__u64 original)
{
	struct roce_packet packet =
		response(card, qp, MFHCA_WQE_FETCH_ADD, psn);

	packet.operand = original;
	send_alone(card, qp, &packet);
}

/* It is the response to a READ of no bytes. */
void response_to_extension(struct card *card, struct card_qp *qp, __u32 psn)
{
	const struct roce_packet packet =
		response(card, qp, MFHCA_WQE_READ, psn);

	send_alone(card, qp, &packet);
}

/*
 * A READ may come again in the middle of a SEND to another SRQ, whose WQE the
 * QP has to keep.
 */
static struct card_reply resolve(struct card *card, struct card_qp *qp,
				 const struct card_message *message,
				 struct card_buffer *source)
{
	struct card_responder *responder = &qp->responder;
	const __u32 srq = responder->srq, srq_wqe = responder->srq_wqe;
	struct card_reply result;

	if (qp->config.transport != MFHCA_XRC)
		return responder_resolve(card, qp, message, source);
	responder->srq_wqe = 0;
	result = xrc_select(card, qp, message);
	if (result.answer == CARD_ACK)
		result = responder_resolve(card, qp, message, source);
	responder->srq = srq;
	responder->srq_wqe = srq_wqe;
	return result;
}

/* Adds the packets of the response from @offset on, up to @end. */
static struct card_reply add_packets(struct roce_outbox *outbox,
				     struct card_qp *qp,
				     const struct card_message *message,
				     __u32 offset, __u32 end)
{
	const unsigned int log_mtu = qp->config.log_mtu;
	struct card *card = outbox->card;
	SCRATCH(char, spare, CARD_DATAGRAM_BYTES + CACHE_LINE);
	SCRATCH(struct card_buffer, source, 1);
	const struct card_reply result = resolve(card, qp, message, source);
	struct roce_packet packet = response(card, qp, MFHCA_WQE_READ, 0);
	enum card_fault fault;
	__u32 in_row = 0;

	if (unlikely(result.answer != CARD_ACK))
		return result;
	do {
		if (!in_row) {
			in_row =
				min32(end - offset, CARD_DATAGRAM_BYTES >>
							    log_mtu << log_mtu);
			packet.payload = buffer_in_row(source, offset, in_row,
						       spare, &fault);
			if (unlikely(fault))
				return responder_fault(card, qp, message, fault,
						       true);
		}
		packet.psn = psn_add(message->psn, offset >> log_mtu);
		packet.length = min32(in_row, 1U << log_mtu);
		packet.is_first = !offset;
		offset += packet.length;
		packet.is_last = offset == message->length;
		if (!outbox_add(outbox, &packet))
			break;
		packet.payload += packet.length;
		in_row -= packet.length;
	} while (offset < end);
	return result;
}

void response_resume(struct card *card, struct card_qp *qp)
{
	struct roce_responder *roce = &roce_qp(card, qp)->responder;
	struct roce_progress *read = &roce->response;
	const __u32 end =
		read->offset + min32(read->length - read->offset, BYTES_A_TURN);
	SCRATCH(char, reason, CARD_REASON_SIZE);
	SCRATCH(char, bytes, CARD_DATAGRAM_BYTES);
	const struct card_message message = {
		.opcode = MFHCA_WQE_READ,
		.transport = qp->config.transport,
		.is_repeat = roce->is_repeating,
		.source_qpn = qp->config.remote_qpn,
		.remote_srq = read->srqn,
		.psn = roce->response_psn,
		.rkey = read->rkey,
		.remote_address = read->address,
		.length = read->length,
		.reason = reason,
	};
	const __u32 psn =
		psn_add(message.psn, read->offset >> qp->config.log_mtu);
	struct roce_outbox outbox;
	struct card_reply result;

	*reason = '\0';
	outbox_open(&outbox, card, &qp->config.path, bytes);
	result = add_packets(&outbox, qp, &message, read->offset, end);
	if (unlikely(result.answer != CARD_ACK)) {
		roce->is_responding = false;
		/* A NAK of a packet that has gone would be taken for a stale
		 * one. */
		if (result.answer == CARD_NAK)
			response_refuse(card, qp,
					outbox.packets ? outbox.psn : psn,
					result);
		return;
	}
	read->offset = outbox_flush(&outbox) ?
			       end :
			       psn_distance(message.psn, outbox.psn)
				       << qp->config.log_mtu;
	roce->is_responding = outbox.refusal || end < read->length;
}

void response_to_read(struct card *card, struct card_qp *qp,
		      const struct roce_packet *request, bool is_repeat)
{
	struct roce_responder *roce = &roce_qp(card, qp)->responder;

	roce->is_repeating = is_repeat;
	roce->response_psn = request->psn;
	roce->response = (struct roce_progress){
		.address = request->address,
		.rkey = request->rkey,
		.length = request->total_length,
		.srqn = request->srqn,
	};
	roce_count_message(card, packets_for(qp, request->total_length),
			   request->total_length);
	response_resume(card, qp);
	if (roce->is_responding)
		qp_schedule(card, qp);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Cuts WQEs into packets. Nothing that has been sent is kept: after a loss, the
 * WQE is decoded again, and its keys are checked again.
 */
#include <errno.h>

#include "card/diag/explain.h"
#include "card/diag/fault.h"
#include "card/engine/batch.h"
#include "card/engine/requester.h"
#include "outbox.h"
#include "requester.h"
#include "window.h"

/* When to try again, if the socket had no room. */
#define NO_ROOM_NS 50000
/* How often in a window an ACK is asked for, at least. */
#define ACKS_A_WINDOW 4

struct push {
	struct card *card;
	struct card_qp *qp;
	struct roce_requester *roce;
	struct card_request *request;
	struct card_reply result; /* of the WQE in @request */
	struct roce_outbox outbox;
	char *spare;
};

/* Without acknowledgements there is no window. */
static __u32 room_of(const struct push *push)
{
	return is_reliable(push->qp->config.transport) ?
		       window_room(push->roce) :
		       PSN_HALF;
}

static bool may_start(const struct push *push, __u32 index)
{
	const struct card_qp *qp = push->qp;

	/* A rule acts on the oldest WQE, and a drain lets none follow that. */
	if (index != qp->requester.acked &&
	    (qp_state(qp) != MFHCA_QP_RTS ||
	     (is_instrumented(push->card) &&
	      fault_awaits_requests(push->card, qp))))
		return false;
	return requester_is_posted(push->card, push->qp, index);
}

static bool decode(struct push *push, __u32 index)
{
	const __u8 syndrome =
		requester_decode(push->card, push->qp, index, push->request);

	if (unlikely(syndrome))
		push->result = reply(CARD_NAK, syndrome);
	return !syndrome;
}

/* Gives the decoded WQE at the `sent` cursor its PSNs. */
static bool start(struct push *push)
{
	struct card_request *request = push->request;
	const struct card_message *message = &request->message;
	struct card_qp *qp = push->qp;

	if (requester_must_wait(qp, request))
		return false;
	if (is_instrumented(push->card) &&
	    instrument_request(push->card, qp, request, &push->result))
		return false;
	if (!requester_start(push->card, qp, request, &push->result))
		return false;
	*flight_at(push->roce, request->index) =
		(struct roce_flight){ message->psn, message->packets,
				      message->length, message->opcode,
				      request->signaled };
	/* No packet can ask the peer to refuse it, so this one stays here. */
	if (unlikely(message->injected_error)) {
		push->result = reply(CARD_NAK, message->injected_error);
		return false;
	}
	count_traffic(&qp->requester.traffic, CARD_OUT, message);
	roce_count_message(push->card, message->packets, message->length);
	return true;
}

static struct roce_packet next_packet(const struct push *push)
{
	const struct card_message *message = &push->request->message;
	struct roce_packet packet =
		packet_to_peer(push->card, push->qp, push->roce->next_psn);

	packet.opcode = message->opcode;
	packet.srqn = message->remote_srq;
	packet.immediate = message->immediate;
	packet.total_length = message->length;
	if (!is_send(message->opcode)) {
		packet.address = message->remote_address;
		packet.rkey = message->rkey;
	}
	return packet;
}

/* Soft-RoCE acknowledges nothing that does not ask for it. */
static bool wants_ack(const struct push *push, const struct roce_packet *packet)
{
	const __u32 stride = max32(push->roce->window / ACKS_A_WINDOW, 1);

	return is_reliable(packet->transport) &&
	       (packet->is_last || window_room(push->roce) == 1 ||
		packet->psn % stride == 0);
}

/* Sends up to a datagram's worth of a SEND or a WRITE. */
static bool push_data(struct push *push, const struct roce_flight *flight)
{
	const struct card_message *message = &push->request->message;
	const unsigned int log_mtu = push->qp->config.log_mtu;
	struct roce_packet packet = next_packet(push);
	const __u32 done = psn_distance(flight->psn, packet.psn);
	const __u32 count = min32(min32(flight->packets - done, room_of(push)),
				  CARD_DATAGRAM_BYTES >> log_mtu);
	__u32 left =
		min32(flight->length - (done << log_mtu), count << log_mtu);
	enum card_fault fault;

	packet.payload = buffer_in_row(&push->request->data, done << log_mtu,
				       left, push->spare, &fault);
	if (unlikely(fault)) {
		because_of_fault(message, fault, false);
		push->result = reply(CARD_NAK, MFHCA_SYN_LOCAL_PROTECTION);
		return false;
	}
	for (__u32 i = done; i < done + count; i++) {
		packet.is_first = !i;
		packet.is_last = i == flight->packets - 1;
		packet.opcode = packet.is_last ? flight->opcode :
						 plain_opcode(flight->opcode);
		packet.solicited = packet.is_last && message->solicited &&
				   takes_receive(flight->opcode);
		packet.wants_ack = wants_ack(push, &packet);
		packet.length = min32(left, 1U << log_mtu);
		if (!outbox_add(&push->outbox, &packet))
			return false;
		packet.payload += packet.length;
		left -= packet.length;
		push->roce->next_psn = packet.psn = psn_add(packet.psn, 1);
	}
	return true;
}

/* The responder takes each part of a READ for a READ of its own. */
static __u32 count_unanswered(const struct push *push)
{
	const struct card_qp *qp = push->qp;
	const __u32 part = read_part_packets(qp);
	const __u32 from = place_of(qp, push->roce->unacked_psn);
	const __u32 to = place_of(qp, push->roce->next_psn);
	__u32 count = 0;

	for (__u64 left = qp->requester.reads; left; left &= left - 1) {
		const struct roce_flight *flight =
			flight_at(push->roce,
				  qp->requester.acked + __builtin_ctzll(left));
		const __u32 start = place_of(qp, flight->psn);
		const __u32 first = max32(from, start);
		const __u32 end = min32(to, start + flight->packets);

		if (first < end)
			count += (end - 1 - start) / part -
				 (first - start) / part + 1;
	}
	return count;
}

/*
 * Nothing tells which ICRC the peer wants of a FLUSH. So once one has had to be
 * sent again, each goes with both.
 */
static bool wants_both_icrcs(const struct push *push)
{
	struct roce_requester *roce = push->roce;

	if (place_of(push->qp, roce->next_psn) <
	    place_of(push->qp, roce->fresh_psn))
		roce->has_repeated_flush = true;
	return roce->has_repeated_flush &&
	       push->qp->config.transport == MFHCA_RC;
}

/* Asks for a response: to a READ, for the rest of one part of it. */
static bool push_question(struct push *push, const struct roce_flight *flight)
{
	const struct card_message *message = &push->request->message;
	const struct card_qp *qp = push->qp;
	struct roce_packet packet = next_packet(push);
	const __u32 done = psn_distance(flight->psn, packet.psn);
	const __u32 part = read_part_packets(qp);
	const __u32 count = min32(part - done % part, flight->packets - done);
	const __u32 offset = done << qp->config.log_mtu;

	/* A part cannot be cut, so it may exceed a window that it has alone. */
	if ((count > window_room(push->roce) &&
	     packet.psn != push->roce->unacked_psn) ||
	    count_unanswered(push) >= qp->config.max_rd_atomic)
		return false;
	packet.wants_ack = true;
	packet.address += offset;
	packet.total_length =
		min32(flight->length - offset, count << qp->config.log_mtu);
	if (flight->opcode != MFHCA_WQE_READ) {
		packet.operand = message->operand;
		packet.compare = message->compare;
	}
	if (!outbox_add(&push->outbox, &packet))
		return false;
	if (flight->opcode == MFHCA_WQE_FLUSH && wants_both_icrcs(push) &&
	    !outbox_send_for_soft_roce(&push->outbox, &packet))
		return false;
	push->roce->next_psn = psn_add(packet.psn, count);
	return true;
}

/* Returns false if no later WQE can go now. */
static bool push_wqe(struct push *push, __u32 index)
{
	const struct roce_flight *flight = flight_at(push->roce, index);
	const struct card_message *message = &push->request->message;

	if (index == push->qp->requester.sent ?
		    !may_start(push, index) || !decode(push, index) ||
			    !start(push) :
		    !decode(push, index))
		return false;
	/* The host may have changed the WQE since it got its PSNs. */
	if (unlikely(message->opcode != flight->opcode ||
		     message->length != flight->length)) {
		push->result = reply(CARD_NAK, MFHCA_SYN_LOCAL_QP_OP);
		return false;
	}
	while (push->roce->next_psn != psn_add(flight->psn, flight->packets))
		if (!room_of(push) || !(expects_response(flight->opcode) ?
						push_question(push, flight) :
						push_data(push, flight)))
			return false;
	return true;
}

static void finish(struct push *push, __u32 first_psn)
{
	struct roce_requester *roce = push->roce;
	struct card_qp *qp = push->qp;

	if (!outbox_flush(&push->outbox))
		roce->next_psn = push->outbox.psn;
	if (roce->next_psn != first_psn)
		roce->send_error = push->outbox.error;
	if (is_reliable(qp->config.transport))
		window_note_sent(push->card, qp, first_psn);
	else
		roce->unacked_psn = roce->fresh_psn = roce->next_psn;
	if (push->outbox.refusal)
		window_set_alarm(push->card, qp, card_now() + NO_ROOM_NS);
}

bool roce_push(struct card *card, struct card_qp *qp,
	       struct card_request *request, struct card_reply *result)
{
	SCRATCH(char, bytes, CARD_DATAGRAM_BYTES);
	SCRATCH(char, spare, CARD_DATAGRAM_BYTES + CACHE_LINE);
	struct push push = { .card = card,
			     .qp = qp,
			     .roce = &roce_qp(card, qp)->requester,
			     .request = request,
			     .result = reply(CARD_HELD, 0),
			     .spare = spare };
	const __u32 first_psn = push.roce->next_psn;
	__u32 index = flight_with(qp, push.roce, first_psn);

	outbox_open(&push.outbox, card, &qp->config.path, bytes);
	while (room_of(&push) && push_wqe(&push, index))
		index++;
	finish(&push, first_psn);

	/* A later WQE that has failed will fail again when it is the oldest. */
	*result = push.result;
	return push.result.answer == CARD_HELD || index != qp->requester.acked;
}

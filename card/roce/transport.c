// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * How a send queue runs on the wire. An arrival only notes how far the peer has
 * come. Running the queue then retires WQEs up to there, acts on a NAK or a
 * timer, and sends what the window has room for.
 */
#include <errno.h>
#include <string.h>

#include "card/diag/explain.h"
#include "card/engine/batch.h"
#include "card/engine/completer.h"
#include "lock.h"
#include "outbox.h"
#include "requester.h"
#include "response.h"
#include "transport.h"
#include "window.h"

/* The time for another processor to send an ACK. A nap would take longer. */
#define ACK_SPIN_NS 40000

/* How soon the firmware looks again at a QP that could not go on. */
#define AGAIN_NS 50000

static bool oldest_is_acked(const struct card_qp *qp,
			    struct roce_requester *roce)
{
	const struct card_requester *requester = &qp->requester;

	return requester->sent != requester->acked &&
	       place_of(qp, roce->unacked_psn) >=
		       flight_at(roce, requester->acked)->packets;
}

/* Fills in what the completer reads of the oldest WQE. */
static void recall(struct card_qp *qp, struct roce_requester *roce,
		   struct card_request *request)
{
	const struct roce_flight *flight = flight_at(roce, qp->requester.acked);

	request->index = qp->requester.acked;
	request->signaled = flight->signaled;
	request->message.opcode = flight->opcode;
	request->message.transport = qp->config.transport;
	request->message.address = qp->config.path;
	request->message.source_qpn = qp->config.number;
	request->message.remote_qpn = qp->config.remote_qpn;
	request->message.psn = flight->psn;
	request->message.packets = flight->packets;
	request->message.length = flight->length;
	request->message.reason = qp->reason;
	qp->requester.opcode = flight->opcode;
}

static bool take_ack(struct card *card, struct card_qp *qp,
		     struct card_request *request)
{
	struct roce_requester *roce = &roce_qp(card, qp)->requester;

	recall(qp, roce, request);
	if (unlikely(roce->send_error) && !is_reliable(qp->config.transport)) {
		because_of_sending(&request->message, roce->send_error);
		explain_drop(card, qp, request, reply(CARD_DROPPED, 0));
	}
	return completer_take(card, qp, request, reply(CARD_ACK, 0));
}

/* A NAK has only its code. The peer's own log may say more. */
static COLD void because_of_nak(const struct card_message *message,
				__u8 syndrome)
{
	switch (syndrome) {
	case MFHCA_SYN_REMOTE_INVALID:
		because(message,
			"the peer sent NAK 1 (invalid request): its receive may be too short, its qp_access_flags or max_dest_rd_atomic too little, or its path MTU another");
		break;
	case MFHCA_SYN_REMOTE_ACCESS:
		because(message,
			"the peer sent NAK 2 (remote access error): the rkey is not valid there, or its region lacks the range or the right");
		break;
	case MFHCA_SYN_REMOTE_OP:
		because(message,
			"the peer sent NAK 3 (remote operational error): its receive or its memory has failed");
		break;
	case MFHCA_SYN_BAD_RESPONSE:
		because(message,
			"the peer's response does not fit it; the two path MTUs may differ");
		break;
	default:
		break;
	}
}

static OFF_PATH bool take_verdict(struct card *card, struct card_qp *qp,
				  struct card_request *request)
{
	struct roce_requester *roce = &roce_qp(card, qp)->requester;
	const enum card_answer answer = roce->verdict;

	recall(qp, roce, request);
	roce->verdict = CARD_ACK;
	window_stop_timers(roce);
	if (answer == CARD_RNR_NAK) {
		qp->reason[0] = '\0';
		window_restart(roce);
		return completer_take_rnr_nak(card, qp, roce->verdict_detail);
	}
	because_of_nak(&request->message, roce->verdict_detail);
	completer_fail(card, qp, roce->verdict_detail);
	return true;
}

static COLD void because_of_silence(const struct roce_requester *roce,
				    const struct card_message *message)
{
	if (roce->send_error)
		because_of_sending(message, roce->send_error);
	else if (roce->wants_other_psn)
		because(message,
			"its PSN is %#x, but the peer expects %#x; sq_psn must equal the peer's rq_psn",
			roce->unacked_psn, roce->wanted_psn);
	else if (roce->is_answered)
		because(message,
			"the peer has stopped answering: its QP may be gone or in ERR, or the network may be cut or drop packets of this size");
	else
		because(message,
			"the peer has never answered: its QP must be in RTR and name this QP and GID, and UDP port 4791 must be open both ways, with no NAT, for packets of this size");
}

/* Returns false if the WQE has failed, or if the queue has to wait. */
static OFF_PATH bool run_timers(struct card *card, struct card_qp *qp,
				struct card_request *request)
{
	struct roce_requester *roce = &roce_qp(card, qp)->requester;
	const __u64 now = card_now();

	if (roce->timeout_at && now >= roce->timeout_at) {
		recall(qp, roce, request);
		because_of_silence(roce, &request->message);
		roce_count(card, ROCE_TIMEOUTS, 1);
		if (!qp->config.ack_timeout)
			explain_endless_wait(card, qp);
		else if (!completer_time_out(card, qp) || completer_is_due(qp))
			return false;
		roce->timeout_at = qp->config.ack_timeout ? 0 : CARD_NEVER;
	} else if (roce->probe_at && now >= roce->probe_at) {
		roce_count(card, ROCE_PROBES, 1);
		roce->probes += roce->probes < CARD_MOST_IN_FLIGHT;
	} else {
		/* The alarm was for a socket that had no room. */
		window_set_alarm(card, qp,
				 roce->probe_at && roce->probe_at <
							   roce->timeout_at ?
					 roce->probe_at :
					 roce->timeout_at);
		return true;
	}
	window_probe(roce);
	window_set_timers(card, qp);
	return true;
}

/*
 * A request's own completion comes before the peer's answer to it, and programs
 * count on that. So an answer must not overtake the ACK that this QP owes.
 */
static void acknowledge_first(struct card *card, struct card_qp *qp)
{
	if (!roce_qp(card, qp)->responder.owes_ack ||
	    !roce_lock(card, qp, &qp->responder.lock, ACK_SPIN_NS))
		return;
	response_settle(card, qp);
	lock_release(&qp->responder.lock);
}

static bool transmit(struct card *card, struct card_qp *qp)
{
	struct roce_requester *roce = &roce_qp(card, qp)->requester;
	SCRATCH(struct card_request, request, 1);
	struct card_reply result;
	__u64 alarm;

	if (qp->requester.sent == qp->requester.acked)
		window_start(qp, roce);
	else if (oldest_is_acked(qp, roce))
		return take_ack(card, qp, request);
	else if (unlikely(roce->verdict != CARD_ACK))
		return take_verdict(card, qp, request);

	alarm = atomic_load_explicit(&roce->alarm, memory_order_relaxed);
	if (alarm && unlikely(card_now() >= alarm) &&
	    !run_timers(card, qp, request))
		return completer_is_due(qp);

	acknowledge_first(card, qp);
	if (unlikely(!roce_push(card, qp, request, &result)))
		return completer_take(card, qp, request, result);
	return oldest_is_acked(qp, roce) && take_ack(card, qp, request);
}

static bool holds_data(const struct card_qp *qp)
{
	return false;
}

static bool place_held_data(struct card *card, struct card_qp *qp,
			    holder_test *may_pass, __u32 owner)
{
	return true;
}

const struct card_transport roce_transport = {
	.transmit = transmit,
	.retire = completer_retire,
	.holds_data = holds_data,
	.place_held_data = place_held_data,
};

struct card_reply roce_send_datagram(struct card *card,
				     const struct card_message *message)
{
	SCRATCH(char, bytes, ROCE_LARGEST_PACKET);
	SCRATCH(char, spare, ROCE_LARGEST_PACKET);
	enum card_fault fault;
	const struct roce_packet packet = {
		.transport = MFHCA_UD,
		.opcode = message->opcode,
		.is_first = true,
		.is_last = true,
		.solicited = message->solicited,
		.pkey = message->pkey,
		.qpn = message->remote_qpn,
		.psn = message->psn,
		.qkey = message->qkey,
		.source_qpn = message->source_qpn,
		.immediate = message->immediate,
		.length = message->length,
		.payload = buffer_in_row(message->payload, 0, message->length,
					 spare, &fault),
	};
	struct roce_outbox outbox;

	if (unlikely(fault)) {
		because_of_fault(message, fault, false);
		return reply(CARD_NAK, MFHCA_SYN_LOCAL_PROTECTION);
	}
	if (unlikely(message->length > card->sw->state->roce.mtu))
		return unanswered(message, "the port's active MTU is %u",
				  card->sw->state->roce.mtu);
	outbox_open(&outbox, card, &message->address, bytes);
	outbox_add(&outbox, &packet);
	if (unlikely(!outbox_flush(&outbox)))
		return reply(outbox.refusal == EAGAIN ? CARD_BUSY : CARD_HELD,
			     0);
	if (unlikely(outbox.error)) {
		because_of_sending(message, outbox.error);
		return reply(CARD_DROPPED, 0);
	}
	if (message->source_qpn > MFHCA_QP1)
		roce_count_message(card, 1, message->length);
	return reply(CARD_ACK, 0);
}

void roce_open_qp(struct card *card, struct card_qp *qp)
{
	if (card->sw->state->roce.has_wire && !card->index)
		memset(roce_qp(card, qp), 0, sizeof(struct roce_qp));
}

/* A program may destroy its QP as soon as it has seen the last message. */
void roce_close_qp(struct card *card, struct card_qp *qp)
{
	response_settle(card, qp);
}

/* Returns false while there is more to send. */
static bool finish_responses(struct card *card, struct card_qp *qp)
{
	struct roce_responder *roce = &roce_qp(card, qp)->responder;

	if (!roce->is_responding && !roce->owes_ack)
		return true;
	if (!lock_try(&qp->responder.lock, holder_id(card)))
		return false;
	if (qp_state(qp) == MFHCA_QP_ERROR)
		roce->is_responding = false;
	if (roce->is_responding)
		response_resume(card, qp);
	response_settle(card, qp);
	lock_release(&qp->responder.lock);
	return !roce->is_responding && !roce->owes_ack;
}

/*
 * A QP that has sent since the last look will probably send again. Its timer
 * keeps running, so that no post has to wake the firmware's process for it.
 */
static __u64 idle_alarm(const struct card_qp *qp, struct roce_qp *roce)
{
	const __u32 psn = qp->requester.psn;
	const bool is_busy = roce->requester.is_answered &&
			     psn != roce->known_psn;

	roce->known_psn = psn;
	return is_busy ? card_now() + ROCE_PROBE_NS : 0;
}

__u64 roce_serve_qp(struct card *card, struct card_qp *qp)
{
	struct roce_qp *roce = roce_qp(card, qp);
	const bool is_done = finish_responses(card, qp);
	const enum mfhca_qp_state state = qp_state(qp);
	const __u64 soon = card_now() + AGAIN_NS;
	__u64 alarm;

	/*
	 * This store before the load of the alarm; whoever sets an alarm then
	 * loads the known one.
	 */
	atomic_store(&roce->known_alarm, 0);
	alarm = atomic_load(&roce->requester.alarm);
	/*
	 * A queue heeds no alarm before its own deadline, nor with nothing in
	 * flight. Such an alarm would stay due for ever.
	 */
	if (!alarm || qp->requester.sent == qp->requester.acked)
		alarm = idle_alarm(qp, roce);
	if (!alarm || qp->requester.deadline ||
	    (state != MFHCA_QP_RTS && state != MFHCA_QP_DRAINING))
		return is_done ? CARD_NEVER : soon;
	atomic_store(&roce->known_alarm, alarm);
	return is_done && alarm > soon ? alarm : soon;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The in-memory link's way of sending. A whole message travels at once, in the
 * sender's thread, and the call that delivers it returns its answer.
 */
#include <string.h>

#include "burst.h"
#include "card/diag/capture.h"
#include "card/diag/explain.h"
#include "card/diag/fault.h"
#include "card/engine/completer.h"
#include "card/engine/migration.h"
#include "card/engine/requester.h"
#include "bounce.h"
#include "overtaking.h"
#include "route.h"
#include "stream.h"
#include "switch.h"
#include "transfer.h"
#include "transport.h"

/* Beyond this, the copy costs far more than the system call. */
#define LONGEST_IN_BURST 16384

/* What the requester makes of any answer but an ACK. */
static OFF_PATH struct card_reply hear_setback(
	struct card *card, const struct link_transfer *transfer,
	struct card_reply result)
{
	const struct card_message *message = transfer->message;
	struct card_qp *qp = transfer->sender;

	/* A stopped process at one destination must not block the others. */
	if (result.answer == CARD_BUSY && message->transport == MFHCA_UD &&
	    completer_is_starved(qp))
		result = unanswered(
			message,
			"a stopped process is holding up the responder");
	if (*message->reason)
		memcpy(qp->reason, message->reason,
		       strlen(message->reason) + 1);
	end_completing(qp);

	/* Without acknowledgements, only a fault in its own memory shows. */
	if (is_reliable(message->transport) || result.answer == CARD_BUSY ||
	    result.answer == CARD_HELD ||
	    (result.answer == CARD_NAK &&
	     result.detail == MFHCA_SYN_LOCAL_PROTECTION))
		return result;
	explain_drop(card, qp, transfer->request, result);
	return reply(CARD_ACK, 0);
}

static OFF_PATH struct card_reply send_tapped(
	struct card *card, const struct link_transfer *transfer)
{
	const struct card_message *message = transfer->message;
	/* The wire shows its own packets. */
	const bool stays_here = !ethernet_leads_to_wire(
		card->sw, transfer->source, &message->address);
	struct card_reply result;

	if (stays_here && !transfer->sender->link.is_captured)
		capture_message(card, message);
	result = link_send(card->sw, transfer);
	transfer->sender->link.is_captured = result.answer == CARD_BUSY;
	if (stays_here && is_reliable(message->transport))
		capture_answer(card, transfer->request, result);
	return result;
}

static inline __attribute__((always_inline)) struct card_reply send_one(
	struct card *card, struct card_qp *qp, struct card_request *request,
	struct link_burst *burst, bool with_tap)
{
	const struct link_transfer transfer = {
		.message = &request->message,
		.source = qp_port(card, qp),
		.sender = qp,
		.request = request,
		.burst = burst,
		.generation = route_generation(card->sw),
	};
	char reason[CARD_REASON_SIZE];
	struct card_reply result;

	if (unlikely(!requester_start(card, qp, request, &result)))
		return result;
	reason[0] = '\0';
	request->message.reason = reason;
	result = with_tap ? send_tapped(card, &transfer) :
			    link_send(card->sw, &transfer);
	if (unlikely(result.answer != CARD_ACK))
		result = hear_setback(card, &transfer, result);
	request->message.reason = qp->reason;
	if (result.answer < CARD_HELD)
		count_traffic(&qp->requester.traffic, CARD_OUT,
			      &request->message);
	return result;
}

static bool starts_burst(const struct card_qp *qp,
			 const struct card_request *request)
{
	const struct card_message *message = &request->message;

	return !request->signaled &&
	       (message->opcode == MFHCA_WQE_WRITE ||
		message->opcode == MFHCA_WQE_READ) &&
	       message->length <= LONGEST_IN_BURST && !qp->link.burst_failed &&
	       !qp->requester.retries_used && qp_state(qp) == MFHCA_QP_RTS;
}

/* Decodes the next WQE over @request, and tells whether it joins the burst. */
static bool next_joins(struct card *card, struct card_qp *qp,
		       struct card_request *request)
{
	const __u8 opcode = request->message.opcode;
	const __u32 index = qp->requester.sent;

	return requester_is_posted(card, qp, index) &&
	       !requester_decode(card, qp, index, request) &&
	       request->message.opcode == opcode &&
	       request->message.length <= LONGEST_IN_BURST &&
	       !requester_must_wait(qp, request);
}

/*
 * Keeps WRITEs, or READs, in flight up to the first that is signalled. The host
 * cannot tell that their copies come at the end. If one of those fails, they
 * are all sent again singly, to find which.
 */
static OFF_PATH bool send_burst(struct card *card, struct card_qp *qp,
				struct card_request *request)
{
	struct card_requester *requester = &qp->requester;
	const struct card_traffic traffic = requester->traffic;
	const __u32 first = request->index;
	SCRATCH(struct link_burst, burst, 1);
	struct card_reply result;
	bool ends_burst;

	burst_start(burst);
	do {
		result = send_one(card, qp, request, burst, false);
		/* The completer takes at most the last of these answers. */
		if (unlikely(result.may_migrate))
			path_hear_peer(qp);
		ends_burst = result.answer != CARD_ACK || request->signaled;
	} while (!ends_burst && next_joins(card, qp, request));

	if (!burst_end(burst)) {
		requester->traffic = traffic;
		qp->link.burst_failed = true;
		return completer_take(card, qp, request, reply(CARD_BUSY, 0));
	}
	if (!ends_burst) {
		completer_skip_to(qp, requester->sent, requester->psn);
		return true;
	}
	completer_skip_to(qp, request->index, request->message.psn);
	/* A refusal waits for the copies before it, which are now made. */
	if (result.answer == CARD_BUSY && request->index != first) {
		requester_go_back(qp);
		return true;
	}
	return completer_take(card, qp, request, result);
}

static OFF_PATH struct card_reply send_instrumented(
	struct card *card, struct card_qp *qp, struct card_request *request)
{
	struct card_reply result;

	if (instrument_request(card, qp, request, &result))
		return result;
	return send_one(card, qp, request, NULL, is_tapped(card));
}

static bool transmit(struct card *card, struct card_qp *qp)
{
	SCRATCH(struct card_request, request, 1);
	const __u8 syndrome =
		requester_decode(card, qp, qp->requester.sent, request);

	stream_end();
	if (unlikely(syndrome))
		return completer_take(card, qp, request,
				      reply(CARD_NAK, syndrome));
	if (is_instrumented(card))
		return completer_take(card, qp, request,
				      send_instrumented(card, qp, request));
	if (starts_burst(qp, request))
		return send_burst(card, qp, request);
	return completer_take(card, qp, request,
			      send_one(card, qp, request, NULL, false));
}

static bool retire(struct card *card, struct card_qp *qp)
{
	if (!bounce_catch_up(card, qp) || !completer_retire(card, qp))
		return false;
	end_completing(qp);
	return true;
}

static bool holds_data(const struct card_qp *qp)
{
	return qp->link.copied_in != qp->link.copied_out;
}

static bool place_held_data(struct card *card, struct card_qp *qp,
			    holder_test *may_pass, __u32 owner)
{
	return (may_pass &&
		may_pass(card, qp->link.copy_out_lock.holder, owner)) ||
	       bounce_copy_out(card, qp);
}

const struct card_transport link_transport = {
	.transmit = transmit,
	.retire = retire,
	.holds_data = holds_data,
	.place_held_data = place_held_data,
};

void link_open_qp(struct card *card, struct card_qp *qp)
{
	qp->link.was_bounced = false;
	qp->link.burst_failed = false;
	qp->link.is_captured = false;
	qp->link.completing = false;
	bounce_open(card, qp);
}

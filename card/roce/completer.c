// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Acknowledgements, NAKs and responses, as they come back to a requester. */
#include "card/diag/explain.h"
#include "card/engine/batch.h"
#include "card/engine/completer.h"
#include "card/engine/migration.h"
#include "card/engine/requester.h"
#include "completer.h"
#include "requester.h"
#include "window.h"

static void give_verdict(struct roce_requester *roce, enum card_answer answer,
			 __u8 detail)
{
	roce->verdict = answer;
	roce->verdict_detail = detail;
}

/* The first PSN that only a response of its own can acknowledge. */
static __u32 first_unanswered(const struct card_qp *qp,
			      struct roce_requester *roce)
{
	const __u32 unacked = place_of(qp, roce->unacked_psn);

	for (__u64 left = qp->requester.reads; left; left &= left - 1) {
		const struct roce_flight *flight = flight_at(
			roce, qp->requester.acked + __builtin_ctzll(left));
		const __u32 start = place_of(qp, flight->psn);

		if (unacked < start + flight->packets)
			return unacked < start ? flight->psn :
						 roce->unacked_psn;
	}
	return qp->requester.psn;
}

/*
 * Any answer acknowledges all before @psn. Returns false if a response among
 * those has not come, and so is lost.
 */
static bool acknowledge_before(struct card *card, struct card_qp *qp, __u32 psn)
{
	struct roce_requester *roce = &roce_qp(card, qp)->requester;
	const __u32 limit = first_unanswered(qp, roce);
	const bool is_whole = place_of(qp, psn) <= place_of(qp, limit);

	if ((is_whole ? psn : limit) != roce->unacked_psn)
		window_advance(card, qp, is_whole ? psn : limit);
	/* All that is on its way will show the same gap. */
	if (!is_whole && !roce->has_gone_back) {
		roce->has_gone_back = true;
		window_go_back(roce);
	}
	return is_whole;
}

static void take_nak(struct card *card, struct card_qp *qp,
		     const struct roce_packet *packet)
{
	static const __u8 syndromes[] = {
		[MFHCA_NAK_INVALID_REQUEST] = MFHCA_SYN_REMOTE_INVALID,
		[MFHCA_NAK_ACCESS] = MFHCA_SYN_REMOTE_ACCESS,
		[MFHCA_NAK_OPERATION] = MFHCA_SYN_REMOTE_OP,
	};
	struct roce_requester *roce = &roce_qp(card, qp)->requester;
	/* Otherwise this is a repeat of a NAK that has been acted on. */
	const bool has_sent = roce->next_psn != roce->unacked_psn;

	if (packet->aeth_kind == MFHCA_AETH_RNR_NAK) {
		if (has_sent)
			give_verdict(roce, CARD_RNR_NAK, packet->aeth_code);
	} else if (packet->aeth_code == MFHCA_NAK_SEQUENCE) {
		roce_count(card, ROCE_NAKS_RECEIVED, 1);
		count_error(card, qp, CARD_OUT, CARD_ERROR_SEQUENCE);
		if (has_sent)
			window_go_back(roce);
	} else {
		give_verdict(roce, CARD_NAK,
			     packet->aeth_code < ARRAY_SIZE(syndromes) ?
				     syndromes[packet->aeth_code] :
				     MFHCA_SYN_BAD_RESPONSE);
	}
}

/*
 * It goes by the PSN and the length alone: Soft-RoCE starts a resumed response
 * with a middle packet.
 */
static bool fits(const struct card_qp *qp, const struct roce_flight *flight,
		 const struct roce_packet *packet, __u32 done)
{
	const unsigned int log_mtu = qp->config.log_mtu;

	if (packet->opcode != MFHCA_WQE_READ)
		return is_atomic(flight->opcode);
	if (is_extension(flight->opcode))
		return packet->is_first && packet->is_last && !packet->length;
	return flight->opcode == MFHCA_WQE_READ &&
	       packet->count <= flight->packets - done &&
	       packet->length == min32(flight->length - (done << log_mtu),
				       packet->count << log_mtu);
}

/* Returns a syndrome. The WQE's keys are checked anew for each packet. */
static __u8 place(struct card *card, struct card_qp *qp,
		  const struct roce_packet *packet)
{
	struct roce_requester *roce = &roce_qp(card, qp)->requester;
	const __u32 index = flight_with(qp, roce, packet->psn);
	const struct roce_flight *flight = flight_at(roce, index);
	const __u32 done = psn_distance(flight->psn, packet->psn);
	SCRATCH(struct card_request, request, 1);
	SCRATCH(struct card_buffer, data, 1);
	enum card_fault fault;
	__u8 syndrome;

	if (unlikely(!fits(qp, flight, packet, done)))
		return MFHCA_SYN_BAD_RESPONSE;
	if (is_extension(flight->opcode))
		return MFHCA_SYN_NONE;
	syndrome = requester_decode(card, qp, index, request);
	if (unlikely(syndrome))
		return syndrome;
	if (unlikely(request->message.opcode != flight->opcode ||
		     request->message.length != flight->length))
		return MFHCA_SYN_LOCAL_QP_OP;
	syndrome = completer_resolve(qp, request);
	if (unlikely(syndrome) || !flight->length)
		return syndrome;

	buffer_init(data, card);
	if (is_atomic(flight->opcode))
		buffer_add_bytes(data, &packet->operand, sizeof(__u64));
	else
		buffer_add_bytes(data, packet->payload, packet->length);
	fault = buffer_copy(&request->data, done << qp->config.log_mtu, data);
	if (likely(!fault))
		return MFHCA_SYN_NONE;
	because_of_fault(&request->message, fault, false);
	return MFHCA_SYN_LOCAL_PROTECTION;
}

static bool is_awaited(const struct roce_requester *roce, __u32 psn)
{
	return psn_distance(roce->unacked_psn, psn) <
	       psn_distance(roce->unacked_psn, roce->fresh_psn);
}

static void take_stray(struct card *card, struct card_qp *qp,
		       const struct roce_packet *packet)
{
	struct roce_requester *roce = &roce_qp(card, qp)->requester;

	roce_count(card, ROCE_DUPLICATES, packet->count);
	/*
	 * A slow peer is still answering READs that were asked twice. To ask
	 * again would only add to what it has to send first.
	 */
	if (packet->opcode == MFHCA_WQE_READ && roce->is_answered &&
	    roce->timeout_at &&
	    psn_distance(packet->psn, roce->unacked_psn) < PSN_HALF) {
		roce->timeout_at = 0;
		window_set_timers(card, qp);
	}
	if (packet->opcode != ROCE_ACKNOWLEDGE || roce->is_answered)
		return;
	roce->wanted_psn =
		psn_add(packet->psn, packet->aeth_kind == MFHCA_AETH_ACK);
	roce->wants_other_psn = roce->wanted_psn != roce->unacked_psn;
}

void roce_take_response(struct card *card, struct card_qp *qp,
			struct roce_packet *packet)
{
	struct roce_requester *roce = &roce_qp(card, qp)->requester;
	const __u32 behind = psn_distance(packet->psn, roce->unacked_psn);
	__u8 syndrome;

	if (behind && behind < packet->count)
		packet_trim(packet, behind);
	if (qp->requester.sent == qp->requester.acked ||
	    roce->verdict != CARD_ACK ||
	    !is_awaited(roce, psn_add(packet->psn, packet->count - 1)) ||
	    !is_awaited(roce, packet->psn)) {
		take_stray(card, qp, packet);
		return;
	}
	roce->is_answered = true;
	if (unlikely(packet->may_migrate))
		path_hear_peer(qp);

	if (packet->opcode == ROCE_ACKNOWLEDGE &&
	    packet->aeth_kind == MFHCA_AETH_ACK) {
		acknowledge_before(card, qp, psn_add(packet->psn, 1));
	} else if (!acknowledge_before(card, qp, packet->psn)) {
		roce_count(card, ROCE_OUT_OF_SEQUENCE, packet->count);
	} else if (packet->opcode == ROCE_ACKNOWLEDGE) {
		take_nak(card, qp, packet);
	} else {
		syndrome = place(card, qp, packet);
		if (unlikely(syndrome))
			give_verdict(roce, CARD_NAK, syndrome);
		else
			window_advance(card, qp,
				       psn_add(packet->psn, packet->count));
	}
}

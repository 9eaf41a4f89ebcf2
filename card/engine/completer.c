// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The completer: answers and timeouts, retries, and a send queue's CQEs. */
#include "completer.h"
#include "migration.h"
#include "pending.h"
#include "requester.h"
#include "wqe.h"

#define ACK_TIMEOUT_UNIT_NS 4096ULL
#define RNR_UNIT_NS	    10000ULL
#define RNR_RETRY_FOREVER   7
/* A busy lock is tried again after this, doubled up to so many times. */
#define BUSY_DELAY_NS  20000ULL
#define BUSY_DOUBLINGS 9
/* So many rounds of waiting for a lock take a quarter of a second. */
#define STARVING_ROUNDS 32

/* The delays run 1, 2, 3, 4, 6, 8, 12... units, and code 0 comes last. */
static __u64 rnr_delay(unsigned int code)
{
	if (code == 1)
		return RNR_UNIT_NS;
	if (!code)
		code = 32;
	return RNR_UNIT_NS * (2 + code % 2) << (code / 2 - 1);
}

void completer_wait_for_lock(struct card *card, struct card_qp *qp)
{
	struct card_requester *requester = &qp->requester;
	unsigned int doublings = requester->busy_rounds < BUSY_DOUBLINGS ?
					 requester->busy_rounds :
					 BUSY_DOUBLINGS;

	qp_wait_until(card, qp, card_now() + (BUSY_DELAY_NS << doublings));
	if (requester->busy_rounds < STARVING_ROUNDS)
		requester->busy_rounds++;
}

bool completer_is_starved(const struct card_qp *qp)
{
	return qp->requester.busy_rounds == STARVING_ROUNDS;
}

__u8 completer_resolve(const struct card_qp *qp, struct card_request *request)
{
	const __u8 syndrome = wqe_add_segments(qp, request->scatter_list,
					       request->scatter_end,
					       MFHCA_ACCESS_LOCAL_WRITE,
					       request);

	/* The host may have changed the WQE since it was decoded. */
	if (!syndrome && request->data.length != request->message.length)
		return MFHCA_SYN_LOCAL_QP_OP;
	return syndrome;
}

void completer_skip_to(struct card_qp *qp, __u32 index, __u32 psn)
{
	struct card_requester *requester = &qp->requester;
	const __u32 count = index - requester->acked;

	if (!count)
		return;
	requester->retired = index;
	order_for_recovery(); /* this cursor first, or a CQE would seem due */
	requester->acked = index;
	requester->acked_psn = psn;
	requester->reads = requester->reads >> (count - 1) >> 1;
	completer_forget_retries(requester);
}

/* Fails or flushes the oldest WQE. */
void completer_fail(struct card *card, struct card_qp *qp, __u8 syndrome)
{
	struct card_requester *requester = &qp->requester;
	__u32 state = qp_state(qp), count = 1;

	if (syndrome != MFHCA_SYN_FLUSHED)
		explain_failure(card, qp, syndrome);
	if (card->chip->fail_sends)
		count = card->chip->fail_sends(card, qp);
	requester->syndrome = syndrome;
	order_for_recovery(); /* the outcome, then the cursor that shows it */
	requester->acked = requester->retired + count;
	requester_go_back(qp);

	if (syndrome == MFHCA_SYN_FLUSHED)
		return;
	requester->has_failed_wqe = true;
	/* UC and UD go on receiving in SQE, unless the QP is in error. */
	if (is_reliable(qp->config.transport))
		qp_fail(card, qp);
	else if (state != MFHCA_QP_ERROR)
		atomic_compare_exchange_strong(&qp->state, &state,
					       MFHCA_QP_SQE);
}

bool completer_retire(struct card *card, struct card_qp *qp)
{
	struct card_requester *requester = &qp->requester;
	struct card_completion completion = {
		.qp = qp,
		.cq = card_cq(card, qp->config.send_cq),
		.ring = &qp->config.sq,
		.wqe = requester->retired,
		.length = requester->length,
		.opcode = requester->opcode,
		.syndrome = requester->syndrome,
		.is_send = true,
	};

	if (unlikely(completion.syndrome == MFHCA_SYN_FLUSHED) &&
	    qp->responder.has_failed_wqe)
		return false;
	if (!cq_push(card, &completion, &requester->retired, requester->acked))
		return false;
	if (unlikely(completion.syndrome))
		requester->has_failed_wqe = false;
	return true;
}

static void await_ack(struct card *card, struct card_qp *qp)
{
	__u8 timeout = qp->config.ack_timeout;

	if (!timeout)
		explain_endless_wait(card, qp);
	qp->requester.awaiting_ack = true;
	qp_wait_until(card, qp,
		      timeout ? card_now() + (ACK_TIMEOUT_UNIT_NS << timeout) :
				CARD_NEVER);
}

bool completer_take_rnr_nak(struct card *card, struct card_qp *qp, __u8 timer)
{
	struct card_requester *requester = &qp->requester;

	count_error(card, qp, CARD_OUT, CARD_ERROR_RNR_NAK);
	requester->retries_used = 0;
	if (qp->config.rnr_retries != RNR_RETRY_FOREVER &&
	    requester->rnr_retries_used++ >= qp->config.rnr_retries) {
		completer_fail(card, qp, MFHCA_SYN_RNR_RETRY_EXCEEDED);
		return true;
	}
	explain_long_wait(card, qp);
	qp_wait_until(card, qp, card_now() + rnr_delay(timer));
	return false;
}

static OFF_PATH bool take_setback(struct card *card, struct card_qp *qp,
				  struct card_reply result)
{
	requester_go_back(qp);
	switch (result.answer) {
	case CARD_NAK:
		completer_fail(card, qp, result.detail);
		return true;
	case CARD_RNR_NAK:
		return completer_take_rnr_nak(card, qp, result.detail);
	case CARD_DROPPED:
		await_ack(card, qp);
		return false;
	case CARD_BUSY:
		completer_wait_for_lock(card, qp);
		return false;
	default:
		return false;
	}
}

bool completer_take(struct card *card, struct card_qp *qp,
		    const struct card_request *request,
		    struct card_reply result)
{
	qp->requester.opcode = request->message.opcode;
	if (unlikely(result.may_migrate))
		path_hear_peer(qp);
	if (unlikely(result.answer != CARD_ACK))
		return take_setback(card, qp, result);
	completer_acknowledge(qp, request->index, request->signaled,
			      &request->message);
	qp->requester.reads >>= 1;
	/* A request that never travelled has not moved the cursor. */
	if (unlikely(qp->requester.sent == request->index))
		qp->requester.sent++;
	return true;
}

bool completer_time_out(struct card *card, struct card_qp *qp)
{
	struct card_requester *requester = &qp->requester;

	if (requester->retries_used < qp->config.retries) {
		requester->retries_used++;
	} else if (qp->migration != CARD_PATH_ARMED) {
		count_error(card, qp, CARD_OUT, CARD_ERROR_TIMEOUT);
		completer_fail(card, qp, MFHCA_SYN_RETRY_EXCEEDED);
		return true;
	} else if (!path_fail_over(card, qp)) {
		completer_wait_for_lock(card, qp);
		return false;
	}
	count_error(card, qp, CARD_OUT, CARD_ERROR_TIMEOUT);
	requester->awaiting_ack = false;
	return true;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Running a send queue, by the QP's state and its timer. */
#include "card/diag/late_dma.h"
#include "completer.h"
#include "pending.h"
#include "requester.h"
#include "send_queue.h"
#include "transport.h"

/* Returns false if the oldest WQE's timer is still running. */
static bool timer_allows(struct card_qp *qp)
{
	__u64 deadline = atomic_load_explicit(&qp->requester.deadline,
					      memory_order_relaxed);

	if (!deadline)
		return true;
	if (qp_state(qp) != MFHCA_QP_ERROR && card_now() < deadline)
		return false;
	atomic_store(&qp->requester.deadline, 0);
	return true;
}

void send_queue_end_drain(struct card *card, struct card_qp *qp)
{
	__u32 state = MFHCA_QP_DRAINING;

	if (qp->requester.sent == qp->requester.retired &&
	    atomic_compare_exchange_strong(&qp->state, &state, MFHCA_QP_SQD) &&
	    qp->requester.announce_drained)
		qp_raise(card, qp, MFHCA_EVENT_SQ_DRAINED);
}

/* Takes the oldest WQE one step further. Returns false if it has to wait. */
static bool advance(struct card *card, struct card_qp *qp,
		    enum mfhca_qp_state state)
{
	if (unlikely(state == MFHCA_QP_ERROR || state == MFHCA_QP_SQE)) {
		completer_fail(card, qp, MFHCA_SYN_FLUSHED);
		return true;
	}
	if (unlikely(state != MFHCA_QP_RTS && state != MFHCA_QP_DRAINING))
		return false;
	if (unlikely(qp->requester.awaiting_ack)) {
		if (!completer_time_out(card, qp))
			return false;
		if (completer_is_due(qp))
			return true;
	}
	return transport_of(card, qp)->transmit(card, qp);
}

bool send_queue_run_locked(struct card *card, struct card_qp *qp)
{
	if (qp_state(qp) == MFHCA_QP_RESET || !timer_allows(qp))
		return false;

	/* WQEs that are posted meanwhile bring their own doorbell. */
	for (__u32 left = 1U << qp->config.sq.log_size;
	     left && requester_is_posted(card, qp, qp->requester.retired);
	     left--) {
		const enum mfhca_qp_state state = qp_state(qp);

		if (!completer_is_due(qp) && !advance(card, qp, state))
			return false;
		if (completer_is_due(qp) &&
		    !transport_of(card, qp)->retire(card, qp)) {
			completer_wait_for_lock(card, qp);
			return false;
		}
		if (unlikely(state == MFHCA_QP_DRAINING))
			send_queue_end_drain(card, qp);
	}
	return true;
}

bool send_queue_run(struct card *card, struct card_qp *qp)
{
	if (!lock_try(&qp->requester.lock, holder_id(card)))
		return false;
	send_queue_run_locked(card, qp);
	lock_release(&qp->requester.lock);
	return true;
}

void send_queue_ring(struct card *card, struct card_qp *qp)
{
	if (is_instrumented(card) && late_hold(card, qp))
		return;
	if (!send_queue_run(card, qp))
		qp_schedule(card, qp);
}

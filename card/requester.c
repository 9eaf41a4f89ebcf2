// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Send queues: running WQEs in order, retrying them, and completing them. */
#include <string.h>

#include "explain.h"
#include "memory.h"

#define ACK_TIMEOUT_UNIT_NS 4096ULL
#define RNR_UNIT_NS	    10000ULL
#define RNR_RETRY_FOREVER   7
/* A busy lock is tried again after this, doubled up to so many times. */
#define BUSY_DELAY_NS  20000ULL
#define BUSY_DOUBLINGS 9
/* After these rounds, a quarter of a second, a datagram is dropped. */
#define DATAGRAM_PATIENCE 32
/* What a WQE takes from a guest's budget, beside its bytes. */
#define WQE_COST 4096
/* Beyond this, the copy costs far more than the system call. */
#define LONGEST_IN_BURST 16384

/* The delays run 1, 2, 3, 4, 6, 8, 12... units, and code 0 comes last. */
static __u64 rnr_delay(unsigned int code)
{
	if (code == 1)
		return RNR_UNIT_NS;
	if (!code)
		code = 32;
	return RNR_UNIT_NS * (2 + code % 2) << (code / 2 - 1);
}

void requester_wait_until(struct card *card, struct card_qp *qp, __u64 deadline)
{
	atomic_store(&qp->requester.deadline, deadline);
	if (deadline == CARD_NEVER)
		return;
	atomic_store_explicit(&card_cq(card, qp->config.send_cq)->stalled_qp,
			      qp_index(card, qp) + 1, memory_order_relaxed);
	qp_attend(card, qp);
}

static void wait_for_lock(struct card *card, struct card_qp *qp)
{
	struct card_requester *requester = &qp->requester;
	unsigned int doublings = requester->busy_rounds < BUSY_DOUBLINGS ?
					 requester->busy_rounds :
					 BUSY_DOUBLINGS;

	requester_wait_until(card, qp,
			     card_now() + (BUSY_DELAY_NS << doublings));
	if (requester->busy_rounds < DATAGRAM_PATIENCE)
		requester->busy_rounds++;
}

/* The CQE and its event before this store, for the peer's answer. */
static void end_completing(struct card_qp *qp)
{
	if (atomic_load_explicit(&qp->completing, memory_order_relaxed))
		atomic_store_explicit(&qp->completing, false,
				      memory_order_release);
}

/* Notes the outcome of the oldest WQE, for its CQE. */
static void finish(struct card *card, struct card_qp *qp, __u8 syndrome)
{
	struct card_requester *requester = &qp->requester;
	__u32 state = qp_state(qp);

	if (unlikely(syndrome) && syndrome != MFHCA_SYN_FLUSHED)
		explain_failure(card, qp, syndrome);
	if (unlikely(syndrome) && card->chip->skip_sends)
		card->chip->skip_sends(card, qp);
	requester->syndrome = syndrome;
	order_for_recovery(); /* the outcome, then the mark that it is there */
	requester->finished = requester->done + 1;

	if (!syndrome || syndrome == MFHCA_SYN_FLUSHED)
		return;
	requester->has_culprit = true;
	/* The other transports go on receiving, unless that has failed too. */
	if (is_reliable(qp->config.transport))
		qp_fail(card, qp);
	else if (state != MFHCA_QP_ERROR)
		atomic_compare_exchange_strong(&qp->state, &state,
					       MFHCA_QP_SQE);
}

static bool report(struct card *card, struct card_qp *qp)
{
	struct card_requester *requester = &qp->requester;
	struct card_completion completion = {
		.qp = qp,
		.cq = card_cq(card, qp->config.send_cq),
		.ring = &qp->config.sq,
		.wqe = requester->done,
		.length = requester->length,
		.opcode = requester->opcode,
		.syndrome = requester->syndrome,
		.is_send = true,
	};

	if (unlikely(completion.syndrome == MFHCA_SYN_FLUSHED) &&
	    qp->responder.has_culprit)
		return false;
	if (!staging_catch_up(card, qp) ||
	    !cq_push(card, &completion, &requester->done, requester->finished))
		return false;
	if (unlikely(completion.syndrome))
		requester->has_culprit = false;
	end_completing(qp);
	return true;
}

/* Returns the syndrome of a request that this QP must not send. */
static __u8 check(const struct card_qp *qp, const struct card_request *request)
{
	const struct card_qp_config *config = &qp->config;
	unsigned int allowed = config->may_request;
	__u64 longest = 1ULL << config->log_max_message;

	if (config->transport == MFHCA_UC)
		allowed &= MFHCA_ACCESS_REMOTE_WRITE;
	if (config->transport == MFHCA_UD || config->transport == MFHCA_MLX) {
		allowed = 0;
		longest = 1U << config->log_mtu;
	}
	if (unlikely(access_needed(request->opcode) & ~allowed)) {
		because(request, "this %s QP cannot send one%s",
			name_of(transport_names, config->transport),
			is_reliable(config->transport) ?
				", as its max_rd_atomic is 0" :
				"");
		return MFHCA_SYN_LOCAL_QP_OP;
	}
	if (unlikely(request->data.length > longest))
		because(request, "it has %llu bytes, but %s %llu",
			request->data.length,
			longest == 1U << config->log_mtu ?
				"the MTU is" :
				"a message can have at most",
			longest);
	else if (is_atomic(request->opcode) &&
		 unlikely(request->data.length != sizeof(__u64)))
		because(request, "it has %llu bytes, but an atomic needs 8",
			request->data.length);
	else
		return MFHCA_SYN_NONE;
	return MFHCA_SYN_LOCAL_LENGTH;
}

static struct card_reply transmit(struct card *card, struct card_qp *qp,
				  struct card_request *request,
				  struct card_burst *burst)
{
	const struct card_qp_config *config = &qp->config;
	const struct card_port *port = qp_port(card, qp);
	struct card_message message = {
		.request = request,
		.source = port,
		.sender = qp,
		.burst = burst,
		.source_qpn = config->number,
		.psn = qp->requester.psn,
		.packets = request->data.length ? ((request->data.length - 1) >>
						   config->log_mtu) +
							  1 :
						  1,
		.slid = port->lid,
		.pkey = port->pkeys[config->pkey_index],
		.may_migrate = qp_may_migrate(qp),
		.transport = config->transport,
		.log_mtu = config->log_mtu,
	};
	__u8 syndrome = config->transport == MFHCA_MLX ?
				mlx_unwrap(card, request, &message) :
				MFHCA_SYN_NONE;
	struct card_reply result;

	if (unlikely(syndrome))
		return reply(CARD_NAK, syndrome);
	result = link_send(card->sw, &message);
	if (card->host->serves_guest)
		card->host->budget -= WQE_COST + request->data.length;
	/* A stopped process at one destination must not block the others. */
	if (result.answer == CARD_BUSY && message.transport == MFHCA_UD &&
	    qp->requester.busy_rounds == DATAGRAM_PATIENCE)
		result = unanswered(
			&message,
			"a stopped process is holding up the responder");
	if (result.answer != CARD_BUSY)
		count_traffic(&qp->requester.traffic, CARD_OUT, &message);

	/* Without acknowledgements, only a fault in its own memory shows. */
	if (!is_reliable(config->transport) && result.answer != CARD_BUSY &&
	    !(result.answer == CARD_NAK &&
	      result.detail == MFHCA_SYN_LOCAL_PROTECTION)) {
		if (unlikely(result.answer != CARD_ACK))
			explain_drop(card, &message, result);
		result = reply(CARD_ACK, 0);
	}
	if (unlikely(result.may_migrate))
		path_hear_peer(qp);
	if (result.answer == CARD_ACK)
		qp->requester.psn = (message.psn + message.packets) &
				    MFHCA_NUMBER_MASK;
	return result;
}

static void await_ack(struct card *card, struct card_qp *qp)
{
	__u8 timeout = qp->config.ack_timeout;

	if (!timeout)
		explain_endless_wait(card, qp);
	qp->requester.awaiting_ack = true;
	requester_wait_until(card, qp,
			     timeout ? card_now() + (ACK_TIMEOUT_UNIT_NS
						     << timeout) :
				       CARD_NEVER);
}

/* Reads the oldest WQE, and returns a syndrome. */
static __u8 decode(struct card *card, struct card_qp *qp,
		   struct card_request *request)
{
	request->opcode = 0;
	request->reason = qp->reason;
	qp->reason[0] = '\0';
	buffer_init(&request->data, card);
	return card->chip->read_send(card, qp, request) ?: check(qp, request);
}

static bool suits_burst(const struct card_request *request)
{
	return request->opcode == MFHCA_WQE_WRITE &&
	       request->data.length <= LONGEST_IN_BURST;
}

/* A burst may have to go back, which a chain of WQEs cannot. */
static bool starts_burst(const struct card *card, const struct card_qp *qp,
			 const struct card_request *request)
{
	const struct card_requester *requester = &qp->requester;

	return !request->signaled && suits_burst(request) &&
	       !is_watched(card) && !card->chip->skip_sends &&
	       !requester->burst_failed && !requester->retries_used &&
	       qp_state(qp) == MFHCA_QP_RTS;
}

/*
 * Sends WRITEs up to the first that is signalled, and retires all but the last,
 * for which it answers. The host cannot tell that the copies come at the end.
 * If one fails, they are all sent again singly, to find which.
 */
static OFF_PATH struct card_reply transmit_burst(struct card *card,
						 struct card_qp *qp,
						 struct card_request *request)
{
	struct card_requester *requester = &qp->requester;
	const struct card_traffic traffic = requester->traffic;
	const __u32 first = requester->done, psn = requester->psn;
	struct card_reply result;
	SCRATCH(struct card_burst, burst, 1);

	burst->target = NULL;
	for (;;) {
		result = transmit(card, qp, request, burst);
		if (result.answer != CARD_ACK || request->signaled)
			break;
		if (++requester->done - first == CARD_BATCH ||
		    !card->chip->has_send(card, qp) ||
		    decode(card, qp, request) || !suits_burst(request)) {
			requester->done--;
			request->signaled = false;
			break;
		}
	}
	if (responder_end_burst(burst))
		return result;

	requester->done = first;
	requester->psn = psn;
	requester->traffic = traffic;
	requester->burst_failed = true;
	return reply(CARD_BUSY, 0);
}

static struct card_reply execute(struct card *card, struct card_qp *qp,
				 struct card_request *request)
{
	__u8 syndrome = decode(card, qp, request);
	struct card_reply result;

	if (unlikely(syndrome))
		return reply(CARD_NAK, syndrome);
	if (is_watched(card) && watch_request(card, qp, request, &result))
		return result;
	if (unlikely(is_local(request->opcode)))
		return key_execute(card, qp, request);
	if (starts_burst(card, qp, request))
		return transmit_burst(card, qp, request);
	return transmit(card, qp, request, NULL);
}

/* Counts a timeout. CARD_ACK means that the WQE may be sent again. */
static struct card_reply time_out(struct card *card, struct card_qp *qp)
{
	struct card_requester *requester = &qp->requester;

	if (requester->retries_used < qp->config.retries)
		requester->retries_used++;
	else if (qp->migration != CARD_PATH_ARMED)
		return reply(CARD_NAK, MFHCA_SYN_RETRY_EXCEEDED);
	else if (!path_fail_over(card, qp))
		return reply(CARD_BUSY, 0);
	requester->awaiting_ack = false;
	return reply(CARD_ACK, 0);
}

/* Gives the oldest WQE one try. Returns false if it has to wait for another. */
static bool attempt(struct card *card, struct card_qp *qp)
{
	struct card_requester *requester = &qp->requester;
	SCRATCH(struct card_request, request, 1);
	struct card_reply result = unlikely(requester->awaiting_ack) ?
					   time_out(card, qp) :
					   reply(CARD_ACK, 0);

	if (result.answer == CARD_ACK) {
		result = execute(card, qp, request);
		requester->opcode = request->opcode;
	}
	if (unlikely(result.answer != CARD_ACK))
		end_completing(qp);

	switch (result.answer) {
	case CARD_ACK:
		requester->retries_used = 0;
		requester->rnr_retries_used = 0;
		requester->busy_rounds = 0;
		if (!request->signaled) {
			requester->done++;
			return true;
		}
		requester->length = request->data.length;
		finish(card, qp, MFHCA_SYN_NONE);
		return true;
	case CARD_NAK:
		finish(card, qp, result.detail);
		return true;
	case CARD_NOT_READY:
		count_error(card, CARD_OUT, CARD_ERROR_NOT_READY);
		requester->retries_used = 0;
		if (qp->config.rnr_retries != RNR_RETRY_FOREVER &&
		    requester->rnr_retries_used++ >= qp->config.rnr_retries) {
			finish(card, qp, MFHCA_SYN_RNR_RETRY_EXCEEDED);
			return true;
		}
		explain_long_wait(card, qp);
		requester_wait_until(card, qp,
				     card_now() + rnr_delay(result.detail));
		return false;
	case CARD_HELD:
		return false;
	case CARD_SILENCE:
		await_ack(card, qp);
		return false;
	default:
		wait_for_lock(card, qp);
		return false;
	}
}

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

void requester_end_drain(struct card *card, struct card_qp *qp)
{
	__u32 state = MFHCA_QP_DRAINING;

	if (atomic_compare_exchange_strong(&qp->state, &state, MFHCA_QP_SQD) &&
	    qp->requester.announce_drained)
		qp_raise(card, qp, MFHCA_EVENT_SQ_DRAINED);
}

static bool may_send(enum mfhca_qp_state state)
{
	return state == MFHCA_QP_RTS || state == MFHCA_QP_DRAINING;
}

/* A server that has other guests gives this one's card only so much a turn. */
static bool turn_is_over(struct card *card, struct card_qp *qp)
{
	if (!card->host->serves_guest || card->host->budget > 0)
		return false;
	qp_attend(card, qp);
	return true;
}

/* Returns true if it has emptied the queue. */
bool requester_run_locked(struct card *card, struct card_qp *qp)
{
	struct card_requester *requester = &qp->requester;

	if (qp_state(qp) == MFHCA_QP_RESET || !timer_allows(qp))
		return false;

	/* WQEs that are posted meanwhile bring their own doorbell. */
	for (__u32 left = 1U << qp->config.sq.log_size;
	     left && card->chip->has_send(card, qp); left--) {
		enum mfhca_qp_state state = qp_state(qp);

		if (requester->finished != requester->done + 1) {
			if (state == MFHCA_QP_ERROR || state == MFHCA_QP_SQE)
				finish(card, qp, MFHCA_SYN_FLUSHED);
			else if (!may_send(state) || turn_is_over(card, qp) ||
				 !attempt(card, qp))
				return false;
		}
		if (requester->finished == requester->done + 1 &&
		    !report(card, qp)) {
			wait_for_lock(card, qp);
			return false;
		}
		/* A mark left behind would match again when the count wraps. */
		requester->finished = requester->done;
		if (unlikely(state == MFHCA_QP_DRAINING))
			requester_end_drain(card, qp);
	}
	return true;
}

/* Runs the send queue as far as it can go now. False if it is busy. */
bool requester_run(struct card *card, struct card_qp *qp)
{
	if (!lock_try(&qp->requester.lock, holder_id(card)))
		return false;
	requester_run_locked(card, qp);
	lock_release(&qp->requester.lock);
	return true;
}

void requester_ring(struct card *card, struct card_qp *qp)
{
	stream_end();
	if (is_watched(card) && late_hold(card, qp))
		return;
	if (!requester_run(card, qp))
		qp_attend(card, qp);
}

/* For the holder of both locks, as the QP leaves the reset state. */
void requester_reset(struct card_qp *qp)
{
	size_t kept = sizeof(qp->requester.lock);

	memset((char *)&qp->requester + kept, 0, sizeof(qp->requester) - kept);
	qp->completing = false;
	qp->migration = CARD_PATH_MIGRATED;
	qp->path_moved = false;
}

/* A thread that polls for the completion runs the retry more cheaply. */
void card_progress(struct card *card, __u32 cqn)
{
	struct card_cq *cq = card_cq(card, cqn);
	__u32 stalled =
		atomic_load_explicit(&cq->stalled_qp, memory_order_relaxed);
	struct card_qp *qp;
	__u64 deadline;

	stream_note_empty_poll(cq);
	if (!stalled)
		return;
	qp = card_qp(card, stalled - 1);
	deadline = atomic_load_explicit(&qp->requester.deadline,
					memory_order_relaxed);
	if (!deadline)
		atomic_store_explicit(&cq->stalled_qp, 0, memory_order_relaxed);
	else if (card_now() >= deadline || late_release(qp, deadline))
		requester_run(card, qp);
}

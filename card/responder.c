// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The checks that a message passes on its way into a QP. */
#include <arpa/inet.h>
#include <string.h>

#include "explain.h"
#include "memory.h"

#define PKEY_FULL_MEMBER 0x8000

static bool pkeys_match(__u16 a, __u16 b)
{
	__u16 partition = a & ~PKEY_FULL_MEMBER;

	return partition && partition == (b & ~PKEY_FULL_MEMBER) &&
	       ((a | b) & PKEY_FULL_MEMBER);
}

static bool is_listening(const struct card_qp *qp)
{
	enum mfhca_qp_state state = qp_state(qp);

	return state != MFHCA_QP_RESET && state != MFHCA_QP_INIT &&
	       state != MFHCA_QP_ERROR;
}

static COLD struct card_reply not_listening(const struct card_qp *qp, __u32 qpn,
					    const struct card_message *message)
{
	enum mfhca_qp_state state = qp_state(qp);

	if (state == MFHCA_QP_RESET || qp->config.number != qpn)
		return unanswered(
			message,
			"the responder does not exist, or is in RESET");
	return unanswered(message, "the responder is %sin %s",
			  state == MFHCA_QP_INIT ? "still " : "",
			  name_of(qp_state_names, state));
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
				     const struct card_message *message,
				     struct card_reply result)
{
	if (unlikely(qp->config.remote_qpn != message->source_qpn))
		return unanswered(
			message,
			"the responder answers to its dest_qp_num %#x, not to QP %#x",
			qp->config.remote_qpn, message->source_qpn);
	if (qp->config.path.global &&
	    unlikely(!port_has_gid(message->source, qp->config.path.dgid)))
		return answers_to_other_gid(qp, message);
	return result;
}

/* Every packet but the last must fill the path's MTU exactly. */
static bool fits_mtu(const struct card_qp *qp,
		     const struct card_message *message)
{
	return message->log_mtu == qp->config.log_mtu ||
	       (message->packets == 1 &&
		message->request->data.length <= 1U << qp->config.log_mtu);
}

static __u8 check_request(struct card *card, const struct card_qp *qp,
			  const struct card_message *message)
{
	const struct card_request *request = message->request;

	if (unlikely(!fits_mtu(qp, message)))
		because(request,
			"the requester's path MTU is %u, but the responder's is %u",
			1U << message->log_mtu, 1U << qp->config.log_mtu);
	else if (unlikely(request->opcode == MFHCA_WQE_SEND_INVALIDATE &&
			  !card->chip->invalidates))
		because(request, "the responder's chip cannot invalidate keys");
	else
		return is_watched(card) ? fault_planted(card, qp, message) :
					  MFHCA_SYN_NONE;
	return MFHCA_SYN_REMOTE_INVALID;
}

static struct card_reply accept_connected(struct card *card, struct card_qp *qp,
					  const struct card_message *message)
{
	struct card_responder *responder = &qp->responder;
	__u32 next_psn = (message->psn + message->packets) & MFHCA_NUMBER_MASK;
	/*
	 * UC takes up any PSN at the start of a message. On RC, the answer to a
	 * stray one names a PSN that the requester never sent, and is ignored.
	 */
	bool repeats = is_reliable(message->transport) &&
		       message->psn != responder->psn;
	struct card_reply result;
	__u8 syndrome;

	if (unlikely(qp->config.path.dlid != message->slid))
		return unanswered(
			message,
			"the responder's dlid is %u, but the requester's LID is %u",
			qp->config.path.dlid, message->slid);
	if (unlikely(repeats && next_psn != responder->psn)) {
		count_error(card, CARD_IN, CARD_ERROR_SEQUENCE);
		return unanswered(
			message,
			"its PSN is %#x, but the responder expects %#x; sq_psn must equal the peer's rq_psn",
			message->psn, responder->psn);
	}
	if (unlikely(message->transport == MFHCA_XRC)) {
		result = xrc_select(card, qp, message);
		if (result.answer != CARD_ACK)
			return result;
	}
	if (repeats) {
		if (!responder->established)
			qp_log(card, qp, CARD_EXPLAIN,
			       "its first request, from QP %#x, has PSN %#x and not %#x, so it is taken for a repeat, which succeeds and changes nothing; sq_psn must equal the peer's rq_psn",
			       message->source_qpn, message->psn,
			       responder->psn);
		return rdma_repeat(card, qp, message);
	}

	if (unlikely(!responder->established)) {
		responder->established = true;
		if (qp_state(qp) == MFHCA_QP_RTR)
			qp_raise(card, qp, MFHCA_EVENT_COMM_ESTABLISHED);
	}

	syndrome = check_request(card, qp, message);
	if (unlikely(syndrome))
		result = responder_reject(card, qp, message, syndrome);
	else if (is_send(message->request->opcode))
		result = receive_deliver(card, qp, message);
	else
		result = rdma_serve(card, qp, message);
	if (result.answer == CARD_ACK)
		responder->psn = next_psn;
	return result;
}

/*
 * The entry of the port's P_Key table that lets the message into the QP, or -1.
 * QP0 is in no partition, and QP1 in all of the port's.
 */
int responder_pkey_index(const struct card *card, const struct card_qp *qp,
			 const struct card_message *message)
{
	const __u16 *pkeys = qp_port(card, qp)->pkeys;

	if (qp->config.transport != MFHCA_MLX)
		return pkeys_match(message->pkey,
				   pkeys[qp->config.pkey_index]) ?
			       qp->config.pkey_index :
			       -1;
	for (int i = 0; i < CARD_PKEYS; i++)
		if (message->on_vl15 || pkeys_match(message->pkey, pkeys[i]))
			return i;
	return -1;
}

static struct card_reply accept_datagram(struct card *card, struct card_qp *qp,
					 const struct card_message *message)
{
	__u32 qkey = qp->config.transport == MFHCA_MLX ? MFHCA_QP1_QKEY :
							 qp->config.qkey;

	if (unlikely(message->request->data.length > 1U << qp->config.log_mtu))
		return unanswered(message, "the responder's MTU is %u",
				  1U << qp->config.log_mtu);
	if (message->on_vl15 || message->request->qkey == qkey)
		return receive_deliver(card, qp, message);
	atomic_fetch_add(&qp_port(card, qp)->qkey_violations, 1);
	return unanswered(message,
			  "its Q_Key is %#x, but the responder's is %#x",
			  message->request->qkey, qkey);
}

static struct card_reply accept_locked(struct card *card,
				       struct card_port *port,
				       struct card_qp *qp, __u32 qpn,
				       const struct card_message *message)
{
	const struct card_qp_config *config = &qp->config;
	bool is_special = message->request->remote_qpn <= MFHCA_QP1 &&
			  message->transport == MFHCA_UD;
	struct card_reply result;

	if (unlikely(!is_listening(qp) || config->number != qpn))
		return not_listening(qp, qpn, message);
	if (unlikely(config->transport !=
		     (is_special ? MFHCA_MLX : message->transport)))
		return unanswered(message, "the responder is %s, not %s",
				  name_of(transport_names, config->transport),
				  name_of(transport_names, message->transport));
	if (unlikely(qp_may_migrate(qp)) && message->transport != MFHCA_UD) {
		result.answer = path_follow_peer(card, qp, port, message);
		if (result.answer != CARD_ACK)
			return reply(result.answer, 0);
	}
	if (unlikely(port != qp_port(card, qp)))
		return unanswered(
			message,
			"it arrives at port %td, but the responder is on port %u",
			port - card->state->ports + 1, config->path.port);
	if (responder_pkey_index(card, qp, message) < 0) {
		atomic_fetch_add(&port->pkey_violations, 1);
		return unanswered(
			message,
			"its P_Key %#x does not match the responder's %#x, at index %u",
			message->pkey, port->pkeys[config->pkey_index],
			config->pkey_index);
	}

	if (message->transport == MFHCA_UD)
		result = accept_datagram(card, qp, message);
	else
		result = accept_connected(card, qp, message);
	if (result.answer == CARD_BUSY)
		return result;
	if (unlikely(result.answer == CARD_NOT_READY) &&
	    message->transport != MFHCA_UC)
		count_error(card, CARD_IN,
			    message->transport == MFHCA_UD ?
				    CARD_ERROR_DATAGRAM_DROPPED :
				    CARD_ERROR_NOT_READY);
	count_traffic(&qp->responder.traffic, CARD_IN, message);
	result.may_migrate = qp_may_migrate(qp) &&
			     result.answer != CARD_SILENCE;
	return is_reliable(message->transport) ?
		       send_answer(qp, message, result) :
		       result;
}

static bool join_burst(struct card *card, struct card_qp *qp,
		       struct card_burst *burst)
{
	if (burst->target)
		return burst->target == qp;
	if (!lock_try(&qp->responder.lock, holder_id(card)))
		return false;
	burst->target = qp;
	burst->card = card;
	burst->range = NULL;
	burst->psn = qp->responder.psn;
	burst->traffic = qp->responder.traffic;
	batch_start(&burst->batch, card);
	burst->batch.is_polled = true;
	return true;
}

/* Makes the copies. If one fails, it is as if no request had arrived. */
bool responder_end_burst(struct card_burst *burst)
{
	struct card_responder *responder;
	bool failed;

	if (!burst->target)
		return true;
	responder = &burst->target->responder;
	failed = burst_copy(burst);
	if (failed) {
		responder->psn = burst->psn;
		responder->traffic = burst->traffic;
	}
	lock_release(&responder->lock);
	return !failed;
}

/*
 * On a wire, the acknowledgement of a request comes ahead of the peer's answer.
 * So an answer waits until the request's own completion has been written.
 */
static OFF_PATH bool await_completion(const struct card_qp *qp)
{
	unsigned int attempts = 0;

	while (qp->completing)
		if (!be_patient(&attempts))
			return false;
	return true;
}

struct card_reply responder_accept(struct card *card, struct card_port *port,
				   __u32 qpn,
				   const struct card_message *message)
{
	struct card_reply result;
	struct card_qp *qp;

	/* The management lane is QP0's alone. */
	if (unlikely(message->on_vl15 != (qpn == MFHCA_QP0)))
		return unanswered(message, "QP 0 talks to QP 0 alone");
	if (qpn <= MFHCA_QP1)
		qpn = card->state->special_qps[qpn] +
		      (port - card->state->ports);
	qp = card_qp(card, qpn);

	/* Recovery looks only at the locks of QPs that have been in use. */
	if (unlikely(!is_listening(qp)))
		return not_listening(qp, qpn, message);
	if (takes_receive(message->request->opcode) &&
	    unlikely(qp->completing) && !await_completion(qp))
		return reply(CARD_BUSY, 0);
	if (message->burst ? !join_burst(card, qp, message->burst) :
			     !lock_try(&qp->responder.lock, holder_id(card)))
		return reply(CARD_BUSY, 0);
	if (is_send(message->request->opcode))
		staging_prepare(card, qp);
	result = accept_locked(card, port, qp, qpn, message);
	if (unlikely(result.answer == CARD_SILENCE ||
		     result.answer == CARD_NOT_READY) &&
	    !is_reliable(message->transport) && qp->config.number == qpn)
		explain_discard(card, qp, message, result);
	if (!message->burst)
		lock_release(&qp->responder.lock);
	return result;
}

/*
 * Refuses a request that no receive WQE can take the blame for. That ends a
 * reliable connection, with an event; UC just drops the message.
 */
struct card_reply responder_reject(struct card *card, struct card_qp *qp,
				   const struct card_message *message,
				   __u8 syndrome)
{
	if (!is_reliable(qp->config.transport))
		return reply(CARD_SILENCE, 0);

	explain_arrival(card, qp, message,
			"moves this QP to ERR, and is refused with", syndrome);
	count_error(card, CARD_IN, syndrome);
	qp->last_error = syndrome;
	if (syndrome == MFHCA_SYN_REMOTE_ACCESS)
		atomic_fetch_or(&qp->events, 1U << MFHCA_EVENT_QP_ACCESS_ERROR);
	else if (syndrome == MFHCA_SYN_REMOTE_INVALID)
		atomic_fetch_or(&qp->events,
				1U << MFHCA_EVENT_QP_INVALID_REQUEST);
	else
		atomic_fetch_or(&qp->events, 1U << MFHCA_EVENT_QP_FATAL);
	qp_fail(card, qp);
	return reply(CARD_NAK, syndrome);
}

/* For the holder of both locks, as the QP leaves the reset state. */
void responder_reset(struct card_qp *qp)
{
	size_t kept = sizeof(qp->responder.lock);

	memset((char *)&qp->responder + kept, 0, sizeof(qp->responder) - kept);
	qp->responder.srq = qp->config.srq;
	qp->responder.landed = qp->landed;
}

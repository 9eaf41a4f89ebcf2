// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The checks that a message passes on its way into a QP. */
#include "engine.h"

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

/* Answers go down the responder's own path, which may lead elsewhere. */
static bool answer_arrives(const struct card_qp *qp,
			   const struct card_message *message)
{
	return qp->config.remote_qpn == message->source_qpn &&
	       (!qp->config.path.global ||
		port_has_gid(message->source, qp->config.path.dgid));
}

/* Every packet but the last must fill the path's MTU exactly. */
static bool fits_mtu(const struct card_qp *qp,
		     const struct card_message *message)
{
	return message->log_mtu == qp->config.log_mtu ||
	       (message->packets == 1 &&
		message->request->data.length <= 1U << qp->config.log_mtu);
}

static struct card_reply accept_connected(struct card *card, struct card_qp *qp,
					  const struct card_message *message)
{
	struct card_responder *responder = &qp->responder;
	__u32 next_psn = (message->psn + message->packets) & MFHCA_NUMBER_MASK;
	struct card_reply result;

	if (qp->config.path.dlid != message->source->lid)
		return reply(CARD_SILENCE, 0);
	/*
	 * UC takes up any PSN at the start of a message. On RC, the answer to a
	 * stray one names a PSN that the requester never sent, and is ignored.
	 */
	if (message->transport == MFHCA_RC && message->psn != responder->psn)
		return next_psn == responder->psn ?
			       rdma_repeat(card, qp, message) :
			       reply(CARD_SILENCE, 0);

	if (unlikely(!responder->established)) {
		responder->established = true;
		if (qp_state(qp) == MFHCA_QP_RTR)
			qp_raise(card, qp, MFHCA_EVENT_COMM_ESTABLISHED);
	}

	if (!fits_mtu(qp, message))
		result = responder_reject(card, qp, MFHCA_SYN_REMOTE_INVALID);
	else if (is_send(message->request->opcode))
		result = receive_deliver(card, qp, message);
	else
		result = rdma_serve(card, qp, message);
	if (result.answer == CARD_ACK)
		responder->psn = next_psn;
	return result;
}

static struct card_reply accept_locked(struct card *card,
				       struct card_port *port,
				       struct card_qp *qp, __u32 qpn,
				       const struct card_message *message)
{
	const struct card_qp_config *config = &qp->config;
	struct card_reply result;

	if (!is_listening(qp) || config->number != qpn ||
	    config->transport != message->transport ||
	    port != &card->state->ports[config->path.port - 1])
		return reply(CARD_SILENCE, 0);
	if (!pkeys_match(message->pkey, port->pkeys[config->pkey_index])) {
		atomic_fetch_add(&port->pkey_violations, 1);
		return reply(CARD_SILENCE, 0);
	}

	if (message->transport == MFHCA_UD) {
		if (message->request->qkey == config->qkey)
			return receive_deliver(card, qp, message);
		atomic_fetch_add(&port->qkey_violations, 1);
		return reply(CARD_SILENCE, 0);
	}

	result = accept_connected(card, qp, message);
	if (result.answer != CARD_BUSY && !answer_arrives(qp, message))
		return reply(CARD_SILENCE, 0);
	return result;
}

struct card_reply responder_accept(struct card *card, struct card_port *port,
				   __u32 qpn,
				   const struct card_message *message)
{
	struct card_qp *qp = card_qp(card, qpn);
	struct card_reply result;

	/* Recovery looks only at the locks of QPs that have been in use. */
	if (!is_listening(qp))
		return reply(CARD_SILENCE, 0);
	if (!lock_try(&qp->responder.lock, card->host->id))
		return reply(CARD_BUSY, 0);
	result = accept_locked(card, port, qp, qpn, message);
	lock_release(&qp->responder.lock);
	return result;
}

/*
 * Refuses a request that no receive WQE can take the blame for. That ends an
 * RC connection, with an event; UC just drops the message.
 */
struct card_reply responder_reject(struct card *card, struct card_qp *qp,
				   __u8 syndrome)
{
	if (qp->config.transport != MFHCA_RC)
		return reply(CARD_SILENCE, 0);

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

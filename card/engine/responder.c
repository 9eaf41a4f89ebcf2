// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The responder's steps, which every link runs on a message: find, admit,
 * validate, resolve, place, complete and answer.
 */
#include <string.h>

#include "batch.h"
#include "card/diag/explain.h"
#include "card/diag/read_depth.h"
#include "keys.h"
#include "migration.h"
#include "pending.h"
#include "pkey.h"
#include "rdma.h"
#include "receive.h"
#include "reject.h"
#include "responder.h"
#include "xrc.h"

/* A PSN that is behind by no more than this is a duplicate's. */
#define DUPLICATE_RANGE (1U << 23)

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

struct card_qp *responder_find(struct card *card, const struct card_port *port,
			       __u32 *qpn, const struct card_message *message)
{
	struct card_qp *qp;

	/* The management lane is QP0's alone. */
	if (unlikely(message->on_vl15 != (*qpn == MFHCA_QP0))) {
		because(message, "QP 0 talks to QP 0 alone");
		return NULL;
	}
	if (*qpn <= MFHCA_QP1)
		*qpn = card->state->special_qps[*qpn] +
		       (port - card->state->ports);
	qp = card_qp(card, *qpn);

	/* Recovery looks only at the locks of QPs that have been in use. */
	if (likely(responder_is_listening(qp)))
		return qp;
	not_listening(qp, *qpn, message);
	return NULL;
}

struct card_reply responder_admit(struct card *card, struct card_port *port,
				  struct card_qp *qp, __u32 qpn,
				  const struct card_message *message)
{
	const struct card_qp_config *config = &qp->config;
	bool is_special = message->remote_qpn <= MFHCA_QP1 &&
			  message->transport == MFHCA_UD;
	struct card_reply result;

	if (unlikely(!responder_is_listening(qp) || config->number != qpn))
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
	if (pkey_index_for(card, qp, message) < 0) {
		atomic_fetch_add(&port->pkey_violations, 1);
		return unanswered(
			message,
			"its P_Key %#x does not match the responder's %#x, at index %u",
			message->pkey, port->pkeys[config->pkey_index],
			config->pkey_index);
	}
	return reply(CARD_ACK, 0);
}

/* Every packet but the last must fill the path's MTU exactly. */
static bool fits_mtu(const struct card_qp *qp,
		     const struct card_message *message)
{
	return message->log_mtu == qp->config.log_mtu ||
	       (message->packets == 1 &&
		message->length <= 1U << qp->config.log_mtu);
}

static __u8 check_request(struct card *card, const struct card_qp *qp,
			  const struct card_message *message)
{
	if (unlikely(!fits_mtu(qp, message)))
		because(message,
			"the requester's path MTU is %u, but the responder's is %u",
			1U << message->log_mtu, 1U << qp->config.log_mtu);
	else if (unlikely(message->opcode == MFHCA_WQE_SEND_INVALIDATE &&
			  !card->chip->invalidates))
		because(message, "the responder's chip cannot invalidate keys");
	else if (likely(!message->injected_error))
		return MFHCA_SYN_NONE;
	else
		because(message, "a fault rule fired");
	return message->injected_error ?: MFHCA_SYN_REMOTE_INVALID;
}

COLD struct card_reply responder_refuse_psn(struct card *card,
					    const struct card_qp *qp,
					    const struct card_message *message)
{
	count_error(card, qp, CARD_IN, CARD_ERROR_SEQUENCE);
	return unanswered(
		message,
		"its PSN is %#x, but the responder expects %#x; sq_psn must equal the peer's rq_psn",
		message->psn, qp->responder.psn);
}

const struct card_saved_result *responder_find_saved(
	struct card *card, const struct card_qp *qp,
	const struct card_message *message)
{
	const struct card_responder *responder = &qp->responder;

	for (__u32 age = 1; age <= responder->saved_count &&
			    age <= qp->config.max_dest_rd_atomic;
	     age++) {
		const struct card_saved_result *saved =
			saved_results(card, qp) +
			(responder->next_saved - age) % CARD_MOST_READS;

		/* A READ may come again for only the end of its response. */
		if (saved->opcode == message->opcode &&
		    ((message->psn - saved->psn) & MFHCA_NUMBER_MASK) <
			    saved->packets)
			return saved;
	}
	return NULL;
}

static OFF_PATH void count_result(struct card *card, struct card_qp *qp,
				  const struct card_message *message)
{
	struct card_responder *responder = &qp->responder;

	if (responder->saved_count < CARD_MOST_READS)
		responder->saved_count++;
	responder->reads_are_routine = !watch_read_depth(card, qp, message) &&
				       responder->saved_count ==
					       CARD_MOST_READS;
}

static OFF_PATH struct card_reply check_duplicate(
	struct card *card, struct card_qp *qp,
	const struct card_message *message)
{
	const __u32 behind = (qp->responder.psn - message->psn) &
			     MFHCA_NUMBER_MASK;
	struct card_reply result = reply(CARD_ACK, 0);

	if (behind > DUPLICATE_RANGE ||
	    (expects_response(message->opcode) &&
	     !responder_find_saved(card, qp, message)))
		return responder_refuse_psn(card, qp, message);
	/* Only a READ is executed again, and so needs its SRQ's PD. */
	if (message->transport == MFHCA_XRC &&
	    message->opcode == MFHCA_WQE_READ)
		result = xrc_select(card, qp, message);
	return result.answer == CARD_ACK ? reply(CARD_DUPLICATE, 0) : result;
}

static struct card_reply validate_connected(struct card *card,
					    struct card_qp *qp,
					    const struct card_message *message)
{
	struct card_responder *responder = &qp->responder;
	struct card_reply result;
	__u8 syndrome;

	if (unlikely(qp->config.path.dlid != message->slid))
		return unanswered(
			message,
			"the responder's dlid is %u, but the requester's LID is %u",
			qp->config.path.dlid, message->slid);
	/* UC takes up any PSN at the start of a message. */
	if (unlikely(message->psn != responder->psn) &&
	    is_reliable(message->transport))
		return check_duplicate(card, qp, message);
	if (unlikely(message->transport == MFHCA_XRC)) {
		result = xrc_select(card, qp, message);
		if (result.answer != CARD_ACK)
			return result;
	}
	if (unlikely(!responder->established)) {
		responder->established = true;
		if (qp_state(qp) == MFHCA_QP_RTR)
			qp_raise(card, qp, MFHCA_EVENT_COMM_ESTABLISHED);
	}

	syndrome = check_request(card, qp, message);
	return unlikely(syndrome) ? qp_reject(card, qp, message, syndrome) :
				    reply(CARD_ACK, 0);
}

static struct card_reply validate_datagram(struct card *card,
					   struct card_qp *qp,
					   const struct card_message *message)
{
	__u32 qkey = qp->config.transport == MFHCA_MLX ? MFHCA_QP1_QKEY :
							 qp->config.qkey;

	if (unlikely(message->length > 1U << qp->config.log_mtu))
		return unanswered(message, "the responder's MTU is %u",
				  1U << qp->config.log_mtu);
	if (message->on_vl15 || message->qkey == qkey)
		return reply(CARD_ACK, 0);
	atomic_fetch_add(&qp_port(card, qp)->qkey_violations, 1);
	return unanswered(message,
			  "its Q_Key is %#x, but the responder's is %#x",
			  message->qkey, qkey);
}

struct card_reply responder_validate(struct card *card, struct card_qp *qp,
				     const struct card_message *message)
{
	return message->transport == MFHCA_UD ?
		       validate_datagram(card, qp, message) :
		       validate_connected(card, qp, message);
}

struct card_reply responder_resolve(struct card *card, struct card_qp *qp,
				    const struct card_message *message,
				    struct card_buffer *target)
{
	buffer_init(target, card);
	return is_send(message->opcode) ?
		       receive_resolve(card, qp, message, target) :
		       rdma_resolve(card, qp, message, target);
}

COLD struct card_reply responder_fault(struct card *card, struct card_qp *qp,
				       const struct card_message *message,
				       enum card_fault fault, bool at_responder)
{
	because_of_fault(message, fault, at_responder);
	if (fault == CARD_MEMORY_GONE)
		return reply(CARD_DROPPED, 0);
	if (!at_responder)
		return reply(CARD_NAK, MFHCA_SYN_LOCAL_PROTECTION);
	if (is_send(message->opcode))
		return receive_refuse(card, qp, message,
				      MFHCA_SYN_LOCAL_PROTECTION);
	return qp_reject(card, qp, message,
			 fault & CARD_PAGE_FAULT ? MFHCA_SYN_REMOTE_ACCESS :
						   MFHCA_SYN_REMOTE_OP);
}

struct card_reply responder_place(struct card *card, struct card_qp *qp,
				  const struct card_message *message,
				  const struct card_buffer *target,
				  __u32 offset, const struct card_buffer *data)
{
	struct card_range_lock *lock = NULL;
	enum card_fault fault;

	if (!data->length)
		return reply(CARD_ACK, 0);
	/* An atomic that is made in two steps must not undo a WRITE. */
	if (!is_send(message->opcode)) {
		lock = range_lock(target, false);
		if (unlikely(!lock))
			return reply(CARD_BUSY, 0);
	}
	fault = buffer_place(target, offset, data,
			     message->opcode == MFHCA_WQE_WRITE ?
				     CARD_TO_POLLER :
				     CARD_TO_RESPONDER);
	if (lock)
		range_unlock(card, lock);
	if (likely(!fault))
		return reply(CARD_ACK, 0);
	return responder_fault(card, qp, message, fault,
			       fault & CARD_TARGET_FAULT);
}

static OFF_PATH struct card_reply invalidate(struct card *card,
					     struct card_qp *qp,
					     const struct card_message *message,
					     const struct card_qp *held)
{
	const struct card_reply result =
		key_invalidate_for_peer(card, qp, message, held);

	return result.answer == CARD_NAK ?
		       receive_refuse(card, qp, message,
				      MFHCA_SYN_LOCAL_ACCESS) :
		       result;
}

struct card_reply responder_complete(struct card *card, struct card_qp *qp,
				     const struct card_message *message,
				     __u64 value, const struct card_qp *held)
{
	struct card_reply result = reply(CARD_ACK, 0);

	if (unlikely(message->opcode == MFHCA_WQE_SEND_INVALIDATE))
		result = invalidate(card, qp, message, held);
	if (expects_response(message->opcode)) {
		responder_save_result(card, qp, message, value);
		if (unlikely(!qp->responder.reads_are_routine))
			count_result(card, qp, message);
	} else if (takes_receive(message->opcode) &&
		   result.answer == CARD_ACK) {
		result = receive_complete(card, qp, message);
	}
	if (result.answer == CARD_ACK && message->transport != MFHCA_UD)
		qp->responder.psn = psn_after(message);
	return result;
}

struct card_reply responder_answer(struct card *card, struct card_qp *qp,
				   const struct card_message *message,
				   struct card_reply result)
{
	if (result.answer == CARD_BUSY)
		return result;
	if (unlikely(result.answer == CARD_RNR_NAK) &&
	    message->transport != MFHCA_UC)
		count_error(card, qp, CARD_IN,
			    message->transport == MFHCA_UD ?
				    CARD_ERROR_DATAGRAM_DROPPED :
				    CARD_ERROR_RNR_NAK);
	count_traffic(&qp->responder.traffic, CARD_IN, message);
	result.may_migrate = qp_may_migrate(qp) &&
			     is_reliable(message->transport) &&
			     result.answer != CARD_DROPPED;
	return result;
}

void responder_reset(struct card_qp *qp)
{
	size_t kept = sizeof(qp->responder.lock);

	memset((char *)&qp->responder + kept, 0, sizeof(qp->responder) - kept);
	qp->responder.srq = qp->config.srq;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The steps that this end takes, and what follows if the peer never answers. */
#include <mfhca/hw/packet.h>

#include "format.h"

/* For a message that gets no answer. It is kept for the peer's repeats. */
static void send_last(struct ib_cm_id *id, enum cm_state next)
{
	cm_id_enter(id, next);
	mad_send(&id->last.to, &id->last.mad);
}

static void no_answer(struct mad_request *request)
{
	struct ib_cm_id *id = container_of(request, struct ib_cm_id, last);
	struct ib_cm_event event = { .type = IB_CM_NO_ANSWER };

	if (id->state == CM_DREQ_SENT) {
		event.type = IB_CM_DREQ_NO_ANSWER;
		cm_id_enter(id, CM_TIMEWAIT);
	} else if (id->state == CM_SIDR_REQ_SENT) {
		cm_id_enter(id, CM_IDLE);
	} else {
		/* It may be the peer's answers alone that were lost. */
		ib_cm_send_rej(id, IB_CM_REJ_TIMEOUT, NULL, 0);
	}
	cm_id_notify(id, &event);
}

static void send_until_answered(struct ib_cm_id *id, enum cm_state next)
{
	cm_id_enter(id, next);
	mad_request_start(&id->last, no_answer);
}

/* An id starts at most one exchange with each kind of message. */
static void start_exchange(struct ib_cm_id *id, enum cm_attribute attribute)
{
	id->tid = (u64)attribute << 32 | id->local_id;
}

static void send_req(struct ib_cm_id *id, const struct ib_cm_request *request)
{
	const struct ib_cm_param *param = &request->param;

	id->path = id->last.to.ah;
	id->mtu = request->path.mtu & PATH_VALUE_MASK;
	id->packet_lifetime = request->path.packetlifetime & PATH_VALUE_MASK;
	id->ack_timeout = cm_ack_timeout(
		id->packet_lifetime,
		request->source.device->attrs.local_ca_ack_delay);
	id->local_qpn = param->qp_num & CM_QPN_MASK;
	id->retry_count = min(param->retry_count, CM_MAX_QP_RETRIES);
	if (id->qp_type != IB_QPT_XRC_INI)
		id->responder_resources = param->responder_resources;
	id->last.timeout_ms += 2 * cm_milliseconds(id->packet_lifetime);

	start_exchange(id, CM_ATTR_REQ);
	cm_format_req(&id->last.mad, id, request);
	send_until_answered(id, CM_REQ_SENT);
}

static void send_sidr_req(struct ib_cm_id *id,
			  const struct ib_cm_request *request)
{
	start_exchange(id, CM_ATTR_SIDR_REQ);
	cm_format_sidr_req(&id->last.mad, id, request);
	send_until_answered(id, CM_SIDR_REQ_SENT);
}

struct ib_cm_id *ib_cm_connect(const struct ib_cm_request *request,
			       ib_cm_handler *handler, void *context)
{
	const enum ib_qp_type type = request->qp_type;
	const struct mad_address peer = {
		.device = request->source.device,
		.ah = path_to_ah_attr(&request->source, &request->path),
		.qpn = MFHCA_QP1,
	};
	const bool sidr = type == IB_QPT_UD;
	struct ib_cm_id *id;

	if ((!sidr && type != IB_QPT_RC && type != IB_QPT_UC &&
	     type != IB_QPT_XRC_INI) ||
	    request->param.private_data_len >
		    (sidr ? IB_CM_SIDR_REQ_DATA : IB_CM_REQ_DATA))
		return ERR_PTR(-EINVAL);
	id = cm_id_create(&peer, type);
	if (!id)
		return ERR_PTR(-ENOMEM);
	ib_cm_set_handler(id, handler, context);
	if (request->is_withheld)
		return id;
	id->service_id = request->service_id;
	id->last.timeout_ms = cm_milliseconds(CM_RESPONSE_TIMEOUT);
	id->last.retries = CM_MAX_RETRIES;
	if (sidr)
		send_sidr_req(id, request);
	else
		send_req(id, request);
	return id;
}

bool ib_cm_is_unanswered(const struct ib_cm_id *id)
{
	return (id->state == CM_REQ_SENT && !id->has_had_mra) ||
	       id->state == CM_SIDR_REQ_SENT;
}

struct ib_cm_progress ib_cm_progress(const struct ib_cm_id *id)
{
	return (struct ib_cm_progress){ id->state, id->local_qpn,
					id->remote_qpn };
}

void ib_cm_set_handler(struct ib_cm_id *id, ib_cm_handler *handler,
		       void *context)
{
	id->handler = handler;
	id->context = context;
}

void ib_cm_prepare_mra(struct ib_cm_id *id)
{
	id->sends_mra = true;
}

int ib_cm_send_rep(struct ib_cm_id *id, const struct ib_cm_param *param)
{
	if (id->state != CM_REQ_RECEIVED ||
	    param->private_data_len > IB_CM_REP_DATA)
		return -EINVAL;
	id->local_qpn = param->qp_num & CM_QPN_MASK;
	id->responder_resources = param->responder_resources;
	id->initiator_depth = param->initiator_depth;
	cm_format_rep(&id->last.mad, id, param);
	send_until_answered(id, CM_REP_SENT);
	return 0;
}

int ib_cm_send_rtu(struct ib_cm_id *id)
{
	if (id->state != CM_REP_RECEIVED)
		return -EINVAL;
	cm_format(&id->last.mad, CM_ATTR_RTU, cm_heading_of(id));
	send_last(id, CM_ESTABLISHED);
	return 0;
}

int ib_cm_establish(struct ib_cm_id *id)
{
	if (id->state != CM_REP_SENT)
		return id->state == CM_ESTABLISHED ? -EISCONN : -EINVAL;
	cm_id_enter(id, CM_ESTABLISHED);
	return 0;
}

int ib_cm_send_rej(struct ib_cm_id *id, enum ib_cm_rej_reason reason,
		   const void *data, size_t size)
{
	const __be64 guid = id->last.to.device->node_guid;
	enum cm_subject subject = CM_ABOUT_OTHER;
	struct cm_rej *rej;

	if (id->state == CM_REQ_RECEIVED)
		subject = CM_ABOUT_REQ;
	else if (id->state == CM_REP_RECEIVED)
		subject = CM_ABOUT_REP;
	else if (id->state != CM_REQ_SENT && id->state != CM_REP_SENT)
		return -EINVAL;
	if (size > IB_CM_REJ_DATA)
		return -EINVAL;

	rej = cm_format_rej(&id->last.mad, cm_heading_of(id), subject, reason);
	/* The sender may not know the peer's ID, so the peer goes by this. */
	if (reason == IB_CM_REJ_TIMEOUT) {
		MFHCA_SET(rej, CM_REJ_INFO_LENGTH, sizeof(guid));
		MFHCA_SET64(rej, CM_REJ_INFO, be64_to_cpu(guid));
	}
	if (size)
		memcpy(MFHCA_AT(rej, CM_REJ_PRIVATE_DATA), data, size);
	/* After a REP, the peer's QP may have started to send. */
	send_last(id, id->state == CM_REP_SENT ? CM_TIMEWAIT : CM_IDLE);
	return 0;
}

int ib_cm_send_sidr_rep(struct ib_cm_id *id, enum ib_cm_sidr_status status,
			const struct ib_cm_param *param)
{
	if (id->state != CM_SIDR_REQ_RECEIVED ||
	    param->private_data_len > IB_CM_SIDR_REP_DATA)
		return -EINVAL;
	cm_format_sidr_rep(&id->last.mad, id, status, param);
	send_last(id, CM_IDLE);
	return 0;
}

void ib_cm_disconnect(struct ib_cm_id *id)
{
	if (id->state == CM_ESTABLISHED) {
		start_exchange(id, CM_ATTR_DREQ);
		cm_format_dreq(&id->last.mad, id);
		send_until_answered(id, CM_DREQ_SENT);
	} else if (id->state == CM_DREQ_RECEIVED) {
		cm_format(&id->last.mad, CM_ATTR_DREP, cm_heading_of(id));
		send_last(id, CM_TIMEWAIT);
	}
}

/*
 * Linux sends the DREQ of a destroyed id once. Here it is repeated like any
 * other, so that one loss does not hide a process's death from its peer.
 */
void ib_cm_destroy(struct ib_cm_id *id)
{
	id->handler = NULL;
	cm_id_release_remote_qp(id);
	switch (id->state) {
	case CM_REQ_SENT:
		ib_cm_send_rej(id, IB_CM_REJ_TIMEOUT, NULL, 0);
		break;
	case CM_REQ_RECEIVED:
	case CM_REP_SENT:
	case CM_REP_RECEIVED:
		ib_cm_send_rej(id, IB_CM_REJ_CONSUMER, NULL, 0);
		break;
	case CM_SIDR_REQ_SENT:
		cm_id_enter(id, CM_IDLE);
		break;
	case CM_SIDR_REQ_RECEIVED:
		ib_cm_send_sidr_rep(id, IB_CM_SIDR_REJECT,
				    &(struct ib_cm_param){});
		break;
	default:
		/* An XRC target outlives the process that connected it. */
		if (id->state == CM_ESTABLISHED &&
		    id->qp_type == IB_QPT_XRC_TGT)
			cm_id_enter(id, CM_IDLE);
		ib_cm_disconnect(id);
	}
	cm_id_abandon(id);
}

void ib_cm_discard(struct ib_cm_id *id)
{
	cm_id_free(id);
}

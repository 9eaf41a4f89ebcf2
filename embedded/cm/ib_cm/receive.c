// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * What each message from a peer does. Any may be a repeat, may come late, or
 * may be a stranger's. One that does not fit its id's state changes nothing.
 */
#include "format.h"

static ib_cm_request_handler *request_handler;

/* The two IDs as we see them, and so as an answer has them. */
static struct cm_heading heading_of(const struct mad_receive *received)
{
	const struct cm_any *body = (const void *)received->mad->data;

	return (struct cm_heading){
		.tid = be64_to_cpu(received->mad->mad_hdr.tid),
		.local_id = MFHCA_GET(body, CM_ANY_REMOTE_ID),
		.remote_id = MFHCA_GET(body, CM_ANY_LOCAL_ID),
	};
}

/* An id that has only sent its REQ does not know the peer's ID yet. */
static struct ib_cm_id *addressee(const struct mad_receive *received)
{
	const struct cm_heading heading = heading_of(received);
	struct ib_cm_id *id = cm_id_find(&received->from, heading.local_id);

	if (!id || id->qp_type == IB_QPT_UD)
		return NULL;
	return id->state == CM_REQ_SENT || id->remote_id == heading.remote_id ?
		       id :
		       NULL;
}

static void notify(struct ib_cm_id *id, enum ib_cm_event_type type)
{
	cm_id_notify(id, &(struct ib_cm_event){ .type = type });
}

/* Refuses a REQ or a REP without the help of an id. */
static void reply_rej(const struct mad_receive *received,
		      enum cm_subject subject, enum ib_cm_rej_reason reason)
{
	struct cm_heading heading = heading_of(received);
	struct ib_mad mad;

	if (subject == CM_ABOUT_REQ)
		heading.local_id = 0;
	cm_format_rej(&mad, heading, subject, reason);
	mad_reply(received, &mad);
}

static void reply_mra(const struct mad_receive *received,
		      const struct ib_cm_id *id, enum cm_subject subject)
{
	struct ib_mad mad;

	cm_format_mra(&mad, id, subject);
	mad_reply(received, &mad);
}

/* A repeat may mean that our answer was lost, if we have given one. */
static void repeat_answer(const struct mad_receive *received,
			  const struct ib_cm_id *id, enum cm_attribute answer)
{
	if (id->last.mad.mad_hdr.attr_id == cpu_to_be16(answer))
		mad_reply(received, &id->last.mad);
}

/*
 * A QP is in one connection at a time, so the peer has forgotten any older one.
 * Then that is ended, and the new one is refused as stale.
 */
static bool claim_remote_qp(const struct mad_receive *received,
			    struct ib_cm_id *id, enum cm_subject subject,
			    u64 guid, u32 qpn)
{
	struct ib_cm_id *older = cm_id_claim_remote_qp(id, guid, qpn);

	if (!older)
		return true;
	reply_rej(received, subject, IB_CM_REJ_STALE);
	if (older->state == CM_ESTABLISHED)
		ib_cm_disconnect(older);
	return false;
}

static struct ib_cm_id *create_passive_id(const struct mad_receive *received,
					  const struct ib_cm_request *request)
{
	struct ib_cm_id *id = NULL;

	/* Each request will need an answer, so a flood's go unheard. */
	if (!mad_is_congested(&received->from))
		id = cm_id_create(&received->from, request->qp_type);
	if (!id)
		return NULL;
	id->tid = heading_of(received).tid;
	id->service_id = request->service_id;
	cm_id_add_request(id, heading_of(received).remote_id);
	return id;
}

static void hand_up(const struct mad_receive *received, struct ib_cm_id *id,
		    const struct ib_cm_request *request)
{
	request_handler(id, request,
			cm_id_find_sender(received, id->remote_id));
}

static void take_terms(struct ib_cm_id *id, const struct ib_cm_param *param)
{
	id->responder_resources = param->responder_resources;
	id->initiator_depth = param->initiator_depth;
	id->rnr_retry_count = param->rnr_retry_count;
}

static void req_repeated(const struct mad_receive *received,
			 const struct ib_cm_id *id)
{
	if (id->state == CM_REQ_RECEIVED && id->sends_mra)
		reply_mra(received, id, CM_ABOUT_REQ);
	else if (id->state == CM_REP_SENT)
		repeat_answer(received, id, CM_ATTR_REP);
	else if (id->state == CM_TIMEWAIT)
		reply_rej(received, CM_ABOUT_REQ, IB_CM_REJ_STALE);
	else
		repeat_answer(received, id, CM_ATTR_REJ);
}

static void req_received(const struct mad_receive *received)
{
	const struct cm_req *req = (const void *)received->mad->data;
	struct ib_cm_id *id = cm_id_find_request(
		&received->from, heading_of(received).remote_id, false);
	struct ib_cm_request request;
	int reason;

	if (id) {
		req_repeated(received, id);
		return;
	}
	reason = cm_parse_req(received, &request);
	if (reason) {
		reply_rej(received, CM_ABOUT_REQ, reason);
		return;
	}
	id = create_passive_id(received, &request);
	if (!id)
		return;
	if (!claim_remote_qp(received, id, CM_ABOUT_REQ,
			     MFHCA_GET64(req, CM_REQ_CA_GUID),
			     request.param.qp_num)) {
		cm_id_free(id);
		return;
	}

	take_terms(id, &request.param);
	/* The REQ says how often both QPs retry, and both CMs. */
	id->retry_count = request.param.retry_count;
	id->last.retries = MFHCA_GET(req, CM_REQ_MAX_CM_RETRIES);
	id->last.timeout_ms = cm_milliseconds(
		min_t(u8, MFHCA_GET(req, CM_REQ_LOCAL_CM_TIMEOUT),
		      CM_LONGEST_RESPONSE_TIMEOUT));
	id->path = path_to_ah_attr(&request.source, &request.path);
	id->mtu = MFHCA_GET(req, CM_REQ_MTU);
	id->ack_timeout = min_t(u8, MFHCA_GET(req, CM_REQ_ACK_TIMEOUT),
				CM_LONGEST_ACK_TIMEOUT);
	/* A starting PSN is the one that its sender expects to receive. */
	id->sq_psn = MFHCA_GET(req, CM_REQ_STARTING_PSN);
	cm_id_enter(id, CM_REQ_RECEIVED);
	hand_up(received, id, &request);
}

static void rep_repeated(const struct mad_receive *received,
			 const struct ib_cm_id *id)
{
	if (id->state == CM_REP_RECEIVED && id->sends_mra)
		reply_mra(received, id, CM_ABOUT_REP);
	else if (id->state == CM_ESTABLISHED)
		repeat_answer(received, id, CM_ATTR_RTU);
	else
		repeat_answer(received, id, CM_ATTR_REJ);
}

static void rep_received(const struct mad_receive *received)
{
	const struct cm_rep *rep = (const void *)received->mad->data;
	struct ib_cm_id *id = addressee(received);
	struct ib_cm_event event;

	if (!id)
		return;
	if (id->state != CM_REQ_SENT) {
		rep_repeated(received, id);
		return;
	}
	event = cm_parse_rep(received->mad, id->qp_type);
	if (!claim_remote_qp(received, id, CM_ABOUT_REP,
			     MFHCA_GET64(rep, CM_REP_CA_GUID),
			     event.param.qp_num))
		return;

	take_terms(id, &event.param);
	id->remote_id = heading_of(received).remote_id;
	id->sq_psn = MFHCA_GET(rep, CM_REP_STARTING_PSN);
	id->ack_timeout = cm_ack_timeout(
		id->packet_lifetime,
		min_t(u8, MFHCA_GET(rep, CM_REP_TARGET_ACK_DELAY),
		      CM_LONGEST_ACK_TIMEOUT));
	cm_id_enter(id, CM_REP_RECEIVED);
	cm_id_notify(id, &event);
}

static void rtu_received(const struct mad_receive *received)
{
	struct ib_cm_id *id = addressee(received);

	if (!id || id->state != CM_REP_SENT)
		return;
	cm_id_enter(id, CM_ESTABLISHED);
	notify(id, IB_CM_RTU_RECEIVED);
}

static void mra_received(const struct mad_receive *received)
{
	const struct cm_mra *mra = (const void *)received->mad->data;
	enum cm_subject subject = MFHCA_GET(mra, CM_MRA_SUBJECT);
	u8 service_timeout = min_t(u8, MFHCA_GET(mra, CM_MRA_SERVICE_TIMEOUT),
				   CM_SERVICE_TIMEOUT);
	struct ib_cm_id *id = addressee(received);

	if (id && ((id->state == CM_REQ_SENT && subject == CM_ABOUT_REQ) ||
		   (id->state == CM_REP_SENT && subject == CM_ABOUT_REP))) {
		id->has_had_mra = true;
		mad_request_extend(&id->last,
				   cm_milliseconds(service_timeout) +
					   cm_milliseconds(id->ack_timeout));
	}
}

/* A peer that withdraws its REQ has not learnt our ID. */
static struct ib_cm_id *rejected_id(const struct mad_receive *received)
{
	const struct cm_rej *rej = (const void *)received->mad->data;
	const struct cm_heading heading = heading_of(received);
	struct ib_cm_id *id =
		heading.local_id ? addressee(received) :
				   cm_id_find_request(&received->from,
						      heading.remote_id, false);

	/* A late repeat of our REQ may be refused, to no effect. */
	if (id && id->state != CM_REQ_SENT &&
	    MFHCA_GET(rej, CM_REJ_SUBJECT) == CM_ABOUT_REQ)
		return NULL;
	return id;
}

static void rej_received(const struct mad_receive *received)
{
	const struct ib_cm_event event = cm_parse_rej(received->mad);
	struct ib_cm_id *id = rejected_id(received);

	if (!id)
		return;
	switch (id->state) {
	case CM_REQ_SENT:
	case CM_REQ_RECEIVED:
	case CM_REP_SENT:
		cm_id_enter(id, event.status == IB_CM_REJ_STALE ? CM_TIMEWAIT :
								  CM_IDLE);
		break;
	case CM_REP_RECEIVED:
	case CM_ESTABLISHED:
	case CM_DREQ_SENT:
		cm_id_enter(id, CM_TIMEWAIT);
		break;
	default:
		return;
	}
	cm_id_notify(id, &event);
}

static void dreq_received(const struct mad_receive *received)
{
	const struct cm_dreq *dreq = (const void *)received->mad->data;
	struct ib_cm_id *id = addressee(received);
	struct ib_mad drep;
	bool crossed;

	/* The connection has ended here, and our DREP may have been lost. */
	if (!id || id->state == CM_TIMEWAIT || id->state == CM_IDLE) {
		cm_format(&drep, CM_ATTR_DREP, heading_of(received));
		mad_reply(received, &drep);
		return;
	}
	/* In REP_SENT, the RTU was lost. */
	crossed = id->state == CM_DREQ_SENT;
	if (MFHCA_GET(dreq, CM_DREQ_REMOTE_QPN) != id->local_qpn ||
	    (!crossed && id->state != CM_ESTABLISHED &&
	     id->state != CM_REP_SENT))
		return;

	id->tid = heading_of(received).tid;
	cm_id_enter(id, CM_DREQ_RECEIVED);
	/* Our own DREQ has shown that this end agrees. */
	if (crossed)
		ib_cm_disconnect(id);
	notify(id, IB_CM_DREQ_RECEIVED);
}

static void drep_received(const struct mad_receive *received)
{
	struct ib_cm_id *id = addressee(received);

	if (!id || id->state != CM_DREQ_SENT)
		return;
	cm_id_enter(id, CM_TIMEWAIT);
	notify(id, IB_CM_DREP_RECEIVED);
}

static void sidr_req_received(const struct mad_receive *received)
{
	struct ib_cm_id *id = cm_id_find_request(
		&received->from, heading_of(received).remote_id, true);
	struct ib_cm_request request;

	if (id) {
		repeat_answer(received, id, CM_ATTR_SIDR_REP);
		return;
	}
	cm_parse_sidr_req(received, &request);
	id = create_passive_id(received, &request);
	if (!id)
		return;
	cm_id_enter(id, CM_SIDR_REQ_RECEIVED);
	hand_up(received, id, &request);
}

static void sidr_rep_received(const struct mad_receive *received)
{
	const struct cm_any *body = (const void *)received->mad->data;
	const struct ib_cm_event event = cm_parse_sidr_rep(received->mad);
	struct ib_cm_id *id =
		cm_id_find(&received->from, MFHCA_GET(body, CM_ANY_LOCAL_ID));

	if (!id || id->state != CM_SIDR_REQ_SENT)
		return;
	cm_id_enter(id, CM_IDLE);
	cm_id_notify(id, &event);
}

static void receive(struct mad_agent *unused,
		    const struct mad_receive *received)
{
	static void (*const handlers[])(const struct mad_receive *) = {
		[CM_ATTR_REQ] = req_received,
		[CM_ATTR_MRA] = mra_received,
		[CM_ATTR_REJ] = rej_received,
		[CM_ATTR_REP] = rep_received,
		[CM_ATTR_RTU] = rtu_received,
		[CM_ATTR_DREQ] = dreq_received,
		[CM_ATTR_DREP] = drep_received,
		[CM_ATTR_SIDR_REQ] = sidr_req_received,
		[CM_ATTR_SIDR_REP] = sidr_rep_received,
	};
	u16 attribute = be16_to_cpu(received->mad->mad_hdr.attr_id);

	if (attribute < ARRAY_SIZE(handlers) && handlers[attribute])
		handlers[attribute](received);
}

static struct mad_agent agent = {
	.mgmt_class = IB_MGMT_CLASS_CM,
	.class_version = CM_CLASS_VERSION,
	.methods = { BIT_ULL(IB_MGMT_METHOD_SEND) },
	.receive = receive,
};

void ib_cm_start(ib_cm_request_handler *handler)
{
	request_handler = handler;
	cm_ids_start();
	WARN_ON(mad_register_agent(&agent));
}

void ib_cm_stop(void)
{
	mad_unregister_agent(&agent);
	cm_ids_stop();
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* An id's connection, or its look-up of a datagram service, through the CM. */
#include "internal.h"
#include "ip_header.h"

#define WITHDRAWN \
	"the peer has withdrawn its request, by destroying its id or by ending"

/* Returns 0, or -EINVAL if a message with @room bytes cannot take @size. */
static int check_private_data(size_t size, size_t room)
{
	if (size <= room)
		return 0;
	return cma_refuse(
		EINVAL,
		"private_data_len is %zu, which is %zu over the limit of %zu",
		size, size - room, room);
}

/* The connection is made, but nothing will arrive. */
static void check_qp_number(const struct cma_id *id, const char *call,
			    const struct ib_cm_param *param)
{
	if (!cma_is_datagram(id) && !param->qp_num)
		cma_explain(
			id, CARD_EXPLAIN,
			"%s: id %u gives its peer QP 0: call rdma_create_qp first, or set qp_num",
			call, id->number);
}

static struct cma_event sidr_answered(struct cma_id *id,
				      const struct ib_cm_event *reply)
{
	const struct path_source source = endpoint_source(id->endpoint);
	struct cma_event event = { .type = CMA_EVENT_ESTABLISHED,
				   .param = reply->param };

	if (reply->status != IB_CM_SIDR_SUCCESS) {
		event.type = CMA_EVENT_UNREACHABLE;
		event.status = reply->status;
		cma_explain_rejection(id, reply);
	} else if (id->qkey && id->qkey != reply->param.qkey) {
		event.type = CMA_EVENT_ADDR_ERROR;
		event.status = -EINVAL;
		cma_explain_event(id, event.type, event.status,
				  "its Q_Key is %#x, but that of %s is %#x",
				  id->qkey, ADDRESS_AND_PORT(&id->destination),
				  reply->param.qkey);
	} else {
		id->qkey = reply->param.qkey;
		event.ah_attr = path_to_ah_attr(&source, &id->path);
		return event;
	}
	event.param.qp_num = event.param.qkey = 0;
	return event;
}

void cma_handle_cm_event(void *context, const struct ib_cm_event *cm_event)
{
	struct cma_event event = { .status = cm_event->status,
				   .param = cm_event->param };
	struct cma_id *id = context;

	/* Only a connection that has reported its end reports its timewait. */
	if ((id->state == CMA_DISCONNECTED) !=
	    (cm_event->type == IB_CM_TIMEWAIT_EXIT))
		return;

	switch (cm_event->type) {
	case IB_CM_REP_RECEIVED:
		/* The program has to ready its QP before the RTU can go. */
		ib_cm_prepare_mra(id->cm);
		cma_watch_received_reply(id);
		event.type = CMA_EVENT_CONNECT_RESPONSE;
		break;
	case IB_CM_RTU_RECEIVED:
		cma_start_fault(id);
		event.type = CMA_EVENT_ESTABLISHED;
		break;
	case IB_CM_REJ_RECEIVED:
		cma_explain_rejection(id, cm_event);
		id->is_withdrawn = id->is_unaccepted;
		event.type = CMA_EVENT_REJECTED;
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		event = sidr_answered(id, cm_event);
		break;
	case IB_CM_NO_ANSWER:
		cma_explain_silence(id, "never answered");
		event.type = CMA_EVENT_UNREACHABLE;
		event.status = -ETIMEDOUT;
		break;
	case IB_CM_DREQ_NO_ANSWER:
		event.status = -ETIMEDOUT;
		cma_explain_event(
			id, CMA_EVENT_DISCONNECTED, event.status,
			"%s has not answered with an rdma_disconnect of its own",
			ADDRESS_AND_PORT(&id->destination));
		/* fall through */
	case IB_CM_DREQ_RECEIVED:
	case IB_CM_DREP_RECEIVED:
		id->state = CMA_DISCONNECTED;
		event.type = CMA_EVENT_DISCONNECTED;
		break;
	case IB_CM_TIMEWAIT_EXIT:
		event.type = CMA_EVENT_TIMEWAIT_EXIT;
		break;
	}
	id->handler(id, &event);
}

int cma_connect(struct cma_id *id, const struct ib_cm_param *param)
{
	const size_t header = id->source.family == AF_IB ? 0 : IP_HEADER_SIZE;
	struct ib_cm_request request = {
		.source = endpoint_source(id->endpoint),
		.path = id->path,
		.service_id = cma_service_id(id, &id->destination),
		.qp_type = id->qp_type,
		.param = *param,
	};
	struct ib_cm_id *cm;

	if (id->state != CMA_ROUTE_RESOLVED ||
	    check_private_data(param->private_data_len,
			       (cma_is_datagram(id) ? IB_CM_SIDR_REQ_DATA :
						      IB_CM_REQ_DATA) -
				       header))
		return -EINVAL;
	if (!endpoint_with_gid(&id->path.sgid))
		return cma_refuse(EINVAL,
				  "no port has its path's source GID, %s",
				  IP_TEXT(&id->path.sgid));
	if (header)
		ip_header_write(request.param.private_data, &id->source,
				&id->destination);
	memcpy(request.param.private_data + header, param->private_data,
	       param->private_data_len);
	request.param.private_data_len += header;

	request.is_withheld = cma_choose_fault(id);
	cm = ib_cm_connect(&request, cma_handle_cm_event, id);
	if (PTR_ERR(cm) == -EINVAL)
		return cma_refuse(EINVAL, "a QP of type %u cannot connect",
				  id->qp_type);
	if (IS_ERR(cm))
		return PTR_ERR(cm);
	check_qp_number(id, "rdma_connect", param);
	id->cm = cm;
	id->state = CMA_CONNECTING;
	if (request.is_withheld)
		cma_start_fault(id);
	else
		cma_watch_sent_request(id);
	return 0;
}

/* With an IP address, the port space decides the Q_Key. */
static int answer_sidr(struct cma_id *id, struct ib_cm_param param)
{
	u32 qkey = id->source.family == AF_IB ? param.qkey : 0;

	if (qkey && id->qkey && qkey != id->qkey)
		return cma_refuse(EINVAL,
				  "the Q_Key is %#x, but its QP's is %#x", qkey,
				  id->qkey);
	param.qkey = id->qkey = qkey ?: cma_qkey(id);
	return ib_cm_send_sidr_rep(id->cm, IB_CM_SIDR_SUCCESS, &param);
}

static int send_rep(struct cma_id *id, const struct ib_cm_param *param)
{
	if (id->fault_timer.expired)
		return -EINVAL;
	if (ib_cm_progress(id->cm).state != CM_REQ_RECEIVED ||
	    !cma_choose_fault(id))
		return ib_cm_send_rep(id->cm, param);
	cma_start_fault(id);
	return 0;
}

static int send_rtu(struct cma_id *id)
{
	int err = ib_cm_send_rtu(id->cm);

	if (!err)
		cma_start_fault(id);
	return err;
}

int cma_accept(struct cma_id *id, const struct ib_cm_param *param)
{
	int err;

	if (id->state != CMA_CONNECTING)
		return -EINVAL;
	if (id->is_withdrawn)
		return cma_refuse(EINVAL, WITHDRAWN);
	if (param &&
	    check_private_data(param->private_data_len,
			       cma_is_datagram(id) ? IB_CM_SIDR_REP_DATA :
						     IB_CM_REP_DATA))
		err = -EINVAL;
	else if (cma_is_datagram(id))
		err = answer_sidr(id, param ? *param : (struct ib_cm_param){});
	else
		err = param ? send_rep(id, param) : send_rtu(id);
	if (err)
		cma_reject(id, IB_CM_REJ_CONSUMER, NULL, 0);
	else if (param)
		check_qp_number(id, "rdma_accept", param);
	return err;
}

int cma_reject(struct cma_id *id, enum ib_cm_rej_reason reason,
	       const void *data, u8 size)
{
	struct ib_cm_param param = { .private_data_len = size };

	if (!id->cm ||
	    check_private_data(size, cma_is_datagram(id) ? IB_CM_SIDR_REP_DATA :
							   IB_CM_REJ_DATA))
		return -EINVAL;
	/* No program can know that in time, and this one has its wish. */
	if (id->is_withdrawn)
		return cma_decline(EINVAL, WITHDRAWN);
	if (!cma_is_datagram(id))
		return ib_cm_send_rej(id->cm, reason, data, size);
	if (size)
		memcpy(param.private_data, data, size);
	return ib_cm_send_sidr_rep(id->cm, IB_CM_SIDR_REJECT, &param);
}

/* As on Linux, it succeeds on a listener, and where nothing is left to end. */
int cma_disconnect(struct cma_id *id)
{
	if (id->cm)
		ib_cm_disconnect(id->cm);
	return id->cm || id->state == CMA_LISTENING ? 0 : -EINVAL;
}

/* There is never an alternate path, and so no migration to tell of. */
int cma_notify(struct cma_id *id, enum ib_event_type event)
{
	int err = id->cm && event == IB_EVENT_COMM_EST ?
			  ib_cm_establish(id->cm) :
			  -EINVAL;

	if (err)
		return err;
	cma_report(id, CMA_EVENT_ESTABLISHED, 0);
	cma_start_fault(id);
	return 0;
}

int cma_init_qp_attr(struct cma_id *id, struct ib_qp_attr *attr, int *mask)
{
	int err;

	/* With no peer to tell of, every state gets the attributes of INIT. */
	if (cma_is_datagram(id) || (!id->cm && id->state != CMA_LISTENING)) {
		attr->port_num = id->endpoint->port;
		attr->qkey = cma_is_datagram(id) ? cma_qkey(id) : 0;
		*mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT |
			(cma_is_datagram(id) ? IB_QP_QKEY : IB_QP_ACCESS_FLAGS);
		return 0;
	}
	if (id->is_withdrawn)
		return cma_refuse(EINVAL, WITHDRAWN);
	err = id->cm ? ib_cm_init_qp_attr(id->cm, attr, mask) : -EINVAL;
	if (!err && *mask & IB_QP_TIMEOUT && id->ack_timeout_is_set)
		attr->timeout = id->ack_timeout;
	return err;
}

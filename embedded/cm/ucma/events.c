// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The queue of events on an open file, and the form in which it holds them. */
#include <linux/slab.h>

#include "internal.h"

static void show_readiness(struct ucma_file *file)
{
	file->set_readable(file->cookie, !TAILQ_EMPTY(&file->events));
}

bool event_queue(const struct event *event)
{
	struct ucma_file *file = event->context->file;
	struct event *copy = kmalloc(sizeof(*copy), GFP_KERNEL);

	if (!copy)
		return false;
	*copy = *event;
	TAILQ_INSERT_TAIL(&file->events, copy, link);
	event->context->events_waiting++;
	if (event->request)
		event->request->announcement = copy;
	show_readiness(file);
	return true;
}

struct event *event_take(struct ucma_file *file)
{
	struct event *event = TAILQ_FIRST(&file->events);

	if (event)
		TAILQ_REMOVE(&file->events, event, link);
	show_readiness(file);
	return event;
}

void events_take_out(struct context *context,
		     const struct membership *membership,
		     struct event_queue *taken)
{
	struct ucma_file *file = context->file;
	struct event *event, *next;

	TAILQ_INIT(taken);
	for (event = TAILQ_FIRST(&file->events); event; event = next) {
		next = TAILQ_NEXT(event, link);
		if (event->context != context ||
		    (membership && event->membership != membership))
			continue;
		TAILQ_REMOVE(&file->events, event, link);
		TAILQ_INSERT_TAIL(taken, event, link);
	}
	if (!TAILQ_EMPTY(taken))
		show_readiness(file);
}

void events_withdraw(struct context *request)
{
	struct event *event = request->announcement;
	struct context *listener = event->context;

	TAILQ_REMOVE(&listener->file->events, event, link);
	listener->events_waiting--;
	listener->backlog++;
	kfree(event);
	show_readiness(listener->file);
}

void events_move(struct context *context, struct ucma_file *to)
{
	struct event_queue taken;

	events_take_out(context, NULL, &taken);
	if (TAILQ_EMPTY(&taken))
		return;
	TAILQ_CONCAT(&to->events, &taken, link);
	show_readiness(to);
}

struct ib_uverbs_ah_attr ah_attr_marshal(const struct rdma_ah_attr *from)
{
	struct ib_uverbs_ah_attr to = {
		.port_num = from->port_num,
		.dlid = from->ib.dlid,
		.sl = from->sl,
		.static_rate = from->static_rate,
		.is_global = !!(from->ah_flags & IB_AH_GRH),
		.grh = { .sgid_index = from->grh.sgid_index,
			 .flow_label = from->grh.flow_label,
			 .hop_limit = from->grh.hop_limit,
			 .traffic_class = from->grh.traffic_class },
	};

	memcpy(to.grh.dgid, &from->grh.dgid, sizeof(to.grh.dgid));
	return to;
}

void event_marshal(const struct cma_id *id, const struct cma_event *from,
		   struct rdma_ucm_event_resp *to)
{
	const struct ib_cm_param *param = &from->param;
	u8 *data = to->param.conn.private_data;

	to->event = from->type;
	to->status = from->status;
	to->ece = (struct rdma_ucm_ece){ param->ece_vendor_id,
					 param->ece_attr_mod };
	if (cma_is_datagram(id)) {
		to->param.ud = (struct rdma_ucm_ud_param){
			.qp_num = param->qp_num,
			.qkey = param->qkey,
			.ah_attr = ah_attr_marshal(&from->ah_attr),
			.private_data_len = param->private_data_len,
		};
		data = to->param.ud.private_data;
	} else {
		to->param.conn = (struct rdma_ucm_conn_param){
			.qp_num = param->qp_num,
			.srq = param->srq,
			.responder_resources = param->responder_resources,
			.initiator_depth = param->initiator_depth,
			.flow_control = param->flow_control,
			.retry_count = param->retry_count,
			.rnr_retry_count = param->rnr_retry_count,
			.private_data_len = param->private_data_len,
		};
	}
	memcpy(data, param->private_data, param->private_data_len);
}

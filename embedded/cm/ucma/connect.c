// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The commands that make and end connections. */
#include "internal.h"

#define LARGEST_BACKLOG 1024

int ucma_listen(struct command *command)
{
	const struct rdma_ucm_listen *request = command->request;
	struct context *context = command->context;
	const u32 before = context->backlog;
	int err;

	/* A request that is being held comes inside the call. */
	context->backlog =
		min(request->backlog ?: LARGEST_BACKLOG, LARGEST_BACKLOG);
	err = cma_listen(command->id);
	if (err)
		context->backlog = before;
	return err;
}

static struct ib_cm_param unmarshal(const struct rdma_ucm_conn_param *from,
				    const struct rdma_ucm_ece *ece)
{
	struct ib_cm_param to = {
		.qp_num = from->qp_num,
		.qkey = from->qkey,
		.responder_resources = from->responder_resources,
		.initiator_depth = from->initiator_depth,
		.retry_count = from->retry_count,
		.rnr_retry_count = from->rnr_retry_count,
		.flow_control = from->flow_control & 1,
		.srq = from->srq,
		.ece_vendor_id = ece->vendor_id,
		.ece_attr_mod = ece->attr_mod,
		.private_data_len = from->private_data_len,
	};

	memcpy(to.private_data, from->private_data, from->private_data_len);
	return to;
}

int ucma_connect(struct command *command)
{
	const struct rdma_ucm_connect *request = command->request;
	const struct ib_cm_param param =
		unmarshal(&request->conn_param, &request->ece);

	return request->conn_param.valid ?
		       cma_connect(command->id, &param) :
		       cma_refuse(EINVAL, "it has no parameters");
}

int ucma_accept(struct command *command)
{
	const struct rdma_ucm_accept *request = command->request;
	const struct ib_cm_param param =
		unmarshal(&request->conn_param, &request->ece);
	int err;

	if (!request->conn_param.valid)
		return cma_accept(command->id, NULL);
	err = cma_accept(command->id, &param);
	if (err)
		return err;
	command->context->uid = request->uid;
	command->id->is_unaccepted = false;
	return 0;
}

int ucma_reject(struct command *command)
{
	const struct rdma_ucm_reject *request = command->request;
	u8 reason = request->reason ?: IB_CM_REJ_CONSUMER;

	if (reason != IB_CM_REJ_CONSUMER && reason != IB_CM_REJ_VENDOR_OPTION)
		return cma_refuse(EINVAL, "a program cannot give reason %u",
				  reason);
	return cma_reject(command->id, reason, request->private_data,
			  request->private_data_len);
}

int ucma_disconnect(struct command *command)
{
	return cma_disconnect(command->id);
}

int ucma_notify(struct command *command)
{
	const struct rdma_ucm_notify *request = command->request;

	return cma_notify(command->id, request->event);
}

int ucma_init_qp_attr(struct command *command)
{
	const struct rdma_ucm_init_qp_attr *request = command->request;
	struct ib_qp_attr attr = { .qp_state = request->qp_state };
	struct ib_uverbs_qp_attr *response;
	int mask, err;

	if (request->qp_state > IB_QPS_ERR)
		return cma_refuse(EINVAL, "%u is no state of a QP",
				  request->qp_state);
	err = cma_init_qp_attr(command->id, &attr, &mask);
	if (err)
		return err;
	response = respond(command, sizeof(*response));
	*response = (struct ib_uverbs_qp_attr){
		.qp_attr_mask = mask,
		.qp_state = attr.qp_state,
		.port_num = attr.port_num,
		.qkey = attr.qkey,
		.qp_access_flags = attr.qp_access_flags,
		.ah_attr = ah_attr_marshal(&attr.ah_attr),
		.path_mtu = attr.path_mtu,
		.dest_qp_num = attr.dest_qp_num,
		.rq_psn = attr.rq_psn,
		.sq_psn = attr.sq_psn,
		.max_rd_atomic = attr.max_rd_atomic,
		.max_dest_rd_atomic = attr.max_dest_rd_atomic,
		.timeout = attr.timeout,
		.retry_cnt = attr.retry_cnt,
		.rnr_retry = attr.rnr_retry,
	};
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Queue pairs. */
#include <linux/sched.h>

#include "uobject.h"

#define CONTROLLED_QKEY 0x80000000

/* The commands and the driver's structures name these alike. */
#define COPY_CAPS(to, from)                                      \
	do {                                                     \
		(to)->max_send_wr = (from)->max_send_wr;         \
		(to)->max_recv_wr = (from)->max_recv_wr;         \
		(to)->max_send_sge = (from)->max_send_sge;       \
		(to)->max_recv_sge = (from)->max_recv_sge;       \
		(to)->max_inline_data = (from)->max_inline_data; \
	} while (0)

#define QP_ATTRIBUTES                                                          \
	SAME(qp_state), SAME(cur_qp_state), SAME(qp_access_flags),             \
		SAME(port_num), SAME(pkey_index), SAME(qkey),                  \
		SAME(dest_qp_num), SAME(path_mtu), SAME(sq_psn), SAME(rq_psn), \
		SAME(timeout), SAME(retry_cnt), SAME(rnr_retry),               \
		SAME(min_rnr_timer), SAME(max_rd_atomic),                      \
		SAME(max_dest_rd_atomic), SAME(path_mig_state),                \
		SAME(alt_port_num), SAME(alt_pkey_index), SAME(alt_timeout)

static void count_uses(struct ib_qp *qp, int change)
{
	atomic_add_return(change, &qp->pd->usecnt);
	atomic_add_return(change, &qp->send_cq->usecnt);
	if (qp->recv_cq)
		atomic_add_return(change, &qp->recv_cq->usecnt);
	if (qp->srq)
		atomic_add_return(change, &qp->srq->usecnt);
}

static int find_receiving_side(struct uverbs_file *file,
			       const struct ib_uverbs_ex_create_qp *request,
			       struct ib_qp_init_attr *init)
{
	if (init->qp_type == IB_QPT_XRC_INI) {
		init->cap.max_recv_wr = init->cap.max_recv_sge = 0;
		return 0;
	}
	if (request->is_srq) {
		init->srq =
			uobject_find(file, UOBJECT_SRQ, request->srq_handle);
		if (IS_ERR(init->srq))
			return PTR_ERR(init->srq);
		if (init->srq->srq_type == IB_SRQT_XRC)
			return refuse(EINVAL,
				      "ibv_create_qp: SRQ %#x is for XRC alone",
				      embedded_srqn(init->srq));
	}
	init->recv_cq = uobject_find(file, UOBJECT_CQ, request->recv_cq_handle);
	return PTR_ERR_OR_ZERO(init->recv_cq);
}

/* For every type but XRC's target, which has no queue and no one owner. */
static int start_own_qp(struct uverbs_command *command, struct ib_qp *qp,
			const struct ib_uverbs_ex_create_qp *request,
			struct ib_qp_init_attr *init)
{
	struct uverbs_file *file = command->file;
	int err;

	qp->pd = uobject_find(file, UOBJECT_PD, request->pd_handle);
	init->send_cq = uobject_find(file, UOBJECT_CQ, request->send_cq_handle);
	if (IS_ERR(qp->pd))
		return PTR_ERR(qp->pd);
	err = PTR_ERR_OR_ZERO(init->send_cq) ?:
		      find_receiving_side(file, request, init);
	if (err)
		return err;
	qp->send_cq = init->send_cq;
	qp->recv_cq = init->recv_cq;
	qp->srq = init->srq;
	qp->event_handler = init->event_handler;
	qp->qp_context = qp->uobject = init->qp_context;
	err = qp->device->ops.create_qp(qp, init, command->udata);
	if (!err)
		count_uses(qp, 1);
	return err;
}

static int start_qp(struct uverbs_command *command, struct ib_uobject *uobject,
		    struct ib_qp *qp,
		    const struct ib_uverbs_ex_create_qp *request)
{
	struct ib_uverbs_create_qp_resp *response = command->response;
	struct ib_qp_init_attr init = {
		.qp_type = request->qp_type,
		.sq_sig_type = request->sq_sig_all ? IB_SIGNAL_ALL_WR :
						     IB_SIGNAL_REQ_WR,
		.create_flags = request->create_flags,
		.event_handler = uobject_event,
		.qp_context = uobject,
	};
	int err;

	COPY_CAPS(&init.cap, request);
	qp->device = command->device;
	qp->qp_type = init.qp_type;
	if (init.qp_type == IB_QPT_XRC_TGT) {
		init.xrcd = xrc_enter_domain(uobject, request->pd_handle);
		err = PTR_ERR_OR_ZERO(init.xrcd) ?:
			      xrc_create_target(uobject, qp, &init);
	} else {
		err = start_own_qp(command, qp, request, &init);
	}
	if (err)
		return err;
	response->qpn = qp->qp_num;
	COPY_CAPS(response, &init.cap);
	return 0;
}

static int create_qp(struct uverbs_command *command,
		     const struct ib_uverbs_ex_create_qp *request)
{
	struct ib_uverbs_create_qp_resp *response = command->response;
	struct ib_uobject *uobject =
		uobject_new(command->file, UOBJECT_QP, request->user_handle);
	struct ib_qp *qp = rdma_zalloc_drv_obj(command->device, ib_qp);
	int err = uobject && qp ? start_qp(command, uobject, qp, request) :
				  -ENOMEM;

	return uobject_finish(uobject, qp, err, &response->qp_handle);
}

int uverbs_create_qp(struct uverbs_command *command)
{
	const struct ib_uverbs_create_qp *from = command->request;
	struct ib_uverbs_ex_create_qp request = {
		SAME(user_handle),    SAME(pd_handle),	SAME(send_cq_handle),
		SAME(recv_cq_handle), SAME(srq_handle), SAME(sq_sig_all),
		SAME(qp_type),	      SAME(is_srq)
	};

	COPY_CAPS(&request, from);
	return create_qp(command, &request);
}

int uverbs_ex_create_qp(struct uverbs_command *command)
{
	const struct ib_uverbs_ex_create_qp *request = command->request;
	struct ib_uverbs_ex_create_qp_resp *response = command->response;

	/* The mask could only name an indirection table, and there is none. */
	if (request->comp_mask || request->reserved)
		return -EINVAL;
	response->response_length = command->response_length;
	return create_qp(command, request);
}

static struct rdma_ah_attr path_from_user(const struct ib_uverbs_qp_dest *from)
{
	struct rdma_ah_attr path = {
		.type = RDMA_AH_ATTR_TYPE_IB,
		.ib = { SAME(dlid), SAME(src_path_bits) },
		SAME(port_num),
		SAME(sl),
		SAME(static_rate),
	};

	if (from->is_global) {
		path.ah_flags = IB_AH_GRH;
		path.grh = (struct ib_global_route){ SAME(flow_label),
						     SAME(sgid_index),
						     SAME(hop_limit),
						     SAME(traffic_class) };
		memcpy(path.grh.dgid.raw, from->dgid, sizeof(from->dgid));
	}
	return path;
}

static struct ib_uverbs_qp_dest path_to_user(const struct rdma_ah_attr *path)
{
	const struct ib_global_route *from = &path->grh;
	struct ib_uverbs_qp_dest user = {
		.dlid = path->ib.dlid,
		.src_path_bits = path->ib.src_path_bits,
		.port_num = path->port_num,
		.sl = path->sl,
		.static_rate = path->static_rate,
		.is_global = !!(path->ah_flags & IB_AH_GRH),
		SAME(flow_label),
		SAME(sgid_index),
		SAME(hop_limit),
		SAME(traffic_class),
	};

	memcpy(user.dgid, from->dgid.raw, sizeof(user.dgid));
	return user;
}

#define REFUSE_CHANGE(error, format, ...)                           \
	refuse(error, "ibv_modify_qp: QP %#x: " format, qp->qp_num, \
	       ##__VA_ARGS__)

/* A path names a port too, which must be the one that the QP is to use. */
static int check_ports(const struct ib_qp *qp, struct ib_qp_attr *attr,
		       int *mask)
{
	bool connects = (*mask & IB_QP_STATE) && attr->qp_state == IB_QPS_RTR;
	u32 port;

	/* Linux takes a new path for a change of port, which UC lacks. */
	if ((*mask & IB_QP_AV) && !connects && qp->qp_type == IB_QPT_UC)
		return REFUSE_CHANGE(
			EINVAL,
			"a UC QP takes IBV_QP_AV only on its way to RTR");
	if ((*mask & IB_QP_AV) && !connects && !(*mask & IB_QP_PORT) &&
	    attr->ah_attr.port_num != qp->port) {
		*mask |= IB_QP_PORT;
		attr->port_num = attr->ah_attr.port_num;
	}
	port = *mask & IB_QP_PORT ? attr->port_num : qp->port;
	if (lacks_second_port("ibv_modify_qp", qp->device, port) ||
	    ((*mask & IB_QP_ALT_PATH) &&
	     lacks_second_port("ibv_modify_qp", qp->device,
			       attr->alt_port_num)))
		return -EINVAL;
	if ((*mask & IB_QP_PORT) && !rdma_is_port_valid(qp->device, port))
		return REFUSE_CHANGE(
			EINVAL, "port_num is %u, but the ports are 1 to %u",
			port, qp->device->phys_port_cnt);
	if ((*mask & IB_QP_AV) && attr->ah_attr.port_num != port)
		return REFUSE_CHANGE(
			EINVAL,
			"ah_attr.port_num is %u, but the QP's port is %u",
			attr->ah_attr.port_num, port);
	if ((*mask & IB_QP_ALT_PATH) &&
	    (!rdma_is_port_valid(qp->device, attr->alt_port_num) ||
	     attr->alt_ah_attr.port_num != attr->alt_port_num))
		return REFUSE_CHANGE(
			EINVAL,
			"alt_port_num is %u and alt_ah_attr.port_num %u, but both must name one port",
			attr->alt_port_num, attr->alt_ah_attr.port_num);
	return 0;
}

/* RoCE goes by GIDs, and has no alternate paths. */
static int resolve_paths(const struct ib_qp *qp, struct ib_qp_attr *attr,
			 int mask)
{
	char verb[sizeof("ibv_modify_qp: QP 0xffffffff")];

	if ((mask & IB_QP_ALT_PATH) &&
	    rdma_protocol_roce(qp->device, attr->alt_port_num))
		return REFUSE_CHANGE(EINVAL,
				     "an Ethernet port has no alternate paths");
	if (!(mask & IB_QP_AV))
		return 0;
	snprintf(verb, sizeof(verb), "ibv_modify_qp: QP %#x", qp->qp_num);
	return uverbs_resolve_path(qp->device, &attr->ah_attr, verb);
}

/* Programs give both ends of XRC the masks of RC, and Linux lets them. */
static int ignored_attributes(const struct ib_qp *qp)
{
	if (qp->qp_type == IB_QPT_XRC_INI)
		return IB_QP_MIN_RNR_TIMER | IB_QP_MAX_DEST_RD_ATOMIC;
	if (qp->qp_type == IB_QPT_XRC_TGT)
		return IB_QP_RNR_RETRY | IB_QP_RETRY_CNT |
		       IB_QP_MAX_QP_RD_ATOMIC;
	return 0;
}

int uverbs_modify_qp(struct uverbs_command *command)
{
	const struct ib_uverbs_modify_qp *from = command->request;
	struct ib_qp *qp =
		uobject_find(command->file, UOBJECT_QP, from->qp_handle);
	struct ib_qp_attr attr = {
		.ah_attr = path_from_user(&from->dest),
		.alt_ah_attr = path_from_user(&from->alt_dest),
		SAME(en_sqd_async_notify),
		QP_ATTRIBUTES,
	};
	int mask = from->attr_mask;
	int err;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	embedded_changing_qpn = qp->qp_num;
	mask &= ~ignored_attributes(qp);
	if ((mask & IB_QP_QKEY) && (attr.qkey & CONTROLLED_QKEY) &&
	    !capable(CAP_NET_RAW))
		return REFUSE_CHANGE(
			EPERM,
			"Q_Key %#x has its top bit set, which needs CAP_NET_RAW",
			attr.qkey);
	err = check_ports(qp, &attr, &mask);
	err = err ?: resolve_paths(qp, &attr, mask);
	err = err ?: qp->device->ops.modify_qp(qp, &attr, mask, command->udata);
	if (!err && (mask & IB_QP_PORT))
		qp->port = attr.port_num;
	return err;
}

int uverbs_query_qp(struct uverbs_command *command)
{
	const struct ib_uverbs_query_qp *request = command->request;
	struct ib_uverbs_query_qp_resp *response = command->response;
	struct ib_qp *qp =
		uobject_find(command->file, UOBJECT_QP, request->qp_handle);
	struct ib_qp_attr *from = &(struct ib_qp_attr){};
	struct ib_qp_init_attr init = {};
	int err;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	err = qp->device->ops.query_qp(qp, from, request->attr_mask, &init);
	if (err)
		return err;
	*response = (struct ib_uverbs_query_qp_resp){
		.dest = path_to_user(&from->ah_attr),
		.alt_dest = path_to_user(&from->alt_ah_attr),
		.sq_sig_all = init.sq_sig_type == IB_SIGNAL_ALL_WR,
		SAME(sq_draining),
		QP_ATTRIBUTES,
	};
	COPY_CAPS(response, &init.cap);
	return 0;
}

int uverbs_end_qp(struct ib_uobject *uobject, struct ib_udata *udata)
{
	struct ib_qp *qp = uobject->object;
	int err;

	if (qp->qp_type == IB_QPT_XRC_TGT) {
		xrc_close_target(uobject);
		return 0;
	}
	err = uobject->groups ? -EBUSY : qp->device->ops.destroy_qp(qp, udata);
	if (err)
		return err;
	count_uses(qp, -1);
	kfree(qp);
	return 0;
}

int uverbs_destroy_qp(struct uverbs_command *command)
{
	const struct ib_uverbs_destroy_qp *request = command->request;
	struct ib_uverbs_destroy_qp_resp *response = command->response;
	struct ib_uobject last = {};
	int err =
		uobject_destroy(command, UOBJECT_QP, request->qp_handle, &last);

	response->events_reported = last.async_events;
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The QP attributes that follow from what the two ends have agreed. */
#include "id.h"

static int flush_access(const struct ib_device *device)
{
	return device->attrs.device_cap_flags & IB_DEVICE_FLUSH_GLOBAL ?
		       IB_ACCESS_FLUSH_GLOBAL | IB_ACCESS_FLUSH_PERSISTENT :
		       0;
}

/* The default partition has index 0. */
static int fill_init(const struct ib_cm_id *id, struct ib_qp_attr *attr)
{
	attr->port_num = id->path.port_num;
	attr->qp_access_flags = IB_ACCESS_REMOTE_WRITE;
	if (id->responder_resources)
		attr->qp_access_flags |= IB_ACCESS_REMOTE_READ |
					 IB_ACCESS_REMOTE_ATOMIC |
					 flush_access(id->last.to.device);
	return IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS;
}

static int fill_rtr(const struct ib_cm_id *id, struct ib_qp_attr *attr)
{
	int mask = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN;

	attr->ah_attr = id->path;
	attr->path_mtu = id->mtu;
	attr->dest_qp_num = id->remote_qpn;
	attr->rq_psn = id->rq_psn;
	if (id->qp_type != IB_QPT_RC && id->qp_type != IB_QPT_XRC_TGT)
		return mask;
	attr->max_dest_rd_atomic = id->responder_resources;
	return mask | IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER;
}

static int fill_rts(const struct ib_cm_id *id, struct ib_qp_attr *attr)
{
	attr->sq_psn = id->sq_psn;
	if (id->qp_type == IB_QPT_UC)
		return IB_QP_SQ_PSN;
	attr->timeout = id->ack_timeout;
	if (id->qp_type == IB_QPT_XRC_TGT)
		return IB_QP_SQ_PSN | IB_QP_TIMEOUT;
	attr->retry_cnt = id->retry_count;
	attr->rnr_retry = id->rnr_retry_count;
	attr->max_rd_atomic = id->initiator_depth;
	return IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
	       IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC;
}

int ib_cm_init_qp_attr(const struct ib_cm_id *id, struct ib_qp_attr *attr,
		       int *mask)
{
	bool under_way = id->state >= CM_REQ_SENT &&
			 id->state <= CM_ESTABLISHED;
	bool peer_known = under_way && id->state != CM_REQ_SENT;

	if (attr->qp_state == IB_QPS_INIT && under_way)
		*mask = IB_QP_STATE | fill_init(id, attr);
	else if (attr->qp_state == IB_QPS_RTR && peer_known)
		*mask = IB_QP_STATE | fill_rtr(id, attr);
	else if (attr->qp_state == IB_QPS_RTS && peer_known)
		*mask = IB_QP_STATE | fill_rts(id, attr);
	else
		return -EINVAL;
	return 0;
}

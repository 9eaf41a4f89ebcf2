// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What the two ends agree on, and the QP attributes that follow from it. */
#include <stdlib.h>

#include "cm.h"

#define MOST_RETRIES	7
#define LONGEST_TIMEOUT 31

struct rdma_ucm_conn_param offer_as_received(
	const struct rdma_ucm_conn_param *offer)
{
	return (struct rdma_ucm_conn_param){
		.qp_num = offer->qp_num & QPN_MASK,
		.srq = !!offer->srq,
		/* What one end may ask, the other must answer. */
		.responder_resources = offer->initiator_depth,
		.initiator_depth = offer->responder_resources,
		.flow_control = offer->flow_control & 1,
		.retry_count = min(offer->retry_count, MOST_RETRIES),
		.rnr_retry_count = min(offer->rnr_retry_count, MOST_RETRIES),
	};
}

/* The way there and back, and the peer's delay. All are logarithms. */
static u8 ack_timeout(const struct cm_id *peer)
{
	int travel = (peer->path.packetlifetime & PATH_VALUE_MASK) + 1;
	int delay = peer->endpoint->device->attrs.local_ca_ack_delay;

	return min(max(travel, delay) + (abs(travel - delay) <= 1),
		   LONGEST_TIMEOUT);
}

struct terms terms_from(const struct cm_id *peer,
			const struct rdma_ucm_conn_param *offer)
{
	struct rdma_ucm_conn_param received = offer_as_received(offer);

	return (struct terms){
		.peer_device = peer->endpoint->device,
		.peer_qpn = received.qp_num,
		.peer_psn = peer->psn,
		.responder_resources = received.responder_resources,
		.initiator_depth = received.initiator_depth,
		.retry_count = received.retry_count,
		.rnr_retry_count = received.rnr_retry_count,
		.ack_timeout = ack_timeout(peer),
	};
}

/* The default partition has index 0. */
static void fill_init(struct cm_id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT;
	attr->port_num = id->endpoint->port;
	if (is_datagram(id)) {
		attr->qp_attr_mask |= IB_QP_QKEY;
		attr->qkey = id_qkey(id);
		return;
	}
	attr->qp_attr_mask |= IB_QP_ACCESS_FLAGS;
	if (id->link == LINK_NONE)
		return;
	attr->qp_access_flags = IB_ACCESS_REMOTE_WRITE;
	if (id->terms.responder_resources)
		attr->qp_access_flags |= IB_ACCESS_REMOTE_READ |
					 IB_ACCESS_REMOTE_ATOMIC;
}

static void fill_rtr(const struct cm_id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask = IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU |
			     IB_QP_DEST_QPN | IB_QP_RQ_PSN;
	attr->ah_attr = path_vector(id->endpoint, &id->path);
	attr->path_mtu = id->path.mtu & PATH_VALUE_MASK;
	attr->dest_qp_num = id->terms.peer_qpn;
	attr->rq_psn = id->psn;
	if (id->qp_type == IB_QPT_RC || id->qp_type == IB_UVERBS_QPT_XRC_TGT) {
		attr->qp_attr_mask |= IB_QP_MAX_DEST_RD_ATOMIC |
				      IB_QP_MIN_RNR_TIMER;
		attr->max_dest_rd_atomic = id->terms.responder_resources;
	}
}

static void fill_rts(const struct cm_id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask = IB_QP_STATE | IB_QP_SQ_PSN;
	attr->sq_psn = id->terms.peer_psn;
	if (id->qp_type == IB_QPT_UC)
		return;
	attr->qp_attr_mask |= IB_QP_TIMEOUT;
	attr->timeout = id->ack_timeout_chosen ? id->ack_timeout :
						 id->terms.ack_timeout;
	if (id->qp_type == IB_UVERBS_QPT_XRC_TGT)
		return;
	attr->qp_attr_mask |= IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
			      IB_QP_MAX_QP_RD_ATOMIC;
	attr->retry_cnt = id->terms.retry_count;
	attr->rnr_retry = id->terms.rnr_retry_count;
	attr->max_rd_atomic = id->terms.initiator_depth;
}

int cm_init_qp_attr(struct command *command)
{
	const struct rdma_ucm_init_qp_attr *request = command->request;
	struct ib_uverbs_qp_attr *attr = respond(command, sizeof(*attr));
	struct cm_id *id = command->id;
	bool under_way = id->link <= LINK_ESTABLISHED;
	bool peer_known = under_way && id->link != LINK_REQUEST_SENT;
	u32 state = request->qp_state;

	if (state > IB_QPS_ERR)
		return -EINVAL;
	attr->qp_state = state;
	/* With no peer to tell of, every state gets the attributes of INIT. */
	if (is_datagram(id) || id->link == LINK_NONE ||
	    (state == IB_QPS_INIT && under_way))
		fill_init(id, attr);
	else if (state == IB_QPS_RTR && peer_known)
		fill_rtr(id, attr);
	else if (state == IB_QPS_RTS && peer_known)
		fill_rts(id, attr);
	else
		return -EINVAL;
	return 0;
}

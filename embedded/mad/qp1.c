// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/dma-mapping.h>
#include <linux/slab.h>
#include <mfhca/hw/packet.h>
#include <rdma/ib_cache.h>

#include "qp1.h"

#define COMPLETIONS	(2 * (QP1_SENDS + QP1_RECEIVES))
#define REPLY_HOP_LIMIT 255

/* A work request's id is the index of its buffer. */
struct buffers {
	struct ib_mad sends[QP1_SENDS];
	struct datagram {
		struct ib_grh grh;
		struct ib_mad mad;
	} receives[QP1_RECEIVES];
};

struct special_qp {
	struct ib_qp *qp;
	struct buffers *buffers;
	dma_addr_t bus;

	/* Sends complete in order, so their buffers go round. */
	u32 sends_posted, sends_completed;
	struct ib_ah *ahs[QP1_SENDS];
};

struct qp1 {
	struct ib_device *device;
	u32 port;
	struct ib_pd *pd;
	struct ib_mr *dma_mr; /* on a chip that has no key for bus addresses */
	struct ib_cq *cq;
	struct special_qp smi, gsi; /* QP0, if it is open, and QP1 */
};

static struct ib_sge sge_of(const struct special_qp *sqp, const void *buffer,
			    size_t size)
{
	return (struct ib_sge){
		.addr = sqp->bus + (buffer - (void *)sqp->buffers),
		.length = size,
		.lkey = sqp->qp->pd->local_dma_lkey,
	};
}

static int post_receive(struct special_qp *sqp, u32 index)
{
	struct ib_sge sge = sge_of(sqp, &sqp->buffers->receives[index],
				   sizeof(struct datagram));
	const struct ib_recv_wr wr = { .wr_id = index,
				       .sg_list = &sge,
				       .num_sge = 1 };
	const struct ib_recv_wr *refused;

	return sqp->qp->device->ops.post_recv(sqp->qp, &wr, &refused);
}

static struct ib_ah *create_ah(struct qp1 *qp1, struct rdma_ah_attr attr)
{
	struct ib_ah *ah = rdma_zalloc_drv_obj(qp1->device, ib_ah);
	struct rdma_ah_init_attr init = { .ah_attr = &attr };

	if (!ah)
		return NULL;
	*ah = (struct ib_ah){ .device = qp1->device,
			      .pd = qp1->pd,
			      .type = attr.type,
			      .sgid_attr = attr.grh.sgid_attr };
	if (!qp1->device->ops.create_ah(ah, &init, NULL))
		return ah;
	kfree(ah);
	return NULL;
}

static void destroy_ah(struct ib_ah *ah)
{
	ah->device->ops.destroy_ah(ah, 0);
	kfree(ah);
}

int qp1_check_path(struct qp1 *qp1, const struct rdma_ah_attr *path)
{
	struct ib_ah *ah = create_ah(qp1, *path);

	if (!ah)
		return -EINVAL;
	destroy_ah(ah);
	return 0;
}

bool qp1_send(struct qp1 *qp1, const struct mad_address *to,
	      const struct ib_mad *mad)
{
	struct special_qp *sqp = to->subnet ? &qp1->smi : &qp1->gsi;
	u32 index = sqp->sends_posted % QP1_SENDS;
	struct ib_mad *buffer = &sqp->buffers->sends[index];
	struct ib_sge sge = sge_of(sqp, buffer, sizeof(*buffer));
	struct ib_ud_wr wr = {
		.wr = { .wr_id = index,
			.opcode = IB_WR_SEND,
			.sg_list = &sge,
			.num_sge = 1 },
		.remote_qpn = to->qpn,
		.remote_qkey = to->subnet ? 0 : MFHCA_QP1_QKEY,
		.pkey_index = to->pkey_index,
	};
	const struct ib_send_wr *refused;

	if (sqp->sends_posted - sqp->sends_completed == QP1_SENDS)
		return false;
	/* The address that it was to come from has gone. */
	if (to->ah.type == RDMA_AH_ATTR_TYPE_ROCE &&
	    !ib_get_cached_gid(qp1->device, qp1->port, to->ah.grh.sgid_index))
		return true;
	wr.ah = create_ah(qp1, to->ah);
	if (!wr.ah)
		return true;
	*buffer = *mad;
	if (qp1->device->ops.post_send(sqp->qp, &wr.wr, &refused)) {
		destroy_ah(wr.ah);
		return true;
	}
	sqp->ahs[index] = wr.ah;
	sqp->sends_posted++;
	return true;
}

static void retire_send(struct special_qp *sqp)
{
	destroy_ah(sqp->ahs[sqp->sends_completed++ % QP1_SENDS]);
}

static union ib_gid gid_of_ipv4(const __be32 *address)
{
	union ib_gid gid = { .raw = { [10] = 0xff, 0xff } };

	memcpy(gid.raw + MFHCA_IPV4_IN_GID, address, sizeof(*address));
	return gid;
}

/* Fills in the way back. False if the packet was for no GID of the port's. */
static bool reverse_route(const struct qp1 *qp1, const struct ib_grh *header,
			  struct ib_global_route *route)
{
	const struct mfhca_grh *grh = (const void *)header;
	/* An IPv4 header lies at the end of the room for a GRH. */
	const struct mfhca_ipv4 *ip = (const struct mfhca_ipv4 *)(grh + 1) - 1;
	enum ib_gid_type type = IB_GID_TYPE_ROCE_UDP_ENCAP;
	bool roce = rdma_protocol_roce(qp1->device, qp1->port);
	union ib_gid own;

	if (roce && MFHCA_GET(grh, MFHCA_GRH_VERSION) != MFHCA_GRH_IP_VERSION) {
		own = gid_of_ipv4(MFHCA_AT(ip, MFHCA_IPV4_DESTINATION));
		route->dgid = gid_of_ipv4(MFHCA_AT(ip, MFHCA_IPV4_SOURCE));
		route->traffic_class = MFHCA_GET(ip, MFHCA_IPV4_TOS);
	} else {
		memcpy(&own, MFHCA_AT(grh, MFHCA_GRH_DGID), sizeof(own));
		memcpy(&route->dgid, MFHCA_AT(grh, MFHCA_GRH_SOURCE_PREFIX),
		       sizeof(route->dgid));
		route->traffic_class = MFHCA_GET(grh, MFHCA_GRH_TRAFFIC_CLASS);
		route->flow_label = MFHCA_GET(grh, MFHCA_GRH_FLOW_LABEL);
		if (MFHCA_GET(grh, MFHCA_GRH_NEXT_HEADER) ==
		    MFHCA_GRH_NEXT_IS_BTH)
			type = roce ? IB_GID_TYPE_ROCE : IB_GID_TYPE_IB;
	}
	route->hop_limit = REPLY_HOP_LIMIT;
	route->sgid_attr =
		ib_find_cached_gid(qp1->device, qp1->port, &own, type);
	if (route->sgid_attr)
		route->sgid_index = route->sgid_attr->index;
	return route->sgid_attr;
}

static struct special_qp *qp_of(struct qp1 *qp1, const struct ib_wc *wc)
{
	return wc->qp == qp1->smi.qp ? &qp1->smi : &qp1->gsi;
}

static void hand_on(struct qp1 *qp1, const struct ib_wc *wc,
		    void (*receive)(const struct mad_receive *))
{
	const struct datagram *datagram =
		&qp_of(qp1, wc)->buffers->receives[wc->wr_id];
	struct mad_receive received = {
		.mad = &datagram->mad,
		.wc = wc,
		.grh = &datagram->grh,
		.from = { .device = qp1->device,
			  .ah = { .type = RDMA_AH_ATTR_TYPE_ROCE,
				  .port_num = qp1->port },
			  .subnet = wc->qp == qp1->smi.qp,
			  .qpn = wc->src_qp,
			  .pkey_index = wc->pkey_index },
	};
	struct rdma_ah_attr *ah = &received.from.ah;

	if (wc->byte_len != sizeof(*datagram))
		return;
	if (!rdma_protocol_roce(qp1->device, qp1->port)) {
		ah->type = RDMA_AH_ATTR_TYPE_IB;
		ah->sl = wc->sl;
		ah->ib = (struct ib_ah_attr){ wc->slid, wc->dlid_path_bits };
	}
	if (wc->wc_flags & IB_WC_GRH) {
		ah->ah_flags = IB_AH_GRH;
		if (!reverse_route(qp1, &datagram->grh, &ah->grh))
			return;
	}
	receive(&received);
}

/* A send that fails stops the queue. Those that it flushes count as lost. */
static void resume_sending(struct ib_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTS,
				   .cur_qp_state = IB_QPS_SQE };

	qp->device->ops.modify_qp(qp, &attr, IB_QP_STATE | IB_QP_CUR_STATE,
				  NULL);
}

/* A receive fails only with its device, and is then not posted again. */
bool qp1_poll(struct qp1 *qp1, void (*receive)(const struct mad_receive *))
{
	struct ib_wc wc;
	int count = 0;

	for (; count < COMPLETIONS && qp1->device->ops.poll_cq(qp1->cq, 1, &wc);
	     count++) {
		const bool failed = wc.status &&
				    wc.status != IB_WC_WR_FLUSH_ERR;

		if (!(wc.opcode & IB_WC_RECV)) {
			retire_send(qp_of(qp1, &wc));
			if (failed)
				resume_sending(wc.qp);
		} else if (!WARN_ON(failed) && !wc.status) {
			hand_on(qp1, &wc, receive);
			WARN_ON(post_receive(qp_of(qp1, &wc), wc.wr_id));
		}
	}
	return count;
}

void qp1_arm(struct qp1 *qp1)
{
	qp1->device->ops.req_notify_cq(qp1->cq, IB_CQ_NEXT_COMP);
}

/* Each of these four leaves behind only what it has made in full. */
static int alloc_pd(struct qp1 *qp1)
{
	struct ib_device *device = qp1->device;
	struct ib_pd *pd = rdma_zalloc_drv_obj(device, ib_pd);
	struct ib_mr *mr;
	int err;

	if (!pd)
		return -ENOMEM;
	pd->device = device;
	err = device->ops.alloc_pd(pd, NULL);
	if (err) {
		kfree(pd);
		return err;
	}
	qp1->pd = pd;
	pd->local_dma_lkey = device->local_dma_lkey;
	if (device->attrs.kernel_cap_flags & IBK_LOCAL_DMA_LKEY)
		return 0;

	mr = device->ops.get_dma_mr(pd, IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	mr->device = device;
	qp1->dma_mr = mr;
	pd->local_dma_lkey = mr->lkey;
	return 0;
}

static int alloc_buffers(struct qp1 *qp1, struct special_qp *sqp)
{
	sqp->buffers = dma_alloc_coherent(qp1->device->dma_device,
					  sizeof(*sqp->buffers), &sqp->bus,
					  GFP_KERNEL);
	return sqp->buffers ? 0 : -ENOMEM;
}

static int create_cq(struct qp1 *qp1,
		     void (*interrupt)(struct ib_cq *cq, void *unused))
{
	const struct ib_cq_init_attr attr = { .cqe = COMPLETIONS };
	struct ib_cq *cq = rdma_zalloc_drv_obj(qp1->device, ib_cq);
	int err;

	if (!cq)
		return -ENOMEM;
	cq->device = qp1->device;
	cq->comp_handler = interrupt;
	err = qp1->device->ops.create_cq(cq, &attr, NULL);
	if (err)
		kfree(cq);
	else
		qp1->cq = cq;
	return err;
}

static int create_qp(struct qp1 *qp1, struct special_qp *sqp,
		     enum ib_qp_type type)
{
	struct ib_qp_init_attr init = {
		.qp_type = type,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.port_num = qp1->port,
		.cap = { QP1_SENDS, QP1_RECEIVES, 1, 1, 0 },
		.send_cq = qp1->cq,
		.recv_cq = qp1->cq,
	};
	struct ib_qp *qp = rdma_zalloc_drv_obj(qp1->device, ib_qp);
	int err;

	if (!qp)
		return -ENOMEM;
	*qp = (struct ib_qp){ .device = qp1->device,
			      .pd = qp1->pd,
			      .send_cq = qp1->cq,
			      .recv_cq = qp1->cq,
			      .qp_type = type,
			      .port = qp1->port };
	err = qp1->device->ops.create_qp(qp, &init, NULL);
	if (err)
		kfree(qp);
	else
		sqp->qp = qp;
	return err;
}

static int move_to(struct ib_qp *qp, enum ib_qp_state state, int mask)
{
	struct ib_qp_attr attr = { .qp_state = state,
				   .qkey = qp->qp_type == IB_QPT_GSI ?
						   MFHCA_QP1_QKEY :
						   0 };

	return qp->device->ops.modify_qp(qp, &attr, IB_QP_STATE | mask, NULL);
}

static void close_qp(struct qp1 *qp1, struct special_qp *sqp)
{
	if (sqp->qp)
		qp1->device->ops.destroy_qp(sqp->qp, NULL);
	while (sqp->sends_completed != sqp->sends_posted)
		retire_send(sqp);
	if (sqp->buffers)
		dma_free_coherent(qp1->device->dma_device,
				  sizeof(*sqp->buffers), sqp->buffers,
				  sqp->bus);
	kfree(sqp->qp);
	*sqp = (struct special_qp){};
}

static int open_qp(struct qp1 *qp1, struct special_qp *sqp,
		   enum ib_qp_type type)
{
	int err = alloc_buffers(qp1, sqp);

	err = err ?: create_qp(qp1, sqp, type);
	err = err   ?:
		      move_to(sqp->qp, IB_QPS_INIT,
			      IB_QP_PKEY_INDEX | IB_QP_QKEY);
	err = err ?: move_to(sqp->qp, IB_QPS_RTR, 0);
	err = err ?: move_to(sqp->qp, IB_QPS_RTS, IB_QP_SQ_PSN);
	for (u32 i = 0; i < QP1_RECEIVES && !err; i++)
		err = post_receive(sqp, i);
	if (err)
		close_qp(qp1, sqp);
	return err;
}

int qp1_add_qp0(struct qp1 *qp1)
{
	return open_qp(qp1, &qp1->smi, IB_QPT_SMI);
}

struct qp1 *qp1_open(struct ib_device *device, u32 port,
		     void (*interrupt)(struct ib_cq *cq, void *unused))
{
	struct qp1 *qp1 = kzalloc(sizeof(*qp1), GFP_KERNEL);
	int err;

	if (!qp1)
		return ERR_PTR(-ENOMEM);
	qp1->device = device;
	qp1->port = port;
	err = ib_cache_update(device, port);
	err = err ?: alloc_pd(qp1);
	err = err ?: create_cq(qp1, interrupt);
	err = err ?: open_qp(qp1, &qp1->gsi, IB_QPT_GSI);
	if (!err)
		return qp1;
	qp1_close(qp1);
	return ERR_PTR(err);
}

void qp1_close(struct qp1 *qp1)
{
	const struct ib_device_ops *ops = &qp1->device->ops;

	close_qp(qp1, &qp1->smi);
	close_qp(qp1, &qp1->gsi);
	if (qp1->cq)
		ops->destroy_cq(qp1->cq, NULL);
	if (qp1->dma_mr)
		ops->dereg_mr(qp1->dma_mr, NULL);
	if (qp1->pd)
		ops->dealloc_pd(qp1->pd, NULL);
	kfree(qp1->cq);
	kfree(qp1->pd);
	kfree(qp1);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/dma-mapping.h>
#include <linux/slab.h>
#include <mfhca/hw/packet.h>
#include <rdma/ib_cache.h>

#include "qps.h"
#include "restrack.h"

#define COMPLETIONS	(2 * (MAD_QP_SENDS + MAD_QP_RECEIVES))
#define REPLY_HOP_LIMIT 255
/* Whose these objects are in Linux. */
#define OWNER "ib_core"

/* A work request's id is the index of its buffer. */
struct buffers {
	struct ib_mad sends[MAD_QP_SENDS];
	struct datagram {
		struct ib_grh grh;
		struct ib_mad mad;
	} receives[MAD_QP_RECEIVES];
};

struct special_qp {
	struct ib_qp *qp;
	struct restrack_entry resource;
	struct buffers *buffers;
	dma_addr_t bus;

	/* Sends complete in order, so their buffers go round. */
	u32 sends_posted, sends_completed;
	struct ib_ah *ahs[MAD_QP_SENDS];
};

struct mad_qps {
	struct ib_device *device;
	u32 port;
	struct ib_pd *pd;
	struct ib_mr *dma_mr; /* on a chip that has no key for bus addresses */
	struct ib_cq *cq;
	struct restrack_entry pd_resource, cq_resource;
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

static struct ib_ah *create_ah(struct mad_qps *qps, struct rdma_ah_attr attr)
{
	struct ib_ah *ah = rdma_zalloc_drv_obj(qps->device, ib_ah);
	struct rdma_ah_init_attr init = { .ah_attr = &attr };

	if (!ah)
		return NULL;
	*ah = (struct ib_ah){ .device = qps->device,
			      .pd = qps->pd,
			      .type = attr.type,
			      .sgid_attr = attr.grh.sgid_attr };
	if (!qps->device->ops.create_ah(ah, &init, NULL))
		return ah;
	kfree(ah);
	return NULL;
}

static void destroy_ah(struct ib_ah *ah)
{
	ah->device->ops.destroy_ah(ah, 0);
	kfree(ah);
}

int qps_check_path(struct mad_qps *qps, const struct rdma_ah_attr *path)
{
	struct ib_ah *ah = create_ah(qps, *path);

	if (!ah)
		return -EINVAL;
	destroy_ah(ah);
	return 0;
}

bool qps_send(struct mad_qps *qps, const struct mad_address *to,
	      const struct ib_mad *mad)
{
	struct special_qp *sqp = to->subnet ? &qps->smi : &qps->gsi;
	u32 index = sqp->sends_posted % MAD_QP_SENDS;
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

	if (sqp->sends_posted - sqp->sends_completed == MAD_QP_SENDS)
		return false;
	/* The address that it was to come from has gone. */
	if (to->ah.type == RDMA_AH_ATTR_TYPE_ROCE &&
	    !ib_get_cached_gid(qps->device, qps->port, to->ah.grh.sgid_index))
		return true;
	wr.ah = create_ah(qps, to->ah);
	if (!wr.ah)
		return true;
	*buffer = *mad;
	if (qps->device->ops.post_send(sqp->qp, &wr.wr, &refused)) {
		destroy_ah(wr.ah);
		return true;
	}
	sqp->ahs[index] = wr.ah;
	sqp->sends_posted++;
	return true;
}

static void retire_send(struct special_qp *sqp)
{
	destroy_ah(sqp->ahs[sqp->sends_completed++ % MAD_QP_SENDS]);
}

static union ib_gid gid_of_ipv4(const __be32 *address)
{
	union ib_gid gid = { .raw = { [10] = 0xff, 0xff } };

	memcpy(gid.raw + MFHCA_IPV4_IN_GID, address, sizeof(*address));
	return gid;
}

/* Fills in the way back. False if the packet was for no GID of the port's. */
static bool reverse_route(const struct mad_qps *qps,
			  const struct ib_grh *header,
			  struct ib_global_route *route)
{
	const struct mfhca_grh *grh = (const void *)header;
	/* An IPv4 header lies at the end of the room for a GRH. */
	const struct mfhca_ipv4 *ip = (const struct mfhca_ipv4 *)(grh + 1) - 1;
	enum ib_gid_type type = IB_GID_TYPE_ROCE_UDP_ENCAP;
	bool roce = rdma_protocol_roce(qps->device, qps->port);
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
		ib_find_cached_gid(qps->device, qps->port, &own, type);
	if (route->sgid_attr)
		route->sgid_index = route->sgid_attr->index;
	return route->sgid_attr;
}

static struct special_qp *qp_of(struct mad_qps *qps, const struct ib_wc *wc)
{
	return wc->qp == qps->smi.qp ? &qps->smi : &qps->gsi;
}

static void hand_on(struct mad_qps *qps, const struct ib_wc *wc,
		    void (*receive)(const struct mad_receive *))
{
	const struct datagram *datagram =
		&qp_of(qps, wc)->buffers->receives[wc->wr_id];
	struct mad_receive received = {
		.mad = &datagram->mad,
		.wc = wc,
		.grh = &datagram->grh,
		.from = { .device = qps->device,
			  .ah = { .type = RDMA_AH_ATTR_TYPE_ROCE,
				  .port_num = qps->port },
			  .subnet = wc->qp == qps->smi.qp,
			  .qpn = wc->src_qp,
			  .pkey_index = wc->pkey_index },
	};
	struct rdma_ah_attr *ah = &received.from.ah;

	if (wc->byte_len != sizeof(*datagram))
		return;
	if (!rdma_protocol_roce(qps->device, qps->port)) {
		ah->type = RDMA_AH_ATTR_TYPE_IB;
		ah->sl = wc->sl;
		ah->ib = (struct ib_ah_attr){ wc->slid, wc->dlid_path_bits };
	}
	if (wc->wc_flags & IB_WC_GRH) {
		ah->ah_flags = IB_AH_GRH;
		if (!reverse_route(qps, &datagram->grh, &ah->grh))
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
bool qps_poll(struct mad_qps *qps, void (*receive)(const struct mad_receive *))
{
	struct ib_wc wc;
	int count = 0;

	for (; count < COMPLETIONS && qps->device->ops.poll_cq(qps->cq, 1, &wc);
	     count++) {
		const bool failed = wc.status &&
				    wc.status != IB_WC_WR_FLUSH_ERR;

		if (!(wc.opcode & IB_WC_RECV)) {
			retire_send(qp_of(qps, &wc));
			if (failed)
				resume_sending(wc.qp);
		} else if (!WARN_ON(failed) && !wc.status) {
			hand_on(qps, &wc, receive);
			WARN_ON(post_receive(qp_of(qps, &wc), wc.wr_id));
		}
	}
	return count;
}

void qps_arm(struct mad_qps *qps)
{
	qps->device->ops.req_notify_cq(qps->cq, IB_CQ_NEXT_COMP);
}

/* Each of these four leaves behind only what it has made in full. */
static int alloc_pd(struct mad_qps *qps)
{
	struct ib_device *device = qps->device;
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
	qps->pd = pd;
	pd->local_dma_lkey = device->local_dma_lkey;
	restrack_add_kernels(&qps->pd_resource, RESTRACK_PD, device, pd, OWNER);
	if (device->attrs.kernel_cap_flags & IBK_LOCAL_DMA_LKEY)
		return 0;

	mr = device->ops.get_dma_mr(pd, IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	mr->device = device;
	qps->dma_mr = mr;
	pd->local_dma_lkey = mr->lkey;
	return 0;
}

static int alloc_buffers(struct mad_qps *qps, struct special_qp *sqp)
{
	sqp->buffers = dma_alloc_coherent(qps->device->dma_device,
					  sizeof(*sqp->buffers), &sqp->bus,
					  GFP_KERNEL);
	return sqp->buffers ? 0 : -ENOMEM;
}

static int create_cq(struct mad_qps *qps,
		     void (*interrupt)(struct ib_cq *cq, void *unused))
{
	const struct ib_cq_init_attr attr = { .cqe = COMPLETIONS };
	struct ib_cq *cq = rdma_zalloc_drv_obj(qps->device, ib_cq);
	int err;

	if (!cq)
		return -ENOMEM;
	cq->device = qps->device;
	cq->comp_handler = interrupt;
	err = qps->device->ops.create_cq(cq, &attr, NULL);
	if (err) {
		kfree(cq);
		return err;
	}
	qps->cq = cq;
	restrack_add_kernels(&qps->cq_resource, RESTRACK_CQ, cq->device, cq,
			     OWNER);
	return 0;
}

static void count_uses(struct mad_qps *qps, int change)
{
	atomic_add_return(change, &qps->pd->usecnt);
	atomic_add_return(2 * change, &qps->cq->usecnt);
}

static int create_qp(struct mad_qps *qps, struct special_qp *sqp,
		     enum ib_qp_type type)
{
	struct ib_qp_init_attr init = {
		.qp_type = type,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.port_num = qps->port,
		.cap = { MAD_QP_SENDS, MAD_QP_RECEIVES, 1, 1, 0 },
		.send_cq = qps->cq,
		.recv_cq = qps->cq,
	};
	struct ib_qp *qp = rdma_zalloc_drv_obj(qps->device, ib_qp);
	int err;

	if (!qp)
		return -ENOMEM;
	*qp = (struct ib_qp){ .device = qps->device,
			      .pd = qps->pd,
			      .send_cq = qps->cq,
			      .recv_cq = qps->cq,
			      .qp_type = type,
			      .port = qps->port };
	err = qps->device->ops.create_qp(qp, &init, NULL);
	if (err) {
		kfree(qp);
		return err;
	}
	sqp->qp = qp;
	count_uses(qps, 1);
	restrack_add_kernels(&sqp->resource, RESTRACK_QP, qp->device, qp,
			     OWNER);
	return 0;
}

static int move_to(struct ib_qp *qp, enum ib_qp_state state, int mask)
{
	struct ib_qp_attr attr = { .qp_state = state,
				   .qkey = qp->qp_type == IB_QPT_GSI ?
						   MFHCA_QP1_QKEY :
						   0 };

	return qp->device->ops.modify_qp(qp, &attr, IB_QP_STATE | mask, NULL);
}

static void close_qp(struct mad_qps *qps, struct special_qp *sqp)
{
	if (sqp->qp) {
		restrack_del(&sqp->resource);
		qps->device->ops.destroy_qp(sqp->qp, NULL);
		count_uses(qps, -1);
	}
	while (sqp->sends_completed != sqp->sends_posted)
		retire_send(sqp);
	if (sqp->buffers)
		dma_free_coherent(qps->device->dma_device,
				  sizeof(*sqp->buffers), sqp->buffers,
				  sqp->bus);
	kfree(sqp->qp);
	*sqp = (struct special_qp){};
}

static int open_qp(struct mad_qps *qps, struct special_qp *sqp,
		   enum ib_qp_type type)
{
	int err = alloc_buffers(qps, sqp);

	err = err ?: create_qp(qps, sqp, type);
	err = err   ?:
		      move_to(sqp->qp, IB_QPS_INIT,
			      IB_QP_PKEY_INDEX | IB_QP_QKEY);
	err = err ?: move_to(sqp->qp, IB_QPS_RTR, 0);
	err = err ?: move_to(sqp->qp, IB_QPS_RTS, IB_QP_SQ_PSN);
	for (u32 i = 0; i < MAD_QP_RECEIVES && !err; i++)
		err = post_receive(sqp, i);
	if (err)
		close_qp(qps, sqp);
	return err;
}

int qps_add_qp0(struct mad_qps *qps)
{
	return open_qp(qps, &qps->smi, IB_QPT_SMI);
}

struct mad_qps *qps_open(struct ib_device *device, u32 port,
			 void (*interrupt)(struct ib_cq *cq, void *unused))
{
	struct mad_qps *qps = kzalloc(sizeof(*qps), GFP_KERNEL);
	int err;

	if (!qps)
		return ERR_PTR(-ENOMEM);
	qps->device = device;
	qps->port = port;
	err = ib_cache_update(device, port);
	err = err ?: alloc_pd(qps);
	err = err ?: create_cq(qps, interrupt);
	err = err ?: open_qp(qps, &qps->gsi, IB_QPT_GSI);
	if (!err)
		return qps;
	qps_close(qps);
	return ERR_PTR(err);
}

void qps_close(struct mad_qps *qps)
{
	const struct ib_device_ops *ops = &qps->device->ops;

	close_qp(qps, &qps->smi);
	close_qp(qps, &qps->gsi);
	restrack_del(&qps->cq_resource);
	restrack_del(&qps->pd_resource);
	if (qps->cq)
		ops->destroy_cq(qps->cq, NULL);
	if (qps->dma_mr)
		ops->dereg_mr(qps->dma_mr, NULL);
	if (qps->pd)
		ops->dealloc_pd(qps->pd, NULL);
	kfree(qps->cq);
	kfree(qps->pd);
	kfree(qps);
}

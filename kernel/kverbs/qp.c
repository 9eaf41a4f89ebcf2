// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The life of the kernel's own QPs and SRQs. */
#include <linux/slab.h>

#include "kverbs/kverbs.h"

static int init_wq(struct mfhca_wq *wq, struct mfhca_queue *queue,
		   unsigned int record, struct mfhca_queue_layout layout,
		   u32 max_sges)
{
	*wq = (struct mfhca_wq){
		.buffer = &queue->ring.buf,
		.ids = kvcalloc(layout.entries, sizeof(*wq->ids), GFP_KERNEL),
		.record = queue->records[record].cpu,
		.layout = layout,
		.max_sges = max_sges,
		.number = queue->object.number,
	};
	return wq->ids ? 0 : -ENOMEM;
}

static int create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
		      struct ib_udata *udata)
{
	struct mfhca_kernel_srq *srq = to_kernel_srq(ibsrq);
	int err;

	/* The kernel's completions have to name a QP of its own. */
	if (!udata && init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	err = mfhca_queue_ops.create_srq(ibsrq, init, udata);
	if (err || udata)
		return err;
	err = init_wq(&srq->ring.wq, &srq->srq.queue, MFHCA_SRQ_RECORD,
		      srq->srq.layout, srq->srq.max_sge);
	if (err) {
		mfhca_queue_ops.destroy_srq(ibsrq, NULL);
		return err;
	}
	spin_lock_init(&srq->lock);
	mfhca_srq_init(mfhca_rings(ibsrq->device), &srq->ring);
	return 0;
}

static int destroy_srq(struct ib_srq *srq, struct ib_udata *udata)
{
	mfhca_queue_ops.destroy_srq(srq, udata);
	kvfree(to_kernel_srq(srq)->ring.wq.ids);
	return 0;
}

/* An XRC target's ring is the kernel's too, but nothing is posted to it. */
static bool posts_here(const struct mfhca_kernel_qp *qp)
{
	return mfhca_queue_is_kernel(&qp->qp.queue) &&
	       qp->qp.ib.qp_type != IB_QPT_XRC_TGT;
}

/* Also for a QP that has only some of these, or none. */
static void free_qp(struct mfhca_kernel_qp *qp)
{
	struct mfhca_dev *dev = to_mfhca_dev(qp->qp.ib.device);

	mfhca_qp_destroy(dev, &qp->qp);
	mfhca_buf_free(dev, &qp->headers);
	kvfree(qp->sq.wq.ids);
	kvfree(qp->rq.ids);
}

static int init_rings(struct mfhca_kernel_qp *qp)
{
	struct mfhca_qp *core = &qp->qp;
	int err;

	err = init_wq(&qp->sq.wq, &core->queue, MFHCA_QP_SEND_RECORD, core->sq,
		      core->cap.max_send_sge);
	if (!err)
		err = init_wq(&qp->rq, &core->queue, MFHCA_QP_RECEIVE_RECORD,
			      core->rq, core->cap.max_recv_sge);
	if (!err && core->transport == MFHCA_MLX)
		err = mfhca_buf_alloc(to_mfhca_dev(core->ib.device),
				      &qp->headers,
				      core->sq.entries * MFHCA_HEADER_ROOM);
	if (err)
		return err;
	if (core->signaling == IB_SIGNAL_ALL_WR)
		qp->sq.forced_flags = IB_SEND_SIGNALED;
	mfhca_rings(core->ib.device)->reset_sq(&qp->sq);
	mfhca_rings(core->ib.device)->reset_rq(&qp->rq);
	return 0;
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		     struct ib_udata *udata)
{
	struct mfhca_kernel_qp *qp = to_kernel_qp(ibqp);
	int err;

	/* These requests hold bus addresses, which cannot be copied from. */
	if (!udata && init->qp_type != IB_QPT_XRC_TGT &&
	    init->cap.max_inline_data)
		return -EINVAL;
	err = mfhca_queue_ops.create_qp(ibqp, init, udata);
	if (err || !posts_here(qp))
		return err;
	qp->qp.cap.max_inline_data = 0;
	init->cap = qp->qp.cap;

	err = init_rings(qp);
	if (err) {
		free_qp(qp);
		return err;
	}
	qp->sends = (struct mfhca_feed){ .qp = ibqp,
					 .wq = &qp->sq.wq,
					 .opcode = IB_WC_SEND };
	qp->receives = (struct mfhca_feed){ .qp = ibqp,
					    .wq = &qp->rq,
					    .opcode = IB_WC_RECV };
	mfhca_feed_attach(&qp->sends, ibqp->send_cq);
	mfhca_feed_attach(&qp->receives, ibqp->recv_cq);
	return 0;
}

static void empty_rings(struct mfhca_kernel_qp *qp)
{
	struct ib_qp *ibqp = &qp->qp.ib;

	mfhca_clean_cq(ibqp->recv_cq, qp->rq.number, ibqp->srq);
	if (ibqp->send_cq != ibqp->recv_cq)
		mfhca_clean_cq(ibqp->send_cq, qp->sq.wq.number, NULL);

	spin_lock_irq(&qp->sends.lock);
	mfhca_rings(ibqp->device)->reset_sq(&qp->sq);
	spin_unlock_irq(&qp->sends.lock);
	spin_lock_irq(&qp->receives.lock);
	mfhca_rings(ibqp->device)->reset_rq(&qp->rq);
	spin_unlock_irq(&qp->receives.lock);
}

/* A link comes up only while the host can answer the subnet manager. */
static int make_port_follow(struct mfhca_kernel_qp *qp0)
{
	struct mfhca_dev *dev = to_mfhca_dev(qp0->qp.ib.device);
	enum ib_qp_state state;
	bool receives;
	int err = 0;

	mutex_lock(&qp0->qp.lock);
	state = qp0->qp.settings.state;
	receives = state >= IB_QPS_RTR && state != IB_QPS_ERR;
	if (receives && !qp0->port_is_open)
		err = mfhca_port_open(dev, qp0->qp.ib.port);
	else if (!receives && qp0->port_is_open)
		mfhca_port_close(dev, qp0->qp.ib.port);
	qp0->port_is_open = receives && !err;
	mutex_unlock(&qp0->qp.lock);
	return err;
}

static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		     struct ib_udata *udata)
{
	struct mfhca_kernel_qp *qp = to_kernel_qp(ibqp);
	int err;

	err = mfhca_queue_ops.modify_qp(ibqp, attr, mask, udata);
	if (err || !posts_here(qp) || !(mask & IB_QP_STATE))
		return err;
	if (attr->qp_state == IB_QPS_RESET)
		empty_rings(qp);
	if (attr->qp_state == IB_QPS_ERR && ibqp->srq &&
	    mfhca_has_failed(to_mfhca_dev(ibqp->device)))
		mfhca_qp_notify(ibqp, IB_EVENT_QP_LAST_WQE_REACHED);
	return ibqp->qp_type == IB_QPT_SMI ? make_port_follow(qp) : 0;
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct ib_qp_attr reset = { .qp_state = IB_QPS_RESET };
	struct mfhca_kernel_qp *qp = to_kernel_qp(ibqp);

	if (posts_here(qp)) {
		/* Which cannot fail, and leaves no completion behind. */
		modify_qp(ibqp, &reset, IB_QP_STATE, NULL);
		mfhca_feed_detach(&qp->sends, ibqp->send_cq);
		mfhca_feed_detach(&qp->receives, ibqp->recv_cq);
	}
	free_qp(qp);
	return 0;
}

const struct ib_device_ops mfhca_kernel_qp_ops = {
	INIT_RDMA_OBJ_SIZE(ib_srq, mfhca_kernel_srq, srq.ib),
	.create_srq = create_srq,
	.destroy_srq = destroy_srq,

	INIT_RDMA_OBJ_SIZE(ib_qp, mfhca_kernel_qp, qp.ib),
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.destroy_qp = destroy_qp,
};

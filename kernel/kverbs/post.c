// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Posting the kernel's work requests. Errnos are positive until returned. */
#include <linux/log2.h>
#include <mfhca/queue/connectx.h>
#include <mfhca/queue/tavor.h>

#include "kverbs/kverbs.h"

static void add_datagram(struct mfhca_draft *draft, const struct ib_ud_wr *wr)
{
	struct mfhca_datagram_seg *seg =
		mfhca_draft_reserve(draft, sizeof(*seg));
	const struct mfhca_ah *ah = to_mfhca_ah(wr->ah);
	struct mfhca_av av =
		ah->copy ?
			tavor_refer_to_av(ah->ib.pd->local_dma_lkey, ah->bus) :
			ah->av;

	mfhca_set_datagram(seg, &av, wr->remote_qpn, wr->remote_qkey);
}

static int add_registration(struct mfhca_draft *draft,
			    const struct ib_reg_wr *wr)
{
	const struct mfhca_mr *mr = to_mfhca_mr(wr->mr);

	if (unlikely(!mr->listed_pages))
		return EINVAL;
	cx_draft_register(draft, wr->key, wr->access,
			  mfhca_buf_bus(&mr->page_list, 0),
			  ilog2(mr->ib.page_size), mr->ib.iova, mr->ib.length);
	return 0;
}

static void add_target(struct mfhca_kernel_qp *qp, struct mfhca_draft *draft,
		       const struct ib_send_wr *wr)
{
	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
		if (qp->qp.transport == MFHCA_UD)
			add_datagram(draft, ud_wr(wr));
		break;
	case IB_WR_ATOMIC_CMP_AND_SWP:
		mfhca_draft_remote(draft, atomic_wr(wr)->rkey,
				   atomic_wr(wr)->remote_addr);
		mfhca_draft_atomic(draft, atomic_wr(wr)->swap,
				   atomic_wr(wr)->compare_add);
		break;
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		mfhca_draft_remote(draft, atomic_wr(wr)->rkey,
				   atomic_wr(wr)->remote_addr);
		mfhca_draft_atomic(draft, atomic_wr(wr)->compare_add, 0);
		break;
	default:
		mfhca_draft_remote(draft, rdma_wr(wr)->rkey,
				   rdma_wr(wr)->remote_addr);
	}
}

static int check_send(const struct mfhca_ring_ops *rings,
		      const struct mfhca_qp *qp, const struct ib_send_wr *wr,
		      enum mfhca_wqe_opcode opcode)
{
	enum ib_qp_state state = READ_ONCE(qp->settings.state);
	u32 opcodes = mfhca_transport_opcodes(qp->transport);

	if (!opcode || !(rings->opcodes & BIT(opcode)))
		return EOPNOTSUPP;
	/* ib_drain_sq() posts a WRITE to be flushed, whatever the transport. */
	if (state == IB_QPS_ERR)
		opcodes |= MFHCA_OPCODE(WRITE);
	if (state < IB_QPS_RTS || !(opcodes & BIT(opcode)) ||
	    wr->send_flags & IB_SEND_IP_CSUM)
		return EINVAL;
	return 0;
}

static int add_segments(const struct mfhca_ring_ops *rings,
			struct mfhca_kernel_qp *qp, struct mfhca_draft *draft,
			const struct ib_send_wr *wr)
{
	if (wr->opcode == IB_WR_REG_MR)
		return add_registration(draft, reg_wr(wr));
	if (wr->opcode == IB_WR_LOCAL_INV) {
		cx_draft_invalidate(draft, wr->ex.invalidate_rkey);
		return 0;
	}
	if (qp->qp.transport == MFHCA_MLX && wr->opcode != IB_WR_RDMA_WRITE)
		return mfhca_draft_special(qp, draft, ud_wr(wr));
	add_target(qp, draft, wr);
	return mfhca_draft_gather(rings, &qp->sq, draft, wr->sg_list,
				  wr->num_sge);
}

static __be32 immediate_of(const struct ib_send_wr *wr)
{
	if (wr->opcode == IB_WR_SEND_WITH_INV)
		return cpu_to_be32(wr->ex.invalidate_rkey);
	if (wr->opcode == IB_WR_SEND_WITH_IMM ||
	    wr->opcode == IB_WR_RDMA_WRITE_WITH_IMM)
		return wr->ex.imm_data;
	return 0;
}

static int add_send(const struct mfhca_ring_ops *rings,
		    struct mfhca_kernel_qp *qp, const struct ib_send_wr *wr)
{
	enum mfhca_wqe_opcode opcode = mfhca_verb_opcode(wr->opcode);
	struct mfhca_draft draft;
	int err;

	err = check_send(rings, &qp->qp, wr, opcode);
	if (!err)
		err = mfhca_sq_open(rings, &qp->sq, &draft, wr->wr_id, opcode,
				    wr->send_flags, immediate_of(wr));
	err = err ?: add_segments(rings, qp, &draft, wr);
	if (likely(!err))
		rings->link_send(&qp->sq, &draft);
	return err;
}

static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(ibqp->device);
	struct mfhca_kernel_qp *qp = to_kernel_qp(ibqp);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->sends.lock, flags);
	for (; wr; wr = wr->next) {
		err = add_send(rings, qp, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	while (mfhca_wq_due(&qp->sq.wq))
		mfhca_ring_doorbell(ibqp->device,
				    rings->announce_sends(&qp->sq));
	spin_unlock_irqrestore(&qp->sends.lock, flags);
	mfhca_flush_if_failed(ibqp->device);
	return -err;
}

static int post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(ibqp->device);
	struct mfhca_kernel_qp *qp = to_kernel_qp(ibqp);
	unsigned long flags;
	int err = 0;

	if (unlikely(ibqp->srq ||
		     READ_ONCE(qp->qp.settings.state) == IB_QPS_RESET)) {
		*bad_wr = wr;
		return -EINVAL;
	}
	spin_lock_irqsave(&qp->receives.lock, flags);
	for (; wr; wr = wr->next) {
		err = mfhca_rq_post(rings, &qp->rq, wr->wr_id, wr->sg_list,
				    wr->num_sge, false);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	while (mfhca_wq_due(&qp->rq))
		mfhca_ring_doorbell(ibqp->device,
				    rings->announce_receives(&qp->rq));
	spin_unlock_irqrestore(&qp->receives.lock, flags);
	mfhca_flush_if_failed(ibqp->device);
	return -err;
}

static int post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(ibsrq->device);
	struct mfhca_kernel_srq *srq = to_kernel_srq(ibsrq);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&srq->lock, flags);
	for (; wr; wr = wr->next) {
		err = mfhca_srq_post(rings, &srq->ring, wr->wr_id, wr->sg_list,
				     wr->num_sge, false);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	while (mfhca_wq_due(&srq->ring.wq))
		mfhca_ring_doorbell(ibsrq->device,
				    rings->announce_shared(&srq->ring.wq));
	spin_unlock_irqrestore(&srq->lock, flags);
	return -err;
}

const struct ib_device_ops mfhca_post_ops = {
	.post_send = post_send,
	.post_recv = post_recv,
	.post_srq_recv = post_srq_recv,
};

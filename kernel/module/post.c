// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Posting the kernel's work requests. Errnos are positive until returned. */
#include "module/module.h"

static void add_target(struct mfhca_kernel_qp *qp, struct mfhca_draft *draft,
		       const struct ib_send_wr *wr)
{
	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
		if (qp->qp.transport == MFHCA_UD)
			mfhca_set_datagram(
				mfhca_draft_reserve(
					draft,
					sizeof(struct mfhca_datagram_seg)),
				&to_mfhca_ah(ud_wr(wr)->ah)->av,
				ud_wr(wr)->remote_qpn, ud_wr(wr)->remote_qkey);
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

static bool may_send(const struct mfhca_qp *qp, const struct ib_send_wr *wr)
{
	enum ib_qp_state state = READ_ONCE(qp->settings.state);
	u32 verbs = mfhca_transport_verbs(qp->transport);

	/* ib_drain_sq() posts a WRITE to be flushed, whatever the transport. */
	if (state == IB_QPS_ERR)
		verbs |= BIT(IB_WR_RDMA_WRITE);
	return state >= IB_QPS_RTS && wr->opcode < BITS_PER_TYPE(verbs) &&
	       verbs & BIT(wr->opcode) && !(wr->send_flags & IB_SEND_IP_CSUM);
}

static int add_send(struct mfhca_kernel_qp *qp, const struct ib_send_wr *wr)
{
	struct mfhca_draft draft;
	int err;

	if (unlikely(!may_send(&qp->qp, wr)))
		return EINVAL;
	err = arbel_sq_open(&qp->sq, &draft, wr->wr_id,
			    mfhca_verb_opcode(wr->opcode), wr->send_flags,
			    wr->ex.imm_data);
	if (unlikely(err))
		return err;

	if (qp->qp.transport == MFHCA_MLX && wr->opcode != IB_WR_RDMA_WRITE) {
		err = mfhca_draft_packet(qp, &draft, ud_wr(wr));
	} else {
		add_target(qp, &draft, wr);
		err = mfhca_draft_gather(&qp->sq, &draft, wr->sg_list,
					 wr->num_sge);
	}
	if (likely(!err))
		arbel_sq_link(&qp->sq, &draft);
	return err;
}

static int post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	struct mfhca_kernel_qp *qp = to_kernel_qp(ibqp);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->sends.lock, flags);
	for (; wr; wr = wr->next) {
		err = add_send(qp, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	while (arbel_sq_doorbell_due(&qp->sq))
		mfhca_ring_doorbell(ibqp->device, IH_UAR_SEND,
				    arbel_sq_next_doorbell(&qp->sq));
	spin_unlock_irqrestore(&qp->sends.lock, flags);
	mfhca_flush_if_failed(ibqp->device);
	return -err;
}

static int post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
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
		err = arbel_rq_post(&qp->rq, wr->wr_id, wr->sg_list,
				    wr->num_sge, false);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	arbel_wq_publish(&qp->rq, qp->rq.head);
	spin_unlock_irqrestore(&qp->receives.lock, flags);
	mfhca_flush_if_failed(ibqp->device);
	return -err;
}

static int post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	struct mfhca_kernel_srq *srq = to_kernel_srq(ibsrq);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&srq->lock, flags);
	for (; wr; wr = wr->next) {
		err = arbel_srq_post(&srq->ring, wr->wr_id, wr->sg_list,
				     wr->num_sge, false);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	arbel_wq_publish(&srq->ring.wq, srq->ring.wq.head);
	spin_unlock_irqrestore(&srq->lock, flags);
	return -err;
}

const struct ib_device_ops mfhca_post_ops = {
	.post_send = post_send,
	.post_recv = post_recv,
	.post_srq_recv = post_srq_recv,
};

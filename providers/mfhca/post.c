// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Posting lists of work requests. */
#include "mfhca.h"

static const __u8 wqe_opcodes[] = {
	[IBV_WR_SEND] = MFHCA_WQE_SEND,
	[IBV_WR_SEND_WITH_IMM] = MFHCA_WQE_SEND_IMM,
	[IBV_WR_RDMA_READ] = MFHCA_WQE_READ,
	[IBV_WR_RDMA_WRITE] = MFHCA_WQE_WRITE,
	[IBV_WR_RDMA_WRITE_WITH_IMM] = MFHCA_WQE_WRITE_IMM,
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = MFHCA_WQE_FETCH_ADD,
	[IBV_WR_ATOMIC_CMP_AND_SWP] = MFHCA_WQE_COMPARE_SWAP,
};

static __always_inline int add_target(struct mfhca_qp *qp,
				      struct mfhca_draft *draft,
				      const struct ibv_send_wr *wr,
				      enum ibv_wr_opcode opcode)
{
	if (opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM) {
		if (qp->verbs.ibv.qp_type != IBV_QPT_UD)
			return 0;
		if (unlikely(!wr->wr.ud.ah))
			return EINVAL;
		mfhca_set_datagram(
			mfhca_draft_reserve(draft,
					    sizeof(struct mfhca_datagram_seg)),
			&to_ah(wr->wr.ud.ah)->av, wr->wr.ud.remote_qpn,
			wr->wr.ud.remote_qkey);
	} else if (likely(opcode <= IBV_WR_RDMA_READ)) {
		mfhca_draft_remote(draft, wr->wr.rdma.rkey,
				   wr->wr.rdma.remote_addr);
	} else {
		mfhca_draft_remote(draft, wr->wr.atomic.rkey,
				   wr->wr.atomic.remote_addr);
		if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
			mfhca_draft_atomic(draft, wr->wr.atomic.compare_add, 0);
		else
			mfhca_draft_atomic(draft, wr->wr.atomic.swap,
					   wr->wr.atomic.compare_add);
	}
	return 0;
}

static __always_inline int add_data(struct mfhca_sq *sq,
				    struct mfhca_draft *draft,
				    const struct ibv_send_wr *wr)
{
	__u32 count = wr->num_sge, filled = 0;
	int err = 0;

	if (!(wr->send_flags & (IBV_SEND_INLINE | IBV_SEND_IP_CSUM)))
		return mfhca_draft_gather(sq, draft, wr->sg_list, count);
	if (unlikely(wr->send_flags & IBV_SEND_IP_CSUM))
		return EOPNOTSUPP;
	if (unlikely(count > sq->wq.max_sges))
		return EINVAL;
	for (__u32 i = 0; i < count && !err; i++)
		err = mfhca_draft_inline(sq, draft, &filled,
					 (void *)(uintptr_t)wr->sg_list[i].addr,
					 wr->sg_list[i].length);
	return err;
}

static __always_inline int post_one_send(struct mfhca_qp *qp,
					 const struct ibv_send_wr *wr)
{
	enum ibv_wr_opcode opcode = wr->opcode;
	struct mfhca_draft draft;
	int err;

	if (unlikely(qp->verbs.ibv.state < IBV_QPS_RTS ||
		     !mfhca_has_opcode(qp, opcode)))
		return EINVAL;
	err = arbel_sq_open(&qp->sq, &draft, wr->wr_id, wqe_opcodes[opcode],
			    wr->send_flags, wr->imm_data);
	if (likely(!err))
		err = add_target(qp, &draft, wr, opcode);
	if (likely(!err))
		err = add_data(&qp->sq, &draft, wr);
	if (likely(!err))
		arbel_sq_link(&qp->sq, &draft);
	return err;
}

static __always_inline int post_send(struct mfhca_qp *qp,
				     struct ibv_send_wr *wr,
				     struct ibv_send_wr **bad_wr,
				     enum mfhca_path path)
{
	int err = 0;

	mfhca_lock(&qp->sq_lock, path);
	for (; wr; wr = wr->next) {
		err = post_one_send(qp, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	mfhca_ring_sq(qp, path);
	mfhca_unlock(&qp->sq_lock, path);
	return err;
}

static __always_inline int post_recv(struct mfhca_qp *qp,
				     struct ibv_recv_wr *wr,
				     struct ibv_recv_wr **bad_wr,
				     enum mfhca_path path)
{
	int err = 0;

	if (unlikely(qp->verbs.ibv.state == IBV_QPS_RESET)) {
		*bad_wr = wr;
		return EINVAL;
	}
	mfhca_lock(&qp->rq_lock, path);
	for (; wr; wr = wr->next) {
		err = arbel_rq_post(&qp->rq, wr->wr_id, wr->sg_list,
				    wr->num_sge, path & MFHCA_HOSTED);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	arbel_wq_publish(&qp->rq, qp->rq.head);
	mfhca_unlock(&qp->rq_lock, path);
	if (path & MFHCA_HOSTED)
		qp->uar.hooks->receives_posted(qp->uar.host,
					       qp->verbs.ibv.qp_num);
	return err;
}

static int post_recv_beside_srq(struct ibv_qp *qp, struct ibv_recv_wr *wr,
				struct ibv_recv_wr **bad_wr)
{
	*bad_wr = wr;
	return EINVAL;
}

static __always_inline int post_srq_recv(struct mfhca_srq *srq,
					 struct ibv_recv_wr *wr,
					 struct ibv_recv_wr **bad_wr,
					 enum mfhca_path path)
{
	int err = 0;

	mfhca_lock(&srq->lock, path);
	for (; wr; wr = wr->next) {
		err = arbel_srq_post(&srq->queue, wr->wr_id, wr->sg_list,
				     wr->num_sge, path & MFHCA_HOSTED);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	arbel_wq_publish(&srq->queue.wq, srq->queue.wq.head);
	mfhca_unlock(&srq->lock, path);
	return err;
}

#define DEFINE_POST(verb, object, request, suffix, path)                     \
	static int verb##_##suffix(struct ibv_##object *queue,               \
				   struct request *wr, struct request **bad) \
	{                                                                    \
		return verb(to_##object(queue), wr, bad, path);              \
	}

#define DEFINE_POSTS(suffix, path)                            \
	DEFINE_POST(post_send, qp, ibv_send_wr, suffix, path) \
	DEFINE_POST(post_recv, qp, ibv_recv_wr, suffix, path) \
	DEFINE_POST(post_srq_recv, srq, ibv_recv_wr, suffix, path)

MFHCA_DEFINE_PATHS(DEFINE_POSTS)

void arbel_choose_qp_ops(struct mfhca_qp *qp, enum mfhca_path path)
{
	qp->post_send = MFHCA_VARIANT(post_send, path);
	qp->post_recv = qp->verbs.ibv.srq ? post_recv_beside_srq :
					    MFHCA_VARIANT(post_recv, path);
}

void arbel_choose_srq_ops(struct mfhca_srq *srq, enum mfhca_path path)
{
	srq->post = MFHCA_VARIANT(post_srq_recv, path);
}

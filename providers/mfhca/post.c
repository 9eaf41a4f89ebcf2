// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Posting lists of work requests. */
#include "mfhca.h"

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

/* Writes all of a request but its data. */
static __always_inline int open_request(struct mfhca_qp *qp,
					struct mfhca_draft *draft,
					const struct ibv_send_wr *wr)
{
	unsigned int verb = wr->opcode;
	int err;

	if (unlikely(qp->verbs.ibv.state < IBV_QPS_RTS ||
		     verb >= sizeof(qp->wqe_opcodes) || !qp->wqe_opcodes[verb]))
		return EINVAL;
	err = arbel_sq_open(&qp->sq, draft, wr->wr_id, qp->wqe_opcodes[verb],
			    wr->send_flags, wr->imm_data);
	return unlikely(err) ? err : add_target(qp, draft, wr, verb);
}

static __always_inline int post_list(struct mfhca_qp *qp,
				     struct ibv_send_wr *wr,
				     struct ibv_send_wr **bad_wr,
				     enum mfhca_path path)
{
	struct mfhca_draft draft;
	int err = 0;

	mfhca_lock(&qp->sq_lock, path);
	for (; wr; wr = wr->next) {
		err = open_request(qp, &draft, wr);
		if (likely(!err))
			err = add_data(&qp->sq, &draft, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
		arbel_sq_link(&qp->sq, &draft);
	}
	mfhca_ring_sq(qp, path);
	mfhca_unlock(&qp->sq_lock, path);
	return err;
}

/*
 * Most posts are of one request with one buffer, to a queue that is not
 * contended. That case needs no loop and no call, and so few registers.
 */
static __always_inline bool claim_short_cut(struct mfhca_qp *qp,
					    const struct ibv_send_wr *wr,
					    enum mfhca_path path)
{
	return wr && !wr->next && wr->num_sge == 1 &&
	       !(wr->send_flags & (IBV_SEND_INLINE | IBV_SEND_IP_CSUM)) &&
	       (!(path & MFHCA_LOCKED) || mfhca_try_lock(&qp->sq_lock));
}

static __always_inline int post_alone(struct mfhca_qp *qp,
				      struct ibv_send_wr *wr,
				      struct ibv_send_wr **bad_wr,
				      enum mfhca_path path)
{
	struct mfhca_draft draft;
	int err = open_request(qp, &draft, wr);

	if (likely(!err))
		err = mfhca_draft_gather(&qp->sq, &draft, wr->sg_list, 1);
	if (likely(!err))
		mfhca_ring_doorbell(&qp->uar, IH_UAR_SEND,
				    arbel_sq_post_alone(&qp->sq, draft), path);
	else
		*bad_wr = wr;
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

#define DEFINE_POSTS(suffix, path)                                      \
	static __attribute__((noinline)) int post_list_##suffix(        \
		struct ibv_qp *qp, struct ibv_send_wr *wr,              \
		struct ibv_send_wr **bad_wr)                            \
	{                                                               \
		return post_list(to_qp(qp), wr, bad_wr, path);          \
	}                                                               \
	static int post_send_##suffix(struct ibv_qp *qp,                \
				      struct ibv_send_wr *wr,           \
				      struct ibv_send_wr **bad_wr)      \
	{                                                               \
		if (likely(claim_short_cut(to_qp(qp), wr, path)))       \
			return post_alone(to_qp(qp), wr, bad_wr, path); \
		return post_list_##suffix(qp, wr, bad_wr);              \
	}                                                               \
	static int post_recv_##suffix(struct ibv_qp *qp,                \
				      struct ibv_recv_wr *wr,           \
				      struct ibv_recv_wr **bad_wr)      \
	{                                                               \
		return post_recv(to_qp(qp), wr, bad_wr, path);          \
	}                                                               \
	static int post_srq_recv_##suffix(struct ibv_srq *srq,          \
					  struct ibv_recv_wr *wr,       \
					  struct ibv_recv_wr **bad_wr)  \
	{                                                               \
		return post_srq_recv(to_srq(srq), wr, bad_wr, path);    \
	}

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

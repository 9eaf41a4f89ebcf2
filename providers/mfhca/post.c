// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Posting lists of work requests. */
#include "send.h"

#define PLAIN_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED)

static __always_inline int add_keys(const struct mfhca_ring_ops *rings,
				    struct mfhca_draft *draft,
				    const struct ibv_send_wr *wr)
{
	if (wr->opcode == IBV_WR_BIND_MW)
		return mfhca_draft_bind(rings, draft, wr->bind_mw.mw,
					wr->bind_mw.rkey,
					&wr->bind_mw.bind_info);
	if (wr->opcode == IBV_WR_LOCAL_INV)
		rings->add_invalidation(draft, wr->invalidate_rkey);
	return 0;
}

/* A SEND with invalidation carries its key in place of immediate data. */
static __always_inline __be32 immediate_of(const struct mfhca_ring_ops *rings,
					   const struct ibv_send_wr *wr)
{
	return rings->add_invalidation &&
			       unlikely(wr->opcode == IBV_WR_SEND_WITH_INV) ?
		       mfhca_to_be32(wr->invalidate_rkey) :
		       wr->imm_data;
}

static __always_inline int add_target(struct mfhca_qp *qp,
				      struct mfhca_draft *draft,
				      const struct ibv_send_wr *wr,
				      enum ibv_wr_opcode opcode,
				      enum mfhca_path path)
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
	} else if (mfhca_rings(path)->add_bind && opcode >= IBV_WR_LOCAL_INV) {
		return add_keys(mfhca_rings(path), draft, wr);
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
				    const struct ibv_send_wr *wr,
				    enum mfhca_path path)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(path);
	struct mfhca_inline data = mfhca_inline_begin(draft->data);
	__u32 count = wr->num_sge;

	if (mfhca_draft_is_local(rings, draft))
		return 0;
	if (!(wr->send_flags & (IBV_SEND_INLINE | IBV_SEND_IP_CSUM)))
		return mfhca_draft_gather(rings, sq, draft, wr->sg_list, count);
	if (unlikely(wr->send_flags & IBV_SEND_IP_CSUM))
		return EOPNOTSUPP;
	if (unlikely(count > sq->wq.max_sges))
		return EINVAL;
	for (__u32 i = 0; i < count; i++)
		if (unlikely(mfhca_inline_add(
			    rings, sq, draft, &data,
			    (void *)(uintptr_t)wr->sg_list[i].addr,
			    wr->sg_list[i].length)))
			return EINVAL;
	mfhca_inline_end(rings, draft, &data);
	return 0;
}

/* Writes all of a request but its data. */
static __always_inline int open_request(struct mfhca_qp *qp,
					struct mfhca_draft *draft,
					const struct ibv_send_wr *wr,
					enum mfhca_path path)
{
	unsigned int verb = wr->opcode;
	int err;

	if (unlikely(verb >= sizeof(qp->wqe_opcodes) || !qp->wqe_opcodes[verb]))
		return EINVAL;
	if (unlikely(qp->verbs.ibv.state < IBV_QPS_RTS))
		return EINVAL;
	err = mfhca_sq_open(mfhca_rings(path), &qp->sq, draft, wr->wr_id,
			    qp->wqe_opcodes[verb], wr->send_flags,
			    immediate_of(mfhca_rings(path), wr));
	return unlikely(err) ? err : add_target(qp, draft, wr, verb, path);
}

static __always_inline int send_list(struct mfhca_qp *qp,
				     struct ibv_send_wr *wr,
				     struct ibv_send_wr **bad_wr,
				     enum mfhca_path path)
{
	struct mfhca_draft draft = {};
	int err = 0;

	mfhca_lock(&qp->sq_lock, path);
	for (; wr; wr = wr->next) {
		err = open_request(qp, &draft, wr, path);
		if (likely(!err))
			err = add_data(&qp->sq, &draft, wr, path);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
		if (mfhca_rings(path)->add_xrc_srq &&
		    qp->verbs.ibv.qp_type == IBV_QPT_XRC_SEND)
			mfhca_rings(path)->add_xrc_srq(
				&draft, wr->qp_type.xrc.remote_srqn);
		if (wr->next || mfhca_wq_due(&qp->sq.wq))
			mfhca_rings(path)->link_send(&qp->sq, &draft);
		else
			mfhca_send_alone(qp, &draft, path);
	}
	mfhca_ring_sq(qp, path);
	mfhca_unlock(&qp->sq_lock, path);
	return unlikely(err) ? mfhca_explain_send(qp, wr, err) : 0;
}

/*
 * Most posts are of one good request with one buffer, to a queue that is not
 * contended. That case needs no loop and no call, and so few registers. These
 * short cuts return false, having posted nothing, for any other.
 */
static __always_inline bool send_one(struct mfhca_qp *qp,
				     const struct ibv_send_wr *wr,
				     enum mfhca_path path)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(path);
	struct mfhca_draft draft = {};
	unsigned int verb, flags;

	if (unlikely(!wr || wr->next || wr->num_sge != 1) ||
	    unlikely(!mfhca_lock_if_free(&qp->sq_lock, path)))
		return false;
	verb = wr->opcode;
	flags = wr->send_flags;
	if (unlikely(verb > IBV_WR_RDMA_READ || !qp->wqe_opcodes[verb] ||
		     flags > PLAIN_FLAGS ||
		     qp->verbs.ibv.state < IBV_QPS_RTS) ||
	    unlikely(mfhca_sq_open(rings, &qp->sq, &draft, wr->wr_id,
				   qp->wqe_opcodes[verb], flags,
				   wr->imm_data)) ||
	    unlikely(add_target(qp, &draft, wr, verb, path)) ||
	    unlikely(mfhca_draft_gather(rings, &qp->sq, &draft, wr->sg_list,
					1))) {
		mfhca_unlock(&qp->sq_lock, path);
		return false;
	}
	mfhca_ring(&qp->uar, rings->send_alone(&qp->sq, &draft), path);
	mfhca_unlock(&qp->sq_lock, path);
	return true;
}

static __always_inline void after_receives(struct mfhca_qp *qp,
					   enum mfhca_path path)
{
	mfhca_unlock(&qp->rq_lock, path);
	/* Tavor's doorbell has told the host already. */
	if (path & MFHCA_HOSTED && !mfhca_rings(path)->link_receive)
		qp->uar.hooks->receives_posted(qp->uar.host,
					       qp->verbs.ibv.qp_num);
}

static __always_inline bool receive_one(struct mfhca_qp *qp,
					const struct ibv_recv_wr *wr,
					enum mfhca_path path)
{
	if (unlikely(!wr || wr->next || wr->num_sge != 1 ||
		     qp->verbs.ibv.state == IBV_QPS_RESET) ||
	    unlikely(!mfhca_lock_if_free(&qp->rq_lock, path)))
		return false;
	if (unlikely(!qp->rq.max_sges || mfhca_wq_full(&qp->rq) ||
		     !wr->sg_list->length)) {
		mfhca_unlock(&qp->rq_lock, path);
		return false;
	}
	mfhca_ring(&qp->uar,
		   mfhca_rq_post_alone(mfhca_rings(path), &qp->rq, wr->wr_id,
				       wr->sg_list, path & MFHCA_HOSTED),
		   path);
	after_receives(qp, path);
	return true;
}

static COLD int refuse_receives(struct ibv_qp *qp, struct ibv_recv_wr *wr,
				struct ibv_recv_wr **bad_wr)
{
	*bad_wr = wr;
	return mfhca_explain(
		qp->context, EINVAL, MFHCA_RECEIVE "%s", "QP", qp->qp_num,
		wr ? (__u64)wr->wr_id : 0,
		qp->srq	    ? "the QP receives through an SRQ" :
		qp->recv_cq ? "the QP is in RESET, and not yet in INIT" :
			      "an XRC QP has no receive queue");
}

static __always_inline int receive_list(struct mfhca_qp *qp,
					struct ibv_recv_wr *wr,
					struct ibv_recv_wr **bad_wr,
					enum mfhca_path path)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(path);
	int err = 0;

	if (unlikely(qp->verbs.ibv.state == IBV_QPS_RESET))
		return refuse_receives(&qp->verbs.ibv, wr, bad_wr);
	mfhca_lock(&qp->rq_lock, path);
	for (; wr; wr = wr->next) {
		err = mfhca_rq_post(rings, &qp->rq, wr->wr_id, wr->sg_list,
				    wr->num_sge, path & MFHCA_HOSTED);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	while (mfhca_wq_due(&qp->rq))
		mfhca_ring(&qp->uar, rings->announce_receives(&qp->rq), path);
	after_receives(qp, path);
	return unlikely(err) ? mfhca_explain_receive(qp->verbs.ibv.context,
						     "QP", &qp->rq, wr, err) :
			       0;
}

static __always_inline int post_srq_recv(struct mfhca_srq *srq,
					 struct ibv_recv_wr *wr,
					 struct ibv_recv_wr **bad_wr,
					 enum mfhca_path path)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(path);
	int err = 0;

	mfhca_lock(&srq->lock, path);
	for (; wr; wr = wr->next) {
		err = mfhca_srq_post(rings, &srq->queue, wr->wr_id, wr->sg_list,
				     wr->num_sge, path & MFHCA_HOSTED);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	while (mfhca_wq_due(&srq->queue.wq))
		mfhca_ring(&to_context(srq->ibv.context)->uar,
			   rings->announce_shared(&srq->queue.wq), path);
	mfhca_unlock(&srq->lock, path);
	return unlikely(err) ? mfhca_explain_receive(srq->ibv.context, "SRQ",
						     &srq->queue.wq, wr, err) :
			       0;
}

#define DEFINE_POSTS(suffix, path)                                     \
	static __attribute__((noinline)) int send_list_##suffix(       \
		struct ibv_qp *qp, struct ibv_send_wr *wr,             \
		struct ibv_send_wr **bad_wr)                           \
	{                                                              \
		return send_list(to_qp(qp), wr, bad_wr, path);         \
	}                                                              \
	static int post_send_##suffix(struct ibv_qp *qp,               \
				      struct ibv_send_wr *wr,          \
				      struct ibv_send_wr **bad_wr)     \
	{                                                              \
		if (likely(send_one(to_qp(qp), wr, path)))             \
			return 0;                                      \
		return send_list_##suffix(qp, wr, bad_wr);             \
	}                                                              \
	static __attribute__((noinline)) int receive_list_##suffix(    \
		struct ibv_qp *qp, struct ibv_recv_wr *wr,             \
		struct ibv_recv_wr **bad_wr)                           \
	{                                                              \
		return receive_list(to_qp(qp), wr, bad_wr, path);      \
	}                                                              \
	static int post_recv_##suffix(struct ibv_qp *qp,               \
				      struct ibv_recv_wr *wr,          \
				      struct ibv_recv_wr **bad_wr)     \
	{                                                              \
		if (likely(receive_one(to_qp(qp), wr, path)))          \
			return 0;                                      \
		return receive_list_##suffix(qp, wr, bad_wr);          \
	}                                                              \
	static int post_srq_recv_##suffix(struct ibv_srq *srq,         \
					  struct ibv_recv_wr *wr,      \
					  struct ibv_recv_wr **bad_wr) \
	{                                                              \
		return post_srq_recv(to_srq(srq), wr, bad_wr, path);   \
	}

MFHCA_EACH_PATH(DEFINE_POSTS)

void mfhca_choose_qp_ops(struct mfhca_qp *qp, enum mfhca_path path)
{
	const struct ibv_qp *ibv = &qp->verbs.ibv;

	/* The short cut names no SRQ. */
	qp->post_send = ibv->qp_type == IBV_QPT_XRC_SEND ?
				MFHCA_VARIANT(send_list, path) :
				MFHCA_VARIANT(post_send, path);
	qp->post_recv = ibv->srq || !ibv->recv_cq ?
				refuse_receives :
				MFHCA_VARIANT(post_recv, path);
}

void mfhca_choose_srq_ops(struct mfhca_srq *srq, enum mfhca_path path)
{
	srq->post = MFHCA_VARIANT(post_srq_recv, path);
}

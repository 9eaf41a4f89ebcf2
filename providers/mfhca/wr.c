// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The ibv_wr_* way of posting.
 *
 * A builder opens a draft and setters fill it, in any order. The next builder,
 * or the end of the batch, links it. None of them can return an error, so the
 * first one is kept, and takes the whole batch back at its end.
 */
#include "mfhca.h"

static __always_inline struct mfhca_qp *from_ex(struct ibv_qp_ex *ex)
{
	return to_qp(&ex->qp_base);
}

static __always_inline void check(struct mfhca_qp *qp, int err)
{
	if (unlikely(err)) {
		qp->draft.wqe = NULL;
		if (!qp->batch_error)
			qp->batch_error = err;
	}
}

static __always_inline void link_draft(struct mfhca_qp *qp)
{
	if (qp->draft.wqe)
		arbel_sq_link(&qp->sq, &qp->draft);
}

/*
 * Builders work on a local @draft and store it once, as the compiler must
 * assume that any store to a WQE changes the one in the QP.
 */
static __always_inline bool begin(struct ibv_qp_ex *ex,
				  struct mfhca_draft *draft,
				  enum ibv_wr_opcode verb, __be32 immediate)
{
	struct mfhca_qp *qp = from_ex(ex);
	__u8 opcode = qp->wqe_opcodes[verb];
	int err;

	link_draft(qp);
	if (unlikely(!opcode))
		err = EINVAL;
	else if (unlikely(ex->wr_flags & IBV_SEND_IP_CSUM))
		err = EOPNOTSUPP;
	else
		err = arbel_sq_open(&qp->sq, draft, ex->wr_id, opcode,
				    ex->wr_flags, immediate);
	check(qp, err);
	return !err;
}

static __always_inline void build_send(struct ibv_qp_ex *ex,
				       enum ibv_wr_opcode verb,
				       __be32 immediate)
{
	const size_t size = sizeof(struct mfhca_datagram_seg);
	struct mfhca_draft draft;

	if (!begin(ex, &draft, verb, immediate))
		return;
	/* A datagram that is given no address must not get an old one. */
	if (ex->qp_base.qp_type == IBV_QPT_UD)
		memset(mfhca_draft_reserve(&draft, size), 0, size);
	from_ex(ex)->draft = draft;
}

static __always_inline void build_rdma(struct ibv_qp_ex *ex,
				       enum ibv_wr_opcode verb,
				       __be32 immediate, __u32 rkey,
				       __u64 address)
{
	struct mfhca_draft draft;

	if (!begin(ex, &draft, verb, immediate))
		return;
	mfhca_draft_remote(&draft, rkey, address);
	from_ex(ex)->draft = draft;
}

static void build_atomic(struct ibv_qp_ex *ex, enum ibv_wr_opcode verb,
			 __u32 rkey, __u64 address, __u64 operand,
			 __u64 compare)
{
	struct mfhca_draft draft;

	if (!begin(ex, &draft, verb, 0))
		return;
	mfhca_draft_remote(&draft, rkey, address);
	mfhca_draft_atomic(&draft, operand, compare);
	from_ex(ex)->draft = draft;
}

static void wr_send(struct ibv_qp_ex *ex)
{
	build_send(ex, IBV_WR_SEND, 0);
}

static void wr_send_imm(struct ibv_qp_ex *ex, __be32 immediate)
{
	build_send(ex, IBV_WR_SEND_WITH_IMM, immediate);
}

static void wr_rdma_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	build_rdma(ex, IBV_WR_RDMA_WRITE, 0, rkey, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ex, uint32_t rkey,
			      uint64_t address, __be32 immediate)
{
	build_rdma(ex, IBV_WR_RDMA_WRITE_WITH_IMM, immediate, rkey, address);
}

static void wr_rdma_read(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	build_rdma(ex, IBV_WR_RDMA_READ, 0, rkey, address);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ex, uint32_t rkey,
			      uint64_t address, uint64_t compare, uint64_t swap)
{
	build_atomic(ex, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, address, swap,
		     compare);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ex, uint32_t rkey,
				uint64_t address, uint64_t add)
{
	build_atomic(ex, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, address, add, 0);
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah,
			   uint32_t qpn, uint32_t qkey)
{
	struct mfhca_qp *qp = from_ex(ex);

	if (unlikely(!qp->draft.wqe || !ah ||
		     ex->qp_base.qp_type != IBV_QPT_UD))
		check(qp, EINVAL);
	else
		mfhca_set_datagram((void *)(qp->draft.wqe + 1), &to_ah(ah)->av,
				   qpn, qkey);
}

static __always_inline void wr_set_sge_list(struct ibv_qp_ex *ex, size_t count,
					    const struct ibv_sge *sges)
{
	struct mfhca_qp *qp = from_ex(ex);

	check(qp, likely(qp->draft.wqe) ?
			  mfhca_draft_gather(&qp->sq, &qp->draft, sges, count) :
			  EINVAL);
}

static void wr_set_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t address,
		       uint32_t length)
{
	struct ibv_sge sge = { .addr = address,
			       .length = length,
			       .lkey = lkey };

	wr_set_sge_list(ex, 1, &sge);
}

static __always_inline void wr_set_inline_data_list(
	struct ibv_qp_ex *ex, size_t count, const struct ibv_data_buf *pieces)
{
	struct mfhca_qp *qp = from_ex(ex);
	int err = likely(qp->draft.wqe) ? 0 : EINVAL;
	__u32 filled = 0;

	for (size_t i = 0; i < count && !err; i++)
		err = mfhca_draft_inline(&qp->sq, &qp->draft, &filled,
					 pieces[i].addr, pieces[i].length);
	check(qp, err);
}

static void wr_set_inline_data(struct ibv_qp_ex *ex, void *data, size_t length)
{
	struct ibv_data_buf piece = { .addr = data, .length = length };

	wr_set_inline_data_list(ex, 1, &piece);
}

static __always_inline void wr_abort(struct mfhca_qp *qp, enum mfhca_path path)
{
	arbel_sq_rewind(&qp->sq);
	qp->draft.wqe = NULL;
	qp->batch_error = 0;
	mfhca_unlock(&qp->sq_lock, path);
}

static __always_inline int wr_complete(struct mfhca_qp *qp,
				       enum mfhca_path path)
{
	if (unlikely(qp->batch_error || qp->verbs.ibv.state < IBV_QPS_RTS)) {
		int err = qp->batch_error ?: EINVAL;

		wr_abort(qp, path);
		return err;
	}
	if (likely(qp->draft.wqe && !arbel_sq_doorbell_due(&qp->sq))) {
		mfhca_ring_doorbell(&qp->uar, IH_UAR_SEND,
				    arbel_sq_post_alone(&qp->sq, qp->draft),
				    path);
	} else {
		link_draft(qp);
		mfhca_ring_sq(qp, path);
	}
	qp->draft.wqe = NULL;
	mfhca_unlock(&qp->sq_lock, path);
	return 0;
}

#define DEFINE_BATCH(suffix, path)                            \
	static void wr_start_##suffix(struct ibv_qp_ex *ex)   \
	{                                                     \
		mfhca_lock(&from_ex(ex)->sq_lock, path);      \
	}                                                     \
	static int wr_complete_##suffix(struct ibv_qp_ex *ex) \
	{                                                     \
		return wr_complete(from_ex(ex), path);        \
	}                                                     \
	static void wr_abort_##suffix(struct ibv_qp_ex *ex)   \
	{                                                     \
		wr_abort(from_ex(ex), path);                  \
	}

MFHCA_DEFINE_PATHS(DEFINE_BATCH)

void arbel_choose_wr_ops(struct mfhca_qp *qp, enum mfhca_path path)
{
	struct ibv_qp_ex *ex = &qp->verbs.ex;

	ex->wr_start = MFHCA_VARIANT(wr_start, path);
	ex->wr_complete = MFHCA_VARIANT(wr_complete, path);
	ex->wr_abort = MFHCA_VARIANT(wr_abort, path);

	ex->wr_send = wr_send;
	ex->wr_send_imm = wr_send_imm;
	ex->wr_rdma_write = wr_rdma_write;
	ex->wr_rdma_write_imm = wr_rdma_write_imm;
	ex->wr_rdma_read = wr_rdma_read;
	ex->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	ex->wr_atomic_fetch_add = wr_atomic_fetch_add;

	ex->wr_set_ud_addr = wr_set_ud_addr;
	ex->wr_set_sge = wr_set_sge;
	ex->wr_set_sge_list = wr_set_sge_list;
	ex->wr_set_inline_data = wr_set_inline_data;
	ex->wr_set_inline_data_list = wr_set_inline_data_list;
}

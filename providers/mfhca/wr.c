// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The ibv_wr_* way of posting.
 *
 * A builder opens a draft and setters fill it, in any order. The next builder,
 * or the end of the batch, links it. None of them can return an error, so the
 * first one is kept, and takes the whole batch back at its end.
 */
#include "extensions.h"
#include "send.h"

static __always_inline struct mfhca_qp *from_ex(struct ibv_qp_ex *ex)
{
	return to_qp(&ex->qp_base);
}

static void fail(struct mfhca_qp *qp, int err)
{
	qp->draft.wqe = NULL;
	qp->batch_error = qp->batch_error ?: err;
}

/* Only a batch's first error is explained, as the others may follow from it. */
static COLD __attribute__((noinline)) void fail_opening(struct mfhca_qp *qp,
							enum ibv_wr_opcode verb)
{
	struct ibv_qp_ex *ex = &qp->verbs.ex;

	fail(qp, FIRST_ERROR(qp->batch_error,
			     mfhca_refuse_opening(qp, ex->wr_id, verb,
						  ex->wr_flags),
			     mfhca_refuse_full(qp, ex->wr_id)));
}

static COLD __attribute__((noinline)) void fail_because(struct mfhca_qp *qp,
							const char *reason)
{
	fail(qp,
	     FIRST_ERROR(
		     qp->batch_error,
		     mfhca_refuse_request(
			     qp, qp->verbs.ex.wr_id, "%s",
			     qp->draft.wqe ?
				     reason :
				     "a setter came before any operation")));
}

static COLD __attribute__((noinline)) void fail_gather(
	struct mfhca_qp *qp, const struct ibv_sge *sges, size_t count)
{
	fail(qp, FIRST_ERROR(qp->batch_error,
			     mfhca_refuse_gather(qp, qp->verbs.ex.wr_id,
						 mfhca_draft_opcode(&qp->draft),
						 sges, count),
			     EINVAL));
}

static COLD __attribute__((noinline)) void fail_inline(
	struct mfhca_qp *qp, const struct ibv_data_buf *pieces, size_t count)
{
	size_t length = 0;

	while (count--)
		length += pieces[count].length;
	fail(qp, FIRST_ERROR(qp->batch_error,
			     mfhca_refuse_inline(qp, qp->verbs.ex.wr_id,
						 mfhca_draft_opcode(&qp->draft),
						 length)));
}

static __always_inline void link_draft(struct mfhca_qp *qp,
				       enum mfhca_path path)
{
	if (qp->draft.wqe)
		mfhca_rings(path)->link_send(&qp->sq, &qp->draft);
}

/*
 * Builders work on a local @draft and store it once, as the compiler must
 * assume that any store to a WQE changes the one in the QP.
 */
static __always_inline bool begin_as(struct ibv_qp_ex *ex,
				     struct mfhca_draft *draft,
				     enum ibv_wr_opcode verb,
				     unsigned int opcode, __be32 immediate,
				     enum mfhca_path path)
{
	struct mfhca_qp *qp = from_ex(ex);

	link_draft(qp, path);
	if (unlikely(!opcode || ex->wr_flags & IBV_SEND_IP_CSUM) ||
	    unlikely(mfhca_sq_open(mfhca_rings(path), &qp->sq, draft, ex->wr_id,
				   opcode, ex->wr_flags, immediate))) {
		fail_opening(qp, verb);
		return false;
	}
	return true;
}

static __always_inline bool begin(struct ibv_qp_ex *ex,
				  struct mfhca_draft *draft,
				  enum ibv_wr_opcode verb, __be32 immediate,
				  enum mfhca_path path)
{
	return begin_as(ex, draft, verb, from_ex(ex)->wqe_opcodes[verb],
			immediate, path);
}

static __always_inline void build_send(struct ibv_qp_ex *ex,
				       enum ibv_wr_opcode verb,
				       __be32 immediate, enum mfhca_path path)
{
	const size_t size = sizeof(struct mfhca_datagram_seg);
	struct mfhca_draft draft = {};

	if (!begin(ex, &draft, verb, immediate, path))
		return;
	from_ex(ex)->draft = draft;
	/* A datagram that is given no address must not get an old one. */
	if (ex->qp_base.qp_type == IBV_QPT_UD)
		memset(mfhca_draft_reserve(&from_ex(ex)->draft, size), 0, size);
}

static __always_inline void build_rdma(struct ibv_qp_ex *ex,
				       enum ibv_wr_opcode verb,
				       __be32 immediate, __u32 rkey,
				       __u64 address, enum mfhca_path path)
{
	struct mfhca_draft draft = {};

	if (!begin(ex, &draft, verb, immediate, path))
		return;
	mfhca_draft_remote(&draft, rkey, address);
	from_ex(ex)->draft = draft;
}

static __always_inline void build_atomic(struct ibv_qp_ex *ex,
					 enum ibv_wr_opcode verb, __u32 rkey,
					 __u64 address, __u64 operand,
					 __u64 compare, enum mfhca_path path)
{
	build_rdma(ex, verb, 0, rkey, address, path);
	if (from_ex(ex)->draft.wqe)
		mfhca_draft_atomic(&from_ex(ex)->draft, operand, compare);
}

static void wr_send_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	build_send(ex, IBV_WR_SEND_WITH_INV, mfhca_to_be32(rkey),
		   from_ex(ex)->path);
}

static void wr_local_inv(struct ibv_qp_ex *ex, uint32_t rkey)
{
	struct mfhca_qp *qp = from_ex(ex);
	const struct mfhca_ring_ops *rings = mfhca_rings(qp->path);

	if (!rings->add_invalidation)
		fail_opening(qp, IBV_WR_LOCAL_INV);
	else if (begin(ex, &qp->draft, IBV_WR_LOCAL_INV, 0, qp->path))
		rings->add_invalidation(&qp->draft, rkey);
}

static void wr_bind_mw(struct ibv_qp_ex *ex, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	struct mfhca_qp *qp = from_ex(ex);
	const struct mfhca_ring_ops *rings = mfhca_rings(qp->path);

	if (!rings->add_bind)
		fail_opening(qp, IBV_WR_BIND_MW);
	else if (begin(ex, &qp->draft, IBV_WR_BIND_MW, 0, qp->path) &&
		 mfhca_draft_bind(rings, &qp->draft, mw, rkey, info))
		fail_because(qp, MFHCA_BAD_BIND);
}

/* Returns the segment that follows the remote one, or NULL. */
static union cx_extension_seg *begin_extension(struct ibv_qp_ex *ex,
					       enum mfhca_wqe_opcode opcode,
					       __u32 rkey, __u64 address)
{
	const bool flushes = opcode == MFHCA_WQE_FLUSH;
	struct mfhca_qp *qp = from_ex(ex);

	if (!(mfhca_extension_ops(ex->qp_base.context, ex->qp_base.qp_type) &
	      (flushes ? MFHCA_WITH_FLUSH : MFHCA_WITH_ATOMIC_WRITE))) {
		fail_opening(qp,
			     flushes ? MFHCA_WR_FLUSH : MFHCA_WR_ATOMIC_WRITE);
		return NULL;
	}
	/* Whatever else refuses it would refuse a WRITE. */
	if (!begin_as(ex, &qp->draft, IBV_WR_RDMA_WRITE, opcode, 0, qp->path))
		return NULL;
	mfhca_draft_remote(&qp->draft, rkey, address);
	return mfhca_draft_reserve(&qp->draft, sizeof(union cx_extension_seg));
}

static void wr_atomic_write(struct ibv_qp_ex *ex, uint32_t rkey,
			    uint64_t address, const void *data)
{
	union cx_extension_seg *seg =
		begin_extension(ex, MFHCA_WQE_ATOMIC_WRITE, rkey, address);

	if (seg)
		memcpy(seg->data, data, sizeof(seg->data));
}

static void wr_flush(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address,
		     size_t length, uint8_t types, uint8_t level)
{
	union cx_extension_seg *seg =
		begin_extension(ex, MFHCA_WQE_FLUSH, rkey, address);

	if (!seg)
		return;
	if (!mfhca_flush_is_valid(types, level)) {
		fail_because(
			from_ex(ex),
			"a FLUSH's type is IBV_FLUSH_GLOBAL, IBV_FLUSH_PERSISTENT or both, and its level IBV_FLUSH_RANGE or IBV_FLUSH_MR");
	} else if (level == MFHCA_FLUSH_RANGE && length > UINT32_MAX) {
		fail_because(
			from_ex(ex),
			"a FLUSH's range must be under 4 GiB; IBV_FLUSH_MR flushes a whole region");
	} else {
		seg->flush.feth =
			mfhca_to_be32(mfhca_pack(MFHCA_FETH_TYPES, types) |
				      mfhca_pack(MFHCA_FETH_LEVEL, level));
		seg->flush.length = mfhca_to_be32(length);
	}
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *ex, uint32_t srqn)
{
	struct mfhca_qp *qp = from_ex(ex);
	const struct mfhca_ring_ops *rings = mfhca_rings(qp->path);

	if (unlikely(!rings->add_xrc_srq || !qp->draft.wqe ||
		     ex->qp_base.qp_type != IBV_QPT_XRC_SEND))
		fail_because(qp, "only an XRC QP takes an SRQ number");
	else
		rings->add_xrc_srq(&qp->draft, srqn);
}

static void wr_set_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah,
			   uint32_t qpn, uint32_t qkey)
{
	struct mfhca_qp *qp = from_ex(ex);

	if (unlikely(!qp->draft.wqe || !ah ||
		     ex->qp_base.qp_type != IBV_QPT_UD))
		fail_because(qp, ah ? "only a UD QP takes an address" :
				      "it has no address handle");
	else
		mfhca_set_datagram(qp->draft.wqe + MFHCA_WQE_UNIT,
				   &to_ah(ah)->av, qpn, qkey);
}

static __always_inline bool takes_data(struct mfhca_qp *qp,
				       enum mfhca_path path)
{
	if (likely(qp->draft.wqe) &&
	    !mfhca_draft_is_local(mfhca_rings(path), &qp->draft))
		return true;
	fail_because(qp, "a bind or an invalidation takes no data");
	return false;
}

static __always_inline void set_sges(struct mfhca_qp *qp, size_t count,
				     const struct ibv_sge *sges,
				     enum mfhca_path path)
{
	if (takes_data(qp, path) &&
	    unlikely(mfhca_draft_gather(mfhca_rings(path), &qp->sq, &qp->draft,
					sges, count)))
		fail_gather(qp, sges, count);
}

/* Apart from the list's, so that the good case keeps its entry in registers. */
static COLD __attribute__((noinline)) void fail_sge(struct mfhca_qp *qp,
						    __u32 length)
{
	fail_gather(qp, &(struct ibv_sge){ .length = length }, 1);
}

static __always_inline void set_sge(struct mfhca_qp *qp, struct ibv_sge sge,
				    enum mfhca_path path)
{
	if (takes_data(qp, path) &&
	    unlikely(mfhca_draft_gather(mfhca_rings(path), &qp->sq, &qp->draft,
					&sge, 1)))
		fail_sge(qp, sge.length);
}

static __always_inline void set_inline(struct mfhca_qp *qp, size_t count,
				       const struct ibv_data_buf *pieces,
				       enum mfhca_path path)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(path);
	struct mfhca_inline data = mfhca_inline_begin(qp->draft.data);

	if (!takes_data(qp, path))
		return;
	for (size_t i = 0; i < count; i++) {
		if (unlikely(mfhca_inline_add(rings, &qp->sq, &qp->draft, &data,
					      pieces[i].addr,
					      pieces[i].length))) {
			fail_inline(qp, pieces, count);
			return;
		}
	}
	mfhca_inline_end(rings, &qp->draft, &data);
}

#define DEFINE_BUILDERS(chip, path)                                            \
	static void wr_send_##chip(struct ibv_qp_ex *ex)                       \
	{                                                                      \
		build_send(ex, IBV_WR_SEND, 0, path);                          \
	}                                                                      \
	static void wr_send_imm_##chip(struct ibv_qp_ex *ex, __be32 immediate) \
	{                                                                      \
		build_send(ex, IBV_WR_SEND_WITH_IMM, immediate, path);         \
	}                                                                      \
	static void wr_rdma_write_##chip(struct ibv_qp_ex *ex, uint32_t rkey,  \
					 uint64_t address)                     \
	{                                                                      \
		build_rdma(ex, IBV_WR_RDMA_WRITE, 0, rkey, address, path);     \
	}                                                                      \
	static void wr_rdma_write_imm_##chip(struct ibv_qp_ex *ex,             \
					     uint32_t rkey, uint64_t address,  \
					     __be32 immediate)                 \
	{                                                                      \
		build_rdma(ex, IBV_WR_RDMA_WRITE_WITH_IMM, immediate, rkey,    \
			   address, path);                                     \
	}                                                                      \
	static void wr_rdma_read_##chip(struct ibv_qp_ex *ex, uint32_t rkey,   \
					uint64_t address)                      \
	{                                                                      \
		build_rdma(ex, IBV_WR_RDMA_READ, 0, rkey, address, path);      \
	}                                                                      \
	static void wr_atomic_cmp_swp_##chip(struct ibv_qp_ex *ex,             \
					     uint32_t rkey, uint64_t address,  \
					     uint64_t compare, uint64_t swap)  \
	{                                                                      \
		build_atomic(ex, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, address,     \
			     swap, compare, path);                             \
	}                                                                      \
	static void wr_atomic_fetch_add_##chip(struct ibv_qp_ex *ex,           \
					       uint32_t rkey,                  \
					       uint64_t address, uint64_t add) \
	{                                                                      \
		build_atomic(ex, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, address,   \
			     add, 0, path);                                    \
	}

#define DEFINE_SETTERS(chip, path)                                             \
	static void wr_set_sge_##chip(struct ibv_qp_ex *ex, uint32_t lkey,     \
				      uint64_t address, uint32_t length)       \
	{                                                                      \
		set_sge(from_ex(ex),                                           \
			(struct ibv_sge){ address, length, lkey }, path);      \
	}                                                                      \
	static void wr_set_sge_list_##chip(struct ibv_qp_ex *ex, size_t count, \
					   const struct ibv_sge *sges)         \
	{                                                                      \
		set_sges(from_ex(ex), count, sges, path);                      \
	}                                                                      \
	static void wr_set_inline_data_##chip(struct ibv_qp_ex *ex,            \
					      void *data, size_t length)       \
	{                                                                      \
		set_inline(from_ex(ex), 1,                                     \
			   &(struct ibv_data_buf){ data, length }, path);      \
	}                                                                      \
	static void wr_set_inline_data_list_##chip(                            \
		struct ibv_qp_ex *ex, size_t count,                            \
		const struct ibv_data_buf *pieces)                             \
	{                                                                      \
		set_inline(from_ex(ex), count, pieces, path);                  \
	}

MFHCA_EACH_CHIP(DEFINE_BUILDERS)
MFHCA_EACH_CHIP(DEFINE_SETTERS)

static __always_inline void wr_abort(struct mfhca_qp *qp, enum mfhca_path path)
{
	mfhca_rings(path)->rewind_sq(&qp->sq);
	qp->draft.wqe = NULL;
	qp->batch_error = 0;
	mfhca_unlock(&qp->sq_lock, path);
}

static __always_inline int complete_batch(struct mfhca_qp *qp,
					  enum mfhca_path path)
{
	if (unlikely(qp->batch_error || qp->verbs.ibv.state < IBV_QPS_RTS)) {
		int err =
			FIRST_ERROR(qp->batch_error,
				    mfhca_refuse_opening(qp, qp->verbs.ex.wr_id,
							 IBV_WR_SEND, 0),
				    EINVAL);

		wr_abort(qp, path);
		return err;
	}
	if (qp->draft.wqe && !mfhca_wq_due(&qp->sq.wq)) {
		mfhca_send_alone(qp, &qp->draft, path);
	} else {
		link_draft(qp, path);
		mfhca_ring_sq(qp, path);
	}
	qp->draft.wqe = NULL;
	mfhca_unlock(&qp->sq_lock, path);
	return 0;
}

/* A short cut for the commonest batch, which spares it the registers. */
static __always_inline bool complete_one(struct mfhca_qp *qp,
					 enum mfhca_path path)
{
	struct mfhca_draft draft;

	if (unlikely(!qp->draft.wqe || qp->batch_error ||
		     mfhca_wq_due(&qp->sq.wq) ||
		     qp->verbs.ibv.state < IBV_QPS_RTS ||
		     mfhca_suits_blueflame(&qp->draft, path)))
		return false;
	draft = qp->draft;
	qp->draft.wqe = NULL;
	mfhca_ring(&qp->uar, mfhca_rings(path)->send_alone(&qp->sq, &draft),
		   path);
	mfhca_unlock(&qp->sq_lock, path);
	return true;
}

#define DEFINE_BATCH(suffix, path)                                    \
	static void wr_start_##suffix(struct ibv_qp_ex *ex)           \
	{                                                             \
		mfhca_lock(&from_ex(ex)->sq_lock, path);              \
	}                                                             \
	static __attribute__((noinline)) int complete_batch_##suffix( \
		struct mfhca_qp *qp)                                  \
	{                                                             \
		return complete_batch(qp, path);                      \
	}                                                             \
	static int wr_complete_##suffix(struct ibv_qp_ex *ex)         \
	{                                                             \
		if (likely(complete_one(from_ex(ex), path)))          \
			return 0;                                     \
		return complete_batch_##suffix(from_ex(ex));          \
	}                                                             \
	static void wr_abort_##suffix(struct ibv_qp_ex *ex)           \
	{                                                             \
		wr_abort(from_ex(ex), path);                          \
	}

MFHCA_EACH_PATH(DEFINE_BATCH)

void mfhca_choose_wr_ops(struct mfhca_qp *qp, enum mfhca_path path)
{
	struct ibv_qp_ex *ex = &qp->verbs.ex;
	struct mfhca_late_builders *late = (void *)ex;

	ex->wr_start = MFHCA_VARIANT(wr_start, path);
	ex->wr_complete = MFHCA_VARIANT(wr_complete, path);
	ex->wr_abort = MFHCA_VARIANT(wr_abort, path);

	ex->wr_send = MFHCA_CHIP_VARIANT(wr_send, path);
	ex->wr_send_imm = MFHCA_CHIP_VARIANT(wr_send_imm, path);
	ex->wr_rdma_write = MFHCA_CHIP_VARIANT(wr_rdma_write, path);
	ex->wr_rdma_write_imm = MFHCA_CHIP_VARIANT(wr_rdma_write_imm, path);
	ex->wr_rdma_read = MFHCA_CHIP_VARIANT(wr_rdma_read, path);
	ex->wr_atomic_cmp_swp = MFHCA_CHIP_VARIANT(wr_atomic_cmp_swp, path);
	ex->wr_atomic_fetch_add = MFHCA_CHIP_VARIANT(wr_atomic_fetch_add, path);
	ex->wr_set_sge = MFHCA_CHIP_VARIANT(wr_set_sge, path);
	ex->wr_set_sge_list = MFHCA_CHIP_VARIANT(wr_set_sge_list, path);
	ex->wr_set_inline_data = MFHCA_CHIP_VARIANT(wr_set_inline_data, path);
	ex->wr_set_inline_data_list =
		MFHCA_CHIP_VARIANT(wr_set_inline_data_list, path);

	ex->wr_send_inv = wr_send_inv;
	ex->wr_local_inv = wr_local_inv;
	ex->wr_bind_mw = wr_bind_mw;
	ex->wr_set_ud_addr = wr_set_ud_addr;
	ex->wr_set_xrc_srqn = wr_set_xrc_srqn;
	if (MFHCA_LIBRARY_HAS(wr_atomic_write))
		late->wr_atomic_write = wr_atomic_write;
	if (MFHCA_LIBRARY_HAS(wr_flush))
		late->wr_flush = wr_flush;
}

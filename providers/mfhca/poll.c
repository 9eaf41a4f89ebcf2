// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Polling and arming a completion queue, by both of the verbs' interfaces. */
#include "explain.h"

static __always_inline void report(struct ibv_wc *wc, const void *cqe,
				   struct mfhca_cqe_tag tag,
				   enum mfhca_path path)
{
	mfhca_cq_decode(mfhca_rings(path), cqe, tag, wc);
	wc->qp_num = tag.qpn;
	if (unlikely(tag.error) && wc->status != IBV_WC_WR_FLUSH_ERR)
		mfhca_dump_cqe("an error", tag.qpn, cqe);
}

static __always_inline bool retire_shared(struct mfhca_cq *cq, void *cqe,
					  struct mfhca_srq *srq, __u32 name,
					  __u64 *id, enum mfhca_path path)
{
	bool known;

	/* The SRQ need not be in the same thread domain as the CQ. */
	mfhca_lock(&srq->lock, srq->path);
	known = mfhca_srq_release(mfhca_rings(path), &srq->queue, name, id,
				  path & MFHCA_HOSTED);
	mfhca_unlock(&srq->lock, srq->path);
	if (likely(known))
		mfhca_rings(path)->consume(&cq->ring, cqe);
	return known;
}

static __always_inline struct mfhca_srq *find_xrc_srq(struct mfhca_cq *cq,
						      __u32 owner)
{
	struct mfhca_srq *srq = *mfhca_slot(
		&to_context(cq->ibv.context)->xrc_srqs, owner & ~CX_QPN_XRC);

	return srq && (srq->queue.wq.number | CX_QPN_XRC) == owner ? srq : NULL;
}

/*
 * Turns the oldest CQE into @wc. Returns ENOENT if none is ready, and EIO,
 * without consuming it, for one that names no request of ours.
 */
static __always_inline int poll_one(struct mfhca_cq *cq, struct ibv_wc *wc,
				    bool extended, enum mfhca_path path)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(path);
	void *cqe = rings->peek(&cq->ring, 0);
	__u64 *id = (__u64 *)&wc->wr_id;
	struct mfhca_qp *qp = NULL;
	struct mfhca_cqe_tag tag;
	struct mfhca_srq *srq;

	if (!cqe)
		return ENOENT;
	tag = rings->identify(cqe);
	if (extended && rings->timestamp)
		cq->timestamp = rings->timestamp(cqe);

	if (unlikely(tag.xrc)) {
		srq = find_xrc_srq(cq, tag.owner);
		if (unlikely(!srq))
			return EIO;
	} else {
		qp = *mfhca_slot(&cq->qps, tag.qpn);
		if (unlikely(!qp || qp->verbs.ibv.qp_num != tag.qpn))
			return EIO;
		if (tag.send) {
			report(wc, cqe, tag, path);
			return mfhca_cq_retire(rings, &cq->ring, cqe, tag,
					       &qp->sq.wq, id) ?
				       0 :
				       EIO;
		}
		srq = to_srq(qp->verbs.ibv.srq);
	}

	if (path & MFHCA_HOSTED &&
	    unlikely(!cq->uar.hooks->copy_out(cq->uar.host, tag.qpn)))
		return ENOENT;
	report(wc, cqe, tag, path);
	if (srq)
		return retire_shared(cq, cqe, srq, tag.wqe, id, path) ? 0 : EIO;
	return mfhca_cq_retire(rings, &cq->ring, cqe, tag, &qp->rq, id) ? 0 :
									  EIO;
}

static __always_inline void publish(struct mfhca_cq *cq, enum mfhca_path path)
{
	mfhca_ring(&cq->uar, mfhca_rings(path)->publish(&cq->ring), path);
}

/* A stray CQE is reported once, and then makes way for those behind it. */
static __always_inline void drop_stray(struct mfhca_cq *cq,
				       enum mfhca_path path)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(path);
	void *cqe = rings->peek(&cq->ring, 0);

	if (cqe) {
		mfhca_dump_cqe("a stray", rings->identify(cqe).qpn, cqe);
		rings->consume(&cq->ring, cqe);
	}
	publish(cq, path);
}

/* Returns 0, or -EIO if nothing ever will be found. */
static __always_inline int found_nothing(struct mfhca_cq *cq,
					 enum mfhca_path path)
{
	if (path & MFHCA_HOSTED)
		return cq->uar.hooks->progress(cq->uar.host, cq->ring.cqn);
	return 0;
}

static __always_inline int finish_poll(struct mfhca_cq *cq, int count,
				       enum mfhca_path path)
{
	if (count)
		publish(cq, path);
	mfhca_unlock(&cq->lock, path);
	return count ?: found_nothing(cq, path);
}

/* Goes on with a poll that holds the lock, and has found @count so far. */
static __always_inline int poll_rest(struct mfhca_cq *cq, int limit,
				     struct ibv_wc *wc, int count,
				     enum mfhca_path path)
{
	int err = 0;

	for (; count < limit; count++, wc++) {
		err = poll_one(cq, wc, false, path);
		if (err)
			break;
	}
	/* An error would hide the good completions, so it waits its turn. */
	if (unlikely(err == EIO) && !count) {
		drop_stray(cq, path);
		mfhca_unlock(&cq->lock, path);
		return -EIO;
	}
	return finish_poll(cq, count, path);
}

/* Takes @cqe if it is a success on a QP's own queue, and else leaves it. */
static __always_inline bool poll_plain(struct mfhca_cq *cq, void *cqe,
				       struct ibv_wc *wc, enum mfhca_path path)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(path);
	struct mfhca_cqe_tag tag = rings->identify(cqe);
	struct mfhca_qp *qp = *mfhca_slot(&cq->qps, tag.qpn);
	__u64 *id = (__u64 *)&wc->wr_id;

	/* No XRC target is in the table. */
	if (unlikely(tag.error || !qp || qp->verbs.ibv.qp_num != tag.qpn))
		return false;
	if (tag.send) {
		report(wc, cqe, tag, path);
		return mfhca_cq_retire(rings, &cq->ring, cqe, tag, &qp->sq.wq,
				       id);
	}
	if (qp->verbs.ibv.srq ||
	    (path & MFHCA_HOSTED &&
	     unlikely(!cq->uar.hooks->copy_out(cq->uar.host, tag.qpn))))
		return false;
	report(wc, cqe, tag, path);
	return mfhca_cq_retire(rings, &cq->ring, cqe, tag, &qp->rq, id);
}

/* The common case makes no call on hardware, so it saves few registers. */
static __always_inline int poll_cq(struct mfhca_cq *cq, int limit,
				   struct ibv_wc *wc,
				   int (*rest)(struct mfhca_cq *cq, int limit,
					       struct ibv_wc *wc, int count),
				   enum mfhca_path path)
{
	int count = 0;

	for (; count < limit; count++, wc++) {
		void *cqe = mfhca_rings(path)->peek(&cq->ring, 0);

		if (!cqe)
			break;
		if (unlikely(!poll_plain(cq, cqe, wc, path)))
			return rest(cq, limit, wc, count);
	}
	return finish_poll(cq, count, path);
}

/* An event tells a program of completions, so their data must be in place. */
void mfhca_land_unpolled(struct mfhca_cq *cq)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(cq->path);
	/* The thread may be between ibv_start_poll() and ibv_end_poll(). */
	const bool is_polling =
		__atomic_load_n(&cq->lock.holder, __ATOMIC_RELAXED) ==
		__builtin_thread_pointer();
	void *cqe;

	if (!is_polling)
		mfhca_lock(&cq->lock, cq->path);
	for (int i = 0; i < cq->ibv.cqe && (cqe = rings->peek(&cq->ring, i));
	     i++) {
		const struct mfhca_cqe_tag tag = rings->identify(cqe);

		if (!tag.send)
			cq->uar.hooks->copy_out(cq->uar.host, tag.qpn);
	}
	if (!is_polling)
		mfhca_unlock(&cq->lock, cq->path);
}

static __always_inline struct mfhca_cq *from_ex(struct ibv_cq_ex *ex)
{
	return to_cq(ibv_cq_ex_to_cq(ex));
}

/* Publishes at once, as the program may post more before it ends the poll. */
static __always_inline int advance(struct mfhca_cq *cq, enum mfhca_path path)
{
	int err = poll_one(cq, &cq->current, true, path);

	if (!err) {
		cq->ex.wr_id = cq->current.wr_id;
		cq->ex.status = cq->current.status;
		publish(cq, path);
	} else if (unlikely(err == EIO)) {
		drop_stray(cq, path);
	} else if (found_nothing(cq, path)) {
		err = EIO;
	}
	return err;
}

static __always_inline int start_poll(struct mfhca_cq *cq,
				      const struct ibv_poll_cq_attr *attr,
				      enum mfhca_path path)
{
	int err;

	if (unlikely(attr && attr->comp_mask))
		return EINVAL;
	mfhca_lock(&cq->lock, path);
	err = advance(cq, path);
	if (err)
		mfhca_unlock(&cq->lock, path);
	return err;
}

#define DEFINE_POLL(suffix, path)                                             \
	static __attribute__((noinline)) int poll_rest_##suffix(              \
		struct mfhca_cq *cq, int limit, struct ibv_wc *wc, int count) \
	{                                                                     \
		return poll_rest(cq, limit, wc, count, path);                 \
	}                                                                     \
	static __attribute__((noinline)) int wait_to_poll_##suffix(           \
		struct mfhca_cq *cq, int limit, struct ibv_wc *wc)            \
	{                                                                     \
		mfhca_lock_slowly(&cq->lock, path);                           \
		return poll_rest_##suffix(cq, limit, wc, 0);                  \
	}                                                                     \
	static int poll_cq_##suffix(struct ibv_cq *cq, int limit,             \
				    struct ibv_wc *wc)                        \
	{                                                                     \
		if (unlikely(!mfhca_lock_if_free(&to_cq(cq)->lock, path)))    \
			return wait_to_poll_##suffix(to_cq(cq), limit, wc);   \
		return poll_cq(to_cq(cq), limit, wc, poll_rest_##suffix,      \
			       path);                                         \
	}                                                                     \
	static int start_poll_##suffix(struct ibv_cq_ex *ex,                  \
				       struct ibv_poll_cq_attr *attr)         \
	{                                                                     \
		return start_poll(from_ex(ex), attr, path);                   \
	}                                                                     \
	static int next_poll_##suffix(struct ibv_cq_ex *ex)                   \
	{                                                                     \
		return advance(from_ex(ex), path);                            \
	}                                                                     \
	static void end_poll_##suffix(struct ibv_cq_ex *ex)                   \
	{                                                                     \
		mfhca_unlock(&from_ex(ex)->lock, path);                       \
	}                                                                     \
	static int arm_##suffix(struct ibv_cq *cq, int solicited_only)        \
	{                                                                     \
		mfhca_ring(&to_cq(cq)->uar,                                   \
			   mfhca_rings(path)->arm(&to_cq(cq)->ring,           \
						  solicited_only),            \
			   path);                                             \
		return 0;                                                     \
	}

MFHCA_EACH_PATH(DEFINE_POLL)

#define DEFINE_READER(type, member)                     \
	static type read_##member(struct ibv_cq_ex *ex) \
	{                                               \
		return from_ex(ex)->current.member;     \
	}

DEFINE_READER(enum ibv_wc_opcode, opcode)
DEFINE_READER(unsigned int, wc_flags)
DEFINE_READER(uint32_t, vendor_err)
DEFINE_READER(uint32_t, byte_len)
DEFINE_READER(__be32, imm_data)
DEFINE_READER(uint32_t, qp_num)
DEFINE_READER(uint32_t, src_qp)
DEFINE_READER(uint32_t, slid)
DEFINE_READER(uint8_t, sl)
DEFINE_READER(uint8_t, dlid_path_bits)

static uint64_t read_completion_ts(struct ibv_cq_ex *ex)
{
	return from_ex(ex)->timestamp;
}

void mfhca_choose_cq_ops(struct mfhca_cq *cq, enum mfhca_path path)
{
	cq->poll = MFHCA_VARIANT(poll_cq, path);
	cq->arm = MFHCA_VARIANT(arm, path);
	cq->ex.start_poll = MFHCA_VARIANT(start_poll, path);
	cq->ex.next_poll = MFHCA_VARIANT(next_poll, path);
	cq->ex.end_poll = MFHCA_VARIANT(end_poll, path);

	cq->ex.read_opcode = read_opcode;
	cq->ex.read_wc_flags = read_wc_flags;
	cq->ex.read_vendor_err = read_vendor_err;
	cq->ex.read_byte_len = read_byte_len;
	cq->ex.read_imm_data = read_imm_data;
	cq->ex.read_qp_num = read_qp_num;
	cq->ex.read_src_qp = read_src_qp;
	cq->ex.read_slid = read_slid;
	cq->ex.read_sl = read_sl;
	cq->ex.read_dlid_path_bits = read_dlid_path_bits;
	cq->ex.read_completion_ts = read_completion_ts;
}

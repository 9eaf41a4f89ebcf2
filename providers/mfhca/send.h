/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the two ways of posting sends share. */
#ifndef MFHCA_PROVIDER_SEND_H
#define MFHCA_PROVIDER_SEND_H

#include "explain.h"

/* The part of a window's key that a bind chooses. */
#define MFHCA_KEY_TAG 0xffU

/* Without a region, this ends what a window of type 1 is bound to. */
static __always_inline int mfhca_draft_bind(const struct mfhca_ring_ops *rings,
					    struct mfhca_draft *draft,
					    const struct ibv_mw *mw, __u32 rkey,
					    const struct ibv_mw_bind_info *info)
{
	struct mfhca_bind bind;

	if (!mw || (!info->mr && info->length))
		return EINVAL;
	bind = (struct mfhca_bind){
		.mw_key = (mw->rkey & ~MFHCA_KEY_TAG) | (rkey & MFHCA_KEY_TAG),
		.mr_key = info->mr ? info->mr->lkey : 0,
		.access = info->mw_access_flags,
		.type_2 = mw->type == IBV_MW_TYPE_2,
		.zero_based = info->mw_access_flags & IBV_ACCESS_ZERO_BASED,
		.address = info->addr,
		.length = info->length,
	};
	rings->add_bind(draft, &bind);
	return 0;
}

/* A bind or an invalidation, which takes no data. */
static __always_inline bool mfhca_draft_is_local(
	const struct mfhca_ring_ops *rings, const struct mfhca_draft *draft)
{
	return rings->add_bind &&
	       unlikely(mfhca_draft_opcode(draft) >= MFHCA_WQE_BIND);
}

/* Announces the WQEs that have been linked since the last call. */
static __always_inline void mfhca_ring_sq(struct mfhca_qp *qp,
					  enum mfhca_path path)
{
	while (mfhca_wq_due(&qp->sq.wq))
		mfhca_ring(&qp->uar, mfhca_rings(path)->announce_sends(&qp->sq),
			   path);
}

/* BlueFlame is for a WQE that holds its data: it saves every read of memory. */
static __always_inline bool mfhca_suits_blueflame(
	const struct mfhca_draft *draft, enum mfhca_path path)
{
	return !(path & MFHCA_HOSTED) && mfhca_rings(path)->blueflame_start &&
	       draft->is_inline;
}

/* A thread that finds the register busy rings the doorbell instead. */
static __always_inline bool mfhca_try_blueflame(struct mfhca_qp *qp,
						const struct mfhca_draft *draft,
						enum mfhca_path path)
{
	struct mfhca_blueflame *blueflame =
		&to_context(qp->verbs.ibv.context)->blueflame;
	__u32 size = draft->units * MFHCA_WQE_UNIT;
	void *to;

	if (size > blueflame->size || !mfhca_try_lock(&blueflame->lock, path))
		return false;
	to = blueflame->page + blueflame->offset;
	blueflame->offset ^= blueflame->size;
	/* The WQE before its copy, as the device may read either. */
	mmio_flush_writes();
	mmio_write64_be(to, mfhca_rings(path)->blueflame_start(&qp->sq,
							       draft->wqe));
	for (__u32 at = sizeof(__be64); at < size || at % CX_WQE_BLOCK;
	     at += sizeof(__be64))
		mmio_write64_be(to + at, *(const __be64 *)(draft->wqe + at));
	/* This copy before the unlock, or the next could overtake it. */
	mmio_flush_writes();
	mfhca_unlock(&blueflame->lock, MFHCA_LOCKED);
	return true;
}

/* Call when nothing is due. */
static __always_inline void mfhca_send_alone(struct mfhca_qp *qp,
					     const struct mfhca_draft *draft,
					     enum mfhca_path path)
{
	const struct mfhca_ring_ops *rings = mfhca_rings(path);
	struct mfhca_doorbell doorbell = rings->send_alone(&qp->sq, draft);

	if (!mfhca_suits_blueflame(draft, path) ||
	    !mfhca_try_blueflame(qp, draft, path))
		mfhca_ring(&qp->uar, doorbell, path);
}

#endif

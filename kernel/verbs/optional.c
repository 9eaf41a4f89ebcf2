// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The verbs that only some chips have. Where an operation is left unset, the
 * RDMA core answers EOPNOTSUPP.
 */
#include "verbs/verbs.h"

static int alloc_mw(struct ib_mw *mw, struct ib_udata *udata)
{
	return mfhca_mw_alloc(to_mfhca_dev(mw->device), to_mfhca_mw(mw));
}

static int dealloc_mw(struct ib_mw *mw)
{
	mfhca_mw_free(to_mfhca_dev(mw->device), to_mfhca_mw(mw));
	return 0;
}

static const struct ib_device_ops window_ops = {
	INIT_RDMA_OBJ_SIZE(ib_mw, mfhca_mw, ib),
	.alloc_mw = alloc_mw,
	.dealloc_mw = dealloc_mw,
};

static int alloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	return mfhca_xrcd_alloc(to_mfhca_dev(xrcd->device),
				to_mfhca_xrcd(xrcd));
}

static int dealloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	mfhca_xrcd_free(to_mfhca_dev(xrcd->device), to_mfhca_xrcd(xrcd));
	return 0;
}

static const struct ib_device_ops xrc_ops = {
	INIT_RDMA_OBJ_SIZE(ib_xrcd, mfhca_xrcd, ib),
	.alloc_xrcd = alloc_xrcd,
	.dealloc_xrcd = dealloc_xrcd,
};

/* The region changes in place, so success is NULL. */
static struct ib_mr *rereg_user_mr(struct ib_mr *mr, int flags, u64 start,
				   u64 length, u64 iova, int access,
				   struct ib_pd *pd, struct ib_udata *udata)
{
	return ERR_PTR(mfhca_mr_reregister(
		to_mfhca_dev(mr->device), to_mfhca_mr(mr), flags,
		to_mfhca_pd(pd), start, length, iova, access));
}

static int modify_cq(struct ib_cq *cq, u16 count, u16 period)
{
	return mfhca_cq_moderate(to_mfhca_dev(cq->device), to_mfhca_cq(cq),
				 count, period);
}

void mfhca_set_optional_ops(struct mfhca_dev *dev)
{
	if (dev->limits.windows)
		ib_set_device_ops(&dev->ib, &window_ops);
	if (dev->limits.xrc)
		ib_set_device_ops(&dev->ib, &xrc_ops);
	if (dev->limits.rereg)
		dev->ib.ops.rereg_user_mr = rereg_user_mr;
	if (dev->limits.moderation)
		dev->ib.ops.modify_cq = modify_cq;
}

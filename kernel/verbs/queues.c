// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* CQs, SRQs and QPs. The kernel's own come with no @udata. */
#include "verbs/verbs.h"

static int read_queue(struct mfhca_dev *dev, mfhca_queue_reader *read,
		      struct ib_udata *udata, struct mfhca_user_queue *user)
{
	int err = read(udata, user);

	user->uar = mfhca_caller_uar(dev, udata);
	return err;
}

static int create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     struct mfhca_cq_caller *caller)
{
	struct mfhca_dev *dev = to_mfhca_dev(ibcq->device);
	struct mfhca_cq *cq = to_mfhca_cq(ibcq);
	struct mfhca_user_queue user;
	struct ib_udata *udata;
	int err;

	if (!caller)
		return mfhca_cq_create(dev, cq, attr, NULL);
	udata = mfhca_cq_udata(caller);
	err = read_queue(dev, mfhca_abi_of(dev)->read_cq, udata, &user) ?:
		      mfhca_cq_create(dev, cq, attr, &user);
	if (err)
		return err;
	err = mfhca_write_number(udata, cq->queue.object.number);
	if (err)
		mfhca_cq_destroy(dev, cq);
	return err;
}

static int resize_cq(struct ib_cq *cq, mfhca_cqe_count cqe,
		     struct ib_udata *udata)
{
	struct mfhca_dev *dev = to_mfhca_dev(cq->device);
	struct mfhca_user_queue user;

	if (!udata)
		return -EOPNOTSUPP;
	return read_queue(dev, mfhca_abi_of(dev)->read_resize, udata, &user) ?:
		       mfhca_cq_resize(dev, to_mfhca_cq(cq), cqe, &user);
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	mfhca_cq_destroy(to_mfhca_dev(cq->device), to_mfhca_cq(cq));
	return 0;
}

static int create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
		      struct ib_udata *udata)
{
	struct mfhca_dev *dev = to_mfhca_dev(ibsrq->device);
	struct mfhca_srq *srq = to_mfhca_srq(ibsrq);
	struct mfhca_user_queue user;
	int err;

	if (!udata)
		return mfhca_srq_create(dev, srq, init, NULL);
	err = read_queue(dev, mfhca_abi_of(dev)->read_srq, udata, &user) ?:
		      mfhca_srq_create(dev, srq, init, &user);
	if (err)
		return err;
	err = mfhca_write_number(udata, srq->queue.object.number);
	if (err)
		mfhca_srq_destroy(dev, srq);
	return err;
}

static int modify_srq(struct ib_srq *srq, struct ib_srq_attr *attr,
		      enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	struct mfhca_dev *dev = to_mfhca_dev(srq->device);
	struct mfhca_user_queue user;

	if (!udata || !(mask & IB_SRQ_MAX_WR) ||
	    !(dev->limits.extensions & MFHCA_EXT_SRQ_RESIZE))
		return mfhca_srq_modify(dev, to_mfhca_srq(srq), attr, mask,
					NULL);
	return read_queue(dev, mfhca_abi_of(dev)->read_resize, udata, &user) ?:
		       mfhca_srq_modify(dev, to_mfhca_srq(srq), attr, mask,
					&user);
}

static int query_srq(struct ib_srq *srq, struct ib_srq_attr *attr)
{
	return mfhca_srq_query(to_mfhca_dev(srq->device), to_mfhca_srq(srq),
			       attr);
}

static int destroy_srq(struct ib_srq *srq, struct ib_udata *udata)
{
	mfhca_srq_destroy(to_mfhca_dev(srq->device), to_mfhca_srq(srq));
	return 0;
}

static int create_qp(struct ib_qp *qp, struct ib_qp_init_attr *init,
		     struct ib_udata *udata)
{
	struct mfhca_dev *dev = to_mfhca_dev(qp->device);
	struct mfhca_user_queue user;

	if (!udata)
		return mfhca_qp_create(dev, to_mfhca_qp(qp), init, NULL);
	return read_queue(dev, mfhca_abi_of(dev)->read_qp, udata, &user) ?:
		       mfhca_qp_create(dev, to_mfhca_qp(qp), init, &user);
}

static int modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
		     struct ib_udata *udata)
{
	return mfhca_qp_modify(to_mfhca_dev(qp->device), to_mfhca_qp(qp), attr,
			       mask);
}

static int query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	return mfhca_qp_query(to_mfhca_dev(qp->device), to_mfhca_qp(qp), attr,
			      init);
}

static int destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	mfhca_qp_destroy(to_mfhca_dev(qp->device), to_mfhca_qp(qp));
	return 0;
}

static int attach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	return mfhca_set_membership(to_mfhca_dev(qp->device), to_mfhca_qp(qp),
				    gid, true);
}

static int detach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	return mfhca_set_membership(to_mfhca_dev(qp->device), to_mfhca_qp(qp),
				    gid, false);
}

const struct ib_device_ops mfhca_queue_ops = {
	INIT_RDMA_OBJ_SIZE(ib_cq, mfhca_cq, ib),
	.create_cq = create_cq,
	.resize_user_cq = resize_cq,
	.destroy_cq = destroy_cq,

	INIT_RDMA_OBJ_SIZE(ib_srq, mfhca_srq, ib),
	.create_srq = create_srq,
	.modify_srq = modify_srq,
	.query_srq = query_srq,
	.destroy_srq = destroy_srq,

	INIT_RDMA_OBJ_SIZE(ib_qp, mfhca_qp, ib),
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
};

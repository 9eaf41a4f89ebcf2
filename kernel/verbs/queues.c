// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* CQs, SRQs and QPs, as <rdma/mthca-abi.h> describes them. */
#include <rdma/mthca-abi.h>

#include "verbs/verbs.h"

static int create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     struct mfhca_cq_caller *caller)
{
	struct mfhca_dev *dev = to_mfhca_dev(ibcq->device);
	struct mfhca_cq *cq = to_mfhca_cq(ibcq);
	struct mthca_create_cq_resp reply = {};
	struct mthca_create_cq request;
	struct mfhca_user_queue user;
	struct ib_udata *udata;
	int err;

	if (!caller)
		return mfhca_cq_create(dev, cq, attr, NULL);
	udata = mfhca_cq_udata(caller);
	err = mfhca_read_request(udata, &request, sizeof(request));
	if (err)
		return err;
	user = (struct mfhca_user_queue){
		.uar = mfhca_caller_uar(dev, udata),
		.lkey = request.lkey,
		.pdn = request.pdn,
		.records[MFHCA_CQ_CONSUMER_RECORD] = { request.set_db_page,
						       request.set_db_index },
		.records[MFHCA_CQ_ARM_RECORD] = { request.arm_db_page,
						  request.arm_db_index },
	};
	err = mfhca_cq_create(dev, cq, attr, &user);
	if (err)
		return err;

	reply.cqn = cq->queue.object.number;
	err = mfhca_write_reply(udata, &reply, sizeof(reply));
	if (err)
		mfhca_cq_destroy(dev, cq);
	return err;
}

static int resize_cq(struct ib_cq *cq, int cqe, struct ib_udata *udata)
{
	struct mthca_resize_cq request;

	if (!udata)
		return -EOPNOTSUPP;
	return mfhca_read_request(udata, &request, sizeof(request)) ?:
		       mfhca_cq_resize(to_mfhca_dev(cq->device),
				       to_mfhca_cq(cq), cqe, request.lkey);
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
	struct mthca_create_srq_resp reply = {};
	struct mthca_create_srq request;
	struct mfhca_user_queue user;
	int err;

	if (!udata)
		return mfhca_srq_create(dev, srq, init, NULL);
	err = mfhca_read_request(udata, &request, sizeof(request));
	if (err)
		return err;
	user = (struct mfhca_user_queue){
		.uar = mfhca_caller_uar(dev, udata),
		.lkey = request.lkey,
		.records[MFHCA_SRQ_RECORD] = { request.db_page,
					       request.db_index },
	};
	err = mfhca_srq_create(dev, srq, init, &user);
	if (err)
		return err;

	reply.srqn = srq->queue.object.number;
	err = mfhca_write_reply(udata, &reply, sizeof(reply));
	if (err)
		mfhca_srq_destroy(dev, srq);
	return err;
}

static int modify_srq(struct ib_srq *srq, struct ib_srq_attr *attr,
		      enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	return mfhca_srq_modify(to_mfhca_dev(srq->device), to_mfhca_srq(srq),
				attr, mask);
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
	struct mthca_create_qp request;
	struct mfhca_user_queue user;
	int err;

	if (!udata)
		return mfhca_qp_create(dev, to_mfhca_qp(qp), init, NULL);
	err = mfhca_read_request(udata, &request, sizeof(request));
	if (err)
		return err;
	user = (struct mfhca_user_queue){
		.uar = mfhca_caller_uar(dev, udata),
		.lkey = request.lkey,
		.records[MFHCA_QP_SEND_RECORD] = { request.sq_db_page,
						   request.sq_db_index },
		.records[MFHCA_QP_RECEIVE_RECORD] = { request.rq_db_page,
						      request.rq_db_index },
	};
	return mfhca_qp_create(dev, to_mfhca_qp(qp), init, &user);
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
	.resize_cq = resize_cq,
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

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Protection domains, memory regions and memory windows. */
#include "uobject.h"

int uverbs_alloc_pd(struct uverbs_command *command)
{
	struct ib_uverbs_alloc_pd_resp *response = command->response;
	struct ib_uobject *uobject = uobject_new(command->file, UOBJECT_PD, 0);
	struct ib_pd *pd = rdma_zalloc_drv_obj(command->device, ib_pd);
	int err = -ENOMEM;

	if (uobject && pd) {
		pd->device = command->device;
		pd->uobject = uobject;
		err = pd->device->ops.alloc_pd(pd, command->udata);
	}
	return uobject_finish(uobject, pd, err, &response->pd_handle);
}

int uverbs_end_pd(struct ib_uobject *uobject, struct ib_udata *udata)
{
	struct ib_pd *pd = uobject->object;
	int err = atomic_read(&pd->usecnt) ?
			  -EBUSY :
			  pd->device->ops.dealloc_pd(pd, udata);

	if (!err)
		kfree(pd);
	return err;
}

int uverbs_dealloc_pd(struct uverbs_command *command)
{
	const struct ib_uverbs_dealloc_pd *request = command->request;

	return uobject_destroy(command, UOBJECT_PD, request->pd_handle, NULL);
}

static int check_access(const struct ib_device *device, u32 access)
{
	const u64 caps = device->attrs.device_cap_flags;
	bool remote_writes = access &
			     (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC);

	if (access & ~IB_ACCESS_SUPPORTED)
		return decline(EINVAL, "access flags %#x of an MR are unknown",
			       access & ~IB_ACCESS_SUPPORTED);
	if (remote_writes && !(access & IB_ACCESS_LOCAL_WRITE))
		return refuse(
			EINVAL,
			"an MR with IBV_ACCESS_REMOTE_%s needs IBV_ACCESS_LOCAL_WRITE too",
			access & IB_ACCESS_REMOTE_WRITE ? "WRITE" : "ATOMIC");
	if ((access & IB_ACCESS_FLUSH_GLOBAL &&
	     !(caps & IB_DEVICE_FLUSH_GLOBAL)) ||
	    (access & IB_ACCESS_FLUSH_PERSISTENT &&
	     !(caps & IB_DEVICE_FLUSH_PERSISTENT)))
		return decline(EOPNOTSUPP, "FLUSH needs ConnectX");
	if (access & IB_ACCESS_FLUSH_PERSISTENT && access & IB_ACCESS_ON_DEMAND)
		return refuse(
			EINVAL,
			"an on-demand MR cannot have IBV_ACCESS_FLUSH_PERSISTENT");
	if (access & IB_ACCESS_ON_DEMAND &&
	    !(device->attrs.kernel_cap_flags & IBK_ON_DEMAND_PAGING))
		return decline(EOPNOTSUPP, "on-demand paging needs ConnectX");
	return 0;
}

static int check_iova(u64 start, u64 iova)
{
	if (offset_in_page(start) == offset_in_page(iova))
		return 0;
	return refuse(
		EINVAL,
		"an MR's address %#llx and its iova %#llx lie at different offsets in their pages",
		start, iova);
}

int uverbs_reg_mr(struct uverbs_command *command)
{
	const struct ib_uverbs_reg_mr *request = command->request;
	struct ib_uverbs_reg_mr_resp *response = command->response;
	struct ib_pd *pd =
		uobject_find(command->file, UOBJECT_PD, request->pd_handle);
	int err = check_iova(request->start, request->hca_va) ?:
			  check_access(command->device, request->access_flags);
	struct ib_uobject *uobject;
	struct ib_mr *mr;

	if (err || IS_ERR(pd))
		return err ?: PTR_ERR(pd);
	uobject = uobject_new(command->file, UOBJECT_MR, 0);
	if (!uobject)
		return -ENOMEM;
	mr = pd->device->ops.reg_user_mr(pd, request->start, request->length,
					 request->hca_va, request->access_flags,
					 command->udata);
	if (IS_ERR(mr))
		return uobject_finish(uobject, NULL, PTR_ERR(mr), NULL);

	mr->device = pd->device;
	mr->uobject = uobject;
	mr->pd = pd;
	mr->iova = request->hca_va;
	mr->length = request->length;
	atomic_inc(&pd->usecnt);
	response->lkey = mr->lkey;
	response->rkey = mr->rkey;
	return uobject_finish(uobject, mr, 0, &response->mr_handle);
}

static int check_rereg(const struct ib_device *device,
		       const struct ib_uverbs_rereg_mr *request)
{
	if (request->flags & ~IB_MR_REREG_SUPPORTED)
		return refuse(EOPNOTSUPP, "ibv_rereg_mr: flags %#x are unknown",
			      request->flags & ~IB_MR_REREG_SUPPORTED);
	if (!request->flags)
		return refuse(EINVAL,
			      "ibv_rereg_mr: no flag says what is to change");
	if ((request->flags & IB_MR_REREG_TRANS) &&
	    check_iova(request->start, request->hca_va))
		return -EINVAL;
	return request->flags & IB_MR_REREG_ACCESS ?
		       check_access(device, request->access_flags) :
		       0;
}

static int rereg_mr(struct uverbs_command *command, struct ib_mr *mr)
{
	const struct ib_uverbs_rereg_mr *request = command->request;
	struct ib_uverbs_rereg_mr_resp *response = command->response;
	const struct ib_device_ops *ops = &command->device->ops;
	struct ib_mr *failure;
	struct ib_pd *pd;

	pd = request->flags & IB_MR_REREG_PD ?
		     uobject_find(command->file, UOBJECT_PD,
				  request->pd_handle) :
		     mr->pd;
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	failure = ops->rereg_user_mr(mr, request->flags, request->start,
				     request->length, request->hca_va,
				     request->access_flags, pd, command->udata);
	if (failure)
		return PTR_ERR(failure);

	atomic_dec(&mr->pd->usecnt);
	atomic_inc(&pd->usecnt);
	mr->pd = pd;
	if (request->flags & IB_MR_REREG_TRANS) {
		mr->iova = request->hca_va;
		mr->length = request->length;
	}
	response->lkey = mr->lkey;
	response->rkey = mr->rkey;
	return 0;
}

int uverbs_rereg_mr(struct uverbs_command *command)
{
	const struct ib_uverbs_rereg_mr *request = command->request;
	int err = command->device->ops.rereg_user_mr ?
			  check_rereg(command->device, request) :
			  decline(EOPNOTSUPP, "ibv_rereg_mr needs ConnectX");
	struct ib_mr *mr =
		uobject_find(command->file, UOBJECT_MR, request->mr_handle);

	if (err || IS_ERR(mr))
		return err ?: PTR_ERR(mr);
	restrack_hide(&mr->uobject->resource);
	err = rereg_mr(command, mr);
	restrack_reveal(&mr->uobject->resource);
	return err;
}

int uverbs_query_mr(struct uverbs_command *command)
{
	const struct ib_uverbs_dereg_mr *request = command->request;
	const struct ib_mr *from =
		uobject_find(command->file, UOBJECT_MR, request->mr_handle);

	if (IS_ERR(from))
		return PTR_ERR(from);
	*(struct query_mr_response *)command->response =
		(struct query_mr_response){ SAME(lkey), SAME(rkey),
					    SAME(length), SAME(iova) };
	return 0;
}

int uverbs_end_mr(struct ib_uobject *uobject, struct ib_udata *udata)
{
	struct ib_mr *mr = uobject->object;
	struct ib_pd *pd = mr->pd;
	int err = mr->device->ops.dereg_mr(mr, udata);

	if (!err)
		atomic_dec(&pd->usecnt);
	return err;
}

int uverbs_dereg_mr(struct uverbs_command *command)
{
	const struct ib_uverbs_dereg_mr *request = command->request;

	return uobject_destroy(command, UOBJECT_MR, request->mr_handle, NULL);
}

int uverbs_alloc_mw(struct uverbs_command *command)
{
	const struct ib_uverbs_alloc_mw *request = command->request;
	struct ib_uverbs_alloc_mw_resp *response = command->response;
	struct ib_pd *pd =
		uobject_find(command->file, UOBJECT_PD, request->pd_handle);
	struct ib_uobject *uobject;
	struct ib_mw *mw;
	int err = -ENOMEM;

	if (!command->device->ops.alloc_mw)
		return decline(EOPNOTSUPP, "ibv_alloc_mw needs ConnectX");
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	if (request->mw_type != IB_MW_TYPE_1 &&
	    request->mw_type != IB_MW_TYPE_2)
		return refuse(EINVAL, "ibv_alloc_mw: there is no type %u",
			      request->mw_type);
	uobject = uobject_new(command->file, UOBJECT_MW, 0);
	mw = rdma_zalloc_drv_obj(command->device, ib_mw);
	if (uobject && mw) {
		*mw = (struct ib_mw){ .device = pd->device,
				      .uobject = uobject,
				      .pd = pd,
				      .type = request->mw_type };
		err = pd->device->ops.alloc_mw(mw, command->udata);
	}
	if (!err) {
		atomic_inc(&pd->usecnt);
		response->rkey = mw->rkey;
	}
	return uobject_finish(uobject, mw, err, &response->mw_handle);
}

int uverbs_end_mw(struct ib_uobject *uobject, struct ib_udata *udata)
{
	struct ib_mw *mw = uobject->object;
	int err = mw->device->ops.dealloc_mw(mw);

	if (err)
		return err;
	atomic_dec(&mw->pd->usecnt);
	kfree(mw);
	return 0;
}

int uverbs_dealloc_mw(struct uverbs_command *command)
{
	const struct ib_uverbs_dealloc_mw *request = command->request;

	return uobject_destroy(command, UOBJECT_MW, request->mw_handle, NULL);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Protection domains and memory regions. */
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

static bool access_is_valid(u32 access)
{
	bool remote_writes = access &
			     (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC);

	return !(access & ~IB_ACCESS_SUPPORTED) &&
	       (!remote_writes || (access & IB_ACCESS_LOCAL_WRITE));
}

int uverbs_reg_mr(struct uverbs_command *command)
{
	const struct ib_uverbs_reg_mr *request = command->request;
	struct ib_uverbs_reg_mr_resp *response = command->response;
	struct ib_pd *pd =
		uobject_find(command->file, UOBJECT_PD, request->pd_handle);
	struct ib_uobject *uobject;
	struct ib_mr *mr;

	if (!pd || !access_is_valid(request->access_flags) ||
	    offset_in_page(request->start) != offset_in_page(request->hca_va))
		return -EINVAL;
	if (request->access_flags & IB_ACCESS_ON_DEMAND)
		return -EOPNOTSUPP;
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

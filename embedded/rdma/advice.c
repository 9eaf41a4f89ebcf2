// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The checks of ibv_advise_mr(). The card keeps no translations of on-demand
 * memory, so all that a prefetch does is to fault pages in, which only their
 * process can.
 */
#include <rdma/ib_umem.h>

#include "on_demand.h"
#include "uobject.h"

#define VERB "ibv_advise_mr: "

/* A bind changes the low bits of a window's key. */
#define KEY_TAG_BITS 8

static bool names_window(const struct uverbs_file *file, u32 key)
{
	for (u32 i = 0; i < file->slot_count; i++) {
		const struct ib_uobject *uobject = file->slots[i].uobject;
		const struct ib_mw *mw;

		if (!uobject || uobject->type != UOBJECT_MW)
			continue;
		mw = uobject->object;
		if (!((mw->rkey ^ key) >> KEY_TAG_BITS))
			return true;
	}
	return false;
}

static int refuse_key(const struct uverbs_file *file, u32 key, long err)
{
	if (err == -EPERM)
		return refuse(EPERM, VERB "the lkey %#x belongs to another PD",
			      key);
	if (names_window(file, key))
		return refuse(EINVAL, VERB "the lkey %#x names a window", key);
	return refuse(ENOENT,
		      VERB
		      "the lkey %#x names no region with IBV_ACCESS_ON_DEMAND",
		      key);
}

static int check_advice(const struct ib_device *device,
			const struct advise_mr_request *request)
{
	if (!(device->attrs.kernel_cap_flags & IBK_ON_DEMAND_PAGING))
		return decline(EOPNOTSUPP, "ibv_advise_mr needs ConnectX");
	if (request->flags & ~IB_UVERBS_ADVISE_MR_FLAG_FLUSH)
		return refuse(EINVAL, VERB "flags %#x are unknown",
			      request->flags & ~IB_UVERBS_ADVISE_MR_FLAG_FLUSH);
	if (request->advice > IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return refuse(EOPNOTSUPP, VERB "there is no advice %u",
			      request->advice);
	return 0;
}

static int check_range(struct ib_mr *mr, const struct ib_uverbs_sge *sge,
		       bool write)
{
	const u64 length = on_demand_memory(mr)->length;
	const u64 offset = sge->addr - mr->iova;

	if (write && !on_demand_is_writable(mr))
		return refuse(
			EPERM,
			VERB
			"the lkey %#x names a region that lacks IBV_ACCESS_LOCAL_WRITE",
			sge->lkey);
	if (offset > length || sge->length > length - offset)
		return refuse(
			EFAULT,
			VERB
			"the lkey %#x covers %llu bytes at %#llx, and not all of the %u bytes at %#llx",
			sge->lkey, length, mr->iova, sge->length, sge->addr);
	return 0;
}

static int check_mappings(struct mm_struct *mm, u64 address, u64 length,
			  bool write)
{
	const s64 accessible = mm->accessible(mm, address, length, write);

	if (accessible < 0 || (u64)accessible == length)
		return min_t(s64, accessible, 0);
	return refuse(
		EFAULT,
		VERB
		"the region has a hole at %#llx, or a mapping there that lacks %s",
		address + accessible, write ? "PROT_WRITE" : "PROT_READ");
}

int uverbs_advise_mr(struct uverbs_command *command)
{
	const struct advise_mr_request *request = command->request;
	struct advise_mr_response *response = command->response;
	const struct ib_uverbs_sge *sge = &request->sge;
	const bool write = request->advice ==
			   IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE;
	struct ib_pd *pd =
		uobject_find(command->file, UOBJECT_PD, request->pd_handle);
	int err = check_advice(command->device, request);
	const struct ib_umem *umem;
	struct ib_mr *mr;

	if (err)
		return err;
	if (IS_ERR(pd))
		return refuse(EINVAL, VERB "there is no PD of handle %u",
			      request->pd_handle);
	mr = on_demand_find(pd, sge->lkey);
	err = IS_ERR(mr) ? refuse_key(command->file, sge->lkey, PTR_ERR(mr)) :
			   check_range(mr, sge, write);
	if (err ||
	    request->advice == IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return err;

	umem = on_demand_memory(mr);
	response->address = umem->address + (sge->addr - mr->iova);
	/* A forked child has other pages there than the region. */
	response->length = umem->owning_mm == current->mm ? sge->length : 0;
	/* As in Linux, only a caller that waits learns of holes. */
	return request->flags ?
		       check_mappings(umem->owning_mm, response->address,
				      sge->length, write) :
		       0;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * On-demand paging. The bus shows a process's whole address space, as an IOMMU
 * that shares its page tables would. So such a region is a range of the bus and
 * no more: it has no pages and no MTT, and nothing ever has to be invalidated.
 */
#include <rdma/ib_umem.h>

#include "fabric/pin.h"
#include "on_demand.h"
#include "verbs/verbs.h"

static int check_implicit(const struct mfhca_dev *dev, u64 iova, int access)
{
	if (iova)
		return mfhca_refuse(
			dev, EINVAL,
			"register an implicit region: its iova is %#llx, not 0",
			iova);
	if (access & IB_ACCESS_HUGETLB)
		return mfhca_refuse(
			dev, EINVAL,
			"register an implicit region: it cannot have IBV_ACCESS_HUGETLB");
	return 0;
}

static int check_explicit(const struct mfhca_dev *dev, u64 start, u64 length,
			  u64 iova)
{
	if (!length && !offset_in_page(start))
		return mfhca_decline(dev, EINVAL,
				     "register no bytes at a page's start");
	if (start > BUS_ADDRESS_SPACE || length > BUS_ADDRESS_SPACE - start)
		return mfhca_refuse(
			dev, EINVAL,
			"register %llu bytes at %#llx on demand: addresses end at %#llx; an implicit region is SIZE_MAX bytes at 0",
			length, start, BUS_ADDRESS_SPACE);
	if (length && iova + length - 1 < iova)
		return mfhca_refuse(
			dev, EINVAL,
			"register %llu bytes: from iova %#llx they wrap around",
			length, iova);
	return 0;
}

static int follow_mappings(struct mfhca_dev *dev, struct mfhca_mr *mr,
			   u64 start, u64 length, u64 iova)
{
	const bool is_implicit = !start && length == ~0ULL;
	const int err = is_implicit ? check_implicit(dev, iova, mr->ib_access) :
				      check_explicit(dev, start, length, iova);
	struct ib_umem *umem;

	if (err)
		return err;
	umem = ib_umem_follow(start, is_implicit ? BUS_ADDRESS_SPACE : length);
	if (IS_ERR(umem))
		return PTR_ERR(umem);
	mr->umem = umem;
	mr->on_demand_bus = umem->bus;
	mr->ib.iova = iova;
	mr->ib.length = length;
	return 0;
}

void on_demand_enable(struct ib_device *device)
{
	struct mfhca_dev *dev = to_mfhca_dev(device);
	const u32 extensions = dev->limits.extensions;
	const u32 sends = IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_RECV |
			  IB_ODP_SUPPORT_SRQ_RECV;
	u32 reliable = sends | IB_ODP_SUPPORT_WRITE | IB_ODP_SUPPORT_READ |
		       IB_ODP_SUPPORT_ATOMIC;

	if (!(extensions & MFHCA_EXT_ON_DEMAND))
		return;
	if (extensions & MFHCA_EXT_FLUSH)
		reliable |= IB_ODP_SUPPORT_FLUSH;
	if (extensions & MFHCA_EXT_ATOMIC_WRITE)
		reliable |= IB_ODP_SUPPORT_ATOMIC_WRITE;
	dev->follow_mappings = follow_mappings;
	device->attrs.kernel_cap_flags |= IBK_ON_DEMAND_PAGING;
	device->attrs.odp_caps = (struct ib_odp_caps){
		.general_caps = IB_ODP_SUPPORT | IB_ODP_SUPPORT_IMPLICIT,
		.rc_odp_caps = reliable,
		.uc_odp_caps = sends | IB_ODP_SUPPORT_WRITE,
		.ud_odp_caps = sends,
		.xrc_odp_caps = reliable & ~IB_ODP_SUPPORT_RECV,
	};
}

/* A region of the caller's PD stays, as a file runs one command at a time. */
struct ib_mr *on_demand_find(struct ib_pd *pd, u32 lkey)
{
	struct mfhca_dev *dev = to_mfhca_dev(pd->device);
	struct ib_mr *found = ERR_PTR(-ENOENT);
	struct mfhca_object *object;

	xa_lock_irq(&dev->mrs.objects);
	object = mfhca_object_find(&dev->mrs, dev->chip->key_to_number(lkey));
	if (object) {
		struct mfhca_mr *mr =
			container_of(object, struct mfhca_mr, object);

		if (mr->pdn != to_mfhca_pd(pd)->number)
			found = ERR_PTR(-EPERM);
		else if (mr->on_demand_bus)
			found = &mr->ib;
	}
	xa_unlock_irq(&dev->mrs.objects);
	return found;
}

struct ib_umem *on_demand_memory(struct ib_mr *mr)
{
	return to_mfhca_mr(mr)->umem;
}

bool on_demand_is_writable(struct ib_mr *mr)
{
	return ib_access_writable(to_mfhca_mr(mr)->ib_access);
}

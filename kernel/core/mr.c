// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Protection domains, memory regions and memory windows. */
#include <linux/log2.h>
#include <linux/slab.h>
#include <mfhca/hw/qp.h>
#include <rdma/ib_umem.h>

#include "compat.h"
#include "core/device.h"

int mfhca_pd_alloc(struct mfhca_dev *dev, struct mfhca_uar *uar,
		   struct mfhca_pd *pd)
{
	pd->uar = uar;
	return mfhca_take_number(dev, &dev->pds, "PD", &pd->number);
}

void mfhca_pd_free(struct mfhca_dev *dev, struct mfhca_pd *pd)
{
	mfhca_numbers_put(&dev->pds, pd->number);
}

struct ib_umem *mfhca_pin(struct mfhca_dev *dev, u64 start, u64 length,
			  int ib_access)
{
	struct ib_umem *umem =
		ib_umem_get_va(&dev->ib, start, length, ib_access);
	long error = IS_ERR(umem) ? -PTR_ERR(umem) : 0;

	if (error == EFAULT)
		return ERR_PTR(mfhca_refuse(
			dev, error,
			"pin %llu bytes at %#llx: not all of them are mapped%s",
			length, start,
			ib_access_writable(ib_access) ? " for writing" : ""));
	if (error == ENOMEM || error == EPERM)
		return ERR_PTR(mfhca_refuse(
			dev, error,
			"pin %llu bytes at %#llx: out of memory, or over the limit of ulimit -l",
			length, start));
	/* Soft-RoCE's errno, for memory that is not persistent. */
	if (error == EMEDIUMTYPE)
		return ERR_PTR(mfhca_refuse(
			dev, EINVAL,
			"give IBV_ACCESS_FLUSH_PERSISTENT to %llu bytes at %#llx: they are not a writable, shared mapping of one file on a disk",
			length, start));
	if (error)
		return ERR_PTR(mfhca_decline(
			dev, error,
			"pin %llu bytes at %#llx for access %#x: error %ld",
			length, start, ib_access, error));
	return umem;
}

/* A region with a key, and nothing in it yet. */
static struct mfhca_mr *reserve_mr(struct mfhca_dev *dev,
				   const struct mfhca_pd *pd)
{
	struct mfhca_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	int err;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	err = mfhca_object_reserve(&dev->mrs, &mr->object,
				   &dev->mrs.zones.root);
	if (err) {
		kfree(mr);
		return ERR_PTR(err);
	}
	mr->owner = pd->uar;
	mr->pdn = pd->number;
	mr->ib.lkey = dev->chip->number_to_key(mr->object.number);
	mr->ib.rkey = mr->ib.lkey;
	return mr;
}

static void drop_pages(struct mfhca_dev *dev, struct mfhca_mr *mr)
{
	mfhca_mtt_free(dev, &mr->mtt);
	ib_umem_release(mr->umem);
}

static void release_mr(struct mfhca_dev *dev, struct mfhca_mr *mr)
{
	mfhca_object_release(&dev->mrs, &mr->object);
	drop_pages(dev, mr);
	mfhca_buf_free(dev, &mr->page_list);
	kfree(mr);
}

static int hand_over(struct mfhca_dev *dev, const struct mfhca_mr *mr)
{
	struct mfhca_context context = {};

	dev->chip->encode_mr(dev, mr, &context);
	return mfhca_cmd_write(dev, MFHCA_CMD_SW2HW_MPT,
			       mfhca_object_index(&dev->mrs, &mr->object),
			       &context, sizeof(context));
}

/* A bound window is the one good reason for the device to keep an entry. */
static int take_back(struct mfhca_dev *dev, const struct mfhca_object *object,
		     bool may_have_windows)
{
	struct mfhca_cmd cmd = {
		.opcode = MFHCA_CMD_HW2SW_MPT,
		.op_modifier = MFHCA_OPMOD_NO_OUTPUT,
		.modifier = mfhca_object_index(&dev->mrs, object),
	};
	int err = mfhca_cmd_run(dev, &cmd);

	if (err == -EBUSY && may_have_windows)
		return mfhca_refuse(
			dev, EBUSY,
			"give up the region of key %#x: a memory window is bound to it",
			dev->chip->number_to_key(object->number));
	if (err)
		mfhca_fail(dev, "it keeps MPT entry %#x, with error %d",
			   cmd.modifier, err);
	return 0;
}

/* Hands the region to the device, or releases it if that or @err fails. */
static struct mfhca_mr *enable_mr(struct mfhca_dev *dev, struct mfhca_mr *mr,
				  int err)
{
	err = err ?: hand_over(dev, mr);
	if (err) {
		release_mr(dev, mr);
		return ERR_PTR(err);
	}
	mfhca_object_publish(&dev->mrs, &mr->object);
	return mr;
}

static void set_access(struct mfhca_mr *mr, int ib_access)
{
	mr->access = MFHCA_ACCESS_LOCAL_READ;
	if (ib_access & IB_ACCESS_LOCAL_WRITE)
		mr->access |= MFHCA_ACCESS_LOCAL_WRITE;
	if (ib_access & IB_ACCESS_REMOTE_READ)
		mr->access |= MFHCA_ACCESS_REMOTE_READ;
	if (ib_access & IB_ACCESS_REMOTE_WRITE)
		mr->access |= MFHCA_ACCESS_REMOTE_WRITE;
	if (ib_access & IB_ACCESS_REMOTE_ATOMIC)
		mr->access |= MFHCA_ACCESS_ATOMIC;
	mr->ib_access = ib_access;
}

static int check_extent(const struct mfhca_dev *dev, u64 start, u64 length,
			u64 iova)
{
	/* As in Linux, no bytes inside a page are a region of that page. */
	if (!length && !offset_in_page(start))
		return mfhca_decline(dev, EINVAL,
				     "register no bytes at a page's start");
	if (length > mfhca_max_region_size(dev))
		return mfhca_decline(dev, EINVAL,
				     "register %llu bytes: max_mr_size is %llu",
				     length, mfhca_max_region_size(dev));
	if (length && iova + length - 1 < iova)
		return mfhca_refuse(
			dev, EINVAL,
			"register %llu bytes: from iova %#llx they wrap around",
			length, iova);
	if (offset_in_page(start) != offset_in_page(iova))
		return mfhca_refuse(
			dev, EINVAL,
			"register %#llx as iova %#llx: their offsets in a page differ",
			start, iova);
	return 0;
}

/* Pins for the region's access. Even on failure, the caller drops the pages. */
static int take_pages(struct mfhca_dev *dev, struct mfhca_mr *mr, u64 start,
		      u64 length, u64 iova)
{
	struct ib_umem *umem;

	mr->umem = NULL;
	mr->mtt = (struct mfhca_mtt){};
	mr->on_demand_bus = 0;
	if (mr->ib_access & IB_ACCESS_ON_DEMAND && dev->follow_mappings)
		return dev->follow_mappings(dev, mr, start, length, iova);
	if (check_extent(dev, start, length, iova))
		return -EINVAL;
	umem = mfhca_pin(dev, start, length, mr->ib_access);
	if (IS_ERR(umem))
		return PTR_ERR(umem);
	mr->umem = umem;
	mr->ib.iova = iova;
	mr->ib.length = length;
	return mfhca_mtt_from_umem(dev, &mr->mtt, umem, iova);
}

struct mfhca_mr *mfhca_mr_from_user(struct mfhca_dev *dev,
				    const struct mfhca_pd *pd, u64 start,
				    u64 length, u64 iova, int ib_access)
{
	struct mfhca_mr *mr = reserve_mr(dev, pd);

	if (IS_ERR(mr))
		return mr;
	set_access(mr, ib_access);
	return enable_mr(dev, mr, take_pages(dev, mr, start, length, iova));
}

struct mfhca_mr *mfhca_mr_from_buf(struct mfhca_dev *dev,
				   const struct mfhca_pd *pd,
				   const struct mfhca_buf *buf, size_t size,
				   u32 access)
{
	struct mfhca_mr *mr = reserve_mr(dev, pd);

	if (IS_ERR(mr))
		return mr;
	mr->ib.length = size;
	mr->access = access | MFHCA_ACCESS_LOCAL_READ;
	return enable_mr(dev, mr, mfhca_mtt_from_buf(dev, &mr->mtt, buf));
}

struct mfhca_mr *mfhca_mr_physical(struct mfhca_dev *dev,
				   const struct mfhca_pd *pd, int ib_access)
{
	struct mfhca_mr *mr = reserve_mr(dev, pd);

	if (IS_ERR(mr))
		return mr;
	mr->ib.length = ~0ULL;
	mr->mtt.page_shift = MFHCA_PAGE_SHIFT;
	set_access(mr, ib_access);
	return enable_mr(dev, mr, 0);
}

struct mfhca_mr *mfhca_mr_fast(struct mfhca_dev *dev, const struct mfhca_pd *pd,
			       u32 pages)
{
	const struct mfhca_range range = { "max_num_sg", pages, 1,
					   dev->limits.fast_mr_pages };
	struct mfhca_mr *mr;
	int err;

	if (!dev->limits.fast_mr_pages)
		return ERR_PTR(mfhca_lacks(dev, "allocate a region",
					   "fast registration"));
	if (mfhca_check_ranges(dev, "allocate a region", &range, 1))
		return ERR_PTR(-EINVAL);
	mr = reserve_mr(dev, pd);
	if (IS_ERR(mr))
		return mr;
	mr->max_pages = pages;
	err = mfhca_buf_alloc(dev, &mr->page_list, pages * sizeof(__be64));
	/* The device is told a power of two, and may write as many. */
	err = err ?: mfhca_mtt_alloc(dev, &mr->mtt, roundup_pow_of_two(pages));
	return enable_mr(dev, mr, err);
}

/* Has the device exchange one description of a region for another. */
static int replace(struct mfhca_dev *dev, const struct mfhca_mr *old,
		   const struct mfhca_mr *new)
{
	int err = take_back(dev, &old->object, true);

	if (err)
		return err;
	err = hand_over(dev, new);
	if (err && hand_over(dev, old))
		mfhca_fail(dev, "it has lost the region of key %#x",
			   old->ib.lkey);
	return err;
}

/* Pages that were pinned for reading may be shared, or read-only. */
static bool pin_suits(int pinned_for, int ib_access)
{
	return !(ib_access & IB_ACCESS_ON_DEMAND) &&
	       !(ib_access & ~pinned_for & IB_ACCESS_FLUSH_PERSISTENT) &&
	       (ib_access_writable(pinned_for) ||
		!ib_access_writable(ib_access));
}

int mfhca_mr_reregister(struct mfhca_dev *dev, struct mfhca_mr *mr, int flags,
			const struct mfhca_pd *pd, u64 start, u64 length,
			u64 iova, int ib_access)
{
	bool repin = flags & IB_MR_REREG_TRANS;
	struct mfhca_mr new = *mr;
	bool on_demand;
	int err = 0;

	if (!dev->limits.rereg || flags & ~IB_MR_REREG_SUPPORTED)
		return mfhca_lacks(dev, "re-register a region",
				   "such re-registration");
	if (!mr->umem)
		return -EINVAL;
	if (flags & IB_MR_REREG_PD)
		new.pdn = pd->number;
	if (flags & IB_MR_REREG_ACCESS)
		set_access(&new, ib_access);

	on_demand = IB_ACCESS_ON_DEMAND & new.ib_access;
	if (!repin && mr->on_demand_bus && !on_demand)
		return mfhca_refuse(
			dev, EOPNOTSUPP,
			"pin the on-demand region of key %#x: that needs IBV_REREG_MR_CHANGE_TRANSLATION",
			mr->ib.lkey);
	if (!repin && !mr->on_demand_bus &&
	    !pin_suits(mr->ib_access, new.ib_access)) {
		if (mr->umem->owning_mm != current->mm)
			return mfhca_refuse(
				dev, EPERM,
				"make the region of key %#x %s: another process registered it",
				mr->ib.lkey,
				on_demand ? "on-demand" :
					    "writable or persistent");
		repin = true;
		start = mr->umem->address;
		length = mr->ib.length;
		iova = mr->ib.iova;
	}
	if (repin)
		err = take_pages(dev, &new, start, length, iova);
	err = err ?: replace(dev, mr, &new);
	if (repin)
		drop_pages(dev, err ? &new : mr);
	if (err)
		return err;

	mr->pdn = new.pdn;
	set_access(mr, new.ib_access);
	mr->mtt = new.mtt;
	mr->umem = new.umem;
	mr->on_demand_bus = new.on_demand_bus;
	mr->ib.iova = new.ib.iova;
	mr->ib.length = new.ib.length;
	return 0;
}

void mfhca_mr_put(struct mfhca_dev *dev, struct mfhca_mr *mr)
{
	if (!refcount_dec_and_test(&mr->object.users))
		return;
	take_back(dev, &mr->object, false);
	release_mr(dev, mr);
}

int mfhca_mr_destroy(struct mfhca_dev *dev, struct mfhca_mr *mr)
{
	int err;

	/* No chip has both windows and rings that hold regions. */
	if (dev->limits.windows) {
		err = take_back(dev, &mr->object, true);
		if (!err)
			release_mr(dev, mr);
		return err;
	}
	xa_erase_irq(&dev->mrs.objects,
		     mfhca_object_index(&dev->mrs, &mr->object));
	mfhca_mr_put(dev, mr);
	return 0;
}

/* A window is never published: nothing looks for one by its key. */
int mfhca_mw_alloc(struct mfhca_dev *dev, struct mfhca_mw *mw)
{
	struct mfhca_context context = {};
	int err;

	if (!dev->limits.windows)
		return mfhca_lacks(dev, "allocate a window", "memory windows");
	if (mw->ib.type != IB_MW_TYPE_1 && mw->ib.type != IB_MW_TYPE_2)
		return mfhca_refuse(dev, EINVAL,
				    "allocate a window: there is no type %d",
				    mw->ib.type);
	err = mfhca_object_reserve(&dev->mrs, &mw->object,
				   &dev->mrs.zones.root);
	if (err)
		return err;
	mw->ib.rkey = dev->chip->number_to_key(mw->object.number);
	dev->chip->encode_mw(mw, &context);
	err = mfhca_cmd_write(dev, MFHCA_CMD_SW2HW_MPT,
			      mfhca_object_index(&dev->mrs, &mw->object),
			      &context, sizeof(context));
	if (err)
		mfhca_object_release(&dev->mrs, &mw->object);
	return err;
}

void mfhca_mw_free(struct mfhca_dev *dev, struct mfhca_mw *mw)
{
	take_back(dev, &mw->object, false);
	mfhca_object_release(&dev->mrs, &mw->object);
}

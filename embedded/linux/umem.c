// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* User memory. Pinning is bookkeeping alone: no page is touched. */
#include <rdma/ib_umem.h>

#include "machine.h"

/* A segment's length has 32 bits. */
#define SEGMENT_SIZE BIT(31)

static int map_umem(struct ib_umem *umem, int access)
{
	size_t size = ib_umem_num_pages(umem) << PAGE_SHIFT;
	struct sg_table *table = &umem->sgt_append.sgt;
	struct mm_struct *mm = umem->owning_mm;
	struct scatterlist *sg;
	unsigned int i;
	u64 bus;
	int err;

	err = mm->resolve(mm, umem->address, umem->length,
			  ib_access_writable(access), &bus);
	if (err)
		return err;
	umem->bus = bus;
	if (access & IB_ACCESS_FLUSH_PERSISTENT)
		err = mm->make_persistent ? mm->make_persistent(mm, bus) :
					    -EMEDIUMTYPE;
	if (err)
		return err;
	table->nents = DIV_ROUND_UP(size, SEGMENT_SIZE);
	table->sgl = kcalloc(table->nents, sizeof(*table->sgl), GFP_KERNEL);
	if (!table->sgl)
		return -ENOMEM;

	bus -= offset_in_page(umem->address);
	for_each_sg(table->sgl, sg, table->nents, i) {
		sg_dma_address(sg) = bus + i * SEGMENT_SIZE;
		sg_dma_len(sg) = min(size - i * SEGMENT_SIZE, SEGMENT_SIZE);
	}
	return 0;
}

static void unpin(struct ib_umem *umem)
{
	struct mm_struct *mm = umem->owning_mm;

	if (mm->unpin && umem->bus)
		mm->unpin(mm, umem->bus);
	atomic64_sub(ib_umem_num_pages(umem), &mm->pinned_vm);
}

struct ib_umem *ib_umem_get(struct ib_device *device, unsigned long address,
			    size_t length, int access)
{
	struct mm_struct *mm = current->mm;
	struct ib_umem *umem;
	unsigned long end;
	s64 pages;
	int err;

	if (__builtin_add_overflow(address, length, &end) ||
	    PAGE_ALIGN(end) < end || PAGE_ALIGN(end) == address)
		return ERR_PTR(-EINVAL);
	if (mm->limited && !mm->lock_limit)
		return ERR_PTR(-EPERM);
	if (access & IB_ACCESS_ON_DEMAND)
		return ERR_PTR(-EOPNOTSUPP);

	umem = kzalloc(sizeof(*umem), GFP_KERNEL);
	if (!umem)
		return ERR_PTR(-ENOMEM);
	umem->owning_mm = mm;
	umem->address = address;
	umem->length = length;

	pages = ib_umem_num_pages(umem);
	if (atomic64_add_return(pages, &mm->pinned_vm) > mm->lock_limit &&
	    mm->limited)
		err = -ENOMEM;
	else
		err = map_umem(umem, access);
	if (err) {
		unpin(umem);
		kfree(umem);
		return ERR_PTR(err);
	}
	machine_count(pins, pages);
	machine_count(mappings, 1);
	return umem;
}

struct ib_umem *ib_umem_follow(unsigned long address, size_t length)
{
	struct mm_struct *mm = current->mm;
	struct ib_umem *umem;
	u64 bus;
	int err = mm->expose ? mm->expose(mm, &bus) : -EOPNOTSUPP;

	if (err)
		return ERR_PTR(err);
	umem = kzalloc(sizeof(*umem), GFP_KERNEL);
	if (!umem)
		return ERR_PTR(-ENOMEM);
	*umem = (struct ib_umem){ .owning_mm = mm,
				  .address = address,
				  .length = length,
				  .bus = bus + address,
				  .is_odp = true };
	atomic_inc(&mm->on_demand_regions);
	return umem;
}

void ib_umem_release(struct ib_umem *umem)
{
	s64 pages;

	if (!umem)
		return;
	if (umem->is_odp) {
		atomic_dec(&umem->owning_mm->on_demand_regions);
		kfree(umem);
		return;
	}
	pages = ib_umem_num_pages(umem);
	machine_count(mappings, -1);
	machine_count(pins, -pages);
	unpin(umem);
	kfree(umem->sgt_append.sgt.sgl);
	kfree(umem);
}

/* The memory is one run on the bus, so only its start can rule a size out. */
unsigned long ib_umem_find_best_pgsz(struct ib_umem *umem, unsigned long sizes,
				     u64 iova)
{
	const u64 bus = sg_dma_address(umem->sgt_append.sgt.sgl) +
			offset_in_page(umem->address);
	const u64 last = iova + umem->length - !!umem->length;
	unsigned long best = 0;

	for (; sizes; sizes &= sizes - 1) {
		unsigned long size = sizes & -sizes;

		if (bus % size != iova % size)
			break;
		best = size;
		if (iova / size == last / size)
			break;
	}
	return best;
}

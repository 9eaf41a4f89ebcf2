// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Arbel's doorbell records, which contexts name by index.
 *
 * ib_mthca unmaps no page of a process's before its UAR goes, and keeps the
 * kernel's inner pages. The firmware may rely on that, so we do the same: the
 * kernel's two groups of pages shrink only at the ends that face each other.
 */
#include <linux/bitmap.h>
#include <linux/slab.h>
#include <rdma/ib_umem.h>

#include "chips/infinihost.h"

struct mfhca_record_page {
	unsigned int users;
	dma_addr_t bus;

	/* A process's page. */
	struct ib_umem *umem;
	u64 address;

	/* The kernel's. */
	struct arbel_record *records;
	bool downward;
	DECLARE_BITMAP(used, ARBEL_RECORDS_PER_PAGE); /* from its group's end */
};

static u64 page_address_in_icm(const struct mfhca_dev *dev,
			       const struct mfhca_uar *uar, u32 slot)
{
	return dev->limits.resources[MFHCA_UAR_CONTEXT].base +
	       ((u64)uar->index * mfhca_record_slots(dev) + slot) *
		       MFHCA_PAGE_SIZE;
}

static void free_record_page(struct mfhca_dev *dev,
			     struct mfhca_record_page *page)
{
	if (page->records)
		dma_free_coherent(&dev->pdev->dev, MFHCA_PAGE_SIZE,
				  page->records, page->bus);
	ib_umem_release(page->umem);
	kfree(page);
}

/* Puts @page into its slot once the device has it, or else frees it. */
static int install_page(struct mfhca_dev *dev, struct mfhca_uar *uar, u32 slot,
			struct mfhca_record_page *page)
{
	int err = mfhca_icm_map_page(dev, page->bus,
				     page_address_in_icm(dev, uar, slot));

	if (err) {
		free_record_page(dev, page);
		return err;
	}
	uar->pages[slot] = page;
	atomic_inc(&dev->record_pages);
	return 0;
}

static void remove_page(struct mfhca_dev *dev, struct mfhca_uar *uar, u32 slot)
{
	mfhca_icm_unmap(dev, page_address_in_icm(dev, uar, slot),
			MFHCA_PAGE_SIZE);
	free_record_page(dev, uar->pages[slot]);
	uar->pages[slot] = NULL;
	atomic_dec(&dev->record_pages);
}

static int add_user_page(struct mfhca_dev *dev, struct mfhca_uar *uar, u32 slot,
			 unsigned long address)
{
	struct mfhca_record_page *page;
	struct ib_umem *umem;

	/* Pinned for writing, or a fork would leave the device a stale copy. */
	umem = mfhca_pin(dev, address, MFHCA_PAGE_SIZE, IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(umem))
		return PTR_ERR(umem);
	page = kzalloc(sizeof(*page), GFP_KERNEL);
	if (!page) {
		ib_umem_release(umem);
		return -ENOMEM;
	}
	page->umem = umem;
	page->address = address;
	page->bus = sg_dma_address(umem->sgt_append.sgt.sgl) +
		    offset_in_page(address);
	return install_page(dev, uar, slot, page);
}

static int pin_record(struct mfhca_dev *dev, struct mfhca_uar *uar,
		      const struct mfhca_user_record *user,
		      struct mfhca_record *record)
{
	u32 slot = user->index / ARBEL_RECORDS_PER_PAGE;
	unsigned long address = user->page;
	int err = 0;

	if (slot >= mfhca_record_slots(dev) || address != user->page ||
	    !IS_ALIGNED(address, MFHCA_PAGE_SIZE))
		return mfhca_refuse(
			dev, EINVAL,
			"use doorbell record %u in page %#llx: there are %u, in aligned pages",
			user->index, user->page,
			mfhca_record_slots(dev) * ARBEL_RECORDS_PER_PAGE);

	mutex_lock(&uar->lock);
	if (!uar->pages[slot])
		err = add_user_page(dev, uar, slot, address);
	else if (uar->pages[slot]->address != address)
		err = mfhca_refuse(
			dev, EINVAL,
			"use doorbell record %u in page %#llx: its neighbours are in page %#llx",
			user->index, user->page, uar->pages[slot]->address);
	if (!err) {
		uar->pages[slot]->users++;
		*record = (struct mfhca_record){ .index = user->index };
	}
	mutex_unlock(&uar->lock);
	return err;
}

/* Counts from the top for the group that grows downwards. */
static u32 from_end(bool downward, u32 i, u32 count)
{
	return downward ? count - 1 - i : i;
}

static int add_kernel_page(struct mfhca_dev *dev, u32 slot, bool downward)
{
	struct mfhca_record_page *page = kzalloc(sizeof(*page), GFP_KERNEL);

	if (!page)
		return -ENOMEM;
	page->downward = downward;
	page->records = dma_alloc_coherent(&dev->pdev->dev, MFHCA_PAGE_SIZE,
					   &page->bus, GFP_KERNEL);
	if (!page->records) {
		kfree(page);
		return -ENOMEM;
	}
	return install_page(dev, &dev->uar, slot, page);
}

/* The slot of a page with room. Each group's pages are a run from its end. */
static int find_kernel_page(struct mfhca_dev *dev, bool downward)
{
	u32 i;

	for (i = 0; i < mfhca_record_slots(dev); i++) {
		u32 slot = from_end(downward, i, mfhca_record_slots(dev));
		struct mfhca_record_page *page = dev->uar.pages[slot];

		if (!page)
			return add_kernel_page(dev, slot, downward) ?:
								      (int)slot;
		if (page->downward != downward)
			break;
		if (page->users < ARBEL_RECORDS_PER_PAGE)
			return slot;
	}
	return -ENOMEM;
}

/* Gives back the empty pages at the open end of one of the kernel's groups. */
static void shrink_group(struct mfhca_dev *dev, bool downward)
{
	u32 i = mfhca_record_slots(dev);

	while (i--) {
		u32 slot = from_end(downward, i, mfhca_record_slots(dev));
		struct mfhca_record_page *page = dev->uar.pages[slot];

		if (!page || page->downward != downward)
			continue;
		if (page->users)
			break;
		remove_page(dev, &dev->uar, slot);
	}
}

int mfhca_record_alloc(struct mfhca_dev *dev, enum arbel_record_type type,
		       u32 number, struct mfhca_record *record)
{
	bool downward = type != ARBEL_RECORD_CQ_ARM &&
			type != ARBEL_RECORD_SEND;
	struct mfhca_record_page *page;
	int slot;
	u32 i;

	mutex_lock(&dev->uar.lock);
	slot = find_kernel_page(dev, downward);
	if (slot < 0) {
		mutex_unlock(&dev->uar.lock);
		return slot;
	}
	page = dev->uar.pages[slot];
	i = find_first_zero_bit(page->used, ARBEL_RECORDS_PER_PAGE);
	__set_bit(i, page->used);
	page->users++;
	mutex_unlock(&dev->uar.lock);

	i = from_end(downward, i, ARBEL_RECORDS_PER_PAGE);
	record->index = slot * ARBEL_RECORDS_PER_PAGE + i;
	record->cpu = &page->records[i];
	page->records[i].tag =
		cpu_to_be32(mfhca_pack(ARBEL_RECORD_NUMBER, number) |
			    mfhca_pack(ARBEL_RECORD_TYPE, type));
	return 0;
}

void mfhca_record_release(struct mfhca_dev *dev, struct mfhca_uar *uar,
			  const struct mfhca_record *record)
{
	u32 slot = record->index / ARBEL_RECORDS_PER_PAGE;
	u32 i = record->index % ARBEL_RECORDS_PER_PAGE;
	struct mfhca_record_page *page;

	mutex_lock(&uar->lock);
	page = uar->pages[slot];
	page->users--;
	if (page->records) {
		page->records[i] = (struct arbel_record){};
		__clear_bit(from_end(page->downward, i, ARBEL_RECORDS_PER_PAGE),
			    page->used);
		if (!page->users)
			shrink_group(dev, page->downward);
	}
	mutex_unlock(&uar->lock);
}

static void put_records(struct mfhca_dev *dev, struct mfhca_queue *queue)
{
	while (queue->record_count)
		mfhca_record_release(dev, queue->uar,
				     &queue->records[--queue->record_count]);
}

static int get_records(struct mfhca_dev *dev, struct mfhca_queue *queue,
		       enum mfhca_queue_kind kind,
		       const struct mfhca_user_queue *user)
{
	static const u8 types[][MFHCA_MAX_RECORDS] = {
		[MFHCA_KIND_CQ] = { ARBEL_RECORD_CQ_CONSUMER,
				    ARBEL_RECORD_CQ_ARM },
		[MFHCA_KIND_SRQ] = { ARBEL_RECORD_SRQ },
		[MFHCA_KIND_QP] = { ARBEL_RECORD_SEND, ARBEL_RECORD_RECEIVE },
		[MFHCA_KIND_SENDER] = { ARBEL_RECORD_SEND,
					ARBEL_RECORD_RECEIVE },
	};
	int i, err;

	for (i = 0; i < MFHCA_MAX_RECORDS && types[kind][i]; i++) {
		if (user)
			err = pin_record(dev, user->uar, &user->records[i],
					 &queue->records[i]);
		else
			err = mfhca_record_alloc(dev, types[kind][i],
						 queue->object.number,
						 &queue->records[i]);
		if (err)
			return err;
		queue->record_count++;
	}
	return 0;
}

void mfhca_remove_record_pages(struct mfhca_dev *dev, struct mfhca_uar *uar)
{
	u32 slot;

	for (slot = 0; slot < mfhca_record_slots(dev); slot++)
		if (uar->pages[slot] && !WARN_ON(uar->pages[slot]->users))
			remove_page(dev, uar, slot);
}

const struct mfhca_record_ops mfhca_records_by_index = {
	.get = get_records,
	.put = put_records,
};

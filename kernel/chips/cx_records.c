// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * ConnectX's doorbell records, which contexts name by bus address. Each UAR has
 * a directory of the pages that hold some.
 */
#include <linux/log2.h>
#include <linux/slab.h>
#include <rdma/ib_umem.h>

#include "chips/connectx.h"

#define MAX_ORDER_OF_RECORD 1

struct mfhca_directory_page {
	struct list_head link;
	unsigned int users;
	dma_addr_t bus;

	/* A process's page. */
	struct ib_umem *umem;

	/* The kernel's. */
	__be32 *words;
	struct mfhca_buddy free_words;
};

static void add_page(struct mfhca_dev *dev, struct mfhca_uar *uar,
		     struct mfhca_directory_page *page)
{
	list_add_tail(&page->link, &uar->directory);
	atomic_inc(&dev->record_pages);
}

static struct mfhca_record take_record(struct mfhca_directory_page *page,
				       size_t offset, unsigned int order)
{
	page->users++;
	return (struct mfhca_record){
		.cpu = page->words ? (void *)page->words + offset : NULL,
		.order = order,
		.bus = page->bus + offset,
		.page = page,
	};
}

static struct mfhca_directory_page *get_user_page(struct mfhca_dev *dev,
						  struct mfhca_uar *uar,
						  unsigned long address)
{
	struct mfhca_directory_page *page;
	struct ib_umem *umem;

	list_for_each_entry(page, &uar->directory, link)
		if (page->umem->address == address)
			return page;

	/* Pinned for writing, or a fork would leave the device a stale copy. */
	umem = mfhca_pin(dev, address, PAGE_SIZE, IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(umem))
		return ERR_PTR(PTR_ERR(umem));
	page = kzalloc(sizeof(*page), GFP_KERNEL);
	if (!page) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}
	page->umem = umem;
	page->bus = sg_dma_address(umem->sgt_append.sgt.sgl);
	add_page(dev, uar, page);
	return page;
}

static int pin_record(struct mfhca_dev *dev,
		      const struct mfhca_user_queue *user, unsigned int order,
		      struct mfhca_record *record)
{
	unsigned long address = user->record_address;
	struct mfhca_directory_page *page;

	/* That also keeps the record within the page that is pinned. */
	if (address != user->record_address ||
	    !IS_ALIGNED(address, sizeof(__be32) << order))
		return mfhca_refuse(
			dev, EINVAL,
			"use a doorbell record at %#llx: it must be aligned to its %zu bytes",
			user->record_address, sizeof(__be32) << order);

	mutex_lock(&user->uar->lock);
	page = get_user_page(dev, user->uar, ALIGN_DOWN(address, PAGE_SIZE));
	if (!IS_ERR(page))
		*record = take_record(page, offset_in_page(address), order);
	mutex_unlock(&user->uar->lock);
	return IS_ERR(page) ? PTR_ERR(page) : 0;
}

/* Takes words from a page that has room, or else from a new one. */
static struct mfhca_directory_page *get_kernel_words(struct mfhca_dev *dev,
						     unsigned int order,
						     u32 *first)
{
	struct mfhca_directory_page *page;

	list_for_each_entry(page, &dev->uar.directory, link)
		if (!mfhca_buddy_alloc(&page->free_words, order, first))
			return page;

	page = kzalloc(sizeof(*page), GFP_KERNEL);
	if (!page)
		return NULL;
	if (mfhca_buddy_init(&page->free_words,
			     ilog2(PAGE_SIZE / sizeof(__be32))))
		goto err_free_page;
	page->words = dma_alloc_coherent(&dev->pdev->dev, PAGE_SIZE, &page->bus,
					 GFP_KERNEL);
	if (!page->words)
		goto err_cleanup_buddy;
	mfhca_buddy_alloc(&page->free_words, order, first);
	add_page(dev, &dev->uar, page);
	return page;

err_cleanup_buddy:
	mfhca_buddy_cleanup(&page->free_words);
err_free_page:
	kfree(page);
	return NULL;
}

int mfhca_directory_alloc(struct mfhca_dev *dev, unsigned int order,
			  struct mfhca_record *record)
{
	struct mfhca_directory_page *page;
	u32 first;

	if (order > MAX_ORDER_OF_RECORD)
		return -EINVAL;
	mutex_lock(&dev->uar.lock);
	page = get_kernel_words(dev, order, &first);
	if (page)
		*record = take_record(page, first * sizeof(__be32), order);
	mutex_unlock(&dev->uar.lock);
	return page ? 0 : -ENOMEM;
}

static void remove_page(struct mfhca_dev *dev,
			struct mfhca_directory_page *page)
{
	list_del(&page->link);
	atomic_dec(&dev->record_pages);
	if (page->words) {
		mfhca_buddy_cleanup(&page->free_words);
		dma_free_coherent(&dev->pdev->dev, PAGE_SIZE, page->words,
				  page->bus);
	}
	ib_umem_release(page->umem);
	kfree(page);
}

void mfhca_directory_release(struct mfhca_dev *dev, struct mfhca_uar *uar,
			     const struct mfhca_record *record)
{
	struct mfhca_directory_page *page = record->page;

	mutex_lock(&uar->lock);
	if (page->words) {
		memset(record->cpu, 0, sizeof(__be32) << record->order);
		mfhca_buddy_free(&page->free_words, record->order,
				 (__be32 *)record->cpu - page->words);
	}
	if (!--page->users)
		remove_page(dev, page);
	mutex_unlock(&uar->lock);
}

/* A CQ's two records are the words of one, and a send queue has none. */
static int get_records(struct mfhca_dev *dev, struct mfhca_queue *queue,
		       enum mfhca_queue_kind kind,
		       const struct mfhca_user_queue *user)
{
	struct mfhca_record *record =
		&queue->records[kind == MFHCA_KIND_QP ?
					MFHCA_QP_RECEIVE_RECORD :
					0];
	unsigned int order = kind == MFHCA_KIND_CQ;
	int err;

	if (kind == MFHCA_KIND_SENDER)
		return 0;
	err = user ? pin_record(dev, user, order, record) :
		     mfhca_directory_alloc(dev, order, record);
	if (order && record->cpu)
		queue->records[MFHCA_CQ_ARM_RECORD].cpu =
			record->cpu + sizeof(__be32);
	return err;
}

static void put_records(struct mfhca_dev *dev, struct mfhca_queue *queue)
{
	int i;

	for (i = 0; i < MFHCA_MAX_RECORDS; i++)
		if (queue->records[i].page)
			mfhca_directory_release(dev, queue->uar,
						&queue->records[i]);
}

const struct mfhca_record_ops mfhca_records_by_address = {
	.get = get_records,
	.put = put_records,
};

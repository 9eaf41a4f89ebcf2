// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The translation table, which the host writes without a command. */
#include <linux/log2.h>
#include <rdma/ib_umem.h>

#include "core/device.h"

#define ENTRIES_PER_PAGE (PAGE_SIZE / sizeof(__be64))

/* Every chip takes pages of up to 2 GiB. */
#define PAGE_SIZES (U32_MAX & ~(PAGE_SIZE - 1))
/* With pages that large, this needs next to nothing of the table. */
#define LARGE_REGION BIT_ULL(40)

static unsigned int reserved_order(const struct mfhca_dev *dev)
{
	return order_base_2(dev->limits.resources[MFHCA_MTT].reserved);
}

int mfhca_mtt_init(struct mfhca_dev *dev)
{
	u32 first;
	int err;

	err = mfhca_buddy_init(&dev->mtts,
			       ilog2(dev->limits.resources[MFHCA_MTT].entries));
	if (err)
		return err;
	/* The firmware's segments start the table, as does the first block. */
	err = mfhca_buddy_alloc(&dev->mtts, reserved_order(dev), &first);
	if (err)
		mfhca_buddy_cleanup(&dev->mtts);
	return err;
}

void mfhca_mtt_cleanup(struct mfhca_dev *dev)
{
	mfhca_buddy_free(&dev->mtts, reserved_order(dev), 0);
	mfhca_buddy_cleanup(&dev->mtts);
}

/*
 * The firmware's segments break up the lower half of the table, so the upper
 * half bounds a region of small pages. One that starts inside a page takes a
 * page more than its length.
 */
u64 mfhca_max_region_size(const struct mfhca_dev *dev)
{
	u64 entries = (u64)dev->limits.resources[MFHCA_MTT].entries / 2 *
		      MFHCA_MTTS_PER_SEGMENT;

	return min_t(u64, max(entries * PAGE_SIZE, LARGE_REGION) - PAGE_SIZE,
		     ULONG_MAX);
}

int mfhca_mtt_alloc(struct mfhca_dev *dev, struct mfhca_mtt *mtt, u64 entries)
{
	u64 segments = DIV_ROUND_UP(entries, MFHCA_MTTS_PER_SEGMENT);
	int err;

	*mtt = (struct mfhca_mtt){ .order = order_base_2(segments) };
	err = mfhca_buddy_alloc(&dev->mtts, mtt->order, &mtt->first);
	if (err)
		return mfhca_refuse(
			dev, ENOMEM,
			"map %llu more pages: the translation table has no such run left",
			entries);
	err = mfhca_table_get_range(&dev->tables[MFHCA_MTT], mtt->first,
				    segments);
	if (err)
		mfhca_buddy_free(&dev->mtts, mtt->order, mtt->first);
	else
		mtt->segments = segments;
	return err;
}

void mfhca_mtt_free(struct mfhca_dev *dev, struct mfhca_mtt *mtt)
{
	if (!mtt->segments)
		return;
	mfhca_table_put_range(&dev->tables[MFHCA_MTT], mtt->first,
			      mtt->segments);
	mfhca_buddy_free(&dev->mtts, mtt->order, mtt->first);
}

int mfhca_mtt_from_umem(struct mfhca_dev *dev, struct mfhca_mtt *mtt,
			struct ib_umem *umem, u64 iova)
{
	/* Linux finds no size for an empty region, which still has a page. */
	const u64 size = ib_umem_find_best_pgsz(umem, PAGE_SIZES, iova) ?:
				 PAGE_SIZE;
	const unsigned int shift = ilog2(size);
	/* Where the next segment starts, from the start of the first entry. */
	u64 position = ALIGN_DOWN(iova, PAGE_SIZE) & (size - 1);
	u64 end = position + (u64)ib_umem_num_pages(umem) * PAGE_SIZE;
	struct scatterlist *sg;
	u64 first;
	int err;
	u32 i;

	err = mfhca_mtt_alloc(dev, mtt, ALIGN(end, size) >> shift);
	if (err)
		return err;
	mtt->page_shift = shift;
	first = mfhca_mtt_offset(mtt) / sizeof(__be64);
	/* Each entry is written for the first segment that reaches into it. */
	for_each_sg(umem->sgt_append.sgt.sgl, sg, umem->sgt_append.sgt.nents,
		    i) {
		u64 from = i ? ALIGN(position, size) : 0;
		u64 to = ALIGN(position + sg_dma_len(sg), size);

		dev->chip->write_mtt(dev, first + (from >> shift),
				     (to - from) >> shift,
				     sg_dma_address(sg) - position + from,
				     shift);
		position += sg_dma_len(sg);
	}
	return 0;
}

int mfhca_mtt_from_buf(struct mfhca_dev *dev, struct mfhca_mtt *mtt,
		       const struct mfhca_buf *buf)
{
	u32 i, per_block = buf->blocks->size >> buf->page_shift;
	u64 next;
	int err;

	err = mfhca_mtt_alloc(dev, mtt, buf->count * per_block);
	if (err)
		return err;
	mtt->page_shift = buf->page_shift;
	next = mfhca_mtt_offset(mtt) / sizeof(__be64);
	for (i = 0; i < buf->count; i++, next += per_block)
		dev->chip->write_mtt(dev, next, per_block, buf->blocks[i].bus,
				     buf->page_shift);
	return 0;
}

void mfhca_write_mtt_in_icm(struct mfhca_dev *dev, u64 first, u32 count,
			    dma_addr_t bus, unsigned int page_shift)
{
	u64 next = first, end = first + count;

	/* A page of the table at a time: the next may lie anywhere. */
	while (next < end) {
		u32 run = min_t(u64, end, ALIGN(next + 1, ENTRIES_PER_PAGE)) -
			  next;
		u32 i, within = next % MFHCA_MTTS_PER_SEGMENT;
		size_t size = run * sizeof(__be64);
		dma_addr_t entries_bus;
		__be64 *entries;

		entries = mfhca_table_find(&dev->tables[MFHCA_MTT],
					   next / MFHCA_MTTS_PER_SEGMENT,
					   &entries_bus);
		entries += within;
		entries_bus += within * sizeof(__be64);

		dma_sync_single_for_cpu(&dev->pdev->dev, entries_bus, size,
					DMA_BIDIRECTIONAL);
		for (i = 0; i < run; i++, bus += BIT_ULL(page_shift))
			entries[i] = cpu_to_be64(bus | MFHCA_MTT_PRESENT);
		dma_sync_single_for_device(&dev->pdev->dev, entries_bus, size,
					   DMA_BIDIRECTIONAL);
		next += run;
	}
}

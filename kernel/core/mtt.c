// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The translation table, which the host writes straight into ICM. */
#include <linux/log2.h>

#include "core/device.h"

#define ENTRIES_PER_PAGE (PAGE_SIZE / sizeof(__be64))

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

/* The firmware's segments break up the lower half of the table. */
u64 mfhca_max_region_size(const struct mfhca_dev *dev)
{
	return (u64)dev->limits.resources[MFHCA_MTT].entries / 2 *
	       MFHCA_MTTS_PER_SEGMENT * PAGE_SIZE;
}

int mfhca_mtt_alloc(struct mfhca_dev *dev, struct mfhca_mtt *mtt, u64 entries)
{
	u64 segments = DIV_ROUND_UP(entries, MFHCA_MTTS_PER_SEGMENT);
	int err;

	mtt->order = order_base_2(segments);
	err = mfhca_buddy_alloc(&dev->mtts, mtt->order, &mtt->first);
	if (err)
		return err;
	mtt->segments = segments;
	err = mfhca_table_get_range(&dev->tables[MFHCA_MTT], mtt->first,
				    mtt->segments);
	if (err)
		mfhca_buddy_free(&dev->mtts, mtt->order, mtt->first);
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

void mfhca_mtt_write(struct mfhca_dev *dev, const struct mfhca_mtt *mtt,
		     u32 start, u32 count, dma_addr_t bus,
		     unsigned int page_shift)
{
	u64 next = (u64)mtt->first * MFHCA_MTTS_PER_SEGMENT + start;
	u64 end = next + count;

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

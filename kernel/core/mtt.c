// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The translation table. */
#include <linux/cache.h>
#include <linux/log2.h>
#include <rdma/ib_umem.h>

#include "core/device.h"

/* A power of two, as is a run, so that no batch crosses a page of the table. */
#define BATCH_SIZE 64

/* Every chip takes pages of up to 2 GiB. */
#define PAGE_SIZES (U32_MAX & ~(PAGE_SIZE - 1))
/* With pages that large, this needs next to nothing of the table. */
#define LARGE_REGION BIT_ULL(40)

/* The entries of a run on their way to the table, in order. */
struct batch {
	struct mfhca_dev *dev;
	u64 first;
	u32 count;
	int err;
	__be64 entries[BATCH_SIZE];
};

/* The device writes its own segments, so ours start on another cache line. */
static unsigned int reserved_order(const struct mfhca_dev *dev)
{
	const struct mfhca_table_layout *table =
		&dev->limits.resources[MFHCA_MTT];

	return order_base_2(max_t(u32, table->reserved,
				  cache_line_size() / table->entry_size));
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

static void start_run(struct batch *batch, struct mfhca_dev *dev,
		      const struct mfhca_mtt *mtt)
{
	batch->dev = dev;
	batch->first = mfhca_mtt_offset(mtt) / sizeof(__be64);
	batch->count = 0;
	batch->err = 0;
}

static void flush(struct batch *batch)
{
	if (batch->count && !batch->err)
		batch->err = batch->dev->chip->write_mtt(
			batch->dev, batch->first, batch->entries, batch->count);
	batch->first += batch->count;
	batch->count = 0;
}

static void add_entries(struct batch *batch, dma_addr_t bus, u32 count,
			unsigned int page_shift)
{
	for (; count--; bus += BIT_ULL(page_shift)) {
		batch->entries[batch->count++] =
			cpu_to_be64(bus | MFHCA_MTT_PRESENT);
		if (batch->count == BATCH_SIZE)
			flush(batch);
	}
}

/* Frees a run that could not be written. */
static int end_run(struct batch *batch, struct mfhca_mtt *mtt)
{
	flush(batch);
	if (batch->err) {
		mfhca_mtt_free(batch->dev, mtt);
		mtt->segments = 0;
	}
	return batch->err;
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
	struct batch batch;
	int err;
	u32 i;

	err = mfhca_mtt_alloc(dev, mtt, ALIGN(end, size) >> shift);
	if (err)
		return err;
	mtt->page_shift = shift;
	start_run(&batch, dev, mtt);
	/* Each entry is written for the first segment that reaches into it. */
	for_each_sg(umem->sgt_append.sgt.sgl, sg, umem->sgt_append.sgt.nents,
		    i) {
		u64 from = i ? ALIGN(position, size) : 0;
		u64 to = ALIGN(position + sg_dma_len(sg), size);

		add_entries(&batch, sg_dma_address(sg) - position + from,
			    (to - from) >> shift, shift);
		position += sg_dma_len(sg);
	}
	return end_run(&batch, mtt);
}

int mfhca_mtt_from_buf(struct mfhca_dev *dev, struct mfhca_mtt *mtt,
		       const struct mfhca_buf *buf)
{
	u32 i, per_block = buf->blocks->size >> buf->page_shift;
	struct batch batch;
	int err;

	err = mfhca_mtt_alloc(dev, mtt, buf->count * per_block);
	if (err)
		return err;
	mtt->page_shift = buf->page_shift;
	start_run(&batch, dev, mtt);
	for (i = 0; i < buf->count; i++)
		add_entries(&batch, buf->blocks[i].bus, per_block,
			    buf->page_shift);
	return end_run(&batch, mtt);
}

int mfhca_write_mtt_in_icm(struct mfhca_dev *dev, u64 first,
			   const __be64 *entries, u32 count)
{
	const size_t size = count * sizeof(*entries);
	dma_addr_t bus;
	void *segment = mfhca_table_find(&dev->tables[MFHCA_MTT],
					 first / MFHCA_MTTS_PER_SEGMENT, &bus);

	dma_sync_single_for_cpu(&dev->pdev->dev, bus, size, DMA_BIDIRECTIONAL);
	memcpy(segment, entries, size);
	dma_sync_single_for_device(&dev->pdev->dev, bus, size,
				   DMA_BIDIRECTIONAL);
	return 0;
}

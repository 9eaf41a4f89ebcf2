// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The kernel's buffers for the device: one block, or a list of pages. */
#include <linux/bitmap.h>
#include <linux/slab.h>

#include "core/device.h"

/* Longer runs of pages are hard to come by once memory is fragmented. */
#define MAX_DIRECT_SIZE (4 * PAGE_SIZE)

int mfhca_buf_alloc(struct mfhca_dev *dev, struct mfhca_buf *buf, size_t size)
{
	bool direct = size <= MAX_DIRECT_SIZE;
	size_t block_size = direct ? roundup_pow_of_two(max(size, PAGE_SIZE)) :
				     PAGE_SIZE;
	unsigned int count = direct ? 1 : DIV_ROUND_UP(size, PAGE_SIZE);

	*buf = (struct mfhca_buf){
		.direct = direct,
		.blocks = kvcalloc(count, sizeof(*buf->blocks), GFP_KERNEL),
	};
	if (!buf->blocks)
		return -ENOMEM;

	for (; buf->count < count; buf->count++) {
		struct mfhca_block *block = &buf->blocks[buf->count];

		block->size = block_size;
		block->cpu = dma_alloc_coherent(&dev->pdev->dev, block_size,
						&block->bus, GFP_KERNEL);
		if (!block->cpu) {
			mfhca_buf_free(dev, buf);
			return -ENOMEM;
		}
	}
	/* The device's pages are aligned to their size; a block may not be. */
	buf->page_shift = __ffs64(buf->blocks->bus | block_size);
	return 0;
}

void mfhca_buf_free(struct mfhca_dev *dev, struct mfhca_buf *buf)
{
	unsigned int i;

	for (i = 0; i < buf->count; i++)
		dma_free_coherent(&dev->pdev->dev, buf->blocks[i].size,
				  buf->blocks[i].cpu, buf->blocks[i].bus);
	kvfree(buf->blocks);
	*buf = (struct mfhca_buf){};
}

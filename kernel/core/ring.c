// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The memory of a queue: a buffer of the kernel's, or a process's region. */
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
	struct mfhca_block *block;

	for (block = buf->blocks; block < buf->blocks + buf->count; block++)
		dma_free_coherent(&dev->pdev->dev, block->size, block->cpu,
				  block->bus);
	kvfree(buf->blocks);
	*buf = (struct mfhca_buf){};
}

int mfhca_ring_alloc(struct mfhca_dev *dev, struct mfhca_ring *ring,
		     const struct mfhca_pd *pd, size_t size, u32 access)
{
	int err;

	err = mfhca_buf_alloc(dev, &ring->buf, size);
	if (err)
		return err;
	ring->mr = mfhca_mr_from_buf(dev, pd, &ring->buf, size, access);
	if (IS_ERR(ring->mr)) {
		mfhca_buf_free(dev, &ring->buf);
		return PTR_ERR(ring->mr);
	}
	return 0;
}

static bool holds_ring(const struct mfhca_mr *mr, const struct mfhca_uar *uar,
		       const struct mfhca_ring_spec *spec)
{
	return mr->owner == uar && mr->pdn == spec->pdn && !mr->ib.iova &&
	       mr->ib.length >= spec->size && !(spec->access & ~mr->access);
}

int mfhca_ring_adopt(struct mfhca_dev *dev, struct mfhca_ring *ring,
		     const struct mfhca_uar *uar, u32 lkey,
		     const struct mfhca_ring_spec *spec)
{
	struct mfhca_object *object;
	struct mfhca_mr *mr;
	int err = -EINVAL;

	/* Checked first: a stranger's brief hold would delay its destruction.
	 */
	xa_lock_irq(&dev->mrs.objects);
	object = mfhca_object_find(&dev->mrs, dev->chip->key_to_number(lkey));
	mr = object ? container_of(object, struct mfhca_mr, object) : NULL;
	if (mr && holds_ring(mr, uar, spec)) {
		refcount_inc(&object->users);
		*ring = (struct mfhca_ring){ .mr = mr };
		err = 0;
	}
	xa_unlock_irq(&dev->mrs.objects);
	return err;
}

void mfhca_ring_release(struct mfhca_dev *dev, struct mfhca_ring *ring)
{
	if (ring->buf.blocks) {
		mfhca_mr_destroy(dev, ring->mr);
		mfhca_buf_free(dev, &ring->buf);
	} else {
		mfhca_mr_put(dev, ring->mr);
	}
}

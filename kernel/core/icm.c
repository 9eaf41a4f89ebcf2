// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Allocating memory for the device, and the commands that lend it. */
#include <linux/bitmap.h>
#include <linux/slab.h>

#include "core/device.h"

#define ENTRIES_PER_MAILBOX \
	(MFHCA_MAILBOX_SIZE / sizeof(struct mfhca_map_entry))

static bool add_block(struct device *dev, struct mfhca_icm *icm,
		      unsigned int order)
{
	size_t size = PAGE_SIZE << order;
	gfp_t gfp = GFP_KERNEL;

	/* A large block is not worth reclaiming for: small ones will do. */
	if (order)
		gfp = (gfp & ~__GFP_DIRECT_RECLAIM) | __GFP_NOWARN;

	if (icm->coherent) {
		struct mfhca_block *block = &icm->coherent[icm->blocks];

		block->cpu = dma_alloc_coherent(dev, size, &block->bus, gfp);
		if (!block->cpu)
			return false;
		block->size = size;
	} else {
		/* The node is a preference; the allocator goes on to others. */
		struct page *page = alloc_pages_node(dev_to_node(dev),
						     gfp | __GFP_ZERO, order);

		if (!page)
			return false;
		sg_set_page(&icm->streaming[icm->blocks], page, size, 0);
	}
	icm->blocks++;
	icm->size += size;
	return true;
}

int mfhca_icm_alloc(struct mfhca_dev *dev, struct mfhca_icm *icm, size_t size,
		    bool coherent)
{
	size_t pages = DIV_ROUND_UP(size, PAGE_SIZE);
	unsigned int order = get_order(MFHCA_ICM_CHUNK_SIZE);

	*icm = (struct mfhca_icm){};
	if (!pages)
		return -EINVAL;
	if (coherent)
		icm->coherent =
			kvcalloc(pages, sizeof(*icm->coherent), GFP_KERNEL);
	else
		icm->streaming =
			kvcalloc(pages, sizeof(*icm->streaming), GFP_KERNEL);
	if (!icm->coherent && !icm->streaming)
		return -ENOMEM;
	if (!coherent)
		sg_init_table(icm->streaming, pages);

	while (pages) {
		order = min_t(unsigned int, order, ilog2(pages));
		if (add_block(&dev->pdev->dev, icm, order))
			pages -= 1UL << order;
		else if (order)
			order--;
		else
			goto err_free_blocks;
	}

	if (coherent) {
		icm->segments = icm->blocks;
		return 0;
	}
	sg_mark_end(&icm->streaming[icm->blocks - 1]);
	icm->segments = dma_map_sg(&dev->pdev->dev, icm->streaming, icm->blocks,
				   DMA_BIDIRECTIONAL);
	if (icm->segments)
		return 0;

err_free_blocks:
	mfhca_icm_free(dev, icm);
	return -ENOMEM;
}

void mfhca_icm_free(struct mfhca_dev *dev, struct mfhca_icm *icm)
{
	struct device *dma_dev = &dev->pdev->dev;
	unsigned int i;

	if (icm->streaming && icm->segments)
		dma_unmap_sg(dma_dev, icm->streaming, icm->blocks,
			     DMA_BIDIRECTIONAL);
	for (i = 0; i < icm->blocks; i++) {
		if (icm->coherent)
			dma_free_coherent(dma_dev, icm->coherent[i].size,
					  icm->coherent[i].cpu,
					  icm->coherent[i].bus);
		else
			__free_pages(sg_page(&icm->streaming[i]),
				     get_order(icm->streaming[i].length));
	}
	kvfree(icm->coherent);
	kvfree(icm->streaming);
	*icm = (struct mfhca_icm){};
}

static void *get_block(const struct mfhca_icm *icm, unsigned int i,
		       size_t *size)
{
	if (icm->coherent) {
		*size = icm->coherent[i].size;
		return icm->coherent[i].cpu;
	}
	*size = icm->streaming[i].length;
	return sg_virt(&icm->streaming[i]);
}

static dma_addr_t get_segment(const struct mfhca_icm *icm, unsigned int i,
			      size_t *size)
{
	if (icm->coherent) {
		*size = icm->coherent[i].size;
		return icm->coherent[i].bus;
	}
	*size = sg_dma_len(&icm->streaming[i]);
	return sg_dma_address(&icm->streaming[i]);
}

void *mfhca_icm_find(const struct mfhca_icm *icm, size_t offset,
		     dma_addr_t *bus)
{
	size_t rest, size;
	unsigned int i;
	void *cpu;

	if (offset >= icm->size)
		return NULL;
	for (i = 0, rest = offset;; i++, rest -= size) {
		*bus = get_segment(icm, i, &size) + rest;
		if (rest < size)
			break;
	}
	for (i = 0, rest = offset;; i++, rest -= size) {
		cpu = get_block(icm, i, &size);
		if (rest < size)
			return cpu + rest;
	}
}

bool mfhca_icm_next(struct mfhca_icm_iter *iter)
{
	iter->offset += iter->size;
	iter->bus += iter->size;
	iter->left -= iter->size;
	if (!iter->left) {
		if (iter->next_segment == iter->icm->segments)
			return false;
		iter->bus = get_segment(iter->icm, iter->next_segment++,
					&iter->left);
	}
	iter->size =
		BIT(__ffs64(iter->bus | iter->offset | BIT(ilog2(iter->left))));
	return true;
}

static struct mfhca_map_entry map_entry(u64 address, dma_addr_t bus,
					size_t size)
{
	return (struct mfhca_map_entry){
		.icm_address = cpu_to_be64(address),
		.bus_address = cpu_to_be64(bus | ilog2(size / MFHCA_PAGE_SIZE)),
	};
}

static void unmap_part(struct mfhca_dev *dev, enum mfhca_opcode opcode,
		       u64 address, size_t size)
{
	struct mfhca_cmd cmd = {
		.opcode = opcode == MFHCA_CMD_MAP_FA ? MFHCA_CMD_UNMAP_FA :
						       MFHCA_CMD_UNMAP_ICM_AUX,
	};

	if (opcode == MFHCA_CMD_MAP_ICM)
		mfhca_icm_unmap(dev, address, size);
	else
		mfhca_cmd_reclaim(dev, &cmd);
}

int mfhca_icm_map(struct mfhca_dev *dev, enum mfhca_opcode opcode,
		  const struct mfhca_icm *icm, u64 address)
{
	struct mfhca_icm_iter iter = { .icm = icm };
	struct mfhca_map_entry *entries;
	size_t count = 0, mapped = 0;
	int err = 0;

	entries = kmalloc(MFHCA_MAILBOX_SIZE, GFP_KERNEL);
	if (!entries)
		return -ENOMEM;

	while (mfhca_icm_next(&iter)) {
		size_t end = iter.offset + iter.size;

		entries[count++] = map_entry(
			opcode == MFHCA_CMD_MAP_ICM ? address + iter.offset : 0,
			iter.bus, iter.size);
		if (count < ENTRIES_PER_MAILBOX && end < icm->size)
			continue;
		err = mfhca_cmd_write(dev, opcode, count, entries,
				      count * sizeof(*entries));
		if (err)
			break;
		count = 0;
		mapped = end;
	}
	if (err && mapped)
		unmap_part(dev, opcode, address, mapped);
	kfree(entries);
	return err;
}

int mfhca_icm_map_page(struct mfhca_dev *dev, dma_addr_t bus, u64 address)
{
	struct mfhca_map_entry entry = map_entry(address, bus, MFHCA_PAGE_SIZE);

	return mfhca_cmd_write(dev, MFHCA_CMD_MAP_ICM, 1, &entry,
			       sizeof(entry));
}

void mfhca_icm_unmap(struct mfhca_dev *dev, u64 address, size_t size)
{
	struct mfhca_cmd cmd = {
		.opcode = MFHCA_CMD_UNMAP_ICM,
		.modifier = size / MFHCA_PAGE_SIZE,
		.in_value = address,
	};

	mfhca_cmd_reclaim(dev, &cmd);
}

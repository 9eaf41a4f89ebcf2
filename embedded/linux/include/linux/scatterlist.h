/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Lists are flat arrays, never chained. */
#ifndef MFHCA_LINUX_SCATTERLIST_H
#define MFHCA_LINUX_SCATTERLIST_H

#include <linux/mm.h>

struct scatterlist {
	struct page *page;
	unsigned int offset, length;
	dma_addr_t dma_address;
	unsigned int dma_length;
};

struct sg_table {
	struct scatterlist *sgl;
	unsigned int nents; /* as mapped */
};

struct sg_append_table {
	struct sg_table sgt;
};

#define sg_page(sg)	   ((sg)->page)
#define sg_virt(sg)	   ((sg)->page->address + (sg)->offset)
#define sg_dma_address(sg) ((sg)->dma_address)
#define sg_dma_len(sg)	   ((sg)->dma_length)
#define sg_mark_end(sg)	   ((void)(sg))

#define for_each_sg(list, sg, count, i) \
	for ((i) = 0, (sg) = (list); (i) < (count); (i)++, (sg)++)

static inline void sg_init_table(struct scatterlist *list, unsigned int count)
{
	memset(list, 0, count * sizeof(*list));
}

static inline void sg_set_page(struct scatterlist *sg, struct page *page,
			       unsigned int length, unsigned int offset)
{
	*sg = (struct scatterlist){ .page = page,
				    .offset = offset,
				    .length = length };
}

#endif

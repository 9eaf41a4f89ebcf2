/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A pool here gives every block coherent memory of its own. */
#ifndef MFHCA_LINUX_DMAPOOL_H
#define MFHCA_LINUX_DMAPOOL_H

#include <linux/dma-mapping.h>
#include <linux/slab.h>

struct dma_pool {
	struct device *dev;
	size_t size;
};

static inline struct dma_pool *dma_pool_create(const char *name,
					       struct device *dev, size_t size,
					       size_t align, size_t boundary)
{
	struct dma_pool *pool = kmalloc(sizeof(*pool), GFP_KERNEL);

	if (pool)
		*pool = (struct dma_pool){ dev, size };
	return pool;
}

#define dma_pool_destroy(pool) kfree(pool)
#define dma_pool_alloc(pool, gfp, bus) \
	dma_alloc_coherent((pool)->dev, (pool)->size, bus, gfp)
#define dma_pool_free(pool, cpu, bus) \
	dma_free_coherent((pool)->dev, (pool)->size, cpu, bus)

#endif

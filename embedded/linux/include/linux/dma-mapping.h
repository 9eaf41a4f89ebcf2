/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Coherent and streaming DMA mappings, in the fabric's shared memory. */
#ifndef MFHCA_LINUX_DMA_MAPPING_H
#define MFHCA_LINUX_DMA_MAPPING_H

#include <linux/device.h>
#include <linux/scatterlist.h>

enum dma_data_direction {
	DMA_BIDIRECTIONAL,
};

void *dma_alloc_coherent(struct device *dev, size_t size, dma_addr_t *bus,
			 gfp_t gfp);
void dma_free_coherent(struct device *dev, size_t size, void *cpu,
		       dma_addr_t bus);

/* Returns the number of segments, or zero on failure. */
unsigned int dma_map_sg(struct device *dev, struct scatterlist *list, int count,
			enum dma_data_direction direction);
void dma_unmap_sg(struct device *dev, struct scatterlist *list, int count,
		  enum dma_data_direction direction);

void dma_sync_single_for_cpu(struct device *dev, dma_addr_t bus, size_t size,
			     enum dma_data_direction direction);
void dma_sync_single_for_device(struct device *dev, dma_addr_t bus, size_t size,
				enum dma_data_direction direction);

#endif

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Coherent memory and streaming mappings. The cards reach all pages directly.
 */
#include <linux/dma-mapping.h>

#include "machine.h"

void *dma_alloc_coherent(struct device *dev, size_t size, dma_addr_t *bus,
			 gfp_t gfp)
{
	void *cpu = machine_get_pages(get_order(size));

	if (cpu)
		*bus = fabric_bus_address(machine.fabric, cpu);
	return cpu;
}

void dma_free_coherent(struct device *dev, size_t size, void *cpu,
		       dma_addr_t bus)
{
	WARN_ON(bus != fabric_bus_address(machine.fabric, cpu));
	machine_put_pages(cpu, get_order(size));
}

unsigned int dma_map_sg(struct device *dev, struct scatterlist *list, int count,
			enum dma_data_direction direction)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, count, i) {
		sg_dma_address(sg) =
			fabric_bus_address(machine.fabric, sg_virt(sg));
		sg_dma_len(sg) = sg->length;
	}
	machine_count(mappings, 1);
	return count;
}

void dma_unmap_sg(struct device *dev, struct scatterlist *list, int count,
		  enum dma_data_direction direction)
{
	machine_count(mappings, -1);
}

/* There are no bounce buffers, and so nothing for these two to copy. */
void dma_sync_single_for_cpu(struct device *dev, dma_addr_t bus, size_t size,
			     enum dma_data_direction direction)
{
}

void dma_sync_single_for_device(struct device *dev, dma_addr_t bus, size_t size,
				enum dma_data_direction direction)
{
}

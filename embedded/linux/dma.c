// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Coherent memory and streaming mappings. */
#include <linux/dma-mapping.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "machine.h"

/* A scatterlist that the card sees as one segment. */
struct bounce {
	LIST_ENTRY(bounce) link;
	struct scatterlist *list;
	int count;
	void *memory;
	dma_addr_t bus;
	size_t size;
};

static LIST_HEAD(, bounce) bounces;
static pthread_mutex_t bounces_lock = PTHREAD_MUTEX_INITIALIZER;

void *dma_alloc_coherent(struct device *dev, size_t size, dma_addr_t *bus,
			 gfp_t gfp)
{
	bool misalign = embedded_faults.misalign && size > PAGE_SIZE;
	void *cpu = machine_get_pages(dev_to_node(dev), gfp | __GFP_ZERO,
				      get_order(size) + misalign);

	if (!cpu)
		return NULL;
	if (misalign)
		cpu += PAGE_SIZE;
	*bus = fabric_bus_address(machine.fabric, cpu);
	return cpu;
}

void dma_free_coherent(struct device *dev, size_t size, void *cpu,
		       dma_addr_t bus)
{
	bool misaligned = !IS_ALIGNED(bus, PAGE_SIZE << get_order(size));

	WARN_ON(bus != fabric_bus_address(machine.fabric, cpu));
	machine_put_pages(misaligned ? cpu - PAGE_SIZE : cpu,
			  get_order(size) + misaligned);
}

static void copy_bounce(struct bounce *bounce, size_t offset, size_t size,
			bool to_device)
{
	void *device_side = bounce->memory + offset;
	struct scatterlist *sg;
	int i;

	for_each_sg(bounce->list, sg, bounce->count, i) {
		size_t skipped = min_t(size_t, offset, sg->length);
		size_t part = min(size, sg->length - skipped);

		if (to_device)
			memcpy(device_side, sg_virt(sg) + skipped, part);
		else
			memcpy(sg_virt(sg) + skipped, device_side, part);
		device_side += part;
		offset -= skipped;
		size -= part;
	}
	WARN_ON(size);
}

static bool map_merged(struct device *dev, struct scatterlist *list, int count)
{
	struct bounce *bounce = calloc(1, sizeof(*bounce));
	struct scatterlist *sg;
	int i;

	if (!bounce)
		return false;
	for_each_sg(list, sg, count, i)
		bounce->size += sg->length;
	bounce->memory =
		fabric_alloc(machine.fabric, roundup_pow_of_two(bounce->size));
	if (!bounce->memory) {
		free(bounce);
		return false;
	}
	bounce->list = list;
	bounce->count = count;
	bounce->bus = fabric_bus_address(machine.fabric, bounce->memory);
	copy_bounce(bounce, 0, bounce->size, true);
	sg_dma_address(list) = bounce->bus;
	sg_dma_len(list) = bounce->size;

	pthread_mutex_lock(&bounces_lock);
	LIST_INSERT_HEAD(&bounces, bounce, link);
	pthread_mutex_unlock(&bounces_lock);
	return true;
}

/* The caller's mapping keeps the result alive. */
static struct bounce *find_bounce(dma_addr_t bus)
{
	struct bounce *bounce;

	pthread_mutex_lock(&bounces_lock);
	LIST_FOREACH(bounce, &bounces, link)
		if (bus - bounce->bus < bounce->size)
			break;
	pthread_mutex_unlock(&bounces_lock);
	return bounce;
}

unsigned int dma_map_sg(struct device *dev, struct scatterlist *list, int count,
			enum dma_data_direction direction)
{
	struct scatterlist *sg;
	int i;

	if (machine_fault_due(&embedded_faults.nth_mapping))
		return 0;
	if (embedded_faults.merge) {
		if (!map_merged(dev, list, count))
			return 0;
		count = 1;
	} else {
		for_each_sg(list, sg, count, i) {
			sg_dma_address(sg) =
				fabric_bus_address(machine.fabric, sg_virt(sg));
			sg_dma_len(sg) = sg->length;
		}
	}
	machine_count(mappings, 1);
	return count;
}

void dma_unmap_sg(struct device *dev, struct scatterlist *list, int count,
		  enum dma_data_direction direction)
{
	struct bounce *bounce = find_bounce(sg_dma_address(list));

	machine_count(mappings, -1);
	if (!bounce)
		return;
	WARN_ON(count != bounce->count);
	pthread_mutex_lock(&bounces_lock);
	LIST_REMOVE(bounce, link);
	pthread_mutex_unlock(&bounces_lock);
	if (!READ_ONCE(machine.stray_dma))
		fabric_free(machine.fabric, bounce->memory,
			    roundup_pow_of_two(bounce->size));
	free(bounce);
}

void dma_sync_single_for_cpu(struct device *dev, dma_addr_t bus, size_t size,
			     enum dma_data_direction direction)
{
	struct bounce *bounce = find_bounce(bus);

	if (bounce)
		copy_bounce(bounce, bus - bounce->bus, size, false);
}

void dma_sync_single_for_device(struct device *dev, dma_addr_t bus, size_t size,
				enum dma_data_direction direction)
{
	struct bounce *bounce = find_bounce(bus);

	if (bounce)
		copy_bounce(bounce, bus - bounce->bus, size, true);
}

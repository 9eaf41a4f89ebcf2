// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/dma-mapping.h>
#include <linux/interrupt.h>
#include <linux/slab.h>
#include <rdma/ib_umem.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "faults.h"
#include "machine.h"

#define POISON 0xa5

#define WRAP(function) typeof(function) __real_##function, __wrap_##function

WRAP(kmalloc_array);
WRAP(alloc_pages_node);
WRAP(dma_alloc_coherent);
WRAP(dma_free_coherent);
WRAP(dma_map_sg);
WRAP(dma_unmap_sg);
WRAP(dma_sync_single_for_cpu);
WRAP(dma_sync_single_for_device);
WRAP(ib_umem_get);
WRAP(pci_iomap);
WRAP(pci_iomap_range);
WRAP(request_irq);

struct embedded_faults embedded_faults;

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

static bool is_due(long *countdown)
{
	return READ_ONCE(*countdown) > 0 &&
	       !__atomic_sub_fetch(countdown, 1, __ATOMIC_RELAXED);
}

static bool allocation_fails(void)
{
	return embedded_faults.no_memory ||
	       is_due(&embedded_faults.nth_allocation);
}

static bool pages_are_refused(int node, gfp_t gfp, unsigned int order)
{
	return allocation_fails() ||
	       (embedded_faults.refuse_pages &&
		embedded_faults.refuse_pages(node, gfp, order));
}

static bool mapping_fails(void)
{
	return is_due(&embedded_faults.nth_mapping);
}

static void poison(void *memory, size_t size, gfp_t gfp)
{
	if (embedded_faults.poison && !(gfp & __GFP_ZERO))
		memset(memory, POISON, size);
}

void *__wrap_kmalloc_array(size_t count, size_t size, gfp_t gfp)
{
	void *memory = allocation_fails() ?
			       NULL :
			       __real_kmalloc_array(count, size, gfp);

	if (memory)
		poison(memory, count * size, gfp);
	return memory;
}

struct page *__wrap_alloc_pages_node(int node, gfp_t gfp, unsigned int order)
{
	struct page *page = pages_are_refused(node, gfp, order) ?
				    NULL :
				    __real_alloc_pages_node(node, gfp, order);

	if (page)
		poison(page->address, PAGE_SIZE << order, gfp);
	return page;
}

/* A misaligned block starts a page into one of twice its size. */
void *__wrap_dma_alloc_coherent(struct device *dev, size_t size,
				dma_addr_t *bus, gfp_t gfp)
{
	bool misalign = embedded_faults.misalign && size > PAGE_SIZE;
	void *cpu;

	size <<= misalign;
	if (pages_are_refused(dev_to_node(dev), gfp | __GFP_ZERO,
			      get_order(size)))
		return NULL;
	cpu = __real_dma_alloc_coherent(dev, size, bus, gfp);
	if (!cpu || !misalign)
		return cpu;
	*bus += PAGE_SIZE;
	return cpu + PAGE_SIZE;
}

void __wrap_dma_free_coherent(struct device *dev, size_t size, void *cpu,
			      dma_addr_t bus)
{
	if (IS_ALIGNED(bus, PAGE_SIZE << get_order(size)))
		__real_dma_free_coherent(dev, size, cpu, bus);
	else
		__real_dma_free_coherent(dev, 2 * size, cpu - PAGE_SIZE,
					 bus - PAGE_SIZE);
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

unsigned int __wrap_dma_map_sg(struct device *dev, struct scatterlist *list,
			       int count, enum dma_data_direction direction)
{
	if (mapping_fails() || !__real_dma_map_sg(dev, list, count, direction))
		return 0;
	if (!embedded_faults.merge)
		return count;
	if (map_merged(dev, list, count))
		return 1;
	__real_dma_unmap_sg(dev, list, count, direction);
	return 0;
}

void __wrap_dma_unmap_sg(struct device *dev, struct scatterlist *list,
			 int count, enum dma_data_direction direction)
{
	struct bounce *bounce = find_bounce(sg_dma_address(list));

	__real_dma_unmap_sg(dev, list, count, direction);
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

void __wrap_dma_sync_single_for_cpu(struct device *dev, dma_addr_t bus,
				    size_t size,
				    enum dma_data_direction direction)
{
	struct bounce *bounce = find_bounce(bus);

	if (bounce)
		copy_bounce(bounce, bus - bounce->bus, size, false);
}

void __wrap_dma_sync_single_for_device(struct device *dev, dma_addr_t bus,
				       size_t size,
				       enum dma_data_direction direction)
{
	struct bounce *bounce = find_bounce(bus);

	if (bounce)
		copy_bounce(bounce, bus - bounce->bus, size, true);
}

/* The pages are mapped once they have been pinned. */
struct ib_umem *__wrap_ib_umem_get(struct ib_device *device,
				   unsigned long address, size_t length,
				   int access)
{
	struct ib_umem *umem =
		__real_ib_umem_get(device, address, length, access);

	if (IS_ERR(umem) || !mapping_fails())
		return umem;
	ib_umem_release(umem);
	return ERR_PTR(-EIO);
}

void __iomem *__wrap_pci_iomap(struct pci_dev *pdev, int bar,
			       unsigned long length)
{
	return mapping_fails() ? NULL : __real_pci_iomap(pdev, bar, length);
}

void __iomem *__wrap_pci_iomap_range(struct pci_dev *pdev, int bar,
				     unsigned long offset, unsigned long length)
{
	return mapping_fails() ?
		       NULL :
		       __real_pci_iomap_range(pdev, bar, offset, length);
}

/* In Linux it allocates. */
int __wrap_request_irq(unsigned int irq, irq_handler_t handler,
		       unsigned long flags, const char *name, void *cookie)
{
	if (is_due(&embedded_faults.nth_allocation))
		return -ENOMEM;
	return __real_request_irq(irq, handler, flags, name, cookie);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The heap, which is private, and pages, which come from the fabric. */
#include <stdlib.h>

#include "machine.h"

void *kmalloc_array(size_t count, size_t size, gfp_t gfp)
{
	void *memory = calloc(count, size);

	if (memory)
		machine_count(allocations, 1);
	return memory;
}

void kfree(const void *memory)
{
	if (memory)
		machine_count(allocations, -1);
	free((void *)memory);
}

void *machine_get_pages(unsigned int order)
{
	void *memory = fabric_alloc(machine.fabric, PAGE_SIZE << order);

	if (memory)
		machine_count(pages, 1L << order);
	return memory;
}

void machine_put_pages(void *memory, unsigned int order)
{
	machine_count(pages, -(1L << order));
	if (READ_ONCE(machine.stray_dma))
		machine_count(quarantined_pages, 1L << order);
	else
		fabric_free(machine.fabric, memory, PAGE_SIZE << order);
}

struct page *alloc_pages_node(int node, gfp_t gfp, unsigned int order)
{
	struct page *page = malloc(sizeof(*page));

	if (!page)
		return NULL;
	page->address = machine_get_pages(order);
	if (page->address)
		return page;
	free(page);
	return NULL;
}

void __free_pages(struct page *page, unsigned int order)
{
	machine_put_pages(page->address, order);
	free(page);
}

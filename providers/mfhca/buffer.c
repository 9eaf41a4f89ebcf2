// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Zeroed memory for queues, from wherever it has to come. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <mfhca/abi.h>

#include "abi/abi.h"
#include "buffer.h"

#define CACHE_LINE 64

/* Rounds up, and makes even an empty queue an allocation. */
static struct mfhca_buffer describe(size_t size, size_t alignment,
				    enum mfhca_resource resource)
{
	return (struct mfhca_buffer){
		.size = size ? (size + alignment - 1) & -alignment : alignment,
		.resource = resource,
	};
}

static uint64_t resource_type(const struct mfhca_buffer *buffer)
{
	return (uint64_t)MFHCA_DRIVER_ID << 32 | buffer->resource;
}

/* Returns false if the choice is ours. The program may also refuse outright. */
static bool ask_program(struct mfhca_buffer *buffer, size_t alignment,
			const struct mfhca_allocator *allocator)
{
	void *memory;

	if (!allocator || !allocator->alloc)
		return false;
	memory = allocator->alloc(allocator->pd, allocator->argument,
				  buffer->size, alignment,
				  resource_type(buffer));
	if (memory == IBV_ALLOCATOR_USE_DEFAULT)
		return false;
	if (memory)
		memset(memory, 0, buffer->size);
	buffer->memory = memory;
	buffer->allocator = allocator;
	return true;
}

static bool return_to_program(struct mfhca_buffer *buffer)
{
	const struct mfhca_allocator *allocator = buffer->allocator;

	if (allocator)
		allocator->free(allocator->pd, allocator->argument,
				buffer->memory, resource_type(buffer));
	return allocator;
}

int mfhca_alloc_private(struct mfhca_buffer *buffer, size_t size,
			enum mfhca_resource resource,
			const struct mfhca_allocator *allocator)
{
	*buffer = describe(size, CACHE_LINE, resource);
	if (!ask_program(buffer, CACHE_LINE, allocator))
		buffer->memory = calloc(1, buffer->size);
	return buffer->memory ? 0 : ENOMEM;
}

void mfhca_free_private(struct mfhca_buffer *buffer)
{
	if (!return_to_program(buffer))
		free(buffer->memory);
}

static void release_pages(struct mfhca_buffer *buffer)
{
	if (!return_to_program(buffer))
		munmap(buffer->memory, buffer->size);
	buffer->memory = NULL;
}

int mfhca_alloc_dma(const struct mfhca_uar *uar, struct mfhca_buffer *buffer,
		    size_t size, enum mfhca_resource resource,
		    const struct mfhca_allocator *allocator)
{
	size_t page_size = sysconf(_SC_PAGESIZE);

	*buffer = describe(size, page_size, resource);
	if (uar->hooks) {
		buffer->memory =
			uar->hooks->alloc_queue(uar->host, buffer->size);
		return buffer->memory ? 0 : ENOMEM;
	}
	if (!ask_program(buffer, page_size, allocator)) {
		void *pages = mmap(NULL, buffer->size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		buffer->memory = pages == MAP_FAILED ? NULL : pages;
	}
	/* Copy on write would part the parent from the pinned pages. */
	if (buffer->memory && ibv_dontfork_range(buffer->memory, buffer->size))
		release_pages(buffer);
	return buffer->memory ? 0 : ENOMEM;
}

void mfhca_free_dma(const struct mfhca_uar *uar, struct mfhca_buffer *buffer)
{
	if (uar->hooks) {
		uar->hooks->free_queue(uar->host, buffer->memory);
	} else {
		ibv_dofork_range(buffer->memory, buffer->size);
		release_pages(buffer);
	}
}

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Zeroed memory for queues, from wherever it has to come. */
#ifndef MFHCA_PROVIDER_BUFFER_H
#define MFHCA_PROVIDER_BUFFER_H

#include "path.h"

/* A parent domain's allocators are told this, below the driver id. */
enum mfhca_resource {
	MFHCA_RESOURCE_CQ_RING = 1,
	MFHCA_RESOURCE_QP_RING,
	MFHCA_RESOURCE_SRQ_RING,
	MFHCA_RESOURCE_REQUEST_IDS,
	MFHCA_RESOURCE_RECORDS,
	MFHCA_RESOURCE_ADDRESS_VECTORS,
};

/* The functions are NULL unless the program has supplied its own. */
struct mfhca_allocator {
	void *(*alloc)(struct ibv_pd *pd, void *argument, size_t size,
		       size_t alignment, uint64_t resource);
	void (*free)(struct ibv_pd *pd, void *argument, void *memory,
		     uint64_t resource);
	struct ibv_pd *pd;
	void *argument;
};

struct mfhca_buffer {
	void *memory;
	size_t size;
	enum mfhca_resource resource;
	const struct mfhca_allocator *allocator; /* if it served this one */
};

/* For the CPU alone. Here and below, @allocator may be NULL. */
int mfhca_alloc_private(struct mfhca_buffer *buffer, size_t size,
			enum mfhca_resource resource,
			const struct mfhca_allocator *allocator);
void mfhca_free_private(struct mfhca_buffer *buffer);

/* Whole pages that the device can reach. */
int mfhca_alloc_dma(const struct mfhca_uar *uar, struct mfhca_buffer *buffer,
		    size_t size, enum mfhca_resource resource,
		    const struct mfhca_allocator *allocator);
void mfhca_free_dma(const struct mfhca_uar *uar, struct mfhca_buffer *buffer);

#endif

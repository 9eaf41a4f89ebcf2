/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* From addresses on the bus, in ICM and in rings, to this process's memory. */
#ifndef MFHCA_CARD_ENGINE_BUS_H
#define MFHCA_CARD_ENGINE_BUS_H

#include "state.h"

static inline void *dma_mapping_find(const struct card_dma_mapping *mapping,
				     __u64 bus, __u64 length)
{
	__u64 offset = bus - mapping->bus;

	if (offset >= mapping->size || length > mapping->size - offset)
		return NULL;
	return (void *)(mapping->cpu + (unsigned long)offset);
}

/* Memory that every process can address, or NULL. */
static inline void *bus_reach(const struct card *card, __u64 bus, __u64 length,
			      bool write)
{
	struct card_host *host = card->host;
	void *cpu = dma_mapping_find(&host->shared, bus, length) ?:
			    dma_mapping_find(&card->memory, bus, length);

	return unlikely(!cpu && host->reach) ?
		       host->reach(host, bus, length, write) :
		       cpu;
}

static inline const void *bus_readable(const struct card *card, __u64 bus,
				       __u64 length)
{
	return bus_reach(card, bus, length, false);
}

static inline void *bus_writable(const struct card *card, __u64 bus,
				 __u64 length)
{
	return bus_reach(card, bus, length, true);
}

static inline struct card_span bus_span(const struct card *card, __u64 bus,
					__u64 length)
{
	struct card_host *host = card->host;
	void *cpu = dma_mapping_find(&host->shared, bus, length) ?:
			    dma_mapping_find(&card->memory, bus, length);

	if (!cpu && host->resolve)
		cpu = host->resolve(host, bus, length);
	return (struct card_span){ host, bus, cpu };
}

/* A sender prefetches the receiver's cache lines so many messages ahead. */
#define LOOK_AHEAD 3

static inline void prefetch_to_write(const void *address)
{
#ifdef __x86_64__
	/* The builtin only reads, unless the compiler knows the processor. */
	__asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
	__builtin_prefetch(address, 1);
#endif
}

/* Returns how many bytes follow @offset in its page, or zero on a fault. */
__u64 mtt_translate(const struct card *card, const struct card_pages *pages,
		    __u64 offset, __u64 *bus);

/* The next three fail unless the bytes are mapped, and all in one page. */
bool icm_translate(const struct card *card, __u64 address, __u32 length,
		   __u64 *bus);
const void *icm_at(const struct card *card, __u64 address, __u32 length);
void *ring_bytes(const struct card *card, const struct card_ring *ring,
		 __u64 offset, __u32 length);

static __always_inline char *shared_ring_entry(const struct card *card,
					       const struct card_ring *ring,
					       __u32 index)
{
	return (char *)card->host->shared.cpu + ring->shared +
	       ((__u64)(index & ring->last) << ring->log_stride);
}

static inline void *ring_entry(const struct card *card,
			       const struct card_ring *ring, __u32 index)
{
	if (likely(ring->shared))
		return shared_ring_entry(card, ring, index);
	return ring_bytes(card, ring, ring_offset(ring, index),
			  1U << ring->log_stride);
}

/* A CQE of 64 bytes has its content in the second half. */
static inline void *ring_cqe(const struct card *card,
			     const struct card_ring *ring, __u32 index)
{
	char *entry = ring_entry(card, ring, index);

	return entry ? entry + (1U << ring->log_stride) - CARD_CQE_SIZE : NULL;
}

#endif

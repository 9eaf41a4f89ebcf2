/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* From keys and addresses to bytes. */
#ifndef MFHCA_CARD_MEMORY_H
#define MFHCA_CARD_MEMORY_H

#include "engine.h"

static inline void *window_find(const struct card_window *window, __u64 bus,
				__u64 length)
{
	__u64 offset = bus - window->bus;

	if (offset >= window->size || length > window->size - offset)
		return NULL;
	return (void *)(window->cpu + (unsigned long)offset);
}

/* Memory that every process can address, or NULL. */
static inline void *bus_reach(const struct card *card, __u64 bus, __u64 length,
			      bool write)
{
	struct card_host *host = card->host;
	void *cpu = window_find(&host->shared, bus, length) ?:
			    window_find(&card->memory, bus, length);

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
	void *cpu = window_find(&host->shared, bus, length) ?:
			    window_find(&card->memory, bus, length);

	if (!cpu && host->resolve)
		cpu = host->resolve(host, bus, length);
	return (struct card_span){ host, bus, cpu };
}

/* How many messages early a sender asks for what the receiver's cache holds. */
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

static inline void buffer_init(struct card_buffer *buffer, struct card *card)
{
	buffer->card = card;
	buffer->count = 0;
	buffer->length = 0;
}

/* Appends bytes of this process that need no key. */
static inline void buffer_add_bytes(struct card_buffer *buffer,
				    const void *bytes, __u32 length)
{
	buffer->pieces[buffer->count++] =
		(struct card_piece){ .at.cpu = (void *)bytes,
				     .length = length };
	buffer->length += length;
}

/*
 * Appends a range of a region, if the key, the PD, the bounds and the rights
 * allow it. The range stays valid while the caller holds its lock on @qp.
 */
bool buffer_add_keyed(struct card_buffer *buffer, const struct card_qp *qp,
		      __u32 pd, __u32 key, __u64 address, __u32 length,
		      unsigned int access);

/* Likewise finds the region or window that has a range, whatever its rights. */
struct card_region *region_use(struct card *card, const struct card_qp *qp,
			       __u32 pd, __u32 key, __u64 address,
			       __u64 length);

/* Cuts a copy into moves that are contiguous on both sides. */
struct card_walk {
	struct card_cursor {
		const struct card_buffer *buffer;
		const struct card_piece *piece;
		__u64 offset;
	} to, from;
	__u64 left;
	enum card_fault fault;
};

void walk_start(struct card_walk *walk, const struct card_buffer *to,
		__u32 skip, const struct card_buffer *from, __u64 length);
bool walk_next(struct card_walk *walk, struct card_move *move);

/* Most copies are one move, and need no walk. Returns false if not this one. */
static inline bool single_move(const struct card_buffer *to, __u32 skip,
			       const struct card_buffer *from,
			       struct card_move *move)
{
	const struct card_piece *source = from->pieces, *target = to->pieces;

	if (from->count != 1 || !from->length || source->paged ||
	    target->paged || skip + from->length > target->length)
		return false;
	move->from = source->at;
	move->to.host = target->at.host;
	move->to.bus = target->at.bus + skip;
	move->to.cpu = target->at.cpu ? (char *)target->at.cpu + skip : NULL;
	move->length = from->length;
	return true;
}

/* Gathers the moves that need the host, and keeps all in order. */
struct card_batch {
	struct card_host *host;
	unsigned int count;
	enum card_fault fault;
	bool is_polled; /* for each of its moves */
	/* Words that a scatter or gather list has cut, put together. */
	unsigned int words_used;
	__u64 words[CARD_BATCH];
	struct card_move moves[CARD_BATCH];
};

static inline void batch_start(struct card_batch *batch, struct card *card)
{
	batch->host = card->host;
	batch->count = 0;
	batch->words_used = 0;
	batch->is_polled = false;
	batch->fault = CARD_NO_FAULT;
}

void batch_add(struct card_batch *batch, const struct card_move *move);
enum card_fault batch_finish(struct card_batch *batch);

void batch_add_buffer(struct card_batch *batch, const struct card_buffer *to,
		      __u32 skip, const struct card_buffer *from);

/*
 * WRITEs or READs of one QP whose copies are made together, as one system call.
 * The responder stays locked from the first until they have been made.
 */
struct link_burst {
	struct card_qp *target; /* NULL until one has arrived */
	struct card *card; /* the target's */
	struct card_range_lock *range; /* or NULL */
	/* The responder's, from before the first. */
	__u32 psn;
	struct card_traffic traffic;
	struct card_batch batch;
};

/* Copies all of @from into @to, after the first @skip bytes of that. */
enum card_fault buffer_copy(const struct card_buffer *to, __u32 skip,
			    const struct card_buffer *from);

/* Each fails unless the memory is mapped. None crosses a page. */
bool icm_translate(const struct card *card, __u64 address, __u32 length,
		   __u64 *bus);
const void *icm_at(const struct card *card, __u64 address, __u32 length);
void *ring_bytes(const struct card *card, const struct card_ring *ring,
		 __u64 offset, __u32 length);

static inline __u64 ring_offset(const struct card_ring *ring, __u32 index)
{
	return (__u64)(index & ((1U << ring->log_size) - 1))
	       << ring->log_stride;
}

static inline void *ring_entry(const struct card *card,
			       const struct card_ring *ring, __u32 index)
{
	__u64 offset = ring_offset(ring, index);

	if (likely(ring->shared))
		return (char *)card->host->shared.cpu + ring->shared + offset;
	return ring_bytes(card, ring, offset, 1U << ring->log_stride);
}

/* Whether @index is on an odd lap of the ring. */
static inline bool ring_lap(const struct card_ring *ring, __u32 index)
{
	return index >> ring->log_size & 1;
}

/* A longer entry of a CQ is padded in front. */
static inline void *ring_cqe(const struct card *card,
			     const struct card_ring *ring, __u32 index)
{
	char *entry = ring_entry(card, ring, index);

	return entry ? entry + (1U << ring->log_stride) - CARD_CQE_SIZE : NULL;
}

#endif

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <string.h>

#include <mfhca/hw/cmd.h>
#include <mfhca/hw/ih_context.h>

#include "memory.h"

static __u64 min(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

bool icm_translate(const struct card *card, __u64 address, __u32 length,
		   __u64 *bus)
{
	__u64 page = address >> MFHCA_PAGE_SHIFT;
	__u32 offset = address % MFHCA_PAGE_SIZE;
	__u64 entry;

	if (page >= CARD_ICM_PAGES || offset + length > MFHCA_PAGE_SIZE)
		return false;
	entry = atomic_load_explicit(&card->state->icm[page],
				     memory_order_acquire);
	*bus = entry - 1 + offset;
	return entry;
}

const void *icm_at(const struct card *card, __u64 address, __u32 length)
{
	__u64 bus;

	return icm_translate(card, address, length, &bus) ?
		       bus_readable(card, bus, length) :
		       NULL;
}

static __u64 offset_in_first_page(const struct card_region *region)
{
	return region->start & ((1ULL << region->pages.shift) - 1);
}

/* Returns how many bytes follow @offset in its page, or zero on a fault. */
static __u64 translate(const struct card *card, const struct card_pages *pages,
		       __u64 offset, __u64 *bus)
{
	__u64 page_size = 1ULL << pages->shift;
	const __be64 *mtt = icm_at(
		card, pages->mtt + (offset >> pages->shift) * sizeof(*mtt),
		sizeof(*mtt));
	__u64 entry = mtt ? mfhca_from_be64(*mtt) : 0;

	offset &= page_size - 1;
	*bus = (entry & ~(__u64)(MFHCA_PAGE_SIZE - 1)) + offset;
	return entry & MFHCA_MTT_PRESENT ? page_size - offset : 0;
}

void *ring_bytes(const struct card *card, const struct card_ring *ring,
		 __u64 offset, __u32 length)
{
	const struct card_pages *pages = &ring->pages;
	__u64 bus;

	offset += ring->start;
	if (ring->region != CARD_NO_REGION) {
		const struct card_region *region =
			&card->state->regions[ring->region];

		if (unlikely(!region_is_valid(region) ||
			     region->key != ring->key ||
			     offset + length > region->length))
			return NULL;
		pages = &region->pages;
		if (!pages->contiguous)
			offset += offset_in_first_page(region);
	}
	bus = pages->bus + offset;
	if (!pages->contiguous && translate(card, pages, offset, &bus) < length)
		return NULL;
	/* The region may have been made anew, at another start. */
	if (unlikely(bus % MFHCA_WQE_UNIT))
		return NULL;
	return bus_reach(card, bus, length, ring->card_writes);
}

/* Whether the region is valid, and its revocation would wait for the QP. */
static inline bool has_user(const struct card *card,
			    const struct card_region *region, __u32 index)
{
	const __u32 first = ((1U << REGION_NAME_BITS) - 1)
				    << REGION_NAME_SHIFT |
			    REGION_VALID;
	const __u64 crowded = REGION_VALID | REGION_CROWDED;
	const __u64 users = atomic_load(&region->users);

	/* One comparison serves the first user. */
	if (likely((users & first) ==
		   ((index + 1) << REGION_NAME_SHIFT) + REGION_VALID))
		return true;
	for (unsigned int place = 1; place < REGION_NAMES; place++)
		if (region_user(users, place) == index + 1)
			return users & REGION_VALID;
	/* In this order, as the QP's other side may be joining just now. */
	return set_has(&card->state->crowd, index) &&
	       (atomic_load(&region->users) & crowded) == crowded;
}

/* Records the user before anything else is read, as key_revoke() expects. */
static bool region_enter(struct card *card, struct card_region *region,
			 __u32 index)
{
	while (!has_user(card, region, index)) {
		__u64 users = atomic_load(&region->users),
		      mark = REGION_CROWDED;
		unsigned int place = 0;

		if (!(users & REGION_VALID))
			return false;
		while (place < REGION_NAMES && region_user(users, place) &&
		       region_user(users, place) != index + 1)
			place++;
		if (place < REGION_NAMES)
			mark = (index + 1ULL) << (REGION_NAME_SHIFT +
						  place * REGION_NAME_BITS);
		else
			set_add(&card->state->crowd, index);
		if (mark & ~users)
			atomic_compare_exchange_weak(&region->users, &users,
						     users | mark);
	}
	return true;
}

static inline bool region_covers(const struct card_region *region, __u32 pd,
				 __u32 key, __u64 address, __u64 length)
{
	__u64 offset = address - region->start;

	return region->key == key && region->pd == pd &&
	       address >= region->start && offset <= region->length &&
	       length <= region->length - offset;
}

struct card_region *region_use(struct card *card, const struct card_qp *qp,
			       __u32 pd, __u32 key, __u64 address, __u64 length)
{
	struct card_region *region = card_region(card, key);

	return region_enter(card, region, qp_index(card, qp)) &&
			       region_covers(region, pd, key, address, length) ?
		       region :
		       NULL;
}

static inline void add_piece(struct card_buffer *buffer,
			     const struct card_pages *paged,
			     struct card_span at, __u32 length)
{
	buffer->pieces[buffer->count++] =
		(struct card_piece){ paged, at, length };
	buffer->length += length;
}

static inline void add_range(struct card_buffer *buffer,
			     const struct card_region *region, __u64 address,
			     __u32 length)
{
	__u64 offset = address - region->start;

	if (region->pages.contiguous)
		add_piece(buffer, NULL,
			  bus_span(buffer->card, region->pages.bus + offset,
				   length),
			  length);
	else
		add_piece(
			buffer, &region->pages,
			(struct card_span){
				.bus = offset_in_first_page(region) + offset },
			length);
}

/* The user enters the region too, so either can be revoked alone. */
static OFF_PATH bool add_through_window(struct card_buffer *buffer,
					const struct card_qp *qp,
					const struct card_region *window,
					__u64 address, __u32 length,
					unsigned int access)
{
	const struct card_binding *binding = &window->binding;
	const struct card_region *region;

	if (!is_window(window) || (access & ~binding->access) ||
	    (window->kind == CARD_WINDOW_2 &&
	     binding->qpn != qp->config.number))
		return false;
	address += binding->address - window->start;
	region = region_use(buffer->card, qp, window->pd, binding->key, address,
			    length);
	/* The region's key may have come back with fewer rights. */
	if (!region || access_for_window(access) & ~region->access)
		return false;
	add_range(buffer, region, address, length);
	return true;
}

static bool add_unkeyed(struct card_buffer *buffer, const struct card_qp *qp,
			__u32 key, __u64 bus, __u32 length, unsigned int access)
{
	if (!qp->config.may_use_reserved_key ||
	    key != buffer->card->state->reserved_key ||
	    access > MFHCA_ACCESS_LOCAL_WRITE)
		return false;
	add_piece(buffer, NULL, bus_span(buffer->card, bus, length), length);
	return true;
}

static inline bool add_allowed(struct card_buffer *buffer,
			       const struct card_qp *qp,
			       const struct card_region *region, __u64 address,
			       __u32 length, unsigned int access)
{
	if (unlikely(access & ~region->access))
		return add_through_window(buffer, qp, region, address, length,
					  access);
	add_range(buffer, region, address, length);
	return true;
}

static OFF_PATH bool add_as_newcomer(struct card_buffer *buffer,
				     const struct card_qp *qp, __u32 pd,
				     __u32 key, __u64 address, __u32 length,
				     unsigned int access)
{
	const struct card_region *region =
		region_use(buffer->card, qp, pd, key, address, length);

	if (!region)
		return add_unkeyed(buffer, qp, key, address, length, access);
	return add_allowed(buffer, qp, region, address, length, access);
}

bool buffer_add_keyed(struct card_buffer *buffer, const struct card_qp *qp,
		      __u32 pd, __u32 key, __u64 address, __u32 length,
		      unsigned int access)
{
	const struct card *card = buffer->card;
	const struct card_region *region = card_region(card, key);

	if (unlikely(!has_user(card, region, qp_index(card, qp)) ||
		     !region_covers(region, pd, key, address, length)))
		return add_as_newcomer(buffer, qp, pd, key, address, length,
				       access);
	return add_allowed(buffer, qp, region, address, length, access);
}

/* Returns how many bytes, up to @most, are contiguous at the cursor. */
static __u64 cursor_peek(struct card_cursor *cursor, __u64 most,
			 struct card_span *span)
{
	const struct card *card = cursor->buffer->card;
	const struct card_piece *piece = cursor->piece;
	__u64 bus;

	while (cursor->offset >= piece->length)
		cursor->offset -= piece++->length;
	cursor->piece = piece;
	most = min(most, piece->length - cursor->offset);
	bus = piece->at.bus + cursor->offset;

	if (!piece->paged) {
		span->host = piece->at.host;
		span->bus = bus;
		span->cpu = piece->at.cpu ?
				    (char *)piece->at.cpu + cursor->offset :
				    NULL;
		return most;
	}
	most = min(most, translate(card, piece->paged, bus, &bus));
	*span = bus_span(card, bus, most);
	return most;
}

void walk_start(struct card_walk *walk, const struct card_buffer *to,
		__u32 skip, const struct card_buffer *from, __u64 length)
{
	walk->to = (struct card_cursor){ to, to->pieces, skip };
	walk->from = (struct card_cursor){ from, from->pieces, 0 };
	walk->left = length;
	walk->fault = CARD_NO_FAULT;
}

bool walk_next(struct card_walk *walk, struct card_move *move)
{
	if (!walk->left)
		return false;
	move->length = cursor_peek(&walk->from, walk->left, &move->from);
	if (!move->length) {
		walk->fault = CARD_SOURCE_FAULT;
		return false;
	}
	move->length = cursor_peek(&walk->to, move->length, &move->to);
	if (!move->length) {
		walk->fault = CARD_TARGET_FAULT;
		return false;
	}
	walk->to.offset += move->length;
	walk->from.offset += move->length;
	walk->left -= move->length;
	return true;
}

enum card_fault batch_finish(struct card_batch *batch)
{
	if (batch->count && !batch->fault)
		batch->fault = batch->host->transfer(batch->host, batch->moves,
						     batch->count);
	batch->count = 0;
	return batch->fault;
}

void batch_add(struct card_batch *batch, const struct card_move *move)
{
	if (move->to.cpu && move->from.cpu) {
		if (!batch_finish(batch))
			card_copy(move->to.cpu, move->from.cpu, move->length);
		return;
	}
	batch->moves[batch->count] = *move;
	batch->moves[batch->count++].is_polled = batch->is_polled;
	if (batch->count == CARD_BATCH)
		batch_finish(batch);
}

static __u64 address_of(const struct card_span *span)
{
	return span->cpu ? (unsigned long)span->cpu : span->bus;
}

/*
 * A move may end within a word on one side, because the other side's piece has
 * ended. Returns that end's offset in the word, or else zero.
 */
static __u32 offset_of_cut(const struct card_walk *walk,
			   const struct card_move *move)
{
	const __u64 to = address_of(&move->to) + move->length;
	const __u64 from = address_of(&move->from) + move->length;
	struct card_walk ahead = *walk;
	struct card_move next;

	if ((to | from) % sizeof(__u64) == 0 || !walk_next(&ahead, &next))
		return 0;
	if (address_of(&next.to) == to && to % sizeof(__u64))
		return to % sizeof(__u64);
	return address_of(&next.from) == from ? from % sizeof(__u64) : 0;
}

/* Copies the next @length bytes of @walk through one word of the batch. */
static void add_word(struct card_batch *batch, struct card_walk *walk,
		     __u32 length)
{
	struct card_piece piece = { .length = length };
	const struct card_cursor start = { walk->to.buffer, &piece, 0 };
	struct card_walk in = { start, walk->from, length, CARD_NO_FAULT };
	struct card_walk out = { walk->to, start, length, CARD_NO_FAULT };
	struct card_move move;

	if (batch->words_used == CARD_BATCH) {
		batch_finish(batch);
		batch->words_used = 0;
	}
	piece.at.cpu = &batch->words[batch->words_used++];
	while (walk_next(&in, &move)) {
		/* Reading needs no order with the moves that are waiting. */
		if (move.from.cpu)
			card_copy(move.to.cpu, move.from.cpu, move.length);
		else
			batch_add(batch, &move);
	}
	while (!in.fault && walk_next(&out, &move))
		batch_add(batch, &move);
	walk->from = in.from;
	walk->to = out.to;
	walk->left -= length;
	walk->fault = in.fault ?: out.fault;
}

/* Adds the move that @walk has just given, and the rest of a word that it cuts.
 */
static void add_whole_words(struct card_batch *batch, struct card_walk *walk,
			    struct card_move *move)
{
	const __u32 offset = offset_of_cut(walk, move);
	const __u32 held = min(offset, move->length);

	move->length -= held;
	if (move->length)
		batch_add(batch, move);
	if (!held)
		return;
	walk->to.offset -= held;
	walk->from.offset -= held;
	walk->left += held;
	add_word(batch, walk, min(held + sizeof(__u64) - offset, walk->left));
}

void batch_add_buffer(struct card_batch *batch, const struct card_buffer *to,
		      __u32 skip, const struct card_buffer *from)
{
	struct card_walk walk;
	struct card_move move;

	if (single_move(to, skip, from, &move)) {
		batch_add(batch, &move);
		return;
	}
	walk_start(&walk, to, skip, from, from->length);
	while (!batch->fault && !walk.fault && walk_next(&walk, &move))
		add_whole_words(batch, &walk, &move);
	if (walk.fault)
		batch->fault = batch_finish(batch) ?: walk.fault;
}

enum card_fault buffer_copy(const struct card_buffer *to, __u32 skip,
			    const struct card_buffer *from)
{
	SCRATCH(struct card_batch, batch, 1);

	batch_start(batch, to->card);
	batch_add_buffer(batch, to, skip, from);
	return batch_finish(batch);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Checks keys, and makes lists of the ranges that they name. */
#include "buffer.h"
#include "bus.h"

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

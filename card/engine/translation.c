// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* From an address in ICM, a ring or an MTT's pages, to one on the bus. */
#include <mfhca/hw/cmd.h>

#include "bus.h"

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

__u64 mtt_translate(const struct card *card, const struct card_pages *pages,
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
	if (ring->mr != CARD_NO_MR) {
		const struct card_mr *mr = &card->state->mrs[ring->mr];

		if (unlikely(!mr_is_valid(mr) || mr->key != ring->key ||
			     offset + length > mr->length))
			return NULL;
		pages = &mr->pages;
		if (!pages->contiguous)
			offset += offset_in_first_page(mr);
	}
	bus = pages->bus + offset;
	if (!pages->contiguous &&
	    mtt_translate(card, pages, offset, &bus) < length)
		return NULL;
	/* The MR may have been made anew, at another start. */
	if (unlikely(bus % MFHCA_WQE_UNIT))
		return NULL;
	return bus_reach(card, bus, length, ring->card_writes);
}

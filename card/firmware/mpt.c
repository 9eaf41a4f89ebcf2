// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Opens and closes MRs and MWs, and places rings in MRs and MTTs. */

#include "card/diag/dereg_warning.h"
#include "card/engine/bus.h"
#include "card/engine/keys.h"
#include "icm.h"
#include "mpt.h"
#include "takeover.h"

#define MTTS_PER_PAGE (MFHCA_PAGE_SIZE / sizeof(__be64))

/*
 * Reads the MTT once. If the pages follow each other on the bus, which a
 * process's own memory always does, the engine need not read it again.
 */
static bool scan_mtt(struct card *card, struct card_pages *pages)
{
	__u64 page_size = 1ULL << pages->shift;
	const __be64 *entry = NULL;

	pages->bus = 0;
	pages->contiguous = true;
	for (__u64 i = 0; i < pages->count; i++, entry++) {
		__u64 address = pages->mtt + i * sizeof(*entry);

		if (!i || address % MFHCA_PAGE_SIZE == 0)
			entry = icm_require(card, address, sizeof(*entry),
					    "an MTT entry");
		if (!entry)
			return false;
		if (!i)
			pages->bus = mfhca_from_be64(*entry) & ~(page_size - 1);
		if (mfhca_from_be64(*entry) !=
		    ((pages->bus + i * page_size) | MFHCA_MTT_PRESENT))
			pages->contiguous = false;
	}
	return true;
}

/*
 * In @fields, contiguous marks a physical MR, which has no MTT, and bus is then
 * what to add to its addresses.
 */
static int find_pages(struct card *card, const struct card_mr *fields,
		      struct card_pages *pages)
{
	__u64 last = fields->start + fields->length - 1;
	__u64 count = 0;

	if (fields->length && !pages->contiguous)
		count = (last >> pages->shift) -
			(fields->start >> pages->shift) + 1;
	if ((fields->length && last < fields->start) ||
	    count > CARD_ICM_PAGES * MTTS_PER_PAGE)
		return MFHCA_STATUS_BAD_SEGMENT;
	pages->count = count;
	if (!scan_mtt(card, pages))
		return MFHCA_STATUS_INTERNAL;
	pages->bus += fields->pages.contiguous ?
			      fields->start + fields->pages.bus :
			      fields->start & ((1ULL << pages->shift) - 1);
	return MFHCA_STATUS_OK;
}

/* A fast MR's MTT is only checked to be there, as it is filled later. */
int mr_open(struct card *card, struct card_mr *mr, const struct card_mr *fields)
{
	struct card_pages pages = is_mw(fields) ? (struct card_pages){} :
						  fields->pages;
	int status = MFHCA_STATUS_OK;

	if (mr->live)
		return MFHCA_STATUS_BAD_RES_STATE;
	if (pages.mtt % sizeof(__be64))
		return MFHCA_STATUS_BAD_SEGMENT;
	if (fields->kind == CARD_MR)
		status = find_pages(card, fields, &pages);
	else if (!scan_mtt(card, &pages))
		status = MFHCA_STATUS_INTERNAL;
	if (status != MFHCA_STATUS_OK)
		return status;

	mr->key = fields->key;
	mr->pd = fields->pd;
	mr->client = fields->client;
	mr->kind = fields->kind;
	mr->access = is_mw(fields) ? 0 : fields->access;
	mr->remote_invalidation = fields->remote_invalidation;
	mr->mws = ((mr->mws >> MR_GENERATION_SHIFT) + 1) << MR_GENERATION_SHIFT;
	mr->start = fields->start;
	mr->length = fields->length;
	mr->pages = pages;

	icm_count_refs(card, pages.mtt, pages.count * sizeof(__be64), 1);
	note_used(&card->firmware->mrs_used, mr - card->state->mrs);
	card->firmware->objects++;
	mr->live = true;
	if (mr->kind == CARD_MR)
		atomic_store(&mr->users, MR_VALID);
	return MFHCA_STATUS_OK;
}

/* Only a search can tell an MW from a count that a dead process left. */
static bool has_mws(struct card *card, const struct card_mr *mr)
{
	if (!(__u32)mr->mws || !mr_is_valid(mr))
		return false;
	for (__u32 i = 0; i < card->firmware->mrs_used; i++) {
		const struct card_mr *mw = &card->state->mrs[i];

		if (mr_is_valid(mw) && is_mw(mw) && mw->binding.key == mr->key)
			return true;
	}
	return false;
}

/* Takes an MR or MW from the engine, once no copy is using it. */
int mr_close(struct card *card, struct card_mr *mr)
{
	int status = MFHCA_STATUS_OK;

	if (!mr->live)
		return MFHCA_STATUS_BAD_RES_STATE;
	if (!lock_claim(&mr->lock, holder_id(card)))
		return await_holder(card, mr->client);
	if (has_mws(card, mr))
		status = MFHCA_STATUS_REGION_BOUND;
	else if (!key_revoke(card, mr, holder_is_stuck))
		status = CARD_AGAIN;
	else
		mr->live = false;
	lock_release(&mr->lock);
	if (status != MFHCA_STATUS_OK)
		return status;

	warn_of_posted_wqes(card, mr);
	icm_count_refs(card, mr->pages.mtt, mr->pages.count * sizeof(__be64),
		       -1);
	card->firmware->objects--;
	return MFHCA_STATUS_OK;
}

/* Puts a ring, whose size and stride are set, @start bytes into its own MTT. */
bool ring_map(struct card *card, struct card_ring *ring, __u64 mtt,
	      unsigned int page_shift, __u32 start)
{
	const struct card_dma_mapping *shared = &card->host->shared;
	__u64 end = start + (1ULL << (ring->log_size + ring->log_stride));

	ring->mr = CARD_NO_MR;
	ring->start = start;
	ring->pages = (struct card_pages){
		.mtt = mtt,
		.count = ((end - 1) >> page_shift) + 1,
		.shift = page_shift,
	};
	if (mtt % sizeof(__be64) || start % (1U << ring->log_stride) ||
	    !scan_mtt(card, &ring->pages))
		return false;
	ring->last = (1U << ring->log_size) - 1;
	ring->shared =
		ring->pages.contiguous &&
				dma_mapping_find(shared, ring->pages.bus, end) ?
			ring->pages.bus + start - shared->bus :
			0;
	return true;
}

/* The ring's size and stride are set. Its end is checked at each use. */
bool ring_place(struct card *card, struct card_ring *ring, __u32 pd, __u32 key,
		__u64 address, unsigned int access)
{
	const struct card_mr *mr = card_mr(card, key);

	if (!mr_is_valid(mr) || mr->kind != CARD_MR || mr->key != key ||
	    mr->pd != pd || (access & ~mr->access) ||
	    address - mr->start > ~0U || address % (1U << ring->log_stride) ||
	    mr->start % MFHCA_PAGE_SIZE != mr->pages.bus % MFHCA_PAGE_SIZE)
		return false;
	ring->mr = mr - card->state->mrs;
	ring->key = key;
	ring->card_writes = access & MFHCA_ACCESS_LOCAL_WRITE;
	ring->start = address - mr->start;
	return true;
}

bool ring_fits(const struct card *card, const struct card_ring *ring)
{
	return ring_entry(card, ring, 0) && ring_entry(card, ring, ~0U);
}

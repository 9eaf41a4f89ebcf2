// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Memory regions come and go, and rings are placed in them. */
#include <mfhca/hw/ih_context.h>

#include "firmware.h"

#define MTTS_PER_PAGE (MFHCA_PAGE_SIZE / sizeof(__be64))

/*
 * Reads the MTT once. If the pages follow each other on the bus, which a
 * process's own memory always does, the engine need not read it again.
 */
static bool scan_mtt(struct card *card, struct card_region *region)
{
	__u64 page_size = 1ULL << region->page_shift;
	const __be64 *entry = NULL;
	__u64 first = 0;

	region->contiguous = true;
	for (__u64 i = 0; i < region->pages; i++, entry++) {
		__u64 address = region->mtt + i * sizeof(*entry);

		if (!i || address % MFHCA_PAGE_SIZE == 0)
			entry = icm_require(card, address, sizeof(*entry),
					    "an MTT entry");
		if (!entry)
			return false;
		if (!i)
			first = mfhca_from_be64(*entry) & ~(page_size - 1);
		if (mfhca_from_be64(*entry) !=
		    ((first + i * page_size) | MFHCA_MTT_PRESENT))
			region->contiguous = false;
	}
	region->bus = first + (region->start & (page_size - 1));
	return true;
}

/* In @fields, contiguous marks a physical region, which has no MTT. */
int region_open(struct card *card, struct card_region *region,
		const struct card_region *fields)
{
	__u64 first_page = fields->start >> fields->page_shift;
	__u64 last = fields->start + fields->length - 1;
	__u64 pages = 0;

	if (region->users != REGION_INVALID || region->leaving_users)
		return MFHCA_STATUS_BAD_RES_STATE;
	if (fields->length && !fields->contiguous)
		pages = (last >> fields->page_shift) - first_page + 1;
	if ((fields->length && last < fields->start) ||
	    pages > CARD_ICM_PAGES * MTTS_PER_PAGE ||
	    fields->mtt % sizeof(__be64))
		return MFHCA_STATUS_BAD_SEGMENT;

	region->key = fields->key;
	region->pd = fields->pd;
	region->access = fields->access;
	region->page_shift = fields->page_shift;
	region->start = fields->start;
	region->length = fields->length;
	region->mtt = fields->mtt;
	region->pages = pages;
	if (!scan_mtt(card, region))
		return MFHCA_STATUS_INTERNAL;
	if (fields->contiguous)
		region->bus = fields->start;

	icm_count_holders(card, region->mtt, pages * sizeof(__be64), 1);
	note_used(&card->firmware->regions_used, region - card->state->regions);
	card->firmware->objects++;
	atomic_store(&region->users, REGION_UNUSED);
	return MFHCA_STATUS_OK;
}

static bool uses_pd(struct card *card, const struct card_qp *qp, __u32 pd)
{
	return qp->config.pd == pd ||
	       (qp->config.has_srq && card_srq(card, qp->config.srq)->pd == pd);
}

/* Step 2n waits for QP n's send side, and step 2n + 1 for its receive side. */
static bool wait_out(struct card *card, __u32 step)
{
	struct card_qp *qp = &card->state->qps[step / 2];
	struct card_lock *lock = step % 2 ? &qp->responder.lock :
					    &qp->requester.lock;
	bool landed;

	if (!lock_claim(lock, card->host->id))
		return false;
	landed = step % 2 == 0 || staging_settle(card, qp, true) == CARD_ACK;
	lock_release(lock);
	return landed;
}

/*
 * Invalidates a region, then waits for the copies that are still using it.
 * Each runs under a lock of a QP that has signed in with region_enter(), so
 * having held those locks once is enough. Call again until it returns true.
 */
bool region_leave(struct card *card, struct card_region *region)
{
	__u32 end = 2 * CARD_QUEUES;

	if (!region->leaving_users) {
		region->leaving_users =
			atomic_exchange(&region->users, REGION_INVALID);
		region->leaving_step =
			region->leaving_users >= REGION_ONE_USER ?
				2 * (region->leaving_users - REGION_ONE_USER) :
				0;
	}
	if (region->leaving_users == REGION_UNUSED)
		end = 0;
	else if (region->leaving_users >= REGION_ONE_USER)
		end = 2 * (region->leaving_users - REGION_ONE_USER + 1);

	while (region->leaving_step < end) {
		__u32 index = set_next(&card->firmware->live_qps,
				       region->leaving_step / 2);
		const struct card_qp *qp = &card->state->qps[index];

		if (index != region->leaving_step / 2) {
			region->leaving_step = 2 * index;
			continue;
		}
		if (uses_pd(card, qp, region->pd) &&
		    !wait_out(card, region->leaving_step))
			return false;
		region->leaving_step++;
	}

	region->leaving_users = 0;
	icm_count_holders(card, region->mtt, region->pages * sizeof(__be64),
			  -1);
	card->firmware->objects--;
	return true;
}

/* The ring's size and stride are set. Its end is checked at each use. */
bool ring_place(struct card *card, struct card_ring *ring, __u32 pd, __u32 key,
		__u64 address, unsigned int access)
{
	__u32 index = mfhca_key_to_index(key) & card->state->region_mask;
	const struct card_region *region = &card->state->regions[index];

	if (region->users == REGION_INVALID || region->key != key ||
	    region->pd != pd || (access & ~region->access) ||
	    address - region->start > ~0U ||
	    address % (1U << ring->log_stride) ||
	    region->start % MFHCA_PAGE_SIZE != region->bus % MFHCA_PAGE_SIZE)
		return false;
	ring->region = index;
	ring->key = key;
	ring->card_writes = access & MFHCA_ACCESS_LOCAL_WRITE;
	ring->start = address - region->start;
	return true;
}

bool ring_fits(const struct card *card, const struct card_ring *ring)
{
	return ring_entry(card, ring, 0) && ring_entry(card, ring, ~0U);
}

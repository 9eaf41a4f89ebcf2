// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Chooses the callers of the allocator that get shareable blocks. A block costs
 * system calls, and its pages cost more to fault in. So a caller whose blocks
 * go unregistered soon gets the C library's instead, except for a trial at ever
 * longer intervals.
 */
#include "memory.h"

#define SITES 509
/* Without a registration, a site may free this many blocks, */
#define MOST_WASTED 3
/* or allocate this much, as a pool does before it registers any. */
#define MOST_UNUSED	  1024
#define MOST_UNUSED_BYTES (256UL << 20)
#define FIRST_TRIAL	  256

/* Since its last registration. */
static struct call_site {
	unsigned int wasted;
	unsigned int unused;
	size_t unused_bytes;
	_Atomic unsigned long refused;
} sites[SITES];

/* It needs no lock, as a stale count costs only time. */
struct call_site *site_for_block(const void *caller, size_t size)
{
	struct call_site *site = &sites[(uintptr_t)caller % SITES];

	if (site->wasted >= MOST_WASTED || site->unused >= MOST_UNUSED ||
	    site->unused_bytes >= MOST_UNUSED_BYTES) {
		const unsigned long refused = site->refused + 1;

		/* A locked increment would slow every allocation here. */
		atomic_store_explicit(&site->refused, refused,
				      memory_order_relaxed);
		if (refused < FIRST_TRIAL || refused & (refused - 1))
			return NULL;
	}
	site->unused++;
	site->unused_bytes += size;
	return site;
}

void site_note_registration(struct call_site *site)
{
	*site = (struct call_site){};
}

void site_note_waste(struct call_site *site)
{
	site->wasted++;
}

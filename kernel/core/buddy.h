/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A buddy allocator of 2^max_order units, lowest address first. */
#ifndef MFHCA_CORE_BUDDY_H
#define MFHCA_CORE_BUDDY_H

#include <linux/spinlock.h>
#include <linux/types.h>

#define MFHCA_BUDDY_ORDERS 31

struct mfhca_buddy {
	unsigned int max_order;
	spinlock_t lock; /* for all below */
	/*
	 * A bit for each free block, as a binary heap: the whole range is node
	 * 1, and the halves of node n are 2n and 2n + 1.
	 */
	unsigned long *free;
	u32 free_blocks[MFHCA_BUDDY_ORDERS];
	u32 search_from[MFHCA_BUDDY_ORDERS]; /* no earlier node is free */
};

int mfhca_buddy_init(struct mfhca_buddy *buddy, unsigned int max_order);
void mfhca_buddy_cleanup(struct mfhca_buddy *buddy);
int mfhca_buddy_alloc(struct mfhca_buddy *buddy, unsigned int order,
		      u32 *first);
void mfhca_buddy_free(struct mfhca_buddy *buddy, unsigned int order, u32 first);
u32 mfhca_buddy_used(struct mfhca_buddy *buddy);

#endif

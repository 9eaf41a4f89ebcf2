// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/bitmap.h>
#include <linux/slab.h>

#include "core/buddy.h"

/* The first node of @order, which is also how many there are. */
static u32 level_start(const struct mfhca_buddy *buddy, unsigned int order)
{
	return 1U << (buddy->max_order - order);
}

static void add_block(struct mfhca_buddy *buddy, unsigned int order, u32 node)
{
	__set_bit(node, buddy->free);
	if (!buddy->free_blocks[order]++ || node < buddy->search_from[order])
		buddy->search_from[order] = node;
}

static void take_block(struct mfhca_buddy *buddy, unsigned int order, u32 node)
{
	__clear_bit(node, buddy->free);
	buddy->free_blocks[order]--;
}

int mfhca_buddy_init(struct mfhca_buddy *buddy, unsigned int max_order)
{
	if (max_order >= MFHCA_BUDDY_ORDERS)
		return -EINVAL;

	*buddy = (struct mfhca_buddy){
		.max_order = max_order,
		.free = kvcalloc(BITS_TO_LONGS(2UL << max_order), sizeof(long),
				 GFP_KERNEL),
	};
	if (!buddy->free)
		return -ENOMEM;
	spin_lock_init(&buddy->lock);
	add_block(buddy, max_order, 1);
	return 0;
}

void mfhca_buddy_cleanup(struct mfhca_buddy *buddy)
{
	WARN_ON(!buddy->free_blocks[buddy->max_order]);
	kvfree(buddy->free);
}

int mfhca_buddy_alloc(struct mfhca_buddy *buddy, unsigned int order, u32 *first)
{
	unsigned int found = order;
	u32 node;

	spin_lock(&buddy->lock);
	while (found <= buddy->max_order && !buddy->free_blocks[found])
		found++;
	if (found > buddy->max_order) {
		spin_unlock(&buddy->lock);
		return -ENOMEM;
	}

	node = find_next_bit(buddy->free, 2 * level_start(buddy, found),
			     buddy->search_from[found]);
	buddy->search_from[found] = node;
	take_block(buddy, found, node);
	while (found > order) {
		node *= 2;
		add_block(buddy, --found, node + 1);
	}
	spin_unlock(&buddy->lock);

	*first = (node - level_start(buddy, order)) << order;
	return 0;
}

static bool lies_in_free_block(const struct mfhca_buddy *buddy, u32 node)
{
	while (node && !test_bit(node, buddy->free))
		node /= 2;
	return node;
}

void mfhca_buddy_free(struct mfhca_buddy *buddy, unsigned int order, u32 first)
{
	u32 node;

	if (WARN_ON(order > buddy->max_order || first >> buddy->max_order ||
		    !IS_ALIGNED(first, 1U << order)))
		return;
	node = level_start(buddy, order) + (first >> order);

	spin_lock(&buddy->lock);
	if (!WARN_ON(lies_in_free_block(buddy, node))) {
		/* The root's sibling is node 0, which is never free. */
		for (; test_bit(node ^ 1, buddy->free); node /= 2)
			take_block(buddy, order++, node ^ 1);
		add_block(buddy, order, node);
	}
	spin_unlock(&buddy->lock);
}

u32 mfhca_buddy_used(struct mfhca_buddy *buddy)
{
	u32 used = 1U << buddy->max_order;
	unsigned int order;

	spin_lock(&buddy->lock);
	for (order = 0; order <= buddy->max_order; order++)
		used -= buddy->free_blocks[order] << order;
	spin_unlock(&buddy->lock);
	return used;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Linux's xarray, as a hash table of runs of indexes. */
#include <linux/slab.h>
#include <linux/xarray.h>

/* With so many to a node, the largest table of a card makes no chains. */
#define SLOTS 64

struct xa_node {
	struct xa_node *next;
	unsigned long run; /* its first index, divided by SLOTS */
	u64 taken; /* a bit for each slot */
	void *entries[SLOTS]; /* NULL while free, or only reserved */
};

/* The link that points to @index's node, or the one that ends its chain. */
static struct xa_node **find_link(struct xarray *xa, unsigned long index)
{
	struct xa_node **link = &xa->buckets[index / SLOTS % XA_BUCKETS];

	while (*link && (*link)->run != index / SLOTS)
		link = &(*link)->next;
	return link;
}

static bool is_taken(const struct xa_node *node, unsigned long index)
{
	return node && node->taken & BIT_ULL(index % SLOTS);
}

void xa_init_flags(struct xarray *xa, gfp_t flags)
{
	memset(xa, 0, sizeof(*xa));
	spin_lock_init(&xa->xa_lock);
}

void *xa_load(struct xarray *xa, unsigned long index)
{
	struct xa_node *node = *find_link(xa, index);

	return node ? node->entries[index % SLOTS] : NULL;
}

int xa_insert_irq(struct xarray *xa, unsigned long index, void *entry,
		  gfp_t gfp)
{
	struct xa_node **link;
	int err = 0;

	xa_lock_irq(xa);
	link = find_link(xa, index);
	if (!*link)
		*link = kzalloc(sizeof(**link), gfp);
	if (!*link) {
		err = -ENOMEM;
	} else if (is_taken(*link, index)) {
		err = -EBUSY;
	} else {
		(*link)->run = index / SLOTS;
		(*link)->taken |= BIT_ULL(index % SLOTS);
		(*link)->entries[index % SLOTS] = entry;
		xa->count++;
	}
	xa_unlock_irq(xa);
	return err;
}

void *xa_store_irq(struct xarray *xa, unsigned long index, void *entry,
		   gfp_t gfp)
{
	struct xa_node *node;
	void *old = NULL;

	xa_lock_irq(xa);
	node = *find_link(xa, index);
	if (!WARN_ON(!is_taken(node, index))) {
		old = node->entries[index % SLOTS];
		node->entries[index % SLOTS] = entry;
	}
	xa_unlock_irq(xa);
	return old;
}

static void *erase(struct xarray *xa, unsigned long index)
{
	struct xa_node **link = find_link(xa, index), *node = *link;
	void *old;

	if (!is_taken(node, index))
		return NULL;
	old = node->entries[index % SLOTS];
	node->entries[index % SLOTS] = NULL;
	node->taken &= ~BIT_ULL(index % SLOTS);
	xa->count--;
	if (!node->taken) {
		*link = node->next;
		kfree(node);
	}
	return old;
}

void *xa_erase_irq(struct xarray *xa, unsigned long index)
{
	void *old;

	xa_lock_irq(xa);
	old = erase(xa, index);
	xa_unlock_irq(xa);
	return old;
}

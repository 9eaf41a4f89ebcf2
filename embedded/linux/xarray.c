// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/slab.h>
#include <linux/xarray.h>

struct xa_node {
	struct xa_node *next;
	unsigned long index;
	void *entry; /* NULL while only reserved */
};

/* The link that points to @index's node, or the one that ends its chain. */
static struct xa_node **find_link(struct xarray *xa, unsigned long index)
{
	struct xa_node **link = &xa->buckets[index % XA_BUCKETS];

	while (*link && (*link)->index != index)
		link = &(*link)->next;
	return link;
}

void xa_init_flags(struct xarray *xa, gfp_t flags)
{
	memset(xa, 0, sizeof(*xa));
	spin_lock_init(&xa->xa_lock);
}

void *xa_load(struct xarray *xa, unsigned long index)
{
	struct xa_node *node = *find_link(xa, index);

	return node ? node->entry : NULL;
}

int xa_insert_irq(struct xarray *xa, unsigned long index, void *entry,
		  gfp_t gfp)
{
	struct xa_node **link;
	int err = 0;

	xa_lock_irq(xa);
	link = find_link(xa, index);
	if (*link) {
		err = -EBUSY;
	} else {
		*link = kzalloc(sizeof(**link), gfp);
		if (*link) {
			(*link)->index = index;
			(*link)->entry = entry;
			xa->count++;
		} else {
			err = -ENOMEM;
		}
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
	if (!WARN_ON(!node)) {
		old = node->entry;
		node->entry = entry;
	}
	xa_unlock_irq(xa);
	return old;
}

static void *erase(struct xarray *xa, unsigned long index)
{
	struct xa_node **link = find_link(xa, index), *node = *link;
	void *old;

	if (!node)
		return NULL;
	old = node->entry;
	*link = node->next;
	xa->count--;
	kfree(node);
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

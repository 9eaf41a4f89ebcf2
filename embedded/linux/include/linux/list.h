/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Circular, doubly linked lists. */
#ifndef MFHCA_LINUX_LIST_H
#define MFHCA_LINUX_LIST_H

#include <linux/kernel.h>

struct list_head {
	struct list_head *next, *prev;
};

static inline void INIT_LIST_HEAD(struct list_head *ring)
{
	ring->next = ring->prev = ring;
}

static inline void list_add_tail(struct list_head *node,
				 struct list_head *before)
{
	*node = (struct list_head){ .next = before, .prev = before->prev };
	node->prev->next = before->prev = node;
}

static inline void list_del(struct list_head *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
}

static inline bool list_empty(const struct list_head *ring)
{
	return ring->next == ring;
}

#define list_walk(item, ring, member, way)                            \
	for (item = container_of((ring)->way, typeof(*item), member); \
	     &item->member != (ring);                                 \
	     item = container_of(item->member.way, typeof(*item), member))
#define list_for_each_entry(item, ring, member) \
	list_walk(item, ring, member, next)
#define list_for_each_entry_reverse(item, ring, member) \
	list_walk(item, ring, member, prev)

#endif

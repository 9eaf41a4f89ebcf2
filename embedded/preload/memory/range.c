// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Trees of address ranges, and the records that hold them. The trees are
 * treaps, with a hash of a node's address as its priority.
 */
#include <string.h>
#include <sys/mman.h>

#include "memory.h"

/* 2^64 divided by the golden ratio, which spreads addresses evenly. */
#define HASH_FACTOR 0x9e3779b97f4a7c15ULL
#define SLAB_SIZE   (512UL * RECORD_SIZE)

static __u64 priority(const struct range *range)
{
	const __u64 hash = (uintptr_t)range * HASH_FACTOR;

	return (hash ^ hash >> 32) * HASH_FACTOR;
}

static bool precedes(const struct range *a, const struct range *b)
{
	return a->start != b->start ? a->start < b->start : a < b;
}

static struct range *measure(struct range *tree)
{
	tree->reach = tree->end;
	if (tree->left && tree->left->reach > tree->reach)
		tree->reach = tree->left->reach;
	if (tree->right && tree->right->reach > tree->reach)
		tree->reach = tree->right->reach;
	return tree;
}

/* NOLINTBEGIN(misc-no-recursion): the depth is logarithmic. */
static void divide(struct range *tree, const struct range *pivot,
		   struct range **before, struct range **after)
{
	if (!tree) {
		*before = *after = NULL;
	} else if (precedes(tree, pivot)) {
		divide(tree->right, pivot, &tree->right, after);
		*before = measure(tree);
	} else {
		divide(tree->left, pivot, before, &tree->left);
		*after = measure(tree);
	}
}

static struct range *join(struct range *before, struct range *after)
{
	if (!before || !after)
		return before ?: after;
	if (priority(before) > priority(after)) {
		before->right = join(before->right, after);
		return measure(before);
	}
	after->left = join(before, after->left);
	return measure(after);
}

void range_insert(struct range **tree, struct range *range)
{
	struct range *top = *tree;

	if (!top || priority(range) > priority(top)) {
		divide(top, range, &range->left, &range->right);
		top = range;
	} else {
		range_insert(precedes(range, top) ? &top->left : &top->right,
			     range);
	}
	*tree = measure(top);
}

void range_remove(struct range **tree, struct range *range)
{
	struct range *top = *tree;

	if (top == range) {
		*tree = join(top->left, top->right);
		return;
	}
	range_remove(precedes(range, top) ? &top->left : &top->right, range);
	measure(top);
}

/* Puts the tree's overlapping ranges in front of @list. */
static struct range *gather(struct range *tree, uintptr_t start, uintptr_t end,
			    struct range *list)
{
	for (; tree && tree->reach > start; tree = tree->left) {
		if (tree->start >= end)
			continue;
		list = gather(tree->right, start, end, list);
		if (tree->end > start) {
			tree->next_found = list;
			list = tree;
		}
	}
	return list;
}

/* NOLINTEND(misc-no-recursion) */

struct range *range_find(struct range *tree, uintptr_t start, uintptr_t end)
{
	return start < end ? gather(tree, start, end, NULL) : NULL;
}

struct range *range_find_one(struct range *tree, uintptr_t start, uintptr_t end)
{
	while (tree && (tree->start >= end || tree->end <= start))
		tree = tree->left && tree->left->reach > start ? tree->left :
								 tree->right;
	return start < end ? tree : NULL;
}

static void *free_records;

/*
 * Linux would choose a hole among the program's mappings, which the program may
 * unmap along with them, even in the call that needs the room.
 */
uintptr_t map_remote(size_t length, int protection)
{
	static _Atomic __u64 used;
	/* The library's own address is random. */
	const __u64 next =
		(uintptr_t)&used + atomic_fetch_add(&used, page_up(length));
	const long start = syscall(
		SYS_mmap, page_down(REMOTE_LOWEST + next % REMOTE_RANGE),
		length, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
		-1, 0L);

	return start == -1 ? 0 : start;
}

void *record_alloc(void)
{
	/* Most programs need no other. */
	static char first_slab[SLAB_SIZE] __attribute__((aligned(8)));
	static char *slab = first_slab, *slab_end = first_slab + SLAB_SIZE;
	void *record = free_records;

	if (record) {
		free_records = *(void **)record;
		return memset(record, 0, RECORD_SIZE);
	}
	if (slab == slab_end) {
		slab = (char *)map_remote(SLAB_SIZE, READ_WRITE);
		slab_end = slab ? slab + SLAB_SIZE : NULL;
	}
	record = slab;
	if (slab)
		slab += RECORD_SIZE;
	return record;
}

void record_free(void *record)
{
	if (!record)
		return;
	*(void **)record = free_records;
	free_records = record;
}

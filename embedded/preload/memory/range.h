/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Trees of address ranges that may overlap. They never call malloc(), as they
 * are used from inside allocators.
 */
#ifndef MFHCA_EMBEDDED_PRELOAD_MEMORY_RANGE_H
#define MFHCA_EMBEDDED_PRELOAD_MEMORY_RANGE_H

#include <stddef.h>
#include <stdint.h>

struct range {
	uintptr_t start, end; /* fixed while it is in a tree */
	uintptr_t reach; /* the greatest end in its subtree */
	struct range *left, *right;
	struct range *next_found;
};

void range_insert(struct range **tree, struct range *range);
void range_remove(struct range **tree, struct range *range);
/* Lists the ranges that overlap, by start. The next search spoils the list. */
struct range *range_find(struct range *tree, uintptr_t start, uintptr_t end);
/* Any one range that overlaps, or NULL. */
struct range *range_find_one(struct range *tree, uintptr_t start,
			     uintptr_t end);

/* For a @record whose first member is its range. The body may free it. */
#define for_each_found(record, list)                                      \
	for (typeof(record) following = (record = (void *)(list), NULL);  \
	     record && (following = (void *)record->range.next_found, 1); \
	     record = following)

#define RECORD_SIZE 160

/* Gives RECORD_SIZE zeroed bytes, or NULL. */
void *record_alloc(void);
void record_free(void *record);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Hands out the fabric's shared memory in blocks of 2^n pages. */
#ifndef MFHCA_EMBEDDED_FABRIC_ARENA_H
#define MFHCA_EMBEDDED_FABRIC_ARENA_H

#include <pthread.h>
#include <stddef.h>

#define ARENA_ORDERS 24

struct arena {
	pthread_mutex_t mutex;
	char *base;
	size_t size;
	size_t top; /* nothing above has been handed out yet */
	size_t in_use;
	/* Outside the blocks, which must stay untouched to cost nothing. */
	struct arena_stack {
		size_t *offsets;
		size_t count;
		size_t room;
	} free[ARENA_ORDERS];
};

/* The first @reserved bytes are never handed out. */
void arena_init(struct arena *arena, void *base, size_t size, size_t reserved);
void arena_destroy(struct arena *arena);
void *arena_alloc(struct arena *arena, size_t size);
void arena_free(struct arena *arena, void *memory, size_t size);

#endif

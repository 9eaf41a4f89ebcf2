// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The allocator of the fabric's shared memory. Free blocks are never merged:
 * their pages go back to the system, so all that a block of the wrong size
 * wastes is address space.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arena.h"

static unsigned int order_of(size_t size)
{
	unsigned int order = 0;

	while (order < ARENA_ORDERS && (size_t)getpagesize() << order < size)
		order++;
	return order;
}

static size_t size_of(unsigned int order)
{
	return (size_t)getpagesize() << order;
}

/* If the stack cannot grow, only address space is lost. */
static void push(struct arena_stack *stack, size_t offset)
{
	if (stack->count == stack->room) {
		size_t room = stack->room ? 2 * stack->room : 16;
		size_t *offsets =
			reallocarray(stack->offsets, room, sizeof(*offsets));

		if (!offsets)
			return;
		stack->offsets = offsets;
		stack->room = room;
	}
	stack->offsets[stack->count++] = offset;
}

void arena_init(struct arena *arena, void *base, size_t size, size_t reserved)
{
	*arena = (struct arena){
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.base = base,
		.size = size,
		.top = (reserved + size_of(0) - 1) & ~(size_of(0) - 1),
	};
}

void arena_destroy(struct arena *arena)
{
	for (unsigned int order = 0; order < ARENA_ORDERS; order++)
		free(arena->free[order].offsets);
}

/* Returns an offset, or zero. */
static size_t take(struct arena *arena, unsigned int order)
{
	size_t size = size_of(order);
	size_t start = (arena->top + size - 1) & ~(size - 1);
	unsigned int larger = order;

	if (!arena->free[order].count && start + size <= arena->size) {
		/* What alignment skips is a run of growing blocks. */
		for (; arena->top < start;
		     arena->top += arena->top & -arena->top)
			push(&arena->free[order_of(arena->top & -arena->top)],
			     arena->top);
		arena->top += size;
		return start;
	}

	while (larger < ARENA_ORDERS && !arena->free[larger].count)
		larger++;
	if (larger == ARENA_ORDERS)
		return 0;
	start = arena->free[larger].offsets[--arena->free[larger].count];
	while (larger-- > order)
		push(&arena->free[larger], start + size_of(larger));
	return start;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	unsigned int order = order_of(size);
	size_t offset;

	if (order == ARENA_ORDERS)
		return NULL;
	pthread_mutex_lock(&arena->mutex);
	offset = take(arena, order);
	if (offset)
		arena->in_use += size_of(order);
	pthread_mutex_unlock(&arena->mutex);
	return offset ? arena->base + offset : NULL;
}

void arena_free(struct arena *arena, void *memory, size_t size)
{
	unsigned int order = order_of(size);

	if (madvise(memory, size_of(order), MADV_REMOVE))
		memset(memory, 0, size_of(order));
	pthread_mutex_lock(&arena->mutex);
	push(&arena->free[order], (char *)memory - arena->base);
	arena->in_use -= size_of(order);
	pthread_mutex_unlock(&arena->mutex);
}

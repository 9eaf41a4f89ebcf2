// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The C library's heaps. Its allocator unmaps pages by calls that no hook sees.
 * A chunk that has a mapping of its own says so in its header, and so its pages
 * can be kept. That a heap has shrunk shows only afterwards.
 *
 * This reads what lies in front of a chunk, and at the start of a thread's
 * heap.
 */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "memory.h"

struct chunk {
	size_t offset; /* into its mapping, if it has its own */
	size_t size; /* with the flags below */
};

#define CHUNK_IS_MAPPED	   2
#define CHUNK_IS_OF_THREAD 4
#define CHUNK_FLAGS	   7

/* The alignment and the limit of a thread's heap, unless it has huge pages. */
#define THREAD_HEAP_SIZE (8UL * sizeof(long) << 20)

struct thread_heap {
	void *arena;
	struct thread_heap
		*previous; /* NULL for the one that is never unmapped */
	size_t size;
};

extern char *program_break __asm__("__curbrk");

/* The end of the highest pin that there has been below the break. */
static _Atomic uintptr_t pinned_break;

static struct chunk *chunk_of(void *memory)
{
	return (struct chunk *)memory - 1;
}

static uintptr_t end_of_main_heap(void)
{
	return page_up(
		(uintptr_t)__atomic_load_n(&program_break, __ATOMIC_RELAXED));
}

void heap_note_pin(uintptr_t end)
{
	if (end <= end_of_main_heap() && end > pinned_break)
		pinned_break = end;
}

void heap_check_break(void)
{
	const __u64 age = pins_made;
	const uintptr_t end = end_of_main_heap();

	if (end >= pinned_break)
		return;
	lock_memory();
	lose_pages(end, pinned_break, PRIVATE_PAGES, age);
	if (end_of_main_heap() < pinned_break)
		pinned_break = end_of_main_heap();
	unlock_memory();
}

static bool has_pins(uintptr_t start, uintptr_t end)
{
	bool found;

	lock_memory();
	collect_released_pins();
	found = range_find_one(pieces, start, end);
	unlock_memory();
	return found;
}

static uintptr_t start_of_mapping(const struct chunk *chunk)
{
	return (uintptr_t)chunk - chunk->offset;
}

static uintptr_t end_of_mapping(const struct chunk *chunk)
{
	return (uintptr_t)chunk + (chunk->size & ~CHUNK_FLAGS);
}

static void keep_chunk(struct chunk *chunk)
{
	const struct chunk header = *chunk;
	const uintptr_t page = page_down((uintptr_t)chunk);
	const bool loses_header = has_pins(page, page + 1);

	lock_memory();
	keep_pages(start_of_mapping(chunk), end_of_mapping(chunk),
		   PRIVATE_PAGES);
	unlock_memory();
	if (!loses_header)
		return;
	/*
	 * free() is about to read the header. A fault in the old mapping could
	 * wait for ever on a userfaultfd handler.
	 */
	map_private(page, getpagesize(), READ_WRITE);
	*chunk = header;
}

/* What a call may shrink: a thread's heap, and if that goes, the one before. */
struct heap_extent {
	const struct thread_heap *heap;
	size_t size;
	const struct thread_heap *previous;
};

static struct heap_extent measure_heap(const struct chunk *chunk)
{
	static int has_huge_pages = -1;
	const struct thread_heap *heap =
		(void *)((uintptr_t)chunk & -THREAD_HEAP_SIZE);

	if (has_huge_pages < 0)
		has_huge_pages = !!strstr(getenv("GLIBC_TUNABLES") ?: "",
					  "malloc.hugetlb=");
	if (!(chunk->size & CHUNK_IS_OF_THREAD) || has_huge_pages)
		return (struct heap_extent){};
	return (struct heap_extent){ heap, heap->size, heap->previous };
}

/* For a heap that may be gone. Returns its size, or zero. */
static size_t read_size(const struct thread_heap *heap)
{
	unsigned char is_resident;

	return mincore((void *)heap, 1, &is_resident) ? 0 : heap->size;
}

static void lose_heap(uintptr_t start, uintptr_t end, __u64 age)
{
	lock_memory();
	lose_pages(start, end, PRIVATE_PAGES, age);
	unlock_memory();
}

static void check_heap(struct heap_extent extent)
{
	const uintptr_t start = (uintptr_t)extent.heap;
	const __u64 age = pins_made;
	const int saved_errno = errno;
	size_t size;

	heap_check_break();
	if (!extent.heap)
		return;
	size = extent.previous ? read_size(extent.heap) : extent.heap->size;
	if (size < extent.size)
		lose_heap(start + size, start + extent.size, age);
	if (!size && extent.previous)
		lose_heap((uintptr_t)extent.previous +
				  read_size(extent.previous),
			  (uintptr_t)extent.previous + THREAD_HEAP_SIZE, age);
	errno = saved_errno;
}

void heap_free(void *memory)
{
	struct chunk *chunk = chunk_of(memory);
	struct heap_extent extent = {};

	if (chunk->size & CHUNK_IS_MAPPED)
		keep_chunk(chunk);
	else
		extent = measure_heap(chunk);
	next_free(memory);
	check_heap(extent);
}

void *heap_realloc(void *memory, size_t size)
{
	struct chunk *chunk = chunk_of(memory);
	struct heap_extent extent = {};

	if (!(chunk->size & CHUNK_IS_MAPPED))
		extent = measure_heap(chunk);
	else if (has_pins(start_of_mapping(chunk), end_of_mapping(chunk)))
		return move_allocation(memory, malloc_usable_size(memory),
				       size);
	memory = REAL(realloc)(memory, size);
	check_heap(extent);
	return memory;
}

/* Which of a range's pages were in memory. The next record follows it. */
struct residence {
	uintptr_t start, end;
	unsigned char pages[];
};

static size_t residence_size(uintptr_t start, uintptr_t end)
{
	return sizeof(struct residence) +
	       ((end - start) / getpagesize() / sizeof(long) + 1) *
		       sizeof(long);
}

static bool may_be_in_heap(const struct piece *piece)
{
	return !piece->is_shared && !piece->is_aside &&
	       (piece->range.end <= pinned_break ||
		piece->range.end - piece->range.start <= THREAD_HEAP_SIZE);
}

/* Returns the end of the records, which it writes unless @at is zero. */
static uintptr_t note_residence(uintptr_t at)
{
	const bool writes = at;
	struct piece *piece;

	for_each_found(piece, range_find(pieces, 0, UINTPTR_MAX)) {
		const uintptr_t start = piece->range.start,
				end = piece->range.end;
		struct residence *record = (void *)at;

		if (!may_be_in_heap(piece))
			continue;
		if (writes) {
			*record = (struct residence){ start, end };
			mincore((void *)start, end - start, record->pages);
		}
		at += residence_size(start, end);
	}
	return at;
}

static void lose_discarded(const struct residence *record, __u64 age)
{
	const size_t page = getpagesize();
	unsigned char now[512];
	uintptr_t kept_until = record->start;

	for (size_t i = 0, count = (record->end - record->start) / page;
	     i < count; i++) {
		const uintptr_t address = record->start + i * page;
		const size_t left = count - i < sizeof(now) ? count - i :
							      sizeof(now);

		if (i % sizeof(now) == 0 &&
		    mincore((void *)address, left * page, now))
			memset(now, 1, sizeof(now));
		if (record->pages[i] & ~now[i % sizeof(now)] & 1)
			continue;
		lose_pages(kept_until, address, PRIVATE_PAGES, age);
		kept_until = address + page;
	}
	lose_pages(kept_until, record->end, PRIVATE_PAGES, age);
}

/* malloc_trim() also discards free pages within a heap, and says not which. */
EXPORT int malloc_trim(size_t padding)
{
	const __u64 age = pins_made;
	uintptr_t records, end;
	int result;

	if (!pieces || !has_libc_allocator)
		return REAL(malloc_trim)(padding);
	copy_out_bounced_sends();
	lock_memory();
	end = note_residence(0);
	records = map_private(0, end ?: 1, READ_WRITE);
	end = records ? note_residence(records) : 0;
	unlock_memory();
	if (!records)
		return 0;

	result = REAL(malloc_trim)(padding);
	heap_check_break();
	lock_memory();
	for (uintptr_t at = records; at < end;) {
		const struct residence *record = (void *)at;

		lose_discarded(record, age);
		at += residence_size(record->start, record->end);
	}
	unmap(records, end > records ? end : records + 1);
	unlock_memory();
	return result;
}

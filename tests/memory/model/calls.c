// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What a program does with its memory, and what that does to the frames. */
#include <malloc.h>
#include <sys/param.h>

#include "model.h"

static unsigned int last_mapping;

static struct area *any_area(void)
{
	return &areas[below(AREAS)];
}

static struct area *unused_area(void)
{
	for (size_t i = 0; i < AREAS; i++)
		if (!areas[i].span.length)
			return &areas[i];
	return NULL;
}

static uint8_t *start_of(struct range range)
{
	return address_of(&range.area->span, range.first);
}

static struct range all_of(struct area *area)
{
	return (struct range){ area, 0, pages_of(&area->span) };
}

#define for_each_page(i, range) \
	for (size_t i = (range).first; i < (range).first + (range).count; i++)

bool is_writable(const struct area *area, size_t page, size_t first)
{
	return area->pages[page].protection == WRITABLE;
}

/* A block's first and last page may hold other blocks too. */
static bool is_whole(const struct area *area, size_t page, size_t first)
{
	return offset_of(&area->span, page + 1) -
		       offset_of(&area->span, page) ==
	       PAGE;
}

static bool is_unmappable(const struct area *area, size_t page, size_t first)
{
	return !area->is_allocated;
}

static bool is_one_mapping(const struct area *area, size_t page, size_t first)
{
	return !area->is_allocated &&
	       area->pages[page].mapping == area->pages[first].mapping;
}

static bool is_anonymous(const struct area *area, size_t page, size_t first)
{
	return area->pages[page].backing == PRIVATE &&
	       is_whole(area, page, first) && is_writable(area, page, first);
}

bool pick_range(struct range *range, struct area *area, page_test *test)
{
	const size_t pages = pages_of(&area->span);
	const size_t first = pages && below(2) ? below(pages) : 0;
	const size_t most = below(2) ? pages : up_to(MOST_PAGES);
	size_t end = first;

	while (end < pages && end - first < most && area->span.frames[end] &&
	       test(area, end, first))
		end++;
	*range = (struct range){ area, first, end - first };
	return range->count;
}

size_t pick_bytes(struct range range, size_t *offset)
{
	const struct span *span = &range.area->span;
	size_t end = offset_of(span, range.first + range.count);

	*offset = offset_of(span, range.first);
	if (below(2))
		*offset += up_to(end - *offset) - 1;
	if (below(2))
		end -= up_to(end - *offset) - 1;
	return end - *offset;
}

static void store_at(struct span *span, size_t offset, size_t length)
{
	randomize(span->start + offset, length);
	write_frames(span, offset, span->start + offset, length);
}

void store(void)
{
	struct range range;
	size_t offset, length;

	if (!pick_range(&range, any_area(), is_writable))
		return;
	length = pick_bytes(range, &offset);
	note("store %zu at %p", length, range.area->span.start + offset);
	store_at(&range.area->span, offset, length);
}

static void give_new_frames(struct range range, enum backing backing)
{
	last_mapping++;
	for_each_page(i, range)
	{
		map_frame(range.area, i, new_frame());
		range.area->pages[i] =
			(struct page){ backing, WRITABLE, last_mapping };
	}
}

static void take_frames_away(struct range range)
{
	struct area *area = range.area;

	for_each_page(i, range) map_frame(area, i, NULL);
	for_each_page(i, all_of(area)) if (area->span.frames[i]) return;
	if (area->fd)
		assert_int_equal(close(area->fd), 0);
	*area = (struct area){};
}

/* @to is a mapping of its own with the frames of @from. */
static void copy_entries(struct range to, struct range from)
{
	last_mapping++;
	for (size_t i = 0; i < from.count; i++) {
		map_frame(to.area, to.first + i,
			  from.area->span.frames[from.first + i]);
		to.area->pages[to.first + i] = from.area->pages[from.first + i];
		to.area->pages[to.first + i].mapping = last_mapping;
	}
}

/* Gives a file a second mapping. */
static void map_again(struct range range, int fd)
{
	struct area *alias = unused_area();

	if (!alias)
		return;
	alias->span.length = range.count * PAGE;
	alias->span.start =
		mmap(NULL, alias->span.length, WRITABLE, MAP_SHARED, fd, 0);
	assert_true(alias->span.start != MAP_FAILED);
	note("and again at %p", alias->span.start);
	copy_entries(all_of(alias), range);
}

/* An unused area starts where the mapping does. */
static void map(struct range range, void *address, int flags)
{
	static const int kinds[BACKINGS] = {
		[PRIVATE] = MAP_PRIVATE | MAP_ANONYMOUS,
		[PRIVATE_FILE] = MAP_PRIVATE,
		[SHARED] = MAP_SHARED | MAP_ANONYMOUS,
		[SHARED_FILE] = MAP_SHARED,
	};
	struct area *area = range.area;
	const enum backing backing =
		area->is_allocated || below(3) == 0 ? PRIVATE : below(BACKINGS);
	const size_t length = range.count * PAGE;
	int fd = -1;

	if (!(kinds[backing] & MAP_ANONYMOUS)) {
		fd = memfd_create("area", MFD_CLOEXEC);
		assert_int_equal(ftruncate(fd, length), 0);
	}
	address =
		mmap(address, length, WRITABLE, flags | kinds[backing], fd, 0);
	assert_true(address != MAP_FAILED);
	note("mmap %zu at %p, flags %#x", length, address,
	     flags | kinds[backing]);
	if (!area->span.length)
		area->span =
			(struct span){ .start = address, .length = length };
	give_new_frames(range, backing);
	if (below(4))
		store_at(&area->span, offset_of(&area->span, range.first),
			 length);
	if (backing == SHARED_FILE && below(2))
		map_again(range, fd);
	if (fd >= 0 && !area->fd && below(2))
		area->fd = fd;
	else if (fd >= 0)
		assert_int_equal(close(fd), 0);
}

/* The next owner of addresses that have just been given up. */
static void move_in(void *address, size_t pages)
{
	struct area *area = unused_area();

	if (area && below(3))
		map((struct range){ area, 0, MIN(pages, MOST_PAGES) }, address,
		    0);
}

static void unmap_range(struct range range)
{
	note("munmap %zu at %p", range.count * PAGE, start_of(range));
	assert_int_equal(munmap(start_of(range), range.count * PAGE), 0);
	take_frames_away(range);
}

static void unmap(void)
{
	struct range range;
	void *start;

	if (!pick_range(&range, any_area(), is_unmappable))
		return;
	start = start_of(range);
	unmap_range(range);
	move_in(start, range.count);
}

static void map_over(void)
{
	struct range range;

	if (pick_range(&range, any_area(), is_whole))
		map(range, start_of(range), MAP_FIXED);
}

static void *call_mremap(struct range from, size_t pages, int flags, void *to)
{
	void *result;

	note("mremap %zu at %p to %zu at %p, flags %#x", from.count * PAGE,
	     start_of(from), pages * PAGE, to, flags);
	result = mremap(start_of(from), from.count * PAGE, pages * PAGE, flags,
			to);
	assert_true(result != MAP_FAILED);
	note("gives %p", result);
	return result;
}

static void move_over(void)
{
	struct range from, to;
	void *start;

	if (!pick_range(&from, any_area(), is_one_mapping) ||
	    !pick_range(&to, any_area(), is_unmappable) || to.area == from.area)
		return;
	from.count = to.count = MIN(from.count, to.count);
	start = start_of(from);
	call_mremap(from, to.count, MREMAP_MAYMOVE | MREMAP_FIXED,
		    start_of(to));
	copy_entries(to, from);
	take_frames_away(from);
	move_in(start, from.count);
}

static void resize(void)
{
	struct area *area = unused_area();
	size_t pages = 1 + below(MOST_PAGES);
	struct range from, kept;
	struct page page;
	void *start;

	if (!area || !pick_range(&from, any_area(), is_one_mapping))
		return;
	page = from.area->pages[from.first];
	/* The others would grow past their file's end. */
	if (page.backing != PRIVATE)
		pages = 1 + below(from.count);
	start = start_of(from);
	area->span.start = call_mremap(from, pages, MREMAP_MAYMOVE, NULL);
	area->span.length = pages * PAGE;
	kept = from;
	kept.count = MIN(from.count, pages);
	copy_entries(all_of(area), kept);
	for (size_t i = kept.count; i < pages; i++) {
		map_frame(area, i, new_frame());
		area->pages[i] = area->pages[0];
	}
	take_frames_away(from);
	move_in(start, from.count);
}

static void protect_range(struct range range, int protection)
{
	unsigned int old = 0;

	note("mprotect %zu at %p to %d", range.count * PAGE, start_of(range),
	     protection);
	assert_int_equal(
		mprotect(start_of(range), range.count * PAGE, protection), 0);
	/* Linux need not join again the mappings that this splits. */
	for_each_page(i, range)
	{
		struct page *page = &range.area->pages[i];

		last_mapping += page->mapping != old;
		old = page->mapping;
		page->mapping = last_mapping;
		page->protection = protection;
	}
}

static void protect(void)
{
	static const int protections[] = { PROT_NONE, PROT_READ, WRITABLE,
					   WRITABLE };
	struct range range;

	if (pick_range(&range, any_area(), is_whole))
		protect_range(range,
			      protections[below(ARRAY_SIZE(protections))]);
}

static void advise(struct range range, int advice)
{
	note("madvise %zu at %p with %d", range.count * PAGE, start_of(range),
	     advice);
	assert_int_equal(madvise(start_of(range), range.count * PAGE, advice),
			 0);
}

static void discard(void)
{
	struct range range;

	if (!pick_range(&range, any_area(), is_whole))
		return;
	advise(range, MADV_DONTNEED);
	/* A private mapping's file holds only zeros. */
	for_each_page(i, range) if (range.area->pages[i].backing < SHARED)
		map_frame(range.area, i, new_frame());
}

/* Linux never reclaims a pinned page, and a store keeps the others. */
void free_lazily(void)
{
	struct range range;

	if (!pick_range(&range, any_area(), is_anonymous))
		return;
	advise(range, MADV_FREE);
	store_at(&range.area->span, offset_of(&range.area->span, range.first),
		 range.count * PAGE);
}

void remap(void)
{
	static void (*const calls[])(void) = { unmap,  map_over, move_over,
					       resize, protect,	 discard };

	calls[below(ARRAY_SIZE(calls))]();
}

static size_t block_size(void)
{
	return below(2) ? up_to(MOST_BYTES) : 1 + below(MOST_BYTES);
}

static void *new_block(size_t *size)
{
	const size_t alignment = below(2) ? PAGE : 16UL << below(13);
	const size_t way = below(8);
	void *block = NULL;

	note("allocate %zu in way %zu, aligned to %zu", *size, way, alignment);
	switch (way) {
	case 0:
		assert_int_equal(posix_memalign(&block, alignment, *size), 0);
		return block;
	case 1:
		*size = roundup(*size, PAGE);
		return aligned_alloc(PAGE, *size);
	case 2:
		return memalign(alignment, *size);
	case 3:
		return valloc(*size);
	case 4:
		return calloc(1, *size);
	default:
		return malloc(*size);
	}
}

static void describe_block(struct area *area, void *block, size_t size)
{
	assert_non_null(block);
	note("gives %p", block);
	*area = (struct area){ .span = { .start = block, .length = size },
			       .is_allocated = true };
	give_new_frames(all_of(area), PRIVATE);
}

void allocate(void)
{
	struct area *area = unused_area();
	size_t size = block_size();

	if (!area)
		return;
	if (below(2)) {
		map((struct range){ area, 0, howmany(size, PAGE) }, NULL, 0);
	} else {
		void *block = new_block(&size);

		describe_block(area, block, size);
		store_at(&area->span, 0, size);
	}
	if (below(3))
		register_in(area);
}

void unprotect(struct area *area)
{
	for_each_page(i, all_of(area)) if (area->span.frames[i] &&
					   !is_writable(area, i, i))
		protect_range((struct range){ area, i, 1 }, WRITABLE);
}

static bool is_any_mapped(struct range range)
{
	unsigned char resident;

	for_each_page(i, range) if (!mincore(address_of(&range.area->span, i),
					     PAGE, &resident)) return true;
	return false;
}

/*
 * An allocator chooses whether to unmap what it gets back. If it does not, a
 * region's pages hold the next blocks on an adapter too, so the region must go.
 */
static void give_back(struct range range)
{
	if (is_any_mapped(range))
		for_each_page(i, range) range.area->span.frames[i]->is_reused =
			true;
}

void release_area(struct area *area)
{
	const struct range all = all_of(area);

	if (area->is_allocated) {
		note("free %p", area->span.start);
		free(area->span.start);
		give_back(all);
		take_frames_away(all);
		return;
	}
	for (size_t end, i = 0; i < all.count; i = end + 1) {
		for (end = i; end < all.count && area->span.frames[end]; end++)
			continue;
		if (end > i)
			unmap_range((struct range){ area, i, end - i });
	}
}

void release(void)
{
	struct area *area = any_area();
	const size_t pages = pages_of(&area->span);
	void *start = address_of(&area->span, 0);

	if (!pages)
		return;
	unprotect(area);
	check_areas(true);
	release_area(area);
	move_in(start, pages);
	drop_reused_regions();
}

/*
 * realloc() may move a block's pages or copy them. A store that a region of the
 * old block sees tells which, and all else must then agree with that.
 */
static bool has_same_pages(struct area *old, uint8_t *block, size_t kept)
{
	if (block == old->span.start)
		return true;
	if (is_any_mapped(all_of(old)))
		return false;
	for (struct pinned *region = regions; region < regions + REGIONS;
	     region++) {
		for (size_t i = 0; i < pages_of(&region->span); i++) {
			size_t offset = offset_of(&region->span, i), at;
			bool is_seen;

			for (at = 0; at < pages_of(&old->span); at++)
				if (old->span.frames[at] ==
				    region->span.frames[i])
					break;
			if (at == pages_of(&old->span))
				continue;
			at = address_of(&old->span, at) - old->span.start +
			     (uintptr_t)(region->span.start + offset) % PAGE;
			if (at >= kept)
				continue;
			block[at] ^= 1;
			is_seen = read_by_peer(region, offset) == block[at];
			block[at] ^= 1;
			return is_seen;
		}
	}
	return false;
}

void reallocate(void)
{
	static uint8_t contents[MOST_BYTES];
	struct area *area = any_area(), old;
	const size_t size = block_size(), kept = MIN(size, area->span.length);
	struct range rest;
	uint8_t *block;

	if (!area->is_allocated)
		return;
	unprotect(area);
	old = *area;
	rest = all_of(&old);
	note("realloc %p to %zu", old.span.start, size);
	block = realloc(area->span.start, size);
	describe_block(area, block, size);
	if (has_same_pages(&old, block, kept)) {
		rest.first = page_at(&old.span, kept - 1) + 1;
		rest.count -= rest.first;
		copy_entries(all_of(area),
			     (struct range){ &old, 0, rest.first });
		/* The allocator's own data may now follow the block's end. */
		if (size < old.span.length) {
			old.span.frames[rest.first - 1]->is_reused = true;
			map_frame(area, rest.first - 1, new_frame());
		}
	}
	give_back(rest);
	read_frames(&old.span, 0, contents, kept);
	write_frames(&area->span, 0, contents, kept);
	store_at(&area->span, kept, size - kept);
	take_frames_away(all_of(&old));
	drop_reused_regions();
}

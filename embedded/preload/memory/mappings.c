// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The hooks on calls that change mappings. Each ends in the C library's own
 * function, in whose code a registration cache may be waiting for it.
 */

/* This macro would rename the functions that are defined here. */
#undef _FILE_OFFSET_BITS

#include <errno.h>
#include <stdarg.h>
#include <sys/shm.h>

#include "../maps.h"
#include "memory.h"

/* Gives the pages that a call names. False if it will fail, or none matters. */
static bool find_pages(const void *address, size_t length, uintptr_t *start,
		       uintptr_t *end)
{
	if (!pieces && !blocks)
		return false;
	*start = (uintptr_t)address;
	*end = page_up(*start + length);
	return *start == page_down(*start) && *end > *start;
}

static int fail(int error)
{
	errno = error;
	return -1;
}

/* Before the pages go. Returns false if there is no memory to note that in. */
static bool vacate(uintptr_t start, uintptr_t end)
{
	bool can;

	lock_memory();
	can = blocks_cut(start, end);
	if (can) {
		keep_pages(start, end, ALL_PAGES);
		blocks_unmap(start, end);
	}
	unlock_memory();
	return can;
}

EXPORT int munmap(void *address, size_t length)
{
	uintptr_t start, end;

	if (find_pages(address, length, &start, &end)) {
		if (!vacate(start, end))
			return fail(ENOMEM);
		lock_memory();
		blocks_end(start, end);
		unlock_memory();
	}
	return REAL(munmap)(address, length);
}

static bool is_tracked(uintptr_t start, uintptr_t end)
{
	bool found;

	lock_memory();
	found = range_find_one(pieces, start, end) ||
		range_find_one(homes, start, end) ||
		range_find_one(blocks, start, end);
	unlock_memory();
	return found;
}

/*
 * A call that fails must leave the old pages, so it is first tried elsewhere.
 */
static bool make_way(void *address, size_t length, int protection, int flags,
		     int fd, off64_t offset)
{
	uintptr_t start, end;
	long trial;

	if ((flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) != MAP_FIXED ||
	    !find_pages(address, length, &start, &end) ||
	    !is_tracked(start, end))
		return true;
	trial = syscall(SYS_mmap, NULL, length, protection,
			flags & ~(MAP_FIXED | MAP_POPULATE | MAP_LOCKED), fd,
			offset);
	if (trial == -1 && errno != ENOMEM)
		return false;
	if (trial != -1)
		unmap(trial, trial + length);
	return vacate(start, end) || !fail(ENOMEM);
}

#define MMAP_HOOK(bits)                                                        \
	EXPORT void *mmap##bits(void *address, size_t length, int protection,  \
				int flags, int fd, off##bits##_t offset)       \
	{                                                                      \
		if (!make_way(address, length, protection, flags, fd, offset)) \
			return MAP_FAILED;                                     \
		address = REAL(mmap##bits)(address, length, protection, flags, \
					   fd, offset);                        \
		if (address != MAP_FAILED)                                     \
			note_mapped_file(fd, flags);                           \
		return address;                                                \
	}

/* clang-format off */
MMAP_HOOK()
MMAP_HOOK(64)

static void *remap_tracked(uintptr_t start, size_t old_length, size_t length,
			   int flags, void *target)
/* clang-format on */
{
	const uintptr_t end =
		start + (length < old_length ? length : old_length);
	struct card_pause pause = {};
	void *moved = MAP_FAILED;
	int error = ENOMEM;

	lock_memory();
	/* A mapping of the heap's file would grow into other blocks. */
	if (blocks_make_private(start, end) &&
	    vacate(end, start + old_length) &&
	    (!(flags & MREMAP_FIXED) ||
	     vacate((uintptr_t)target, (uintptr_t)target + length))) {
		pause_pages(start, end, &pause);
		moved = REAL(mremap)((void *)start, old_length, length, flags,
				     target);
		error = errno;
		follow_pages(start, end,
			     moved == MAP_FAILED ? start : (uintptr_t)moved,
			     &pause);
	}
	unlock_memory();
	if (moved == MAP_FAILED)
		errno = error;
	return moved;
}

EXPORT void *mremap(void *address, size_t old_length, size_t length, int flags,
		    ...)
{
	uintptr_t start, end, first, last;
	void *target = NULL;
	va_list rest;

	va_start(rest, flags);
	if (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP))
		target = va_arg(rest, void *);
	va_end(rest);
	if (!find_pages(address, old_length ?: 1, &start, &end) ||
	    !page_up(length) ||
	    (flags & MREMAP_FIXED &&
	     (!(flags & MREMAP_MAYMOVE) ||
	      !find_pages(target, length, &first, &last) ||
	      (first < end && start < last))))
		return REAL(mremap)(address, old_length, length, flags, target);
	if (!is_tracked(start, end) &&
	    !(flags & MREMAP_FIXED && is_tracked(first, last)))
		return REAL(mremap)(address, old_length, length, flags, target);
	return remap_tracked(start, page_up(old_length), page_up(length), flags,
			     target);
}

/* Returns false if there is no memory to note the change in. */
static bool prepare_protection(uintptr_t start, uintptr_t end,
			       bool takes_rights)
{
	bool can;

	lock_memory();
	can = blocks_cut(start, end);
	if (can && takes_rights)
		protect_pages(start, end);
	unlock_memory();
	return can;
}

static void note_protection(uintptr_t start, uintptr_t end, int protection,
			    bool takes_rights)
{
	lock_memory();
	blocks_protect(start, end, protection);
	if (!takes_rights)
		unprotect_pages(start, end);
	unlock_memory();
}

#define PROTECT_HOOK(name, parameters, arguments, has_key)             \
	EXPORT int name parameters                                     \
	{                                                              \
		const bool takes_rights = ~protection & READ_WRITE ||  \
					  (has_key);                   \
		uintptr_t start, end;                                  \
                                                                       \
		if (!find_pages(address, length, &start, &end))        \
			return REAL(name) arguments;                   \
		if (!prepare_protection(start, end, takes_rights))     \
			return fail(ENOMEM);                           \
		if (REAL(name) arguments)                              \
			return -1;                                     \
		note_protection(start, end, protection, takes_rights); \
		return 0;                                              \
	}

/* clang-format off */
PROTECT_HOOK(mprotect, (void *address, size_t length, int protection),
	     (address, length, protection), false)
PROTECT_HOOK(pkey_mprotect, (void *address, size_t length, int protection, int key),
	     (address, length, protection, key), key > 0)

/* For a range with no shareable page. */
static int advise_kernel(uintptr_t start, uintptr_t end, int advice)
/* clang-format on */
{
	bool is_pinned;

	lock_memory();
	collect_released_pins();
	is_pinned = range_find_one(pieces, start, end) ||
		    range_find_one(homes, start, end);
	if (is_pinned &&
	    (advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED ||
	     advice == MADV_GUARD_INSTALL))
		keep_pages(start, end, PRIVATE_PAGES);
	/* Shared pages stay in their file, but not within reach. */
	if (is_pinned && advice == MADV_GUARD_INSTALL)
		protect_pages(start, end);
	unlock_memory();
	/* Linux frees no pinned page, and need free no other. */
	if (is_pinned && advice == MADV_FREE)
		return 0;
	if (is_pinned && advice == MADV_REMOVE)
		copy_out_bounced_sends();
	if (REAL(madvise)((void *)start, end - start, advice))
		return -1;
	if (is_pinned && advice == MADV_REMOVE) {
		lock_memory();
		lose_pages(start, end, SHARED_PAGES, pins_made);
		unlock_memory();
	}
	return 0;
}

static bool discards(int advice)
{
	/* A kernel that does not know it must not cost the program its data. */
	if (advice == MADV_GUARD_INSTALL)
		return !syscall(SYS_madvise, 0UL, 0UL, advice);
	return advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED ||
	       advice == MADV_FREE || advice == MADV_REMOVE;
}

static bool is_about_forks(int advice)
{
	return advice == MADV_DONTFORK || advice == MADV_DOFORK ||
	       advice == MADV_WIPEONFORK || advice == MADV_KEEPONFORK;
}

static bool has_locked_page(uintptr_t start, uintptr_t end)
{
	const int saved_errno = errno;
	const bool has_one =
		syscall(SYS_msync, start, end - start, MS_INVALIDATE) &&
		errno == EBUSY;

	errno = saved_errno;
	return has_one;
}

/* Returns @end if there is none. */
static uintptr_t first_locked_page(uintptr_t start, uintptr_t end)
{
	if (!has_locked_page(start, end))
		return end;
	for (size_t half; (half = page_down((end - start) / 2));) {
		if (has_locked_page(start, start + half))
			end = start + half;
		else
			start += half;
	}
	return start;
}

EXPORT int madvise(void *address, size_t length, int advice)
{
	uintptr_t start, end, wanted_end;

	if (!(discards(advice) || is_about_forks(advice)) ||
	    !find_pages(address, length, &start, &wanted_end) ||
	    !is_tracked(start, wanted_end))
		return REAL(madvise)(address, length, advice);
	/* Linux refuses these for pages under mlock(), and stops there. */
	end = advice == MADV_DONTNEED || advice == MADV_FREE ||
			      advice == MADV_GUARD_INSTALL ?
		      first_locked_page(start, wanted_end) :
		      wanted_end;
	while (start < end) {
		uintptr_t first, last = end;
		int error;

		lock_memory();
		first = blocks_advise(start, &last, advice, &error);
		unlock_memory();
		if (error)
			return fail(error);
		if (first > start && advise_kernel(start, first, advice))
			return -1;
		/*
		 * This changes nothing now, but a registration cache sees it.
		 */
		if (first < last && advice == MADV_DONTNEED)
			REAL(madvise)((void *)first, last - first, advice);
		if (first < last && advice == MADV_GUARD_INSTALL &&
		    REAL(madvise)((void *)first, last - first, advice))
			return -1;
		start = last;
	}
	return end < wanted_end ? fail(EINVAL) : 0;
}

static uintptr_t first_break;

static __attribute__((constructor)) void note_first_break(void)
{
	first_break = (uintptr_t)REAL(sbrk)(0);
}

/* Linux ignores a break below the heap's start, where other data lies. */
static void lower_break(uintptr_t wanted)
{
	if (pieces && wanted >= first_break)
		vacate(page_up(wanted), page_up((uintptr_t)REAL(sbrk)(0)));
}

EXPORT int brk(void *address)
{
	int result;

	lower_break((uintptr_t)address);
	result = REAL(brk)(address);
	heap_check_break();
	return result;
}

EXPORT void *sbrk(intptr_t change)
{
	void *old;

	if (change >= 0)
		return REAL(sbrk)(change);
	lower_break((uintptr_t)REAL(sbrk)(0) + change);
	old = REAL(sbrk)(change);
	heap_check_break();
	return old;
}

/* shmdt() is not told the length. */
static struct range *segments;

EXPORT void *shmat(int id, const void *address, int flags)
{
	struct shmid_ds status;
	struct range *segment;
	uintptr_t start, end;
	void *attached;

	if (shmctl(id, IPC_STAT, &status))
		return REAL(shmat)(id, address, flags);
	if (flags & SHM_REMAP &&
	    find_pages(address, status.shm_segsz, &start, &end))
		vacate(start, end);
	attached = REAL(shmat)(id, address, flags);
	lock_memory();
	segment = attached == (void *)-1 ? NULL : record_alloc();
	if (segment) {
		segment->start = (uintptr_t)attached;
		segment->end = page_up(segment->start + status.shm_segsz);
		range_insert(&segments, segment);
	}
	unlock_memory();
	return attached;
}

EXPORT int shmdt(const void *address)
{
	struct range *segment;

	lock_memory();
	segment = range_find(segments, (uintptr_t)address,
			     (uintptr_t)address + 1);
	while (segment && segment->start != (uintptr_t)address)
		segment = segment->next_found;
	if (segment) {
		keep_pages(segment->start, segment->end, SHARED_PAGES);
		range_remove(&segments, segment);
		record_free(segment);
	}
	unlock_memory();
	return REAL(shmdt)(address);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Makes a shareable block answer mprotect() and madvise() as private memory
 * does.
 */
#include <errno.h>
#include <string.h>

#include "block.h"
#include "registration.h"

struct range *parts;
static atomic_bool has_on_demand_regions;

void part_drop(struct part *part)
{
	range_remove(&parts, &part->range);
	record_free(part);
}

static bool cut_at(uintptr_t address)
{
	struct part *part =
		(struct part *)range_find(parts, address, address + 1);
	struct part *rest;

	if (!part || part->range.start == address)
		return true;
	rest = record_alloc();
	if (!rest)
		return false;
	range_remove(&parts, &part->range);
	*rest = *part;
	part->range.end = address;
	rest->range.start = address;
	range_insert(&parts, &part->range);
	range_insert(&parts, &rest->range);
	return true;
}

bool blocks_cut(uintptr_t start, uintptr_t end)
{
	return cut_at(start) && cut_at(end);
}

void blocks_unmap(uintptr_t start, uintptr_t end)
{
	struct part *part;

	for_each_found(part, range_find(parts, start, end))
		part_drop(part);
}

void blocks_protect(uintptr_t start, uintptr_t end, int protection)
{
	struct part *part;

	for_each_found(part, range_find(parts, start, end))
		part->protection = protection;
}

/* Reading a hole through a mapping would fill it. */
bool copy_from_file(int fd, off_t start, off_t end, __u64 to, bool to_file)
{
	off_t at = start;

	while ((at = lseek(fd, at, SEEK_DATA)) >= 0 && at < end) {
		const off_t hole = lseek(fd, at, SEEK_HOLE);
		const off_t stop = hole < end ? hole : end;

		while (at < stop) {
			__u64 source = at, target = to + (at - start);
			const long done =
				to_file ? syscall(SYS_copy_file_range, fd,
						  &source, fd, &target,
						  stop - at, 0) :
					  syscall(SYS_pread64, fd, target,
						  stop - at, at);

			if (done <= 0)
				return false;
			at += done;
		}
	}
	return at >= 0 || errno == ENXIO;
}

void part_read(const struct part *part, uintptr_t to)
{
	const uintptr_t start = part->range.start,
			length = part->range.end - start;
	const off_t offset = file_offset(part->block, start);
	const bool is_readable = part->protection & PROT_READ;

	if (copy_from_file(file_of(part->block), offset, offset + length, to,
			   false))
		return;
	if (!is_readable)
		syscall(SYS_mprotect, start, length, PROT_READ);
	memcpy((void *)to, (void *)start, length);
	if (!is_readable)
		syscall(SYS_mprotect, start, length, part->protection);
}

void part_replace(struct part *part, uintptr_t copy)
{
	const uintptr_t start = part->range.start,
			length = part->range.end - start;

	/* mremap() wants a few mappings to spare, which mmap() does not. */
	if (syscall(SYS_mremap, copy, length, length,
		    MREMAP_MAYMOVE | MREMAP_FIXED, start) == -1) {
		if (map_private(start, length, READ_WRITE))
			memcpy((void *)start, (void *)copy, length);
		unmap(copy, copy + length);
	}
	part_settle(part);
}

void part_settle(struct part *part)
{
	const uintptr_t start = part->range.start,
			length = part->range.end - start;

	syscall(SYS_mprotect, start, length, part->protection);
	if (part->inheritance != INHERIT_COPY)
		syscall(SYS_madvise, start, length,
			part->inheritance == INHERIT_ZEROS ? MADV_WIPEONFORK :
							     MADV_DONTFORK);
	part_drop(part);
}

void note_on_demand_region(void)
{
	has_on_demand_regions = true;
}

void forget_on_demand_regions(void)
{
	has_on_demand_regions = false;
}

bool blocks_make_private(uintptr_t start, uintptr_t end)
{
	struct part *part;

	if (!blocks_cut(start, end))
		return false;
	for_each_found(part, range_find(parts, start, end)) {
		const uintptr_t first = part->range.start,
				last = part->range.end;
		const uintptr_t copy = map_private(0, last - first, READ_WRITE);
		struct card_pause pause = {};

		if (!copy)
			return false;
		/* What a peer wrote after the copy would be lost. */
		if (has_on_demand_regions &&
		    !bus_firmware_has_ended(&session.bus))
			card_pause_all(session.sw, &pause);
		pause_pages(first, last, &pause);
		part_read(part, copy);
		unshare_pages(first, last, part->protection, &pause);
		part_replace(part, copy);
		follow_pages(first, last, first, &pause);
	}
	return true;
}

static int replace_by_zeros(struct part *part)
{
	const uintptr_t start = part->range.start, end = part->range.end;
	const uintptr_t zeros = map_private(0, end - start, READ_WRITE);

	if (!zeros)
		return ENOMEM;
	keep_pages(start, end, SHARED_PAGES);
	part_replace(part, zeros);
	return 0;
}

/* Regions keep the file's pages, so the program then gets private ones. */
static int discard(struct part *part)
{
	const uintptr_t start = part->range.start, end = part->range.end;

	if (part->block->references == 1 &&
	    !syscall(SYS_madvise, start, end - start, MADV_REMOVE))
		return 0;
	return replace_by_zeros(part);
}

static int advise(struct part *part, int advice)
{
	switch (advice) {
	case MADV_FREE:
		/* Linux frees no pinned page. */
		return part->block->references == 1 ? discard(part) : 0;
	case MADV_DONTNEED:
	case MADV_DONTNEED_LOCKED:
		return discard(part);
	case MADV_GUARD_INSTALL:
		/* The guard goes on private pages, where a child inherits it.
		 */
		return replace_by_zeros(part);
	case MADV_REMOVE:
		return EINVAL;
	case MADV_WIPEONFORK:
		part->inheritance = INHERIT_ZEROS;
		return 0;
	case MADV_DONTFORK:
		part->inheritance = INHERIT_NOTHING;
		return 0;
	default:
		if (part->inheritance ==
		    (advice == MADV_DOFORK ? INHERIT_NOTHING : INHERIT_ZEROS))
			part->inheritance = INHERIT_COPY;
		return 0;
	}
}

uintptr_t blocks_advise(uintptr_t start, uintptr_t *end, int advice, int *error)
{
	struct part *part;

	*error = blocks_cut(start, *end) ? 0 : ENOMEM;
	part = (struct part *)range_find(parts, start, *end);
	if (*error || !part)
		return *end;
	start = part->range.start;
	*end = part->range.end;
	*error = advise(part, advice);
	return start;
}

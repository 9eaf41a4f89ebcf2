// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Checks a range for registration as pinning would, at a cost that depends only
 * on the mappings inside the range.
 */
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "maps.h"
#include "preload.h"

/* Reading so many lines takes about as long as the rest of a registration. */
#define SHORT_LIST 100

/*
 * Linux answers a query from 6.11 on. Before that, a short list of mappings is
 * better than a probe, which may commit a page.
 */
static bool find_mapping(unsigned long address, unsigned long end,
			 struct mapping *mapping)
{
	static atomic_bool list_is_long;
	enum lookup result = query_mapping(address, mapping);

	if (result == LOOKUP_UNANSWERED && !list_is_long)
		result = read_mapping(address, SHORT_LIST, mapping);
	if (result != LOOKUP_UNANSWERED)
		return result == LOOKUP_FOUND;

	list_is_long = true;
	if (can_populate()) {
		probe_mapping(address, end, mapping);
		return true;
	}
	/* Without the list either, a fault shows at the first use instead. */
	*mapping = (struct mapping){ .start = address,
				     .end = end,
				     .protection = PROT_READ | PROT_WRITE,
				     .is_shared = true };
	return read_mapping(address, UINT_MAX, mapping) != LOOKUP_HOLE;
}

unsigned long end_of_kind(unsigned long start, unsigned long end,
			  bool *is_shared)
{
	struct mapping mapping;
	unsigned long at;

	*is_shared = true;
	for (at = start; at < end; at = mapping.end) {
		if (!find_mapping(at, end, &mapping))
			return end;
		if (at > start && mapping.is_shared != *is_shared)
			return at;
		*is_shared = mapping.is_shared;
	}
	return end;
}

static __u64 offset_at(const struct mapping *mapping, unsigned long address)
{
	return mapping->offset + (address - mapping->start);
}

static bool is_writable_shared_file(const struct mapping *mapping)
{
	return mapping->inode && mapping->is_shared &&
	       mapping->protection == (PROT_READ | PROT_WRITE);
}

/* Only its last page in the range shows whether a mapping outruns its file. */
static bool has_pages(const struct mapping *mapping, unsigned long end)
{
	return !mapping->inode ||
	       populate((mapping->end < end ? mapping->end : end) - 1, 1);
}

int inspect_range(unsigned long start, unsigned long length,
		  struct command_extras *extras)
{
	const unsigned long page_mask = getpagesize() - 1;
	const unsigned long end = (start + length + page_mask) & ~page_mask;
	unsigned int protection = PROT_READ | PROT_WRITE;
	bool one_file = true;
	struct mapping mapping;
	dev_t device = 0;
	ino_t inode = 0;

	extras->protection = 0;
	extras->is_private = true;
	if (!length || start + length < start || !end)
		return -1;

	for (unsigned long at = start & ~page_mask; at < end;
	     at = mapping.end) {
		if (!find_mapping(at, end, &mapping))
			return -1;
		protection &= mapping.protection;
		if (!protection || !has_pages(&mapping, end))
			return -1;
		if (at <= start) {
			device = mapping.device;
			inode = mapping.inode;
			extras->file_offset = offset_at(&mapping, start);
		}
		extras->is_private &= !mapping.is_shared;
		one_file &= is_writable_shared_file(&mapping) &&
			    mapping.device == device &&
			    mapping.inode == inode &&
			    offset_at(&mapping, start) == extras->file_offset;
	}
	if (!populate_for_registration(start, length))
		return -1;
	extras->protection = protection;
	return one_file ? open_mapped_file(&mapping) : -1;
}

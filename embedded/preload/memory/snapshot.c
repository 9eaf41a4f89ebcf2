// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A forked child's copy of the shareable blocks. The parent makes it as its
 * last act before the fork, and the child puts it in place as its first.
 */
#include "block.h"

/*
 * A parent that can have no further mapping puts the copy in the heap's file.
 * Its child has room, as it starts without the blocks.
 */
static struct {
	enum {
		IN_MAPPING,
		IN_FILE,
		NOWHERE
	} place;
	bool has_room; /* in the file, even if the copy then failed */
	__u64 start, end; /* addresses or offsets */
} snapshot;

/*
 * The child needs its stack before any hook runs, so the kernel has to copy it.
 * A private mapping of the same pages loses no store, as a copy would.
 */
static void make_stack_private(uintptr_t stack)
{
	struct part *part = (struct part *)range_find(parts, stack, stack + 1);
	struct card_pause pause = {};
	uintptr_t start, end;

	if (!part)
		return;
	start = part->range.start;
	end = part->range.end;
	pause_pages(start, end, &pause);
	if (syscall(SYS_mmap, start, end - start, part->protection,
		    MAP_PRIVATE | MAP_FIXED, file_of(part->block),
		    file_offset(part->block, start)) != -1) {
		part->block->keeps_pages = true;
		unshare_pages(start, end, part->protection, &pause);
		part_drop(part);
	}
	follow_pages(start, end, start, &pause);
}

static size_t length_of(const struct part *part)
{
	return part->range.end - part->range.start;
}

static void save(const struct part *part, __u64 to)
{
	const __u64 offset = file_offset(part->block, part->range.start);

	if (snapshot.place == IN_MAPPING)
		part_read(part, to);
	else if (!copy_from_file(file_of(part->block), offset,
				 offset + length_of(part), to, true))
		snapshot.place = NOWHERE;
}

void blocks_prepare_fork(uintptr_t stack)
{
	struct part *part;
	size_t size = 0;

	make_stack_private(stack);
	for_each_found(part, range_find(parts, 0, UINTPTR_MAX))
		size += length_of(part);
	snapshot.start = size ? map_private(0, size, READ_WRITE) : 0;
	if (snapshot.start)
		snapshot.place = IN_MAPPING;
	else if (size && find_room(size, &snapshot.start))
		snapshot.place = IN_FILE;
	else
		snapshot.place = NOWHERE;
	snapshot.has_room = snapshot.place == IN_FILE;
	snapshot.end = snapshot.start;
	for_each_found(part, range_find(parts, 0, UINTPTR_MAX)) {
		if (snapshot.place != NOWHERE &&
		    part->inheritance == INHERIT_COPY)
			save(part, snapshot.end);
		snapshot.end += length_of(part);
	}
}

static void restore(struct part *part, __u64 from)
{
	const uintptr_t start = part->range.start, length = length_of(part);

	if (snapshot.place == NOWHERE || part->inheritance == INHERIT_NOTHING) {
		/* No hole is left, as free() will unmap the whole block. */
		map_private(start, length, PROT_NONE);
		if (snapshot.place == IN_MAPPING)
			unmap(from, from + length);
		part_drop(part);
	} else if (snapshot.place == IN_MAPPING) {
		part_replace(part, from);
	} else {
		const int fd = file_of(part->block);

		if (map_private(start, length, READ_WRITE))
			copy_from_file(fd, from, from + length, start, false);
		punch_hole(fd, from, length);
		part_settle(part);
	}
}

/* A copy in the file is the child's to remove. */
void blocks_finish_in_parent(bool has_child)
{
	if (snapshot.place == IN_MAPPING)
		unmap(snapshot.start, snapshot.end);
	else if (snapshot.has_room && (snapshot.place == NOWHERE || !has_child))
		return_room(snapshot.start, snapshot.end - snapshot.start);
}

void blocks_finish_in_child(void)
{
	__u64 from = snapshot.start;
	struct part *part;

	for_each_found(part, range_find(parts, 0, UINTPTR_MAX)) {
		const size_t length = length_of(part);

		restore(part, from);
		from += length;
	}
	forget_file();
}

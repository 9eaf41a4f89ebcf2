// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A forked child's copy of the shareable blocks. The parent makes it as its
 * last act before the fork, and the child puts it in place as its first.
 */
#include "block.h"

static uintptr_t snapshot, snapshot_end;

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
		part_drop(part);
		unshare_pages(start, end);
	}
	follow_pages(start, end, start, &pause);
}

void blocks_prepare_fork(uintptr_t stack)
{
	struct part *part;
	size_t size = 0;

	make_stack_private(stack);
	for_each_found(part, range_find(parts, 0, UINTPTR_MAX))
		size += part->range.end - part->range.start;
	snapshot = size ? map_private(0, size, READ_WRITE) : 0;
	snapshot_end = snapshot;
	if (!snapshot)
		return;
	for_each_found(part, range_find(parts, 0, UINTPTR_MAX)) {
		if (part->inheritance == INHERIT_COPY)
			part_read(part, snapshot_end);
		snapshot_end += part->range.end - part->range.start;
	}
}

void blocks_finish_fork(bool is_child)
{
	uintptr_t copy = snapshot;
	struct part *part;

	for_each_found(part,
		       is_child ? range_find(parts, 0, UINTPTR_MAX) : NULL) {
		const size_t length = part->range.end - part->range.start;

		/* The hole is not left open, as free() will unmap the whole
		 * block. */
		if (!snapshot || part->inheritance == INHERIT_NOTHING) {
			map_private(part->range.start, length, PROT_NONE);
			unmap(copy, snapshot ? copy + length : 0);
			part_drop(part);
		} else {
			part_replace(part, copy);
		}
		copy += length;
	}
	if (is_child)
		forget_file();
	else
		unmap(snapshot, snapshot_end);
}

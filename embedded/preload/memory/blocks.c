// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Allocates and ends shareable blocks: page-aligned allocations that lie in a
 * memfd, so that peers can map them.
 */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "block.h"

/* A quarter of the mappings that Linux allows by default. */
#define MOST_BLOCKS 16384

struct range *blocks;
static unsigned int block_count;

static struct {
	int fd;
	ino_t inode; /* zero if there is none */
	__u64 used, size;
} file;

static bool has_file(void)
{
	return file.inode && inode_of(file.fd) == file.inode;
}

int file_of(const struct block *block)
{
	return block->file == file.inode && has_file() ? file.fd : -1;
}

void forget_file(void)
{
	if (has_file())
		syscall(SYS_close, file.fd);
	file.inode = 0;
}

static bool open_file(void)
{
	const int fd =
		memfd_create("mfhca-heap", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return false;
	/* The daemon maps no file that could be cut under it. */
	fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK);
	file.fd = avoid_streams(fd);
	file.inode = inode_of(file.fd);
	file.used = 0;
	file.size = 0;
	return file.inode;
}

static __u64 align_for_share(__u64 offset)
{
	return (offset + BUS_SHARE_ALIGNMENT - 1) & -BUS_SHARE_ALIGNMENT;
}

/*
 * A block that fits between two multiples of BUS_SHARE_ALIGNMENT does not cross
 * one, so peers map it only once.
 */
bool find_room(size_t size, __u64 *offset)
{
	struct rlimit limit;

	if (!has_file() && !open_file())
		return false;
	*offset = file.used + size > file.size ? file.size : file.used;
	if (*offset + size > file.size) {
		const __u64 wanted = align_for_share(*offset + size);

		/* Beyond the limit, the call would raise a signal. */
		if (getrlimit(RLIMIT_FSIZE, &limit) ||
		    wanted > limit.rlim_cur ||
		    syscall(SYS_ftruncate, file.fd, wanted))
			return false;
		file.size = wanted;
	}
	/* A search for the end of a block's data stops at this hole. */
	file.used = *offset + size + getpagesize();
	return true;
}

void punch_hole(int fd, __u64 offset, size_t size)
{
	syscall(SYS_fallocate, fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		offset, size);
}

void return_room(__u64 offset, size_t size)
{
	if (has_file())
		punch_hole(file.fd, offset, size);
}

/*
 * A shared mapping is not counted, so it could promise what malloc() would not.
 */
static bool fits_memory(size_t size)
{
	static __u64 memory;
	struct sysinfo system;

	if (!memory && !sysinfo(&system))
		memory = (__u64)system.totalram * system.mem_unit;
	return size <= memory;
}

static uintptr_t map_file(size_t alignment, size_t size, __u64 offset)
{
	const size_t slack = alignment - getpagesize();
	const uintptr_t room = slack ? map_private(0, size + slack, PROT_NONE) :
				       0;
	const uintptr_t place = (room + alignment - 1) & -alignment;
	long start;

	if (slack && !room)
		return 0;
	start = syscall(SYS_mmap, place, size, READ_WRITE,
			MAP_SHARED | (room ? MAP_FIXED : 0), file.fd, offset);
	if (room) {
		unmap(room, start == -1 ? place + size : place);
		unmap(place + size, room + size + slack);
	}
	if (start == -1)
		return 0;
	/*
	 * A child that no hook has seen faults, and so leaves its parent alone.
	 */
	syscall(SYS_madvise, start, size, MADV_DONTFORK);
	return start;
}

uintptr_t block_alloc(size_t alignment, size_t size, struct call_site *site)
{
	struct block *block;
	struct part *part;
	uintptr_t start = 0;
	__u64 offset;

	if (block_count == MOST_BLOCKS || !fits_memory(size) ||
	    !fits_memory(alignment))
		return 0;
	size = page_up(size);
	block = record_alloc();
	part = record_alloc();
	if (block && part && find_room(size, &offset))
		start = map_file(alignment, size, offset);
	if (!start) {
		record_free(block);
		record_free(part);
		return 0;
	}
	*block = (struct block){ .range = { .start = start,
					    .end = start + size },
				 .offset = offset,
				 .file = file.inode,
				 .references = 1,
				 .site = site };
	*part = (struct part){ .range = block->range,
			       .block = block,
			       .protection = READ_WRITE };
	range_insert(&blocks, &block->range);
	range_insert(&parts, &part->range);
	block_count++;
	return start;
}

size_t block_size(uintptr_t start)
{
	const struct range *range = range_find(blocks, start, start + 1);

	return range && range->start == start ? range->end - start : 0;
}

struct block *block_get(struct block *block)
{
	if (block)
		block->references++;
	return block;
}

void block_put(struct block *block)
{
	if (!block || --block->references)
		return;
	if (!block->keeps_pages)
		punch_hole(file_of(block), block->offset,
			   block->range.end - block->range.start);
	record_free(block);
}

void blocks_end(uintptr_t start, uintptr_t end)
{
	struct block *block;

	for_each_found(block, range_find(blocks, start, end)) {
		if (block->range.start < start || block->range.end > end)
			continue;
		if (!block->was_registered)
			site_note_waste(block->site);
		range_remove(&blocks, &block->range);
		block_count--;
		block_put(block);
	}
}

bool hold_blocks(struct piece *piece)
{
	struct part *part;

	for_each_found(part, range_find(parts, piece->range.start,
					piece->range.end)) {
		struct piece *rest = NULL;

		if (part->range.start > piece->range.start)
			piece = piece_split(piece, part->range.start);
		if (piece && part->range.end < piece->range.end) {
			rest = piece_split(piece, part->range.end);
			if (!rest)
				return false;
		}
		if (!piece)
			return false;
		piece->block = block_get(part->block);
		part->block->was_registered = true;
		site_note_registration(part->block->site);
		if (!rest)
			break;
		piece = rest;
	}
	return true;
}

bool inspect_block(uintptr_t start, size_t length,
		   struct command_extras *extras, int *fd)
{
	const struct part *part =
		(struct part *)range_find(parts, start, start + 1);

	if (!part || start + length > part->range.end)
		return false;
	extras->is_block = true;
	extras->protection = part->protection & READ_WRITE;
	extras->file_offset = file_offset(part->block, start);
	*fd = fcntl(file_of(part->block), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return true;
}

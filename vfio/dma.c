// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A guest's memory. Every access is checked against what QEMU has mapped. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "device.h"

/* The first range that ends after @bus, or the count. */
static size_t first_ending_after(const struct dma_space *space, __u64 bus)
{
	size_t low = 0, high = space->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct dma_range *range = &space->ranges[middle];

		if (range->bus + range->size - 1 < bus)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool make_room(struct dma_space *space)
{
	size_t room = 2 * space->count + 1;
	struct dma_range *ranges;

	if (space->count < space->room)
		return true;
	ranges = reallocarray(space->ranges, room, sizeof(*ranges));
	if (!ranges)
		return false;
	space->ranges = ranges;
	space->room = room;
	return true;
}

int dma_map(struct dma_space *space, const struct vfio_user_dma_map *map,
	    int fd)
{
	struct dma_range range = {
		.bus = map->bus,
		.size = map->size,
		.readable = map->flags & VFIO_DMA_MAP_FLAG_READ,
		.writable = map->flags & VFIO_DMA_MAP_FLAG_WRITE,
	};
	size_t at = first_ending_after(space, map->bus);
	__u64 last = map->bus + map->size - 1;
	struct stat file;

	if (!map->size || last < map->bus || map->bus % MFHCA_PAGE_SIZE ||
	    fstat(fd, &file) || map->offset > (__u64)file.st_size ||
	    map->size > file.st_size - map->offset)
		return EINVAL;
	if (at < space->count && space->ranges[at].bus <= last)
		return EEXIST;
	if (space->count == space->most_ranges ||
	    map->size > DMA_BYTES_PER_CARD - space->bytes)
		return ENOSPC;
	if (!make_room(space))
		return ENOMEM;
	range.cpu = mmap(NULL, map->size,
			 PROT_READ | (range.writable ? PROT_WRITE : 0),
			 MAP_SHARED, fd, map->offset);
	if (range.cpu == MAP_FAILED)
		return errno;
	/* Another guest's keeper must not keep this one's memory. */
	madvise(range.cpu, range.size, MADV_DONTFORK);

	memmove(&space->ranges[at + 1], &space->ranges[at],
		(space->count++ - at) * sizeof(range));
	space->ranges[at] = range;
	space->bytes += range.size;
	return 0;
}

/* The span may cover any number of ranges, but must not cut one. */
int dma_unmap(struct dma_space *space, __u64 bus, __u64 size)
{
	__u64 last = bus + size - 1;
	size_t first = first_ending_after(space, bus), end;

	if (last < bus)
		return EINVAL;
	for (end = first; end < space->count && space->ranges[end].bus <= last;
	     end++)
		if (space->ranges[end].bus < bus ||
		    space->ranges[end].size - 1 > last - space->ranges[end].bus)
			return EINVAL;
	if (end == first)
		return 0;

	for (size_t i = first; i < end; i++) {
		munmap(space->ranges[i].cpu, space->ranges[i].size);
		space->bytes -= space->ranges[i].size;
	}
	memmove(&space->ranges[first], &space->ranges[end],
		(space->count - end) * sizeof(space->ranges[0]));
	space->count -= end - first;
	return 0;
}

bool dma_blank(struct dma_space *space, const char *cpu)
{
	for (struct dma_range *range = space->ranges;
	     range < space->ranges + space->count; range++)
		if (cpu >= range->cpu && cpu < range->cpu + range->size)
			return mmap(range->cpu, range->size,
				    PROT_READ | PROT_WRITE,
				    MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS |
					    MAP_NORESERVE,
				    -1, 0) != MAP_FAILED;
	return false;
}

void dma_clear(struct dma_space *space)
{
	for (size_t i = 0; i < space->count; i++)
		munmap(space->ranges[i].cpu, space->ranges[i].size);
	free(space->ranges);
	*space = (struct dma_space){ .most_ranges = space->most_ranges };
}

/* Lowers *@length to what is contiguous from there. */
static char *find(const struct device *device, __u64 bus, __u64 *length,
		  bool write)
{
	const struct dma_space *space = &device->dma;
	size_t at = first_ending_after(space, bus);
	const struct dma_range *range;

	if (at == space->count || !(pci_command(device) & PCI_COMMAND_MASTER))
		return NULL;
	range = &space->ranges[at];
	if (bus < range->bus || !(write ? range->writable : range->readable))
		return NULL;
	if (*length > range->size - (bus - range->bus))
		*length = range->size - (bus - range->bus);
	return range->cpu + (bus - range->bus);
}

void *dma_reach(struct card_host *host, __u64 bus, __u64 length, bool write)
{
	__u64 found = length;
	void *cpu = find(to_device(host), bus, &found, write);

	return found == length ? cpu : NULL;
}

static char *find_span(const struct card_span *span, __u64 offset,
		       __u64 *length, bool write)
{
	return span->cpu ? (char *)span->cpu + offset :
			   find(to_device(span->host), span->bus + offset,
				length, write);
}

enum card_fault dma_transfer(struct card_host *host,
			     const struct card_move *moves, unsigned int count)
{
	for (const struct card_move *move = moves; move < moves + count;
	     move++) {
		for (__u64 done = 0, length; done < move->length;
		     done += length) {
			const char *from;
			char *to;

			length = move->length - done;
			from = find_span(&move->from, done, &length, false);
			to = find_span(&move->to, done, &length, true);
			if (!from || !to)
				return from ? CARD_TARGET_FAULT :
					      CARD_SOURCE_FAULT;
			card_copy(to, from, length);
		}
	}
	return CARD_NO_FAULT;
}

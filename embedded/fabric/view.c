// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * This process's mappings of its peers' shares. A system call reaches the same
 * pages, so whenever a view is not to be had, a transfer does without.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "bus.h"

static bool contains(__u64 start, __u64 size, __u64 address, size_t length)
{
	return address - start < size && length <= size - (address - start);
}

/* Under the view's lock, held for writing. Returns whether it is now free. */
static bool drop_if_ended(struct bus_view *view)
{
	if (view->id && view->id == view->share->id)
		return false;
	if (view->cpu)
		munmap(view->cpu, view->extent.length);
	view->cpu = NULL;
	view->id = 0;
	return true;
}

void bus_sweep_views(struct bus *bus)
{
	const __u64 ended = bus->header->shares_ended;
	bool complete = true;

	if (ended == bus->shares_ended)
		return;
	for (struct bus_view *view = bus->views; view < bus->views + BUS_VIEWS;
	     view++) {
		if (!view->id)
			continue;
		if (pthread_rwlock_trywrlock(&view->lock)) {
			complete = false;
			continue;
		}
		drop_if_ended(view);
		pthread_rwlock_unlock(&view->lock);
	}
	if (complete)
		bus->shares_ended = ended;
}

static char *map_share(struct bus *bus, __u64 id, struct bus_extent *extent)
{
	int fd = bus->ops->open_share(bus, id, extent);
	char *cpu;

	if (fd < 0)
		return NULL;
	cpu = mmap(NULL, extent->length, bus->protection,
		   MAP_SHARED | MAP_NORESERVE, fd, extent->offset);
	close(fd);
	if (cpu == MAP_FAILED)
		return NULL;
	madvise(cpu, extent->length, MADV_DONTFORK);
	madvise(cpu, extent->length, MADV_DONTDUMP);
	return cpu;
}

static void try_to_fill(struct bus *bus, struct bus_view *view,
			const struct bus_share *share, __u64 id)
{
	int cancellation;

	if (pthread_rwlock_trywrlock(&view->lock))
		return;
	if (drop_if_ended(view)) {
		/* A thread must not end while it holds the card's locks. */
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
		view->cpu = map_share(bus, id, &view->extent);
		pthread_setcancelstate(cancellation, NULL);
		view->share = share;
		view->id = id;
	}
	pthread_rwlock_unlock(&view->lock);
}

/* The table may change as it is read, so the view has the last word. */
static struct bus_view *lock_view_of(struct bus *bus,
				     const struct bus_share *share, __u64 id,
				     __u64 address, size_t length)
{
	struct bus_view *view = &bus->views[id % BUS_VIEWS];

	if (view->id != id)
		try_to_fill(bus, view, share, id);
	if (pthread_rwlock_tryrdlock(&view->lock))
		return NULL;
	if (view->id == id && view->cpu &&
	    contains(view->extent.start, view->extent.length, address, length))
		return view;
	pthread_rwlock_unlock(&view->lock);
	return NULL;
}

struct bus_view *bus_lock_view(struct bus *bus, __u64 address, size_t length)
{
	const unsigned int space = (address >> BUS_SPACE_SHIFT) % BUS_SPACES;
	const struct bus_process *process = &bus->header->processes[space];
	const unsigned int used = process->shares_used;

	/* Only a system call can tell whether one with no pulse is alive. */
	if (!bus->ops->open_share || !bus_has_pulse(bus, space))
		return NULL;
	address &= BUS_ADDRESS_MASK;
	for (unsigned int i = 0; i < used && i < BUS_SHARES; i++) {
		const struct bus_share *share = &process->shares[i];
		const __u64 id = share->id;

		if (id &&
		    contains(share->start, share->length, address, length))
			return lock_view_of(bus, share, id, address, length);
	}
	return NULL;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Views: this process's mappings of shares, the parts of shared files that its
 * peers have registered. A share ends only when no copy can be using it, so a
 * view needs no lock. A system call usually reaches the same pages, so whenever
 * a view is not to be had, a transfer does without.
 */
#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bus.h"

/* The holder may be the thread itself, if this is a signal handler. */
#define LOCK_PATIENCE 10000

static bool lock_views(struct bus *bus, unsigned int patience)
{
	while (__atomic_exchange_n(&bus->views_locked, true,
				   __ATOMIC_ACQUIRE)) {
		if (!patience--)
			return false;
		sched_yield();
	}
	return true;
}

static void unlock_views(struct bus *bus)
{
	__atomic_store_n(&bus->views_locked, false, __ATOMIC_RELEASE);
}

/*
 * The calls are raw, as hooks on the C library's are for the program's memory.
 */
static void drop_ended_views(struct bus *bus)
{
	const __u64 ended = bus->header->shares_ended;

	if (ended == bus->shares_ended)
		return;
	for (struct bus_view **link = &bus->first_view, *view;
	     (view = *link);) {
		if (view->id == bus->header->shares[view->id % BUS_SHARES].id) {
			link = &view->next;
			continue;
		}
		if (view->cpu)
			syscall(SYS_munmap, view->cpu, view->length);
		view->id = 0;
		*link = view->next;
	}
	bus->shares_ended = ended;
}

void bus_sweep_views(struct bus *bus)
{
	if (bus->header->shares_ended == bus->shares_ended ||
	    !lock_views(bus, 0))
		return;
	drop_ended_views(bus);
	unlock_views(bus);
}

static void fill(struct bus *bus, struct bus_view *view, __u64 id)
{
	struct bus_extent extent;
	const int fd = bus->ops->open_share(bus, id, &extent);
	char *cpu = NULL;

	if (fd >= 0) {
		cpu = (char *)syscall(SYS_mmap, NULL, extent.length,
				      bus->protection,
				      MAP_SHARED | MAP_NORESERVE, fd,
				      extent.offset);
		syscall(SYS_close, fd);
		view->length = extent.length;
	}
	view->cpu = cpu == MAP_FAILED ? NULL : cpu;
	if (view->cpu) {
		syscall(SYS_madvise, cpu, extent.length, MADV_DONTFORK);
		syscall(SYS_madvise, cpu, extent.length, MADV_DONTDUMP);
	}
	view->next = bus->first_view;
	bus->first_view = view;
	/* The mapping before its id, for a thread that takes no lock. */
	view->id = id;
}

char *bus_open_view(struct bus *bus, __u64 id)
{
	struct bus_view *view = &bus->views[id % BUS_SHARES];
	const int saved_errno = errno;

	if (!bus->ops->open_share || !lock_views(bus, LOCK_PATIENCE))
		return NULL;
	drop_ended_views(bus);
	if (!view->id)
		fill(bus, view, id);
	unlock_views(bus);
	errno = saved_errno;
	return view->id == id ? view->cpu : NULL;
}

void bus_forget_views(struct bus *bus)
{
	for (struct bus_view *view = bus->first_view; view; view = view->next)
		view->id = 0;
	bus->first_view = NULL;
	bus->views_locked = false;
}

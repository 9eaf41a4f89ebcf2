// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The descriptors that this process keeps of its peers' /proc/self/mem. */
#include <errno.h>
#include <unistd.h>

#include "bus.h"

/* The program may have closed the descriptor, and reused its number. */
static bool is_open(const struct bus_memory_file *file)
{
	return file->token &&
	       lseek(file->fd, 0, SEEK_CUR) == (off_t)file->token;
}

void bus_close_memory_files(struct bus *bus)
{
	for (unsigned int i = 0; i < BUS_MEMORY_FILES; i++)
		if (is_open(&bus->memory_files[i]))
			close(bus->memory_files[i].fd);
}

static bool serves_the_living(const struct bus *bus,
			      const struct bus_memory_file *file)
{
	const struct bus_identity *peer =
		&bus->header->processes[file->space].identity;

	return file->token && file->token == peer->token &&
	       __atomic_load_n(&peer->pid, __ATOMIC_RELAXED);
}

/* Otherwise a server would keep a file for each client that it has had. */
void bus_sweep_memory_files(struct bus *bus)
{
	for (unsigned int i = 0; i < BUS_MEMORY_FILES; i++) {
		struct bus_memory_file *file = &bus->memory_files[i];

		if (!file->token || serves_the_living(bus, file) ||
		    pthread_rwlock_trywrlock(&file->lock))
			continue;
		if (!serves_the_living(bus, file)) {
			if (is_open(file))
				close(file->fd);
			file->token = 0;
		}
		pthread_rwlock_unlock(&file->lock);
	}
}

static int replace(struct bus *bus, unsigned int space, __u64 token)
{
	struct bus_memory_file *file = bus_memory_file(bus, space);
	int fd;

	bus_sweep_memory_files(bus);
	fd = bus->ops->open_memory(bus, space);
	if (fd < 0) {
		file->missing = token;
		return -fd;
	}
	pthread_rwlock_wrlock(&file->lock);
	if (fd != file->fd && is_open(file))
		close(file->fd);
	file->fd = fd;
	file->space = space;
	file->token = token;
	return 0;
}

/*
 * Asking the daemon costs as much as a hundred copies. So unless the caller
 * @insists, it is not asked twice, nor for a place that is in use.
 */
int bus_lock_memory_file(struct bus *bus, unsigned int space, bool insists)
{
	const __u64 token = bus->header->processes[space].identity.token;
	struct bus_memory_file *file = bus_memory_file(bus, space);
	int cancellation, error;

	/* This fails in a signal handler that has interrupted replace(). */
	if (pthread_rwlock_rdlock(&file->lock))
		return EBUSY;
	if (file->token == token && is_open(file))
		return 0;
	pthread_rwlock_unlock(&file->lock);
	if (!insists &&
	    (file->missing == token ||
	     (file->token != token && serves_the_living(bus, file))))
		return EBUSY;

	/* A thread must not end while it holds the card's locks. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	error = replace(bus, space, token);
	pthread_setcancelstate(cancellation, NULL);
	return error;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The address spaces of the processes that have on-demand regions. Each is on
 * the bus as a run of pins. The daemon also has the process's maps file, and
 * reads it for whoever must know a protection.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"
#include "procfs.h"

#define PINS (BUS_ADDRESS_SPACE >> BUS_PIN_SHIFT)

_Static_assert(PINS <= BUS_PIN_CHUNK, "an address space takes one chunk");

/* It also covers the files' positions. */
static pthread_mutex_t maps_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct maps {
	bool is_open;
	int fd;
} maps_files[BUS_SPACES];

/* A negative @fd stands for none. */
static void set_maps(unsigned int space, int fd)
{
	pthread_mutex_lock(&maps_mutex);
	if (maps_files[space].is_open)
		close(maps_files[space].fd);
	maps_files[space] = (struct maps){ fd >= 0, fd };
	pthread_mutex_unlock(&maps_mutex);
}

static int fill_pins(struct process *process)
{
	struct bus_pin *pins = fabric_header(process->fabric)->pins;
	u64 first;
	int err = pin_give_chunk(process, &first);

	if (err)
		return err;
	for (u64 i = 0; i < PINS; i++)
		pins[first + i] = (struct bus_pin){
			.space = process->space,
			.flags = PIECE_ON_DEMAND,
			/* Any of its pages may be shared with another pin. */
			.is_aliased = true,
			.is_held = true,
			.address = i << BUS_PIN_SHIFT,
			.origin = i << BUS_PIN_SHIFT,
			.length = 1ULL << BUS_PIN_SHIFT,
		};
	process->address_space = bus_address(first, 0);
	return 0;
}

int address_space_expose(struct mm_struct *mm, u64 *bus)
{
	struct process *process = container_of(mm, struct process, mm);
	const int fd = process->extras.is_on_demand ?
			       fcntl(process->given_fd, F_DUPFD_CLOEXEC, 0) :
			       -1;
	int err = 0;

	if (fd >= 0) {
		set_maps(process->space, fd);
	} else if (!process->address_space) {
		caller_log(
			CARD_EXPLAIN,
			"a process's first on-demand region needs /proc, and a free descriptor");
		return -EMFILE;
	}
	if (!process->address_space)
		err = fill_pins(process);
	*bus = process->address_space;
	return err;
}

static s64 count_accessible(int fd, const struct bus_access *access)
{
	const unsigned int needed = access->write ? PROT_WRITE : PROT_READ;
	struct mapping mapping;
	u64 done = 0;

	while (done < access->length) {
		const u64 address = access->address + done;
		enum lookup result = procfs_query(fd, address, &mapping);

		if (result == LOOKUP_UNANSWERED)
			result = procfs_read(fd, address, UINT_MAX, &mapping);
		if (result == LOOKUP_UNANSWERED)
			return -ESRCH;
		if (result == LOOKUP_HOLE || needed & ~mapping.protection)
			return done;
		done = mapping.end - access->address;
	}
	return access->length;
}

s64 address_space_accessible(const struct bus_access *access)
{
	const struct maps *maps = &maps_files[access->space % BUS_SPACES];
	s64 count;

	pthread_mutex_lock(&maps_mutex);
	count = maps->is_open ? count_accessible(maps->fd, access) : -ESRCH;
	pthread_mutex_unlock(&maps_mutex);
	return count;
}

s64 address_space_accessible_in(struct mm_struct *mm, u64 address, u64 length,
				bool write)
{
	const struct process *process = container_of(mm, struct process, mm);

	return address_space_accessible(
		&(struct bus_access){ address, length, process->space, write });
}

void address_space_close(struct process *process)
{
	set_maps(process->space, -1);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Faults in on-demand memory. process_vm_writev() and its twin find them as
 * they copy. A request that copies nothing has to look at the owner's mappings,
 * and so has one that uses the memory file, which ignores protections.
 */
#include <errno.h>

#include "bus.h"
#include "card/thread.h"

enum card_fault bus_page_fault(__u64 address, bool write)
{
	card_thread.fault_address = address;
	return CARD_PAGE_FAULT |
	       (write ? CARD_TARGET_FAULT : CARD_SOURCE_FAULT);
}

int bus_check_mappings(struct bus *bus, const struct bus_access *access,
		       enum card_fault *fault)
{
	const int saved_errno = errno;
	const __s64 accessible = bus->ops->accessible(access);

	errno = saved_errno;
	if (accessible < 0)
		return -accessible;
	if ((__u64)accessible < access->length)
		*fault = bus_page_fault(access->address + accessible,
					access->write);
	return 0;
}

/* A request is not failed for want of a descriptor to ask the daemon with. */
enum card_fault bus_probe(struct card_host *host, __u64 address, __u64 length,
			  bool write)
{
	struct bus *bus = (struct bus *)host;
	const struct bus_pin *pin =
		&bus->header->pins[address >> BUS_PIN_SHIFT];
	enum card_fault fault = CARD_NO_FAULT;
	struct bus_access access;

	if (!(pin->flags & PIECE_ON_DEMAND))
		return fault;
	access =
		(struct bus_access){ pin->address + (address & BUS_OFFSET_MASK),
				     length, pin->space, write };
	return bus_check_mappings(bus, &access, &fault) == ESRCH ?
		       CARD_MEMORY_GONE :
		       fault;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Finds the memory behind a bus address, which names a pin (the record of where
 * one registration's pages are now) and an offset in it.
 */
#include <stdatomic.h>
#include <stdio.h>

#include "bus.h"
#include "card/thread.h"

#define SPACE_SHIFT 48

static struct bus_pin *pin_at(const struct bus *bus, __u64 address)
{
	return &bus->header->pins[address >> BUS_PIN_SHIFT];
}

/* Trusts nothing in the pin, as a driver's key may name any bus address. */
static const struct bus_pin *piece_at(const struct bus *bus, __u64 address)
{
	const struct bus_pin *piece = pin_at(bus, address);

	while ((address & BUS_OFFSET_MASK) - piece->offset >= piece->length) {
		if (!piece->next)
			return NULL;
		piece = &bus->header->pins[piece->next];
	}
	return piece;
}

static inline char *find_in_view(struct bus *bus, const struct bus_pin *pin,
				 __u64 offset)
{
	const __u64 id = pin->share;
	const struct bus_view *view = &bus->views[id % BUS_SHARES];
	char *cpu;

	if (!id || bus->header->shares[id % BUS_SHARES].is_closed)
		return NULL;
	cpu = view->id == id ? view->cpu : bus_open_view(bus, id);
	return cpu ? cpu + pin->share_offset + (offset - pin->offset) : NULL;
}

static bool shuns_view(const struct bus *bus, const struct bus_pin *pin)
{
	return bus->shuns_views &&
	       !bus->header->shares[pin->share % BUS_SHARES].is_sealed;
}

/* The child that holds the device of a process that has ended; or zero. */
static unsigned int heir_of(const struct bus *bus, unsigned int space)
{
	const unsigned int heir = bus->header->processes[space].heir;

	return heir && bus_is_alive(bus, heir) ? heir : 0;
}

/* Tells the process @space, once for each pin. */
static __attribute__((cold)) void explain_use(struct bus *bus,
					      struct bus_pin *pin,
					      const struct bus_pin *piece,
					      unsigned int space,
					      const char *fate, bool fails)
{
	SCRATCH(char, line, CARD_LINE_SIZE);

	if (pin->is_explained || !bus->host.log ||
	    atomic_exchange(&pin->is_explained, true))
		return;
	snprintf(
		line, CARD_LINE_SIZE,
		"a request uses a region whose memory, %llu bytes at %#llx, has since been %s; %s",
		piece->length, piece->origin, fate,
		fails ? "the request fails, as the old pages could not be kept" :
			"as on an adapter, it finds the old pages, and not what the program has there now");
	card_log(card_switch_card(bus->sw, 0), space, CARD_EXPLAIN, "%s", line);
}

struct bus_place bus_locate(struct bus *bus, __u64 address, __u64 length)
{
	const __u64 offset = address & BUS_OFFSET_MASK;
	const struct bus_pin *piece = piece_at(bus, address);
	struct bus_pin *pin = pin_at(bus, address);
	struct bus_place place = { .space = pin->space };
	unsigned int heir;
	bool is_alive;

	if (!piece)
		return (struct bus_place){ .is_lost = true };
	place.address = piece->address + (offset - piece->offset);
	place.length = piece->offset + piece->length - offset;
	if (place.length > length)
		place.length = length;
	place.flags = piece->flags & PIECE_INDIRECT;
	if (piece->flags & PIECE_GIVEN_UP)
		explain_use(bus, pin, piece, pin->space,
			    "unmapped, freed or discarded",
			    piece->flags & PIECE_LOST);
	if (piece->flags & PIECE_LOST) {
		place.is_lost = true;
		return place;
	}
	if (place.space == bus->host.id && !place.flags) {
		place.cpu = (char *)(unsigned long)place.address;
		return place;
	}

	/* If no thread has its liveness mutex, only a system call can tell. */
	is_alive = bus_is_alive(bus, place.space);
	heir = is_alive ? 0 : heir_of(bus, place.space);
	if ((heir || (is_alive && !shuns_view(bus, pin))) &&
	    !(piece->flags & PIECE_UNSHARED))
		place.cpu = find_in_view(bus, pin, offset);
	if (heir && piece->first_heir &&
	    piece->first_heir <= bus->header->processes[heir].identity.fork)
		place.space = heir;
	else if (heir && pin->is_private)
		explain_use(bus, pin, piece, heir,
			    "left behind by a fork whose parent has ended",
			    !place.cpu);
	return place;
}

static __attribute__((noinline)) void *resolve_slowly(struct bus *bus,
						      __u64 address,
						      __u64 length)
{
	const struct bus_place place = bus_locate(bus, address, length);

	return place.length == length ? place.cpu : NULL;
}

void *bus_resolve(struct card_host *host, __u64 address, __u64 length)
{
	struct bus *bus = (struct bus *)host;
	const struct bus_pin *pin = pin_at(bus, address);
	const __u64 offset = address & BUS_OFFSET_MASK, id = pin->share;
	const struct bus_view *view = &bus->views[id % BUS_SHARES];

	if (pin->plain_space == host->id)
		return (char *)(unsigned long)(pin->address +
					       (offset - pin->offset));
	if (pin->plain_space && !id)
		return NULL;
	if (!pin->plain_space || !bus_is_alive(bus, pin->plain_space) ||
	    view->id != id || bus->shuns_views || !view->cpu ||
	    bus->header->shares[id % BUS_SHARES].is_closed)
		return resolve_slowly(bus, address, length);
	return view->cpu + pin->share_offset + (offset - pin->offset);
}

/* Shareable memory gets its data at once, even where no view is to be had. */
bool bus_may_bounce(struct card_host *host, __u64 address)
{
	const struct bus *bus = (struct bus *)host;
	const struct bus_pin *pin = pin_at(bus, address);
	const unsigned int space = pin->plain_space;

	return space && pin->may_bounce && !pin->share &&
	       bus_is_alive(bus, space);
}

/* The addresses of shared or moved memory agree only within a page. */
__u64 bus_identify(struct card_host *host, __u64 address)
{
	const struct bus_pin *pin = pin_at((struct bus *)host, address);

	return (pin->is_aliased ? CARD_ALIASED : 0) |
	       (__u64)pin->space << SPACE_SHIFT |
	       (pin->origin + ((address & BUS_OFFSET_MASK) - pin->offset));
}

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A space of numbers, shared out so that one kind of user cannot starve
 * another. The root zone is the whole space. Every other zone is a run of
 * numbers that its parent has given up, until the zone is removed.
 */
#ifndef MFHCA_CORE_ZONES_H
#define MFHCA_CORE_ZONES_H

#include <linux/list.h>
#include <linux/mutex.h>

#include "core/numbers.h"

/*
 * Whose numbers a full zone may take, by priority. They are tried in this
 * order, and within each kind the nearest priority comes first.
 */
enum mfhca_zone_fallback {
	MFHCA_ZONE_TRY_EQUAL = BIT(0),
	MFHCA_ZONE_TRY_LOWER = BIT(1),
	MFHCA_ZONE_TRY_HIGHER = BIT(2),
};

struct mfhca_zone_spec {
	u32 count; /* a power of two, to which the zone is also aligned */
	int priority;
	unsigned int fallback;
	bool round_robin; /* or else lowest first, whatever its parent does */
};

struct mfhca_zone {
	struct mfhca_numbers numbers;
	struct mfhca_zone_spec spec;
	struct mfhca_zone *parent;
	struct list_head link;
};

struct mfhca_zones {
	struct mfhca_zone root; /* of priority 0, and with no fall-back */
	struct mutex lock; /* for the list */
	struct list_head by_priority; /* highest first, then oldest first */
};

int mfhca_zones_init(struct mfhca_zones *zones,
		     const struct mfhca_number_space *space);
void mfhca_zones_cleanup(struct mfhca_zones *zones);

int mfhca_zone_add(struct mfhca_zones *zones, struct mfhca_zone *zone,
		   struct mfhca_zone *parent,
		   const struct mfhca_zone_spec *spec);
/* Refuses, with a warning, a zone that has numbers out or zones inside. */
void mfhca_zone_remove(struct mfhca_zones *zones, struct mfhca_zone *zone);

/* As mfhca_numbers_get_range(), with all the numbers from one zone. */
int mfhca_zone_get(struct mfhca_zones *zones, struct mfhca_zone *zone,
		   u32 count, u32 align, u32 skip_mask, u32 *first);
/*
 * With a NULL @zone, goes by the number alone. Otherwise refuses, with a
 * warning, a number that @zone could not have given.
 */
void mfhca_zone_put(struct mfhca_zones *zones, struct mfhca_zone *zone,
		    u32 first, u32 count);

/* The lowest index of a zone. */
static inline u32 mfhca_zone_base(const struct mfhca_zone *zone)
{
	return zone->numbers.space.reserved_low;
}

#endif

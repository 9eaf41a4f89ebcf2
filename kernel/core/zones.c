// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include "core/zones.h"

int mfhca_zones_init(struct mfhca_zones *zones,
		     const struct mfhca_number_space *space)
{
	zones->root = (struct mfhca_zone){
		.spec = { .count = space->size,
			  .round_robin = space->round_robin },
	};
	mutex_init(&zones->lock);
	INIT_LIST_HEAD(&zones->by_priority);
	list_add_tail(&zones->root.link, &zones->by_priority);
	return mfhca_numbers_init(&zones->root.numbers, space);
}

void mfhca_zones_cleanup(struct mfhca_zones *zones)
{
	mfhca_numbers_cleanup(&zones->root.numbers);
}

static struct list_head *place_for(struct mfhca_zones *zones, int priority)
{
	struct mfhca_zone *zone;

	list_for_each_entry(zone, &zones->by_priority, link)
		if (zone->spec.priority < priority)
			return &zone->link;
	return &zones->by_priority;
}

int mfhca_zone_add(struct mfhca_zones *zones, struct mfhca_zone *zone,
		   struct mfhca_zone *parent,
		   const struct mfhca_zone_spec *spec)
{
	struct mfhca_number_space space = parent->numbers.space;
	u32 first;
	int err;

	err = mfhca_numbers_get_range(&parent->numbers, spec->count,
				      spec->count, 0, &first);
	if (err)
		return err;

	/* A window on the same space keeps indices and generations in place. */
	space.reserved_low = mfhca_numbers_index(&parent->numbers, first);
	space.reserved_high = space.size - space.reserved_low - spec->count;
	space.round_robin = spec->round_robin;
	*zone = (struct mfhca_zone){ .spec = *spec, .parent = parent };
	err = mfhca_numbers_init(&zone->numbers, &space);
	if (err) {
		mfhca_numbers_put_range(&parent->numbers, first, spec->count);
		return err;
	}

	mutex_lock(&zones->lock);
	list_add_tail(&zone->link, place_for(zones, spec->priority));
	mutex_unlock(&zones->lock);
	return 0;
}

void mfhca_zone_remove(struct mfhca_zones *zones, struct mfhca_zone *zone)
{
	mutex_lock(&zones->lock);
	if (!WARN_ON(zone->numbers.in_use)) {
		list_del(&zone->link);
		mfhca_numbers_put_range(&zone->parent->numbers,
					mfhca_zone_base(zone),
					zone->spec.count);
		mfhca_numbers_cleanup(&zone->numbers);
	}
	mutex_unlock(&zones->lock);
}

static bool may_borrow(const struct mfhca_zone *zone,
		       const struct mfhca_zone *lender, unsigned int kinds)
{
	unsigned int kind = MFHCA_ZONE_TRY_EQUAL;

	if (lender->spec.priority < zone->spec.priority)
		kind = MFHCA_ZONE_TRY_LOWER;
	if (lender->spec.priority > zone->spec.priority)
		kind = MFHCA_ZONE_TRY_HIGHER;
	return lender != zone && (kind & kinds & zone->spec.fallback);
}

static int borrow(struct mfhca_zones *zones, const struct mfhca_zone *zone,
		  u32 count, u32 align, u32 skip_mask, u32 *first)
{
	struct mfhca_zone *lender;

	list_for_each_entry(lender, &zones->by_priority, link)
		if (may_borrow(zone, lender,
			       MFHCA_ZONE_TRY_EQUAL | MFHCA_ZONE_TRY_LOWER) &&
		    !mfhca_numbers_get_range(&lender->numbers, count, align,
					     skip_mask, first))
			return 0;
	list_for_each_entry_reverse(lender, &zones->by_priority, link)
		if (may_borrow(zone, lender, MFHCA_ZONE_TRY_HIGHER) &&
		    !mfhca_numbers_get_range(&lender->numbers, count, align,
					     skip_mask, first))
			return 0;
	return -ENOMEM;
}

int mfhca_zone_get(struct mfhca_zones *zones, struct mfhca_zone *zone,
		   u32 count, u32 align, u32 skip_mask, u32 *first)
{
	int err;

	mutex_lock(&zones->lock);
	err = mfhca_numbers_get_range(&zone->numbers, count, align, skip_mask,
				      first);
	if (err == -ENOMEM)
		err = borrow(zones, zone, count, align, skip_mask, first);
	mutex_unlock(&zones->lock);
	return err;
}

static bool spans(const struct mfhca_zone *zone, u32 index)
{
	return index - mfhca_zone_base(zone) < zone->spec.count;
}

/* A zone may be as large as its parent, so size does not tell them apart. */
static bool is_inside(const struct mfhca_zone *zone,
		      const struct mfhca_zone *outer)
{
	while (zone && zone != outer)
		zone = zone->parent;
	return zone;
}

static struct mfhca_zone *innermost(struct mfhca_zones *zones, u32 index)
{
	struct mfhca_zone *zone, *found = &zones->root;

	list_for_each_entry(zone, &zones->by_priority, link)
		if (spans(zone, index) && is_inside(zone, found))
			found = zone;
	return found;
}

void mfhca_zone_put(struct mfhca_zones *zones, struct mfhca_zone *zone,
		    u32 first, u32 count)
{
	u32 index = mfhca_numbers_index(&zones->root.numbers, first);
	struct mfhca_zone *owner;

	mutex_lock(&zones->lock);
	owner = innermost(zones, index);
	if (!WARN_ON(zone && owner != zone && !may_borrow(zone, owner, ~0U)))
		mfhca_numbers_put_range(&owner->numbers, first, count);
	mutex_unlock(&zones->lock);
}

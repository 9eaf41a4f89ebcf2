/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The objects of one kind: their numbers, their contexts in ICM, and the way
 * from a number in an event back to the object.
 *
 * An object is reserved, handed to the device, and published. It is taken back
 * from the device, retired, and released. Only the first two steps can fail.
 */
#ifndef MFHCA_CORE_POOL_H
#define MFHCA_CORE_POOL_H

#include <linux/completion.h>
#include <linux/refcount.h>
#include <linux/xarray.h>

#include "core/icm.h"
#include "core/zones.h"

struct mfhca_pool {
	const struct mfhca_dev *dev;
	const char *kind; /* for messages */
	struct mfhca_zones zones;
	struct xarray objects; /* by index */
	struct mfhca_table *tables[6]; /* up to the first NULL */
};

struct mfhca_object {
	u32 number;
	struct mfhca_zone *zone; /* that was asked; NULL if none was */
	refcount_t users;
	struct completion unused;
};

/* Set the pool's tables first. */
int mfhca_pool_init(const struct mfhca_dev *dev, struct mfhca_pool *pool,
		    const char *kind, const struct mfhca_number_space *space);
void mfhca_pool_cleanup(struct mfhca_pool *pool);

/* Takes any number that @zone can give. */
int mfhca_object_reserve(struct mfhca_pool *pool, struct mfhca_object *object,
			 struct mfhca_zone *zone);
/* Takes a number that no zone gives out; -EBUSY says that it is taken. */
int mfhca_object_claim(struct mfhca_pool *pool, struct mfhca_object *object,
		       u32 number);
void mfhca_object_publish(struct mfhca_pool *pool, struct mfhca_object *object);
/* Unpublishes, and waits until all who got the object have put it. */
void mfhca_object_retire(struct mfhca_pool *pool, struct mfhca_object *object);
void mfhca_object_release(struct mfhca_pool *pool, struct mfhca_object *object);

/* Takes no reference: the caller holds a lock that keeps the object. */
struct mfhca_object *mfhca_object_find(struct mfhca_pool *pool, u32 number);
/* These two may be called from an interrupt. */
struct mfhca_object *mfhca_object_get(struct mfhca_pool *pool, u32 number);
void mfhca_object_put(struct mfhca_object *object);

static inline u32 mfhca_pool_capacity(const struct mfhca_pool *pool)
{
	return mfhca_numbers_capacity(&pool->zones.root.numbers);
}

static inline u32 mfhca_object_index(const struct mfhca_pool *pool,
				     const struct mfhca_object *object)
{
	return mfhca_numbers_index(&pool->zones.root.numbers, object->number);
}

#endif

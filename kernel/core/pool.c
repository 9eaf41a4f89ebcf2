// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/slab.h>

#include "core/device.h"

int mfhca_pool_init(const struct mfhca_dev *dev, struct mfhca_pool *pool,
		    const char *kind, const struct mfhca_number_space *space)
{
	pool->dev = dev;
	pool->kind = kind;
	xa_init_flags(&pool->objects, XA_FLAGS_LOCK_IRQ);
	return mfhca_zones_init(&pool->zones, space);
}

void mfhca_pool_cleanup(struct mfhca_pool *pool)
{
	WARN_ON(!xa_empty(&pool->objects));
	mfhca_zones_cleanup(&pool->zones);
}

int mfhca_object_claim(struct mfhca_pool *pool, struct mfhca_object *object,
		       u32 number)
{
	int i, err;
	u32 index;

	object->number = number;
	object->zone = NULL;
	index = mfhca_object_index(pool, object);
	err = xa_insert_irq(&pool->objects, index, NULL, GFP_KERNEL);
	if (err)
		return err;
	for (i = 0; pool->tables[i]; i++) {
		err = mfhca_table_get(pool->tables[i], index);
		if (err)
			goto err_put_tables;
	}
	refcount_set(&object->users, 1);
	init_completion(&object->unused);
	return 0;

err_put_tables:
	while (i--)
		mfhca_table_put(pool->tables[i], index);
	xa_erase_irq(&pool->objects, index);
	return err;
}

int mfhca_object_reserve(struct mfhca_pool *pool, struct mfhca_object *object,
			 struct mfhca_zone *zone)
{
	u32 number;
	int err;

	if (mfhca_zone_get(&pool->zones, zone, 1, 1, 0, &number))
		return mfhca_refuse(
			pool->dev, ENOMEM,
			"make another %s: the device's table of %u is full",
			pool->kind, pool->zones.root.spec.count);
	err = mfhca_object_claim(pool, object, number);
	if (err)
		mfhca_zone_put(&pool->zones, zone, number, 1);
	else
		object->zone = zone;
	return err;
}

void mfhca_object_publish(struct mfhca_pool *pool, struct mfhca_object *object)
{
	/* The slot is reserved, so this allocates nothing and cannot fail. */
	xa_store_irq(&pool->objects, mfhca_object_index(pool, object), object,
		     GFP_KERNEL);
}

void mfhca_object_retire(struct mfhca_pool *pool, struct mfhca_object *object)
{
	xa_erase_irq(&pool->objects, mfhca_object_index(pool, object));
	mfhca_object_put(object);
	wait_for_completion(&object->unused);
}

void mfhca_object_release(struct mfhca_pool *pool, struct mfhca_object *object)
{
	u32 index = mfhca_object_index(pool, object);
	int i;

	for (i = 0; pool->tables[i]; i++)
		mfhca_table_put(pool->tables[i], index);
	/* An object that was never published still has its slot reserved. */
	xa_erase_irq(&pool->objects, index);
	if (object->zone)
		mfhca_zone_put(&pool->zones, object->zone, object->number, 1);
}

struct mfhca_object *mfhca_object_find(struct mfhca_pool *pool, u32 number)
{
	struct mfhca_object *object =
		xa_load(&pool->objects,
			mfhca_numbers_index(&pool->zones.root.numbers, number));

	return object && object->number == number ? object : NULL;
}

struct mfhca_object *mfhca_object_get(struct mfhca_pool *pool, u32 number)
{
	struct mfhca_object *object;
	unsigned long flags;

	xa_lock_irqsave(&pool->objects, flags);
	object = mfhca_object_find(pool, number);
	if (object)
		refcount_inc(&object->users);
	xa_unlock_irqrestore(&pool->objects, flags);
	return object;
}

void mfhca_object_put(struct mfhca_object *object)
{
	if (refcount_dec_and_test(&object->users))
		complete(&object->unused);
}

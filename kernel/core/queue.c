// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What every queue needs: a ring, a number with its contexts, and records. */
#include "core/device.h"

static int get_ring(struct mfhca_dev *dev, struct mfhca_ring *ring,
		    const struct mfhca_queue_spec *spec,
		    const struct mfhca_user_queue *user)
{
	struct mfhca_ring_spec wanted = { .size = spec->size,
					  .access = spec->access };

	if (!user)
		return mfhca_ring_alloc(dev, ring, spec->pd ?: &dev->pd,
					spec->size, spec->access);
	wanted.pdn = spec->pd ? spec->pd->number : user->pdn;
	return mfhca_ring_adopt(dev, ring, user->uar, user->lkey, &wanted);
}

static void release(struct mfhca_dev *dev, struct mfhca_queue *queue)
{
	while (queue->record_count)
		mfhca_record_release(dev, queue->uar,
				     &queue->records[--queue->record_count]);
	mfhca_object_release(queue->pool, &queue->object);
	mfhca_ring_release(dev, &queue->ring);
}

int mfhca_queue_reserve(struct mfhca_dev *dev, struct mfhca_queue *queue,
			const struct mfhca_queue_spec *spec,
			const struct mfhca_user_queue *user)
{
	int i, err;

	queue->pool = spec->pool;
	queue->uar = user ? user->uar : &dev->uar;
	queue->record_count = 0;

	err = get_ring(dev, &queue->ring, spec, user);
	if (err)
		return err;
	err = mfhca_object_reserve(queue->pool, &queue->object, spec->number);
	if (err) {
		mfhca_ring_release(dev, &queue->ring);
		return err;
	}

	for (i = 0; i < MFHCA_MAX_RECORDS && spec->records[i]; i++) {
		if (user)
			err = mfhca_record_pin(dev, user->uar,
					       &user->records[i],
					       &queue->records[i]);
		else
			err = mfhca_record_alloc(dev, spec->records[i],
						 queue->object.number,
						 &queue->records[i]);
		if (err) {
			release(dev, queue);
			return err;
		}
		queue->record_count++;
	}
	return 0;
}

int mfhca_queue_enable(struct mfhca_dev *dev, struct mfhca_queue *queue,
		       enum mfhca_opcode opcode,
		       const struct mfhca_context *context)
{
	int err = mfhca_cmd_write(dev, opcode, queue->object.number, context,
				  sizeof(*context));

	if (err)
		release(dev, queue);
	else
		mfhca_object_publish(queue->pool, &queue->object);
	return err;
}

void mfhca_queue_destroy(struct mfhca_dev *dev, struct mfhca_queue *queue)
{
	mfhca_object_retire(queue->pool, &queue->object);
	release(dev, queue);
}

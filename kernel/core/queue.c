// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What every queue needs: a ring, a number with its contexts, and records. */
#include "core/device.h"

static int get_ring(struct mfhca_dev *dev, struct mfhca_queue *queue,
		    const struct mfhca_queue_spec *spec,
		    const struct mfhca_user_queue *user)
{
	const struct mfhca_pd *pd = spec->pd ?: &dev->pd;
	struct mfhca_ring_spec wanted = {
		.pdn = user && !spec->pd ? user->pdn : pd->number,
		.size = spec->size,
		.access = spec->access,
	};

	queue->pdn = wanted.pdn;
	if (user)
		return dev->chip->rings->adopt(dev, &queue->ring, user,
					       &wanted);
	return mfhca_ring_alloc(dev, &queue->ring, pd, spec->size,
				spec->access);
}

static void release(struct mfhca_dev *dev, struct mfhca_queue *queue)
{
	if (dev->chip->records)
		dev->chip->records->put(dev, queue);
	mfhca_object_release(queue->pool, &queue->object);
	mfhca_ring_release(dev, &queue->ring);
}

int mfhca_queue_reserve(struct mfhca_dev *dev, struct mfhca_queue *queue,
			const struct mfhca_queue_spec *spec,
			const struct mfhca_user_queue *user)
{
	int err;

	*queue = (struct mfhca_queue){
		.pool = spec->pool,
		.uar = user ? user->uar : &dev->uar,
	};
	err = get_ring(dev, queue, spec, user);
	if (err)
		return err;
	if (spec->zone)
		err = mfhca_object_reserve(queue->pool, &queue->object,
					   spec->zone);
	else
		err = mfhca_object_claim(queue->pool, &queue->object,
					 spec->number);
	if (err) {
		mfhca_ring_release(dev, &queue->ring);
		return err;
	}
	if (dev->chip->records)
		err = dev->chip->records->get(dev, queue, spec->kind, user);
	if (err)
		release(dev, queue);
	return err;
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

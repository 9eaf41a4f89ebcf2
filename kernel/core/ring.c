// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The memory of a queue: a buffer of the kernel's, or memory of a process's. */
#include <rdma/ib_umem.h>

#include "core/device.h"

int mfhca_ring_alloc(struct mfhca_dev *dev, struct mfhca_ring *ring,
		     const struct mfhca_pd *pd, size_t size, u32 access)
{
	int err;

	*ring = (struct mfhca_ring){};
	err = mfhca_buf_alloc(dev, &ring->buf, size);
	if (err)
		return err;
	err = dev->chip->rings->expose(dev, ring, pd, size, access);
	if (err)
		mfhca_buf_free(dev, &ring->buf);
	return err;
}

void mfhca_ring_release(struct mfhca_dev *dev, struct mfhca_ring *ring)
{
	dev->chip->rings->withdraw(dev, ring);
	mfhca_buf_free(dev, &ring->buf);
}

static int expose_region(struct mfhca_dev *dev, struct mfhca_ring *ring,
			 const struct mfhca_pd *pd, size_t size, u32 access)
{
	ring->mr = mfhca_mr_from_buf(dev, pd, &ring->buf, size, access);
	return IS_ERR(ring->mr) ? PTR_ERR(ring->mr) : 0;
}

static bool holds_ring(const struct mfhca_mr *mr, const struct mfhca_uar *uar,
		       const struct mfhca_ring_spec *spec)
{
	return mr->owner == uar && mr->pdn == spec->pdn && !mr->ib.iova &&
	       mr->ib.length >= spec->size && !(spec->access & ~mr->access);
}

static int adopt_region(struct mfhca_dev *dev, struct mfhca_ring *ring,
			const struct mfhca_user_queue *user,
			const struct mfhca_ring_spec *spec)
{
	struct mfhca_object *object;
	struct mfhca_mr *mr;
	bool held;

	/* Checked first: a stranger's hold would delay its destruction. */
	xa_lock_irq(&dev->mrs.objects);
	object = mfhca_object_find(&dev->mrs,
				   dev->chip->key_to_number(user->lkey));
	mr = object ? container_of(object, struct mfhca_mr, object) : NULL;
	held = mr && holds_ring(mr, user->uar, spec);
	if (held) {
		refcount_inc(&object->users);
		*ring = (struct mfhca_ring){ .mr = mr };
	}
	xa_unlock_irq(&dev->mrs.objects);
	if (!held)
		return mfhca_refuse(
			dev, EINVAL,
			"use key %#x for a ring: it must be this context's, in the queue's PD, and cover %zu bytes from iova 0",
			user->lkey, spec->size);
	return 0;
}

static void withdraw_region(struct mfhca_dev *dev, struct mfhca_ring *ring)
{
	if (ring->buf.blocks)
		mfhca_mr_destroy(dev, ring->mr);
	else
		mfhca_mr_put(dev, ring->mr);
}

const struct mfhca_ring_memory_ops mfhca_rings_by_key = {
	.regions = 1,
	.expose = expose_region,
	.adopt = adopt_region,
	.withdraw = withdraw_region,
};

static int expose_pages(struct mfhca_dev *dev, struct mfhca_ring *ring,
			const struct mfhca_pd *pd, size_t size, u32 access)
{
	return mfhca_mtt_from_buf(dev, &ring->mtt, &ring->buf);
}

static int adopt_pages(struct mfhca_dev *dev, struct mfhca_ring *ring,
		       const struct mfhca_user_queue *user,
		       const struct mfhca_ring_spec *spec)
{
	unsigned long address = user->ring_address;
	int err;

	if (address != user->ring_address || offset_in_page(address))
		return mfhca_refuse(dev, EINVAL,
				    "use a ring at %#llx: it must start a page",
				    user->ring_address);
	/* Pinned for writing, or a fork would leave the device a stale copy. */
	*ring = (struct mfhca_ring){
		.umem = mfhca_pin(dev, address, spec->size,
				  IB_ACCESS_LOCAL_WRITE),
	};
	if (IS_ERR(ring->umem))
		return PTR_ERR(ring->umem);
	err = mfhca_mtt_from_umem(dev, &ring->mtt, ring->umem, 0);
	if (err)
		ib_umem_release(ring->umem);
	return err;
}

static void withdraw_pages(struct mfhca_dev *dev, struct mfhca_ring *ring)
{
	mfhca_mtt_free(dev, &ring->mtt);
	ib_umem_release(ring->umem);
}

const struct mfhca_ring_memory_ops mfhca_rings_by_address = {
	.expose = expose_pages,
	.adopt = adopt_pages,
	.withdraw = withdraw_pages,
};

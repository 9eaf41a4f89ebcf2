// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Sizes the allocators of a device from its limits. */
#include "core/device.h"

#define XRCDS (1 << 16)

/*
 * Numbers go lowest first, which keeps ICM compact, and count generations. One
 * that has no bits for that goes round robin instead.
 */
static struct mfhca_number_space space_of(const struct mfhca_dev *dev,
					  enum mfhca_resource resource,
					  u32 mask)
{
	const struct mfhca_table_layout *table =
		&dev->limits.resources[resource];

	return (struct mfhca_number_space){
		.size = table->entries,
		.mask = mask ?: table->entries - 1,
		.reserved_low = table->reserved,
		.round_robin = !mask,
	};
}

static int init_pools(struct mfhca_dev *dev)
{
	struct mfhca_number_space mrs = space_of(dev, MFHCA_MPT, U32_MAX);
	struct mfhca_number_space cqs =
		space_of(dev, MFHCA_CQC, dev->chip->cqn_mask);
	struct mfhca_number_space srqs = space_of(dev, MFHCA_SRQC, 0);
	struct mfhca_number_space qps =
		space_of(dev, MFHCA_QPC, dev->chip->qpn_mask);
	int err;

	/* No region may get the key that ends a scatter list. */
	mrs.reserved_low = max(mrs.reserved_low,
			       dev->chip->key_to_number(MFHCA_LKEY_END) + 1);
	/* The last index could make the multicast QP number. */
	qps.reserved_high = 1;

	dev->mrs.tables[0] = &dev->tables[MFHCA_MPT];
	dev->cqs.tables[0] = &dev->tables[MFHCA_CQC];
	dev->cqs.tables[1] = &dev->tables[MFHCA_CQ_CMPT];
	dev->srqs.tables[0] = &dev->tables[MFHCA_SRQC];
	dev->srqs.tables[1] = &dev->tables[MFHCA_SRQ_CMPT];
	dev->qps.tables[0] = &dev->tables[MFHCA_QPC];
	dev->qps.tables[1] = &dev->tables[MFHCA_EQPC];
	dev->qps.tables[2] = &dev->tables[MFHCA_ALTC];
	dev->qps.tables[3] = &dev->tables[MFHCA_RDB];
	dev->qps.tables[4] = &dev->tables[MFHCA_QP_CMPT];

	err = mfhca_pool_init(dev, &dev->mrs, "region or window", &mrs);
	err = err ?: mfhca_pool_init(dev, &dev->cqs, "CQ", &cqs);
	err = err ?: mfhca_pool_init(dev, &dev->srqs, "SRQ", &srqs);
	return err ?: mfhca_pool_init(dev, &dev->qps, "QP", &qps);
}

/*
 * Processes get their QPs from the root zone alone, so they cannot starve the
 * kernel. It goes on to theirs once its own are gone.
 */
static int add_qp_zones(struct mfhca_dev *dev)
{
	const struct mfhca_zone_spec special = {
		.count = max_t(u32, MFHCA_SPECIAL_QPS,
			       dev->chip->special_qp_run),
		.priority = 2,
	};
	const struct mfhca_zone_spec kernel = {
		.count = dev->profile.kernel_qps,
		.priority = 1,
		.fallback = MFHCA_ZONE_TRY_LOWER,
		/* As in mlx4. So few QPs cost no more ICM that way. */
		.round_robin = true,
	};
	struct mfhca_zones *zones = &dev->qps.zones;
	int err;

	err = mfhca_zone_add(zones, &dev->special_qps, &zones->root, &special);
	if (err)
		return err;
	err = mfhca_zone_add(zones, &dev->kernel_qps, &zones->root, &kernel);
	if (err)
		mfhca_zone_remove(zones, &dev->special_qps);
	return err;
}

static int init_numbers(struct mfhca_dev *dev)
{
	const struct mfhca_table_layout *tables = dev->limits.resources;
	const struct mfhca_number_space uars = {
		.size = tables[MFHCA_UAR_CONTEXT].entries,
		.mask = tables[MFHCA_UAR_CONTEXT].entries - 1,
		.reserved_low = tables[MFHCA_UAR_CONTEXT].reserved,
	};
	const struct mfhca_number_space pds = {
		.size = dev->limits.pds,
		.mask = dev->chip->pdn_mask,
		.reserved_low = dev->limits.reserved_pds,
	};
	const struct mfhca_number_space xrcds = {
		.size = XRCDS,
		.mask = XRCDS - 1,
		/* One more stands for the domain of every basic SRQ. */
		.reserved_low = dev->limits.reserved_xrcds + 1,
		.round_robin = true,
	};
	const struct mfhca_number_space groups = {
		.size = tables[MFHCA_MGM].entries,
		.mask = tables[MFHCA_MGM].entries - 1,
		.reserved_low = tables[MFHCA_MGM].entries / 2,
	};
	int err;

	err = mfhca_numbers_init(&dev->uars, &uars);
	err = err ?: mfhca_numbers_init(&dev->pds, &pds);
	if (dev->limits.xrc)
		err = err ?: mfhca_numbers_init(&dev->xrcds, &xrcds);
	return err ?: mfhca_numbers_init(&dev->overflow_groups, &groups);
}

static int init_address_vectors(struct mfhca_dev *dev)
{
	const size_t size = sizeof(struct mfhca_av);

	if (!dev->chip->reads_address_vectors)
		return 0;
	dev->address_vectors =
		dma_pool_create("mfhca_av", &dev->pdev->dev, size, size, 0);
	return dev->address_vectors ? 0 : -ENOMEM;
}

/* An allocator that was never set up is all zeros, and holds nothing. */
static void release_all(struct mfhca_dev *dev)
{
	dma_pool_destroy(dev->address_vectors);
	mfhca_pool_cleanup(&dev->qps);
	mfhca_pool_cleanup(&dev->srqs);
	mfhca_pool_cleanup(&dev->cqs);
	mfhca_pool_cleanup(&dev->mrs);
	/* Only the device knows which of these it was using. */
	if (mfhca_has_failed(dev))
		dev->overflow_groups.in_use = 0;
	mfhca_numbers_cleanup(&dev->overflow_groups);
	mfhca_numbers_cleanup(&dev->xrcds);
	mfhca_numbers_cleanup(&dev->pds);
	mfhca_numbers_cleanup(&dev->uars);
}

int mfhca_allocators_init(struct mfhca_dev *dev)
{
	int err;

	err = init_numbers(dev);
	err = err ?: init_pools(dev);
	err = err ?: init_address_vectors(dev);
	err = err ?: add_qp_zones(dev);
	if (err) {
		release_all(dev);
		return err;
	}
	mfhca_numbers_seed(&dev->qps.zones.root.numbers,
			   dev->profile.seeds.qps);
	mfhca_numbers_seed(&dev->mrs.zones.root.numbers,
			   dev->profile.seeds.mrs);
	return 0;
}

void mfhca_allocators_cleanup(struct mfhca_dev *dev)
{
	mfhca_zone_remove(&dev->qps.zones, &dev->kernel_qps);
	mfhca_zone_remove(&dev->qps.zones, &dev->special_qps);
	release_all(dev);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Bring-up, its exact reverse, and failure. */
#include "core/device.h"

/*
 * Numbers go lowest first, which keeps ICM compact, and count generations. An
 * SRQ's number has no bits for that, so it goes round robin instead.
 */
static int init_pools(struct mfhca_dev *dev)
{
	const struct mfhca_table_layout *tables = dev->limits.resources;
	const struct mfhca_number_space mrs = {
		.size = tables[MFHCA_MPT].entries,
		.mask = U32_MAX,
		/* Index 1 makes the key that ends a scatter list. */
		.reserved_low = max(tables[MFHCA_MPT].reserved, 2U),
	};
	const struct mfhca_number_space cqs = {
		.size = tables[MFHCA_CQC].entries,
		.mask = MFHCA_NUMBER_MASK,
		.reserved_low = tables[MFHCA_CQC].reserved,
	};
	const struct mfhca_number_space srqs = {
		.size = tables[MFHCA_SRQC].entries,
		.mask = tables[MFHCA_SRQC].entries - 1,
		.reserved_low = tables[MFHCA_SRQC].reserved,
		.round_robin = true,
	};
	const struct mfhca_number_space qps = {
		.size = tables[MFHCA_QPC].entries,
		.mask = MFHCA_NUMBER_MASK,
		.reserved_low = mfhca_first_special_qp(dev) + MFHCA_SPECIAL_QPS,
		/* The last index could make the multicast QP number. */
		.reserved_high = 1,
	};
	int err;

	dev->mrs.tables[0] = &dev->tables[MFHCA_MPT];
	dev->cqs.tables[0] = &dev->tables[MFHCA_CQC];
	dev->srqs.tables[0] = &dev->tables[MFHCA_SRQC];
	dev->qps.tables[0] = &dev->tables[MFHCA_QPC];
	dev->qps.tables[1] = &dev->tables[MFHCA_EQPC];
	dev->qps.tables[2] = &dev->tables[MFHCA_RDB];

	err = mfhca_pool_init(&dev->mrs, &mrs);
	err = err ?: mfhca_pool_init(&dev->cqs, &cqs);
	err = err ?: mfhca_pool_init(&dev->srqs, &srqs);
	return err ?: mfhca_pool_init(&dev->qps, &qps);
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
		.mask = MFHCA_NUMBER_MASK,
		.reserved_low = dev->limits.reserved_pds,
	};
	const struct mfhca_number_space groups = {
		.size = tables[MFHCA_MGM].entries,
		.mask = tables[MFHCA_MGM].entries - 1,
		.reserved_low = tables[MFHCA_MGM].entries / 2,
	};
	int err;

	err = mfhca_numbers_init(&dev->uars, &uars);
	err = err ?: mfhca_numbers_init(&dev->pds, &pds);
	return err ?: mfhca_numbers_init(&dev->overflow_groups, &groups);
}

/* An allocator that was never set up is all zeros, and holds nothing. */
static void cleanup_allocators(struct mfhca_dev *dev)
{
	mfhca_pool_cleanup(&dev->qps);
	mfhca_pool_cleanup(&dev->srqs);
	mfhca_pool_cleanup(&dev->cqs);
	mfhca_pool_cleanup(&dev->mrs);
	/* Only the device knows which of these it was using. */
	if (mfhca_has_failed(dev))
		dev->overflow_groups.in_use = 0;
	mfhca_numbers_cleanup(&dev->overflow_groups);
	mfhca_numbers_cleanup(&dev->pds);
	mfhca_numbers_cleanup(&dev->uars);
}

static int start_services(struct mfhca_dev *dev)
{
	int err;

	mutex_init(&dev->groups_lock);
	err = init_numbers(dev) ?: init_pools(dev);
	if (err)
		goto err_cleanup_allocators;
	err = mfhca_mtt_init(dev);
	if (err)
		goto err_cleanup_allocators;
	err = mfhca_uar_alloc(dev, &dev->uar);
	if (err)
		goto err_cleanup_mtt;
	err = mfhca_pd_alloc(dev, &dev->uar, &dev->pd);
	if (err)
		goto err_free_uar;
	err = mfhca_events_start(dev);
	if (err)
		goto err_free_pd;
	return 0;

err_free_pd:
	mfhca_pd_free(dev, &dev->pd);
err_free_uar:
	mfhca_uar_free(dev, &dev->uar);
err_cleanup_mtt:
	mfhca_mtt_cleanup(dev);
err_cleanup_allocators:
	cleanup_allocators(dev);
	return err;
}

static void stop_services(struct mfhca_dev *dev)
{
	mfhca_events_stop(dev);
	mfhca_pd_free(dev, &dev->pd);
	mfhca_uar_free(dev, &dev->uar);
	mfhca_mtt_cleanup(dev);
	cleanup_allocators(dev);
}

int mfhca_device_start(struct mfhca_dev *dev, struct pci_dev *pdev,
		       const struct mfhca_chip *chip,
		       const struct mfhca_profile *profile)
{
	int err;

	dev->pdev = pdev;
	dev->chip = chip;
	dev->profile = *profile;
	if (pci_resource_len(dev->pdev, MFHCA_BAR_REGS) != MFHCA_REGS_SIZE)
		return -ENODEV;
	dev->registers = pci_iomap(dev->pdev, MFHCA_BAR_REGS, 0);
	if (!dev->registers)
		return -ENOMEM;
	err = mfhca_cmd_init(dev);
	if (err)
		goto err_unmap_registers;
	err = dev->chip->start(dev);
	if (err)
		goto err_cleanup_cmd;

	dev->ib.node_type = RDMA_NODE_IB_CA;
	dev->ib.phys_port_cnt = dev->limits.ports;
	dev->ib.num_comp_vectors = MFHCA_COMPLETION_VECTORS;
	err = start_services(dev);
	if (err)
		goto err_stop_chip;
	err = mfhca_read_node(dev);
	if (err)
		goto err_stop_services;
	return 0;

err_stop_services:
	stop_services(dev);
err_stop_chip:
	dev->chip->stop(dev);
err_cleanup_cmd:
	mfhca_cmd_cleanup(dev);
err_unmap_registers:
	pci_iounmap(dev->pdev, dev->registers);
	return err;
}

void mfhca_device_stop(struct mfhca_dev *dev)
{
	stop_services(dev);
	dev->chip->stop(dev);
	mfhca_cmd_cleanup(dev);
	pci_iounmap(dev->pdev, dev->registers);
}

bool mfhca_cut_off(struct mfhca_dev *dev)
{
	/* First, and by every caller: whoever sees the flag may free memory. */
	pci_clear_master(dev->pdev);
	if (atomic_xchg(&dev->failed, true))
		return false;
	mfhca_cmd_abort_all(dev);
	mfhca_announce(dev, IB_EVENT_DEVICE_FATAL, 0);
	return true;
}

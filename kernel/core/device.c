// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Bring-up, its exact reverse, upkeep and failure. */
#include <linux/io.h>

#include "core/device.h"

static int open_kernel_uar(struct mfhca_dev *dev)
{
	int err = mfhca_uar_alloc(dev, &dev->uar);

	if (err)
		return err;
	/* No further, as BlueFlame pages must be free to combine writes. */
	dev->uar_pages = pci_iomap(dev->pdev, MFHCA_BAR_UAR,
				   (dev->uar.page + 1) * PAGE_SIZE);
	if (!dev->uar_pages) {
		mfhca_uar_free(dev, &dev->uar);
		return -ENOMEM;
	}
	dev->doorbells = dev->uar_pages + dev->uar.page * PAGE_SIZE;
	return 0;
}

static void close_kernel_uar(struct mfhca_dev *dev)
{
	pci_iounmap(dev->pdev, dev->uar_pages);
	mfhca_uar_free(dev, &dev->uar);
}

static int start_services(struct mfhca_dev *dev)
{
	int err;

	mutex_init(&dev->groups_lock);
	err = mfhca_allocators_init(dev);
	if (err)
		return err;
	err = mfhca_mtt_init(dev);
	if (err)
		goto err_cleanup_allocators;
	err = open_kernel_uar(dev);
	if (err)
		goto err_cleanup_mtt;
	err = mfhca_pd_alloc(dev, &dev->uar, &dev->pd);
	if (err)
		goto err_close_uar;
	err = mfhca_events_start(dev);
	if (err)
		goto err_free_pd;
	return 0;

err_free_pd:
	mfhca_pd_free(dev, &dev->pd);
err_close_uar:
	close_kernel_uar(dev);
err_cleanup_mtt:
	mfhca_mtt_cleanup(dev);
err_cleanup_allocators:
	mfhca_allocators_cleanup(dev);
	return err;
}

static void stop_services(struct mfhca_dev *dev)
{
	mfhca_events_stop(dev);
	mfhca_pd_free(dev, &dev->pd);
	close_kernel_uar(dev);
	mfhca_mtt_cleanup(dev);
	mfhca_allocators_cleanup(dev);
}

static int set_up_ports(struct mfhca_dev *dev)
{
	int err = 0;
	u32 port;

	if (!dev->chip->set_up_port)
		return 0;
	for (port = 1; !err && port <= dev->limits.ports; port++)
		if (mfhca_serves_port(dev, port))
			err = dev->chip->set_up_port(dev, port);
	return err;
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
	err = start_services(dev);
	if (err)
		goto err_stop_chip;
	err = set_up_ports(dev) ?: mfhca_read_node(dev);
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

static u32 error_word(const struct mfhca_dev *dev, u32 i)
{
	return ioread32be(dev->error_buffer + i * sizeof(__be32));
}

static void check_error_buffer(struct mfhca_dev *dev)
{
	u32 flags = dev->chip->has_error_flag ? min(dev->error_words, 1U) :
						dev->error_words;
	u32 i, word = 0;

	for (i = 0; !word && i < flags; i++)
		word = error_word(dev, i);
	if (word == U32_MAX) {
		mfhca_fail(dev, "it no longer answers");
	} else if (word) {
		mfhca_fail(dev, "its error buffer is not clear");
		for (i = 0; i < dev->error_words; i++)
			dev_err(&dev->pdev->dev, "error word %2u: %08x\n", i,
				error_word(dev, i));
	}
}

void mfhca_device_tick(struct mfhca_dev *dev)
{
	if (mfhca_has_failed(dev))
		return;
	check_error_buffer(dev);
	if (dev->chip->follow_up)
		dev->chip->follow_up(dev);
}

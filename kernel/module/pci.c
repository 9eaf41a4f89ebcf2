// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The PCI driver. */
#include <linux/debugfs.h>
#include <linux/iopoll.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sizes.h>

#include "module/module.h"

/* The chip must be left alone for the first, and is back within the second. */
#define RESET_QUIET_MS	  1000
#define RESET_PATIENCE_US (10 * USEC_PER_SEC)
#define RESET_POLL_US	  (100 * USEC_PER_MSEC)

static bool msi_x = true;
module_param(msi_x, bool, 0444);
MODULE_PARM_DESC(msi_x, "Try MSI-X before INTx (default: yes)");

static unsigned int cqe_size = 64;
module_param(cqe_size, uint, 0444);
MODULE_PARM_DESC(cqe_size, "Bytes in a CQE of ConnectX: 32 or 64 (default)");

static ushort command_timeout = MFHCA_COMMAND_SECONDS;
module_param(command_timeout, ushort, 0444);
MODULE_PARM_DESC(command_timeout,
		 "Seconds to wait for a firmware command (default: 60)");

static struct dentry *debugfs_root;

/* The chip's last owner may have left it running, with stale addresses. */
static int reset(struct pci_dev *pdev)
{
	void __iomem *trigger;
	bool present;
	int err;

	pci_clear_master(pdev);
	err = pci_save_state(pdev);
	if (err)
		return err;
	trigger = pci_iomap_range(pdev, MFHCA_BAR_REGS, MFHCA_REG_RESET,
				  sizeof(__be32));
	if (!trigger)
		return -ENOMEM;
	iowrite32be(1, trigger);
	pci_iounmap(pdev, trigger);

	msleep(RESET_QUIET_MS);
	if (read_poll_timeout(pci_device_is_present, present, present,
			      RESET_POLL_US, RESET_PATIENCE_US, false, pdev))
		return -ENODEV;
	pci_restore_state(pdev);
	pci_set_master(pdev);
	return 0;
}

static int start(struct pci_dev *pdev, const struct mfhca_chip *chip,
		 bool try_msi_x)
{
	struct mfhca_profile profile = mfhca_default_profile;
	struct mfhca_adapter *adapter;
	int err;

	profile.memory_pages = totalram_pages();
	profile.intx_only = !try_msi_x;
	profile.cqe_size = cqe_size;
	profile.command_timeout = (unsigned long)command_timeout * HZ;
	profile.mad_qps = 2;
	err = mfhca_claim(chip, pdev);
	if (err)
		return err;
	err = reset(pdev);
	adapter = err ? ERR_PTR(err) : mfhca_adapter_add(pdev, chip, &profile);
	if (IS_ERR(adapter)) {
		mfhca_unclaim(chip, pdev);
		return PTR_ERR(adapter);
	}
	pci_set_drvdata(pdev, adapter);
	mfhca_debugfs_add(adapter, debugfs_root);
	return 0;
}

static int probe(struct pci_dev *pdev, const struct pci_device_id *any)
{
	const struct mfhca_chip *chip = mfhca_chip_of(pdev->device);
	int err;

	/* An override can name this driver for any function at all. */
	if (pdev->vendor != MFHCA_PCI_VENDOR || !chip ||
	    pci_resource_len(pdev, MFHCA_BAR_REGS) != MFHCA_REGS_SIZE ||
	    !(pci_resource_flags(pdev, MFHCA_BAR_UAR) & IORESOURCE_MEM))
		return -ENODEV;

	err = pci_enable_device(pdev);
	if (err)
		return err;
	err = pci_request_regions(pdev, KBUILD_MODNAME);
	if (err)
		goto err_disable_device;
	err = dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(64));
	if (err)
		goto err_release_regions;
	dma_set_max_seg_size(&pdev->dev, SZ_1G);

	err = start(pdev, chip, msi_x);
	/* Some bridges grant MSI-X vectors, and then lose their messages. */
	if (err == -ETIMEDOUT && msi_x) {
		dev_warn(&pdev->dev, "trying again with INTx\n");
		err = start(pdev, chip, false);
	}
	if (err)
		goto err_release_regions;
	return 0;

err_release_regions:
	pci_release_regions(pdev);
err_disable_device:
	pci_disable_device(pdev);
	return err;
}

static void remove(struct pci_dev *pdev)
{
	struct mfhca_adapter *adapter = pci_get_drvdata(pdev);
	const struct mfhca_chip *chip = adapter->kverbs.dev.chip;

	debugfs_remove(adapter->debugfs);
	mfhca_adapter_remove(adapter);
	mfhca_unclaim(chip, pdev);
	pci_release_regions(pdev);
	pci_disable_device(pdev);
}

/* With no table of ids, it gets only what a driver_override gives it. */
static struct pci_driver driver = {
	.name = KBUILD_MODNAME,
	.probe = probe,
	.remove = remove,
};

static int __init mfhca_init(void)
{
	int err;

	if (cqe_size != 32 && cqe_size != 64) {
		pr_err(KBUILD_MODNAME
		       ": cqe_size is %u, and must be 32 or 64\n",
		       cqe_size);
		return -EINVAL;
	}
	if (!command_timeout) {
		pr_err(KBUILD_MODNAME ": command_timeout must not be 0\n");
		return -EINVAL;
	}
	debugfs_root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	err = pci_register_driver(&driver);
	if (err)
		debugfs_remove(debugfs_root);
	return err;
}
module_init(mfhca_init);

static void __exit mfhca_exit(void)
{
	pci_unregister_driver(&driver);
	debugfs_remove(debugfs_root);
}
module_exit(mfhca_exit);

MODULE_DESCRIPTION("Mellanox InfiniHost and ConnectX-3 driver");
MODULE_LICENSE("Dual BSD/GPL");

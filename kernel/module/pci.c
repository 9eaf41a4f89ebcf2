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

static bool force_infiniband;
module_param(force_infiniband, bool, 0644);
MODULE_PARM_DESC(force_infiniband,
		 "Use InfiniBand on each port that can be either type");

static struct dentry *debugfs_root;

/* Restoring uses the copy up, and a reset by the bus gives no time for one. */
static void restore_config(struct pci_dev *pdev)
{
	pci_restore_state(pdev);
	pci_save_state(pdev);
}

static int await_return(struct pci_dev *pdev)
{
	bool present;

	if (read_poll_timeout(pci_device_is_present, present, present,
			      RESET_POLL_US, RESET_PATIENCE_US, false, pdev)) {
		dev_err(&pdev->dev, "has not come back from a reset\n");
		return -ENODEV;
	}
	return 0;
}

/* The chip's last owner may have left it running, with stale addresses. */
static int reset(struct pci_dev *pdev)
{
	struct mfhca_bridge bridge;
	void __iomem *trigger;
	int err;

	pci_clear_master(pdev);
	err = pci_save_state(pdev) ?: mfhca_bridge_save(&bridge, pdev);
	if (err)
		return err;
	trigger = pci_iomap_range(pdev, MFHCA_BAR_REGS, MFHCA_REG_RESET,
				  sizeof(__be32));
	if (!trigger)
		return -ENOMEM;
	iowrite32be(1, trigger);
	pci_iounmap(pdev, trigger);

	msleep(RESET_QUIET_MS);
	if (bridge.pdev) {
		err = await_return(bridge.pdev);
		err = err ?: mfhca_bridge_restore(&bridge);
	}
	err = err ?: await_return(pdev);
	if (err)
		return err;
	restore_config(pdev);
	pci_set_master(pdev);
	return 0;
}

static int try_to_start(struct pci_dev *pdev, bool try_msi_x)
{
	const struct mfhca_chip *chip = mfhca_chip_of(pdev->device);
	struct mfhca_profile profile = mfhca_default_profile;
	struct mfhca_adapter *adapter;
	int err;

	profile.memory_pages = totalram_pages();
	profile.intx_only = !try_msi_x;
	profile.cqe_size = cqe_size;
	profile.command_timeout = (unsigned long)command_timeout * HZ;
	profile.mad_qps = 2;
	profile.force_infiniband = READ_ONCE(force_infiniband);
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

static int start(struct pci_dev *pdev)
{
	int err = try_to_start(pdev, msi_x);

	/* Some bridges grant MSI-X vectors, and then lose their messages. */
	if (err == -ETIMEDOUT && msi_x) {
		dev_warn(&pdev->dev, "trying again with INTx\n");
		err = try_to_start(pdev, false);
	}
	return err;
}

/* The function stays bound. It may have stopped already, after a PCI error. */
static void stop(struct pci_dev *pdev)
{
	struct mfhca_adapter *adapter = pci_get_drvdata(pdev);

	if (!adapter)
		return;
	pci_set_drvdata(pdev, NULL);
	debugfs_remove(adapter->debugfs);
	mfhca_adapter_remove(adapter);
	mfhca_unclaim(mfhca_chip_of(pdev->device), pdev);
}

static int probe(struct pci_dev *pdev, const struct pci_device_id *any)
{
	int err;

	/* An override can name this driver for any function at all. */
	if (pdev->vendor != MFHCA_PCI_VENDOR || !mfhca_chip_of(pdev->device) ||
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

	err = start(pdev);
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
	stop(pdev);
	pci_release_regions(pdev);
	pci_disable_device(pdev);
}

static pci_ers_result_t error_detected(struct pci_dev *pdev,
				       pci_channel_state_t state)
{
	struct mfhca_adapter *adapter = pci_get_drvdata(pdev);

	/* First, so that stopping waits for no command. */
	if (adapter)
		mfhca_fail(&adapter->kverbs.dev,
			   "the PCI bus reports an error");
	stop(pdev);
	return state == pci_channel_io_perm_failure ?
		       PCI_ERS_RESULT_DISCONNECT :
		       PCI_ERS_RESULT_NEED_RESET;
}

static pci_ers_result_t slot_reset(struct pci_dev *pdev)
{
	if (!pci_device_is_present(pdev))
		return PCI_ERS_RESULT_DISCONNECT;
	restore_config(pdev);
	return PCI_ERS_RESULT_RECOVERED;
}

static void restart(struct pci_dev *pdev)
{
	int err = pci_get_drvdata(pdev) ? 0 : start(pdev);

	if (err)
		dev_err(&pdev->dev, "cannot start again: error %d\n", err);
}

/* The PCI core holds the device's lock for these, as for probe and remove. */
static const struct pci_error_handlers error_handlers = {
	.error_detected = error_detected,
	.slot_reset = slot_reset,
	.resume = restart,
	.reset_prepare = stop,
	.reset_done = restart,
};

/* With no table of ids, it gets only what a driver_override gives it. */
static struct pci_driver driver = {
	.name = KBUILD_MODNAME,
	.probe = probe,
	.remove = remove,
	/* After a kexec, the next kernel's driver must be able to claim it. */
	.shutdown = stop,
	.err_handler = &error_handlers,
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

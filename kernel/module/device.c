// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* From a PCI function that has been reset to a registered device, and back. */
#include <linux/module.h>
#include <mfhca/queue/arbel.h>
#include <mfhca/queue/connectx.h>
#include <mfhca/queue/tavor.h>
#include <rdma/mthca-abi.h>

#include "module/module.h"

static bool stock_abi;
module_param(stock_abi, bool, 0444);
MODULE_PARM_DESC(stock_abi, "Look like ib_mthca, so that libmthca binds");

static const struct mfhca_ring_ops *rings_of(const struct pci_dev *pdev)
{
	switch (pdev->device) {
	case MFHCA_PCI_TAVOR:
		return &tavor_rings;
	case MFHCA_PCI_ARBEL:
		return &arbel_rings;
	default:
		return &cx_rings;
	}
}

static void get_dev_fw_str(struct ib_device *device, char *text)
{
	u64 version = to_mfhca_dev(device)->identity.firmware_version;

	snprintf(text, IB_FW_VERSION_NAME_MAX, "%u.%u.%u",
		 upper_32_bits(version), upper_16_bits(lower_32_bits(version)),
		 lower_16_bits(version));
}

static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	struct mfhca_mr *mr = mfhca_mr_physical(to_mfhca_dev(pd->device),
						to_mfhca_pd(pd), access);

	return IS_ERR(mr) ? ERR_CAST(mr) : &mr->ib;
}

/*
 * Having this lets the adapter be removed under open contexts. The RDMA core
 * does the work: it takes the UAR mappings away and destroys the objects.
 */
static void disassociate_ucontext(struct ib_ucontext *context)
{
}

static const struct ib_device_ops module_ops = {
	.owner = THIS_MODULE,
	.device_group = &mfhca_attributes,
	.get_dev_fw_str = get_dev_fw_str,
	.get_dma_mr = get_dma_mr,
	.disassociate_ucontext = disassociate_ucontext,
};

static void set_ops(struct ib_device *device)
{
	ib_set_device_ops(device, &module_ops);
	ib_set_device_ops(device, &mfhca_management_ops);
	ib_set_device_ops(device, &mfhca_kernel_cq_ops);
	ib_set_device_ops(device, &mfhca_kernel_qp_ops);
	ib_set_device_ops(device, &mfhca_post_ops);
	mfhca_set_shared_ops(device);
	if (stock_abi) {
		device->ops.driver_id = RDMA_DRIVER_MTHCA;
		device->ops.uverbs_abi_ver = MTHCA_UVERBS_ABI_VERSION;
		device->ops.uverbs_no_driver_id_binding = true;
	}
}

struct mfhca_adapter *mfhca_adapter_add(struct pci_dev *pdev,
					const struct mfhca_chip *chip,
					const struct mfhca_profile *profile)
{
	struct mfhca_adapter *adapter = ib_alloc_device(mfhca_adapter, dev.ib);
	struct mfhca_dev *dev;
	int err;

	if (!adapter)
		return ERR_PTR(-ENOMEM);
	dev = &adapter->dev;
	adapter->rings = rings_of(pdev);
	mutex_init(&adapter->management_lock);
	mutex_init(&adapter->cqs_lock);
	INIT_LIST_HEAD(&adapter->cqs);
	set_ops(&dev->ib);
	dev->ib.dev.parent = &pdev->dev;

	err = mfhca_device_start(dev, pdev, chip, profile);
	if (err)
		goto err_free_adapter;
	adapter->doorbells =
		ioremap(PFN_PHYS(mfhca_uar_pfn(dev, &dev->uar)), PAGE_SIZE);
	if (!adapter->doorbells) {
		err = -ENOMEM;
		goto err_stop_device;
	}
	mfhca_watch_start(adapter);
	err = mfhca_special_qps_enable(dev);
	if (err)
		goto err_stop_watch;
	err = ib_register_device(&dev->ib, "mfhca%d", &pdev->dev);
	if (err)
		goto err_disable_special_qps;
	return adapter;

err_disable_special_qps:
	mfhca_special_qps_disable(dev);
err_stop_watch:
	mfhca_watch_stop(adapter);
	iounmap(adapter->doorbells);
err_stop_device:
	mfhca_device_stop(dev);
err_free_adapter:
	ib_dealloc_device(&dev->ib);
	return ERR_PTR(err);
}

void mfhca_adapter_remove(struct mfhca_adapter *adapter)
{
	struct mfhca_dev *dev = &adapter->dev;

	/* The watch goes on meanwhile: the device's users may wait for it. */
	ib_unregister_device(&dev->ib);
	mfhca_special_qps_disable(dev);
	mfhca_watch_stop(adapter);
	iounmap(adapter->doorbells);
	mfhca_device_stop(dev);
	ib_dealloc_device(&dev->ib);
}

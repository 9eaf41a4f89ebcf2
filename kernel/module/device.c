// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* From a PCI function that has been reset to a registered device, and back. */
#include <linux/module.h>

#include "module/module.h"

static bool stock_abi;
module_param(stock_abi, bool, 0444);
MODULE_PARM_DESC(stock_abi, "Look like ib_mthca or mlx4_ib to providers");

static void get_dev_fw_str(struct ib_device *device, char *text)
{
	u64 version = to_mfhca_dev(device)->identity.firmware_version;

	snprintf(text, IB_FW_VERSION_NAME_MAX, "%u.%u.%u",
		 upper_32_bits(version), upper_16_bits(lower_32_bits(version)),
		 lower_16_bits(version));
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
	.disassociate_ucontext = disassociate_ucontext,
};

static void set_ops(struct mfhca_dev *dev)
{
	struct ib_device *device = &dev->ib;

	ib_set_device_ops(device, &module_ops);
	ib_set_device_ops(device, &mfhca_port_ops);
	mfhca_kverbs_init(to_kverbs(device));
	mfhca_set_fast_mr_ops(dev);
	mfhca_set_shared_ops(dev);
	if (stock_abi)
		mfhca_abi_of(dev)->pose_as_stock(dev);
}

struct mfhca_adapter *mfhca_adapter_add(struct pci_dev *pdev,
					const struct mfhca_chip *chip,
					const struct mfhca_profile *profile)
{
	struct mfhca_adapter *adapter =
		ib_alloc_device(mfhca_adapter, kverbs.dev.ib);
	struct mfhca_profile wanted = *profile;
	struct mfhca_dev *dev;
	int err;

	if (!adapter)
		return ERR_PTR(-ENOMEM);
	dev = &adapter->kverbs.dev;
	dev->ib.dev.parent = &pdev->dev;

	/* No stock provider has the verbs for them. */
	if (stock_abi)
		wanted.extensions = 0;
	err = mfhca_device_start(dev, pdev, chip, &wanted);
	if (err)
		goto err_free_adapter;
	set_ops(dev);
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
	mfhca_device_stop(dev);
err_free_adapter:
	ib_dealloc_device(&dev->ib);
	return ERR_PTR(err);
}

void mfhca_adapter_remove(struct mfhca_adapter *adapter)
{
	struct mfhca_dev *dev = &adapter->kverbs.dev;

	/* The watch goes on meanwhile: the device's users may wait for it. */
	ib_unregister_device(&dev->ib);
	mfhca_special_qps_disable(dev);
	mfhca_watch_stop(adapter);
	mfhca_device_stop(dev);
	ib_dealloc_device(&dev->ib);
}

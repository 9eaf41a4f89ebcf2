// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/slab.h>

#include "core/device.h"

u32 mfhca_record_slots(const struct mfhca_dev *dev)
{
	return dev->limits.resources[MFHCA_UAR_CONTEXT].entry_size /
	       MFHCA_PAGE_SIZE;
}

int mfhca_uar_alloc(struct mfhca_dev *dev, struct mfhca_uar *uar)
{
	int err;

	mutex_init(&uar->lock);
	INIT_LIST_HEAD(&uar->directory);
	uar->pages = kcalloc(mfhca_record_slots(dev), sizeof(*uar->pages),
			     GFP_KERNEL);
	if (!uar->pages)
		return -ENOMEM;
	err = mfhca_take_number(dev, &dev->uars, "context", &uar->page);
	if (err) {
		kfree(uar->pages);
		return err;
	}
	uar->index = uar->page << (PAGE_SHIFT - dev->limits.uar_shift);
	return 0;
}

void mfhca_uar_free(struct mfhca_dev *dev, struct mfhca_uar *uar)
{
	WARN_ON(!list_empty(&uar->directory));
	if (dev->chip->close_uar)
		dev->chip->close_uar(dev, uar);
	mfhca_numbers_put(&dev->uars, uar->page);
	kfree(uar->pages);
}

unsigned long mfhca_uar_pfn(struct mfhca_dev *dev, const struct mfhca_uar *uar)
{
	return (pci_resource_start(dev->pdev, MFHCA_BAR_UAR) >> PAGE_SHIFT) +
	       uar->page;
}

/* These pages follow the UARs, in the same order. */
unsigned long mfhca_blueflame_pfn(struct mfhca_dev *dev,
				  const struct mfhca_uar *uar)
{
	return mfhca_uar_pfn(dev, uar) +
	       dev->limits.resources[MFHCA_UAR_CONTEXT].entries;
}

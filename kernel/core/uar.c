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
	err = mfhca_take_number(dev, &dev->uars, "context", &uar->index);
	if (err)
		kfree(uar->pages);
	return err;
}

void mfhca_uar_free(struct mfhca_dev *dev, struct mfhca_uar *uar)
{
	u32 slot;

	WARN_ON(!list_empty(&uar->directory));
	for (slot = 0; slot < mfhca_record_slots(dev); slot++)
		WARN_ON(uar->pages[slot]);
	mfhca_numbers_put(&dev->uars, uar->index);
	kfree(uar->pages);
}

unsigned long mfhca_uar_pfn(struct mfhca_dev *dev, const struct mfhca_uar *uar)
{
	return (pci_resource_start(dev->pdev, MFHCA_BAR_UAR) >> PAGE_SHIFT) +
	       uar->index;
}

/* These pages follow the UARs, in the same order. */
unsigned long mfhca_blueflame_pfn(struct mfhca_dev *dev,
				  const struct mfhca_uar *uar)
{
	return mfhca_uar_pfn(dev, uar) +
	       dev->limits.resources[MFHCA_UAR_CONTEXT].entries;
}

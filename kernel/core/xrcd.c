// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* XRC domains. */
#include "core/device.h"

int mfhca_xrcd_alloc(struct mfhca_dev *dev, struct mfhca_xrcd *xrcd)
{
	const struct ib_cq_init_attr smallest = { .cqe = 1 };
	int err;

	if (!dev->limits.xrc)
		return mfhca_lacks(dev, "open an XRC domain", "XRC");
	err = mfhca_take_number(dev, &dev->xrcds, "XRC domain", &xrcd->number);
	if (err)
		return err;
	/* A PD of its own holds no region that a peer could reach. */
	err = mfhca_pd_alloc(dev, &dev->uar, &xrcd->pd);
	if (err)
		goto err_put_number;
	err = mfhca_cq_create(dev, &xrcd->cq, &smallest, NULL);
	if (err)
		goto err_free_pd;
	return 0;

err_free_pd:
	mfhca_pd_free(dev, &xrcd->pd);
err_put_number:
	mfhca_numbers_put(&dev->xrcds, xrcd->number);
	return err;
}

void mfhca_xrcd_free(struct mfhca_dev *dev, struct mfhca_xrcd *xrcd)
{
	mfhca_cq_destroy(dev, &xrcd->cq);
	mfhca_pd_free(dev, &xrcd->pd);
	mfhca_numbers_put(&dev->xrcds, xrcd->number);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Gives a device the kernel's verbs. */
#include <mfhca/queue/arbel.h>
#include <mfhca/queue/connectx.h>
#include <mfhca/queue/tavor.h>

#include "kverbs/kverbs.h"

static const struct mfhca_ring_ops *rings_of(const struct mfhca_chip *chip)
{
	switch (chip->pci_device) {
	case MFHCA_PCI_TAVOR:
		return &tavor_rings;
	case MFHCA_PCI_ARBEL:
		return &arbel_rings;
	default:
		return &cx_rings;
	}
}

static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	struct mfhca_mr *mr = mfhca_mr_physical(to_mfhca_dev(pd->device),
						to_mfhca_pd(pd), access);

	return IS_ERR(mr) ? ERR_CAST(mr) : &mr->ib;
}

void mfhca_kverbs_init(struct mfhca_kverbs *kverbs)
{
	struct ib_device *device = &kverbs->dev.ib;

	kverbs->rings = rings_of(kverbs->dev.chip);
	mutex_init(&kverbs->management_lock);
	mutex_init(&kverbs->cqs_lock);
	INIT_LIST_HEAD(&kverbs->cqs);

	ib_set_device_ops(device, &mfhca_mad_ops);
	ib_set_device_ops(device, &mfhca_kernel_cq_ops);
	ib_set_device_ops(device, &mfhca_kernel_qp_ops);
	ib_set_device_ops(device, &mfhca_post_ops);
	device->ops.get_dma_mr = get_dma_mr;
}

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the driver has only with a real kernel: PCI, sysfs and a watchdog. */
#ifndef MFHCA_MODULE_MODULE_H
#define MFHCA_MODULE_MODULE_H

#include <linux/workqueue.h>

#include "kverbs/kverbs.h"

struct mfhca_adapter {
	struct mfhca_kverbs kverbs;
	struct delayed_work watch;
	struct dentry *debugfs;
};

#define to_adapter(p) container_of(p, struct mfhca_adapter, kverbs.dev.ib)

#define MFHCA_BRIDGE_DIRECTIONS 2

/* The configuration of the bridge inside a Tavor. */
struct mfhca_bridge {
	struct pci_dev *pdev; /* NULL if there is none */
	u8 pcix; /* where that capability is */
	u32 header[PCI_STD_HEADER_SIZEOF / sizeof(u32)];
	u32 splits[MFHCA_BRIDGE_DIRECTIONS];
};

/* bridge.c */
int mfhca_bridge_save(struct mfhca_bridge *saved, struct pci_dev *hca);
int mfhca_bridge_restore(const struct mfhca_bridge *saved);

/* port.c */
extern const struct ib_device_ops mfhca_port_ops;

/* device.c. Adding returns an ERR_PTR on failure. */
struct mfhca_adapter *mfhca_adapter_add(struct pci_dev *pdev,
					const struct mfhca_chip *chip,
					const struct mfhca_profile *profile);
void mfhca_adapter_remove(struct mfhca_adapter *adapter);

/* mr.c */
void mfhca_set_fast_mr_ops(struct mfhca_dev *dev);

/* watch.c */
void mfhca_watch_start(struct mfhca_adapter *adapter);
void mfhca_watch_stop(struct mfhca_adapter *adapter);

/* inspect.c */
extern const struct attribute_group mfhca_attributes;
void mfhca_debugfs_add(struct mfhca_adapter *adapter, struct dentry *parent);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* State that the parts of the stand-in kernel share. */
#ifndef MFHCA_EMBEDDED_LINUX_MACHINE_H
#define MFHCA_EMBEDDED_LINUX_MACHINE_H

#include <linux/pci.h>

#include "embedded.h"
#include "fabric/fabric.h"

struct machine {
	struct fabric *fabric;
	struct embedded_usage usage;
	/* A card that the driver has given up on may still reach memory. */
	bool stray_dma;
};

extern struct machine machine;

#define machine_count(counter, change) \
	__atomic_add_fetch(&machine.usage.counter, change, __ATOMIC_RELAXED)

/* The bare PCI function, with no driver bound. Returns NULL on failure. */
struct pci_dev *machine_plug(struct fabric *fabric, unsigned int card);
void machine_unplug(struct pci_dev *pdev);

/* Makes @port one of Ethernet, on the fabric's card of that index. */
int machine_make_gids(struct ib_device *device, unsigned int card, u32 port,
		      int size, u64 mac);
/* Returns whether a GID has come or gone, or has moved to another interface. */
bool machine_update_gids(struct ib_gid_table *table,
			 const struct ib_gid_attr *addresses, int count);
void machine_free_gids(struct ib_device *device);

/* Zeroed pages from the fabric, or NULL. */
void *machine_get_pages(unsigned int order);
void machine_put_pages(void *memory, unsigned int order);

#endif

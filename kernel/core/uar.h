/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A user access region is a page of doorbells, and on Arbel also a stretch of
 * ICM for doorbell records. Each process has one, and so has the kernel.
 */
#ifndef MFHCA_CORE_UAR_H
#define MFHCA_CORE_UAR_H

#include <linux/list.h>
#include <linux/mutex.h>
#include <mfhca/hw/ih_queue.h>

struct mfhca_dev;

struct mfhca_uar {
	u32 page; /* of BAR2, in the host's pages */
	u32 index; /* the device's, whose pages may be smaller */
	struct mutex lock; /* for the pages */
	struct mfhca_record_page *
		*pages; /* Arbel's; NULL where none is mapped */
	struct list_head directory; /* ConnectX's */
};

struct mfhca_record {
	void *cpu; /* NULL for a process's */
	u32 index; /* Arbel: in the UAR's context */
	/* ConnectX: 2^order words. */
	unsigned int order;
	dma_addr_t bus;
	struct mfhca_directory_page *page;
};

/* Where a process says that it keeps one of Arbel's records. */
struct mfhca_user_record {
	u64 page;
	u32 index;
};

int mfhca_uar_alloc(struct mfhca_dev *dev, struct mfhca_uar *uar);
void mfhca_uar_free(struct mfhca_dev *dev, struct mfhca_uar *uar);
unsigned long mfhca_uar_pfn(struct mfhca_dev *dev, const struct mfhca_uar *uar);
unsigned long mfhca_blueflame_pfn(struct mfhca_dev *dev,
				  const struct mfhca_uar *uar);
/* The pages of ICM that each UAR has for records. */
u32 mfhca_record_slots(const struct mfhca_dev *dev);

#endif

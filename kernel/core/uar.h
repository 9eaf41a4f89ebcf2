/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A user access region is a page of doorbells, and on Arbel also a stretch of
 * ICM for doorbell records. Each process has one, and so has the kernel.
 */
#ifndef MFHCA_CORE_UAR_H
#define MFHCA_CORE_UAR_H

#include <linux/mutex.h>
#include <mfhca/hw/ih_queue.h>

struct mfhca_dev;

struct mfhca_uar {
	u32 index;
	struct mutex lock; /* for the pages */
	struct mfhca_record_page **pages; /* NULL where none is mapped */
};

struct mfhca_record {
	u32 index; /* in the UAR's context */
	struct arbel_record *cpu; /* NULL for a process's */
};

/* Where a process says that it keeps a record. */
struct mfhca_user_record {
	u64 page;
	u32 index;
};

int mfhca_uar_alloc(struct mfhca_dev *dev, struct mfhca_uar *uar);
void mfhca_uar_free(struct mfhca_dev *dev, struct mfhca_uar *uar);
unsigned long mfhca_uar_pfn(struct mfhca_dev *dev, const struct mfhca_uar *uar);

/* A record of the kernel's, tagged for the queue of that @number. */
int mfhca_record_alloc(struct mfhca_dev *dev, enum arbel_record_type type,
		       u32 number, struct mfhca_record *record);
/* A record of the calling process's, which owns @uar. */
int mfhca_record_pin(struct mfhca_dev *dev, struct mfhca_uar *uar,
		     const struct mfhca_user_record *user,
		     struct mfhca_record *record);
/* Undoes either. The device must have let go of the queue. */
void mfhca_record_release(struct mfhca_dev *dev, struct mfhca_uar *uar,
			  const struct mfhca_record *record);

#endif

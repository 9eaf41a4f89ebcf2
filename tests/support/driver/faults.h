/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Makes the stand-in for Linux fail and misbehave. The linker puts faults.c
 * between it and the driver.
 */
#ifndef MFHCA_TESTS_DRIVER_FAULTS_H
#define MFHCA_TESTS_DRIVER_FAULTS_H

#include <linux/types.h>

/* How the machine misbehaves. Change it only while the driver is idle. */
struct embedded_faults {
	/* Each counts down, and fails the call that takes it to zero. */
	long nth_allocation; /* of heap memory or of pages */
	long nth_mapping;
	bool no_memory;
	/* Sees each request for pages, coherent ones too, and may refuse it. */
	bool (*refuse_pages)(int node, gfp_t gfp, unsigned int order);

	/* Fill memory that was not asked for zeroed. */
	bool poison;
	/* Align coherent memory to one page and no more. */
	bool misalign;
	/*
	 * Map a scatterlist as one segment, as an IOMMU does. The segment is a
	 * bounce buffer, so a write that is not synced never reaches the card.
	 */
	bool merge;
};

extern struct embedded_faults embedded_faults;

#endif

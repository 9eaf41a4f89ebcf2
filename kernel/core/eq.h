/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Event queues, each with an MSI-X vector or all on one INTx line. */
#ifndef MFHCA_CORE_EQ_H
#define MFHCA_CORE_EQ_H

#include <mfhca/hw/eqe.h>

#include "core/mr.h"

#define MFHCA_MAX_EQS 17

struct mfhca_eq {
	struct mfhca_dev *dev;
	u32 vector; /* of MSI-X, and its index among the driver's queues */
	u32 number;
	u32 entries; /* a power of two */
	u32 consumer; /* runs freely */
	struct mfhca_ring ring;
	char name[48];
};

/* Also makes commands event-driven, and proves that interrupts arrive. */
int mfhca_events_start(struct mfhca_dev *dev);
void mfhca_events_stop(struct mfhca_dev *dev);

/* Runs in the interrupt. */
void mfhca_dispatch_event(struct mfhca_dev *dev, const struct mfhca_eqe *eqe);

static inline struct mfhca_eqe *mfhca_eq_entry(const struct mfhca_eq *eq,
					       u32 index)
{
	return mfhca_buf_at(&eq->ring.buf, (index & (eq->entries - 1)) *
						   sizeof(struct mfhca_eqe));
}

#endif

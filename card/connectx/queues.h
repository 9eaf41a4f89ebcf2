/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ConnectX's operations on CQs, for its table. */
#ifndef MFHCA_CARD_CONNECTX_QUEUES_H
#define MFHCA_CARD_CONNECTX_QUEUES_H

#include <mfhca/hw/cx_queue.h>

#include "../wqe.h"

void connectx_write_cqe(struct card *card, void *entry,
			const struct card_completion *completion, bool lap);
void connectx_publish_cqe(void *entry, bool lap);
bool connectx_cqe_unpublished(const void *entry, bool lap);
void connectx_leave_cq_ring(struct card *card, struct card_cq *cq,
			    const struct card_ring *next);

#endif

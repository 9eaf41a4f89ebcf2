/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What ConnectX's queues share with each other, and with its firmware. */
#ifndef MFHCA_CARD_CHIPS_CONNECTX_QUEUES_H
#define MFHCA_CARD_CHIPS_CONNECTX_QUEUES_H

#include <mfhca/hw/cx_queue.h>

#include "card/engine/wqe.h"

/* A BlueFlame register has two halves of this size. */
#define CARD_BLUEFLAME_BUFFER 256

void connectx_take_cqe(struct card *card, const struct card_ring *ring,
		       __u32 index);
void connectx_write_cqe(struct card *card, void *entry,
			const struct card_completion *completion, bool phase);
void connectx_publish_cqe(void *entry, bool phase);
bool connectx_cqe_unpublished(const void *entry, bool phase);
void connectx_leave_cq_ring(struct card *card, struct card_cq *cq,
			    const struct card_ring *next);

#endif

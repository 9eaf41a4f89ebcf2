/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Leaving events, timers and flushes for the firmware's process. */
#ifndef MFHCA_CARD_ENGINE_PENDING_H
#define MFHCA_CARD_ENGINE_PENDING_H

#include "state.h"

void card_schedule(struct card *card, struct card_set *set, __u32 index);
void qp_schedule(struct card *card, struct card_qp *qp);
void qp_raise(struct card *card, struct card_qp *qp,
	      enum mfhca_event_type type);
void qp_fail(struct card *card, struct card_qp *qp);
/* Keeps the send queue from running before @deadline. */
void qp_wait_until(struct card *card, struct card_qp *qp, __u64 deadline);

#endif

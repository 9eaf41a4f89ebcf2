/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Running a send queue. */
#ifndef MFHCA_CARD_ENGINE_SEND_QUEUE_H
#define MFHCA_CARD_ENGINE_SEND_QUEUE_H

#include "state.h"

/* For a send doorbell: runs the queue, or else schedules it. */
void send_queue_ring(struct card *card, struct card_qp *qp);
/* Runs the queue as far as it can go now. Returns false if it is busy. */
bool send_queue_run(struct card *card, struct card_qp *qp);
/* Returns true if it has emptied the queue. */
bool send_queue_run_locked(struct card *card, struct card_qp *qp);
/* Moves a draining QP to SQD, unless a WQE is still in flight. */
void send_queue_end_drain(struct card *card, struct card_qp *qp);

#endif

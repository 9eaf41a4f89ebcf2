/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* WRITE, READ and atomics, at the responder and under its lock. */
#ifndef MFHCA_CARD_ENGINE_RDMA_H
#define MFHCA_CARD_ENGINE_RDMA_H

#include "message.h"

struct card_reply rdma_resolve(struct card *card, struct card_qp *qp,
			       const struct card_message *message,
			       struct card_buffer *target);

/*
 * Gives the word's old value. Returns false, with nothing done, if it is busy.
 */
bool atomic_execute(const struct card_message *message,
		    const struct card_buffer *target, __u64 *old,
		    enum card_fault *fault);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A packet's wait for one of its QP's locks. */
#ifndef MFHCA_CARD_ROCE_LOCK_H
#define MFHCA_CARD_ROCE_LOCK_H

#include "card/engine/state.h"

/* It spins for @spin_ns, and then naps. */
bool roce_lock(struct card *card, struct card_qp *qp, struct card_lock *lock,
	       __u64 spin_ns);

#endif

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A packet cannot be left to a timer, so it waits for a lock longer than a
 * doorbell does: the holder may be in a system call. But a process that has
 * been stopped with the lock must not cost each packet that wait, as others'
 * packets lie behind it.
 */
#include "card/engine/holder.h"
#include "lock.h"
#include "roce.h"

bool roce_lock(struct card *card, struct card_qp *qp, struct card_lock *lock)
{
	atomic_bool *is_stuck =
		&roce_qp(card, qp)->is_stuck[lock == &qp->responder.lock];
	__u64 deadline = 0;

	if (unlikely(*is_stuck)) {
		if (lock->holder)
			return false;
		*is_stuck = false;
	}
	while (unlikely(!lock_try(lock, holder_id(card)))) {
		deadline = deadline ?: card_now() + ROCE_PATIENCE_NS;
		if (card_now() >= deadline) {
			*is_stuck = true;
			return false;
		}
	}
	return true;
}

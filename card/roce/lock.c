// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A packet cannot be left to a timer, so it waits for a lock longer than a
 * doorbell does: the holder may be in a system call. But a process that has
 * been stopped with the lock must not cost each packet that wait, as others'
 * packets lie behind it.
 */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "card/engine/holder.h"
#include "lock.h"
#include "roce.h"

/* The first nap. Each is twice the last, as each wake-up costs the holder. */
#define NAP_NS 20000

/*
 * The holder's own packet may have woken this thread, which then has the
 * holder's processor. A yield would not always give it back. The sleep is a raw
 * system call, as a poll must not be a cancellation point.
 */
static OFF_PATH bool await(struct card *card, struct card_lock *lock,
			   __u64 spin_ns)
{
	struct timespec nap = { .tv_nsec = NAP_NS };
	const __u64 start = card_now();

	for (__u64 waited = 0; waited < ROCE_PATIENCE_NS;
	     waited = card_now() - start) {
		if (waited < spin_ns) {
			spin_politely();
		} else {
			syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &nap,
				NULL);
			nap.tv_nsec *= 2;
		}
		if (!lock->holder && lock_try(lock, holder_id(card)))
			return true;
	}
	return false;
}

bool roce_lock(struct card *card, struct card_qp *qp, struct card_lock *lock,
	       __u64 spin_ns)
{
	atomic_bool *is_stuck =
		&roce_qp(card, qp)->is_stuck[lock == &qp->responder.lock];
	const bool is_locked =
		(!lock->holder && lock_try(lock, holder_id(card))) ||
		(!*is_stuck && await(card, lock, spin_ns));

	if (unlikely(*is_stuck == is_locked))
		*is_stuck = !is_locked;
	return is_locked;
}

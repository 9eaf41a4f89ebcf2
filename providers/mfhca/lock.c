// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Waiting for a queue's lock. */
#include <sched.h>

#include "path.h"

/* Far longer than a post or a poll takes, unless its thread was preempted. */
#define SPINS_BEFORE_YIELD 1000

void mfhca_lock_slowly(struct mfhca_lock *lock, enum mfhca_path path)
{
	unsigned int spins = 0;

	if (mfhca_must_defer(path))
		mfhca_hooks->defer_cancellation();
	while (path & MFHCA_LOCKED &&
	       (__atomic_load_n(&lock->holder, __ATOMIC_RELAXED) ||
		!mfhca_try_lock(lock, path))) {
		if (++spins % SPINS_BEFORE_YIELD)
			cpu_relax();
		else
			sched_yield();
	}
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <sched.h>

#include "lock.h"

/* A few microseconds: longer than a running holder keeps a shared lock. */
#define SPINS 128
/* Turns given to a holder that is waiting for this processor. */
#define YIELDS 3

static void relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

bool lock_contended(struct card_lock *lock, __u32 id)
{
	for (unsigned int attempt = 0; attempt <= SPINS + YIELDS; attempt++) {
		__u32 holder = atomic_load_explicit(&lock->holder,
						    memory_order_relaxed);

		if (!holder &&
		    atomic_compare_exchange_strong(&lock->holder, &holder, id))
			return true;
		if (attempt < SPINS)
			relax();
		else
			sched_yield();
	}
	return false;
}

bool lock_claim(struct card_lock *lock, __u32 id)
{
	atomic_store(&lock->wanted, true);
	if (!lock_contended(lock, id))
		return false;
	atomic_store(&lock->wanted, false);
	return true;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The slow paths of the engine's locks: a short spin, then a few yields. */
#include <sched.h>

#include "card/thread.h"
#include "lock.h"

/* A few microseconds: longer than a running holder keeps a shared lock. */
#define SPINS 128
/* Turns given to a holder that is waiting for this processor. */
#define YIELDS 3

/* The compiler forgets the model of a declaration at the definition. */
__thread __attribute__((
	tls_model("initial-exec"))) struct card_thread card_thread;

bool be_patient(unsigned int *attempts)
{
	if (*attempts < SPINS)
		spin_politely();
	else if (*attempts < SPINS + YIELDS)
		sched_yield();
	return (*attempts)++ < SPINS + YIELDS;
}

bool lock_contended(struct card_lock *lock, __u32 id)
{
	unsigned int attempts = 0;

	do {
		__u32 holder = atomic_load_explicit(&lock->holder,
						    memory_order_relaxed);

		if (holder ||
		    !atomic_compare_exchange_strong(&lock->holder, &holder, id))
			continue;
		if (lock->interest & LOCK_AWAITED)
			lock->interest &= ~LOCK_AWAITED;
		return true;
	} while (be_patient(&attempts));
	card_thread.blocker = lock->holder;
	return false;
}

bool lock_claim(struct card_lock *lock, __u32 id)
{
	lock->interest |= LOCK_WANTED;
	if (!lock_contended(lock, id))
		return false;
	lock->interest &= ~LOCK_WANTED;
	return true;
}

bool lock_has_passed(struct card_lock *lock, bool *awaiting)
{
	unsigned int attempts = 0;

	while (lock->holder && (!*awaiting || lock->interest & LOCK_AWAITED)) {
		if (!*awaiting)
			lock->interest |= LOCK_AWAITED;
		*awaiting = true;
		if (!be_patient(&attempts))
			return false;
	}
	*awaiting = false;
	return true;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A packet cannot be left to a timer, so it waits for a lock longer than a
 * doorbell does: the holder may be in a system call. But a process that has
 * been stopped with the lock must not cost each packet that wait, as others'
 * packets lie behind it. Nor may each of its QPs: an unmapping locks them all.
 */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "card/engine/holder.h"
#include "lock.h"
#include "roce.h"

/* Each nap is twice the last, as each wake-up costs the holder. */
#define FIRST_NAP_NS   20000
#define LONGEST_NAP_NS 640000
/*
 * A fatal NAK comes only once, so it must outwait a holder that has merely lost
 * its processor. Naps are counted, as the clock runs on while a whole container
 * is throttled.
 */
#define PATIENCE_NS 40000000

static bool take(struct card *card, struct card_lock *lock)
{
	return !lock->holder && lock_try(lock, holder_id(card));
}

static bool is_held_by(const struct card_lock *lock, __u32 holder)
{
	return holder && lock->holder == holder;
}

/*
 * The holder's own packet may have woken this thread, which then has the
 * holder's processor. A yield would not always give it back. The sleep is a raw
 * system call, as a poll must not be a cancellation point.
 */
static OFF_PATH bool await(struct card *card, struct card_lock *lock,
			   __u64 spin_ns)
{
	struct timespec nap = { .tv_nsec = FIRST_NAP_NS };
	const __u64 spin_until = card_now() + spin_ns;

	while (card_now() < spin_until) {
		spin_politely();
		if (take(card, lock))
			return true;
	}
	for (long slept = 0; slept < PATIENCE_NS;) {
		syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &nap, NULL);
		if (take(card, lock))
			return true;
		slept += nap.tv_nsec;
		nap.tv_nsec = min32(2 * nap.tv_nsec, LONGEST_NAP_NS);
	}
	return false;
}

bool roce_lock(struct card *card, struct card_qp *qp, struct card_lock *lock,
	       __u64 spin_ns)
{
	atomic_bool *is_stuck =
		&roce_qp(card, qp)->is_stuck[lock == &qp->responder.lock];
	_Atomic __u32 *stuck_holder = &card->sw->state->roce.stuck_holder;
	const bool is_locked =
		take(card, lock) ||
		(!*is_stuck && !is_held_by(lock, *stuck_holder) &&
		 await(card, lock, spin_ns));

	if (unlikely(*is_stuck == is_locked)) {
		*is_stuck = !is_locked;
		*stuck_holder = is_locked ? 0 : lock->holder;
	}
	return is_locked;
}

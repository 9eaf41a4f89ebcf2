// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The writers' side of the taps' ring. A writer waits for a tap that is a whole
 * ring behind, so a capture slows the traffic down and loses nothing. But it
 * waits only once for a tap that is not being read, or for a stopped writer.
 */
#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "card/engine/holder.h"
#include "tap.h"

/* Well within the retries of a QP whose lock the writer holds. */
#define PATIENCE_NS 200000000
#define NAP_NS	    50000

__u64 tap_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* False after too long. The call is raw, so as to cancel no thread. */
static bool nap(__u64 *deadline)
{
	const int saved_errno = errno;

	*deadline = *deadline ?: card_now() + PATIENCE_NS;
	syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0,
		&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
	errno = saved_errno;
	return card_now() < *deadline;
}

static void await_room(const struct card_taps *taps, struct card_tap *tap)
{
	__u64 deadline = 0;

	while (!tap->is_behind &&
	       taps->written - tap->read >= CARD_TAPPED_PACKETS - 1)
		if (!nap(&deadline))
			tap->is_behind = true;
}

struct card_tapped_packet *tap_begin(struct card *card)
{
	struct card_taps *taps = &card->sw->state->taps;
	__u64 deadline = 0, written = taps->written;

	while (taps->lock.holder || !lock_try(&taps->lock, holder_id(card))) {
		/* Only a holder that writes nothing has been stopped. */
		if (written != taps->written)
			deadline = 0;
		written = taps->written;
		deadline = deadline ?: card_now() + 2 * PATIENCE_NS;
		if (taps->is_stuck || !nap(&deadline)) {
			taps->is_stuck = true;
			taps->unwritten++;
			return NULL;
		}
	}
	taps->is_stuck = false;
	for (__u32 left = taps->open; left; left &= left - 1)
		await_room(taps, &taps->taps[__builtin_ctz(left)]);
	return &taps->packets[taps->written % CARD_TAPPED_PACKETS];
}

void tap_end(struct card *card)
{
	struct card_taps *taps = &card->sw->state->taps;

	/*
	 * The count before the loads of the taps' futexes; a tap sets its own,
	 * and then loads the count.
	 */
	taps->written++;
	lock_release(&taps->lock);
	for (__u32 left = taps->open; left; left &= left - 1) {
		_Atomic __u32 *sleeps = &taps->taps[__builtin_ctz(left)].sleeps;

		if (*sleeps && atomic_exchange(sleeps, false))
			syscall(SYS_futex, sleeps, FUTEX_WAKE, 1);
	}
}

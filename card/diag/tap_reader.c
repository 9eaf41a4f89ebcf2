// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The readers' side of the taps' ring. Each tap is read by one thread. */
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "frame.h"
#include "instruments.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

int card_tap_open(struct card_switch *sw)
{
	struct card_taps *taps = &sw->state->taps;
	int tap;

	pthread_mutex_lock(&mutex);
	tap = __builtin_ctz(~taps->open);
	if (tap < CARD_TAPS) {
		taps->taps[tap] =
			(struct card_tap){ .read = taps->written,
					   .missed = -taps->unwritten };
		taps->open |= 1U << tap;
		instruments_count(sw, 1);
	}
	pthread_mutex_unlock(&mutex);
	return tap < CARD_TAPS ? tap : -ENOSPC;
}

__u64 card_tap_close(struct card_switch *sw, int tap)
{
	struct card_taps *taps = &sw->state->taps;
	const __u64 missed = taps->taps[tap].missed + taps->unwritten;

	taps->taps[tap].is_behind = true;
	taps->open &= ~(1U << tap);
	instruments_count(sw, -1);
	return missed;
}

size_t card_tap_read(struct card_switch *sw, int index,
		     const struct card_wire *crc, char *to)
{
	struct card_taps *taps = &sw->state->taps;
	struct card_tap *tap = &taps->taps[index];
	struct card_tapped_packet packet;

	while (tap->read != taps->written) {
		packet = taps->packets[tap->read % CARD_TAPPED_PACKETS];
		/*
		 * The packet's loads before the count's; a writer that laps
		 * this tap has counted the packet before the one that it
		 * writes.
		 */
		atomic_thread_fence(memory_order_acquire);
		if (taps->written - tap->read < CARD_TAPPED_PACKETS) {
			tap->read++;
			return frame_record(sw, crc, &packet, to);
		}
		tap->missed -= tap->read;
		tap->read = taps->written;
		tap->missed += tap->read;
	}
	tap->is_behind = false;
	return 0;
}

void card_tap_await(struct card_switch *sw, int index)
{
	struct card_taps *taps = &sw->state->taps;
	struct card_tap *tap = &taps->taps[index];

	/*
	 * This store before the loads that follow; whoever writes a packet or
	 * wakes the tap does so, and then loads the futex.
	 */
	tap->sleeps = true;
	if (tap->read == taps->written && !tap->is_woken)
		syscall(SYS_futex, &tap->sleeps, FUTEX_WAIT, true, NULL);
	tap->sleeps = false;
}

void card_tap_wake(struct card_switch *sw, int index)
{
	struct card_tap *tap = &sw->state->taps.taps[index];

	tap->is_woken = true;
	tap->sleeps = false;
	syscall(SYS_futex, &tap->sleeps, FUTEX_WAKE, 1);
}

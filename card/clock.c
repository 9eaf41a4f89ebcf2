// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The clocks: the machine's, and the card's, which stamps completions. */
#include <time.h>

#include "card/engine/state.h"

#define CLOCK_MASK ((1ULL << 48) - 1)

__u64 card_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

__u64 card_clock(const struct card *card)
{
	return (card_now() - card->sw->state->started) & CLOCK_MASK;
}

int card_poll(struct pollfd *fds, nfds_t count, __u64 due)
{
	__u64 now = card_now();
	__u64 left = due > now ? due - now : 0;
	struct timespec timeout = { left / NS_PER_SECOND,
				    left % NS_PER_SECOND };

	return ppoll(fds, count, due == CARD_NEVER ? NULL : &timeout, NULL);
}

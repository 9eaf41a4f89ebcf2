// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Tells a lock's holder that will let it go from one that will not: a thread
 * whose signal handler has interrupted the engine, and waits in a verb for a
 * firmware command.
 */
#include "holder.h"

/* After this long, two processes' handlers surely wait for each other. */
#define HANDLER_PATIENCE_NS NS_PER_SECOND

void card_note_command(struct card_switch *sw, bool has_begun)
{
	struct card_client *client = client_of(sw->cards, sw->cards->host->id);
	const __u32 thread = card_thread.holder >> CARD_THREAD_SHIFT;
	const __u64 bit = 1ULL << thread % 64;

	if (has_begun) {
		client->command_began = card_now();
		client->in_command[thread / 64] |= bit;
	} else {
		client->in_command[thread / 64] &= ~bit;
	}
}

bool holder_is_stuck(const struct card *card, __u32 holder, __u32 owner)
{
	const struct card_client *client = client_of(card, host_of(holder));
	const __u32 thread = holder >> CARD_THREAD_SHIFT;

	return thread && thread < CARD_THREADS &&
	       client->in_command[thread / 64] >> thread % 64 & 1 &&
	       (host_of(holder) == owner ||
		card_now() >= client->command_began + HANDLER_PATIENCE_NS);
}

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Who holds a lock: a thread of a host's process. */
#ifndef MFHCA_CARD_ENGINE_HOLDER_H
#define MFHCA_CARD_ENGINE_HOLDER_H

#include "state.h"

/* What this thread's locks name as their holder. */
static inline __u32 holder_id(const struct card *card)
{
	return card->host->id | card_thread.holder;
}

static inline __u32 host_of(__u32 holder)
{
	return holder & ((1U << CARD_THREAD_SHIFT) - 1);
}

typedef bool holder_test(const struct card *card, __u32 holder, __u32 owner);

/*
 * Whether @holder's signal handler has interrupted the engine and waits for a
 * command, so that the lock will not be released. @owner is the client whose
 * object is waited for.
 */
bool holder_is_stuck(const struct card *card, __u32 holder, __u32 owner);

#endif

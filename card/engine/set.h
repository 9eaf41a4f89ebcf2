/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Sets that any process may change without a lock. */
#ifndef MFHCA_CARD_ENGINE_SET_H
#define MFHCA_CARD_ENGINE_SET_H

#include <stdatomic.h>

#include "base.h"

/* A set of QPs, CQs or SRQs, by table index. */
struct card_set {
	_Atomic __u64 words[CARD_QPS / 64];
};

static inline void set_add(struct card_set *set, __u32 index)
{
	atomic_fetch_or(&set->words[index / 64], 1ULL << index % 64);
}

static inline void set_remove(struct card_set *set, __u32 index)
{
	atomic_fetch_and(&set->words[index / 64], ~(1ULL << index % 64));
}

static inline bool set_has(const struct card_set *set, __u32 index)
{
	return set->words[index / 64] >> index % 64 & 1;
}

/* The first member from @index on, or CARD_QPS. */
static inline __u32 set_next(const struct card_set *set, __u32 index)
{
	while (index < CARD_QPS) {
		__u64 word = atomic_load_explicit(&set->words[index / 64],
						  memory_order_relaxed) >>
			     index % 64;

		if (word)
			return index + __builtin_ctzll(word);
		index = (index | 63) + 1;
	}
	return CARD_QPS;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Locks on ranges of registered memory. They keep WRITEs and other atomics out
 * of an atomic that is made as a read and then a write.
 */
#ifndef MFHCA_CARD_ENGINE_RANGE_LOCK_H
#define MFHCA_CARD_ENGINE_RANGE_LOCK_H

#include "base.h"
#include "lock.h"

struct card_buffer;

/* A slot, whose holder publishes its range in it. */
struct card_range_lock {
	struct card_lock slot;
	_Atomic __u64 start;
	_Atomic __u64 end; /* zero while it holds no range */
} OWN_LINE;

struct card_range_lock *range_lock_bytes(struct card *card, __u64 bus,
					 __u64 length, bool is_exclusive);
struct card_range_lock *range_lock(const struct card_buffer *buffer,
				   bool is_exclusive);
bool range_widen(struct card_range_lock *lock,
		 const struct card_buffer *buffer);
void range_unlock(struct card *card, struct card_range_lock *lock);

#endif

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Keeps other requests out of an atomic that is made in two steps.
 *
 * An atomic on a word that its process cannot address is a read and then a
 * write, which would undo whatever came between. So it locks its word for
 * itself. WRITEs, and atomics that the processor makes, lock their ranges too,
 * but may share them with each other.
 *
 * A holder takes a free slot, publishes its range there, and then looks for
 * rivals. These accesses are all sequentially consistent, so of two rivals at
 * least one sees the other. While no lock is exclusive, a holder touches only
 * its own slot, and one word that nobody writes.
 */
#include "batch.h"
#include "holder.h"

#define ALL_SLOTS (~0ULL)

_Static_assert(CARD_RANGE_LOCKS == 64, "a set of slots is one word");

struct range {
	__u64 start, end;
};

/* Unless the host can tell, any two ranges may be the same memory. */
static struct range identify(const struct card *card, __u64 bus, __u64 length)
{
	struct card_host *host = card->host;
	__u64 start;

	if (!host->identify)
		return (struct range){ CARD_ALIASED,
				       CARD_ALIASED + MFHCA_PAGE_SIZE };
	start = host->identify(host, bus);
	return (struct range){ start, start + length };
}

static __u64 first_byte(const struct card_buffer *buffer)
{
	struct card_move move = { .to = buffer->pieces->at };
	struct card_walk walk;

	if (buffer->pieces->paged && buffer->card->host->identify) {
		walk_start(&walk, buffer, 0, buffer, 1);
		walk_next(&walk, &move);
	}
	return move.to.bus;
}

static bool overlap(struct range a, struct range b)
{
	if (a.start & b.start & CARD_ALIASED)
		return (b.start - a.start) % MFHCA_PAGE_SIZE <
			       a.end - a.start ||
		       (a.start - b.start) % MFHCA_PAGE_SIZE < b.end - b.start;
	return (a.start & ~CARD_ALIASED) < (b.end & ~CARD_ALIASED) &&
	       (b.start & ~CARD_ALIASED) < (a.end & ~CARD_ALIASED);
}

/*
 * Returns those of @slots that hold a part of @range. A slot that changes hands
 * meanwhile may be misread, but its new holder will then see the caller.
 */
static __u64 rivals_among(const struct card_state *state, __u64 slots,
			  struct range range)
{
	__u64 rivals = 0;

	for (; slots; slots &= slots - 1) {
		const struct card_range_lock *other =
			&state->range_locks[__builtin_ctzll(slots)];
		const __u64 end = other->end;

		if (end && overlap(range, (struct range){ other->start, end }))
			rivals |= slots & -slots;
	}
	return rivals;
}

static __u64 bit_of(const struct card_state *state,
		    const struct card_range_lock *lock)
{
	return 1ULL << (lock - state->range_locks);
}

/* Each thread starts at a slot of its own, which so stays in its cache. */
static struct card_range_lock *take_slot(struct card *card)
{
	const __u32 id = holder_id(card);
	const __u32 first = host_of(id) * 7 + (id >> CARD_THREAD_SHIFT);

	for (__u32 i = 0; i < CARD_RANGE_LOCKS; i++) {
		struct card_range_lock *lock =
			&card->state
				 ->range_locks[(first + i) % CARD_RANGE_LOCKS];
		__u32 nobody = 0;

		if (atomic_compare_exchange_strong(&lock->slot.holder, &nobody,
						   id))
			return lock;
	}
	return NULL;
}

static void publish(struct card_range_lock *lock, struct range range)
{
	/* The store of the end orders this one before the look for rivals. */
	atomic_store_explicit(&lock->start, range.start, memory_order_relaxed);
	lock->end = range.end;
}

/* Returns false if the rivals have stayed for too long. */
static OFF_PATH bool outwait(struct card_state *state,
			     struct card_range_lock *lock, struct range range,
			     bool is_exclusive)
{
	const __u64 own = bit_of(state, lock);
	unsigned int attempts = 0;

	do {
		const __u64 exclusive = state->exclusive_ranges;
		const __u64 rivals = rivals_among(
			state, (is_exclusive ? ALL_SLOTS : exclusive) & ~own,
			range);

		if (!rivals && lock->end)
			return true;
		/* Of two exclusive locks, the later slot's gives way. */
		if (!rivals)
			publish(lock, range);
		else if (!is_exclusive || rivals & exclusive & (own - 1))
			lock->end = 0;
	} while (be_patient(&attempts));
	return false;
}

/* Returns NULL if the request is to try again later. */
struct card_range_lock *range_lock_bytes(struct card *card, __u64 bus,
					 __u64 length, bool is_exclusive)
{
	const struct range range = identify(card, bus, length);
	struct card_range_lock *lock = take_slot(card);
	struct card_state *state = card->state;

	if (unlikely(!lock))
		return NULL;
	if (is_exclusive)
		state->exclusive_ranges |= bit_of(state, lock);
	publish(lock, range);
	if (likely(!state->exclusive_ranges) ||
	    outwait(state, lock, range, is_exclusive))
		return lock;
	range_unlock(card, lock);
	return NULL;
}

/* The same for a buffer of one piece. */
struct card_range_lock *range_lock(const struct card_buffer *buffer,
				   bool is_exclusive)
{
	return range_lock_bytes(buffer->card, first_byte(buffer),
				buffer->length, is_exclusive);
}

/* Has a shared lock cover @buffer too. If this fails, it covers what it did. */
bool range_widen(struct card_range_lock *lock, const struct card_buffer *buffer)
{
	const struct card_state *state = buffer->card->state;
	const struct range added =
		identify(buffer->card, first_byte(buffer), buffer->length);
	const struct range old = { lock->start, lock->end };
	const struct range both = {
		old.start < added.start ? old.start : added.start,
		old.end > added.end ? old.end : added.end,
	};

	if ((old.start ^ added.start) & CARD_ALIASED)
		return false;
	publish(lock, both);
	return !rivals_among(state, state->exclusive_ranges, both);
}

/* Also for the lock of a holder that has died, at whatever step. */
void range_unlock(struct card *card, struct card_range_lock *lock)
{
	struct card_state *state = card->state;

	/* The holder's copy before this store, for a rival that reads it. */
	atomic_store_explicit(&lock->end, 0, memory_order_release);
	if (unlikely(state->exclusive_ranges & bit_of(state, lock)))
		state->exclusive_ranges &= ~bit_of(state, lock);
	lock_release(&lock->slot);
}

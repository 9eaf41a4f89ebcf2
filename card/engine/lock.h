/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Locks between processes that may stop or die at any instruction.
 *
 * Nobody waits for one for long. A caller that finds a lock busy leaves its
 * work to a timer, so a stopped process delays only what it has locked, and
 * locks need no order. A lock names its holder, so that the firmware's process
 * can take it over from a dead one.
 */
#ifndef MFHCA_CARD_ENGINE_LOCK_H
#define MFHCA_CARD_ENGINE_LOCK_H

#include <linux/types.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Keeps a stream of doorbells from starving a firmware command. */
#define LOCK_WANTED 1
/* Somebody waits for the lock to change hands; the next holder clears this. */
#define LOCK_AWAITED 2

struct card_lock {
	_Atomic __u32 holder;
	_Atomic __u8 interest;
};

static inline void spin_politely(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

/*
 * Waits a moment for another thread. Returns false once that thread has had all
 * the time that it gets. @attempts starts out zero.
 */
bool be_patient(unsigned int *attempts);
bool lock_contended(struct card_lock *lock, __u32 id);
/* For a firmware command, which must try again until it succeeds. */
bool lock_claim(struct card_lock *lock, __u32 id);
/*
 * Whether whoever held a lock at the first call has let it go. This takes no
 * lock, and needs no gap between holders. @awaiting starts out false.
 */
bool lock_has_passed(struct card_lock *lock, bool *awaiting);

static inline bool lock_try(struct card_lock *lock, __u32 id)
{
	__u32 nobody = 0;
	__u8 interest =
		atomic_load_explicit(&lock->interest, memory_order_relaxed);

	if (!interest &&
	    atomic_compare_exchange_strong(&lock->holder, &nobody, id))
		return true;
	return !(interest & LOCK_WANTED) && lock_contended(lock, id);
}

static inline void lock_release(struct card_lock *lock)
{
	atomic_store_explicit(&lock->holder, 0, memory_order_release);
}

/*
 * Makes two stores, one to a shared queue and one to a QP, happen both or not
 * at all. The store to the queue's position is the commit: if the process dies
 * after it, recovery makes the other.
 */
struct card_journal {
	__s32 target; /* in bytes from the journal; zero if it is closed */
	__u32 value;
	__u32 position;
};

/*
 * Orders the stores before it with those after it, as recovery sees them. All
 * that a dead process executed is visible, so only the compiler is a danger.
 */
static inline void order_for_recovery(void)
{
	atomic_signal_fence(memory_order_seq_cst);
}

static inline void journal_commit(struct card_journal *journal, __u32 *position,
				  __u32 new_position, __u32 *target,
				  __u32 value)
{
	journal->value = value;
	journal->position = new_position;
	order_for_recovery(); /* the entry, then its opening */
	journal->target = (char *)target - (char *)journal;
	order_for_recovery(); /* the opening, then the commit */
	*position = new_position;
	order_for_recovery(); /* the commit, then what follows from it */
}

static inline bool journal_committed(const struct card_journal *journal,
				     __u32 position)
{
	return journal->target && journal->position == position;
}

/* Makes the second store, for the caller of journal_commit(). */
static inline void journal_store(struct card_journal *journal, __u32 *target,
				 __u32 value)
{
	*target = value;
	order_for_recovery(); /* the second store, then the closing */
	journal->target = 0;
}

/* Makes the second store of a committed entry. */
static inline void journal_finish(struct card_journal *journal)
{
	journal_store(journal, (__u32 *)((char *)journal + journal->target),
		      journal->value);
}

#endif

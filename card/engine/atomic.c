// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Executes atomics. They are atomic against the card's other atomics, as
 * IBV_ATOMIC_HCA promises, and against its WRITEs.
 */
#include "batch.h"
#include "bus.h"
#include "probe.h"
#include "rdma.h"

/* Returns NULL unless this processor can make an atomic on the word itself. */
static _Atomic __u64 *find_word(struct card *card,
				const struct card_buffer *target)
{
	struct card_walk walk;
	struct card_move move;
	void *word;

	walk_start(&walk, target, 0, target, target->length);
	if (!walk_next(&walk, &move) || walk.left)
		return NULL;
	word = move.to.cpu ?: bus_writable(card, move.to.bus, move.length);
	return (unsigned long)word % sizeof(__u64) ? NULL : word;
}

/* Returns the old value. */
static __u64 modify_at_once(const struct card_message *message,
			    _Atomic __u64 *word)
{
	__u64 old = message->compare;

	if (message->opcode == MFHCA_WQE_FETCH_ADD)
		return atomic_fetch_add(word, message->operand);
	atomic_compare_exchange_strong(word, &old, message->operand);
	return old;
}

static enum card_fault modify_by_copies(const struct card_message *message,
					const struct card_buffer *target,
					__u64 *old)
{
	const bool adds = message->opcode == MFHCA_WQE_FETCH_ADD;
	SCRATCH(struct card_buffer, word, 1);
	enum card_fault fault;
	__u64 value = 0;

	buffer_init(word, target->card);
	buffer_add_bytes(word, &value, sizeof(value));
	fault = buffer_copy(word, 0, target);
	*old = value;
	if (fault)
		return fault;
	/* A comparison that fails writes nothing, but needs the right to. */
	if (!adds && value != message->compare)
		return piece_probe(target->pieces, true);
	value = adds ? value + message->operand : message->operand;
	return buffer_copy(target, 0, word);
}

bool atomic_execute(const struct card_message *message,
		    const struct card_buffer *target, __u64 *old,
		    enum card_fault *fault)
{
	_Atomic __u64 *word = find_word(target->card, target);
	struct card_range_lock *lock = range_lock(target, !word);

	if (!lock)
		return false;
	*fault = CARD_NO_FAULT;
	if (word)
		*old = modify_at_once(message, word);
	else
		*fault = modify_by_copies(message, target, old);
	range_unlock(target->card, lock);
	return true;
}

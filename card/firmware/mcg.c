// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The commands with which the driver builds its multicast hash chains. */
#include <string.h>

#include "card/link/transfer.h"
#include "icm.h"
#include "mcg.h"

int mcg_hash(struct card *card, struct card_command *command)
{
	command->out_param = multicast_hash(card, command->in);
	return MFHCA_STATUS_OK;
}

static int find_entry(struct card *card, __u32 index, void **entry)
{
	const struct card_state *state = card->state;

	if (index >= state->mcg_count)
		return MFHCA_STATUS_BAD_INDEX;
	*entry = icm_require(card, state->mcgs + (__u64)index * state->mcg_size,
			     state->mcg_size, "a multicast group");
	return *entry ? MFHCA_STATUS_OK : MFHCA_STATUS_INTERNAL;
}

/* An entry that has never been written reads as zeros, whatever ICM holds. */
int mcg_read(struct card *card, struct card_command *command)
{
	void *entry;
	int status = find_entry(card, command->in_modifier, &entry);

	if (status == MFHCA_STATUS_OK &&
	    set_has(&card->state->written_mcgs, command->in_modifier))
		memcpy(command->out, entry, card->state->mcg_size);
	return status;
}

/* A driver moves an entry by writing it anew, and then over its old place. */
static void tell_wire(struct card *card, const struct mfhca_mgm *entry,
		      int change)
{
	if (card->sw->wire && !card->index &&
	    mfhca_from_be32(entry->count) & CX_MGM_COUNT)
		card->sw->wire->count_member((const __u8 *)entry->gid, change);
}

int mcg_write(struct card *card, struct card_command *command)
{
	void *entry;
	int status = find_entry(card, command->in_modifier, &entry);

	if (status != MFHCA_STATUS_OK)
		return status;
	tell_wire(card, command->in, 1);
	if (set_has(&card->state->written_mcgs, command->in_modifier))
		tell_wire(card, entry, -1);

	card->state->mcg_version++;
	/*
	 * The odd version before the entry's stores. A reader loads the entry,
	 * and then checks that the version is even and unchanged.
	 */
	atomic_thread_fence(memory_order_release);
	memcpy(entry, command->in, card->state->mcg_size);
	set_add(&card->state->written_mcgs, command->in_modifier);
	card->state->mcg_version++;
	return MFHCA_STATUS_OK;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The commands with which the driver builds its multicast hash chains. */
#include <string.h>

#include "firmware.h"

int group_hash(struct card *card, struct card_command *command)
{
	command->out_param = multicast_hash(card, command->in);
	return MFHCA_STATUS_OK;
}

static int find_entry(struct card *card, __u32 index, struct mfhca_mgm **entry)
{
	if (index >= card->state->group_count)
		return MFHCA_STATUS_BAD_INDEX;
	*entry = icm_require(card,
			     card->state->groups + index * sizeof(**entry),
			     sizeof(**entry), "a multicast group");
	return *entry ? MFHCA_STATUS_OK : MFHCA_STATUS_INTERNAL;
}

int group_read(struct card *card, struct card_command *command)
{
	struct mfhca_mgm *entry;
	int status = find_entry(card, command->in_modifier, &entry);

	if (status == MFHCA_STATUS_OK)
		memcpy(command->out, entry, sizeof(*entry));
	return status;
}

int group_write(struct card *card, struct card_command *command)
{
	struct mfhca_mgm *entry;
	int status = find_entry(card, command->in_modifier, &entry);

	if (status != MFHCA_STATUS_OK)
		return status;
	card->state->group_version++;
	/* The odd version before the entry's stores; see find_group(). */
	atomic_thread_fence(memory_order_release);
	memcpy(entry, command->in, sizeof(*entry));
	card->state->group_version++;
	return MFHCA_STATUS_OK;
}

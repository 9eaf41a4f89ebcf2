// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Delivery to the multicast groups that the driver keeps in ICM. */
#include <sched.h>
#include <string.h>

#include <mfhca/hw/cmd.h>

#include "memory.h"

/*
 * A multicast cannot be tried again later, as some members would get it twice.
 * So it waits this many turns for a lock, and then is lost, as UD allows.
 */
#define PATIENCE 200

/* FNV-1a. */
__u32 multicast_hash(const struct card *card, const __u8 *gid)
{
	__u32 hash = 2166136261U;

	for (unsigned int i = 0; i < CARD_GID_SIZE; i++)
		hash = (hash ^ gid[i]) * 16777619U;
	return (hash ^ hash >> 16) % card->state->group_hash_size;
}

static bool walk_chain(const struct card *card, const __u8 *gid,
		       struct mfhca_mgm *group)
{
	const struct card_state *state = card->state;
	__u32 index = multicast_hash(card, gid);

	/* The bound ends a chain that loops. */
	for (__u32 steps = 0;
	     steps < state->group_count && index < state->group_count;
	     steps++) {
		const void *entry =
			icm_at(card, state->groups + index * sizeof(*group),
			       sizeof(*group));

		if (!entry)
			break;
		memcpy(group, entry, sizeof(*group));
		if (!memcmp(group->gid, gid, sizeof(group->gid)))
			return true;
		index = mfhca_unpack(MFHCA_MGM_NEXT,
				     mfhca_from_be32(group->next));
		if (!index)
			break;
	}
	return false;
}

static bool find_group(const struct card *card, const __u8 *gid,
		       struct mfhca_mgm *group)
{
	for (unsigned int turn = 0; turn < PATIENCE; turn++) {
		__u32 version = atomic_load(&card->state->group_version);
		bool found = walk_chain(card, gid, group);

		/* The entries' loads before the version's; see WRITE_MGM. */
		atomic_thread_fence(memory_order_acquire);
		if (version % 2 == 0 &&
		    version == atomic_load(&card->state->group_version))
			return found;
		sched_yield();
	}
	return false;
}

void multicast_deliver(struct card *card, struct card_port *port,
		       const struct card_message *message)
{
	struct mfhca_mgm group;

	if (!find_group(card, message->request->address->dgid, &group))
		return;

	for (unsigned int i = 0; i < MFHCA_MGM_MEMBERS; i++) {
		__u32 member = mfhca_from_be32(group.members[i]);

		if (!(member & MFHCA_MGM_VALID))
			break;
		for (unsigned int turn = 0; turn < PATIENCE; turn++)
			if (responder_accept(card, port,
					     member & MFHCA_NUMBER_MASK,
					     message)
				    .answer != CARD_BUSY)
				break;
	}
}

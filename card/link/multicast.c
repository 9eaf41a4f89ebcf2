// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Delivery to the MCGs that the driver keeps in ICM. */
#include <sched.h>
#include <string.h>

#include <mfhca/hw/cmd.h>

#include "card/engine/bus.h"
#include "transfer.h"

/*
 * A multicast cannot be tried again later, as some members would get it twice.
 * So it waits this many turns for a lock, and then is lost, as UD allows.
 */
#define PATIENCE 200

#define FIRST_MEMBER (offsetof(struct mfhca_mgm, members) / sizeof(__be32))

/* An entry of any size. */
union mcg {
	struct mfhca_mgm head;
	__be32 words[CARD_LARGEST_MCG / sizeof(__be32)];
};

/* FNV-1a. */
__u32 multicast_hash(const struct card *card, const __u8 *gid)
{
	__u32 hash = 2166136261U;

	for (unsigned int i = 0; i < CARD_GID_SIZE; i++)
		hash = (hash ^ gid[i]) * 16777619U;
	return (hash ^ hash >> 16) % card->state->mcg_hash_size;
}

static bool walk_chain(const struct card *card, const __u8 *gid, union mcg *mcg)
{
	const struct card_state *state = card->state;
	__u32 index = multicast_hash(card, gid);

	/* The bound ends a chain that loops. */
	for (__u32 steps = 0;
	     steps < state->mcg_count && index < state->mcg_count; steps++) {
		const void *entry = icm_at(
			card, state->mcgs + (__u64)index * state->mcg_size,
			state->mcg_size);

		if (!entry || !set_has(&state->written_mcgs, index))
			break;
		memcpy(mcg, entry, state->mcg_size);
		if (!memcmp(mcg->head.gid, gid, CARD_GID_SIZE))
			return true;
		index = mfhca_unpack(MFHCA_MGM_NEXT,
				     mfhca_from_be32(mcg->head.next));
		if (!index)
			break;
	}
	return false;
}

static bool find_mcg(const struct card *card, const __u8 *gid, union mcg *mcg)
{
	for (unsigned int turn = 0; turn < PATIENCE; turn++) {
		__u32 version = atomic_load(&card->state->mcg_version);
		bool found = walk_chain(card, gid, mcg);

		/*
		 * The entries' loads before the version's; WRITE_MGM makes the
		 * version odd before it stores an entry.
		 */
		atomic_thread_fence(memory_order_acquire);
		if (version % 2 == 0 &&
		    version == atomic_load(&card->state->mcg_version))
			return found;
		sched_yield();
	}
	return false;
}

static __u32 count_members(const struct card_state *state, const union mcg *mcg)
{
	__u32 room = state->mcg_size / sizeof(__be32) - FIRST_MEMBER;
	__u32 count = 0;

	if (state->mcgs_are_counted) {
		count = mfhca_from_be32(mcg->head.count) & CX_MGM_COUNT;
		return count < room ? count : room;
	}
	while (count < room &&
	       mfhca_from_be32(mcg->words[FIRST_MEMBER + count]) &
		       MFHCA_MGM_VALID)
		count++;
	return count;
}

__u32 multicast_first_member(const struct card *card, const __u8 *gid)
{
	SCRATCH(union mcg, mcg, 1);

	if (!find_mcg(card, gid, mcg) || !count_members(card->state, mcg))
		return 0;
	return mfhca_from_be32(mcg->words[FIRST_MEMBER]) & MFHCA_NUMBER_MASK;
}

bool multicast_deliver(struct card *card, struct card_port *port,
		       const struct link_transfer *transfer)
{
	const struct card_message *message = transfer->message;
	SCRATCH(union mcg, mcg, 1);
	__u32 count;

	if (!find_mcg(card, message->address.dgid, mcg))
		return true;

	count = count_members(card->state, mcg);
	for (__u32 i = 0; i < count; i++) {
		__u32 member = mfhca_from_be32(mcg->words[FIRST_MEMBER + i]);
		const struct card_qp *qp = card_qp(card, member);
		struct card_reply result = reply(CARD_BUSY, 0);

		/* Skip a member on the other port, which would log a drop. */
		if (qp->config.path.port != port - card->state->ports + 1 ||
		    (member & CX_MGM_BLOCK_LOOPBACK && qp == transfer->sender))
			continue;
		for (unsigned int turn = 0;
		     turn < PATIENCE && result.answer == CARD_BUSY; turn++)
			result = deliver_to_qp(card, port,
					       member & MFHCA_NUMBER_MASK,
					       transfer);
		if (result.answer == CARD_NAK &&
		    result.detail == MFHCA_SYN_LOCAL_PROTECTION)
			return false;
	}
	return true;
}

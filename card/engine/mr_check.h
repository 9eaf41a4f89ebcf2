/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The checks that each use of a key must pass. */
#ifndef MFHCA_CARD_ENGINE_MR_CHECK_H
#define MFHCA_CARD_ENGINE_MR_CHECK_H

#include "state.h"

/* Whether the MR is valid, and its revocation would wait for the QP. */
static __always_inline bool mr_has_user(const struct card *card,
					const struct card_mr *mr, __u32 index)
{
	const __u32 first = ((1U << MR_NAME_BITS) - 1) << MR_NAME_SHIFT |
			    MR_VALID;
	const __u64 crowded = MR_VALID | MR_CROWDED;
	const __u64 users = atomic_load(&mr->users);

	/* One comparison serves the first user. */
	if (likely((users & first) ==
		   ((index + 1) << MR_NAME_SHIFT) + MR_VALID))
		return true;
	for (unsigned int place = 1; place < MR_NAMES; place++)
		if (mr_user(users, place) == index + 1)
			return users & MR_VALID;
	/* The crowd first, as the QP's other side may be joining it now. */
	return set_has(&card->state->crowd, index) &&
	       (atomic_load(&mr->users) & crowded) == crowded;
}

static __always_inline bool mr_covers(const struct card_mr *mr, __u32 pd,
				      __u32 key, __u64 address, __u64 length)
{
	__u64 offset = address - mr->start;

	return mr->key == key && mr->pd == pd && address >= mr->start &&
	       offset <= mr->length && length <= mr->length - offset;
}

#endif

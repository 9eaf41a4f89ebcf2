/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* MRs and MWs: the decoded entries of the MPT. */
#ifndef MFHCA_CARD_ENGINE_MR_H
#define MFHCA_CARD_ENGINE_MR_H

#include <mfhca/hw/context.h>
#include <mfhca/hw/wqe.h>

#include "lock.h"
#include "ring.h"

/* Except on Tavor, a key's low bits are not in its index, and may change. */
#define CARD_KEY_TAG_BITS 8

/*
 * An MR's users are the QPs that may be copying through it, for which a
 * revocation must wait. One word names the first few, each by its index plus
 * one. Further ones join the card's crowd, a set of QPs that all MRs share, and
 * mark the MR as crowded.
 */
#define MR_VALID      1ULL
#define MR_CROWDED    2ULL
#define MR_NAMES      3
#define MR_NAME_BITS  (CARD_LOG_QPS + 1)
#define MR_NAME_SHIFT 2

/* Zero if the place is free, as all after it then are. */
static inline __u32 mr_user(__u64 users, unsigned int place)
{
	return users >> (MR_NAME_SHIFT + place * MR_NAME_BITS) &
	       ((1U << MR_NAME_BITS) - 1);
}

/* All but CARD_MR start out invalid, and work requests change them. */
enum card_mr_kind {
	CARD_MR,
	CARD_FAST_MR,
	CARD_MW_TYPE_1,
	CARD_MW_TYPE_2,
};

/* What an MW is bound to. */
struct card_binding {
	__u64 address; /* in the MR */
	__u32 key; /* the MR's */
	__u32 qpn; /* for type 2 */
	__u32 generation; /* the MR's, if the MW is counted there */
	bool counted;
	__u8 access;
};

/*
 * What a key names. It changes only while it is invalid and every user has
 * finished its copy.
 */
struct card_mr {
	_Atomic __u64 users; /* zero once a revocation has ended */
	__u32 key;
	__u32 pd;
	__u8 access; /* none for an MW, which keeps it off the fast path */
	__u8 kind;
	atomic_bool live; /* the card owns the entry, valid or not */
	__u64 start;
	__u64 length;
	struct card_pages pages;

	struct card_lock lock OWN_LINE; /* for whoever revokes or changes it */
	/* How far a revocation that had to wait has come. */
	__u32 leaving_step;
	bool awaiting; /* it has begun to wait for the lock of that step */
	bool remote_invalidation;
	__u32 client;
	/*
	 * The upper half is a generation, which is new each time that the card
	 * gets the entry. The lower half counts the MWs that are bound to it. A
	 * process that dies may leave the count too high, but never too low.
	 */
	_Atomic __u64 mws;
	struct card_binding binding;
};

#define MR_GENERATION_SHIFT 32

static inline bool mr_is_valid(const struct card_mr *mr)
{
	return mr->users & MR_VALID;
}

static inline bool is_mw(const struct card_mr *mr)
{
	return mr->kind >= CARD_MW_TYPE_1;
}

static inline __u64 offset_in_first_page(const struct card_mr *mr)
{
	return mr->start & ((1ULL << mr->pages.shift) - 1);
}

/* What an MR must allow, for an MW on it to give @access. */
static inline unsigned int access_for_mw(unsigned int access)
{
	return access & (MFHCA_ACCESS_REMOTE_WRITE | MFHCA_ACCESS_ATOMIC) ?
		       MFHCA_ACCESS_BIND | MFHCA_ACCESS_LOCAL_WRITE :
		       MFHCA_ACCESS_BIND;
}

#endif

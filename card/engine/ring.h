/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Where a queue's entries lie. */
#ifndef MFHCA_CARD_ENGINE_RING_H
#define MFHCA_CARD_ENGINE_RING_H

#include "base.h"

/* Where the bytes of an MR or a ring are on the bus. */
struct card_pages {
	__u64 bus; /* of the first byte, if contiguous */
	__u64 mtt; /* in ICM */
	__u32 count; /* entries of the MTT; zero for a physical MR */
	__u8 shift;
	bool contiguous;
};

/* In place of a ring's MR: it has an MTT of its own. */
#define CARD_NO_MR (~0U)
/* The log_size of a ring whose WQEs are chained, and whose size is unknown. */
#define CARD_LOG_CHAIN 16

/* A ring, and the doorbell record with the host's count, if it has one. */
struct card_ring {
	__u32 mr;
	__u32 key;
	__u32 start; /* bytes into the MR, or into its first page */
	__u8 log_size;
	__u8 log_stride;
	bool card_writes;
	__u32 db_record_tag;
	__u64 db_record; /* on the bus, or zero */
	/* Its offset in the shared DMA mapping, if it stays there whole. */
	__u64 shared;
	__u32 last; /* if it is shared: the index of its last entry */
	struct card_pages pages;
};

/* Where a queue's owner keeps the wr_id of each WQE, for the log to name. */
struct card_wr_ids {
	__u64 bus; /* in the shared DMA mapping, or zero if that is not known */
	__u32 first_wqe; /* its offset in the queue's buffer */
	__u8 log_size;
	__u8 log_stride;
};

/* References to the ICM pages of an object's contexts and doorbell records. */
struct card_icm_refs {
	__u32 count;
	__u32 pages[5];
};

static inline __u64 ring_offset(const struct card_ring *ring, __u32 index)
{
	return (__u64)(index & ((1U << ring->log_size) - 1))
	       << ring->log_stride;
}

/* The phase bit for @index, which flips each time that the ring wraps. */
static inline bool ring_phase(const struct card_ring *ring, __u32 index)
{
	return index >> ring->log_size & 1;
}

#endif

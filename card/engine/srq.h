/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Shared receive queues. */
#ifndef MFHCA_CARD_ENGINE_SRQ_H
#define MFHCA_CARD_ENGINE_SRQ_H

#include "lock.h"
#include "ring.h"

#define CARD_SRQ_INDEX_SHIFT 16
#define CARD_SRQ_HEADER_SIZE 16 /* of each WQE, on all chips */

struct card_srq {
	atomic_bool live;
	__u32 number;
	__u32 pd;
	__u32 uar;
	bool leaving_xrc;
	__u32 client;
	atomic_bool takes_xrc; /* set last, after the next two */
	__u32 xrcd;
	__u32 cq;
	__u32 qps; /* live ones that receive from it, other than XRC's */
	_Atomic __u32 events;
	struct card_ring ring;
	struct card_icm_refs icm_refs;
	struct card_wr_ids ids;

	struct card_lock lock OWN_LINE;
	struct card_journal journal;
	/* The next WQE's index, and below it 16 bits that count those taken. */
	__u32 position;
	__u16 posted; /* as last read from its doorbell record */
	__u16 limit;
	/* WQEs posted, if it has no doorbell record. */
	_Atomic __u32 doorbell_count;
};

#endif

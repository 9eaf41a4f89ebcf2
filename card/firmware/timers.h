/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* When each object next needs the firmware's service. */
#ifndef MFHCA_CARD_FIRMWARE_TIMERS_H
#define MFHCA_CARD_FIRMWARE_TIMERS_H

#include "card/engine/base.h"

/*
 * Each QP, CQ and SRQ has a timer, numbered by its kind's base plus its index.
 */
enum {
	CARD_QP_TIMERS = 0,
	CARD_CQ_TIMERS = CARD_QPS,
	CARD_SRQ_TIMERS = CARD_CQ_TIMERS + CARD_QUEUES,
	CARD_TIMERS = CARD_SRQ_TIMERS + CARD_QUEUES,
};

struct card_timer {
	__u64 due;
	__u32 object;
};

/* Starts out zeroed. */
struct card_timers {
	__u32 count;
	struct card_timer heap[1 + CARD_TIMERS];
	__u32 places[CARD_TIMERS]; /* by object; zero if its timer is not set */
};

/* Sets or moves an object's timer, or stops it with CARD_NEVER. */
void timers_set(struct card_timers *timers, __u32 object, __u64 due);

static inline struct card_timer timers_first(const struct card_timers *timers)
{
	return timers->count ? timers->heap[1] :
			       (struct card_timer){ .due = CARD_NEVER };
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Timers for the MAD layer and its users. They run under mad_lock(). */
#ifndef MFHCA_EMBEDDED_MAD_TIMER_H
#define MFHCA_EMBEDDED_MAD_TIMER_H

#include <limits.h>
#include <linux/types.h>
#include <sys/queue.h>

#define NO_DEADLINE ULONG_MAX

/* Starts out zeroed. */
struct timer {
	void (*expired)(struct timer *timer); /* NULL while it is not running */
	unsigned long deadline; /* in jiffies */
	struct timer_queue *queue;
	TAILQ_ENTRY(timer) link;
};

void timer_set(struct timer *timer, u32 ms,
	       void (*expired)(struct timer *timer));
void timer_cancel(struct timer *timer);

/* The earliest of all, or NO_DEADLINE. */
unsigned long timers_next_deadline(void);
/* Runs the earliest. Returns false if none is due. */
bool timers_run_one(void);

#endif

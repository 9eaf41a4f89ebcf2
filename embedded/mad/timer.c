// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Timers that last about as long expire in nearly the order in which they were
 * set. So each power of two has a sorted queue of its own, in which a new timer
 * finds its place at the end, however many longer ones are running.
 */
#include <linux/jiffies.h>
#include <linux/kernel.h>
#include <linux/log2.h>

#include "timer.h"

_Static_assert(HZ == 1000, "a jiffy is a millisecond");

static TAILQ_HEAD(timer_queue, timer) queues[32];

void timer_cancel(struct timer *timer)
{
	if (timer->expired)
		TAILQ_REMOVE(timer->queue, timer, link);
	timer->expired = NULL;
}

void timer_set(struct timer *timer, u32 ms,
	       void (*expired)(struct timer *timer))
{
	struct timer_queue *queue = &queues[ilog2(ms | 1)];
	struct timer *earlier;

	timer_cancel(timer);
	/* Part of the current jiffy has gone already. */
	timer->deadline = jiffies + ms + 1;
	timer->expired = expired;
	timer->queue = queue;
	if (TAILQ_EMPTY(queue))
		TAILQ_INIT(queue);
	TAILQ_FOREACH_REVERSE(earlier, queue, timer_queue, link)
		if (earlier->deadline <= timer->deadline) {
			TAILQ_INSERT_AFTER(queue, earlier, timer, link);
			return;
		}
	TAILQ_INSERT_HEAD(queue, timer, link);
}

static struct timer *earliest(void)
{
	struct timer *best = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(queues); i++) {
		struct timer *first = TAILQ_FIRST(&queues[i]);

		if (first && (!best || first->deadline < best->deadline))
			best = first;
	}
	return best;
}

unsigned long timers_next_deadline(void)
{
	const struct timer *timer = earliest();

	return timer ? timer->deadline : NO_DEADLINE;
}

bool timers_run_one(void)
{
	struct timer *timer = earliest();
	void (*expired)(struct timer * timer);

	if (!timer || timer->deadline > jiffies)
		return false;
	expired = timer->expired;
	timer_cancel(timer);
	expired(timer);
	return true;
}

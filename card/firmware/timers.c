// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A binary heap of due times, in which each object has one place at most. */
#include "timers.h"

/* Places count from 1, so that a parent is at half of its child's. */
static void put(struct card_timers *timers, __u32 place,
		struct card_timer timer)
{
	timers->heap[place] = timer;
	timers->places[timer.object] = place;
}

/* Puts @timer where it belongs, starting from the gap at @place. */
static void sift(struct card_timers *timers, __u32 place,
		 struct card_timer timer)
{
	const struct card_timer *heap = timers->heap;

	for (; place > 1 && heap[place / 2].due > timer.due; place /= 2)
		put(timers, place, heap[place / 2]);
	for (__u32 child = 2 * place; child <= timers->count; child *= 2) {
		child += child < timers->count &&
			 heap[child + 1].due < heap[child].due;
		if (heap[child].due >= timer.due)
			break;
		put(timers, place, heap[child]);
		place = child;
	}
	put(timers, place, timer);
}

void timers_set(struct card_timers *timers, __u32 object, __u64 due)
{
	const __u32 place = timers->places[object];

	if (due != CARD_NEVER) {
		sift(timers, place ?: ++timers->count,
		     (struct card_timer){ due, object });
	} else if (place) {
		const struct card_timer last = timers->heap[timers->count--];

		timers->places[object] = 0;
		if (last.object != object)
			sift(timers, place, last);
	}
}

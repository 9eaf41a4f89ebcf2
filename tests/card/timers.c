// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The heap of timers, against a plain table of due times. */
#include <stdlib.h>

#include "card/firmware/timers.h"
#include "rig.h"

#define MOST_OBJECTS 200
#define STEPS	     20000

static struct card_timers timers;
static __u64 model[MOST_OBJECTS];
static unsigned int seed;

/* The objects are of all kinds, and the first has the last number. */
#define SPACING (CARD_TIMERS / MOST_OBJECTS)

static void set(__u32 index, __u64 due)
{
	model[index] = due;
	timers_set(&timers, CARD_TIMERS - 1 - index * SPACING, due);
}

/* Returns the first timer's index in the model, or -1 if none is set. */
static int check_first(void)
{
	const struct card_timer first = timers_first(&timers);
	const __u32 index = (CARD_TIMERS - 1 - first.object) / SPACING;
	__u64 soonest = CARD_NEVER;
	__u32 count = 0;

	for (__u32 i = 0; i < MOST_OBJECTS; i++) {
		count += model[i] != CARD_NEVER;
		soonest = model[i] < soonest ? model[i] : soonest;
	}
	assert_int_equal(timers.count, count);
	assert_int_equal(first.due, soonest);
	if (!count)
		return -1;
	assert_int_equal(model[index], soonest);
	return index;
}

/* With few @times, many timers are due at once. */
static void wander(__u32 objects, __u32 times)
{
	int first = -1;

	for (int step = 0; step < STEPS; step++) {
		const __u32 index = first >= 0 && rand_r(&seed) % 4 == 0 ?
					    (__u32)first :
					    rand_r(&seed) % objects;

		set(index, rand_r(&seed) % 3 ?
				   (__u64)(rand_r(&seed) % times) << 20 :
				   CARD_NEVER);
		first = check_first();
	}
	for (; first >= 0; first = check_first())
		set(first, CARD_NEVER);
}

static void the_first_timer_is_always_the_soonest(void **state)
{
	seed = strtoul(getenv("MFHCA_SEED") ?: "1", NULL, 0);
	for (__u32 i = 0; i < MOST_OBJECTS; i++)
		set(i, CARD_NEVER);
	for (__u32 objects = 1; objects <= MOST_OBJECTS; objects *= 3) {
		wander(objects, 4);
		wander(objects, 1000000);
	}
}

static void every_object_can_have_a_timer_at_once(void **state)
{
	for (__u32 object = 0; object < CARD_TIMERS; object++)
		timers_set(&timers, object, CARD_TIMERS - object);
	for (__u32 object = CARD_TIMERS; object--;) {
		assert_int_equal(timers_first(&timers).object, object);
		timers_set(&timers, object, CARD_NEVER);
	}
	assert_int_equal(timers_first(&timers).due, CARD_NEVER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_timer_is_always_the_soonest),
		cmocka_unit_test(every_object_can_have_a_timer_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

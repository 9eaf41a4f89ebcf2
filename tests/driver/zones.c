// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The zone allocator: fall-back, nesting, removal and both ways of freeing. */
#include "core/zones.h"
#include "../support/driver/harness.h"

#define SIZE 64
#define ANY \
	(MFHCA_ZONE_TRY_EQUAL | MFHCA_ZONE_TRY_LOWER | MFHCA_ZONE_TRY_HIGHER)

#define ZONE_TEST(name) \
	cmocka_unit_test_setup_teardown(name, set_up_zones, tear_down_zones)

static struct mfhca_zones zones;

static int set_up_zones(void **state)
{
	const struct mfhca_number_space space = { .size = SIZE, .mask = 0xfff };

	return set_up_fabric(state) ?: mfhca_zones_init(&zones, &space);
}

static int tear_down_zones(void **state)
{
	mfhca_zones_cleanup(&zones);
	return tear_down(state);
}

static void add(struct mfhca_zone *zone, struct mfhca_zone *parent, u32 count,
		int priority, unsigned int fallback)
{
	const struct mfhca_zone_spec spec = { count, priority, fallback,
					      false };

	assert_int_equal(mfhca_zone_add(&zones, zone, parent, &spec), 0);
}

static u32 get(struct mfhca_zone *zone)
{
	u32 number;

	assert_int_equal(mfhca_zone_get(&zones, zone, 1, 1, 0, &number), 0);
	return number;
}

static void assert_full(struct mfhca_zone *zone)
{
	u32 number;

	assert_int_equal(mfhca_zone_get(&zones, zone, 1, 1, 0, &number),
			 -ENOMEM);
}

static void exhaust_with(unsigned int fallback)
{
	/* Added in no order; listed in the order of the search. */
	static const struct {
		int priority;
		unsigned int kind;
	} lenders[] = {
		{ -5, MFHCA_ZONE_TRY_EQUAL },  { -6, MFHCA_ZONE_TRY_LOWER },
		{ -9, MFHCA_ZONE_TRY_LOWER },  { -4, MFHCA_ZONE_TRY_HIGHER },
		{ -1, MFHCA_ZONE_TRY_HIGHER },
	};
	static const int order[] = { 4, 2, 0, 3, 1 };
	struct mfhca_zone asker, others[ARRAY_SIZE(lenders)];
	u32 held[SIZE], count = 0;

	add(&asker, &zones.root, 1, -5, fallback);
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		add(&others[order[i]], &zones.root, 1,
		    lenders[order[i]].priority, 0);

	held[count] = get(&asker);
	assert_int_equal(held[count++], mfhca_zone_base(&asker));
	for (size_t i = 0; i < ARRAY_SIZE(lenders); i++) {
		if (!(fallback & lenders[i].kind))
			continue;
		held[count] = get(&asker);
		assert_int_equal(held[count++], mfhca_zone_base(&others[i]));
		assert_full(&others[i]);
	}
	/* The root's priority is the highest here. */
	for (u32 i = 6; fallback & MFHCA_ZONE_TRY_HIGHER && i < SIZE; i++) {
		held[count] = get(&asker);
		assert_int_equal(held[count++] % SIZE, i);
	}
	assert_full(&asker);

	while (count)
		mfhca_zone_put(&zones, &asker, held[--count], 1);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		mfhca_zone_remove(&zones, &others[i]);
	mfhca_zone_remove(&zones, &asker);
}

static void a_full_zone_borrows_as_its_flags_allow(void **state)
{
	for (unsigned int fallback = 0; fallback <= ANY; fallback++)
		exhaust_with(fallback);
}

static void remove_equals(const int *order)
{
	struct mfhca_zone asker, equals[3];
	bool present[3] = { true, true, true };
	u32 own, held[3];

	for (int i = 0; i < 3; i++)
		add(&equals[i], &zones.root, 1, 1, 0);
	add(&asker, &zones.root, 1, 1, MFHCA_ZONE_TRY_EQUAL);
	own = get(&asker);

	for (int step = 0; step < 3; step++) {
		int count = 0;

		mfhca_zone_remove(&zones, &equals[order[step]]);
		present[order[step]] = false;
		for (int i = 0; i < 3; i++) {
			if (!present[i])
				continue;
			held[count] = get(&asker);
			assert_int_equal(held[count++] % SIZE,
					 mfhca_zone_base(&equals[i]));
		}
		assert_full(&asker);
		while (count)
			mfhca_zone_put(&zones, NULL, held[--count], 1);
	}
	mfhca_zone_put(&zones, NULL, own, 1);
	mfhca_zone_remove(&zones, &asker);
}

static void equal_zones_are_removed_in_any_order(void **state)
{
	static const int orders[][3] = {
		{ 0, 1, 2 }, { 0, 2, 1 }, { 1, 0, 2 },
		{ 1, 2, 0 }, { 2, 0, 1 }, { 2, 1, 0 }
	};

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		remove_equals(orders[i]);
}

static void a_number_alone_finds_the_innermost_zone(void **state)
{
	struct mfhca_zone outer, inner, twin;
	u32 first, of_outer, of_root;

	add(&outer, &zones.root, 16, 1, 0);
	add(&inner, &outer, 8, -1, 0);
	add(&twin, &inner, 8, 2, 0);
	assert_full(&inner);
	of_outer = get(&outer);
	of_root = get(&zones.root);
	assert_int_equal(of_outer, 8);
	assert_int_equal(of_root, 16);

	for (u32 generation = 0; generation < 3; generation++) {
		assert_int_equal(mfhca_zone_get(&zones, &twin, 8, 8, 0, &first),
				 0);
		assert_int_equal(first, generation * SIZE);
		assert_full(&twin);
		mfhca_zone_put(&zones, NULL, first, 8);
	}
	mfhca_zone_put(&zones, NULL, of_outer, 1);
	mfhca_zone_put(&zones, NULL, of_root, 1);
	mfhca_zone_remove(&zones, &twin);
	mfhca_zone_remove(&zones, &inner);
	mfhca_zone_remove(&zones, &outer);
	assert_int_equal(zones.root.numbers.in_use, 0);
}

static void each_zone_has_an_order_of_its_own(void **state)
{
	const struct mfhca_zone_spec spec = { .count = 8, .round_robin = true };
	struct mfhca_zone circling, inner;

	assert_int_equal(mfhca_zone_add(&zones, &circling, &zones.root, &spec),
			 0);
	add(&inner, &circling, 4, 1, 0);
	for (u32 i = 0; i < 12; i++) {
		const u32 held[] = { get(&inner), get(&circling),
				     get(&zones.root) };

		assert_int_equal(held[0] % SIZE, 0);
		/* A generation passes with each round. */
		assert_int_equal(held[1], i / 4 * SIZE + 4 + i % 4);
		assert_int_equal(held[2] % SIZE, 8);
		for (size_t j = 0; j < ARRAY_SIZE(held); j++)
			mfhca_zone_put(&zones, NULL, held[j], 1);
	}
	mfhca_zone_remove(&zones, &inner);
	mfhca_zone_remove(&zones, &circling);
}

static void a_skip_mask_holds_in_the_lenders_too(void **state)
{
	const u32 mask = 0x6;
	struct mfhca_zone asker, higher;
	u32 held[SIZE], count = 0;

	add(&asker, &zones.root, 16, 1, ANY);
	add(&higher, &zones.root, 16, 2, 0);
	assert_int_equal(mfhca_zone_get(&zones, &asker, 3, 1, mask, held),
			 -ENOMEM);
	while (!mfhca_zone_get(&zones, &asker, 2, 1, mask, &held[count]))
		assert_int_equal(held[count++] % 8, 0);
	assert_int_equal(count, SIZE / 8);

	/* What was skipped is still there for others. */
	held[count] = get(&asker);
	assert_int_equal(held[count], 2);
	mfhca_zone_put(&zones, &asker, held[count], 1);
	while (count)
		mfhca_zone_put(&zones, &asker, held[--count], 2);
	mfhca_zone_remove(&zones, &higher);
	mfhca_zone_remove(&zones, &asker);
}

static void misuse_is_refused_and_changes_nothing(void **state)
{
	struct mfhca_zone_spec spec = { .count = 12 };
	struct mfhca_zone outer, inner;
	u32 number;

	assert_int_equal(mfhca_zone_add(&zones, &outer, &zones.root, &spec),
			 -EINVAL);
	add(&outer, &zones.root, 4, 1, 0);
	spec.count = 8;
	assert_int_equal(mfhca_zone_add(&zones, &inner, &outer, &spec),
			 -ENOMEM);
	spec.count = 2;
	embedded_faults.nth_allocation = 1;
	assert_int_equal(mfhca_zone_add(&zones, &inner, &outer, &spec),
			 -ENOMEM);
	assert_int_equal(outer.numbers.in_use, 0);
	add(&inner, &outer, 2, 2, 0);
	number = get(&inner);

	mfhca_zone_remove(&zones, &outer);
	mfhca_zone_remove(&zones, &inner);
	mfhca_zone_put(&zones, &outer, number, 1);
	mfhca_zone_put(&zones, NULL, number + 1, 1);
	assert_warnings(4);

	mfhca_zone_put(&zones, &inner, number, 1);
	mfhca_zone_remove(&zones, &inner);
	mfhca_zone_remove(&zones, &outer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ZONE_TEST(a_full_zone_borrows_as_its_flags_allow),
		ZONE_TEST(equal_zones_are_removed_in_any_order),
		ZONE_TEST(a_number_alone_finds_the_innermost_zone),
		ZONE_TEST(each_zone_has_an_order_of_its_own),
		ZONE_TEST(a_skip_mask_holds_in_the_lenders_too),
		ZONE_TEST(misuse_is_refused_and_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The number allocator and the buddy allocator, against naive ones. */
#include "../support/driver/harness.h"

#define SIZE 256

#define BARE_TEST(name) \
	cmocka_unit_test_setup_teardown(name, set_up_fabric, tear_down)

static u32 get(struct mfhca_numbers *numbers)
{
	u32 number;

	assert_int_equal(mfhca_numbers_get(numbers, &number), 0);
	return number;
}

static void all_ones_is_a_number_like_any_other(void **state)
{
	struct mfhca_number_space space = { .size = 1 << 24,
					    .mask = U32_MAX,
					    .reserved_low = (1 << 24) - 1 };
	struct mfhca_numbers numbers;
	u32 number;

	assert_int_equal(mfhca_numbers_init(&numbers, &space), 0);
	for (u32 generation = 0; generation < 256; generation++) {
		number = get(&numbers);
		assert_int_equal(number, generation << 24 | 0xffffff);
		mfhca_numbers_put(&numbers, number);
	}
	assert_int_equal(number, U32_MAX);
	mfhca_numbers_cleanup(&numbers);
}

static void impossible_spaces_are_refused(void **state)
{
	static const struct mfhca_number_space spaces[] = {
		{ .size = 0, .mask = 0xff },
		{ .size = 12, .mask = 0xff },
		{ .size = 16, .mask = 0x7 },
		{ .size = 16, .mask = 0xff, .reserved_low = 17 },
		{ .size = 16, .mask = 0xff, .reserved_high = 17 },
		{ .size = 16,
		  .mask = 0xff,
		  .reserved_low = 9,
		  .reserved_high = 8 },
		{ .size = 16,
		  .mask = 0xff,
		  .reserved_low = 2,
		  .reserved_high = U32_MAX },
	};
	struct mfhca_numbers numbers;

	for (size_t i = 0; i < ARRAY_SIZE(spaces); i++)
		assert_int_equal(mfhca_numbers_init(&numbers, &spaces[i]),
				 -EINVAL);
}

static void a_seed_moves_the_start_and_loses_no_number(void **state)
{
	struct mfhca_number_space space = { .size = 16,
					    .mask = 0xfff,
					    .reserved_low = 3 };
	struct mfhca_numbers numbers;
	u32 number;

	assert_int_equal(mfhca_numbers_init(&numbers, &space), 0);
	mfhca_numbers_seed(&numbers, 0xabcd0705);
	for (u32 i = 0; i < 13; i++)
		assert_int_equal(get(&numbers), 0x703 + (5 + i) % 13);
	assert_int_equal(mfhca_numbers_get(&numbers, &number), -ENOMEM);
	mfhca_numbers_put_range(&numbers, 3, 13);
	mfhca_numbers_cleanup(&numbers);
}

static void each_end_has_its_own_reservation(void **state)
{
	struct mfhca_number_space space = {
		.size = 16, .mask = 15, .reserved_low = 3, .reserved_high = 5
	};
	struct mfhca_numbers numbers;
	u32 number;

	assert_int_equal(mfhca_numbers_init(&numbers, &space), 0);
	assert_int_equal(mfhca_numbers_capacity(&numbers), 8);
	for (u32 expected = 3; expected < 11; expected++)
		assert_int_equal(get(&numbers), expected);
	assert_int_equal(mfhca_numbers_get(&numbers, &number), -ENOMEM);
	mfhca_numbers_put_range(&numbers, 3, 8);
	mfhca_numbers_cleanup(&numbers);
}

static void bad_frees_are_refused_and_change_nothing(void **state)
{
	struct mfhca_number_space space = { .size = 16,
					    .mask = 15,
					    .reserved_low = 1 };
	struct mfhca_numbers numbers;
	u32 first;

	assert_int_equal(mfhca_numbers_init(&numbers, &space), 0);
	assert_int_equal(mfhca_numbers_get_range(&numbers, 15, 1, 0, &first),
			 0);
	mfhca_numbers_put(&numbers, 5);

	mfhca_numbers_put(&numbers, 5);
	mfhca_numbers_put_range(&numbers, 4, 2);
	mfhca_numbers_put_range(&numbers, 14, 3);
	mfhca_numbers_put_range(&numbers, 14, U32_MAX);
	mfhca_numbers_put(&numbers, 0);
	assert_warnings(5);

	assert_int_equal(get(&numbers), 5);
	assert_int_equal(mfhca_numbers_get(&numbers, &first), -ENOMEM);
	mfhca_numbers_cleanup(&numbers);
	assert_warnings(1); /* for the numbers that were left */
}

struct model {
	struct mfhca_number_space space;
	bool used[SIZE];
	u32 after_last, generation;
};

static bool fits(const struct model *model, u32 start, u32 count, u32 align,
		 u32 skip_mask)
{
	for (u32 i = start; i < start + count; i++)
		if (i < model->space.reserved_low ||
		    i >= SIZE - model->space.reserved_high || model->used[i] ||
		    i & skip_mask)
			return false;
	return start % align == 0;
}

static int model_get(struct model *model, u32 count, u32 align, u32 skip_mask)
{
	u32 from = model->space.round_robin ? model->after_last : 0;

	for (u32 i = from; i < from + SIZE; i++) {
		if (!fits(model, i % SIZE, count, align, skip_mask))
			continue;
		memset(&model->used[i % SIZE], true, count);
		model->after_last = i % SIZE + count;
		model->generation += i >= SIZE;
		return (model->generation * SIZE + i % SIZE) &
		       model->space.mask;
	}
	return -ENOMEM;
}

static void compare_numbers(bool round_robin)
{
	struct model model = { .space = { SIZE, 0xfff, pick(9), pick(9),
					  round_robin } };
	struct {
		u32 first, count;
	} held[64] = {};
	struct mfhca_numbers numbers;

	assert_int_equal(mfhca_numbers_init(&numbers, &model.space), 0);
	for (int step = 0; step < 5000; step++) {
		u32 i = pick(ARRAY_SIZE(held)), count = 1 + pick(12),
		    align = 1 << pick(5);
		u32 skip_mask = pick(4) ? 0 : pick(SIZE);
		int expected, err;

		if (held[i].count) {
			mfhca_numbers_put_range(&numbers, held[i].first,
						held[i].count);
			memset(&model.used[held[i].first % SIZE], false,
			       held[i].count);
			model.generation += !round_robin;
			held[i].count = 0;
			continue;
		}
		expected = model_get(&model, count, align, skip_mask);
		err = mfhca_numbers_get_range(&numbers, count, align, skip_mask,
					      &held[i].first);
		assert_int_equal(err ?: (int)held[i].first, expected);
		held[i].count = err ? 0 : count;
	}
	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		if (held[i].count)
			mfhca_numbers_put_range(&numbers, held[i].first,
						held[i].count);
	mfhca_numbers_cleanup(&numbers);
}

static void ranges_and_generations_match_a_naive_allocator(void **state)
{
	for (int round = 0; round < 16; round++)
		compare_numbers(round % 2);
}

static bool has_aligned_gap(const bool *used, u32 size)
{
	for (u32 start = 0; start + size <= SIZE; start += size)
		if (!memchr(&used[start], true, size))
			return true;
	return false;
}

static void buddy_fails_only_without_an_aligned_gap(void **state)
{
	struct {
		bool live;
		u32 first, order;
	} held[48] = {};
	struct mfhca_buddy buddy;
	bool used[SIZE] = {};
	u32 whole;

	assert_int_equal(mfhca_buddy_init(&buddy, ilog2(SIZE)), 0);
	for (int step = 0; step < 50000; step++) {
		u32 i = pick(ARRAY_SIZE(held)), order = pick(1 + pick(10));

		if (held[i].live) {
			mfhca_buddy_free(&buddy, held[i].order, held[i].first);
			memset(&used[held[i].first], false, 1 << held[i].order);
			held[i].live = false;
			continue;
		}
		held[i].order = order;
		held[i].live =
			!mfhca_buddy_alloc(&buddy, order, &held[i].first);
		assert_int_equal(held[i].live,
				 has_aligned_gap(used, 1 << order));
		if (!held[i].live)
			continue;
		assert_int_equal(held[i].first % (1 << order), 0);
		assert_null(memchr(&used[held[i].first], true, 1 << order));
		memset(&used[held[i].first], true, 1 << order);
	}
	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		if (held[i].live)
			mfhca_buddy_free(&buddy, held[i].order, held[i].first);
	assert_int_equal(mfhca_buddy_alloc(&buddy, ilog2(SIZE), &whole), 0);
	mfhca_buddy_free(&buddy, ilog2(SIZE), whole);
	mfhca_buddy_cleanup(&buddy);
}

static void buddy_refuses_bad_frees(void **state)
{
	struct mfhca_buddy buddy;
	u32 first;

	assert_int_equal(mfhca_buddy_init(&buddy, 4), 0);
	assert_int_equal(mfhca_buddy_alloc(&buddy, 1, &first), 0);
	mfhca_buddy_free(&buddy, 1, first + 1);
	mfhca_buddy_free(&buddy, 1, 16);
	mfhca_buddy_free(&buddy, 5, 0);
	assert_warnings(3);
	mfhca_buddy_free(&buddy, 1, first);
	mfhca_buddy_free(&buddy, 1, first);
	assert_warnings(1);
	mfhca_buddy_cleanup(&buddy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BARE_TEST(all_ones_is_a_number_like_any_other),
		BARE_TEST(impossible_spaces_are_refused),
		BARE_TEST(a_seed_moves_the_start_and_loses_no_number),
		BARE_TEST(each_end_has_its_own_reservation),
		BARE_TEST(bad_frees_are_refused_and_change_nothing),
		BARE_TEST(ranges_and_generations_match_a_naive_allocator),
		BARE_TEST(buddy_fails_only_without_an_aligned_gap),
		BARE_TEST(buddy_refuses_bad_frees),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

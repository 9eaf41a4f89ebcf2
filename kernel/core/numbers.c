// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/bitmap.h>
#include <linux/log2.h>
#include <linux/slab.h>

#include "core/numbers.h"

/* A table costs memory up to its highest index, so a seed skips only a few. */
#define MOST_SKIPPED 256

int mfhca_numbers_init(struct mfhca_numbers *numbers,
		       const struct mfhca_number_space *space)
{
	if (!is_power_of_2(space->size) || (space->size - 1) & ~space->mask ||
	    (u64)space->reserved_low + space->reserved_high > space->size)
		return -EINVAL;

	*numbers = (struct mfhca_numbers){
		.space = *space,
		.used = bitmap_zalloc(space->size, GFP_KERNEL),
		.cursor = space->reserved_low,
	};
	spin_lock_init(&numbers->lock);
	return numbers->used ? 0 : -ENOMEM;
}

void mfhca_numbers_cleanup(struct mfhca_numbers *numbers)
{
	WARN_ON(numbers->in_use);
	bitmap_free(numbers->used);
}

static u32 end_of(const struct mfhca_numbers *numbers)
{
	return numbers->space.size - numbers->space.reserved_high;
}

void mfhca_numbers_seed(struct mfhca_numbers *numbers, u32 seed)
{
	const struct mfhca_number_space *space = &numbers->space;

	spin_lock(&numbers->lock);
	numbers->generation ^= seed & space->mask & ~(space->size - 1);
	numbers->cursor = find_next_zero_bit(numbers->used, end_of(numbers),
					     numbers->cursor) +
			  seed % MOST_SKIPPED;
	spin_unlock(&numbers->lock);
}

static u32 next_free(const struct mfhca_numbers *numbers, u32 from)
{
	return find_next_zero_bit(numbers->used, end_of(numbers), from);
}

static void next_generation(struct mfhca_numbers *numbers)
{
	numbers->generation = (numbers->generation + numbers->space.size) &
			      numbers->space.mask;
}

/* Moves *@start up to the first range that will do, if there is one. */
static bool search(const struct mfhca_numbers *numbers, u32 count, u32 align,
		   u32 skip_mask, u32 *start)
{
	u32 end = end_of(numbers), i = *start;

	for (;; i++) {
		*start = ALIGN(next_free(numbers, i), align);
		if ((u64)*start + count > end)
			return false;
		for (i = *start;
		     !test_bit(i, numbers->used) && !(i & skip_mask); i++)
			if (i == *start + count - 1)
				return true;
	}
}

int mfhca_numbers_get_range(struct mfhca_numbers *numbers, u32 count, u32 align,
			    u32 skip_mask, u32 *first)
{
	const struct mfhca_number_space *space = &numbers->space;
	bool found;
	u32 lowest, start;

	if (!count || !is_power_of_2(align) || align > space->size ||
	    skip_mask >= space->size)
		return -EINVAL;

	spin_lock(&numbers->lock);
	lowest = next_free(numbers, numbers->cursor);
	start = lowest;
	found = search(numbers, count, align, skip_mask, &start);
	if (!found) {
		lowest = next_free(numbers, space->reserved_low);
		start = lowest;
		found = search(numbers, count, align, skip_mask, &start);
		if (found && space->round_robin)
			next_generation(numbers);
	}
	if (found) {
		bitmap_set(numbers->used, start, count);
		numbers->in_use += count;
		numbers->cursor = space->round_robin ? start + count : lowest;
		*first = numbers->generation | start;
	}
	spin_unlock(&numbers->lock);
	return found ? 0 : -ENOMEM;
}

static bool all_in_use(const struct mfhca_numbers *numbers, u32 start,
		       u32 count)
{
	u64 end = (u64)start + count;

	return end <= end_of(numbers) &&
	       find_next_zero_bit(numbers->used, end, start) == end;
}

void mfhca_numbers_put_range(struct mfhca_numbers *numbers, u32 first,
			     u32 count)
{
	u32 start = mfhca_numbers_index(numbers, first);

	spin_lock(&numbers->lock);
	if (!WARN_ON(!all_in_use(numbers, start, count))) {
		bitmap_clear(numbers->used, start, count);
		numbers->in_use -= count;
		if (!numbers->space.round_robin) {
			numbers->cursor = min(numbers->cursor, start);
			next_generation(numbers);
		}
	}
	spin_unlock(&numbers->lock);
}

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * An allocator of object numbers. A number's low bits index a table; the bits
 * above count generations, so that a stale number misses the slot's next owner.
 */
#ifndef MFHCA_CORE_NUMBERS_H
#define MFHCA_CORE_NUMBERS_H

#include <linux/spinlock.h>
#include <linux/types.h>

struct mfhca_number_space {
	u32 size; /* a power of two */
	u32 mask; /* of the index and the generation together */
	u32 reserved_low, reserved_high;
	bool round_robin; /* or else lowest first */
};

struct mfhca_numbers {
	struct mfhca_number_space space;
	spinlock_t lock; /* for all below */
	unsigned long *used;
	u32 in_use;
	u32 cursor; /* where the next search starts */
	u32 generation; /* in place, above the index */
};

int mfhca_numbers_init(struct mfhca_numbers *numbers,
		       const struct mfhca_number_space *space);
/* Has @seed choose the first number. Zero changes nothing. */
void mfhca_numbers_seed(struct mfhca_numbers *numbers, u32 seed);
void mfhca_numbers_cleanup(struct mfhca_numbers *numbers);

/*
 * Takes @count consecutive numbers. The first is a multiple of @align, and
 * none has a bit of @skip_mask set.
 */
int mfhca_numbers_get_range(struct mfhca_numbers *numbers, u32 count, u32 align,
			    u32 skip_mask, u32 *first);
void mfhca_numbers_put_range(struct mfhca_numbers *numbers, u32 first,
			     u32 count);

static inline int mfhca_numbers_get(struct mfhca_numbers *numbers, u32 *number)
{
	return mfhca_numbers_get_range(numbers, 1, 1, 0, number);
}

static inline void mfhca_numbers_put(struct mfhca_numbers *numbers, u32 number)
{
	mfhca_numbers_put_range(numbers, number, 1);
}

static inline u32 mfhca_numbers_index(const struct mfhca_numbers *numbers,
				      u32 number)
{
	return number & (numbers->space.size - 1);
}

static inline u32 mfhca_numbers_capacity(const struct mfhca_numbers *numbers)
{
	return numbers->space.size - numbers->space.reserved_low -
	       numbers->space.reserved_high;
}

#endif

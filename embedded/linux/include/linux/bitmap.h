/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Bitmaps. None of their operations is atomic. */
#ifndef MFHCA_LINUX_BITMAP_H
#define MFHCA_LINUX_BITMAP_H

#include <linux/slab.h>

#define BITS_PER_LONG		   (sizeof(long) * CHAR_BIT)
#define BITS_TO_LONGS(bits)	   DIV_ROUND_UP(bits, BITS_PER_LONG)
#define DECLARE_BITMAP(name, bits) unsigned long name[BITS_TO_LONGS(bits)]

static inline unsigned int __ffs64(u64 word)
{
	return __builtin_ctzll(word);
}

static inline bool test_bit(unsigned long bit, const unsigned long *map)
{
	return map[bit / BITS_PER_LONG] & BIT(bit % BITS_PER_LONG);
}

static inline void __set_bit(unsigned long bit, unsigned long *map)
{
	map[bit / BITS_PER_LONG] |= BIT(bit % BITS_PER_LONG);
}

static inline void __clear_bit(unsigned long bit, unsigned long *map)
{
	map[bit / BITS_PER_LONG] &= ~BIT(bit % BITS_PER_LONG);
}

static inline void bitmap_set(unsigned long *map, unsigned int start,
			      unsigned int count)
{
	while (count--)
		__set_bit(start++, map);
}

static inline void bitmap_clear(unsigned long *map, unsigned int start,
				unsigned int count)
{
	while (count--)
		__clear_bit(start++, map);
}

unsigned long find_next_flipped_bit(const unsigned long *map,
				    unsigned long size, unsigned long start,
				    unsigned long flip);

#define find_next_bit(map, size, start) \
	find_next_flipped_bit(map, size, start, 0)
#define find_next_zero_bit(map, size, start) \
	find_next_flipped_bit(map, size, start, ~0UL)
#define find_first_zero_bit(map, size) find_next_zero_bit(map, size, 0)

#define bitmap_zalloc(bits, gfp) kcalloc(BITS_TO_LONGS(bits), sizeof(long), gfp)
#define bitmap_free(map)	 kfree(map)

#endif

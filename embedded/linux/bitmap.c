// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The search for the next set or clear bit. */
#include <linux/bitmap.h>

unsigned long find_next_flipped_bit(const unsigned long *map,
				    unsigned long size, unsigned long start,
				    unsigned long flip)
{
	while (start < size) {
		unsigned long rest = (map[start / BITS_PER_LONG] ^ flip) >>
				     start % BITS_PER_LONG;

		if (rest)
			return min(start + __ffs64(rest), size);
		start = ALIGN(start + 1, BITS_PER_LONG);
	}
	return size;
}

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Powers of two and their logarithms. */
#ifndef MFHCA_LINUX_LOG2_H
#define MFHCA_LINUX_LOG2_H

#include <linux/types.h>

static inline bool is_power_of_2(u64 n)
{
	return __builtin_popcountll(n) == 1;
}

static inline unsigned int ilog2(u64 n)
{
	return 63 - __builtin_clzll(n);
}

static inline unsigned int order_base_2(u64 n)
{
	return n > 1 ? ilog2(n - 1) + 1 : 0;
}

static inline unsigned long roundup_pow_of_two(unsigned long n)
{
	return 1UL << order_base_2(n);
}
#define rounddown_pow_of_two(n) (1UL << ilog2(n))

#endif

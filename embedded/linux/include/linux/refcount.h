/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Reference counts, with no check for overflow. */
#ifndef MFHCA_LINUX_REFCOUNT_H
#define MFHCA_LINUX_REFCOUNT_H

#include <linux/atomic.h>

typedef atomic_t refcount_t;

#define refcount_set(r, n)	 atomic_set(r, n)
#define refcount_inc(r)		 atomic_inc(r)
#define refcount_dec_and_test(r) atomic_dec_and_test(r)

#endif

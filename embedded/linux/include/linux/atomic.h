/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Atomic counters and barriers, on the compiler's builtins. */
#ifndef MFHCA_LINUX_ATOMIC_H
#define MFHCA_LINUX_ATOMIC_H

#include <linux/types.h>

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	s64 counter;
} atomic64_t;

#define atomic_read(v)	 __atomic_load_n(&(v)->counter, __ATOMIC_RELAXED)
#define atomic_set(v, i) __atomic_store_n(&(v)->counter, i, __ATOMIC_RELAXED)
#define atomic_xchg(v, i) \
	__atomic_exchange_n(&(v)->counter, i, __ATOMIC_SEQ_CST)
#define atomic_add_return(i, v) \
	__atomic_add_fetch(&(v)->counter, i, __ATOMIC_SEQ_CST)
#define atomic_inc(v)	       ((void)atomic_add_return(1, v))
#define atomic_dec(v)	       ((void)atomic_add_return(-1, v))
#define atomic_dec_and_test(v) (atomic_add_return(-1, v) == 0)

#define atomic64_read(v)	  atomic_read(v)
#define atomic64_add_return(i, v) atomic_add_return(i, v)
#define atomic64_sub(i, v)	  ((void)atomic_add_return(-(s64)(i), v))

#define mb()	  __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define dma_rmb() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define dma_wmb() __atomic_thread_fence(__ATOMIC_RELEASE)

#define smp_load_acquire(p)	    __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define smp_store_release(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The kernel's small macros: alignment, min and max, byte order, warnings. */
#ifndef MFHCA_LINUX_KERNEL_H
#define MFHCA_LINUX_KERNEL_H

#include_next <linux/kernel.h>
#include <errno.h>
#include <limits.h>
#include <linux/types.h>
#include <mfhca/hw/field.h>
#include <stdio.h>
#include <string.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member)                        \
	((type *)((char *)(1 ? (pointer) : &((type *)0)->member) - \
		  offsetof(type, member)))
#define offsetofend(type, member) \
	(offsetof(type, member) + sizeof(((type *)0)->member))

#define U16_MAX	   USHRT_MAX
#define U32_MAX	   UINT_MAX
#define BIT(n)	   (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))

#define ALIGN(x, a)	   __ALIGN_KERNEL(x, a)
#define ALIGN_DOWN(x, a)   ((x) & ~((typeof(x))(a)-1))
#define IS_ALIGNED(x, a)   (ALIGN_DOWN(x, a) == (x))
#define DIV_ROUND_UP(n, d) __KERNEL_DIV_ROUND_UP(n, d)

#define min_t(type, a, b)                      \
	({                                     \
		type min_a = (a), min_b = (b); \
		min_a < min_b ? min_a : min_b; \
	})
#define max_t(type, a, b)                      \
	({                                     \
		type max_a = (a), max_b = (b); \
		max_a > max_b ? max_a : max_b; \
	})
#define min(a, b) min_t(typeof((a) + (b)), a, b)
#define max(a, b) max_t(typeof((a) + (b)), a, b)

#define swap(a, b)                      \
	({                              \
		typeof(a) swap_a = (a); \
		(a) = (b);              \
		(b) = swap_a;           \
	})
#define upper_32_bits(x) ((u32)((u64)(x) >> 32))

#define likely(x)   __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

#if defined(__x86_64__)
#define CONFIG_X86_64 1
#elif defined(__aarch64__)
#define CONFIG_ARM64 1
#endif

#define READ_ONCE(x)	     (*(const volatile typeof(x) *)&(x))
#define WRITE_ONCE(x, value) (*(volatile typeof(x) *)&(x) = (value))

#define cpu_to_be16(x) mfhca_to_be16(x)
#define cpu_to_be32(x) mfhca_to_be32(x)
#define cpu_to_be64(x) mfhca_to_be64(x)
#define be16_to_cpu(x) mfhca_from_be16(x)
#define be32_to_cpu(x) mfhca_from_be32(x)
#define be64_to_cpu(x) mfhca_from_be64(x)

void warn_slowpath(const char *file, int line, const char *condition);

#define WARN_ON(condition)                                             \
	({                                                             \
		bool warn = (condition);                               \
		if (warn)                                              \
			warn_slowpath(__FILE__, __LINE__, #condition); \
		warn;                                                  \
	})

#endif

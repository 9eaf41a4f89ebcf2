/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The kernel's own types, beside those of its UAPI header. */
#ifndef MFHCA_LINUX_TYPES_H
#define MFHCA_LINUX_TYPES_H

#include_next <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define __iomem
#define __user

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s64 s64;

typedef u64 dma_addr_t;
typedef u64 resource_size_t;
typedef unsigned int gfp_t;

#endif

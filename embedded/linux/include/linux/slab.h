/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* kmalloc() and its kin, on the C library's heap. */
#ifndef MFHCA_LINUX_SLAB_H
#define MFHCA_LINUX_SLAB_H

#include <linux/kernel.h>

#define __GFP_ZERO	     0x1U
#define __GFP_NOWARN	     0x2U
#define __GFP_DIRECT_RECLAIM 0x4U
#define GFP_ATOMIC	     0U
#define GFP_KERNEL	     __GFP_DIRECT_RECLAIM

void *kmalloc_array(size_t count, size_t size, gfp_t gfp);
void kfree(const void *memory);

#define kmalloc(size, gfp)	   kmalloc_array(1, size, gfp)
#define kcalloc(count, size, gfp)  kmalloc_array(count, size, (gfp) | __GFP_ZERO)
#define kzalloc(size, gfp)	   kcalloc(1, size, gfp)
#define kvcalloc(count, size, gfp) kcalloc(count, size, gfp)
#define kvfree(memory)		   kfree(memory)

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Register accesses, each of which is a call into the card. */
#ifndef MFHCA_LINUX_IO_H
#define MFHCA_LINUX_IO_H

#include <linux/types.h>

u32 ioread32be(const void __iomem *address);
void iowrite32be(u32 value, void __iomem *address);
void writeq(u64 value, void __iomem *address);

#define swab64 __builtin_bswap64

#endif

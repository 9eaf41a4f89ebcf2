/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The size of a cache line. */
#ifndef MFHCA_LINUX_CACHE_H
#define MFHCA_LINUX_CACHE_H

#define cache_line_size() 64

#endif

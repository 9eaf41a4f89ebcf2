/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Barriers, stores to registers and branch hints are rdma-core's own. */
#ifndef MFHCA_PROVIDER_ABI_UTIL_H
#define MFHCA_PROVIDER_ABI_UTIL_H

#include <util/compiler.h>
#include <util/mmio.h>
#include <util/udma_barrier.h>

/* sparse lacks this builtin. */
#ifdef __CHECKER__
#define __builtin_thread_pointer() ((void *)1)
#endif

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the ring logic of <mfhca/queue/> needs from user space. */
#ifndef MFHCA_ENV_H
#define MFHCA_ENV_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <infiniband/verbs.h>

#include "abi/util.h"

/* The kernel has the same constants and members under another prefix. */
#define MFHCA_VERB(name) IBV_##name
#define mfhca_sge	 ibv_sge
#define mfhca_wc	 ibv_wc

/* These it names otherwise. And it registers where a program binds windows. */
#define MFHCA_WC_IMMEDIATE	 imm_data
#define MFHCA_WC_INVALIDATED	 invalidated_rkey
#define MFHCA_WC_WITH_INVALIDATE IBV_WC_WITH_INV
#define MFHCA_WR_REMAP		 IBV_WR_BIND_MW
#define MFHCA_WC_REMAP		 IBV_WC_BIND_MW
#define MFHCA_WQE_REMAP		 MFHCA_WQE_BIND

#define mfhca_buffer_at(buffer, offset) ((void *)(buffer) + (offset))

#define READ_ONCE(x)	     (*(const volatile typeof(x) *)&(x))
#define WRITE_ONCE(x, value) (*(volatile typeof(x) *)&(x) = (value))

#define smp_load_acquire(p)	    __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define smp_store_release(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)

#ifdef __aarch64__
#define cpu_relax() asm volatile("yield")
#else
#define cpu_relax() asm volatile("pause")
#endif

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the ring logic of <mfhca/queue/> needs from user space. */
#ifndef MFHCA_ENV_H
#define MFHCA_ENV_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <infiniband/verbs.h>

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

#define likely(x)   __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

#define READ_ONCE(x)	     (*(const volatile typeof(x) *)&(x))
#define WRITE_ONCE(x, value) (*(volatile typeof(x) *)&(x) = (value))

#define smp_load_acquire(p)	    __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define smp_store_release(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)

/*
 * udma_to_device_barrier(): a device sees earlier stores to memory before it
 * sees later stores, to memory or to its uncached registers.
 *
 * udma_from_device_barrier(): earlier loads from memory that a device writes
 * happen before later loads and stores.
 *
 * Both also hold when the device is another CPU.
 *
 * mmio_flush_writes(): earlier stores, also to write-combining memory, leave
 * the CPU before later ones.
 */
#if defined(__x86_64__)
#define udma_to_device_barrier()   asm volatile("" ::: "memory")
#define udma_from_device_barrier() asm volatile("" ::: "memory")
#define mmio_flush_writes()	   asm volatile("sfence" ::: "memory")
#define cpu_relax()		   asm volatile("pause")
#elif defined(__aarch64__)
#define udma_to_device_barrier()   asm volatile("dmb oshst" ::: "memory")
#define udma_from_device_barrier() asm volatile("dmb oshld" ::: "memory")
#define mmio_flush_writes()	   asm volatile("dsb st" ::: "memory")
#define cpu_relax()		   asm volatile("yield")
#else
#error "No DMA barriers are known for this architecture"
#endif

/*
 * One store that is never split, so threads can share a UAR without a lock.
 * It is ordered against other registers, but not against memory.
 */
static __always_inline void mmio_write64_be(void *address, __be64 value)
{
#ifdef __aarch64__
	/* A hypervisor cannot emulate a store that updates its base. */
	asm volatile("str %x0, [%1]" : : "r"(value), "r"(address) : "memory");
#else
	WRITE_ONCE(*(__be64 *)address, value);
#endif
}

static __always_inline void mmio_write32_be(void *address, __be32 value)
{
#ifdef __aarch64__
	asm volatile("str %w0, [%1]" : : "r"(value), "r"(address) : "memory");
#else
	WRITE_ONCE(*(__be32 *)address, value);
#endif
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Stands in for rdma-core's util/ headers, which are not installed. */
#ifndef MFHCA_PROVIDER_ABI_UTIL_H
#define MFHCA_PROVIDER_ABI_UTIL_H

#include <linux/types.h>

#define likely(x)   __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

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
#elif defined(__aarch64__)
#define udma_to_device_barrier()   asm volatile("dmb oshst" ::: "memory")
#define udma_from_device_barrier() asm volatile("dmb oshld" ::: "memory")
#define mmio_flush_writes()	   asm volatile("dsb st" ::: "memory")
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
	*(volatile __be64 *)address = value;
#endif
}

static __always_inline void mmio_write32_be(void *address, __be32 value)
{
#ifdef __aarch64__
	asm volatile("str %w0, [%1]" : : "r"(value), "r"(address) : "memory");
#else
	*(volatile __be32 *)address = value;
#endif
}

#endif

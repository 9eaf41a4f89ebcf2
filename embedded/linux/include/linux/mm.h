/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Pages, and the address space of the process that the driver serves. */
#ifndef MFHCA_LINUX_MM_H
#define MFHCA_LINUX_MM_H

#include <linux/atomic.h>
#include <linux/log2.h>
#include <linux/slab.h>

/* The driver's tests are also built with larger pages. */
#ifndef PAGE_SHIFT
#define PAGE_SHIFT 12
#endif
#define PAGE_SIZE	  (1UL << PAGE_SHIFT)
#define PAGE_ALIGN(x)	  ALIGN(x, PAGE_SIZE)
#define offset_in_page(x) ((unsigned long)(x) % PAGE_SIZE)

/* Stands for a whole block, of any order. */
struct page {
	void *address;
};

struct page *alloc_pages_node(int node, gfp_t gfp, unsigned int order);
void __free_pages(struct page *page, unsigned int order);

static inline unsigned int get_order(unsigned long size)
{
	return order_base_2(DIV_ROUND_UP(size, PAGE_SIZE));
}

/* A user process. Zero it, then set @resolve. */
struct mm_struct {
	/*
	 * Gives the bus address of @address, from which the whole range is
	 * contiguous, or returns a negative errno. The two addresses have the
	 * same offset in their pages.
	 */
	int (*resolve)(struct mm_struct *mm, unsigned long address,
		       size_t length, bool write, u64 *bus);
	/*
	 * If set, lets the card write what resolve() gave back to its storage.
	 * Returns -EMEDIUMTYPE if it has none.
	 */
	int (*make_persistent)(struct mm_struct *mm, u64 bus);
	/* If set, hears that what resolve() gave is no longer used. */
	void (*unpin)(struct mm_struct *mm, u64 bus);
	/*
	 * If set, gives the bus address of address 0, from which the bus shows
	 * whatever the process has mapped; or returns a negative errno.
	 */
	int (*expose)(struct mm_struct *mm, u64 *bus);
	/* After that: how many bytes from @address on it may access now. */
	s64 (*accessible)(struct mm_struct *mm, u64 address, u64 length,
			  bool write);
	atomic_t on_demand_regions;
	atomic64_t pinned_vm; /* pages */
	bool limited;
	s64 lock_limit; /* pages, if limited */
};

typedef unsigned long pgprot_t;
#define pgprot_noncached(protection)	(protection)
#define pgprot_writecombine(protection) (protection)

#define VM_WRITE		   0x2
#define VM_MAYWRITE		   0x20
#define vm_flags_clear(vma, flags) ((vma)->vm_flags &= ~(flags))

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_pgoff, vm_flags;
	pgprot_t vm_page_prot;
	unsigned long pfn; /* what the driver mapped here */
};

#endif

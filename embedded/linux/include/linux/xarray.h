/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A hash table of runs of indexes, without RCU: xa_load() needs the lock. */
#ifndef MFHCA_LINUX_XARRAY_H
#define MFHCA_LINUX_XARRAY_H

#include <linux/spinlock.h>
#include <linux/types.h>

#define XA_FLAGS_LOCK_IRQ 0x1U
#define XA_BUCKETS	  4096

struct xarray {
	spinlock_t xa_lock;
	unsigned long count;
	struct xa_node *buckets[XA_BUCKETS];
};

#define xa_lock_irq(xa)		   spin_lock_irq(&(xa)->xa_lock)
#define xa_unlock_irq(xa)	   spin_unlock_irq(&(xa)->xa_lock)
#define xa_lock_irqsave(xa, flags) spin_lock_irqsave(&(xa)->xa_lock, flags)
#define xa_unlock_irqrestore(xa, flags) \
	spin_unlock_irqrestore(&(xa)->xa_lock, flags)
#define xa_empty(xa) (!(xa)->count)

void xa_init_flags(struct xarray *xa, gfp_t flags);
void *xa_load(struct xarray *xa, unsigned long index);
/* A NULL @entry reserves the slot. */
int xa_insert_irq(struct xarray *xa, unsigned long index, void *entry,
		  gfp_t gfp);
/* Only into a slot that is reserved or in use. */
void *xa_store_irq(struct xarray *xa, unsigned long index, void *entry,
		   gfp_t gfp);
void *xa_erase_irq(struct xarray *xa, unsigned long index);

#endif

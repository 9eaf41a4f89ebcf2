/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A thread can be preempted while it holds a lock, so waiters sleep. Nothing
 * masks interrupts: they come on another thread, or inside a command's
 * register write, which the driver does under no spinlock.
 */
#ifndef MFHCA_LINUX_SPINLOCK_H
#define MFHCA_LINUX_SPINLOCK_H

#include <linux/mutex.h>

typedef struct mutex spinlock_t;

#define spin_lock_init(lock)		    mutex_init(lock)
#define spin_lock(lock)			    mutex_lock(lock)
#define spin_unlock(lock)		    mutex_unlock(lock)
#define spin_lock_irq(lock)		    mutex_lock(lock)
#define spin_unlock_irq(lock)		    mutex_unlock(lock)
#define spin_lock_irqsave(lock, flags)	    ((flags) = 0, mutex_lock(lock))
#define spin_unlock_irqrestore(lock, flags) ((void)(flags), mutex_unlock(lock))

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The variants of the fast path.
 *
 * Each fast verb is written once, as an inline function of a constant path,
 * and compiled once for each path. A queue is given its variant when it is
 * created, so none of them tests at run time for locks or hooks.
 */
#ifndef MFHCA_PROVIDER_PATH_H
#define MFHCA_PROVIDER_PATH_H

#include <mfhca_env.h>
#include <mfhca/host.h>
#include <mfhca/hw/field.h>

enum mfhca_path {
	MFHCA_LOCKED = 1 << 0, /* threads may share the queue */
	MFHCA_HOSTED = 1 << 1, /* the device is embedded mode's */
};

/* Expands @DEFINE for each path, with the suffix for its functions' names. */
#define MFHCA_DEFINE_PATHS(DEFINE)   \
	DEFINE(bare, 0)              \
	DEFINE(locked, MFHCA_LOCKED) \
	DEFINE(hosted, MFHCA_HOSTED) \
	DEFINE(hosted_locked, MFHCA_HOSTED | MFHCA_LOCKED)

#define MFHCA_VARIANT(name, path)                                             \
	((typeof(&name##_bare)[]){ name##_bare, name##_locked, name##_hosted, \
				   name##_hosted_locked }[path])

/* How a context reaches its device: a mapped page, or embedded mode's hooks. */
struct mfhca_uar {
	void *page;
	const struct mfhca_host_ops *hooks;
	struct mfhca_host *host;
};

static inline enum mfhca_path mfhca_choose_path(const struct mfhca_uar *uar,
						bool single_threaded)
{
	return (uar->hooks ? MFHCA_HOSTED : 0) |
	       (single_threaded ? 0 : MFHCA_LOCKED);
}

static __always_inline void mfhca_ring_doorbell(const struct mfhca_uar *uar,
						unsigned int offset,
						__u64 doorbell,
						enum mfhca_path path)
{
	if (path & MFHCA_HOSTED)
		uar->hooks->ring(uar->host, offset, doorbell);
	else
		mmio_write64_be(uar->page + offset, mfhca_to_be64(doorbell));
}

/* A spin lock that is free when zeroed, and costs no call until contended. */
struct mfhca_lock {
	int held;
};

__attribute__((cold)) void mfhca_lock_contended(struct mfhca_lock *lock);

static __always_inline bool mfhca_try_lock(struct mfhca_lock *lock)
{
	return !__atomic_exchange_n(&lock->held, 1, __ATOMIC_ACQUIRE);
}

static __always_inline void mfhca_lock(struct mfhca_lock *lock,
				       enum mfhca_path path)
{
	if (path & MFHCA_LOCKED && unlikely(!mfhca_try_lock(lock)))
		mfhca_lock_contended(lock);
}

static __always_inline void mfhca_unlock(struct mfhca_lock *lock,
					 enum mfhca_path path)
{
	if (path & MFHCA_LOCKED)
		__atomic_store_n(&lock->held, 0, __ATOMIC_RELEASE);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The variants of the fast path.
 *
 * Each fast verb is written once, as an inline function of a constant path,
 * and compiled once for each path. A queue is given its variant when it is
 * created, so none of them tests at run time for chips, locks or hooks.
 */
#ifndef MFHCA_PROVIDER_PATH_H
#define MFHCA_PROVIDER_PATH_H

#include <mfhca_env.h>
#include <mfhca/host.h>
#include <mfhca/queue/arbel.h>
#include <mfhca/queue/connectx.h>
#include <mfhca/queue/tavor.h>

enum mfhca_path {
	MFHCA_LOCKED = 1 << 0, /* threads may share the queue */
	MFHCA_HOSTED = 1 << 1, /* the device is embedded mode's */
	MFHCA_ON_TAVOR = 0 << 2,
	MFHCA_ON_ARBEL = 1 << 2,
	MFHCA_ON_CONNECTX = 2 << 2,
};

static __always_inline const struct mfhca_ring_ops *mfhca_rings(
	enum mfhca_path path)
{
	return path & MFHCA_ON_CONNECTX ? &cx_rings :
	       path & MFHCA_ON_ARBEL	? &arbel_rings :
					  &tavor_rings;
}

/* These expand @X with the suffix for a variant's functions, and its path. */
#define MFHCA_EACH_CHIP(X, ...)                 \
	X(tavor, MFHCA_ON_TAVOR, ##__VA_ARGS__) \
	X(arbel, MFHCA_ON_ARBEL, ##__VA_ARGS__) \
	X(connectx, MFHCA_ON_CONNECTX, ##__VA_ARGS__)
#define MFHCA_PATHS_OF(chip, on, X, ...)                            \
	X(chip, on, ##__VA_ARGS__)                                  \
	X(chip##_locked, (on) | MFHCA_LOCKED, ##__VA_ARGS__)        \
	X(chip##_hosted, (on) | MFHCA_HOSTED, ##__VA_ARGS__)        \
	X(chip##_hosted_locked, (on) | MFHCA_HOSTED | MFHCA_LOCKED, \
	  ##__VA_ARGS__)
#define MFHCA_EACH_PATH(...) MFHCA_EACH_CHIP(MFHCA_PATHS_OF, __VA_ARGS__)

#define MFHCA_ENTRY(suffix, path, name) [path] = name##_##suffix,
#define MFHCA_VARIANT(name, path) \
	((typeof(&name##_tavor)[]){ MFHCA_EACH_PATH(MFHCA_ENTRY, name) }[path])
#define MFHCA_CHIP_VARIANT(name, path)               \
	((typeof(&name##_tavor)[]){ MFHCA_EACH_CHIP( \
		MFHCA_ENTRY, name) }[(path) & ~(MFHCA_LOCKED | MFHCA_HOSTED)])

/* How a context reaches its device: a mapped page, or embedded mode's hooks. */
struct mfhca_uar {
	void *page;
	const struct mfhca_host_ops *hooks;
	struct mfhca_host *host;
};

static __always_inline void mfhca_ring(const struct mfhca_uar *uar,
				       struct mfhca_doorbell doorbell,
				       enum mfhca_path path)
{
	if (!doorbell.offset)
		return;
	if (path & MFHCA_HOSTED)
		uar->hooks->ring(uar->host, doorbell.offset, doorbell.value);
	else if (doorbell.offset % sizeof(__be64))
		mmio_write32_be(uar->page + doorbell.offset,
				mfhca_to_be32(doorbell.value >> 32));
	else
		mmio_write64_be(uar->page + doorbell.offset,
				mfhca_to_be64(doorbell.value));
}

/* Embedded mode's hooks, and the flag that they point to; or NULL. */
extern const struct mfhca_host_ops *mfhca_hooks;
extern const atomic_bool *mfhca_cancels_asynchronously;

/* Whether a thread might be cancelled with a ring half written. */
static __always_inline bool mfhca_must_defer(enum mfhca_path path)
{
	return path & MFHCA_HOSTED &&
	       unlikely(atomic_load_explicit(mfhca_cancels_asynchronously,
					     memory_order_relaxed));
}

/* A spin lock that is free when zeroed, and costs no call until contended. */
struct mfhca_lock {
	void *holder; /* on a hosted path, its thread's pointer */
};

__attribute__((cold)) void mfhca_lock_slowly(struct mfhca_lock *lock,
					     enum mfhca_path path);

static __always_inline bool mfhca_try_lock(struct mfhca_lock *lock,
					   enum mfhca_path path)
{
	if (path & MFHCA_HOSTED)
		return __sync_bool_compare_and_swap(&lock->holder, NULL,
						    __builtin_thread_pointer());
	return !__atomic_exchange_n(&lock->holder, (void *)1, __ATOMIC_ACQUIRE);
}

static __always_inline bool mfhca_lock_if_free(struct mfhca_lock *lock,
					       enum mfhca_path path)
{
	return !mfhca_must_defer(path) &&
	       (!(path & MFHCA_LOCKED) || mfhca_try_lock(lock, path));
}

static __always_inline void mfhca_lock(struct mfhca_lock *lock,
				       enum mfhca_path path)
{
	if (unlikely(!mfhca_lock_if_free(lock, path)))
		mfhca_lock_slowly(lock, path);
}

static __always_inline void mfhca_unlock(struct mfhca_lock *lock,
					 enum mfhca_path path)
{
	if (path & MFHCA_LOCKED)
		__atomic_store_n(&lock->holder, NULL, __ATOMIC_RELEASE);
	if (mfhca_must_defer(path))
		mfhca_hooks->resume_cancellation();
}

#endif

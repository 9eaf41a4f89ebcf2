/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What the engine keeps for a thread that runs it.
 *
 * Its lists of buffers and moves take 16 KiB, which is all the stack that some
 * threads and most coroutines have. So a host may lend a thread a second stack
 * for them. A signal handler that enters the engine just carries on above the
 * call that it has interrupted.
 */
#ifndef MFHCA_CARD_THREAD_H
#define MFHCA_CARD_THREAD_H

#include <alloca.h>
#include <linux/types.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Numbered threads of one process. Any further ones share the number 0. */
#define CARD_THREADS 4096
/*
 * A lock's holder has its thread's number above this, and its host's id below.
 */
#define CARD_THREAD_SHIFT 16

#define CARD_SCRATCH_ALIGNMENT 64

struct card_thread {
	char *scratch; /* the next free byte, or NULL */
	char *scratch_end;
	__u32 holder; /* its number, shifted */
	__u32 blocker; /* the holder of the last lock that it did not get */
	__u64 fault_address; /* of its last CARD_PAGE_FAULT */
};

/* The model spares the data path a call into the dynamic linker. */
extern __thread __attribute__((
	tls_model("initial-exec"))) struct card_thread card_thread;

#define SCRATCH_ALIGN(size) \
	(((size) + CARD_SCRATCH_ALIGNMENT - 1) & -CARD_SCRATCH_ALIGNMENT)

static inline bool scratch_has_room(size_t size)
{
	return (size_t)(card_thread.scratch_end - card_thread.scratch) >=
	       SCRATCH_ALIGN(size);
}

static inline void *scratch_take(size_t size)
{
	char *start = card_thread.scratch;

	card_thread.scratch = start + SCRATCH_ALIGN(size);
	/* The claim before the first use, for a signal handler. */
	atomic_signal_fence(memory_order_seq_cst);
	return start;
}

static inline void scratch_return(char *const *start)
{
	/* The last use before the release, for a signal handler. */
	atomic_signal_fence(memory_order_seq_cst);
	card_thread.scratch = *start;
}

#define SCRATCH_MARK \
	__attribute__((cleanup(scratch_return), unused)) char *const

/* Declares @name as a pointer to @count objects, for the rest of a function. */
#define SCRATCH(type, name, count)                                        \
	SCRATCH_MARK before_##name = card_thread.scratch;                 \
	type *const name = scratch_has_room((count) * sizeof(type)) ?     \
				   scratch_take((count) * sizeof(type)) : \
				   alloca((count) * sizeof(type))

#endif

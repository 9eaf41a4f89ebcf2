// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * What the C library unmaps beside its heaps, by calls that no hook sees: the
 * data of a library that is closed, and the stack of a thread that has ended.
 */
#include <limits.h>

#include "memory.h"

/* An MR this far above a frame may be in the same stack. */
#define STACK_REACH (64UL << 20)

EXPORT int dlclose(void *library)
{
	const __u64 age = pins_made;
	struct piece *piece;
	int result;

	copy_out_bounced_sends();
	result = REAL(dlclose)(library);
	if (!pieces)
		return result;
	lock_memory();
	do {
		for_each_found(piece, range_find(pieces, 0, UINTPTR_MAX))
			if (piece->head->age < age &&
			    syscall(SYS_msync, piece->range.start,
				    piece->range.end - piece->range.start,
				    MS_ASYNC))
				break;
		if (piece)
			lose_pages(piece->range.start, piece->range.end,
				   ALL_PAGES, age);
	} while (piece);
	unlock_memory();
	return result;
}

static pthread_key_t key;

/* A stack that the program gave the thread may be part of a larger MR. */
static bool is_only_stack(uintptr_t start, uintptr_t end)
{
	struct piece *piece;

	for_each_found(piece, range_find(pieces, start, end))
		if (piece->range.start <= start || piece->range.end > end)
			return false;
	return true;
}

static void lose_stack(void *round)
{
	pthread_attr_t attributes;
	void *stack;
	size_t size;

	/* The program's own destructors may still use its MRs. */
	if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS) {
		pthread_setspecific(key, (char *)round + 1);
		return;
	}
	if (!pieces || gettid() == getpid() ||
	    pthread_getattr_np(pthread_self(), &attributes))
		return;
	pthread_attr_getstack(&attributes, &stack, &size);
	pthread_attr_destroy(&attributes);
	copy_out_bounced_sends();
	lock_memory();
	collect_released_pins();
	if (is_only_stack((uintptr_t)stack, (uintptr_t)stack + size))
		lose_pages(page_up((uintptr_t)stack),
			   page_down((uintptr_t)stack + size), PRIVATE_PAGES,
			   pins_made);
	unlock_memory();
}

static void create_key(void)
{
	pthread_key_create(&key, lose_stack);
}

/* Another library's constructor may start a thread before this one has run. */
static __attribute__((constructor)) void create_thread_exit_key(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, create_key);
}

static void track_own_stack(void)
{
	create_thread_exit_key();
	if (!pthread_getspecific(key))
		pthread_setspecific(key, (void *)1);
}

/*
 * It has a page of its own, so that starting a thread needs no lock. A lock's
 * holder may be waiting for that very thread to read a userfaultfd's event.
 */
struct start {
	void *(*function)(void *argument);
	void *argument;
};

static struct start take_start(struct start *record)
{
	const struct start start = *record;

	unmap((uintptr_t)record, (uintptr_t)(record + 1));
	return start;
}

static void *start_thread(void *record)
{
	const struct start start = take_start(record);

	track_own_stack();
	return start.function(start.argument);
}

static bool gives_stack(const pthread_attr_t *attributes)
{
	void *stack;
	size_t size;

	return attributes &&
	       !pthread_attr_getstack(attributes, &stack, &size) && stack &&
	       (uintptr_t)stack + size;
}

/* Any thread may register a part of another's stack. */
EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			  void *(*function)(void *), void *argument)
{
	struct start *start = NULL;
	int error;

	if (!gives_stack(attributes))
		start = (void *)map_remote(sizeof(*start), READ_WRITE);
	if (!start)
		return REAL(pthread_create)(thread, attributes, function,
					    argument);
	*start = (struct start){ function, argument };
	error = REAL(pthread_create)(thread, attributes, start_thread, start);
	if (error)
		take_start(start);
	return error;
}

/* A thread frees its cache of chunks after its last destructor. */
EXPORT int pthread_join(pthread_t thread, void **result)
{
	const int error = REAL(pthread_join)(thread, result);

	heap_check_break();
	return error;
}

/* For threads that the C library starts, as for thrd_create(). */
void stack_note_pin(uintptr_t end)
{
	if (end - (uintptr_t)__builtin_frame_address(0) < STACK_REACH)
		track_own_stack();
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Each way of making a child that has its own memory. */
#include <errno.h>
#include <sched.h>
#include <stdarg.h>

#include "memory.h"

static __u32 forks;
static bool child_is_heir;

static void prepare(uintptr_t stack)
{
	hold_forks();
	lock_memory();
	child_is_heir = bequeath_pages(++forks);
	blocks_prepare_fork(stack);
	/* Only errno tells a handler of a failure. Unlocking restores it. */
	errno = 0;
}

static void prepare_on_this_stack(void)
{
	prepare((uintptr_t)__builtin_frame_address(0));
}

static void finish_in_parent(bool has_child)
{
	const int error = errno;

	blocks_finish_in_parent(has_child);
	unlock_memory();
	allow_forks();
	if (error)
		errno = error;
}

static void finish_fork_in_parent(void)
{
	finish_in_parent(errno != EAGAIN && errno != ENOMEM);
}

static void finish_in_child(void)
{
	blocks_finish_in_child();
	if (pieces) {
		session.self.ancestor = session.bus.host.id;
		session.self.ancestor_token = session.self.token;
		session.self.fork = forks;
	}
	forget_pins();
	forget_on_demand_regions();
	session_leave_in_child();
	unlock_memory();
	hold_interruptions();
	allow_forks();
	/* The parent may exit at once, and this child never call a verb. */
	if (child_is_heir)
		session_join_in_child();
	allow_interruptions();
}

int __register_atfork(void (*before)(void), void (*in_parent)(void),
		      void (*in_child)(void), void *object);

/*
 * ThreadSanitizer gets here as it starts, and cannot yet bear pthread_once().
 */
static __attribute__((constructor)) void register_fork_handlers(void)
{
	static atomic_bool is_registered;

	if (atomic_exchange(&is_registered, true))
		return;
	REAL(__register_atfork)
	(prepare_on_this_stack, finish_fork_in_parent, finish_in_child, NULL);
}

/* Our handlers must be innermost, as others may use shareable blocks. */
EXPORT int __register_atfork(void (*before)(void), void (*in_parent)(void),
			     void (*in_child)(void), void *object)
{
	register_fork_handlers();
	return REAL(__register_atfork)(before, in_parent, in_child, object);
}

EXPORT pid_t _Fork(void)
{
	pid_t child;

	prepare_on_this_stack();
	child = REAL(_Fork)();
	if (child)
		finish_in_parent(child > 0);
	else
		finish_in_child();
	return child;
}

struct start {
	int (*function)(void *argument);
	void *argument;
};

static int start_clone(void *argument)
{
	const struct start start = *(struct start *)argument;

	finish_in_child();
	return start.function(start.argument);
}

EXPORT int clone(int (*function)(void *), void *stack, int flags,
		 void *argument, ...)
{
	struct start start = { function, argument };
	pid_t *parent_tid, *child_tid;
	va_list rest;
	void *tls;
	int child;

	va_start(rest, argument);
	parent_tid = va_arg(rest, pid_t *);
	tls = va_arg(rest, void *);
	child_tid = va_arg(rest, pid_t *);
	va_end(rest);
	/*
	 * The handlers need this thread's variables, and descriptors of their
	 * own.
	 */
	if (flags & (CLONE_VM | CLONE_SETTLS) || !function || !stack ||
	    (!blocks && !pieces))
		return REAL(clone)(function, stack, flags, argument, parent_tid,
				   tls, child_tid);

	prepare((uintptr_t)stack - 1);
	child = REAL(clone)(start_clone, stack, flags, &start, parent_tid, tls,
			    child_tid);
	finish_in_parent(child > 0);
	return child;
}

/* A child's C library reads every thread's stack before any handler runs. */
EXPORT int pthread_attr_setstack(pthread_attr_t *attributes, void *stack,
				 size_t size)
{
	bool is_private = true;

	if (blocks) {
		lock_memory();
		is_private =
			blocks_make_private(page_down((uintptr_t)stack),
					    page_up((uintptr_t)stack + size));
		unlock_memory();
	}
	return is_private ?
		       REAL(pthread_attr_setstack)(attributes, stack, size) :
		       ENOMEM;
}

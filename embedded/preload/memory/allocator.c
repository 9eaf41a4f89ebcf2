// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The hooks on malloc()'s family. They pass on all but a verbs program's calls.
 */
#include <errno.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "memory.h"
#include "registration.h"

bool has_libc_allocator;
atomic_bool sees_frees;
static atomic_bool makes_blocks;

/* dlsym() may free the text of an earlier error, which is then left to leak. */
void next_free(void *memory)
{
	static void (*_Atomic function)(void *);
	static __thread __attribute__((
		tls_model("initial-exec"))) volatile bool is_looking;

	if (!function) {
		if (is_looking)
			return;
		is_looking = true;
		function = REAL(free);
		is_looking = false;
	}
	function(memory);
}

void *object_of(const void *function)
{
	Dl_info object;

	return dladdr(function, &object) ? object.dli_fbase : NULL;
}

void copy_out_bounced_sends(void)
{
	if (pieces && __atomic_load_n(&session.joined, __ATOMIC_ACQUIRE))
		card_switch_copy_out(session.bus.sw);
}

static void note_sanitizers_malloc(const volatile void *memory, size_t size)
{
	/* Their realloc() allocates before it copies. */
	copy_out_bounced_sends();
}

static void note_sanitizers_free(const volatile void *memory)
{
	copy_out_bounced_sends();
}

/* An allocator may stand in front of these hooks, or valgrind replace them. */
static void find_out_about_frees(void)
{
	void (*programs_free)(void *) = dlsym(RTLD_DEFAULT, "free");
	int (*install)(void (*)(const volatile void *, size_t),
		       void (*)(const volatile void *)) =
		dlsym(RTLD_DEFAULT,
		      "__sanitizer_install_malloc_and_free_hooks");

	/* A failed look-up must not become the program's next dlerror(). */
	if (!install)
		dlerror();
	if (programs_free)
		programs_free(NULL);
	if (!sees_frees && install)
		sees_frees =
			install(note_sanitizers_malloc, note_sanitizers_free);
}

/* Other allocators, and the sanitizers, free by ways that no hook here sees. */
void start_allocator_hooks(void)
{
	has_libc_allocator = object_of(REAL(free)) ==
			     object_of(REAL(gnu_get_libc_version));
	makes_blocks = has_libc_allocator && !wants_private_memory();
	if (!sees_frees)
		find_out_about_frees();
}

static size_t size_if_block(const void *memory)
{
	size_t size;

	if (!blocks || (uintptr_t)memory % BUS_SMALLEST_PAGE || !memory)
		return 0;
	lock_memory();
	size = block_size((uintptr_t)memory);
	unlock_memory();
	return size;
}

static __attribute__((noinline)) void free_tracked(void *memory)
{
	const size_t size = size_if_block(memory);
	const int saved_errno = errno;

	copy_out_bounced_sends();
	/* By the C library's munmap(), as a registration cache must see it. */
	if (size)
		munmap(memory, size);
	else if (memory && pieces && has_libc_allocator)
		heap_free(memory);
	else
		next_free(memory);
	errno = saved_errno;
}

EXPORT void free(void *memory)
{
	if (!memory && !sees_frees)
		sees_frees = true;
	if (blocks || pieces)
		free_tracked(memory);
	else
		next_free(memory);
}

void *move_allocation(void *memory, size_t old_size, size_t size)
{
	void *moved = size ? malloc(size) : NULL;

	if (size && !moved)
		return NULL;
	if (moved)
		memcpy(moved, memory, size < old_size ? size : old_size);
	free(memory);
	return moved;
}

EXPORT void *realloc(void *memory, size_t size)
{
	const size_t old_size = size_if_block(memory);

	copy_out_bounced_sends();
	if (old_size)
		return size && page_up(size) == old_size ?
			       memory :
			       move_allocation(memory, old_size, size);
	if (memory && pieces && has_libc_allocator)
		return heap_realloc(memory, size);
	return REAL(realloc)(memory, size);
}

EXPORT size_t malloc_usable_size(void *memory)
{
	return size_if_block(memory) ?: REAL(malloc_usable_size)(memory);
}

/* Returns NULL for an allocation that the next allocator is to make. */
static void *try_block(size_t alignment, size_t size, const void *caller)
{
	struct call_site *site;
	uintptr_t start;

	if (!makes_blocks || alignment < (size_t)getpagesize() ||
	    alignment & (alignment - 1) || !size)
		return NULL;
	site = site_for_block(caller, size);
	if (!site)
		return NULL;
	lock_memory();
	start = block_alloc(alignment, size, site);
	unlock_memory();
	return (void *)start;
}

/* The C library frees what it cuts off for the alignment. */
static void *checked(void *memory)
{
	heap_check_break();
	return memory;
}

#define CALLER __builtin_return_address(0)

EXPORT int posix_memalign(void **memory, size_t alignment, size_t size)
{
	void *block = try_block(alignment, size, CALLER);
	int error = 0;

	if (block)
		*memory = block;
	else
		error = REAL(posix_memalign)(memory, alignment, size);
	heap_check_break();
	return error;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	return try_block(alignment, size, CALLER) ?:
		       checked(REAL(aligned_alloc)(alignment, size));
}

EXPORT void *memalign(size_t alignment, size_t size)
{
	return try_block(alignment, size, CALLER) ?:
		       checked(REAL(memalign)(alignment, size));
}

EXPORT void *valloc(size_t size)
{
	return try_block(getpagesize(), size, CALLER) ?:
		       checked(REAL(valloc)(size));
}

EXPORT void *pvalloc(size_t size)
{
	return try_block(getpagesize(), size, CALLER) ?:
		       checked(REAL(pvalloc)(size));
}

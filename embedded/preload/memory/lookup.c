// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * UCX, libfabric and Open MPI learn of unmappings by patching the C library's
 * code. If that library comes before them, they look for it with RTLD_DEFAULT,
 * and would patch our hooks instead. They would then miss what free() unmaps,
 * and we would miss everything.
 */
#include <string.h>

#include "memory.h"

typedef void *lookup_fn(void *handle, const char *name);

#define QUOTE(index, sign, version, ...) version,

/* Not by REAL(), which calls dlsym(). */
static lookup_fn *next_dlsym(void)
{
	static lookup_fn *_Atomic function;

	if (!function) {
		static const char *const versions[] = { VERSIONS_OF_dlsym(
			QUOTE) };
		lookup_fn *plain = dlvsym(RTLD_NEXT, "dlsym", versions[0]);

		/* A later library may have a hook too. */
		function = plain(RTLD_NEXT, "dlsym");
	}
	return function;
}

static bool is_patched_by_caches(const char *name)
{
	static const char *const names[] = { "brk",    "madvise", "mmap",
					     "mmap64", "mremap",  "munmap",
					     "sbrk",   "shmat",	  "shmdt" };

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

/* Finds what would come first without this library. */
static void *pass_over_hook(void *handle, const char *name)
{
	void *first = next_dlsym()(handle, name);
	void *next = next_dlsym()(RTLD_NEXT, name);

	return object_of(first) == object_of(pass_over_hook) ? next : first;
}

/* The answer depends on the caller's address, so this must be a tail call. */
EXPORT void *dlsym(void *handle, const char *name)
{
	lookup_fn *lookup = handle == RTLD_DEFAULT &&
					    is_patched_by_caches(name) ?
				    pass_over_hook :
				    next_dlsym();

	return lookup(handle, name);
}

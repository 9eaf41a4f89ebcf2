// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Finds the functions that the hooks stand in front of. */
#include <string.h>

#include "preload.h"

extern struct real first_real[] __asm__("__start_mfhca_reals");
extern struct real end_of_reals[] __asm__("__stop_mfhca_reals");

static bool is_known_version(const void *function, const char *name)
{
	for (struct real *real = first_real; real < end_of_reals; real++)
		if (real->version && !strcmp(real->name, name) &&
		    dlvsym(RTLD_NEXT, name, real->version) == function)
			return true;
	return false;
}

/*
 * dlsym() gives the oldest version up to glibc 2.35, and then the newest. But
 * dlvsym() alone would pass over the hooks of a later library, such as a
 * sanitizer's, as those have no version.
 */
static void *find(const struct real *real)
{
	void *next = dlsym(RTLD_NEXT, real->name);

	return real->version && is_known_version(next, real->name) ?
		       dlvsym(RTLD_NEXT, real->name, real->version) :
		       next;
}

/* Another library's constructor may call a hook before ours has run. */
void *real_function(struct real *real)
{
	void *function = __atomic_load_n(&real->function, __ATOMIC_RELAXED);

	if (!function) {
		function = find(real);
		__atomic_store_n(&real->function, function, __ATOMIC_RELAXED);
	}
	return function;
}

/*
 * A hook may run in a signal handler, after vfork(), or between a failed
 * dlopen() and its dlerror(). None of them can bear a call of dlsym().
 */
static __attribute__((constructor)) void find_all(void)
{
	for (struct real *real = first_real; real < end_of_reals; real++)
		real_function(real);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * dlsym(RTLD_NEXT) as glibc has it up to 2.35, where it gives a symbol's oldest
 * version. OLDEST_VERSION names the first version of the architecture.
 */
#include <dlfcn.h>
#include <stdlib.h>

__attribute__((visibility("default"))) void *dlsym(void *handle,
						   const char *name)
{
	typeof(&dlsym) real = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
	const char *oldest = getenv("OLDEST_VERSION");

	if (!oldest)
		abort();
	return dlvsym(handle, name, oldest) ?: real(handle, name);
}

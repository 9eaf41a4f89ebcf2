// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Another library that hooks realpath(), without a version, as most do. */
#include <string.h>

char *realpath(const char *path, char *resolved);

__attribute__((visibility("default"))) char *realpath(const char *path,
						      char *resolved)
{
	return strdup("/hooked");
}

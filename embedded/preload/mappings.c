// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The hooks of the calls that change a program's mappings. */

/* This would turn the names defined here into others. */
#undef _FILE_OFFSET_BITS

#include <sys/mman.h>

#include "maps.h"
#include "preload.h"

#define MMAP_HOOK(bits)                                                       \
	EXPORT void *mmap##bits(void *address, size_t length, int protection, \
				int flags, int fd, off##bits##_t offset)      \
	{                                                                     \
		void *result = REAL(mmap##bits)(address, length, protection,  \
						flags, fd, offset);           \
                                                                              \
		if (result != MAP_FAILED)                                     \
			note_mapped_file(fd, flags);                          \
		return result;                                                \
	}

MMAP_HOOK()
MMAP_HOOK(64)

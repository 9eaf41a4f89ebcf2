// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The fabric's memory is also the processes'. Its addresses and its bus
 * addresses must agree within the driver's pages, which are larger than ours.
 */
#include <linux/mm.h>
#include <stdint.h>
#include <sys/mman.h>

typeof(mremap) __real_mremap, __wrap_mremap;

/* That is how the fabric's memory is mapped. */
void *__wrap_mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	char *room = mmap(NULL, size + PAGE_SIZE, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (room == MAP_FAILED)
		return room;
	return __real_mremap(old, old_size, size, flags | MREMAP_FIXED,
			     PAGE_ALIGN((uintptr_t)room));
}

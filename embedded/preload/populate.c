// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Brings registered pages in, as pinning does. libfabric relies on that: it
 * registers its MRs with userfaultfd, and never answers a fault. Populating for
 * a read has the same effect, and gives untouched private memory only the zero
 * page. But it takes time and page tables, so a large range gets it only once
 * the process uses userfaultfd.
 */
#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "maps.h"
#include "memory/registration.h"
#include "preload.h"

/* Populating this much takes about as long as the rest of a registration. */
#define SMALL_RANGE (256UL << 10)

static atomic_bool uses_userfaultfd;

bool can_populate(void)
{
	return !syscall(SYS_madvise, 0UL, 0UL, MADV_POPULATE_READ);
}

bool populate(unsigned long start, unsigned long length)
{
	const unsigned long head = start % getpagesize();

	start -= head;
	length += head;
	if (!syscall(SYS_madvise, start, length, MADV_POPULATE_READ))
		return true;
	/* The memory may be write-only. */
	return (errno == EINVAL &&
		!syscall(SYS_madvise, start, length, MADV_POPULATE_WRITE)) ||
	       !can_populate();
}

bool can_access(const void *start, size_t size, bool write)
{
	const unsigned long head = (unsigned long)start % getpagesize();

	return start &&
	       (!syscall(SYS_madvise, (unsigned long)start - head, size + head,
			 write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) ||
		!can_populate());
}

bool populate_for_registration(unsigned long start, unsigned long length)
{
	return (length > SMALL_RANGE && !uses_userfaultfd) ||
	       populate(start, length);
}

static void populate_mr(unsigned long start, unsigned long length)
{
	populate(start, length);
}

/* No range can be given to userfaultfd before this returns, in any thread. */
void expect_userfaultfd(void)
{
	static atomic_bool is_populated;

	uses_userfaultfd = true;
	if (!is_populated)
		for_each_pinned_range(populate_mr);
	is_populated = true;
}

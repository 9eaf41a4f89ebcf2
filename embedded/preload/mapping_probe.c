// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Finds out about a mapping where the kernel has no query for one, and its list
 * is too long to read:
 *
 * - an mremap() that cannot succeed tells where the mapping ends;
 * - faulting in one page tells its protection, and commits that page;
 * - the page's entry in pagemap, or another mremap(), tells whether it is
 * shared;
 * - an alias of a shared mapping, at a low address, heads the list.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "maps.h"
#include "preload.h"

#define PAGEMAP_PRESENT	       (1ULL << 63)
#define PAGEMAP_FILE_OR_SHARED (1ULL << 61)

/* Above vm.mmap_min_addr, and below where programs are loaded. */
#define LOW_ADDRESS (512UL << 10)

/*
 * mremap() refuses a range that spans mappings before it looks for room to
 * grow. It finds none, as it is asked to grow over the first thread's stack, or
 * else beyond all addresses.
 */
static bool is_one_mapping(unsigned long start, unsigned long end)
{
	const unsigned long page = getpagesize();
	const unsigned long stack = getauxval(AT_EXECFN) & -page;
	const unsigned long goal = end <= stack ? stack + page : -page;

	/* A locked mapping gives EAGAIN. */
	return end < goal &&
	       syscall(SYS_mremap, start, end - start, goal - start, 0, 0) <
		       0 &&
	       (errno == ENOMEM || errno == EAGAIN);
}

/* Returns @start for a hole, and for what never grows, such as huge pages. */
static unsigned long end_of_mapping(unsigned long start, unsigned long end)
{
	const unsigned long page = getpagesize();
	unsigned long inside = start;

	if (is_one_mapping(start, end))
		return end;
	while (end - inside > page) {
		const unsigned long middle =
			inside + ((end - inside) / 2 & -page);

		if (is_one_mapping(start, middle))
			inside = middle;
		else
			end = middle;
	}
	return inside;
}

/* After a read, the write commits one small page rather than a huge one. */
static unsigned int protection_of(unsigned long start, unsigned long length)
{
	unsigned int protection = 0;

	if (!syscall(SYS_madvise, start, length, MADV_POPULATE_READ))
		protection |= PROT_READ;
	if (!syscall(SYS_madvise, start, length, MADV_POPULATE_WRITE))
		protection |= PROT_WRITE;
	return protection;
}

/* Zero if the process is not dumpable, and so cannot open its pagemap. */
static __u64 pagemap_entry(unsigned long address)
{
	const int fd = open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
	const off64_t position = address / getpagesize() * sizeof(__u64);
	__u64 entry;

	if (fd < 0)
		return 0;
	if (pread64(fd, &entry, sizeof(entry), position) != sizeof(entry))
		entry = 0;
	close(fd);
	return entry;
}

/*
 * A private mapping has its file's page until that is written. An alias that
 * may not move always fails, and for private pages with EINVAL. That is the
 * last resort, as Linux logs the first such call.
 */
static bool is_shared_page(unsigned long address, bool was_written)
{
	const __u64 entry = pagemap_entry(address);
	const bool is_of_file = entry & PAGEMAP_FILE_OR_SHARED;

	if (entry & PAGEMAP_PRESENT && (was_written || !is_of_file))
		return is_of_file;
	return syscall(SYS_mremap, address, 0UL, (size_t)getpagesize(), 0) !=
		       -1 ||
	       errno != EINVAL;
}

/*
 * mremap() makes an alias if the old length is zero, but not of private pages.
 */
static void identify_file(struct mapping *mapping)
{
	const unsigned long start = mapping->start, end = mapping->end;
	const unsigned long page = getpagesize();
	long alias;

	/* This also keeps other threads from the low address. */
	hold_forks();
	alias = syscall(SYS_mmap, LOW_ADDRESS, page, PROT_NONE,
			MAP_PRIVATE | MAP_ANONYMOUS, -1, 0UL);
	if (alias != -1) {
		if (syscall(SYS_mremap, start, 0UL, page,
			    MREMAP_MAYMOVE | MREMAP_FIXED, alias) == alias)
			read_mapping(alias, UINT_MAX, mapping);
		syscall(SYS_munmap, alias, page);
	}
	allow_forks();
	mapping->start = start;
	mapping->end = end;
}

void probe_mapping(unsigned long start, unsigned long end,
		   struct mapping *mapping)
{
	const unsigned long page = getpagesize();

	*mapping = (struct mapping){ .start = start,
				     .end = end_of_mapping(start, end),
				     .is_shared = true };
	if (mapping->end == start) {
		/* With no end to go by, every page is tried. */
		mapping->end = end;
		mapping->protection = protection_of(start, end - start);
		return;
	}
	/* The last page also shows a file that ends too soon. */
	mapping->protection = protection_of(mapping->end - page, page);
	mapping->is_shared = is_shared_page(mapping->end - page,
					    mapping->protection & PROT_WRITE);
	if (mapping->is_shared && (mapping->protection & PROT_WRITE))
		identify_file(mapping);
}

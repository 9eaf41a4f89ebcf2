// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What keeping a region's pages costs a program. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "endpoint.h"

/* The blocks that exist at once fill this much. */
#define WORKING_SET (64 << 20)
#define REGION_SIZE (64 << 10)

/* Prints the microseconds for each block, and the peak resident KiB. */
static void never_register(size_t size, unsigned long count)
{
	const size_t live = WORKING_SET / size ?: 1;
	void **blocks = calloc(live, sizeof(*blocks));
	const size_t page = getpagesize();
	struct rusage usage;
	double start;

	require(blocks);
	open_domain();
	start = now();
	for (unsigned long i = 0; i < count; i++) {
		void **block = &blocks[i % live];

		free(*block);
		require(!posix_memalign(block, page, size));
		for (size_t at = 0; at < size; at += page)
			((volatile char *)*block)[at] = 1;
	}
	for (size_t i = 0; i < live; i++)
		free(blocks[i]);
	getrusage(RUSAGE_SELF, &usage);
	printf("%.4f %ld\n", (now() - start) * 1e6 / count, usage.ru_maxrss);
	free(blocks);
}

/* Prints the microseconds for a registration and its deregistration. */
static void register_among(size_t mappings, unsigned long count)
{
	const size_t page = getpagesize();
	/* Mapped first, so that it comes after the others in /proc's list. */
	void *buffer = map_buffer(REGION_SIZE, false);
	char *crowd = map_buffer((mappings + 1) * page, false);
	struct ibv_pd *pd = open_domain();
	double start;

	for (size_t i = 0; i < mappings; i += 2)
		require(!mprotect(crowd + i * page, page, PROT_READ));
	start = now();
	for (unsigned long i = 0; i < count; i++) {
		struct ibv_mr *mr = ibv_reg_mr(pd, buffer, REGION_SIZE, ACCESS);

		require(mr && !ibv_dereg_mr(mr));
	}
	printf("%.2f\n", (now() - start) * 1e6 / count);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "unregistered", never_register },
		{ "among-mappings", register_among },
		{},
	};

	return run_mode(modes, argc, argv);
}

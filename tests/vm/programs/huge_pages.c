// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Regions in huge pages that lie out of order. Each byte must arrive in its
 * place, through no more translations than its iova makes necessary. The
 * argument is the module's table of allocators in debugfs.
 */
#include <stdio.h>
#include <sys/mman.h>

#include "../../support/verbs/fixture.h"

#define SMALL	   4096UL
#define HUGE	   (2UL << 20)
#define HUGE_PAGES 4
#define SIZE	   (HUGE_PAGES * HUGE)
/* The region leaves this much out at each end. */
#define MARGIN 0x112345
#define LENGTH (SIZE - 2 * MARGIN)

static const char *allocators;

static unsigned long segments_used(void)
{
	FILE *table = fopen(allocators, "r");
	char word[32] = "";

	assert_non_null(table);
	while (strcmp(word, "mtt_segment"))
		assert_int_equal(fscanf(table, "%31s", word), 1);
	assert_int_equal(fscanf(table, "%31s", word), 1);
	fclose(table);
	return strtoul(word, NULL, 0);
}

static uint8_t *map_huge_pages(void)
{
	static const unsigned int order[HUGE_PAGES] = { 2, 0, 1, 3 };
	uint8_t *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1,
			       0);

	assert_true(memory != MAP_FAILED);
	for (unsigned int i = 0; i < HUGE_PAGES; i++)
		memory[order[i] * HUGE] = 0;
	return memory;
}

static void check_region(uint8_t *memory, uint64_t iova, unsigned long segments)
{
	const unsigned long before = segments_used();
	struct ibv_mr *mr = ibv_reg_mr_iova2(b->pd, memory + MARGIN, LENGTH,
					     iova, FULL_ACCESS);

	assert_non_null(mr);
	assert_int_equal(segments_used() - before, segments);
	memset(memory, 0, SIZE);
	post_work(a, aimed_at(IBV_WR_RDMA_WRITE,
			      (struct ibv_sge){ iova, LENGTH, mr->rkey }));
	expect_done(a, 1, IBV_WR_RDMA_WRITE, LENGTH);
	assert_int_equal(memcmp(memory + MARGIN, a->memory, LENGTH), 0);
	assert_int_equal(memory[MARGIN - 1] | memory[MARGIN + LENGTH], 0);
	assert_int_equal(ibv_dereg_mr(mr), 0);
}

/* A segment has 8 translations, and a region takes a power of two of them. */
static void translations_are_as_large_as_the_iova_allows(void **state)
{
	uint8_t *memory = map_huge_pages();

	pair(.size = LENGTH);
	for (uint32_t at = 0; at + sizeof(at) <= LENGTH; at += sizeof(at))
		memcpy(a->memory + at, &at, sizeof(at));
	check_region(memory, (uintptr_t)memory + MARGIN, 1);
	check_region(memory, 0xfedc000000000000 + 3 * HUGE + MARGIN, 1);
	check_region(memory, 16 * SMALL + MARGIN, 16);
	check_region(memory, SMALL + MARGIN, 256);
	munmap(memory, SIZE);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(translations_are_as_large_as_the_iova_allows),
	};

	allocators = argv[argc - 1];
	return cmocka_run_group_tests(tests, NULL, NULL);
}

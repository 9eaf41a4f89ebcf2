// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Traffic in memory that comes and goes, for other tests to run with each
 * allocator. The argument is part of the name of that allocator's library.
 */
#include <stdio.h>
#include <sys/mman.h>

#include "hosting.h"

#define WAYS   4
#define SIZES  5
#define ROUNDS (WAYS * SIZES)

/* What a round asks of an end, and what that answers. */
struct order {
	unsigned int round;
	uint64_t seed;
	struct ibv_sge region;
};

/* Each process's own. */
static uint64_t *words;
static struct ibv_mr *region, *stale_region;

/* From 1,000 bytes to 1.2 MB. */
static size_t size_in(unsigned int round)
{
	size_t size = 1000;

	for (round %= SIZES; round; round--)
		size *= 6;
	return size;
}

static void *allocate(unsigned int round)
{
	const size_t size = size_in(round);
	void *memory = NULL;

	switch (round % WAYS) {
	case 0:
		return malloc(size);
	case 1:
		return calloc(1, size);
	case 2:
		return realloc(malloc(size / 3), size);
	default:
		assert_int_equal(posix_memalign(&memory, getpagesize(), size),
				 0);
		return memory;
	}
}

static int fill_words(struct end *end, void *argument)
{
	const struct order *order = argument;

	for (size_t i = 0; i < region->length / sizeof(*words); i++)
		words[i] = (order->seed << 32) + i;
	return 0;
}

static int count_wrong_words(struct end *end, void *argument)
{
	const struct order *order = argument;
	int count = 0;

	for (size_t i = 0; i < region->length / sizeof(*words); i++)
		count += words[i] != (order->seed << 32) + i;
	return count;
}

static int offer_words(struct end *end, struct order *order)
{
	const size_t size = size_in(order->round);

	region = ibv_reg_mr(end->pd, words, size, FULL_ACCESS);
	assert_non_null(region);
	order->region =
		(struct ibv_sge){ (uintptr_t)words, size, region->lkey };
	return fill_words(end, order);
}

static int begin_round(struct end *end, void *argument)
{
	struct order *order = argument;

	words = allocate(order->round);
	return offer_words(end, order);
}

/* As in a cache, two regions of three outlive their memory by a round. */
static int end_round(struct end *end, void *argument)
{
	const struct order *order = argument;

	if (stale_region)
		assert_int_equal(ibv_dereg_mr(stale_region), 0);
	stale_region = (ROUNDS - 1 - order->round) % 3 ? region : NULL;
	if (!stale_region)
		assert_int_equal(ibv_dereg_mr(region), 0);
	free(words);
	return 0;
}

static struct work work_between(enum ibv_wr_opcode opcode, struct ibv_sge own,
				struct ibv_sge theirs)
{
	struct work work = aimed_at(opcode, theirs);

	work.sges[0] = own;
	return work;
}

static void expect_move(enum ibv_wr_opcode opcode, struct ibv_sge own,
			struct ibv_sge theirs)
{
	struct end *from = opcode == IBV_WR_RDMA_READ ? b : a;
	static struct order order;

	order.seed++;
	ON(from, fill_words, order);
	if (opcode == IBV_WR_SEND)
		assert_int_equal(try_receive(b, 2, &theirs, 1), 0);
	post_work(a, work_between(opcode, own, theirs));
	expect_done(a, 1, opcode, own.length);
	if (opcode == IBV_WR_SEND)
		expect_received(b, 2, own.length);
	assert_int_equal(ON(from->peer, count_wrong_words, order), 0);
}

static void connect_processes(void)
{
	b = open_end(.apart = true, .device = 1);
	a = open_end();
	connect_ends(a, b);
}

static void every_byte_arrives(void **state)
{
	connect_processes();
	for (unsigned int round = 0; round < ROUNDS; round++) {
		struct order own = { .round = round }, theirs = own;

		ON(a, begin_round, own);
		ON(b, begin_round, theirs);
		expect_move(IBV_WR_RDMA_WRITE, own.region, theirs.region);
		expect_move(IBV_WR_RDMA_READ, own.region, theirs.region);
		expect_move(IBV_WR_SEND, own.region, theirs.region);
		ON(a, end_round, own);
		ON(b, end_round, theirs);
	}
}

static int offer_and_unmap(struct end *end, void *argument)
{
	struct order *order = argument;
	const int protection = PROT_READ | PROT_WRITE;
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	const size_t size = size_in(order->round);

	words = mmap(NULL, size, protection, flags, -1, 0);
	offer_words(end, order);
	end->other_mr = region;
	assert_int_equal(munmap(words, size), 0);
	assert_ptr_equal(mmap(words, size, protection, flags, -1, 0), words);
	return fill_words(end, order);
}

/* Some allocators have hooks of their own on munmap(). */
static void the_next_mapping_is_left_alone(void **state)
{
	struct order order = { .round = 2, .seed = 1 };

	connect_processes();
	ON(b, offer_and_unmap, order);
	post_work(a, aimed_at(IBV_WR_RDMA_WRITE, order.region));
	next_completion(a, a->send_cq);
	assert_int_equal(ON(b, count_wrong_words, order), 0);
}

static int move_words(struct end *end, void *argument)
{
	int wrong;

	end->other_mr = region;
	words = realloc(words, size_in(SIZES - 1));
	wrong = count_wrong_words(end, argument);
	free(words);
	return wrong;
}

/* The receiver learns from its peer, and not from a poll, that it is there. */
static void a_small_send_is_in_place_before_its_buffer_moves(void **state)
{
	struct order own = { .seed = 1 }, theirs = { .seed = 2 };

	connect_processes();
	ON(a, begin_round, own);
	ON(b, begin_round, theirs);
	a->other_mr = region;
	assert_int_equal(try_receive(b, 2, &theirs.region, 1), 0);
	post_work(a, work_between(IBV_WR_SEND, own.region, theirs.region));
	expect_done(a, 1, IBV_WR_SEND, own.region.length);
	assert_int_equal(ON(b, move_words, own), 0);
	free(words);
}

static bool has_library(const char *name)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	bool found = false;
	char line[500];

	while (fgets(line, sizeof(line), maps))
		found |= !!strstr(line, name);
	fclose(maps);
	return found;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(every_byte_arrives),
		TEST(the_next_mapping_is_left_alone),
		TEST(a_small_send_is_in_place_before_its_buffer_moves),
	};

	assert_true(argc == 2 && has_library(argv[1]));
	return cmocka_run_group_tests_name(argv[1], tests, NULL, NULL);
}

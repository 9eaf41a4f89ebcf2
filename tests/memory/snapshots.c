// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A server forks to save its store while a peer goes on writing to it. In each
 * round the peer adds one to the first word, and then writes the new count into
 * all the others.
 */
#include <sched.h>

#include "owner.h"

#define SNAPSHOTS 5
#define WORDS	  (SIZE / 8)

/* The peer is told of the region in its buffer, after the room for a round. */
static struct ibv_mr *told_region(void)
{
	return (struct ibv_mr *)(b->memory + SIZE);
}

static int write_rounds(struct end *end, void *unused)
{
	uint64_t *words = (uint64_t *)end->memory;
	struct work add, write;

	b = end;
	add = peer_work(IBV_WR_ATOMIC_FETCH_AND_ADD, told_region(), 8);
	write = peer_work(IBV_WR_RDMA_WRITE, told_region(), SIZE - 8);
	write.wr.wr.rdma.remote_addr += 8;
	for (; !end->stop; end->count++) {
		post_work(end, add);
		expect_done(end, 1, add.wr.opcode, 8);
		assert_int_equal(words[0], end->count);
		for (size_t i = 0; i < WORDS; i++)
			words[i] = end->count + 1;
		post_work(end, write);
		expect_done(end, 1, write.wr.opcode, 0);
		sched_yield();
	}
	return 0;
}

static void await_rounds(void)
{
	const unsigned long goal = b->count + 3;
	const double deadline = now_ms() + PATIENCE_MS;

	while (b->count < goal) {
		assert_true(now_ms() < deadline);
		sched_yield();
	}
}

static bool is_of_rounds(const uint64_t *words, uint64_t first, uint64_t last)
{
	for (size_t i = 0; i < WORDS; i++)
		if (words[i] < first || words[i] > last)
			return false;
	return true;
}

/* The round that is under way may have begun to land. */
static void take_snapshot(uint64_t *store)
{
	static uint64_t at_first[WORDS];
	const uint64_t first = b->count;
	const pid_t child = fork();
	const uint64_t last = b->count + 1;
	bool is_right;

	if (child) {
		expect_clean_exit(child);
		return;
	}
	memcpy(at_first, store, SIZE);
	await_rounds();
	is_right = is_of_rounds(store, first, last) &&
		   !memcmp(at_first, store, SIZE);
	memset(store, 0xff, SIZE);
	_exit(!is_right);
}

static void serve(void *store)
{
	struct ibv_mr *mr = register_memory(store, SIZE);

	*told_region() = *mr;
	start_on(b, write_rounds);
	for (int i = 0; i < SNAPSHOTS; i++) {
		await_rounds();
		take_snapshot(store);
	}
	await_rounds();
	b->stop = true;
	assert_int_equal(finish_on(b), 0);
	assert_true(is_of_rounds(store, b->count, b->count));
	deregister(mr);
}

static void of_an_aligned_block(void **state)
{
	void *store;

	pair();
	store = new_block(SIZE, 0);
	serve(store);
	free(store);
}

static void of_the_heap(void **state)
{
	void *store = calloc(1, SIZE);

	pair();
	serve(store);
	free(store);
}

static void of_a_mapping(void **state)
{
	void *store = new_mapping(NULL, SIZE, 0);

	pair();
	serve(store);
	munmap(store, SIZE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		APART(of_an_aligned_block),
		APART(of_the_heap),
		APART(of_a_mapping),
	};

	/* A child's failure must not go on to the next test. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * What a program sees that watches its memory while a peer writes it. The peer
 * is a, in another process. A race may hide a fault here, but never feigns one.
 */
#include <sys/mman.h>

#include "../support/verbs/fixture.h"

#define WORD sizeof(uint64_t)
#define PAGE 4096
#define SIZE (36 * PAGE)
/* A round takes far longer across a wire. */
#define ROUNDS                                                  \
	(getenv("MFHCA_TEST_FULL") ? (on_wire ? 500 : 100000) : \
				     (on_wire ? 60 : 1500))

enum kind {
	BLOCK,
	FILE_MAPPING,
	PRIVATE,
	ANONYMOUS_SHARED,
	KINDS
};

/* b's memory, and its region, which the fixture deregisters. */
static enum kind kind;
static _Atomic uint64_t *words;
static int file;

/* A WRITE or a READ. The cuts are where its local list has a new entry. */
struct shape {
	size_t local, remote, length, cuts[SGES - 1];
	unsigned int flags;
};

/* For the other processes. */
struct target {
	uint64_t address;
	uint32_t rkey;
	struct shape shape;
};

#define target ((struct target *)common)

static void *allocate(void)
{
	const int sharing = kind == PRIVATE ? MAP_PRIVATE : MAP_SHARED;
	void *memory;

	if (kind == BLOCK)
		return memset(aligned_alloc(getpagesize(), SIZE), 0, SIZE);
	file = kind == FILE_MAPPING ? memfd_create("target", MFD_CLOEXEC) : -1;
	assert_true(kind != FILE_MAPPING || !ftruncate(file, SIZE));
	memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE,
		      sharing | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
	assert_true(memory != MAP_FAILED);
	return memory;
}

static void for_each_kind(void (*check)(void))
{
	a = open_end(.apart = true, .size = SIZE);
	b = open_end();
	connect_ends(a, b);
	for (kind = 0; kind < KINDS; kind++) {
		words = allocate();
		b->other_mr = ibv_reg_mr(b->pd, words, SIZE, FULL_ACCESS);
		assert_non_null(b->other_mr);
		target->address = (uintptr_t)words;
		target->rkey = b->other_mr->rkey;
		check();
		remove_region(b);
		if (kind == BLOCK)
			free(words);
		else
			munmap(words, SIZE);
		if (kind == FILE_MAPPING)
			close(file);
	}
}

/* Entries lie this far apart in the local buffer, beside their lengths. */
#define GAP 67

static struct work shaped(struct end *end, enum ibv_wr_opcode opcode,
			  struct shape shape)
{
	struct work work = work_for(end, opcode, 1, 0, 0);

	for (size_t i = 0, from = 0, to; from < shape.length; i++, from = to) {
		to = (i < SGES - 1 ? shape.cuts[i] : 0) ?: shape.length;
		work.sges[work.wr.num_sge++] =
			sge_at(end, shape.local + from + i * GAP, to - from);
	}
	work.wr.send_flags |= shape.flags;
	work.wr.wr.rdma.remote_addr = target->address + shape.remote;
	work.wr.wr.rdma.rkey = target->rkey;
	return work;
}

/* Writes @message from a buffer of the shape, or reads it into one. */
static void transfer(struct end *end, enum ibv_wr_opcode opcode,
		     struct shape shape, void *message)
{
	const struct work work = shaped(end, opcode, shape);

	if (opcode == IBV_WR_RDMA_READ) {
		post_work(end, work);
		expect_done(end, 1, opcode, shape.length);
	}
	for (int i = 0; i < work.wr.num_sge; i++) {
		void *entry = end->memory + (work.sges[i].addr - end->address);

		if (opcode == IBV_WR_RDMA_READ)
			memcpy(message, entry, work.sges[i].length);
		else
			memcpy(entry, message, work.sges[i].length);
		message += work.sges[i].length;
	}
	if (opcode != IBV_WR_RDMA_READ) {
		post_work(end, work);
		expect_done(end, 1, opcode, shape.length);
	}
}

static int move_every_shape(struct end *end, void *unused)
{
	static uint8_t expected[SIZE], found[SIZE];
	unsigned int seed = 1;

	memset(expected, 0, SIZE);
	for (int round = 0; round < ROUNDS; round++) {
		struct shape shape = {
			.local = rand_r(&seed) % 64,
			.remote = rand_r(&seed) % 64,
			.length = 1 + rand_r(&seed) % (round % 8 ? 200 :
						       round % 128 ?
								   2 * PAGE :
								   SIZE - PAGE),
		};

		for (size_t i = 0, at = 0; i < (size_t)round % SGES; i++) {
			at += 1 + rand_r(&seed) % (round % 3 ? 11 : 99);
			shape.cuts[i] = at < shape.length ? at : 0;
		}
		for (size_t i = 0; i < shape.length; i++)
			expected[shape.remote + i] = rand_r(&seed);
		transfer(end, IBV_WR_RDMA_WRITE, shape,
			 expected + shape.remote);
		shape.local = rand_r(&seed) % 64;
		shape.length += shape.remote + 64;
		shape.remote = 0;
		transfer(end, IBV_WR_RDMA_READ, shape, found);
		assert_memory_equal(found, expected, shape.length);
	}
	return 0;
}

static void check_bytes(void)
{
	assert_int_equal(run_on(a, move_every_shape, NULL, 0), 0);
}

static void every_alignment_and_list_moves_the_right_bytes(void **state)
{
	for_each_kind(check_bytes);
}

static const struct shape shapes[] = {
	{ .length = 12 },
	{ .length = 64, .flags = IBV_SEND_INLINE },
	{ .length = 40, .cuts = { 4, 13, 15 } },
	{ .length = 200, .local = 3, .remote = 8 },
	{ .length = 999, .remote = 5 },
	{ .length = PAGE },
	{ .length = 2 * PAGE, .remote = 8 },
	{ .length = 2 * PAGE, .local = 1, .remote = 64 },
};

/* A later round's is greater. Any mixture of two is neither, if they are near.
 */
static uint64_t stamp(uint64_t round)
{
	return round << 40 | (round & 0xff) * 0x0101010101;
}

static bool is_stamp(uint64_t value)
{
	return value == stamp(value >> 40);
}

static int write_stamps(struct end *end, void *unused)
{
	const struct shape shape = target->shape;
	static uint64_t message[SIZE / WORD];

	for (int round = 1, last = ROUNDS; round <= last; round++) {
		for (size_t i = 0; i <= (shape.remote + shape.length) / WORD;
		     i++)
			message[i] = stamp(round);
		transfer(end, IBV_WR_RDMA_WRITE, shape,
			 (char *)message + shape.remote);
	}
	end->stop = true;
	return 0;
}

static void watch_writes(struct shape shape)
{
	const size_t first = (shape.remote + WORD - 1) / WORD;
	const size_t count = (shape.remote + shape.length) / WORD - first;
	unsigned int seed = 1, torn = 0, early = 0;

	memset(words, 0, SIZE);
	target->shape = shape;
	a->stop = false;
	start_on(a, write_stamps);
	for (unsigned int i = 1;
	     !a->stop && (i % 65536 || !is_readable(a->socket, 0)); i++) {
		const size_t high = first + rand_r(&seed) % count;
		const size_t low = first + rand_r(&seed) % (high - first + 1);
		const uint64_t later = words[high], earlier = words[low];

		torn += !is_stamp(later) || !is_stamp(earlier);
		early += earlier < later;
	}
	finish_on(a);
	a->stop = false;
	if (torn || early)
		fail_msg(
			"memory of kind %d, %zu bytes at %zu: %u torn words, %u early ones",
			kind, shape.length, shape.remote, torn, early);
}

static void check_writes(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		watch_writes(shapes[i]);
}

static void a_write_is_placed_in_order_and_in_whole_words(void **state)
{
	for_each_kind(check_writes);
}

static int read_stamps(struct end *end, void *unused)
{
	const struct shape shape = target->shape;
	static uint64_t message[SIZE / WORD];
	int torn = 0;

	for (int round = ROUNDS; round; round--) {
		transfer(end, IBV_WR_RDMA_READ, shape,
			 (char *)message + shape.remote);
		for (size_t i = (shape.remote + WORD - 1) / WORD;
		     i < (shape.remote + shape.length) / WORD; i++)
			torn += !is_stamp(message[i]);
	}
	end->stop = true;
	return torn;
}

static void check_reads(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		int torn;

		target->shape = shapes[i];
		target->shape.flags = 0;
		a->stop = false;
		start_on(a, read_stamps);
		for (unsigned int round = 1;
		     !a->stop && (round % 65536 || !is_readable(a->socket, 0));
		     round++)
			for (size_t word = 0; word < 32; word++)
				atomic_store_explicit(&words[word],
						      stamp(round),
						      memory_order_relaxed);
		torn = finish_on(a);
		a->stop = false;
		if (torn)
			fail_msg("memory of kind %d, shape %zu: %d torn words",
				 kind, i, torn);
	}
}

static void a_read_fetches_whole_words(void **state)
{
	for_each_kind(check_reads);
}

#define COUNTER 8 /* the index of the word that the atomics add to */

static int add_ones(struct end *end, void *unused)
{
	struct work work =
		work_for(end, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0, WORD);

	work.wr.wr.atomic.remote_addr = target->address + COUNTER * WORD;
	work.wr.wr.atomic.rkey = target->rkey;
	work.wr.wr.atomic.compare_add = 1;
	while (!end->stop) {
		post_work(end, work);
		expect_done(end, 1, IBV_WR_ATOMIC_FETCH_AND_ADD, WORD);
		end->count++;
	}
	return 0;
}

/* Odd rounds write the word unsignalled, in a list with a WRITE elsewhere. */
static void write_counter(struct end *writer, uint64_t round)
{
	struct work first =
		shaped(writer, IBV_WR_RDMA_WRITE,
		       (struct shape){ .remote = PAGE, .length = WORD });
	struct work counter =
		shaped(writer, IBV_WR_RDMA_WRITE,
		       (struct shape){ .length = 2 * COUNTER * WORD });
	struct ibv_send_wr *bad;

	((uint64_t *)writer->memory)[COUNTER] = round << 32;
	first.wr.sg_list = first.sges;
	counter.wr.sg_list = counter.sges;
	first.wr.send_flags = 0;
	first.wr.next = &counter.wr;
	assert_int_equal(ibv_post_send(writer->qp,
				       round % 2 ? &first.wr : &counter.wr,
				       &bad),
			 0);
	expect_done(writer, 1, IBV_WR_RDMA_WRITE, 2 * COUNTER * WORD);
}

/* The adder sees to the low half of the word, and the WRITEs to the high. */
static void check_atomics(void)
{
	struct end *writer = open_end();
	unsigned int undone = 0;

	connect_ends(writer, add_qp(b));
	a->stop = false;
	a->count = 0;
	start_on(a, add_ones);
	for (uint64_t round = 1, last = ROUNDS;
	     round <= last || (a->count < last && !is_readable(a->socket, 0));
	     round++) {
		undone += words[COUNTER] >> 32 != round - 1;
		write_counter(writer, round);
		for (int i = 0; i < 1000; i++)
			undone += words[COUNTER] >> 32 != round;
	}
	a->stop = true;
	finish_on(a);
	a->stop = false;
	if (undone)
		fail_msg("memory of kind %d: an atomic has undone a WRITE",
			 kind);
}

static void an_atomic_does_not_undo_a_write(void **state)
{
	for_each_kind(check_atomics);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		APART(every_alignment_and_list_moves_the_right_bytes),
		APART(a_write_is_placed_in_order_and_in_whole_words),
		APART(a_read_fetches_whole_words),
		APART(an_atomic_does_not_undo_a_write),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Takes random steps, and compares the memory with the model after each.
 * MFHCA_SEED picks the sequence, and MFHCA_STEPS its length.
 */
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "model.h"

#define NOTES		100
#define STEPS_TO_A_READ 32

static unsigned long seed = 1, steps = 3000, step;
static __thread uint64_t sequence;
static char notes[NOTES][120];
static atomic_uint note_count;

/* SplitMix64. */
static uint64_t next_random(void)
{
	uint64_t mixed = sequence += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return mixed ^ mixed >> 31;
}

size_t below(size_t limit)
{
	return next_random() % limit;
}

size_t up_to(size_t most)
{
	size_t limit = 2UL << below(64 - __builtin_clzl(most));

	return 1 + below(MIN(limit, most));
}

/* It takes one number, so that a length does not change what follows. */
void randomize(uint8_t *bytes, size_t length)
{
	uint64_t word = next_random();

	for (; length >= 8; bytes += 8, length -= 8) {
		memcpy(bytes, &word, 8);
		word += 0x9e3779b97f4a7c15;
	}
	memcpy(bytes, &word, length);
}

void note(const char *format, ...)
{
	char *text = notes[note_count++ % NOTES];
	int used = snprintf(text, sizeof(*notes), "%lu: ", step);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + used, sizeof(*notes) - used, format, arguments);
	va_end(arguments);
}

static void print_notes(int number)
{
	for (unsigned int i = 0; i < NOTES; i++)
		dprintf(STDERR_FILENO, "%s\n", notes[(note_count + i) % NOTES]);
	dprintf(STDERR_FILENO, "%s with MFHCA_SEED=%lu\n", strsignal(number),
		seed);
	_exit(1);
}

static void register_anywhere(void)
{
	register_in(&areas[below(AREAS)]);
}

static void take_plain_step(void)
{
	static void (*const kinds[])(void) = {
		allocate,
		allocate,
		allocate,
		release,
		release,
		reallocate,
		reallocate,
		store,
		free_lazily,
		register_anywhere,
		register_anywhere,
		remap,
		remap,
		remap,
		remap,
	};

	if (below(2))
		request(remap);
	else
		kinds[below(ARRAY_SIZE(kinds))]();
}

/* A thread has an arena of its own, and its stack may take an old address. */
static void *step_in_thread(void *start)
{
	sequence = (uintptr_t)start;
	note("in a thread");
	take_plain_step();
	return NULL;
}

static atomic_bool has_traffic, ends_traffic;

static void *keep_requesting(void *start)
{
	sequence = (uintptr_t)start;
	do {
		request(NULL);
		has_traffic = true;
	} while (!ends_traffic);
	return NULL;
}

static pthread_t start_thread(void *(*function)(void *))
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, function,
					(void *)(uintptr_t)next_random()),
			 0);
	return thread;
}

/* A region's frames end up the same in whichever order these come. */
static void remap_under_traffic(void)
{
	pthread_t thread;

	note("traffic starts");
	has_traffic = ends_traffic = false;
	thread = start_thread(keep_requesting);
	while (!has_traffic)
		usleep(10);
	for (int i = 0; i < 4; i++)
		remap();
	ends_traffic = true;
	assert_int_equal(pthread_join(thread, NULL), 0);
	note("traffic ends");
}

/* Nothing that it does to its private memory may reach its parent. */
static void be_child(int go)
{
	char byte;

	assert_int_equal(read(go, &byte, 1), 1);
	note("in the child");
	check_areas(false);
	for (struct area *area = areas; area < areas + AREAS; area++) {
		const struct span *span = &area->span;

		for (size_t i = 0; i < pages_of(span); i++)
			if (span->frames[i] && is_writable(area, i, i) &&
			    area->pages[i].backing < SHARED)
				span->start[offset_of(span, i)] ^= 1;
		unprotect(area);
		release_area(area);
	}
	_exit(0);
}

static void fork_a_snapshot(void)
{
	int go[2], status;
	pid_t child;

	note("fork");
	assert_int_equal(pipe(go), 0);
	child = fork();
	assert_true(child >= 0);
	if (!child) {
		close(go[1]);
		be_child(go[0]);
	}
	for (int i = 0; i < 8; i++)
		take_plain_step();
	assert_int_equal(write(go[1], "", 1), 1);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	close(go[0]);
	close(go[1]);
}

static void take_step(void)
{
	const size_t kind = below(100);

	if (kind < 1)
		fork_a_snapshot();
	else if (kind < 4)
		remap_under_traffic();
	else if (kind < 14)
		assert_int_equal(
			pthread_join(start_thread(step_in_thread), NULL), 0);
	else
		take_plain_step();
}

static void check_regions(void)
{
	for (size_t i = 0; i < REGIONS; i++)
		if (regions[i].mr)
			check_region(&regions[i]);
}

static void memory_is_as_if_pinned(void **state)
{
	const struct sigaction on_failure = { .sa_handler = print_notes };

	pair(.size = 3 * MOST_BYTES);
	sigaction(SIGABRT, &on_failure, NULL);
	sigaction(SIGSEGV, &on_failure, NULL);
	sigaction(SIGBUS, &on_failure, NULL);
	sequence = 2 * seed + apart;
	stale_requests = 0;
	for (step = 0; step < steps; step++) {
		take_step();
		check_areas(true);
		if (step % STEPS_TO_A_READ == 0)
			check_regions();
	}
	for (size_t i = 0; i < AREAS; i++)
		unprotect(&areas[i]);
	check_areas(true);
	for (size_t i = 0; i < AREAS; i++)
		release_area(&areas[i]);
	drop_reused_regions();
	check_regions();
	for (size_t i = 0; i < REGIONS; i++)
		if (regions[i].mr)
			deregister(&regions[i]);
	print_message("%u requests used pages that had been given up\n",
		      stale_requests);
	assert_true(stale_requests > steps / 50);
}

int main(void)
{
	const struct CMUnitTest tests[] = { ALSO_APART(
		memory_is_as_if_pinned) };
	const char *given = getenv("MFHCA_SEED");

	if (given)
		seed = strtoul(given, NULL, 0);
	given = getenv("MFHCA_STEPS");
	if (given)
		steps = strtoul(given, NULL, 0);
	else if (getenv("MFHCA_TEST_FULL"))
		steps *= 10;
	/* Steps also fail in threads and children, which cannot jump back. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	/*
	 * Blocks of either kind, heap and mapping, stay small. A heap that
	 * shrinks is where mfhca differs from pinning, and has its own tests.
	 */
	mallopt(M_MMAP_THRESHOLD, MOST_BYTES / 3);
	mallopt(M_TOP_PAD, 0);
	mallopt(M_TRIM_THRESHOLD, INT32_MAX);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

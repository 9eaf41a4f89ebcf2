// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Steps through the card's copies, and looks at the target after each store. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cmocka.h>

#include "card/engine/batch.h"

#define WORD 8
#define SIZE 4096
#define FILL 0xa5

/* The source is a gather list of up to three entries. */
struct shape {
	size_t to, from, lengths[3];
	bool meet; /* the entries lie in a row, as an MR's pages may */
};

static void copy_as_tracee(uint8_t *target, struct shape shape)
{
	static uint8_t source[SIZE] __attribute__((aligned(64)));
	static struct card_buffer to, from;
	static struct card card;

	memset(source, FILL, SIZE);
	buffer_init(&to, &card);
	buffer_init(&from, &card);
	for (size_t i = 0; i < 3 && shape.lengths[i]; i++)
		buffer_add_bytes(&from,
				 source + shape.from +
					 (shape.meet ? from.length : 1024 * i),
				 shape.lengths[i]);
	buffer_add_bytes(&to, target + shape.to, from.length);
	if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		_exit(1);
	kill(getpid(), SIGSTOP);
	_exit(buffer_place(&to, 0, &from, CARD_TO_RESPONDER));
}

/* Returns where the new bytes end, which must be all that has changed. */
static size_t check_prefix(const uint8_t *target, size_t start, size_t end)
{
	static const uint8_t zeros[SIZE];
	size_t at = start;

	while (target[at] == FILL)
		at++;
	assert_memory_equal(target, zeros, start);
	assert_memory_equal(target + at, zeros, SIZE - at);
	/* Only a word that the copy covers in part may be written in parts. */
	assert_true(at % WORD == 0 || at / WORD * WORD < start ||
		    at / WORD == end / WORD);
	return at;
}

static void step_through(struct shape shape)
{
	const size_t end = shape.to + shape.lengths[0] + shape.lengths[1] +
			   shape.lengths[2];
	uint8_t *target = mmap(NULL, SIZE, PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child;
	int status;

	assert_true(target != MAP_FAILED);
	child = fork();
	assert_true(child >= 0);
	if (!child)
		copy_as_tracee(target, shape);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(
		ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL), 0);
	while (check_prefix(target, shape.to, end) < end) {
		assert_int_equal(ptrace(PTRACE_SINGLESTEP, child, NULL, NULL),
				 0);
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_true(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP);
	}
	assert_int_equal(ptrace(PTRACE_DETACH, child, NULL, NULL), 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_int_equal(check_prefix(target, shape.to, end), end);
	munmap(target, SIZE);
}

static void a_copy_stores_whole_words_in_order(void **state)
{
	static const struct shape shapes[] = {
		{ 0, 0, { 12 }, false },  { 8, 3, { 8 }, false },
		{ 3, 0, { 4 }, false },	  { 0, 0, { 512 }, false },
		{ 8, 0, { 500 }, false }, { 5, 2, { 700 }, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		step_through(shapes[i]);
}

static void a_gather_list_tears_no_word(void **state)
{
	static const struct shape shapes[] = {
		{ 0, 0, { 4, 4 }, false },	 { 0, 1, { 9, 2, 21 }, false },
		{ 0, 4, { 44, 60, 24 }, false }, { 3, 0, { 2, 6, 100 }, false },
		{ 0, 1, { 16, 24 }, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		step_through(shapes[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_copy_stores_whole_words_in_order),
		cmocka_unit_test(a_gather_list_tears_no_word),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A page-aligned block may lie in shared memory, and its program must not be
 * able to tell. All of this holds on Linux, and with --private-memory.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "owner.h"

#define STACK_SIZE (64 * PAGE)

static uint8_t *block;
static struct ibv_mr *mr; /* of the block, in a test's "registered" run */
static bool registers;

static int set_up_block(void **state)
{
	void *is_apart = &apart;

	registers = *state;
	if (set_up(&is_apart))
		return 1;
	pair(.size = PEER_SIZE);
	block = new_block(SIZE, 1);
	/* Blocks may be left private once too many have gone unregistered. */
	mr = register_memory(block, SIZE);
	if (!registers)
		deregister(mr);
	return 0;
}

static int tear_down_block(void **state)
{
	if (registers)
		deregister(mr);
	free(block);
	return tear_down(state);
}

static void change_block(uint8_t value)
{
	if (registers)
		peer_writes(mr, value);
	else
		memset(block, value, SIZE);
}

static void each_function_gives_what_it_promises(void **state)
{
	for (size_t size = 1; size < 8 << 20; size = 13 * size + 5) {
		const size_t huge = 512 * PAGE;
		void *blocks[] = { new_block(size, 0), valloc(size),
				   pvalloc(size), aligned_alloc(4 * PAGE, size),
				   memalign(huge, size) };
		const size_t alignments[] = { PAGE, PAGE, PAGE, 4 * PAGE,
					      huge };

		assert_true(malloc_usable_size(blocks[2]) >=
			    (size + PAGE - 1) / PAGE * PAGE);
		for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
			assert_non_null(blocks[i]);
			assert_int_equal((uintptr_t)blocks[i] % alignments[i],
					 0);
			assert_true(malloc_usable_size(blocks[i]) >= size);
			memset(blocks[i], i, malloc_usable_size(blocks[i]));
			deregister(register_memory(blocks[i], size));
		}
		for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
			assert_true(is_all(blocks[i],
					   malloc_usable_size(blocks[i]), i));
			free(blocks[i]);
		}
	}
}

static void bad_sizes_and_alignments_fail_as_ever(void **state)
{
	/* The compiler would refuse these if it could see them. */
	static volatile size_t sizes[] = { SIZE_MAX, SIZE_MAX - PAGE,
					   SIZE_MAX / 2, 1UL << 62 };
	void *result = NULL;

	assert_int_equal(posix_memalign(&result, 3 * PAGE, PAGE), EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		assert_int_equal(posix_memalign(&result, PAGE, sizes[i]),
				 ENOMEM);
		assert_refused(valloc(sizes[i]), ENOMEM);
		assert_refused(pvalloc(sizes[i]), ENOMEM);
		errno = 0;
		result = realloc(block, sizes[i]);
		block = result ?: block;
		assert_null(result);
		assert_int_equal(errno, ENOMEM);
	}
	assert_int_equal(posix_memalign(&result, sizes[3], PAGE), ENOMEM);
	assert_true(is_all(block, SIZE, 1));
	assert_int_equal(posix_memalign(&result, PAGE, 0), 0);
	free(result);
}

static void realloc_keeps_the_bytes(void **state)
{
	static const size_t sizes[] = { 1, SIZE - 1, SIZE, SIZE + 1, 1 << 20 };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		const size_t size = sizes[i / 2];
		uint8_t *other = new_block(SIZE, 2);

		deregister(register_memory(other, SIZE));
		other = i % 2 ? realloc(other, size) :
				reallocarray(other, size, 1);
		assert_non_null(other);
		assert_true(is_all(other, size < SIZE ? size : SIZE, 2));
		assert_true(malloc_usable_size(other) >= size);
		memset(other, 3, size);
		free(other);
	}
}

/* A child reports by a pipe, as daemon() leaves no status to wait for. */
static int go[2], report[2];

static int be_child(void *unused)
{
	bool is_right;
	pid_t grandchild;

	if (read(go[0], &is_right, 1) != 1)
		_exit(1);
	is_right = is_all(block, SIZE, 1);
	memset(block, 3, SIZE);
	grandchild = fork();
	if (!grandchild) {
		is_right = is_all(block, SIZE, 3);
		memset(block, 4, SIZE);
		_exit(!is_right);
	}
	expect_clean_exit(grandchild);
	is_right &= is_all(block, SIZE, 3);
	free(block);
	free(new_block(SIZE, 5));
	_exit(write(report[1], &is_right, 1) != 1);
}

static pid_t by_clone(void)
{
	static uint8_t stack[STACK_SIZE] __attribute__((aligned(16)));

	return clone(be_child, stack + STACK_SIZE, SIGCHLD, NULL);
}

/* The block is one of the process that calls daemon(), and not a copy. */
static pid_t by_daemon(void)
{
	pid_t child = fork();

	if (child)
		return child;
	ibv_free_device_list(ibv_get_device_list(NULL));
	block = new_block(SIZE, 1);
	return daemon(true, true);
}

static void expect_own_copy(pid_t (*make_child)(void))
{
	bool is_right = false;
	pid_t child;

	assert_int_equal(pipe(go) || pipe(report), 0);
	memset(block, 1, SIZE);
	child = make_child();
	assert_true(child >= 0);
	if (!child)
		be_child(NULL);
	close(report[1]);
	change_block(2);
	assert_int_equal(write(go[1], "", 1), 1);
	assert_int_equal(read(report[0], &is_right, 1), 1);
	assert_true(is_right);
	expect_clean_exit(child);
	close(report[0]);
	close(go[0]);
	close(go[1]);
	assert_true(is_all(block, SIZE, 2));
	change_block(6);
	assert_true(is_all(block, SIZE, 6));
}

static void a_child_gets_its_own_copy(void **state)
{
	expect_own_copy(fork);
	expect_own_copy(_Fork);
	expect_own_copy(by_clone);
	expect_own_copy(by_daemon);
}

static void a_child_that_shares_memory_shares_blocks(void **state)
{
	char **words = (char **)block;
	pid_t child;

	words[0] = strcpy((char *)block + PAGE, "/bin/true"); /* NOLINT */
	words[1] = NULL;
	assert_int_equal(
		posix_spawn(&child, words[0], NULL, NULL, words, environ), 0);
	expect_clean_exit(child);
	change_block(2);
	assert_true(is_all(block, SIZE, 2));
}

static bool handles_forks;

static void before_fork(void)
{
	if (handles_forks)
		block[0] = 2;
}

static void in_child(void)
{
	if (handles_forks)
		block[1] = block[0] + 1;
}

static void fork_handlers_may_use_a_block(void **state)
{
	pid_t child;

	handles_forks = true;
	child = fork();
	handles_forks = false;
	if (!child)
		_exit(block[0] != 2 || block[1] != 3);
	expect_clean_exit(child);
	assert_int_equal(block[1], 1);
}

static volatile sig_atomic_t handler_has_forked;

static void fork_in_handler(int number)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c) */
	const pid_t child = _Fork();

	if (!child)
		_exit(0);
	handler_has_forked = waitpid(child, NULL, 0) == child;
}

static int signal_parent(void *unused)
{
	_exit(kill(getppid(), SIGUSR1));
}

/* With CLONE_VFORK, the signal comes while the parent is still in the call. */
static void a_handler_that_interrupts_a_fork_may_fork(void **state)
{
	static uint8_t stack[STACK_SIZE] __attribute__((aligned(16)));

	signal(SIGUSR1, fork_in_handler);
	expect_clean_exit(clone(signal_parent, stack + STACK_SIZE,
				CLONE_VFORK | SIGCHLD, NULL));
	signal(SIGUSR1, SIG_DFL);
	assert_true(handler_has_forked);
}

#define assert_in_child(condition)           \
	do {                                 \
		pid_t child = fork();        \
                                             \
		if (!child)                  \
			_exit(!(condition)); \
		expect_clean_exit(child);    \
	} while (0)

/* The advice is for the second page alone. */
static void advise(int advice)
{
	assert_int_equal(madvise(block + PAGE, PAGE, advice), 0);
}

static bool has_only_second_page(uint8_t value)
{
	return is_all(block, PAGE, 1) && is_all(block + PAGE, PAGE, value) &&
	       is_all(block + 2 * PAGE, SIZE - 2 * PAGE, 1);
}

static void dontneed_gives_zeros_and_leaves_a_region_its_pages(void **state)
{
	advise(MADV_DONTNEED);
	assert_true(has_only_second_page(0));
	assert_in_child(has_only_second_page(0));
	memset(block + PAGE, 2, PAGE);
	if (registers)
		expect_peer_reads(mr, 1);
	assert_true(has_only_second_page(2));
}

static void discarding_stops_at_a_locked_page(void **state)
{
	assert_int_equal(mlock(block + 2 * PAGE, PAGE), 0);
	assert_int_equal(madvise(block + PAGE, 3 * PAGE, MADV_DONTNEED), -1);
	assert_int_equal(errno, EINVAL);
	assert_true(has_only_second_page(0));
	change_block(2);
	assert_true(is_all(block + 2 * PAGE, SIZE - 2 * PAGE, 2));
	assert_int_equal(munlock(block + 2 * PAGE, PAGE), 0);
}

static void a_store_takes_a_lazy_free_back(void **state)
{
	advise(MADV_FREE);
	assert_true(has_only_second_page(1) || has_only_second_page(0));
	memset(block, 2, SIZE);
	assert_true(is_all(block, SIZE, 2));
	if (registers)
		expect_peer_reads(mr, 2);
}

static bool can_write(uint8_t *byte)
{
	return getentropy(byte, 1) == 0;
}

static void advice_about_forks_is_taken(void **state)
{
	advise(MADV_WIPEONFORK);
	assert_in_child(has_only_second_page(0));
	advise(MADV_KEEPONFORK);
	assert_in_child(has_only_second_page(1));
	advise(MADV_DONTFORK);
	assert_in_child(!can_write(block + PAGE) && is_all(block, PAGE, 1));
	advise(MADV_DOFORK);
	assert_in_child(has_only_second_page(1) && memset(block, 2, SIZE));
	assert_true(is_all(block, SIZE, 1));
	change_block(3);
	assert_true(is_all(block, SIZE, 3));
}

static void a_child_inherits_a_guard_page(void **state)
{
	assert_int_equal(mprotect(block + PAGE, PAGE, PROT_NONE), 0);
	assert_in_child(!can_write(block + PAGE) &&
			!mprotect(block + PAGE, PAGE, WRITABLE) &&
			is_all(block, SIZE, 1));
	assert_false(can_write(block + PAGE));
	assert_int_equal(mprotect(block + PAGE, PAGE, WRITABLE), 0);
}

static bool has_run;

/* Each side of the fork goes on with its own copy of the stack. */
static void fork_on_this_stack(void)
{
	volatile int local = 1;
	pid_t child = fork();

	if (!child) {
		local++;
		_exit(local != 2);
	}
	expect_clean_exit(child);
	has_run = local == 1;
}

static void *run_thread(void *unused)
{
	fork_on_this_stack();
	return NULL;
}

static void run_in_thread(void *stack)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, STACK_SIZE);
	assert_int_equal(pthread_create(&thread, &attributes, run_thread, NULL),
			 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	pthread_attr_destroy(&attributes);
}

static void run_in_coroutine(void *stack)
{
	ucontext_t caller, coroutine;

	assert_int_equal(getcontext(&coroutine), 0);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, fork_on_this_stack, 0);
	assert_int_equal(swapcontext(&caller, &coroutine), 0);
}

static void expect_to_serve_as_stack(void (*run)(void *stack))
{
	uint8_t *stack = new_block(STACK_SIZE, 0);
	struct ibv_mr *region = register_memory(stack, STACK_SIZE);

	assert_int_equal(mprotect(stack, PAGE, PROT_NONE), 0);
	has_run = false;
	run(stack);
	assert_true(has_run);
	peer_writes(region, 2);
	assert_int_equal(mprotect(stack, PAGE, WRITABLE), 0);
	assert_true(is_all(stack, BUFFER_SIZE, 2));
	deregister(region);
	free(stack);
}

static void a_block_may_be_the_stack_of_a_coroutine(void **state)
{
	expect_to_serve_as_stack(run_in_coroutine);
}

static void a_block_may_be_the_stack_of_a_thread(void **state)
{
	expect_to_serve_as_stack(run_in_thread);
}

#define WITH_BLOCK(test) \
	cmocka_unit_test_setup_teardown(test, set_up_block, tear_down_block)
#define ALSO_REGISTERED(test)                                               \
	WITH_BLOCK(test),                                                   \
	{                                                                   \
#test " (registered)", test, set_up_block, tear_down_block, \
			&registers                                          \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_BLOCK(each_function_gives_what_it_promises),
		WITH_BLOCK(bad_sizes_and_alignments_fail_as_ever),
		WITH_BLOCK(realloc_keeps_the_bytes),
		ALSO_REGISTERED(a_child_gets_its_own_copy),
		ALSO_REGISTERED(a_child_that_shares_memory_shares_blocks),
		ALSO_REGISTERED(fork_handlers_may_use_a_block),
		WITH_BLOCK(a_handler_that_interrupts_a_fork_may_fork),
		ALSO_REGISTERED(
			dontneed_gives_zeros_and_leaves_a_region_its_pages),
		ALSO_REGISTERED(discarding_stops_at_a_locked_page),
		ALSO_REGISTERED(a_store_takes_a_lazy_free_back),
		ALSO_REGISTERED(advice_about_forks_is_taken),
		ALSO_REGISTERED(a_child_inherits_a_guard_page),
		WITH_BLOCK(a_block_may_be_the_stack_of_a_coroutine),
		WITH_BLOCK(a_block_may_be_the_stack_of_a_thread),
	};

	pthread_atfork(before_fork, NULL, in_child);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * An aligned allocation succeeds whenever the C library's would. Each test has
 * a process of its own, as the first block of a process may need more than the
 * later ones.
 */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "owner.h"

#define BLOCKS 20

static struct rlimit usual;
static int limited;

static void limit(int resource, rlim_t value)
{
	limited = resource;
	assert_int_equal(getrlimit(resource, &usual), 0);
	assert_int_equal(setrlimit(resource,
				   &(struct rlimit){ value, usual.rlim_max }),
			 0);
}

static void lift_limit(void)
{
	assert_int_equal(setrlimit(limited, &usual), 0);
}

static void limit_descriptors(void)
{
	limit(RLIMIT_NOFILE, 3);
}

/* Going past it would raise SIGXFSZ. */
static void limit_file_size(void)
{
	limit(RLIMIT_FSIZE, 3 * SIZE);
}

static size_t number_in(const char *path)
{
	FILE *file = fopen(path, "re");
	char text[32];

	assert_non_null(fgets(text, sizeof(text), file));
	fclose(file);
	return strtoul(text, NULL, 10);
}

static void limit_address_space(void)
{
	limit(RLIMIT_AS, number_in("/proc/self/statm") * PAGE);
}

static uint8_t *crowd;
static size_t crowd_size;

static void use_up_mappings(void)
{
	size_t used = PAGE;

	crowd_size = number_in("/proc/sys/vm/max_map_count") * PAGE;
	crowd = mmap(NULL, crowd_size, PROT_NONE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	assert_true(crowd != MAP_FAILED);
	while (!mprotect(crowd + used, PAGE, PROT_READ))
		used += 2 * PAGE;
	assert_true(used < crowd_size);
}

static void free_mappings(void)
{
	assert_int_equal(munmap(crowd, crowd_size), 0);
}

/* The first @early blocks come before the shortage. */
static void allocate_during(void (*begin)(void), void (*end)(void), int early)
{
	uint8_t *blocks[BLOCKS];
	pid_t child;

	/* The heap gets room for them all, and keeps it. */
	mallopt(M_TRIM_THRESHOLD, INT32_MAX);
	mallopt(M_MMAP_MAX, 0);
	blocks[0] = malloc(4 * SIZE * BLOCKS);
	assert_true(is_mapped(blocks[0]));
	free(blocks[0]);

	for (int i = 0; i < BLOCKS; i++) {
		if (i == early)
			begin();
		blocks[i] = new_block(SIZE, i);
	}
	child = fork();
	for (int i = 0; i < BLOCKS; i++) {
		assert_true(is_all(blocks[i], SIZE, i));
		if (!child)
			memset(blocks[i], 0xff, SIZE);
	}
	if (!child)
		_exit(0);
	expect_clean_exit(child);
	end();

	for (int i = 0; i < BLOCKS; i++) {
		struct ibv_mr *mr = register_memory(blocks[i], SIZE);

		expect_peer_reads(mr, i);
		peer_writes(mr, ~i);
		assert_true(is_all(blocks[i], SIZE, ~i));
		deregister(mr);
		free(blocks[i]);
	}
}

static void expect_blocks(void (*begin)(void), void (*end)(void))
{
	for (int early = 0; early < 2; early++) {
		void *is_apart = &apart;
		pid_t child = fork();

		if (child) {
			expect_clean_exit(child);
			continue;
		}
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		assert_int_equal(set_up(&is_apart), 0);
		pair();
		allocate_during(begin, end, early);
		_exit(tear_down(NULL));
	}
}

static void with_no_descriptor(void **state)
{
	expect_blocks(limit_descriptors, lift_limit);
}

static void with_small_files(void **state)
{
	expect_blocks(limit_file_size, lift_limit);
}

static void with_no_address_space(void **state)
{
	expect_blocks(limit_address_space, lift_limit);
}

static void with_no_mapping(void **state)
{
	expect_blocks(use_up_mappings, free_mappings);
}

/* As the limit on processes does, but for root too. */
static void refuse_forks(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clone, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EAGAIN),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(steps), steps };

	assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program),
			 0);
}

static size_t bytes_in_unnamed_files(void)
{
	struct stat status;
	size_t bytes = 0;

	for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
		if (!fstat(fd, &status) && !status.st_nlink)
			bytes += status.st_blocks * S_BLKSIZE;
	return bytes;
}

static void in_own_process(void (*test)(void))
{
	const pid_t child = fork();

	if (child) {
		expect_clean_exit(child);
		return;
	}
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	assert_int_equal(set_up(&(void *){ NULL }), 0);
	a = open_end();
	test();
	_exit(tear_down(NULL));
}

static void fail_to_fork(void)
{
	const uint8_t *block = new_block(SIZE, 1);
	const size_t before = bytes_in_unnamed_files();

	refuse_forks();
	limit_address_space();
	assert_int_equal(fork(), -1);
	assert_int_equal(errno, EAGAIN);
	lift_limit();
	assert_int_equal(bytes_in_unnamed_files(), before);
	assert_true(is_all(block, SIZE, 1));
}

static void a_failed_fork_leaves_no_copy(void **state)
{
	in_own_process(fail_to_fork);
}

/* The end's buffer is a shared mapping, so the child joins the fabric. */
static void fork_with_no_descriptor(void)
{
	const int usual_stream = dup(STDERR_FILENO);
	int stream[2];
	pid_t child;
	char byte;

	assert_int_equal(pipe2(stream, O_NONBLOCK), 0);
	dup2(stream[1], STDERR_FILENO);
	limit_descriptors();
	child = fork();
	if (!child)
		_exit(dup(STDERR_FILENO) != -1);
	lift_limit();
	dup2(usual_stream, STDERR_FILENO);
	expect_clean_exit(child);
	assert_int_equal(read(stream[0], &byte, 1), -1);
}

static void a_child_with_no_descriptor_says_nothing(void **state)
{
	in_own_process(fork_with_no_descriptor);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_no_descriptor),
		cmocka_unit_test(with_small_files),
		cmocka_unit_test(with_no_address_space),
		cmocka_unit_test(with_no_mapping),
		cmocka_unit_test(a_failed_fork_leaves_no_copy),
		cmocka_unit_test(a_child_with_no_descriptor_says_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

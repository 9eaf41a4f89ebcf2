// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Registered memory that a peer can map, and so reach with no system call. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "hosting.h"

#define SIZE (256UL << 10)
#define NAME "hosting-share"
/* The peer's mapping starts this far into the file. */
#define OFFSET (64UL << 10)

static int file;
/* The test's own mapping of the file, and where the peer has its. */
static uint8_t *contents, *place;

struct range {
	size_t offset, length;
	int flags; /* to map the place anew with, unless zero */
	uint32_t rkey;
	struct ibv_mr *mr;
};

static int register_range(struct end *end, void *argument)
{
	struct range *range = argument;

	if (range->flags)
		assert_ptr_equal(mmap(place, SIZE, PROT_READ | PROT_WRITE,
				      range->flags | MAP_FIXED, file, OFFSET),
				 place);
	range->mr = ibv_reg_mr(end->pd, place + range->offset, range->length,
			       FULL_ACCESS);
	assert_non_null(range->mr);
	range->rkey = range->mr->rkey;
	return 0;
}

static struct range add_range(size_t offset, size_t length, int flags)
{
	struct range range = { offset, length, flags, 0, NULL };

	ON(b, register_range, range);
	return range;
}

static int deregister_range(struct end *end, void *range)
{
	return ibv_dereg_mr(((struct range *)range)->mr);
}

static void map_file(int fd)
{
	file = fd;
	assert_int_equal(ftruncate(file, OFFSET + SIZE), 0);
	place = mmap(NULL, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	contents = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file,
			OFFSET);
	assert_true(place != MAP_FAILED && contents != MAP_FAILED);
}

static void start_with(int fd)
{
	map_file(fd);
	a = open_end();
	b = open_end(.apart = true);
	connect_ends(a, b);
}

static int finish(void **state)
{
	/* That takes its regions with it. */
	if (b->pid)
		kill_end(b);
	munmap(contents, SIZE);
	munmap(place, SIZE);
	close(file);
	return tear_down(state);
}

static void post_to(const struct range *range, enum ibv_wr_opcode opcode,
		    size_t length)
{
	post_work(a, aimed_at(opcode, (struct ibv_sge){ (uintptr_t)place +
								range->offset,
							length, range->rkey }));
}

static void write_to(const struct range *range, size_t length)
{
	static unsigned int seed;

	fill(a, 0, length, ++seed);
	post_to(range, IBV_WR_RDMA_WRITE, length);
	expect_done(a, 1, IBV_WR_RDMA_WRITE, length);
}

static void expect_written(const struct range *range, size_t length)
{
	write_to(range, length);
	assert_memory_equal(contents + range->offset, a->memory, length);
}

/* How often the engine has mapped the file here, beside the test. */
static int count_views(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[500];
	int count = -1;

	while (fgets(line, sizeof(line), maps))
		count += !!strstr(line, NAME);
	fclose(maps);
	return count;
}

static int close_place(struct end *end, void *unused)
{
	return protect_unseen((uintptr_t)place, SIZE, PROT_NONE);
}

/* No system call could reach the peer's own mapping of it. */
static void every_operation_goes_through_the_file(void **state)
{
	struct range range;

	start_with(memfd_create(NAME, MFD_CLOEXEC));
	range = add_range(5000, 60000, MAP_SHARED);
	assert_int_equal(run_on(b, close_place, NULL, 0), 0);
	expect_written(&range, 8);
	expect_written(&range, range.length);
	assert_int_equal(contents[range.offset - 1] |
				 contents[range.offset + range.length],
			 0);

	memset(contents + range.offset, 7, range.length);
	post_to(&range, IBV_WR_RDMA_READ, range.length);
	expect_done(a, 1, IBV_WR_RDMA_READ, range.length);
	assert_memory_equal(a->memory, contents + range.offset, range.length);

	memset(a->memory, 0, 8);
	post_to(&range, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	expect_done(a, 1, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	assert_memory_equal(a->memory, "\7\7\7\7\7\7\7\7", 8);
}

static void a_view_lasts_until_the_last_region_goes(void **state)
{
	struct range small, large, inner;

	start_with(memfd_create(NAME, MFD_CLOEXEC));
	small = add_range(8192, 100, MAP_SHARED);
	expect_written(&small, 100);
	large = add_range(0, SIZE, 0);
	inner = add_range(70000, 100, 0);
	assert_int_equal(ON(b, deregister_range, small), 0);
	assert_int_equal(ON(b, deregister_range, large), 0);
	expect_written(&inner, 100);
	assert_int_equal(count_views(), 1);

	assert_int_equal(ON(b, deregister_range, inner), 0);
	query(a);
	assert_int_equal(count_views(), 0);
}

static int compare_place(struct end *end, void *unused)
{
	return memcmp(place, a->memory, 100);
}

static void other_memory_at_the_same_address_is_not_mistaken(void **state)
{
	struct range stale, fresh;

	start_with(memfd_create(NAME, MFD_CLOEXEC));
	stale = add_range(0, SIZE, MAP_SHARED);
	expect_written(&stale, 100);
	fresh = add_range(0, SIZE, MAP_PRIVATE);
	write_to(&fresh, 100);
	assert_int_equal(run_on(b, compare_place, NULL, 0), 0);
	assert_memory_not_equal(contents, a->memory, 100);
}

static int close_file(struct end *end, void *unused)
{
	return close(file);
}

static int map_place(struct end *end, void *unused)
{
	return mmap(place, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
		    file, OFFSET) != place;
}

static void a_named_file_need_not_be_open_but_must_have_its_pages(void **state)
{
	struct range range;
	char name[64];

	snprintf(name, sizeof(name), "/" NAME "-%d", getpid());
	start_with(shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600));
	assert_int_equal(run_on(b, map_place, NULL, 0), 0);
	assert_int_equal(run_on(b, close_file, NULL, 0), 0);
	range = add_range(0, SIZE, 0);
	expect_written(&range, 100);
	assert_int_equal(count_views(), 0);

	assert_int_equal(posix_fallocate(file, 0, OFFSET + SIZE), 0);
	range = add_range(0, SIZE, 0);
	assert_int_equal(shm_unlink(name), 0);
	expect_written(&range, 100);
	assert_int_equal(count_views(), 1);
}

static int lock_is_free(struct end *end, void *unused)
{
	return !lockf(file, F_TEST, 0);
}

static void locks_on_the_file_are_kept(void **state)
{
	struct range range;

	start_with(memfd_create(NAME, MFD_CLOEXEC));
	assert_int_equal(lockf(file, F_LOCK, 0), 0);
	range = add_range(0, SIZE, MAP_SHARED);
	expect_written(&range, 100);
	assert_false(run_on(b, lock_is_free, NULL, 0));
}

static int cut_by_descriptor(struct end *end, void *unused)
{
	return ftruncate(file, OFFSET);
}

static int cut_by_path(struct end *end, void *unused)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	return truncate(path, OFFSET + 100);
}

static void a_file_that_is_cut_gives_an_error_and_no_signal(void **state)
{
	action_fn *const cuts[] = { cut_by_descriptor, cut_by_path };

	start_with(memfd_create(NAME, MFD_CLOEXEC));
	for (size_t i = 0; i < ARRAY_SIZE(cuts); i++) {
		struct range range;

		assert_int_equal(ftruncate(file, OFFSET + SIZE), 0);
		range = add_range(8192, 60000, MAP_SHARED);
		expect_written(&range, range.length);
		assert_int_equal(count_views(), 1);
		assert_int_equal(run_on(b, cuts[i], NULL, 0), 0);
		post_to(&range, IBV_WR_RDMA_WRITE, range.length);
		expect_send_error(a, 1, IBV_WC_REM_OP_ERR);
		reconnect();
	}
}

static void a_dead_peers_file_is_left_alone(void **state)
{
	struct range range;

	start_with(memfd_create(NAME, MFD_CLOEXEC));
	range = add_range(0, SIZE, MAP_SHARED);
	expect_written(&range, 100);
	kill_end(b);
	memset(contents, 0, 100);
	post_to(&range, IBV_WR_RDMA_WRITE, 100);
	expect_send_error(a, 1, IBV_WC_RETRY_EXC_ERR);
	assert_int_equal(contents[0], 0);
}

/* A child holds the device open until the pipe ends, and so keeps the QP. */
static void *share_and_exec(void *argument)
{
	const int *pipe_ends = argument;
	char byte;

	b = open_end();
	a->peer = b;
	b->rkey = add_range(0, SIZE, MAP_SHARED).rkey;
	bring_up(b, path_to(b, a), IBV_QPS_RTS);
	close(pipe_ends[1]);
	/* One that the C library made would inherit the region. */
	if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
		_exit(read(pipe_ends[0], &byte, 1));
	execl("/bin/true", "true", NULL);
	_exit(1);
}

/* Such a thread takes another id, so the kernel overlooks its mutexes. */
static void an_exec_by_a_second_thread_ends_the_sharing(void **state)
{
	const double deadline = now_ms() + PATIENCE_MS;
	enum ibv_wc_status status;
	int pipe_ends[2];
	pthread_t thread;
	pid_t child;

	map_file(memfd_create(NAME, MFD_CLOEXEC));
	a = open_end();
	assert_int_equal(pipe(pipe_ends), 0);
	child = fork();
	if (!child) {
		pthread_create(&thread, NULL, share_and_exec, pipe_ends);
		_exit(pthread_join(thread, NULL));
	}
	expect_clean_exit(child);
	b = a->peer;
	b->pid = 0;
	bring_up(a, path_to(a, b), IBV_QPS_RTS);

	/* The daemon takes a moment to hear of it. */
	do {
		post_to(&(struct range){ .rkey = b->rkey }, IBV_WR_RDMA_WRITE,
			100);
		status = next_completion(a, a->send_cq).status;
	} while (status == IBV_WC_SUCCESS && now_ms() < deadline);
	close(pipe_ends[0]);
	close(pipe_ends[1]);
	assert_int_equal(status, IBV_WC_RETRY_EXC_ERR);
}

#define SHARE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, finish)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SHARE_TEST(every_operation_goes_through_the_file),
		SHARE_TEST(a_view_lasts_until_the_last_region_goes),
		SHARE_TEST(other_memory_at_the_same_address_is_not_mistaken),
		SHARE_TEST(
			a_named_file_need_not_be_open_but_must_have_its_pages),
		SHARE_TEST(locks_on_the_file_are_kept),
		SHARE_TEST(a_file_that_is_cut_gives_an_error_and_no_signal),
		SHARE_TEST(a_dead_peers_file_is_left_alone),
		SHARE_TEST(an_exec_by_a_second_thread_ends_the_sharing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * What registration finds in a range, and what that costs. The argument names
 * how the library is left to learn of mappings: "query", as from Linux 6.11 on,
 * or else "list" among few mappings and "probe" among many.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "hosting.h"

#define PAGE	   ((size_t)getpagesize())
#define SMALL	   (8 * PAGE)
#define LARGE	   (1024 * PAGE)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define PRIVATE	   (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
#define NOBODY	   65534
#define NAME	   "hosting-registration"

static bool probes;

static char *map(size_t size, int protection, int flags, int fd)
{
	char *memory = mmap(NULL, size, protection, flags, fd, 0);

	assert_ptr_not_equal(memory, MAP_FAILED);
	return memory;
}

static int make_file(size_t size)
{
	const int fd = memfd_create(NAME, MFD_CLOEXEC);

	assert_int_equal(ftruncate(fd, size), 0);
	return fd;
}

/* They lie low, and so come early in the kernel's list. */
static void add_mappings(size_t count)
{
	char *pages = mmap((void *)(1UL << 30), count * PAGE, PROT_NONE,
			   PRIVATE, -1, 0);

	for (size_t i = 0; i < count; i += 2)
		assert_int_equal(mprotect(pages + i * PAGE, PAGE, PROT_READ),
				 0);
}

static int try_region(struct end *end, const void *start, size_t length,
		      int access)
{
	struct ibv_mr *mr = ibv_reg_mr(end->pd, (void *)start, length, access);

	return mr ? ibv_dereg_mr(mr) : errno;
}

#define expect_errors(start, length, to_read, to_write)                     \
	do {                                                                \
		assert_int_equal(try_region(a, start, length, 0), to_read); \
		assert_int_equal(try_region(a, start, length, FULL_ACCESS), \
				 to_write);                                 \
	} while (0)

/* The odd page is the first, one in the middle, and the last. */
static void expect_with_one_page(int protection, int to_read, int to_write)
{
	a = open_end();
	for (size_t size = SMALL; size <= LARGE; size *= LARGE / SMALL)
		for (size_t i = 0; i < 3; i++) {
			const size_t offset = (size / PAGE - 1) * i / 2 * PAGE;
			char *memory = map(size, READ_WRITE, PRIVATE, -1);
			char *odd = memory + offset;

			assert_int_equal(protection < 0 ? munmap(odd, PAGE) :
							  mprotect(odd, PAGE,
								   protection),
					 0);
			expect_errors(memory + 1, size - 2, to_read, to_write);
			if (offset) {
				expect_errors(memory, offset, 0, 0);
				expect_errors(memory, offset + 1, to_read,
					      to_write);
			}
			if (offset + PAGE < size)
				expect_errors(odd + PAGE, size - offset - PAGE,
					      0, 0);
			munmap(memory, size);
		}
}

static void a_hole_is_refused(void **state)
{
	expect_with_one_page(-1, EFAULT, EFAULT);
}

static void an_inaccessible_page_is_refused(void **state)
{
	expect_with_one_page(PROT_NONE, EFAULT, EFAULT);
}

static void a_read_only_page_is_refused_for_writing(void **state)
{
	expect_with_one_page(PROT_READ, 0, EFAULT);
}

static void a_file_ends_with_its_last_page(void **state)
{
	const int kinds[] = { MAP_SHARED, MAP_PRIVATE };

	a = open_end();
	for (size_t size = SMALL; size <= LARGE; size *= LARGE / SMALL)
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			const int fd = make_file(size - PAGE + 1);
			char *memory = map(2 * size, READ_WRITE, PRIVATE, -1);

			assert_ptr_equal(mmap(memory, size + PAGE, READ_WRITE,
					      kinds[i] | MAP_FIXED, fd, 0),
					 memory);
			expect_errors(memory, size, 0, 0);
			expect_errors(memory, size + 1, EFAULT, EFAULT);
			expect_errors(memory, 2 * size, EFAULT, EFAULT);
			munmap(memory, 2 * size);
			close(fd);
		}
}

static void the_programs_own_memory_is_accepted(void **state)
{
	static const char constant[] = "constant";
	static char variable[100000] = "variable";
	char automatic[20000] = "automatic";
	char *locked = map(SMALL, READ_WRITE, PRIVATE | MAP_LOCKED, -1);
	char *heap = strdup("heap");

	a = open_end();
	expect_errors(constant, sizeof(constant), 0, EFAULT);
	expect_errors(variable, sizeof(variable), 0, 0);
	expect_errors(automatic, sizeof(automatic), 0, 0);
	expect_errors(locked, SMALL, 0, 0);
	expect_errors(heap, sizeof("heap"), 0, 0);
	assert_string_equal(variable, "variable");
	assert_string_equal(automatic, "automatic");
	assert_string_equal(heap, "heap");
	munmap(locked, SMALL);
	free(heap);
}

static void a_mapping_does_not_grow_into_the_hole_after_it(void **state)
{
	char *memory = map(2 * SMALL, READ_WRITE, PRIVATE, -1);

	a = open_end();
	assert_int_equal(munmap(memory + SMALL, SMALL), 0);
	expect_errors(memory, SMALL, 0, 0);
	assert_int_equal(msync(memory, SMALL, MS_ASYNC), 0);
	assert_int_equal(msync(memory + SMALL, PAGE, MS_ASYNC), -1);
	munmap(memory, SMALL);
}

/* The number after @field, from the first line that starts with @heading on. */
static size_t read_kib(const char *path, const char *heading, const char *field)
{
	FILE *file = fopen(path, "re");
	char line[500];

	do
		assert_non_null(fgets(line, sizeof(line), file));
	while (strncmp(line, heading, strlen(heading)) != 0);
	while (strncmp(line, field, strlen(field)) != 0)
		assert_non_null(fgets(line, sizeof(line), file));
	fclose(file);
	return strtoul(line + strlen(field), NULL, 10);
}

static size_t page_tables_kib(void)
{
	return read_kib("/proc/self/status", "", "VmPTE:");
}

static void untouched_memory_stays_uncommitted(void **state)
{
	const size_t lengths[] = { SMALL, 8UL << 30 };

	a = open_end();
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		const size_t size = lengths[i], before = page_tables_kib();
		/* The pages around it keep it a mapping of its own. */
		char *memory =
			map(size + 2 * PAGE, PROT_NONE, PRIVATE, -1) + PAGE;
		char heading[20];

		assert_int_equal(mprotect(memory, size, READ_WRITE), 0);
		expect_errors(memory, size, 0, 0);
		snprintf(heading, sizeof(heading), "%lx-", (uintptr_t)memory);
		assert_in_range(read_kib("/proc/self/smaps", heading, "Rss:"),
				0, probes ? PAGE >> 10 : 0);
		assert_in_range(page_tables_kib(), 0, before + 256);
		munmap(memory - PAGE, size + 2 * PAGE);
	}
}

struct target {
	size_t size;
	int fd;
	enum {
		OPEN,
		DUPLICATE,
		UNSEEN,
		SPLIT
	} how;
	bool has_watcher_first, is_undumpable;
	struct ibv_sge region;
};

static void offer(struct end *end, struct target *target, char *start,
		  size_t length)
{
	const struct ibv_mr *mr =
		ibv_reg_mr(end->pd, start, length, FULL_ACCESS);

	assert_non_null(mr);
	/* The last bytes, which lie farthest from the start of the mapping. */
	target->region = (struct ibv_sge){ (uintptr_t)start + length - 10000,
					   10000, mr->rkey };
}

static void write_to(struct target *target, action_fn *prepare)
{
	a = open_end();
	b = open_end(.apart = true);
	connect_ends(a, b);
	ON(b, prepare, *target);
	fill(a, 0, target->region.length, 1);
	post_work(a, aimed_at(IBV_WR_RDMA_WRITE, target->region));
	expect_done(a, 1, IBV_WR_RDMA_WRITE, target->region.length);
	kill_end(b);
}

/* The mapping is the second half of the file, and the region most of that. */
static int offer_file(struct end *end, void *argument)
{
	struct target *target = argument;
	const size_t size = target->size;
	char *memory = target->how == UNSEEN ?
			       (char *)syscall(SYS_mmap, 0UL, size, READ_WRITE,
					       MAP_SHARED, target->fd, size) :
			       mmap(NULL, size, READ_WRITE, MAP_SHARED,
				    target->fd, size);

	if (target->how == DUPLICATE) {
		assert_int_not_equal(dup(target->fd), -1);
		close(target->fd);
	}
	if (target->how == SPLIT)
		assert_int_equal(
			madvise(memory + 3 * PAGE, PAGE, MADV_DONTDUMP), 0);
	offer(end, target, memory + PAGE + 1, size - PAGE - 1);
	return 0;
}

static bool has_mapped(int fd)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[500], inode[30];
	struct stat status;
	bool found = false;

	assert_int_equal(fstat(fd, &status), 0);
	snprintf(inode, sizeof(inode), " %ju ", (uintmax_t)status.st_ino);
	while (fgets(line, sizeof(line), maps))
		found |= strstr(line, inode) && strstr(line, NAME);
	fclose(maps);
	return found;
}

static void the_peer_maps_the_right_part_of_a_file(void **state)
{
	for (int how = OPEN; how <= SPLIT; how++) {
		struct target target = { SMALL, make_file(2 * SMALL),
					 .how = how };
		char bytes[10000];

		write_to(&target, offer_file);
		assert_true(has_mapped(target.fd));
		assert_int_equal(pread(target.fd, bytes, sizeof(bytes),
				       2 * SMALL - sizeof(bytes)),
				 sizeof(bytes));
		assert_memory_equal(bytes, a->memory, sizeof(bytes));
		close(target.fd);
	}
}

/* A system call that finds a watched page missing fails, and does not wait. */
static int make_watcher(__u64 features)
{
	const int fd =
		(int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY | O_NONBLOCK);
	struct uffdio_api api = { .api = UFFD_API, .features = features };

	assert_int_equal(ioctl(fd, UFFDIO_API, &api), 0);
	return fd;
}

static int offer_watched(struct end *end, void *argument)
{
	struct target *target = argument;
	char *memory = map(target->size, READ_WRITE, PRIVATE, -1);
	struct uffdio_register watch = { { (uintptr_t)memory, target->size },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };
	const int early = target->has_watcher_first ? make_watcher(0) : -1;

	offer(end, target, memory, target->size);
	assert_int_equal(ioctl(early < 0 ? make_watcher(0) : early,
			       UFFDIO_REGISTER, &watch),
			 0);
	return 0;
}

static void a_watcher_finds_no_page_missing(void **state)
{
	write_to(&(struct target){ .size = SMALL }, offer_watched);
	write_to(&(struct target){ .size = LARGE }, offer_watched);
	write_to(&(struct target){ .size = LARGE, .has_watcher_first = true },
		 offer_watched);
}

static struct pollfd watcher = { .events = POLLIN };
static atomic_bool is_unmapped;

static void *read_events(void *unused)
{
	struct uffd_msg event;

	while (!is_unmapped)
		if (read(watcher.fd, &event, sizeof(event)) < 0)
			sched_yield();
	return NULL;
}

static void *start_reader_late(void *unused)
{
	pthread_t reader;

	assert_int_equal(poll(&watcher, 1, -1), 1);
	assert_int_equal(pthread_create(&reader, NULL, read_events, NULL), 0);
	assert_int_equal(pthread_join(reader, NULL), 0);
	return NULL;
}

/* libfabric does not wait for its reader to start. */
static void an_unmapping_may_wait_for_a_thread_to_start(void **state)
{
	char *memory = map(SMALL, READ_WRITE, PRIVATE, -1);
	struct uffdio_register watch = { { (uintptr_t)memory, SMALL },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };
	pthread_t starter;

	a = open_end();
	a->other_mr = ibv_reg_mr(a->pd, memory, SMALL, FULL_ACCESS);
	assert_non_null(a->other_mr);
	watcher.fd = make_watcher(UFFD_FEATURE_EVENT_REMAP |
				  UFFD_FEATURE_EVENT_UNMAP);
	assert_int_equal(ioctl(watcher.fd, UFFDIO_REGISTER, &watch), 0);
	assert_int_equal(
		pthread_create(&starter, NULL, start_reader_late, NULL), 0);
	assert_int_equal(munmap(memory, SMALL), 0);
	is_unmapped = true;
	assert_int_equal(pthread_join(starter, NULL) | close(watcher.fd), 0);
}

static void *give_back(void *argument)
{
	return argument;
}

/* Linux puts a new mapping into the highest hole, which such a one is. */
static void a_starting_thread_keeps_nothing_in_the_programs_hole(void **state)
{
	pthread_t thread;
	void *result;

	/* The later threads get this one's stack. */
	assert_int_equal(pthread_create(&thread, NULL, give_back, NULL), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	for (int round = 0; round < 100; round++) {
		char *hole = map(PAGE, READ_WRITE, PRIVATE, -1);

		assert_int_equal(munmap(hole, PAGE), 0);
		assert_int_equal(pthread_create(&thread, NULL, give_back, hole),
				 0);
		assert_ptr_equal(mmap(hole, PAGE, READ_WRITE,
				      PRIVATE | MAP_FIXED_NOREPLACE, -1, 0),
				 hole);
		assert_int_equal(pthread_join(thread, &result), 0);
		assert_ptr_equal(result, hole);
	}
}

/* Its last page is still the file's. */
static int offer_and_discard(struct end *end, void *argument)
{
	struct target *target = argument;
	char *memory = map(SMALL, READ_WRITE, MAP_PRIVATE, target->fd);
	const struct ibv_mr *mr;

	memset(memory, 1, PAGE);
	if (target->is_undumpable) {
		/* Root could open its pagemap all the same. */
		setfsuid(NOBODY);
		assert_int_equal(prctl(PR_SET_DUMPABLE, 0), 0);
	} else {
		assert_int_equal(mprotect(memory, SMALL, PROT_READ), 0);
	}
	mr = ibv_reg_mr(end->pd, memory, SMALL, IBV_ACCESS_REMOTE_READ);
	assert_non_null(mr);
	assert_int_equal(madvise(memory, SMALL, MADV_DONTNEED), 0);
	target->region = (struct ibv_sge){ (uintptr_t)memory, 1, mr->rkey };
	return 0;
}

static void private_pages_are_known_to_be_so(void **state)
{
	for (int i = 0; i < 2; i++) {
		struct target target = { .fd = make_file(SMALL),
					 .is_undumpable = i };

		a = open_end();
		b = open_end(.apart = true);
		connect_ends(a, b);
		ON(b, offer_and_discard, target);
		post_work(a, aimed_at(IBV_WR_RDMA_READ, target.region));
		expect_done(a, 1, IBV_WR_RDMA_READ, 1);
		assert_int_equal(a->memory[0], 1);
		kill_end(b);
		close(target.fd);
	}
}

static void expect_definition(void *handle, const char *library)
{
	Dl_info found;

	assert_true(dladdr(dlsym(handle, "munmap"), &found));
	assert_non_null(strstr(found.dli_fname, library));
}

static void a_cache_finds_the_c_librarys_code_to_patch(void **state)
{
	expect_definition(RTLD_DEFAULT, "/libc.so");
	expect_definition(RTLD_NEXT, "/libmfhca-preload.so");
}

/* Stops for its tracer, and then registers each kind for the first time. */
static void register_each_kind(size_t mappings, int descriptors)
{
	struct end *end = open_end();
	char *memory[4];
	int closed;

	if (mappings)
		add_mappings(mappings);
	while (descriptors--)
		assert_int_not_equal(dup(STDERR_FILENO), -1);
	memory[0] = map(SMALL, READ_WRITE, PRIVATE, -1);
	memory[1] = map(SMALL, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
	memory[2] = map(SMALL, READ_WRITE, MAP_SHARED, make_file(SMALL));
	closed = make_file(SMALL);
	memory[3] = map(SMALL, READ_WRITE, MAP_SHARED, closed);
	close(closed);

	assert_int_equal(ptrace(PTRACE_TRACEME, 0, NULL, NULL), 0);
	raise(SIGSTOP);
	for (size_t i = 0; i < ARRAY_SIZE(memory); i++)
		if (try_region(end, memory[i], SMALL, FULL_ACCESS))
			_exit(1);
	_exit(0);
}

static unsigned int count_system_calls(size_t mappings, int descriptors)
{
	const pid_t child = fork();
	unsigned int stops = 0;
	int status;

	if (!child)
		register_each_kind(mappings, descriptors);
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		ptrace(PTRACE_SYSCALL, child, NULL, NULL);
		stops++;
	}
	assert_int_equal(status, 0);
	/* A call stops on its way in, and on its way out. */
	return stops / 2;
}

/* Reading all the mappings takes 2,000 calls, and one search of these 900. */
static void cost_does_not_grow_with_mappings_or_descriptors(void **state)
{
	const unsigned int among_few = count_system_calls(0, 0);

	assert_in_range(among_few, 8, 400);
	assert_in_range(count_system_calls(10000, 0), 8, among_few + 100);
	assert_in_range(count_system_calls(0, 900), 8, among_few + 100);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_hole_is_refused),
		TEST(an_inaccessible_page_is_refused),
		TEST(a_read_only_page_is_refused_for_writing),
		TEST(a_file_ends_with_its_last_page),
		TEST(the_programs_own_memory_is_accepted),
		TEST(a_mapping_does_not_grow_into_the_hole_after_it),
		TEST(untouched_memory_stays_uncommitted),
		TEST(the_peer_maps_the_right_part_of_a_file),
		TEST(a_watcher_finds_no_page_missing),
		TEST(an_unmapping_may_wait_for_a_thread_to_start),
		TEST(a_starting_thread_keeps_nothing_in_the_programs_hole),
		TEST(private_pages_are_known_to_be_so),
		TEST(a_cache_finds_the_c_librarys_code_to_patch),
		TEST(cost_does_not_grow_with_mappings_or_descriptors),
	};

	assert_int_equal(argc, 2);
	probes = !strcmp(argv[1], "probe");
	if (probes)
		add_mappings(200);
	if (strcmp(argv[1], "query") != 0)
		refuse_mapping_queries();
	return cmocka_run_group_tests_name(argv[1], tests, NULL, NULL);
}

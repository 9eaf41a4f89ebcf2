// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* /sys and /dev, by each road that programs take to them. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "hosting.h"

#define ADAPTER	 "/sys/class/infiniband/mfhca1"
#define FUNCTION "/sys/devices/pci6d66:00/6d66:00:02.0"

static const char *text_at(int at, const char *path)
{
	static char text[200];
	int fd = openat(at, path, O_RDONLY);
	ssize_t size = read(fd, text, sizeof(text));

	if (size <= 0 || text[size - 1] != '\n')
		fail_msg("%s has no line", path);
	text[size - 1] = '\0';
	close(fd);
	return text;
}

static const char *text_of(const char *path)
{
	return text_at(AT_FDCWD, path);
}

static void links_resolve_as_in_sysfs(void **state)
{
	static const char *const roads[] = {
		ADAPTER "/device",
		ADAPTER "/../..",
		"/sys/class/infiniband_verbs/uverbs1/device",
		"/sys/bus/pci/devices/6d66:00:02.0",
	};
	char path[PATH_MAX];

	assert_string_equal(realpath(ADAPTER, path),
			    FUNCTION "/infiniband/mfhca1");
	for (size_t i = 0; i < ARRAY_SIZE(roads); i++)
		assert_string_equal(realpath(roads[i], path), FUNCTION);
	assert_string_equal(text_of(FUNCTION "/vendor"), "0x15b3");
	assert_string_equal(text_of(FUNCTION "/infiniband_verbs/uverbs1/ibdev"),
			    "mfhca1");
}

static void files_agree_with_the_verbs(void **state)
{
	struct ibv_device_attr device;

	a = open_end(.device = 1, .port = 2);
	device = device_of(a).orig_attr;
	assert_int_equal(strtol(text_of(ADAPTER "/device/device"), NULL, 0),
			 device.vendor_part_id);
	assert_string_equal(text_of(ADAPTER "/fw_ver"), device.fw_ver);
	assert_int_equal(strtol(text_of(ADAPTER "/ports/2/lid"), NULL, 0),
			 a->lid);
	assert_int_equal(
		strtol(text_of(ADAPTER "/device/local_cpulist") + strlen("0-"),
		       NULL, 10),
		sysconf(_SC_NPROCESSORS_CONF) - 1);
}

static void a_path_may_be_relative_or_untidy(void **state)
{
	int class = open("/sys/class", O_PATH), here = open(".", O_PATH);

	assert_string_equal(
		text_of("//sys/./class//infiniband/mfhca1/node_type"), "1: CA");
	assert_string_equal(text_at(class, "infiniband/mfhca1/node_type"),
			    "1: CA");
	assert_int_equal(chdir("/"), 0);
	assert_string_equal(text_of("./sys/class/misc/rdma_cm/abi_version"),
			    "4");
	assert_int_equal(chdir(ADAPTER), 0);
	assert_string_equal(text_of("ports/1/state"), "4: ACTIVE");
	assert_int_equal(fchdir(here), 0);
	close(class);
	close(here);
}

static void a_file_that_only_has_such_a_name_is_left_alone(void **state)
{
	char directory[] = "/tmp/infiniband-XXXXXX", path[PATH_MAX];
	int at = open(mkdtemp(directory), O_PATH);
	int fd = openat(at, "uverbs0", O_CREAT | O_WRONLY, 0600);

	assert_int_equal(write(fd, "mine\n", 5), 5);
	snprintf(path, sizeof(path), "%s/uverbs0", directory);
	assert_string_equal(text_of(path), "mine");
	assert_int_equal(unlink(path) | rmdir(directory), 0);
	close(fd);
	close(at);
}

static int is_second_node(const char *path, const struct stat *status, int type,
			  struct FTW *walk)
{
	return !strcmp(path + walk->base, "uverbs1");
}

static void the_librarys_own_walkers_get_there(void **state)
{
	struct dirent **names;
	glob_t found;
	int count;

	assert_int_equal(glob("/sys/class/infiniband/*/ports/?/lid", 0, NULL,
			      &found),
			 0);
	assert_int_equal(found.gl_pathc, 4);
	assert_string_equal(found.gl_pathv[3], ADAPTER "/ports/2/lid");
	globfree(&found);

	assert_int_equal(nftw("/dev/infiniband", is_second_node, 4, FTW_PHYS),
			 1);

	count = scandir("/sys/class/infiniband", &names, NULL, alphasort);
	assert_int_equal(count, 4);
	assert_string_equal(names[3]->d_name, "mfhca1");
	while (count)
		free(names[--count]);
	free(names);
}

static void expect_node(const struct stat *status, const char *number)
{
	char text[32];

	assert_true(S_ISCHR(status->st_mode));
	snprintf(text, sizeof(text), "%u:%u", major(status->st_rdev),
		 minor(status->st_rdev));
	assert_string_equal(text, text_of(number));
}

static void check_node(const char *name, const char *number)
{
	int nodes = open("/dev/infiniband", O_RDONLY | O_DIRECTORY);
	int fd = openat(nodes, name, O_RDWR);
	struct statx extended;
	struct stat status;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/dev/infiniband/%s", name);
	assert_int_equal(access(path, R_OK | W_OK), 0);
	assert_int_equal(stat(path, &status), 0);
	expect_node(&status, number);
	assert_int_equal(lstat(path, &status), 0);
	expect_node(&status, number);
	assert_int_equal(fstatat(fd, "", &status, AT_EMPTY_PATH), 0);
	expect_node(&status, number);
	assert_int_equal(statx(fd, "", AT_EMPTY_PATH, STATX_TYPE, &extended),
			 0);
	assert_true(S_ISCHR(extended.stx_mode));
	assert_int_equal(extended.stx_rdev_minor, minor(status.st_rdev));

	/* Too short for a command. */
	assert_int_equal(write(fd, "", 1), -1);
	assert_int_equal(errno, EINVAL);
	close(fd);
	close(nodes);
}

static void nodes_have_the_numbers_that_sysfs_gives(void **state)
{
	check_node("uverbs1", "/sys/class/infiniband_verbs/uverbs1/dev");
	check_node("rdma_cm", "/sys/class/misc/rdma_cm/dev");
	check_node("umad1", "/sys/class/infiniband_mad/umad1/dev");
	check_node("issm1", "/sys/class/infiniband_mad/issm1/dev");
	assert_int_equal(open("/dev/infiniband/uverbs2", O_RDWR), -1);
	assert_int_equal(errno, ENOENT);
}

static void expect_device_stream(FILE *stream, int descriptor_flags)
{
	assert_non_null(stream);
	assert_int_equal(fcntl(fileno(stream), F_GETFD), descriptor_flags);
	assert_int_equal(write(fileno(stream), "", 1), -1);
	assert_int_equal(errno, EINVAL);
	fputs("no command", stream);
	assert_int_equal(fclose(stream), EOF);
	check_node("uverbs1", "/sys/class/infiniband_verbs/uverbs1/dev");
}

static void a_stream_gets_the_device_and_spoils_no_node(void **state)
{
	const char *node = "/dev/infiniband/uverbs1";

	expect_device_stream(fopen(node, "w"), 0);
	expect_device_stream(fopen(node, "r+e"), FD_CLOEXEC);
	expect_device_stream(freopen(node, "a", tmpfile()), 0);
}

/* Linux before 6.15 changes a pipe's times whenever it is used. */
static void an_open_device_is_not_known_by_its_times(void **state)
{
	int fd = open("/dev/infiniband/rdma_cm", O_RDWR);
	struct stat status;

	assert_int_equal(futimens(fd, NULL), 0);
	assert_int_equal(fstat(fd, &status), 0);
	expect_node(&status, "/sys/class/misc/rdma_cm/dev");
	close(fd);
}

/* Nothing here has called this hook before. */
static void a_hook_keeps_the_loaders_last_error(void **state)
{
	assert_null(dlopen("/nonexistent.so", RTLD_NOW));
	assert_int_equal(eaccess("/nonexistent.so", R_OK), -1);
	assert_non_null(dlerror());
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(links_resolve_as_in_sysfs),
		TEST(files_agree_with_the_verbs),
		cmocka_unit_test(a_path_may_be_relative_or_untidy),
		cmocka_unit_test(
			a_file_that_only_has_such_a_name_is_left_alone),
		cmocka_unit_test(the_librarys_own_walkers_get_there),
		cmocka_unit_test(nodes_have_the_numbers_that_sysfs_gives),
		cmocka_unit_test(a_stream_gets_the_device_and_spoils_no_node),
		cmocka_unit_test(an_open_device_is_not_known_by_its_times),
		cmocka_unit_test(a_hook_keeps_the_loaders_last_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

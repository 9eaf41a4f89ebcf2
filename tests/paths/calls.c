// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The less common calls that take a path, and those that would write. */
#include <linux/magic.h>
#include <spawn.h>
#include <sys/inotify.h>
#include <sys/ipc.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "paths.h"

#define MISSING "/sys/class/infiniband/none"

#define assert_fails(call, error)               \
	do {                                    \
		assert_int_equal(call, -1);     \
		assert_int_equal(errno, error); \
	} while (0)

ssize_t __readlinkat_chk(int at, const char *path, char *target, size_t size,
			 size_t room);

static void inquiries_find_the_file(void **state)
{
	struct file_handle no_room = {};
	struct statvfs system;
	char target[PATH_MAX] = "";
	int mount;

	assert_int_equal(statvfs(ADAPTER, &system), 0);
	assert_fails(statvfs(MISSING, &system), ENOENT);
	assert_true(pathconf(ADAPTER, _PC_NAME_MAX) > 0);
	assert_int_not_equal(ftok(ADAPTER, 1), -1);
	assert_true(__readlinkat_chk(AT_FDCWD, ADAPTER "/device", target,
				     sizeof(target) - 1, sizeof(target)) > 0);
	assert_string_equal(target, "../../../6d66:00:02.0");
	assert_int_equal(
		name_to_handle_at(AT_FDCWD, ADAPTER, &no_room, &mount, 0), -1);
	assert_true(errno == EOVERFLOW || errno == EOPNOTSUPP);
}

static void the_tree_is_in_sysfs(void **state)
{
	int fd = open(FUNCTION, O_PATH),
	    nodes = open("/dev/infiniband", O_PATH);
	struct statfs system;

	assert_int_equal(statfs(ADAPTER, &system), 0);
	assert_int_equal(system.f_type, SYSFS_MAGIC);
	assert_int_equal(fstatfs(fd, &system), 0);
	assert_int_equal(system.f_type, SYSFS_MAGIC);
	assert_int_equal(fstatfs(nodes, &system), 0);
	assert_int_not_equal(system.f_type, SYSFS_MAGIC);
	close(nodes);
	close(fd);
}

static void a_watch_hears_of_a_reader(void **state)
{
	int watcher = inotify_init1(IN_NONBLOCK);
	int watch = inotify_add_watch(watcher, ADAPTER "/fw_ver", IN_OPEN);
	struct inotify_event event;

	close(open(FUNCTION "/infiniband/mfhca1/fw_ver", O_RDONLY));
	assert_int_equal(read(watcher, &event, sizeof(event)), sizeof(event));
	assert_int_equal(event.wd, watch);
	close(watcher);
}

static void the_working_directory_has_its_name_in_sysfs(void **state)
{
	int here = open(".", O_PATH);
	char path[PATH_MAX], *name;

	assert_int_equal(chdir(ADAPTER "/device"), 0);
	assert_string_equal(getcwd(path, sizeof(path)), FUNCTION);
	assert_string_equal(name = get_current_dir_name(), FUNCTION);
	assert_string_equal(realpath("vendor", path), FUNCTION "/vendor");
	assert_int_equal(chdir("../../system"), 0);
	assert_int_equal(access("cpu", F_OK), 0);
	assert_int_equal(fchdir(here), 0);
	free(name);
	close(here);
}

static void a_spawned_child_starts_there(void **state)
{
	char *argv[] = { "cmp", "-s", "-", "subsystem_vendor", NULL };
	posix_spawn_file_actions_t actions;
	int status;
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO,
					 FUNCTION "/vendor", O_RDONLY, 0);
	posix_spawn_file_actions_addchdir_np(&actions, FUNCTION);
	assert_int_equal(posix_spawnp(&child, argv[0], &actions, NULL, argv,
				      environ),
			 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	posix_spawn_file_actions_destroy(&actions);
}

static void nobody_may_write_to_sysfs(void **state)
{
	const char *file = ADAPTER "/node_guid";
	struct stat status;

	assert_fails(open(file, O_WRONLY), EACCES);
	assert_fails(open(file, O_RDONLY | O_TRUNC), EACCES);
	assert_fails(open(file, O_WRONLY | O_CREAT | O_EXCL, 0600), EEXIST);
	assert_fails(open(ADAPTER, O_RDWR), EISDIR);
	assert_fails(open(MISSING, O_WRONLY), ENOENT);
	assert_fails(creat(MISSING, 0600), EACCES);
	assert_fails(creat(file, 0600), EACCES);
	assert_fails(fopen(file, "w") ? 0 : -1, EACCES);
	assert_fails(fopen(file, "r+") ? 0 : -1, EACCES);
	assert_int_equal(stat(file, &status), 0);
	assert_true(status.st_size > 0);
	assert_fails(stat(MISSING, &status), ENOENT);
}

static void creat_opens_a_device(void **state)
{
	int fd = creat("/dev/infiniband/uverbs0", 0600);

	/* Too short for a command. */
	assert_fails(write(fd, "", 1), EINVAL);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(inquiries_find_the_file),
		cmocka_unit_test(the_tree_is_in_sysfs),
		cmocka_unit_test(a_watch_hears_of_a_reader),
		cmocka_unit_test(the_working_directory_has_its_name_in_sysfs),
		cmocka_unit_test(a_spawned_child_starts_there),
		cmocka_unit_test(nobody_may_write_to_sysfs),
		cmocka_unit_test(creat_opens_a_device),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

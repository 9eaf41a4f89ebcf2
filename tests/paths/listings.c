// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Our entries in the listings of the machine's directories. */
#include <dirent.h>
#include <glob.h>
#include <sys/syscall.h>

#include "paths.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static const struct {
	const char *parent, *name;
	unsigned char type;
} entries[] = {
	{ "/dev", "infiniband", DT_DIR },
	{ "/sys/bus/pci/devices", "6d66:00:01.0", DT_LNK },
	{ "/sys/bus/pci/devices", "6d66:00:02.0", DT_LNK },
	{ "/sys/bus/pci/drivers", "ib_mfhca", DT_DIR },
	{ "/sys/class", "infiniband", DT_DIR },
	{ "/sys/class/", "infiniband_verbs", DT_DIR },
	{ "/sys/class", "misc", DT_DIR },
	{ "/sys/class/misc", "rdma_cm", DT_LNK },
	{ "/sys/class/pci_bus", "6d66:00", DT_LNK },
	{ "/sys/dev/char", "231:193", DT_LNK },
	{ "/sys/class/../devices/.", "pci6d66:00", DT_DIR },
	{ "/sys/devices/virtual/misc", "rdma_cm", DT_DIR },
};

static int count_in(DIR *stream, const char *name)
{
	const struct dirent *entry;
	int count = 0;

	assert_non_null(stream);
	errno = EDOM;
	while ((entry = readdir(stream)))
		count += !name || !strcmp(entry->d_name, name);
	assert_int_equal(errno, EDOM);
	return count;
}

static void each_entry_shows_once_and_can_be_reached(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		DIR *by_name = opendir(entries[i].parent);
		DIR *by_fd = fdopendir(open(entries[i].parent, O_RDONLY));
		const struct dirent64 *entry;
		struct stat status;

		assert_int_equal(count_in(by_name, entries[i].name), 1);
		do
			assert_non_null(entry = readdir64(by_fd));
		while (strcmp(entry->d_name, entries[i].name) != 0);
		assert_int_equal(entry->d_type, entries[i].type);
		assert_int_equal(fstatat(dirfd(by_fd), entry->d_name, &status,
					 AT_SYMLINK_NOFOLLOW),
				 0);
		assert_int_equal(IFTODT(status.st_mode), entries[i].type);
		closedir(by_name);
		closedir(by_fd);
	}
}

static void the_machines_entries_stay(void **state)
{
	static char buffer[1 << 16];
	DIR *stream = opendir("/sys/devices");
	long size =
		syscall(SYS_getdents64, dirfd(stream), buffer, sizeof(buffer));
	int count = 0;

	for (long at = 0; at < size; count++) {
		const struct dirent64 *entry = (void *)(buffer + at);

		rewinddir(stream);
		assert_int_equal(count_in(stream, entry->d_name), 1);
		at += entry->d_reclen;
	}
	rewinddir(stream);
	assert_int_equal(count_in(stream, NULL), count + 1);
	closedir(stream);
}

static void a_stream_returns_to_any_position(void **state)
{
	DIR *stream = opendir("/sys/class");
	static char names[1000][NAME_MAX + 1];
	const struct dirent *entry;
	long positions[1000];
	int count = 0;

	for (;; count++) {
		positions[count] = telldir(stream);
		entry = readdir(stream);
		if (!entry)
			break;
		snprintf(names[count], sizeof(*names), "%s", entry->d_name);
	}
	assert_null(readdir(stream));
	for (int i = count - 1; i >= 0; i--) {
		seekdir(stream, positions[i]);
		assert_string_equal(readdir(stream)->d_name, names[i]);
	}
	seekdir(stream, positions[count]);
	assert_null(readdir(stream));

	rewinddir(stream);
	for (int i = 0; i <= count; i++) {
		struct dirent copy, *result;

		assert_int_equal(readdir_r(stream, &copy, &result), 0);
		assert_ptr_equal(result, i < count ? &copy : NULL);
		if (result)
			assert_string_equal(copy.d_name, names[i]);
	}
	closedir(stream);
}

static int is_infiniband(const struct dirent *entry)
{
	return !!strstr(entry->d_name, "infiniband");
}

static int backwards(const struct dirent **a, const struct dirent **b)
{
	return alphasort(b, a);
}

static void expect_classes(int count, struct dirent ***list)
{
	assert_int_equal(count, 3);
	assert_string_equal((*list)[0]->d_name, "infiniband_verbs");
	assert_string_equal((*list)[1]->d_name, "infiniband_mad");
	assert_string_equal((*list)[2]->d_name, "infiniband");
	while (count)
		free((*list)[--count]);
	free(*list);
}

static void scandir_filters_and_sorts_them(void **state)
{
	int sys = open("/sys", O_PATH);
	struct dirent **list;

	expect_classes(scandir("/sys/class", &list, is_infiniband, backwards),
		       &list);
	expect_classes(scandirat(sys, "class/", &list, is_infiniband,
				 backwards),
		       &list);
	expect_classes(scandir(FUNCTION, &list, is_infiniband, backwards),
		       &list);
	assert_int_equal(scandir("/sys/class/none", &list, NULL, NULL), -1);
	assert_int_equal(errno, ENOENT);
	close(sys);
}

static void glob_finds_them_without_their_names(void **state)
{
	glob_t found;

	assert_int_equal(glob("/sys/class/*/mfh*1", 0, NULL, &found), 0);
	assert_int_equal(glob("/sys/dev*/*/*/*/mfh*1", GLOB_APPEND | GLOB_MARK,
			      NULL, &found),
			 0);
	assert_int_equal(found.gl_pathc, 2);
	assert_string_equal(found.gl_pathv[0], ADAPTER);
	assert_string_equal(found.gl_pathv[1], FUNCTION "/infiniband/mfhca1/");
	assert_false(found.gl_flags & GLOB_ALTDIRFUNC);
	globfree(&found);
}

static void expect_same_file(int at, const char *path, const char *other)
{
	struct stat first, second;

	assert_int_equal(fstatat(at, path, &first, 0), 0);
	assert_int_equal(stat(other, &second), 0);
	assert_int_equal(first.st_dev, second.st_dev);
	assert_int_equal(first.st_ino, second.st_ino);
}

static void dots_lead_in_and_out(void **state)
{
	int bus = open("/sys/devices/pci6d66:00", O_RDONLY);
	struct stat status;

	expect_same_file(bus, "..", "/sys/devices");
	expect_same_file(bus, "../../..", "/");
	expect_same_file(AT_FDCWD, ADAPTER "/../../../../system",
			 "/sys/devices/system");
	expect_same_file(
		AT_FDCWD,
		"/sys/class/misc/../../devices/pci6d66:00/6d66:00:02.0",
		FUNCTION);
	assert_int_equal(stat(FUNCTION "/none/..", &status), -1);
	assert_int_equal(errno, ENOENT);
	assert_int_equal(stat(FUNCTION "/vendor/", &status), -1);
	assert_int_equal(errno, ENOTDIR);
	close(bus);
}

static void a_link_may_lead_to_a_parent(void **state)
{
	expect_same_file(AT_FDCWD, "/proc/self/root" ADAPTER, ADAPTER);
	expect_same_file(AT_FDCWD, "/proc/self/root/dev/infiniband/uverbs0",
			 "/dev/infiniband/uverbs0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_entry_shows_once_and_can_be_reached),
		cmocka_unit_test(the_machines_entries_stay),
		cmocka_unit_test(a_stream_returns_to_any_position),
		cmocka_unit_test(scandir_filters_and_sorts_them),
		cmocka_unit_test(glob_finds_them_without_their_names),
		cmocka_unit_test(dots_lead_in_and_out),
		cmocka_unit_test(a_link_may_lead_to_a_parent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

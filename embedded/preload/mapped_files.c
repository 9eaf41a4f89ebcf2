// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Finds the file behind a shared mapping. Only root can get at a file through
 * its mapping, so one that has no name must be among the process's descriptors.
 * Lest each registration search them all, mmap() leaves a hint.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "maps.h"
#include "preload.h"

#define DESCRIPTORS "/proc/thread-self/fd"
#define HINTS	    16384
/* A duplicate gets the lowest free number, which is seldom far away. */
#define NEIGHBOURS 32

/* A hint is checked before use, so files may share a slot or even a key. */
struct hint {
	__u32 key;
	int fd; /* -1 if the file was not open */
} __attribute__((aligned(8)));

static _Atomic struct hint hints[HINTS];

/* Never zero, as an empty slot's is. */
static __u32 key_of(dev_t device, ino_t inode)
{
	return (inode + device * 0x9e3779b1U) | 1U << 31;
}

static void leave_hint(__u32 key, int fd)
{
	hints[key % HINTS] = (struct hint){ key, fd };
}

static bool is_file(int fd, dev_t device, ino_t inode)
{
	struct stat64 status;

	return !REAL(fstat64)(fd, &status) && status.st_dev == device &&
	       status.st_ino == inode;
}

void note_mapped_file(int fd, int flags)
{
	const int saved_errno = errno;
	struct stat64 status;

	if ((flags & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED &&
	    !REAL(fstat64)(fd, &status)) {
		const __u32 key = key_of(status.st_dev, status.st_ino);
		const struct hint old = hints[key % HINTS];

		/* A second opening tends to be closed before the first. */
		if (old.key != key ||
		    !is_file(old.fd, status.st_dev, status.st_ino))
			leave_hint(key, fd);
	}
	errno = saved_errno;
}

/* Closing any other kind of descriptor would drop the program's locks. */
static int open_if_mapped(const char *path, const struct mapping *mapping)
{
	const int fd = open(path, O_PATH | O_CLOEXEC);

	if (fd < 0 || is_file(fd, mapping->device, mapping->inode))
		return fd;
	close(fd);
	return -1;
}

/* By name first, which is cheap and asks nothing of a file system. */
static int try_descriptor(int number, const struct mapping *mapping)
{
	char link[sizeof(DESCRIPTORS) + 12], target[PATH_MAX];
	ssize_t length;
	int fd;

	snprintf(link, sizeof(link), DESCRIPTORS "/%d", number);
	length = REAL(readlink)(link, target, sizeof(target));
	if (length <= 0 || strncmp(target, mapping->path, length) != 0)
		return -1;
	fd = open_if_mapped(link, mapping);
	if (fd >= 0)
		leave_hint(key_of(mapping->device, mapping->inode), number);
	return fd;
}

/* The program may have kept only a duplicate, as Python's mmap does. */
static int search_near(int number, const struct mapping *mapping)
{
	int fd = try_descriptor(number, mapping);

	for (int distance = 1; fd < 0 && distance <= NEIGHBOURS; distance++) {
		fd = try_descriptor(number + distance, mapping);
		if (fd < 0 && distance <= number)
			fd = try_descriptor(number - distance, mapping);
	}
	return fd;
}

static int search_all(const struct mapping *mapping)
{
	DIR *descriptors = opendir(DESCRIPTORS);
	const struct dirent *entry;
	int fd = -1;

	if (!descriptors)
		return -1;
	while (fd < 0 && (entry = readdir(descriptors)))
		fd = try_descriptor((int)strtol(entry->d_name, NULL, 10),
				    mapping);
	closedir(descriptors);
	return fd;
}

/* Anonymous and System V memory have a file that no descriptor leads to. */
static bool is_kernels_own(const char *path)
{
	return path[0] != '/' || !strcmp(path, "/dev/zero (deleted)") ||
	       !strncmp(path, "/SYSV", strlen("/SYSV"));
}

int open_mapped_file(const struct mapping *mapping)
{
	const __u32 key = key_of(mapping->device, mapping->inode);
	const struct hint hint = hints[key % HINTS];
	int fd;

	if (is_kernels_own(mapping->path))
		return -1;
	fd = open_if_mapped(mapping->path, mapping);
	if (fd >= 0 || (hint.key == key && hint.fd < 0))
		return fd;
	fd = hint.key == key ? search_near(hint.fd, mapping) :
			       search_all(mapping);
	if (fd < 0)
		leave_hint(key, -1);
	return fd;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Checks a range for registration, without touching a page of it. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "preload.h"

struct mapping {
	unsigned long from, to;
	unsigned int protection;
	bool shared;
	__u64 offset;
	dev_t device;
	ino_t inode;
	const char *path;
};

/* What follows "from-to" in a line: " rw-s offset major:minor inode  path". */
static void parse_rest(struct mapping *mapping, char *rest)
{
	unsigned int major;

	mapping->protection = (rest[1] == 'r' ? PROT_READ : 0) |
			      (rest[2] == 'w' ? PROT_WRITE : 0);
	mapping->shared = rest[4] == 's';
	mapping->offset = strtoull(rest + 5, &rest, 16);
	major = strtoul(rest, &rest, 16);
	mapping->device = makedev(major, strtoul(rest + 1, &rest, 16));
	mapping->inode = strtoull(rest, &rest, 10);
	rest[strcspn(rest, "\n")] = '\0';
	mapping->path = rest + strspn(rest, " ");
}

/* Closing any other kind of descriptor would drop the program's locks. */
static int open_if_mapped(int at, const char *path,
			  const struct mapping *mapping)
{
	int fd = openat(at, path, O_PATH | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || (!fstat(fd, &status) && status.st_ino == mapping->inode &&
		       status.st_dev == mapping->device))
		return fd;
	close(fd);
	return -1;
}

/* Only root can get at a file through its mapping. */
static int find_file(const struct mapping *mapping)
{
	int fd = open_if_mapped(AT_FDCWD, mapping->path, mapping);
	DIR *descriptors = fd < 0 ? opendir("/proc/thread-self/fd") : NULL;
	const struct dirent *entry;
	char target[PATH_MAX];

	if (!descriptors)
		return fd;
	/* By name first, which is cheap and asks nothing of a file system. */
	while (fd < 0 && (entry = readdir(descriptors))) {
		ssize_t length = readlinkat(dirfd(descriptors), entry->d_name,
					    target, sizeof(target));

		if (length > 0 && !strncmp(target, mapping->path, length))
			fd = open_if_mapped(dirfd(descriptors), entry->d_name,
					    mapping);
	}
	closedir(descriptors);
	return fd;
}

static bool continues(const struct mapping *first, const struct mapping *next)
{
	return next->shared && next->protection == (PROT_READ | PROT_WRITE) &&
	       next->device == first->device && next->inode == first->inode &&
	       next->from - first->from == next->offset - first->offset;
}

int inspect_range(unsigned long start, unsigned long length,
		  struct command_extras *extras)
{
	FILE *maps = fopen("/proc/thread-self/maps", "re");
	const unsigned long end = start + length;
	struct mapping first = {}, mapping;
	unsigned long reached = start;
	bool one_file = true;
	char *line = NULL;
	size_t room = 0;
	int fd = -1;

	/* Without the list, a fault shows at the first use instead. */
	extras->protection = PROT_READ | PROT_WRITE;
	if (!maps)
		return -1;

	extras->is_private = true;
	/* The lines are in order. */
	while (reached < end && getline(&line, &room, maps) > 0) {
		char *rest;

		mapping.from = strtoul(line, &rest, 16);
		mapping.to = strtoul(rest + 1, &rest, 16);
		if (mapping.to <= reached)
			continue;
		if (mapping.from > reached)
			break;
		parse_rest(&mapping, rest);
		if (reached == start)
			first = mapping;
		extras->protection &= mapping.protection;
		extras->is_private &= !mapping.shared;
		one_file &= continues(&first, &mapping);
		reached = mapping.to;
		if (one_file && reached >= end)
			fd = find_file(&mapping);
	}
	if (reached < end)
		extras->protection = 0;
	extras->file_offset = first.offset + (start - first.from);
	free(line);
	fclose(maps);
	return fd;
}

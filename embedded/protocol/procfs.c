// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The two ways to look up a mapping in a process's maps file. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "procfs.h"

/* Room for what precedes the path in a line. */
#define FIELDS_SIZE 128

/* The argument of PROCMAP_QUERY, which older systems' headers lack. */
struct query {
	__u64 size, options, address;
	__u64 start, end, flags, page_size, offset, inode;
	__u32 major, minor, path_size, build_id_size;
	__u64 path, build_id;
};

#define QUERY	       _IOWR('f', 17, struct query)
#define QUERY_READABLE 0x1
#define QUERY_WRITABLE 0x2
#define QUERY_SHARED   0x8

enum lookup procfs_query(int fd, unsigned long address, struct mapping *mapping)
{
	struct query query = { .size = sizeof(query),
			       .address = address,
			       .path_size = sizeof(mapping->path),
			       .path = (unsigned long)mapping->path };

	/* valgrind does not know that the kernel writes the path. */
	memset(mapping->path, 0, sizeof(mapping->path));
	if (ioctl(fd, QUERY, &query))
		return errno == ENOENT ? LOOKUP_HOLE : LOOKUP_UNANSWERED;

	mapping->start = query.start;
	mapping->end = query.end;
	mapping->protection = (query.flags & QUERY_READABLE ? PROT_READ : 0) |
			      (query.flags & QUERY_WRITABLE ? PROT_WRITE : 0);
	mapping->is_shared = query.flags & QUERY_SHARED;
	mapping->offset = query.offset;
	mapping->device = makedev(query.major, query.minor);
	mapping->inode = query.inode;
	return LOOKUP_FOUND;
}

/* What follows "start-end" in a line: " rw-s offset major:minor inode path". */
static void parse_rest(struct mapping *mapping, char *rest)
{
	unsigned int major;

	mapping->protection = (rest[1] == 'r' ? PROT_READ : 0) |
			      (rest[2] == 'w' ? PROT_WRITE : 0);
	mapping->is_shared = rest[4] == 's';
	mapping->offset = strtoull(rest + 5, &rest, 16);
	major = strtoul(rest, &rest, 16);
	mapping->device = makedev(major, strtoul(rest + 1, &rest, 16));
	mapping->inode = strtoull(rest, &rest, 10);
	snprintf(mapping->path, sizeof(mapping->path), "%s",
		 rest + strspn(rest, " "));
}

/* Not by stdio: a caller may hold up a fork that has locked the allocator. */
struct reader {
	int fd;
	ssize_t at, end; /* in the buffer; the end is -1 after an error */
	char buffer[1024];
};

/* Cuts a line that is longer than @room allows. */
static bool read_line(struct reader *reader, char *line, size_t room)
{
	size_t length = 0;

	for (;; reader->at++) {
		if (reader->at == reader->end) {
			reader->at = 0;
			reader->end = read(reader->fd, reader->buffer,
					   sizeof(reader->buffer));
		}
		if (reader->end <= 0)
			return false;
		if (reader->buffer[reader->at] == '\n')
			break;
		if (length < room - 1)
			line[length++] = reader->buffer[reader->at];
	}
	reader->at++;
	line[length] = '\0';
	return true;
}

enum lookup procfs_read(int fd, unsigned long address, unsigned int lines,
			struct mapping *mapping)
{
	struct reader maps = { .fd = fd };
	enum lookup result = LOOKUP_UNANSWERED;
	char line[FIELDS_SIZE + PATH_MAX];

	if (lseek(fd, 0, SEEK_SET))
		return result;
	/* The lines are in order. */
	while (result == LOOKUP_UNANSWERED && lines-- &&
	       read_line(&maps, line, sizeof(line))) {
		char *rest;
		const unsigned long start = strtoul(line, &rest, 16);
		const unsigned long end = strtoul(rest + 1, &rest, 16);

		if (start > address) {
			result = LOOKUP_HOLE;
		} else if (end > address) {
			mapping->start = start;
			mapping->end = end;
			parse_rest(mapping, rest);
			result = LOOKUP_FOUND;
		}
	}
	return maps.end ? result : LOOKUP_HOLE;
}

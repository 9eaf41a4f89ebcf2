// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* This process's maps file. */
#include <fcntl.h>
#include <unistd.h>

#include "maps.h"

/* /proc/self/maps is empty if the first thread has ended before it is opened.
 */
#define THREAD_MAPS "/proc/thread-self/maps"

enum lookup query_mapping(unsigned long address, struct mapping *mapping)
{
	const int fd = open(THREAD_MAPS, O_RDONLY | O_CLOEXEC);
	enum lookup result;

	if (fd < 0)
		return LOOKUP_UNANSWERED;
	result = procfs_query(fd, address, mapping);
	close(fd);
	return result;
}

enum lookup read_mapping(unsigned long address, unsigned int lines,
			 struct mapping *mapping)
{
	const int fd = open(THREAD_MAPS, O_RDONLY | O_CLOEXEC);
	enum lookup result;

	if (fd < 0)
		return LOOKUP_UNANSWERED;
	result = procfs_read(fd, address, lines, mapping);
	close(fd);
	return result;
}

int open_maps(void)
{
	const int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	char first;

	if (fd >= 0 && read(fd, &first, 1) == 1)
		return fd;
	if (fd >= 0)
		close(fd);
	return open(THREAD_MAPS, O_RDONLY | O_CLOEXEC);
}

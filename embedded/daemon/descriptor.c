// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The daemon's table of descriptors. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "internal.h"

/* For what opens a file for a moment and must not fail, such as a destroy. */
#define RESERVE 16

int reopen(int fd, int flags)
{
	char path[sizeof("/proc/self/fd/") + 10];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

bool descriptors_are_short(int any)
{
	const int lowest_free = fcntl(any, F_DUPFD_CLOEXEC, 0);
	struct rlimit files;

	if (lowest_free < 0)
		return true;
	close(lowest_free);
	return !getrlimit(RLIMIT_NOFILE, &files) &&
	       (rlim_t)lowest_free + RESERVE >= files.rlim_cur;
}

void raise_descriptor_limit(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A peer that has mapped a file would get SIGBUS beyond its new end. So the
 * daemon hears of a cut first, and has peers go back to system calls.
 */

/* This macro would rename the functions that are defined here. */
#undef _FILE_OFFSET_BITS

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "preload.h"

static __attribute__((noinline)) void announce(int fd, off64_t size)
{
	struct message message = { .type = REQUEST_SHRINK, .value = size };

	if (name_descriptor(&message, fd))
		session_call_apart(&message, -1, NULL);
}

static void prepare_cut(int fd, off64_t size)
{
	const int saved_errno = errno;
	struct statfs64 system;
	struct stat64 status;

	if (session_directory() && !REAL(fstat64)(fd, &status) &&
	    status.st_size > size && !REAL(fstatfs64)(fd, &system) &&
	    system.f_type == TMPFS_MAGIC)
		announce(fd, size);
	errno = saved_errno;
}

/* Closing any other kind of descriptor would drop the program's locks. */
static void prepare_cut_by_path(const char *path, off64_t size)
{
	int fd = REAL(openat)(AT_FDCWD, path, O_PATH | O_CLOEXEC);

	if (fd < 0)
		return;
	prepare_cut(fd, size);
	close(fd);
}

#define HOOKS(bits)                                                     \
	EXPORT int ftruncate##bits(int fd, off##bits##_t size)          \
	{                                                               \
		prepare_cut(fd, size);                                  \
		return REAL(ftruncate##bits)(fd, size);                 \
	}                                                               \
	EXPORT int truncate##bits(const char *path, off##bits##_t size) \
	{                                                               \
		prepare_cut_by_path(path, size);                        \
		return REAL(truncate##bits)(path, size);                \
	}

HOOKS()
HOOKS(64)

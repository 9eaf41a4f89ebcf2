// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Sends the paths of RDMA devices to the fabric's directory. The C library's
 * calls among its own functions bypass a hook, so each needs one.
 */

/* These would turn the names defined here into others. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "preload.h"

#define DEVICE_PREFIX "/dev/infiniband/uverbs"
#define CM_PATH	      "/dev/infiniband/rdma_cm"

/* The headers say that a path is never NULL, and programs try it anyway. */
static bool starts_with(const char *volatile path, const char *prefix)
{
	return path && !strncmp(path, prefix, strlen(prefix));
}

static bool is_redirected(const char *path)
{
	return (starts_with(path, "/sys/class/infiniband") ||
		starts_with(path, "/sys/class/misc/rdma_cm") ||
		starts_with(path, "/dev/infiniband")) &&
	       session_directory() && strlen(path) < PATH_MAX;
}

/* Takes stack only for a path that is redirected. */
#define REDIRECT(path)                                                      \
	do {                                                                \
		if (is_redirected(path)) {                                  \
			char *joined = alloca(strlen(session_directory()) + \
					      strlen(path) + 1);            \
                                                                            \
			stpcpy(stpcpy(joined, session_directory()), path);  \
			(path) = joined;                                    \
		}                                                           \
	} while (0)

/* Returns the node that @path is, or -1. */
static int node_at(const char *path)
{
	const char *digits = path + strlen(DEVICE_PREFIX);

	if (starts_with(path, CM_PATH) && !path[strlen(CM_PATH)])
		return session_directory() ? NODE_CM : -1;
	if (!starts_with(path, DEVICE_PREFIX) || !session_directory() ||
	    *digits < '0' || *digits >= '0' + CARD_MAX_CARDS || digits[1])
		return -1;
	return *digits - '0';
}

#define LIST(...) __VA_ARGS__

#define HOOK(type, name, parameters, arguments) \
	type name parameters;                   \
	EXPORT type name parameters             \
	{                                       \
		REDIRECT(path);                 \
		return REAL(name) arguments;    \
	}

/* The 64 variant differs in its name alone, or in its structure's too. */
#define HOOK_BOTH(type, name, parameters, arguments) \
	HOOK(type, name, parameters, arguments)      \
	HOOK(type, name##64, parameters, arguments)

#define STAT_HOOKS(bits)                                                       \
	HOOK(int, stat##bits, (const char *path, struct stat##bits *status),   \
	     (path, status))                                                   \
	HOOK(int, lstat##bits, (const char *path, struct stat##bits *status),  \
	     (path, status))                                                   \
	HOOK(int, fstatat##bits,                                               \
	     (int at, const char *path, struct stat##bits *status, int flags), \
	     (at, path, status, flags))                                        \
	HOOK(int, scandir##bits,                                               \
	     (const char *path, struct dirent##bits ***names,                  \
	      int (*filter)(const struct dirent##bits *),                      \
	      int (*compare)(const struct dirent##bits **,                     \
			     const struct dirent##bits **)),                   \
	     (path, names, filter, compare))

/* clang-format off */
STAT_HOOKS()
STAT_HOOKS(64)
HOOK_BOTH(FILE *, fopen, (const char *path, const char *mode), (path, mode))
HOOK(DIR *, opendir, (const char *path), (path))
HOOK(int, chdir, (const char *path), (path))
HOOK(int, access, (const char *path, int mode), (path, mode))
HOOK(int, faccessat, (int at, const char *path, int mode, int flags),
     (at, path, mode, flags))
HOOK(int, statx,
     (int at, const char *path, int flags, unsigned int mask,
      struct statx *status),
     (at, path, flags, mask, status))
HOOK(ssize_t, readlink, (const char *path, char *target, size_t size),
     (path, target, size))
HOOK(ssize_t, getxattr,
     (const char *path, const char *name, void *value, size_t size),
     (path, name, value, size))
HOOK(ssize_t, lgetxattr,
     (const char *path, const char *name, void *value, size_t size),
     (path, name, value, size))
HOOK(char *, realpath, (const char *path, char *resolved), (path, resolved))
HOOK(char *, __realpath_chk, (const char *path, char *resolved, size_t size),
     (path, resolved, size))
/* clang-format on */

static int open_at(int at, const char *path, int flags, mode_t mode)
{
	int node = node_at(path);

	if (node >= 0 && !(flags & O_PATH))
		return device_open(node, flags);
	REDIRECT(path);
	return REAL(openat)(at, path, flags, mode);
}

#define OPEN_HOOK(name, checked_name, leading, at, more_flags)             \
	EXPORT int name(LIST leading const char *path, int flags, ...)     \
	{                                                                  \
		mode_t mode = 0;                                           \
		va_list arguments;                                         \
                                                                           \
		va_start(arguments, flags);                                \
		if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE) \
			mode = va_arg(arguments, mode_t);                  \
		va_end(arguments);                                         \
		return open_at(at, path, flags | (more_flags), mode);      \
	}                                                                  \
	int checked_name(LIST leading const char *path, int flags);        \
	EXPORT int checked_name(LIST leading const char *path, int flags)  \
	{                                                                  \
		return open_at(at, path, flags | (more_flags), 0);         \
	}

OPEN_HOOK(open, __open_2, (), AT_FDCWD, 0)
OPEN_HOOK(open64, __open64_2, (), AT_FDCWD, O_LARGEFILE)
OPEN_HOOK(openat, __openat_2, (int at, ), at, 0)
OPEN_HOOK(openat64, __openat64_2, (int at, ), at, O_LARGEFILE)

/* What programs built against a glibc before 2.33 call in place of stat(). */
#define OLD_STAT_HOOK(old, name, first, type)                          \
	int old(int version, first target, struct type *status);       \
	EXPORT int old(int version, first target, struct type *status) \
	{                                                              \
		return name(target, status);                           \
	}

OLD_STAT_HOOK(__xstat, stat, const char *, stat)
OLD_STAT_HOOK(__xstat64, stat64, const char *, stat64)
OLD_STAT_HOOK(__fxstat, fstat, int, stat)
OLD_STAT_HOOK(__fxstat64, fstat64, int, stat64)

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The stat() family, which also shows nodes and open devices as such. */

/* These macros would rename the functions that are defined here. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "preload.h"

#define NODE_MODE (S_IFCHR | 0666)

static int node_of(mode_t mode, off64_t size, time_t modified)
{
	if (mark_of(mode) >= MARK_NODE)
		return mark_of(mode) - MARK_NODE;
	return S_ISREG(mode) && !size && modified >= NODE_FILE_TIME &&
			       modified <= NODE_FILE_TIME + NODE_LAST ?
		       (int)(modified - NODE_FILE_TIME) :
		       -1;
}

#define NODE_OF(status) \
	node_of((status)->st_mode, (status)->st_size, (status)->st_mtime)

int device_identify(int fd, __u64 *file)
{
	struct stat status;

	if (REAL(fstat)(fd, &status) || !S_ISFIFO(status.st_mode))
		return -1;
	*file = status.st_ino;
	return NODE_OF(&status);
}

int node_at(int at, const char *path)
{
	struct stat status;

	return REAL(fstatat)(at, path, &status, 0) ? -1 : NODE_OF(&status);
}

#define STATUS_HOOK(name, parameters, arguments, first_step) \
	EXPORT int name parameters                           \
	{                                                    \
		int result, node;                            \
                                                             \
		first_step;                                  \
		result = REAL(name) arguments;               \
		node = result ? -1 : NODE_OF(status);        \
		if (node >= 0) {                             \
			status->st_mode = NODE_MODE;         \
			status->st_rdev = node_number(node); \
		}                                            \
		return result;                               \
	}

/* What programs built against a glibc before 2.33 call instead. */
#define OLD_HOOK(old, name, parameters, arguments, notice) \
	int old(int version, LIST parameters);             \
	EXPORT int old(int version, LIST parameters)       \
	{                                                  \
		notice;                                    \
		return name arguments;                     \
	}

#define HOOK_PAIR(name, old, parameters, arguments, notice, first_step) \
	STATUS_HOOK(name, parameters, arguments, notice; first_step)    \
	OLD_HOOK(old, name, parameters, arguments, notice)

#define DISCOVERY notice_discovery(path, __builtin_return_address(0))

#define STATUS_HOOKS(bits)                                               \
	HOOK_PAIR(stat##bits, __xstat##bits,                             \
		  (const char *path, struct stat##bits *status),         \
		  (path, status), DISCOVERY, REDIRECT(AT_FDCWD, path))   \
	HOOK_PAIR(lstat##bits, __lxstat##bits,                           \
		  (const char *path, struct stat##bits *status),         \
		  (path, status), , REDIRECT(AT_FDCWD, path))            \
	HOOK_PAIR(fstat##bits, __fxstat##bits,                           \
		  (int fd, struct stat##bits *status), (fd, status), , ) \
	HOOK_PAIR(fstatat##bits, __fxstatat##bits,                       \
		  (int at, const char *path, struct stat##bits *status,  \
		   int flags),                                           \
		  (at, path, status, flags), , REDIRECT(at, path))

static bool is_our_sysfs(const char *path)
{
	return is_in_copy(path) && !strncmp(path + strlen(session_directory()),
					    "/sys/", strlen("/sys/"));
}

static bool is_in_our_sysfs(int fd)
{
	/* No path below /sys is longer than a name may be. */
	const size_t room = strlen(session_directory()) + NAME_MAX;
	char *path = alloca(room);

	return path_of_descriptor(fd, path, room) && is_our_sysfs(path);
}

/* libudev takes a directory for a device only if it lies in sysfs. */
#define FILE_SYSTEM_HOOKS(bits)                                                \
	EXPORT int statfs##bits(const char *path, struct statfs##bits *status) \
	{                                                                      \
		const char *given = path;                                      \
                                                                               \
		REDIRECT(AT_FDCWD, path);                                      \
		if (REAL(statfs##bits)(path, status))                          \
			return -1;                                             \
		if (path != given && is_our_sysfs(path))                       \
			status->f_type = SYSFS_MAGIC;                          \
		return 0;                                                      \
	}                                                                      \
	EXPORT int fstatfs##bits(int fd, struct statfs##bits *status)          \
	{                                                                      \
		if (REAL(fstatfs##bits)(fd, status))                           \
			return -1;                                             \
		if (session_directory() && is_in_our_sysfs(fd))                \
			status->f_type = SYSFS_MAGIC;                          \
		return 0;                                                      \
	}

/* clang-format off */
STATUS_HOOKS()
STATUS_HOOKS(64)
FILE_SYSTEM_HOOKS()
FILE_SYSTEM_HOOKS(64)

EXPORT int statx(int at, const char *path, int flags, unsigned int mask,
		 struct statx *status)
/* clang-format on */
{
	int node;

	REDIRECT(at, path);
	if (REAL(statx)(at, path, flags,
			mask | STATX_TYPE | STATX_MODE | STATX_SIZE |
				STATX_MTIME,
			status))
		return -1;
	node = node_of(status->stx_mode, status->stx_size,
		       status->stx_mtime.tv_sec);
	if (node >= 0) {
		status->stx_mode = NODE_MODE;
		status->stx_rdev_major = major(node_number(node));
		status->stx_rdev_minor = minor(node_number(node));
	}
	return 0;
}

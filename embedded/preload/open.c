// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The calls that open a file by its path, which may be that of a device. */

/* These macros would rename the functions that are defined here. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "preload.h"

static int node_named(int at, const char *path)
{
	return may_be_ours(path) ? node_at(at, path) : -1;
}

static bool writes(int flags)
{
	return !(flags & O_PATH) && flags & (O_ACCMODE | O_CREAT | O_TRUNC);
}

/*
 * sysfs refuses even root a file that takes no writes, and none of ours does.
 * @path is what became of @given. Returns 0 or a positive errno.
 */
static int check_write(const char *given, const char *path, int flags)
{
	struct stat status;

	if (path == given || !writes(flags) || !is_in_copy(path))
		return 0;
	if (REAL(stat)(path, &status))
		return errno == ENOENT && flags & O_CREAT ? EACCES : errno;
	if (flags & O_CREAT && flags & O_EXCL)
		return EEXIST;
	return S_ISDIR(status.st_mode) ? EISDIR : EACCES;
}

/* libibverbs answers this verb from sysfs. */
static int check_fault_rules(const char *given, const char *path)
{
	return path != given && strstr(given, "/pkeys/") ?
		       injected_error("ibv_query_pkey", 0) :
		       0;
}

static bool is_live(int at, const char *path)
{
	const int fd = REAL(openat)(at, path, O_PATH | O_CLOEXEC);
	/* No path below /sys is longer than a name may be. */
	const size_t room = strlen(session_directory()) + NAME_MAX;
	char *whole = alloca(room);
	bool found = path_of_descriptor(fd, whole, room) && is_in_copy(whole);

	if (fd >= 0)
		close(fd);
	return found;
}

/*
 * Opening a counter waits until the daemon has put its value in. In sysfs, no
 * open() fails for O_NONBLOCK or for a signal, so this one must not either.
 */
static __attribute__((noinline)) int open_again(int at, const char *path,
						int flags)
{
	int fd = -1, error = errno;

	hold_interruptions();
	if (is_live(at, path)) {
		fd = REAL(openat)(at, path, flags & ~O_NONBLOCK, 0);
		error = errno;
	}
	if (fd >= 0)
		fcntl(fd, F_SETFL, flags);
	allow_interruptions();
	errno = error;
	return fd;
}

static int open_file(int at, const char *path, int flags, mode_t mode)
{
	const int fd = REAL(openat)(at, path, flags, mode);

	return fd < 0 && (errno == EWOULDBLOCK || errno == EINTR) &&
			       session_directory() ?
		       open_again(at, path, flags) :
		       fd;
}

static int open_at(int at, const char *path, int flags, mode_t mode)
{
	const char *given = path;
	int node = -1, error;

	REDIRECT(at, path);
	if (!(flags & (O_PATH | O_DIRECTORY | O_EXCL)))
		node = node_named(at, path);
	if (node >= 0)
		return device_open(node, flags);
	error = check_write(given, path, flags) ?:
						  check_fault_rules(given, path);
	if (!error)
		return open_file(at, path, flags, mode);
	errno = error;
	return -1;
}

/* Puts a device in place of the stream's file, or else closes the stream. */
static FILE *adopt_device(FILE *stream, int node)
{
	const int fd = fileno(stream), device = device_open(node, O_CLOEXEC);
	const int error = errno;

	if (device < 0) {
		fclose(stream);
		errno = error;
		return NULL;
	}
	dup3(device, fd, fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
	close(device);
	return stream;
}

static int flags_of(const char *mode)
{
	if (mode[0] == 'r')
		return strchr(mode, '+') ? O_RDWR : O_RDONLY;
	return O_WRONLY | O_CREAT | (strchr(mode, 'x') ? O_EXCL : 0);
}

/*
 * A node's file is the whole fabric's, and must stay empty. A refusal too goes
 * through the C library, as freopen() closes its stream when it fails.
 */
#define STREAM_HOOK(name, parameters, arguments)                             \
	EXPORT FILE *name parameters                                         \
	{                                                                    \
		const char *given = path;                                    \
		int node, error = 0;                                         \
		FILE *stream;                                                \
                                                                             \
		REDIRECT(AT_FDCWD, path);                                    \
		node = node_named(AT_FDCWD, path);                           \
		if (node >= 0)                                               \
			path = "/dev/null";                                  \
		else if ((error = check_write(given, path, flags_of(mode)))) \
			path = "";                                           \
		stream = REAL(name) arguments;                               \
		if (error)                                                   \
			errno = error;                                       \
		return stream && node >= 0 ? adopt_device(stream, node) :    \
					     stream;                         \
	}

#define SIZED_HOOKS(bits, more_flags)                                       \
	STREAM_HOOK(fopen##bits, (const char *path, const char *mode),      \
		    (path, mode))                                           \
	STREAM_HOOK(freopen##bits,                                          \
		    (const char *path, const char *mode, FILE *old),        \
		    (path, mode, old))                                      \
	EXPORT int creat##bits(const char *path, mode_t mode)               \
	{                                                                   \
		return open_at(AT_FDCWD, path,                              \
			       O_WRONLY | O_CREAT | O_TRUNC | (more_flags), \
			       mode);                                       \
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

/* clang-format off */
SIZED_HOOKS(, 0)
SIZED_HOOKS(64, O_LARGEFILE)
OPEN_HOOK(open, __open_2, (), AT_FDCWD, 0)
OPEN_HOOK(open64, __open64_2, (), AT_FDCWD, O_LARGEFILE)
OPEN_HOOK(openat, __openat_2, (int at, ), at, 0)
OPEN_HOOK(openat64, __openat64_2, (int at, ), at, O_LARGEFILE)

/*
 * The child opens the file past the hooks, so it cannot get a device this way.
 * A relative path starts at a directory that is not known yet.
 */
EXPORT int posix_spawn_file_actions_addopen(posix_spawn_file_actions_t *actions,
					    int fd, const char *path, int flags,
					    mode_t mode)
/* clang-format on */
{
	if (path[0] == '/' && !writes(flags))
		REDIRECT(AT_FDCWD, path);
	return REAL(posix_spawn_file_actions_addopen)(actions, fd, path, flags,
						      mode);
}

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
#include <ftw.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "preload.h"

#define HOOK_AT(directory, type, name, parameters, arguments) \
	EXPORT type name parameters                           \
	{                                                     \
		REDIRECT(directory, path);                    \
		return REAL(name) arguments;                  \
	}

#define HOOK(...) HOOK_AT(AT_FDCWD, __VA_ARGS__)

/* A resolved path must look like one of sysfs, as programs take it apart. */
#define RESOLVING_HOOK(name, parameters, arguments)              \
	char *name parameters;                                   \
	EXPORT char *name parameters                             \
	{                                                        \
		const char *given = path;                        \
		char *result;                                    \
                                                                 \
		REDIRECT(AT_FDCWD, path);                        \
		result = REAL(name) arguments;                   \
		if (result && (path != given || path[0] != '/')) \
			undo_redirection(result);                \
		return result;                                   \
	}

static int node_named(int at, const char *path)
{
	return may_be_ours(path) ? node_at(at, path) : -1;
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

/* A node's file is the whole fabric's, and must stay empty. */
#define STREAM_HOOK(name, parameters, arguments)                          \
	EXPORT FILE *name parameters                                      \
	{                                                                 \
		FILE *stream;                                             \
		int node;                                                 \
                                                                          \
		REDIRECT(AT_FDCWD, path);                                 \
		node = node_named(AT_FDCWD, path);                        \
		if (node >= 0)                                            \
			path = "/dev/null";                               \
		stream = REAL(name) arguments;                            \
		return stream && node >= 0 ? adopt_device(stream, node) : \
					     stream;                      \
	}

/* It walks by itself, but can be given the functions to walk with. */
#define GLOB_HOOK(bits)                                                        \
	EXPORT int glob##bits(const char *pattern, int flags,                  \
			      int (*on_error)(const char *, int),              \
			      glob##bits##_t *found)                           \
	{                                                                      \
		int result;                                                    \
                                                                               \
		if (!session_directory() || !found || flags & GLOB_ALTDIRFUNC) \
			return REAL(glob##bits)(pattern, flags, on_error,      \
						found);                        \
		found->gl_opendir = (void *)opendir;                           \
		found->gl_readdir = (void *)readdir##bits;                     \
		found->gl_closedir = (void *)closedir;                         \
		found->gl_stat = stat##bits;                                   \
		found->gl_lstat = lstat##bits;                                 \
		result = REAL(glob##bits)(pattern, flags | GLOB_ALTDIRFUNC,    \
					  on_error, found);                    \
		found->gl_flags &= ~GLOB_ALTDIRFUNC;                           \
		return result;                                                 \
	}

/* The 64 variant differs in its name alone, or in its structures' too. */
#define SIZED_HOOKS(bits)                                                     \
	STREAM_HOOK(fopen##bits, (const char *path, const char *mode),        \
		    (path, mode))                                             \
	STREAM_HOOK(freopen##bits,                                            \
		    (const char *path, const char *mode, FILE *old),          \
		    (path, mode, old))                                        \
	HOOK(int, statfs##bits,                                               \
	     (const char *path, struct statfs##bits *status), (path, status)) \
	HOOK(int, nftw##bits,                                                 \
	     (const char *path,                                               \
	      int (*visit)(const char *, const struct stat##bits *, int,      \
			   struct FTW *),                                     \
	      int most_fds, int flags),                                       \
	     (path, visit, most_fds, flags))                                  \
	GLOB_HOOK(bits)

ssize_t __readlink_chk(const char *path, char *target, size_t size,
		       size_t room);

/* clang-format off */
SIZED_HOOKS()
SIZED_HOOKS(64)
HOOK(int, chdir, (const char *path), (path))
HOOK(int, access, (const char *path, int mode), (path, mode))
HOOK(int, eaccess, (const char *path, int mode), (path, mode))
HOOK(int, euidaccess, (const char *path, int mode), (path, mode))
HOOK_AT(at, int, faccessat, (int at, const char *path, int mode, int flags),
	(at, path, mode, flags))
HOOK(ssize_t, readlink, (const char *path, char *target, size_t size),
     (path, target, size))
HOOK(ssize_t, __readlink_chk,
     (const char *path, char *target, size_t size, size_t room),
     (path, target, size, room))
HOOK_AT(at, ssize_t, readlinkat,
	(int at, const char *path, char *target, size_t size),
	(at, path, target, size))
HOOK(ssize_t, getxattr,
     (const char *path, const char *name, void *value, size_t size),
     (path, name, value, size))
HOOK(ssize_t, lgetxattr,
     (const char *path, const char *name, void *value, size_t size),
     (path, name, value, size))
HOOK(ssize_t, listxattr, (const char *path, char *names, size_t size),
     (path, names, size))
HOOK(ssize_t, llistxattr, (const char *path, char *names, size_t size),
     (path, names, size))
RESOLVING_HOOK(realpath, (const char *path, char *resolved), (path, resolved))
RESOLVING_HOOK(__realpath_chk, (const char *path, char *resolved, size_t size),
	       (path, resolved, size))
RESOLVING_HOOK(canonicalize_file_name, (const char *path), (path))

EXPORT DIR *opendir(const char *path)
/* clang-format on */
{
	/* So libibverbs starts to look for devices, however it was loaded. */
	if (may_be_ours(path) && !strcmp(path, "/sys/class/infiniband_verbs"))
		load_provider();
	REDIRECT(AT_FDCWD, path);
	return REAL(opendir)(path);
}

static int open_at(int at, const char *path, int flags, mode_t mode)
{
	int node = -1;

	REDIRECT(at, path);
	if (!(flags & (O_PATH | O_DIRECTORY | O_EXCL)))
		node = node_named(at, path);
	return node >= 0 ? device_open(node, flags) :
			   REAL(openat)(at, path, flags, mode);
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

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Sends the paths of RDMA devices to the fabric's directory. The C library's
 * calls among its own functions bypass a hook, so each needs one.
 */

/* These macros would rename the functions that are defined here. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/ipc.h>
#include <sys/statvfs.h>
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
#define RESOLVE(function, arguments)                             \
	{                                                        \
		const char *given = path;                        \
		char *result;                                    \
                                                                 \
		REDIRECT(AT_FDCWD, path);                        \
		result = function arguments;                     \
		if (result && (path != given || path[0] != '/')) \
			undo_redirection(result);                \
		return result;                                   \
	}

#define RESOLVING_HOOK(name, parameters, arguments) \
	EXPORT char *name parameters RESOLVE(REAL(name), arguments)

#define DIRECTORY_HOOK(name, parameters, arguments)  \
	EXPORT char *name parameters                 \
	{                                            \
		char *result = REAL(name) arguments; \
                                                     \
		if (result)                          \
			undo_redirection(result);    \
		return result;                       \
	}

/*
 * It walks by itself, but can be given the functions to walk with. Only the
 * newest version then finds all that it would have found alone.
 */
#define GLOB_HOOK(bits)                                                       \
	VERSIONED_HOOK(                                                       \
		int, glob##bits,                                              \
		(const char *pattern, int flags,                              \
		 int (*on_error)(const char *, int), glob##bits##_t *found),  \
		{                                                             \
			int result;                                           \
                                                                              \
			if (!session_directory() || !found ||                 \
			    flags & GLOB_ALTDIRFUNC)                          \
				return real(pattern, flags, on_error, found); \
			found->gl_opendir = (void *)opendir;                  \
			found->gl_readdir = (void *)readdir##bits;            \
			found->gl_closedir = (void *)closedir;                \
			found->gl_stat = stat##bits;                          \
			found->gl_lstat = lstat##bits;                        \
			result = glob##bits(pattern, flags | GLOB_ALTDIRFUNC, \
					    on_error, found);                 \
			found->gl_flags &= ~GLOB_ALTDIRFUNC;                  \
			return result;                                        \
		})

/* What _FORTIFY_SOURCE makes of their namesakes. */
ssize_t __readlink_chk(const char *path, char *target, size_t size,
		       size_t room);
ssize_t __readlinkat_chk(int at, const char *path, char *target, size_t size,
			 size_t room);
char *__realpath_chk(const char *path, char *resolved, size_t room);
char *__getcwd_chk(char *path, size_t size, size_t room);

/* clang-format off */
GLOB_HOOK()
GLOB_HOOK(64)
HOOK(int, statvfs, (const char *path, struct statvfs *status), (path, status))
HOOK(int, statvfs64, (const char *path, struct statvfs64 *status),
     (path, status))
HOOK(long, pathconf, (const char *path, int name), (path, name))
HOOK(key_t, ftok, (const char *path, int project), (path, project))
HOOK_AT(at, int, fanotify_mark,
	(int fd, unsigned int flags, uint64_t events, int at, const char *path),
	(fd, flags, events, at, path))
HOOK_AT(at, int, name_to_handle_at,
	(int at, const char *path, struct file_handle *handle, int *mount,
	 int flags),
	(at, path, handle, mount, flags))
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
HOOK_AT(at, ssize_t, __readlinkat_chk,
	(int at, const char *path, char *target, size_t size, size_t room),
	(at, path, target, size, room))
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
VERSIONED_HOOK(char *, realpath, (const char *path, char *resolved),
	       RESOLVE(real, (path, resolved)))
RESOLVING_HOOK(__realpath_chk, (const char *path, char *resolved, size_t room),
	       (path, resolved, room))
RESOLVING_HOOK(canonicalize_file_name, (const char *path), (path))
DIRECTORY_HOOK(getcwd, (char *path, size_t size), (path, size))
DIRECTORY_HOOK(__getcwd_chk, (char *path, size_t size, size_t room),
	       (path, size, room))
DIRECTORY_HOOK(get_current_dir_name, (void), ())

EXPORT DIR *opendir(const char *path)
/* clang-format on */
{
	/* So libibverbs starts to look for devices if netlink has failed. */
	if (may_be_ours(path) && !strcmp(path, "/sys/class/infiniband_verbs"))
		load_provider(__builtin_return_address(0));
	REDIRECT(AT_FDCWD, path);
	return REAL(opendir)(path);
}

/* A relative path starts at a directory that is not known yet. */
EXPORT int posix_spawn_file_actions_addchdir_np(
	posix_spawn_file_actions_t *actions, const char *path)
{
	if (path[0] == '/')
		REDIRECT(AT_FDCWD, path);
	return REAL(posix_spawn_file_actions_addchdir_np)(actions, path);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Tells how each function behaves of which the C library has several versions.
 * test_versions.py compares that with and without the preload library.
 *
 * The arguments are a directory with the file "script", which has no #!, and
 * the link "dangling"; and then symbols as NAME@VERSION.
 */
#include <dlfcn.h>
#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <gnu/libc-version.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int try_realpath(typeof(realpath) *function)
{
	char *path = function(".", NULL);
	int error = path ? 0 : errno;

	free(path);
	return error;
}

static int refuse_status(const char *path, struct stat *status)
{
	errno = ENOENT;
	return -1;
}

/* Old callers leave gl_lstat unset, so the old version must not use it. */
static int try_glob(typeof(glob) *function)
{
	glob_t found = { .gl_stat = stat, .gl_lstat = refuse_status };
	int with_own = function("script", GLOB_ALTDIRFUNC, NULL, &found), plain;

	globfree(&found);
	plain = function("dangling", 0, NULL, &found);
	globfree(&found);
	return 10 * with_own + plain;
}

static int skip_all(const char *path, const struct stat *status, int type,
		    struct FTW *place)
{
	return FTW_SKIP_SUBTREE;
}

static int try_nftw(typeof(nftw) *function)
{
	return function(".", skip_all, 1, FTW_ACTIONRETVAL);
}

static int try_spawn(typeof(posix_spawn) *function)
{
	char *argv[] = { "./script", NULL };
	pid_t child;
	int error = function(&child, argv[0], NULL, NULL, argv, environ);

	if (!error)
		waitpid(child, NULL, 0);
	return error;
}

static int try(const char *name, void *function)
{
	if (strstr(name, "realpath"))
		return try_realpath(function);
	if (strstr(name, "glob"))
		return try_glob(function);
	if (strstr(name, "nftw"))
		return try_nftw(function);
	if (strstr(name, "posix_spawn"))
		return try_spawn(function);
	fprintf(stderr, "nothing tells the versions of %s apart\n", name);
	exit(1);
}

int main(int argc, char **argv)
{
	if (chdir(argv[1]))
		return 1;
	printf("glibc %s\n", gnu_get_libc_version());
	printf("linked %d %d %d %d\n", try_realpath(realpath), try_glob(glob),
	       try_nftw(nftw), try_spawn(posix_spawn));
	for (int i = 2; i < argc; i++) {
		const char *name = strsep(&argv[i], "@");

		printf("%s@%s %d\n", name, argv[i],
		       try(name, dlvsym(RTLD_DEFAULT, name, argv[i])));
	}
	return 0;
}

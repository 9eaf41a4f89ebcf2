// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The directories that hold a user's fabrics. */
#include <ctype.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "internal.h"

#define LONGEST_NAME 64

bool name_is_plain(const char *name, size_t longest)
{
	for (const char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c) &&
		    (c == name || !strchr("._-", *c)))
			return false;
	return *name && strlen(name) <= longest;
}

static bool is_own_directory(const char *path)
{
	struct stat status;

	return path && path[0] == '/' && !stat(path, &status) &&
	       S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

static bool is_writable_directory(const char *path)
{
	return path && path[0] == '/' && !access(path, W_OK | X_OK);
}

/* A container's root, and with it /tmp, may be read-only. */
static const char *choose_scratch(void)
{
	const char *const choices[] = { "/tmp", getenv("TMPDIR"), "/dev/shm" };

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (is_writable_directory(choices[i]))
			return choices[i];
	return choices[0];
}

/* After su or sudo, XDG_RUNTIME_DIR may still be the other user's. */
static int choose_runtime(char *path, size_t size)
{
	const char *given = getenv("MFHCA_RUNTIME_DIR");
	const char *xdg = getenv("XDG_RUNTIME_DIR");

	if (given && *given)
		return snprintf(path, size, "%s/mfhca-%u", given, geteuid());
	if (is_own_directory(xdg) && is_writable_directory(xdg))
		return snprintf(path, size, "%s/mfhca", xdg);
	return snprintf(path, size, "%s/mfhca-%u", choose_scratch(), geteuid());
}

/* Returns what is wrong with the directory, or NULL. */
static const char *prepare_runtime(const char *path, char *resolved)
{
	struct stat status;

	if ((mkdir(path, 0700) && errno != EEXIST) || lstat(path, &status))
		return strerror(errno);
	if (!S_ISDIR(status.st_mode))
		return "it is not a directory";
	if (status.st_uid != geteuid())
		return "it belongs to another user";
	if (status.st_mode & (S_IRWXG | S_IRWXO))
		return "other users have access to it";
	if (access(path, R_OK | W_OK | X_OK) || !realpath(path, resolved))
		return strerror(errno);
	/* The longest path below it is that of a port's table entry. */
	return strlen(resolved) > PATH_MAX / 2 ? strerror(ENAMETOOLONG) : NULL;
}

bool place_find(struct fabric_place *place, const char *name)
{
	char path[PATH_MAX];
	const char *fault;

	if (!name_is_plain(name, LONGEST_NAME)) {
		complain("bad fabric name '%s': " PLAIN_NAME_RULE, name,
			 LONGEST_NAME);
		return false;
	}
	if (choose_runtime(path, sizeof(path)) >= (int)sizeof(path))
		fault = strerror(ENAMETOOLONG);
	else
		fault = prepare_runtime(path, place->runtime);
	if (fault) {
		complain(
			"cannot use the runtime directory %s: %s (MFHCA_RUNTIME_DIR names another place for it)",
			path, fault);
		return false;
	}
	place->name = name;
	place_set_wired(place, false);
	return true;
}

void place_set_wired(struct fabric_place *place, bool is_wired)
{
	char *end =
		stpcpy(stpcpy(stpcpy(place->directory, place->runtime), "/"),
		       place->name);

	if (is_wired)
		sprintf(end, "@%llu", current_netns());
}

bool place_prefer_wired(struct fabric_place *place)
{
	int socket;

	place_set_wired(place, true);
	socket = protocol_connect(place->directory);
	if (socket >= 0)
		close(socket);
	else
		place_set_wired(place, false);
	return socket >= 0;
}

int place_lock(const struct fabric_place *place)
{
	int fd = open(place->runtime, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0 && flock(fd, LOCK_EX)) {
		close(fd);
		return -1;
	}
	return fd;
}

static int remove_entry(const char *path, const struct stat *status, int type,
			struct FTW *walk)
{
	return remove(path);
}

/* Not FTW_MOUNT: on overlayfs, files have another device than directories. */
void place_clear(const struct fabric_place *place)
{
	nftw(place->directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

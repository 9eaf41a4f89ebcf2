// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Which paths lead into the fabric's directory. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "preload.h"

#define ARRAY_END(array) ((array) + sizeof(array) / sizeof(*(array)))

/* They also cover infiniband_mad and its kin, and so hide the machine's own. */
static const char *const prefixes[] = {
	"/sys/class/infiniband",
	"/sys/class/misc/rdma_cm",
	"/sys/devices/pci" PCI_DOMAIN ":",
	"/sys/bus/pci/devices/" PCI_DOMAIN ":",
	"/dev/infiniband",
};

/* The headers say that a path is never NULL, and programs try it anyway. */
bool may_be_ours(const char *volatile path)
{
	return path &&
	       (strstr(path, "infiniband") || strstr(path, "uverbs") ||
		strstr(path, "rdma_cm") || strstr(path, PCI_DOMAIN ":")) &&
	       session_directory();
}

/* Returns the length of the path of the directory @at, or -1. */
static ssize_t find_base(int at, char *base, size_t room)
{
	char link[sizeof("/proc/thread-self/fd/-") + 10];
	int saved_errno = errno;
	ssize_t length;

	if (at == AT_FDCWD) {
		length = getcwd(base, room) ? (ssize_t)strlen(base) : -1;
	} else {
		snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", at);
		length = REAL(readlink)(link, base, room);
	}
	errno = saved_errno;
	return length;
}

/* Drops the components that are empty or a dot. */
static void tidy(char *path)
{
	char *to = path;

	for (const char *from = path; *from; from++) {
		if (from[0] == '/' && from[1] == '.' && from[2] == '/')
			from++;
		else if (from[0] != '/' || from[1] != '/')
			*to++ = *from;
	}
	*to = '\0';
}

const char *redirect(int at, const char *path, char *joined)
{
	char *absolute = stpcpy(joined, session_directory());
	const size_t room = joined + PATH_MAX - absolute;
	ssize_t base = path[0] == '/' ? 0 : find_base(at, absolute, room);

	if (base < 0 || base + strlen(path) + sizeof("/") > room)
		return path;
	stpcpy(stpcpy(absolute + base, "/"), path);
	tidy(absolute);
	for (const char *const *prefix = prefixes; prefix < ARRAY_END(prefixes);
	     prefix++)
		if (!strncmp(absolute, *prefix, strlen(*prefix)))
			return joined;
	return path;
}

char *undo_redirection(char *path)
{
	const size_t length = strlen(session_directory());

	if (path && !strncmp(path, session_directory(), length) &&
	    path[length] == '/')
		memmove(path, path + length, strlen(path + length) + 1);
	return path;
}

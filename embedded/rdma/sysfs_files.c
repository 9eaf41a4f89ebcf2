// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Writing the directories, files and links that stand in for sysfs. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sysfs.h"

void note(const struct directory *directory, bool failed)
{
	if (failed && !*directory->error)
		*directory->error = -errno;
}

struct directory enter(const struct directory *parent, const char *format, ...)
{
	struct directory directory = *parent;
	char path[NAME_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	for (char *slash = strchr(path, '/'); slash;
	     slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		note(parent,
		     mkdirat(parent->fd, path, 0755) && errno != EEXIST);
		*slash = '/';
	}
	note(parent, mkdirat(parent->fd, path, 0755) && errno != EEXIST);
	directory.fd =
		openat(parent->fd, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	note(parent, directory.fd < 0);
	return directory;
}

void leave(const struct directory *directory)
{
	if (directory->fd >= 0)
		close(directory->fd);
}

static int create(const struct directory *directory, const char *name)
{
	int fd = openat(directory->fd, name, O_WRONLY | O_CREAT | O_CLOEXEC,
			0444);

	note(directory, fd < 0);
	return fd;
}

void put(const struct directory *directory, const char *name,
	 const char *format, ...)
{
	int fd = create(directory, name);
	va_list arguments;

	if (fd < 0)
		return;
	va_start(arguments, format);
	note(directory, vdprintf(fd, format, arguments) < 0);
	va_end(arguments);
	close(fd);
}

void put_bytes(const struct directory *directory, const char *name,
	       const void *bytes, size_t size)
{
	int fd = create(directory, name);

	if (fd < 0)
		return;
	note(directory, write(fd, bytes, size) < 0);
	close(fd);
}

void put_link(const struct directory *directory, const char *name,
	      const char *format, ...)
{
	char target[NAME_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(target, sizeof(target), format, arguments);
	va_end(arguments);
	note(directory, symlinkat(target, directory->fd, name));
}

void link_across(const struct directory *sys, const char *from,
		 const char *name, const char *to)
{
	struct directory directory = enter(sys, "%s", from);
	char up[NAME_SIZE], *end = stpcpy(up, "../");

	for (const char *at = from; *at; at++)
		if (*at == '/')
			end = stpcpy(end, "../");
	put_link(&directory, name, "%s%s", up, to);
	leave(&directory);
}

struct directory enter_class(const struct directory *sys, const char *parent,
			     const char *class, const char *name)
{
	char list[NAME_SIZE], path[NAME_SIZE];
	struct directory device;

	snprintf(list, sizeof(list), "class/%s", class);
	snprintf(path, sizeof(path), "%s/%s/%s", parent, class, name);
	link_across(sys, list, name, path);
	link_across(sys, path, "subsystem", list);
	device = enter(sys, "%s", path);
	if (strcmp(parent, NO_PARENT) != 0)
		put_link(&device, "device", "../../..%s", strrchr(parent, '/'));
	return device;
}

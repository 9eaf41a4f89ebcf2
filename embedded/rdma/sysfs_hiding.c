// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Takes a card out of /sys and /dev, and brings it back. Its directory, each
 * link to that and each of its nodes is moved to where no program looks, so
 * whoever keeps files in there up to date can go on.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "sysfs.h"
#include "uverbs.h"

#define HIDING_PLACE "removed"
#define MOST_PARTS   32

/* What is hidden of each card, by its path from the top, in the order it went.
 */
static struct parts {
	unsigned int count;
	char paths[MOST_PARTS][NAME_SIZE];
} hidden[CARD_MAX_CARDS];

static void name_hidden(char name[NAME_SIZE], unsigned int index,
			unsigned int part)
{
	snprintf(name, NAME_SIZE, HIDING_PLACE "-%u-%u", index, part);
}

static int hide(int root, unsigned int index, const char *directory,
		const char *name)
{
	struct parts *parts = &hidden[index];
	char *path = parts->paths[parts->count], aside[NAME_SIZE];

	if (parts->count == MOST_PARTS ||
	    snprintf(path, NAME_SIZE, "%s/%s", directory, name) >= NAME_SIZE)
		return -ENOSPC;
	name_hidden(aside, index, parts->count);
	if (renameat(root, path, root, aside))
		return -errno;
	parts->count++;
	return 0;
}

/* Each link in dev/char has the name of a node at the end of its target. */
static int hide_links(int root, unsigned int index, const char *path,
		      const char *slot)
{
	const int fd = openat(root, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	int err = directory ? 0 : -errno;

	while (!err && directory && (entry = readdir(directory))) {
		char target[NAME_SIZE] = "";

		if (readlinkat(fd, entry->d_name, target, sizeof(target) - 1) <
			    0 ||
		    !strstr(target, slot))
			continue;
		err = hide(root, index, path, entry->d_name);
		if (!err && !strcmp(path, "sys/dev/char"))
			err = hide(root, index, "dev/infiniband",
				   strrchr(target, '/') + 1);
	}
	if (directory)
		closedir(directory);
	else if (fd >= 0)
		close(fd);
	return err;
}

int sysfs_hide_device(int root, unsigned int index)
{
	/* libibverbs starts at the first. */
	static const char *const lists[] = {
		"sys/class/infiniband_verbs",
		"sys/class/infiniband",
		"sys/class/infiniband_mad",
		"sys/dev/char",
		"sys/bus/pci/devices",
		("sys/bus/pci/drivers/" PCI_DRIVER),
	};
	char slot[sizeof(PCI_BUS ":ffffffff.0")];
	int err = 0;

	snprintf(slot, sizeof(slot), PCI_SLOT, index + 1);
	for (size_t i = 0; !err && i < ARRAY_SIZE(lists); i++)
		err = hide_links(root, index, lists[i], slot);
	if (!err)
		err = hide(root, index, "sys/" PCI_ROOT, slot);
	if (err)
		sysfs_reveal_device(root, index);
	return err;
}

int sysfs_reveal_device(int root, unsigned int index)
{
	struct parts *parts = &hidden[index];

	for (; parts->count; parts->count--) {
		const char *path = parts->paths[parts->count - 1];
		char aside[NAME_SIZE];

		name_hidden(aside, index, parts->count - 1);
		if (renameat(root, aside, root, path))
			return -errno;
		/* By this time libibverbs tells a device from an earlier one.
		 */
		if (!strncmp(path, "sys/class/", strlen("sys/class/")))
			utimensat(root, path, NULL, 0);
	}
	return 0;
}

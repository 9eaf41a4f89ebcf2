// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Every file that tells of the device, with its text. */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "observer.h"

static void show_file(const char *path, const char *question)
{
	int fd = open(path, O_RDONLY);
	char text[PAGE + 1];
	ssize_t size = fd < 0 ? -1 : read(fd, text, PAGE);

	if (size < 0) {
		answer(question, "%s", error_name(errno));
	} else if (strstr(path, "counters/")) {
		/* What they count is a topic of its own. */
		text[size] = '\0';
		answer(question, "%s",
		       size > 1 && !strcmp(text + strspn(text, "0123456789"),
					   "\n") ?
			       "a number" :
			       "no number");
	} else {
		for (ssize_t i = 0; i < size; i++)
			if (text[i] < ' ' || text[i] > '~')
				text[i] = text[i] == '\n' ? '$' : '?';
		answer(question, "%.*s", (int)size, text);
	}
	close(fd);
}

static void show_link(const char *path, const char *question)
{
	char target[PATH_MAX] = "";
	struct stat status;

	NEED(readlink(path, target, sizeof(target) - 1) > 0);
	answer(question, "%s to %s", stat(path, &status) ? "dead link" : "link",
	       basename(target));
}

/* A question is a path without its first so many characters. */
static size_t top_length;
static bool deep;

static int show_entry(const char *path, const struct stat *status, int type,
		      struct FTW *place)
{
	if (type == FTW_SL) {
		show_link(path, path + top_length);
	} else if (type != FTW_D) {
		show_file(path, path + top_length);
	} else if (place->level && !deep) {
		answer(path + top_length, "directory");
		return FTW_SKIP_SUBTREE;
	}
	return FTW_CONTINUE;
}

static void show_tree(const char *name, const char *link, bool whole)
{
	char top[PATH_MAX];

	about("sysfs %s", name);
	top_length = strlen(NEED(realpath(link, top))) + 1;
	deep = whole;
	NEED(!nftw(top, show_entry, 8, FTW_PHYS | FTW_ACTIONRETVAL));
}

static void show_node(const char *question, const char *name)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "/dev/infiniband/%s", name);
	NEED(!stat(path, &status));
	answer(question, "%#o", status.st_mode);
}

void observe_sysfs(void)
{
	char function[PATH_MAX];

	snprintf(function, sizeof(function), "%s/device",
		 context->device->ibdev_path);
	show_tree("adapter", context->device->ibdev_path, true);
	show_tree("uverbs", context->device->dev_path, true);
	show_tree("rdma_cm", "/sys/class/misc/rdma_cm", true);
	show_tree("function", function, false);
	about("sysfs");
	show_file("/sys/class/infiniband_verbs/abi_version", "abi_version");
	about("node");
	show_node("uverbs", context->device->dev_name);
	show_node("rdma_cm", "rdma_cm");
}

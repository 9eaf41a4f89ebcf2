// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Which paths lead into the fabric's directory. That holds a sparse copy of
 * /sys and /dev, of which a program sees only the subtrees that are listed
 * here. A path is "ours" if it lies in one of them.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload.h"

#define ARRAY_END(array) ((array) + sizeof(array) / sizeof(*(array)))
#define QUOTED(text)	 #text
#define DIGITS(number)	 QUOTED(number)

#define UVERBS_NUMBERS DIGITS(UVERBS_MAJOR) ":"
#define CM_NUMBER      DIGITS(CM_MAJOR) ":" DIGITS(CM_MINOR)

static const struct subtree {
	/* Of a path. It may end within a name, and then covers its kin. */
	const char *prefix;
	/* It is ours only on a machine that has nothing there. */
	bool fills_gap;
} subtrees[] = {
	{ "/dev/infiniband", false },
	{ "/sys/bus/pci", true },
	{ "/sys/bus/pci/devices/" PCI_DOMAIN ":", false },
	{ "/sys/bus/pci/drivers/" PCI_DRIVER, false },
	{ "/sys/class/infiniband", false },
	{ "/sys/class/misc/rdma_cm", false },
	{ "/sys/class/pci_bus", true },
	{ "/sys/class/pci_bus/" PCI_DOMAIN ":", false },
	{ "/sys/dev/char/" CM_NUMBER, true },
	{ "/sys/dev/char/" UVERBS_NUMBERS, false },
	{ "/sys/devices/pci" PCI_DOMAIN ":", false },
	{ "/sys/devices/virtual/misc/rdma_cm", false },
};

_Static_assert(sizeof(subtrees) == SUBTREES * sizeof(*subtrees),
	       "count them again");

/* A path that enters a subtree, or names a node in one, has one of these. */
static const char *const hints[] = {
	"infiniband", "uverbs",	  "umad",	  "issm",	  "rdma_cm",
	"pci",	      PCI_DRIVER, PCI_DOMAIN ":", UVERBS_NUMBERS, CM_NUMBER,
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* The headers say that a path is never NULL, and programs try it anyway. */
bool may_be_ours(const char *volatile path)
{
	if (!path || !session_directory())
		return false;
	for (const char *const *hint = hints; hint < ARRAY_END(hints); hint++)
		if (strstr(path, *hint))
			return true;
	/* It may lead out of a subtree, and must not end up in the copy. */
	return starts_with(path, "..");
}

static bool machine_has(const char *path)
{
	const int saved_errno = errno;
	const bool found = !REAL(access)(path, F_OK);

	errno = saved_errno;
	return found;
}

bool is_ours(const char *path)
{
	for (const struct subtree *tree = subtrees; tree < ARRAY_END(subtrees);
	     tree++)
		if (starts_with(path, tree->prefix) &&
		    !(tree->fills_gap && machine_has(tree->prefix)))
			return true;
	return false;
}

int subtree_below(const char *directory, bool directly)
{
	const size_t length = strlen(directory);

	for (int i = 0; i < SUBTREES; i++) {
		const char *prefix = subtrees[i].prefix;

		if (length && starts_with(prefix, directory) &&
		    prefix[length] == '/' &&
		    !(directly && strchr(prefix + length + 1, '/')))
			return i;
	}
	return -1;
}

bool is_in_copy(const char *path)
{
	if (!session_directory() || !starts_with(path, session_directory()))
		return false;
	path += strlen(session_directory());
	return starts_with(path, "/sys/") || starts_with(path, "/dev/");
}

bool undo_redirection(char *path)
{
	const char *rest;

	if (!is_in_copy(path))
		return false;
	rest = path + strlen(session_directory());
	memmove(path, rest, strlen(rest) + 1);
	return true;
}

bool path_of_descriptor(int fd, char *path, size_t room)
{
	char link[sizeof("/proc/thread-self/fd/-") + 10];
	const int saved_errno = errno;
	ssize_t length;

	if (fd == AT_FDCWD) {
		length = syscall(SYS_getcwd, path, room) - 1;
	} else {
		snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
		length = REAL(readlink)(link, path, room);
	}
	errno = saved_errno;
	if (length <= 0 || (size_t)length >= room)
		return false;
	path[length] = '\0';
	return path[0] == '/';
}

/* Plain system calls, as a hook must not gain a cancellation point. */
bool path_of_directory(int at, const char *name, char *path, size_t room)
{
	const int saved_errno = errno;
	const int fd = (int)syscall(SYS_openat, at, name,
				    O_PATH | O_DIRECTORY | O_CLOEXEC);
	const bool found = fd >= 0 && path_of_descriptor(fd, path, room);

	if (fd >= 0)
		syscall(SYS_close, fd);
	errno = saved_errno;
	return found;
}

/* A path that is being made absolute, with no empty name, dot or dots. */
struct lookup {
	const char *in_copy; /* the fabric's directory, and then @path */
	char *path; /* empty for the root */
	size_t room;
	bool has_links; /* perhaps */
	bool was_in_copy;
};

static bool resolve_links(struct lookup *lookup)
{
	char *path = lookup->path;

	if (!lookup->has_links)
		return true;
	if (!path_of_directory(AT_FDCWD, is_ours(path) ? lookup->in_copy : path,
			       path, lookup->room))
		return false;
	lookup->was_in_copy |= undo_redirection(path);
	lookup->has_links = false;
	if (!path[1])
		path[0] = '\0';
	return true;
}

static bool may_start_subtree(const char *name)
{
	for (const struct subtree *tree = subtrees; tree < ARRAY_END(subtrees);
	     tree++)
		if (!tree->fills_gap &&
		    starts_with(name, strrchr(tree->prefix, '/') + 1))
			return true;
	return false;
}

static bool descend(struct lookup *lookup, const char *name, size_t length)
{
	char *path = lookup->path, *end;

	/* A link may have led to a parent, whose listing then showed @name. */
	if (may_start_subtree(name) && subtree_below(path, true) < 0 &&
	    !is_ours(path) && !resolve_links(lookup))
		return false;
	end = strchr(path, '\0');
	if (end - path + length + sizeof("/") > lookup->room)
		return false;
	*end++ = '/';
	*(char *)mempcpy(end, name, length) = '\0';
	lookup->has_links = true;
	return true;
}

static bool ascend(struct lookup *lookup)
{
	char *slash;

	if (!resolve_links(lookup))
		return false;
	slash = strrchr(lookup->path, '/');
	if (slash)
		*slash = '\0';
	return true;
}

static bool follow(struct lookup *lookup, const char *path)
{
	for (const char *name = path, *end;; name = end + 1) {
		bool followed = true;
		size_t length;

		end = strchrnul(name, '/');
		length = end - name;
		if (length == 2 && starts_with(name, ".."))
			followed = ascend(lookup);
		/* At the end, an empty name or a dot asks for a directory. */
		else if (!*end || length > 1 || (length && name[0] != '.'))
			followed = descend(lookup, name, length);
		if (!followed || !*end)
			return followed;
	}
}

/*
 * A walk of the fabric's directory itself, as by du or rm, must come back up
 * the way it went down, and not into the machine's /sys. So this tells by which
 * name the thread last entered a subtree.
 */
static __thread bool entered_by_copy __attribute__((tls_model("initial-exec")));

/* After setuid(), only a descriptor may still lead into the directory. */
static const char *make_reachable(char *joined, const char *absolute)
{
	const int saved_errno = errno;
	char prefix[sizeof("/proc/thread-self/fd/") + 10];
	int fd = -1, length;

	if (REAL(faccessat)(AT_FDCWD, session_directory(), X_OK, AT_EACCESS) &&
	    errno == EACCES)
		fd = session_directory_fd();
	errno = saved_errno;
	if (fd < 0 || sizeof(prefix) + strlen(absolute) > PATH_MAX)
		return joined;
	length =
		snprintf(prefix, sizeof(prefix), "/proc/thread-self/fd/%d", fd);
	memmove(joined + length, absolute, strlen(absolute) + 1);
	return memcpy(joined, prefix, length);
}

const char *redirect(int at, const char *path, char *joined)
{
	char *absolute = stpcpy(joined, session_directory());
	struct lookup lookup = { .in_copy = joined,
				 .path = absolute,
				 .room = joined + PATH_MAX - absolute };

	if (path[0] == '/') {
		if (is_in_copy(path)) {
			entered_by_copy = true;
			return path;
		}
	} else if (!path_of_descriptor(at, absolute, lookup.room)) {
		return path;
	} else if (undo_redirection(absolute)) {
		entered_by_copy |= !is_ours(absolute);
		if (entered_by_copy)
			return path;
		lookup.was_in_copy = true;
	} else if (!absolute[1]) {
		absolute[0] = '\0';
	}
	if (!follow(&lookup, path))
		return path;
	if (is_ours(absolute)) {
		entered_by_copy = false;
		return make_reachable(joined, absolute);
	}
	if (!lookup.was_in_copy)
		return path;
	return absolute[0] ? absolute : "/";
}

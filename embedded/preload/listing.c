// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Shows the fabric's entries ("ours") in the listings of the machine's
 * directories that hold them, such as /sys/class, and leaves out the machine's
 * entries that they hide.
 *
 * Ours come last. How far a stream has got in them is kept as its position,
 * which glibc remembers even if the kernel refuses it. So nothing has to track
 * streams, and telldir(), seekdir() and rewinddir() work without a hook.
 */

/* These macros would rename the functions that are defined here. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload.h"

/* The most entries of ours in one directory: each card's, and rdma_cm's. */
#define MOST_ENTRIES (CARD_MAX_CARDS + 1)
/* Plus the number of entries given. lseek() refuses it, and so stays put. */
#define OUR_POSITION (LONG_MIN + NODE_FILE_TIME)

_Static_assert(sizeof(struct dirent) == sizeof(struct dirent64),
	       "one function serves for both");

/* A directory of the machine's that has entries of ours. */
struct parent {
	char path[PARENT_SIZE];
	int number;
};

static bool identify(struct parent *parent, DIR *stream)
{
	return session_directory() &&
	       path_of_descriptor(dirfd(stream), parent->path,
				  sizeof(parent->path)) &&
	       (parent->number = subtree_below(parent->path, true)) >= 0;
}

static bool is_our_entry(const struct parent *parent, const char *name)
{
	char path[sizeof(parent->path) + NAME_MAX + 1];

	snprintf(path, sizeof(path), "%s/%s", parent->path, name);
	return is_ours(path);
}

static DIR *open_copy(const struct parent *parent)
{
	char *path = alloca(strlen(session_directory()) + sizeof(parent->path));

	stpcpy(stpcpy(path, session_directory()), parent->path);
	return REAL(opendir)(path);
}

/*
 * An entry has to outlast the call. Each has one place for all streams, as a
 * fabric's entries never change.
 */
static struct dirent *our_entry(const struct parent *parent, long index)
{
	static struct dirent entries[SUBTREES][MOST_ENTRIES];
	struct dirent *kept = NULL;
	const struct dirent *entry;
	const int saved_errno = errno;
	DIR *copy = index < MOST_ENTRIES ? open_copy(parent) : NULL;

	if (!copy) {
		/* The machine's own entries outlast a fabric. */
		if (errno == ENOENT || errno == EACCES)
			errno = saved_errno;
		return NULL;
	}
	for (long skipped = 0; !kept && (entry = REAL(readdir)(copy));) {
		if (!is_our_entry(parent, entry->d_name) || skipped++ < index)
			continue;
		kept = &entries[parent->number][index];
		kept->d_ino = entry->d_ino;
		kept->d_off = OUR_POSITION + index + 1;
		kept->d_reclen = entry->d_reclen;
		kept->d_type = entry->d_type;
		memcpy(kept->d_name, entry->d_name, strlen(entry->d_name) + 1);
	}
	closedir(copy);
	return kept;
}

static struct dirent *next_entry(DIR *stream)
{
	const unsigned long given =
		(unsigned long)telldir(stream) - OUR_POSITION;
	const int saved_errno = errno;
	struct parent parent;
	struct dirent *entry;

	if (given <= MOST_ENTRIES && identify(&parent, stream)) {
		entry = our_entry(&parent, (long)given);
	} else {
		do
			entry = REAL(readdir)(stream);
		while (entry && may_be_ours(entry->d_name) &&
		       identify(&parent, stream) &&
		       is_our_entry(&parent, entry->d_name));
		if (entry || errno != saved_errno || !identify(&parent, stream))
			return entry;
		entry = our_entry(&parent, 0);
	}
	if (entry) {
		seekdir(stream, entry->d_off);
		errno = saved_errno;
	}
	return entry;
}

typedef int filter_fn(const struct dirent *);
typedef int compare_fn(const struct dirent **, const struct dirent **);

static bool append(struct dirent ***list, int count, const struct dirent *entry)
{
	struct dirent **longer =
		reallocarray(*list, count + 1, sizeof(struct dirent *));

	if (!longer)
		return false;
	*list = longer;
	longer[count] = malloc(entry->d_reclen);
	return longer[count] && memcpy(longer[count], entry, entry->d_reclen);
}

/* Returns the number of entries, and leaves errno at zero unless it failed. */
static int collect(DIR *stream, struct dirent ***list, filter_fn *filter)
{
	const struct dirent *entry;
	int count = 0;

	for (errno = 0; (entry = next_entry(stream)); errno = 0) {
		if (filter && !filter(entry))
			continue;
		if (!append(list, count, entry))
			break;
		count++;
	}
	return count;
}

static int scan(int at, const char *path, struct dirent ***result,
		filter_fn *filter, compare_fn *compare)
{
	const int saved_errno = errno;
	struct dirent **list = NULL;
	char resolved[PARENT_SIZE];
	int count, error;
	DIR *stream;

	REDIRECT(at, path);
	if (!session_directory() ||
	    !path_of_directory(at, path, resolved, sizeof(resolved)) ||
	    subtree_below(resolved, true) < 0)
		return REAL(scandirat)(at, path, result, filter, compare);

	stream = REAL(opendir)(resolved);
	if (!stream)
		return -1;
	count = collect(stream, &list, filter);
	error = errno;
	closedir(stream);
	if (error) {
		while (count)
			free(list[--count]);
		free(list);
		errno = error;
		return -1;
	}
	if (compare && list)
		qsort(list, count, sizeof(struct dirent *),
		      (comparison_fn_t)compare);
	*result = list;
	errno = saved_errno;
	return count;
}

/* Threads may share a stream here, so only a parent's goes without its lock. */
static int copy_next_entry(DIR *stream, struct dirent *entry,
			   struct dirent **result)
{
	const int saved_errno = errno;
	const struct dirent *next;
	struct parent parent;
	int error;

	if (!identify(&parent, stream))
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
		return REAL(readdir_r)(stream, entry, result);
	errno = 0;
	next = next_entry(stream);
	error = errno;
	errno = saved_errno;
	*result = next ? memcpy(entry, next,
				offsetof(struct dirent, d_name) +
					strlen(next->d_name) + 1) :
			 NULL;
	return error;
}

#define SCAN_PARAMETERS(bits)                                \
	const char *path, struct dirent##bits ***list,       \
		int (*filter)(const struct dirent##bits *),  \
		int (*compare)(const struct dirent##bits **, \
			       const struct dirent##bits **)

#define HOOKS(bits)                                                            \
	EXPORT struct dirent##bits *readdir##bits(DIR *stream)                 \
	{                                                                      \
		return (void *)next_entry(stream);                             \
	}                                                                      \
	EXPORT int readdir##bits##_r(DIR *stream, struct dirent##bits *entry,  \
				     struct dirent##bits **result)             \
	{                                                                      \
		return copy_next_entry(stream, (void *)entry, (void *)result); \
	}                                                                      \
	EXPORT int scandirat##bits(int at, SCAN_PARAMETERS(bits))              \
	{                                                                      \
		return scan(at, path, (void *)list, (void *)filter,            \
			    (void *)compare);                                  \
	}                                                                      \
	EXPORT int scandir##bits(SCAN_PARAMETERS(bits))                        \
	{                                                                      \
		return scandirat##bits(AT_FDCWD, path, list, filter, compare); \
	}

HOOKS()
HOOKS(64)

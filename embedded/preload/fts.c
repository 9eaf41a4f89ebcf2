// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * fts(3) for a walk that meets the fabric's entries in /sys or /dev. The C
 * library's own reads directories past the hooks, and cannot be given others as
 * glob() can. This one always acts as with FTS_NOCHDIR, and without FTS_NOSTAT.
 */

/* This macro would rename the functions that are defined here. */
#undef _FILE_OFFSET_BITS

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "preload.h"
#include "walk.h"

/* Among a stream's options, far from the C library's private ones. */
#define OWN_STREAM 0x40000000

_Static_assert(sizeof(FTSENT) == sizeof(FTSENT64),
	       "one function serves for both");

bool walk_meets_ours(const char *root)
{
	const char *given = root;
	char resolved[PARENT_SIZE];

	REDIRECT(AT_FDCWD, root);
	return root != given ||
	       (session_directory() &&
		path_of_directory(AT_FDCWD, root, resolved, sizeof(resolved)) &&
		subtree_below(resolved, false) >= 0);
}

/* One allocation holds the status, and the entry with its name and path. */
static FTSENT *make_entry(FTSENT *parent, const char *name)
{
	const size_t above = parent ? parent->fts_pathlen : 0;
	const size_t length = strlen(name);
	struct stat *status = calloc(1, sizeof(struct stat) + sizeof(FTSENT) +
						above + 2 * (length + 1));
	FTSENT *entry;
	char *end;

	if (!status)
		return NULL;
	entry = (FTSENT *)(status + 1);
	end = stpcpy((char *)entry + offsetof(FTSENT, fts_name), name) + 1;
	entry->fts_path = entry->fts_accpath = end;
	if (above) {
		end = stpcpy(end, parent->fts_path);
		if (end[-1] != '/')
			*end++ = '/';
	}
	entry->fts_pathlen = stpcpy(end, name) - entry->fts_path;
	entry->fts_namelen = length;
	entry->fts_parent = parent;
	entry->fts_level =
		(short)(parent ? parent->fts_level + 1 : FTS_ROOTPARENTLEVEL);
	entry->fts_instr = FTS_NOINSTR;
	entry->fts_statp = status;
	return entry;
}

/* Returns the next of its siblings. */
static FTSENT *free_entry(FTSENT *entry)
{
	FTSENT *next = entry->fts_link;

	free(entry->fts_statp);
	return next;
}

static void free_list(FTSENT *list)
{
	while (list)
		list = free_entry(list);
}

static bool is_dot(const char *name)
{
	return !strcmp(name, ".") || !strcmp(name, "..");
}

static unsigned short classify_directory(FTSENT *entry)
{
	entry->fts_dev = entry->fts_statp->st_dev;
	entry->fts_ino = entry->fts_statp->st_ino;
	entry->fts_nlink = entry->fts_statp->st_nlink;
	if (entry->fts_level > FTS_ROOTLEVEL && is_dot(entry->fts_name))
		return FTS_DOT;
	for (FTSENT *above = entry->fts_parent;
	     above->fts_level >= FTS_ROOTLEVEL; above = above->fts_parent) {
		if (above->fts_dev == entry->fts_dev &&
		    above->fts_ino == entry->fts_ino) {
			entry->fts_cycle = above;
			return FTS_DC;
		}
	}
	return FTS_D;
}

static void examine(const FTS *stream, FTSENT *entry, bool follow)
{
	struct stat *status = entry->fts_statp;

	entry->fts_errno = 0;
	follow |= !!(stream->fts_options & FTS_LOGICAL);
	if (fstatat(AT_FDCWD, entry->fts_path, status,
		    follow ? 0 : AT_SYMLINK_NOFOLLOW)) {
		const int error = errno;
		const bool dangles = follow && !lstat(entry->fts_path, status);

		entry->fts_info = dangles ? FTS_SLNONE : FTS_NS;
		if (!dangles)
			entry->fts_errno = error;
	} else if (S_ISDIR(status->st_mode)) {
		entry->fts_info = classify_directory(entry);
	} else if (S_ISLNK(status->st_mode)) {
		entry->fts_info = FTS_SL;
	} else {
		entry->fts_info = S_ISREG(status->st_mode) ? FTS_F :
							     FTS_DEFAULT;
	}
}

static bool add_child(FTS *stream, FTSENT *parent, const char *name,
		      bool follow)
{
	FTSENT *entry = make_entry(parent, name);

	if (!entry)
		return false;
	examine(stream, entry, follow);
	entry->fts_link = stream->fts_child;
	stream->fts_child = entry;
	return true;
}

/* Puts fts_child in the caller's order, or else in that of its making. */
static bool order_children(FTS *stream)
{
	FTSENT **array, *entry;
	size_t count = 0, at;

	for (entry = stream->fts_child; entry; entry = entry->fts_link)
		count++;
	array = calloc(count + 1, sizeof(FTSENT *));
	if (!array)
		return false;
	for (entry = stream->fts_child, at = count; at; entry = entry->fts_link)
		array[--at] = entry;
	if (stream->fts_compar)
		qsort(array, count, sizeof(FTSENT *), stream->fts_compar);
	for (at = 0; at < count; at++)
		array[at]->fts_link = array[at + 1];
	stream->fts_child = array[0];
	free(array);
	return true;
}

static void drop_children(FTS *stream)
{
	free_list(stream->fts_child);
	stream->fts_child = NULL;
}

/* Fills fts_child for the current entry. Returns 0 or a positive errno. */
static int read_children(FTS *stream)
{
	DIR *directory = opendir(stream->fts_cur->fts_path);
	const struct dirent *found;
	int error;

	if (!directory)
		return errno;
	for (errno = 0; (found = readdir(directory)); errno = 0)
		if ((stream->fts_options & FTS_SEEDOT ||
		     !is_dot(found->d_name)) &&
		    !add_child(stream, stream->fts_cur, found->d_name, false))
			break;
	error = errno;
	closedir(directory);
	if (!error && !order_children(stream))
		error = ENOMEM;
	if (error)
		drop_children(stream);
	return error;
}

void walk_close(FTS *stream)
{
	drop_children(stream);
	for (FTSENT *entry = stream->fts_cur, *parent; entry; entry = parent) {
		parent = entry->fts_parent;
		free_list(entry);
	}
	free(stream);
}

/* The roots are the children of an entry that the caller never gets. */
FTS *walk_open(char *const *roots, int options,
	       int (*compare)(const void *, const void *))
{
	FTS *stream = calloc(1, sizeof(*stream));

	if (!stream)
		return NULL;
	stream->fts_options = options | FTS_NOCHDIR | OWN_STREAM;
	stream->fts_compar = compare;
	stream->fts_cur = make_entry(NULL, "");
	while (stream->fts_cur && *roots &&
	       add_child(stream, stream->fts_cur, *roots,
			 options & FTS_COMFOLLOW))
		roots++;
	if (*roots || !order_children(stream)) {
		walk_close(stream);
		return NULL;
	}
	return stream;
}

FTSENT *walk_children(FTS *stream)
{
	errno = !stream->fts_child && stream->fts_cur->fts_info == FTS_D ?
			read_children(stream) :
			0;
	return stream->fts_child;
}

/* From now on, a root's name is only the last part of its path. */
static void start_root(FTS *stream, FTSENT *root)
{
	const char *slash = strrchr(root->fts_path, '/');

	if (slash && strcmp(root->fts_path, "/") != 0) {
		root->fts_namelen = strlen(slash + 1);
		memcpy(root->fts_name, slash + 1, root->fts_namelen + 1);
	}
	stream->fts_dev = root->fts_dev;
}

/* Goes to the first entry of @list that is wanted, or else back to @parent. */
static FTSENT *advance(FTS *stream, FTSENT *parent, FTSENT *list)
{
	while (list && list->fts_instr == FTS_SKIP)
		list = free_entry(list);
	stream->fts_cur = list ?: parent;
	if (!list) {
		parent->fts_info = parent->fts_errno ? FTS_DNR : FTS_DP;
		errno = 0;
		return parent->fts_level < FTS_ROOTLEVEL ? NULL : parent;
	}
	if (list->fts_instr == FTS_FOLLOW)
		examine(stream, list, true);
	list->fts_instr = FTS_NOINSTR;
	if (list->fts_level == FTS_ROOTLEVEL)
		start_root(stream, list);
	return list;
}

FTSENT *walk_read(FTS *stream)
{
	FTSENT *entry = stream->fts_cur, *parent = entry->fts_parent, *children;
	const int instruction = entry->fts_instr;

	entry->fts_instr = FTS_NOINSTR;
	if (instruction == FTS_AGAIN ||
	    (instruction == FTS_FOLLOW &&
	     (entry->fts_info == FTS_SL || entry->fts_info == FTS_SLNONE))) {
		drop_children(stream);
		examine(stream, entry, instruction == FTS_FOLLOW);
		return entry;
	}
	if (parent && entry->fts_info != FTS_D)
		return advance(stream, parent, free_entry(entry));

	if (parent &&
	    (instruction == FTS_SKIP || (stream->fts_options & FTS_XDEV &&
					 entry->fts_dev != stream->fts_dev)))
		drop_children(stream);
	else if (!walk_children(stream))
		entry->fts_errno = errno;
	children = stream->fts_child;
	stream->fts_child = NULL;
	return advance(stream, entry, children);
}

/* What is not valid is left to the C library, which knows how to refuse it. */
static bool needs_own_stream(char *const *roots, int options)
{
	bool needed = false;

	for (; *roots; roots++) {
		if (!**roots || strlen(*roots) >= PATH_MAX)
			return false;
		needed = needed || walk_meets_ours(*roots);
	}
	return needed && !(options & ~FTS_OPTIONMASK);
}

/* fts_set() only writes to the entry, and so needs no hook. */
#define HOOKS(bits)                                                           \
	EXPORT FTS##bits *fts##bits##_open(                                   \
		char *const *roots, int options,                              \
		int (*compare)(const FTSENT##bits **, const FTSENT##bits **)) \
	{                                                                     \
		if (!needs_own_stream(roots, options))                        \
			return REAL(fts##bits##_open)(roots, options,         \
						      compare);               \
		return (void *)walk_open(roots, options, (void *)compare);    \
	}                                                                     \
	EXPORT FTSENT##bits *fts##bits##_read(FTS##bits *stream)              \
	{                                                                     \
		if (!(stream->fts_options & OWN_STREAM))                      \
			return REAL(fts##bits##_read)(stream);                \
		return (void *)walk_read((void *)stream);                     \
	}                                                                     \
	EXPORT FTSENT##bits *fts##bits##_children(FTS##bits *stream,          \
						  int options)                \
	{                                                                     \
		if (!(stream->fts_options & OWN_STREAM) ||                    \
		    options & ~FTS_NAMEONLY)                                  \
			return REAL(fts##bits##_children)(stream, options);   \
		return (void *)walk_children((void *)stream);                 \
	}                                                                     \
	EXPORT int fts##bits##_close(FTS##bits *stream)                       \
	{                                                                     \
		if (!(stream->fts_options & OWN_STREAM))                      \
			return REAL(fts##bits##_close)(stream);               \
		walk_close((void *)stream);                                   \
		return 0;                                                     \
	}

HOOKS()
HOOKS(64)

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * ftw() and nftw() for a walk that meets the fabric's entries in /sys or /dev.
 * The C library's own read directories past the hooks, and would miss them.
 */

/* This macro would rename the functions that are defined here. */
#undef _FILE_OFFSET_BITS

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload.h"
#include "walk.h"

#define KNOWN_FLAGS \
	(FTW_PHYS | FTW_MOUNT | FTW_CHDIR | FTW_DEPTH | FTW_ACTIONRETVAL)
#define UNREPORTED (-1)

struct walk {
	/* One of the two. */
	int (*ftw_visit)(const char *, const struct stat *, int);
	int (*nftw_visit)(const char *, const struct stat *, int, struct FTW *);
	int flags;
	FTS *stream;
	int start; /* the caller's directory, for FTW_CHDIR */
	void *seen; /* the directories so far, for tsearch() */
};

struct identity {
	dev_t device;
	ino_t inode;
};

static int compare_identities(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct identity));
}

/* Links lead to a directory by many ways, and it is walked only once. */
static bool is_new(struct walk *walk, const FTSENT *directory)
{
	struct identity *key = malloc(sizeof(*key)), **found;

	if (!key)
		return true;
	*key = (struct identity){ directory->fts_dev, directory->fts_ino };
	found = tsearch(key, &walk->seen, compare_identities);
	if (found && *found == key)
		return true;
	free(key);
	return !found;
}

/* fts_number marks a directory whose second visit is not to be reported. */
static int skip(FTSENT *entry)
{
	entry->fts_instr = FTS_SKIP;
	entry->fts_number = true;
	return UNREPORTED;
}

static int type_of(struct walk *walk, FTSENT *entry)
{
	if (walk->flags & FTW_MOUNT && entry->fts_info != FTS_NS &&
	    entry->fts_statp->st_dev != walk->stream->fts_dev &&
	    entry->fts_level > FTS_ROOTLEVEL)
		return skip(entry);

	switch (entry->fts_info) {
	case FTS_D:
		if (!(walk->flags & FTW_PHYS) && !is_new(walk, entry))
			return skip(entry);
		if (!walk_children(walk->stream) && errno) {
			skip(entry);
			return FTW_DNR;
		}
		return walk->flags & FTW_DEPTH ? UNREPORTED : FTW_D;
	case FTS_DP:
		return walk->flags & FTW_DEPTH && !entry->fts_number ?
			       FTW_DP :
			       UNREPORTED;
	case FTS_DC:
		return UNREPORTED;
	case FTS_NS:
		return FTW_NS;
	case FTS_SL:
		return FTW_SL;
	case FTS_SLNONE:
		return walk->ftw_visit ? FTW_NS : FTW_SLN;
	default:
		return FTW_F;
	}
}

static int report(const struct walk *walk, const FTSENT *entry, int type)
{
	struct FTW place = { .base = entry->fts_pathlen - entry->fts_namelen,
			     .level = entry->fts_level };
	const char *path = entry->fts_path;
	int result;

	if (walk->ftw_visit)
		return walk->ftw_visit(path, entry->fts_statp, type);
	if (!(walk->flags & FTW_CHDIR) || !place.base)
		return walk->nftw_visit(path, entry->fts_statp, type, &place);

	if (chdir(strndupa(path, place.base)))
		return -1;
	result = walk->nftw_visit(path, entry->fts_statp, type, &place);
	return fchdir(walk->start) ? -1 : result;
}

static int visit_all(struct walk *walk)
{
	FTSENT *entry;

	while ((entry = walk_read(walk->stream))) {
		const int type = type_of(walk, entry);
		int result;

		if (entry->fts_level == FTS_ROOTLEVEL &&
		    entry->fts_info == FTS_NS) {
			errno = entry->fts_errno;
			return -1;
		}
		result = type == UNREPORTED ? 0 : report(walk, entry, type);
		if (!result)
			continue;
		if (!(walk->flags & FTW_ACTIONRETVAL) ||
		    (result != FTW_SKIP_SUBTREE && result != FTW_SKIP_SIBLINGS))
			return result;
		do
			skip(entry);
		while (result == FTW_SKIP_SIBLINGS &&
		       (entry = entry->fts_link));
	}
	return 0;
}

static int walk_tree(struct walk *walk, const char *path)
{
	size_t length = strlen(path);
	int result = -1;

	while (length > 1 && path[length - 1] == '/')
		length--;
	walk->stream = walk_open(
		(char *[]){ strndupa(path, length), NULL },
		walk->flags & FTW_PHYS ? FTS_PHYSICAL : FTS_LOGICAL, NULL);
	if (!walk->stream)
		return -1;
	walk->start = walk->flags & FTW_CHDIR ? open(".", O_PATH | O_CLOEXEC) :
						AT_FDCWD;
	if (walk->start != -1)
		result = visit_all(walk);
	if (walk->start >= 0)
		close(walk->start);
	tdestroy(walk->seen, free);
	walk_close(walk->stream);
	return result;
}

#define HOOKS(bits)                                                            \
	EXPORT int ftw##bits(const char *path,                                 \
			     int (*visit)(const char *,                        \
					  const struct stat##bits *, int),     \
			     int most_fds)                                     \
	{                                                                      \
		if (!walk_meets_ours(path))                                    \
			return REAL(ftw##bits)(path, visit, most_fds);         \
		return walk_tree(&(struct walk){ .ftw_visit = (void *)visit }, \
				 path);                                        \
	}                                                                      \
	VERSIONED_HOOK(                                                        \
		int, nftw##bits,                                               \
		(const char *path,                                             \
		 int (*visit)(const char *, const struct stat##bits *, int,    \
			      struct FTW *),                                   \
		 int most_fds, int flags),                                     \
		{                                                              \
			struct walk walk = { .nftw_visit = (void *)visit,      \
					     .flags = flags };                 \
                                                                               \
			if (flags & ~KNOWN_FLAGS || !walk_meets_ours(path))    \
				return real(path, visit, most_fds, flags);     \
			return walk_tree(&walk, path);                         \
		})

HOOKS()
HOOKS(64)

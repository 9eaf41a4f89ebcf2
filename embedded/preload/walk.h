/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The walker of fts.c, on which ftw.c builds. It is used as fts(3) is. */
#ifndef MFHCA_EMBEDDED_PRELOAD_WALK_H
#define MFHCA_EMBEDDED_PRELOAD_WALK_H

#include <fts.h>
#include <stdbool.h>

/* False for "/", as this walker is no match for a whole file system. */
bool walk_meets_ours(const char *root);

FTS *walk_open(char *const *roots, int options,
	       int (*compare)(const void *, const void *));
FTSENT *walk_read(FTS *stream);
FTSENT *walk_children(FTS *stream);
void walk_close(FTS *stream);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Tells of a verbs program that cannot get the devices, which would otherwise
 * only find none. These allocate nothing, and so may run after vfork().
 */
#ifndef MFHCA_EMBEDDED_PROGRAM_PROGRAM_H
#define MFHCA_EMBEDDED_PROGRAM_PROGRAM_H

#include <limits.h>
#include <stdbool.h>

/* Finds the file that execvp() would run. */
bool find_program(const char *name, char path[PATH_MAX]);

/*
 * Both may print a line, in which the file is called @name. The first is for a
 * program that is about to start. The second is for an object of this process
 * that looks for devices, and is not the shared libibverbs.
 */
void warn_if_not_preloaded(const char *path, const char *name);
void warn_if_own_verbs(const char *path, const char *name);

#endif

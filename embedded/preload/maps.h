/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What registration learns about a program's mappings. The system calls on them
 * are raw, as registration caches hook the C library's.
 */
#ifndef MFHCA_EMBEDDED_PRELOAD_MAPS_H
#define MFHCA_EMBEDDED_PRELOAD_MAPS_H

#include "procfs.h"

/*
 * maps.c. Where the mappings from @start stop being all private or all shared.
 */
unsigned long end_of_kind(unsigned long start, unsigned long end,
			  bool *is_shared);

/* procfs.c. The first two are those of procfs.h, for this process. */
enum lookup query_mapping(unsigned long address, struct mapping *mapping);
enum lookup read_mapping(unsigned long address, unsigned int lines,
			 struct mapping *mapping);
/* Opens a maps file that outlasts the calling thread, or returns -1. */
int open_maps(void);

/* mapping_probe.c. From @start, as far as @end. Needs can_populate(). */
void probe_mapping(unsigned long start, unsigned long end,
		   struct mapping *mapping);

/* populate.c */
/* False before Linux 5.14. */
bool can_populate(void);
/* These return false if pinning would fail on one of the pages. */
bool populate(unsigned long start, unsigned long length);
/* Leaves a large range alone, unless the process uses userfaultfd. */
bool populate_for_registration(unsigned long start, unsigned long length);

/* mapped_files.c */
/* Takes the arguments of an mmap() that has succeeded, and keeps errno. */
void note_mapped_file(int fd, int flags);
/* Returns an O_PATH descriptor, or -1. */
int open_mapped_file(const struct mapping *mapping);

#endif

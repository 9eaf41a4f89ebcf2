/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What registration learns about a program's mappings. The system calls on them
 * are raw, as registration caches hook the C library's.
 */
#ifndef MFHCA_EMBEDDED_PRELOAD_MAPS_H
#define MFHCA_EMBEDDED_PRELOAD_MAPS_H

#include <limits.h>
#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>

/* One of the kernel's mappings, or a part of one. */
struct mapping {
	unsigned long start, end;
	unsigned int protection; /* PROT_READ and PROT_WRITE */
	bool is_shared; /* or may be */
	/* The inode is zero if there is no file, or if it is not known. */
	__u64 offset;
	dev_t device;
	ino_t inode;
	char path[PATH_MAX];
};

/*
 * maps.c. Where the mappings from @start stop being all private or all shared.
 */
unsigned long end_of_kind(unsigned long start, unsigned long end,
			  bool *is_shared);

/* procfs.c */
enum lookup {
	LOOKUP_FOUND,
	LOOKUP_HOLE,
	LOOKUP_UNANSWERED
};

enum lookup query_mapping(unsigned long address, struct mapping *mapping);
/* Reads the list of mappings from its start, but no more than @lines of it. */
enum lookup read_mapping(unsigned long address, unsigned int lines,
			 struct mapping *mapping);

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

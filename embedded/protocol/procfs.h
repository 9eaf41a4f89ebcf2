/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A process's mappings, from a descriptor of its maps file. */
#ifndef MFHCA_EMBEDDED_PROTOCOL_PROCFS_H
#define MFHCA_EMBEDDED_PROTOCOL_PROCFS_H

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

enum lookup {
	LOOKUP_FOUND,
	LOOKUP_HOLE,
	LOOKUP_UNANSWERED
};

/* Needs Linux 6.11. */
enum lookup procfs_query(int fd, unsigned long address,
			 struct mapping *mapping);
/* Reads the list of mappings from its start, but no more than @lines of it. */
enum lookup procfs_read(int fd, unsigned long address, unsigned int lines,
			struct mapping *mapping);

#endif

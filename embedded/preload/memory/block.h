/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Shareable blocks. Each is a mapping of its own of the heap's file, a sparse
 * memfd, at an offset that is never used again. Its pages go when both it and
 * its last MR have.
 */
#ifndef MFHCA_EMBEDDED_PRELOAD_MEMORY_BLOCK_H
#define MFHCA_EMBEDDED_PRELOAD_MEMORY_BLOCK_H

#include "memory.h"

struct block {
	struct range range;
	__u64 offset;
	ino_t file;
	unsigned int references; /* the program's, and each piece's */
	struct call_site *site;
	bool was_registered;
	bool keeps_pages; /* a private mapping of the file reads them */
};

enum inheritance {
	INHERIT_COPY,
	INHERIT_ZEROS,
	INHERIT_NOTHING,
};

/* A stretch of a block that still maps the file, and is alike throughout. */
struct part {
	struct range range;
	struct block *block;
	int protection;
	enum inheritance inheritance;
};

extern struct range *parts;

static inline __u64 file_offset(const struct block *block, uintptr_t address)
{
	return block->offset + (address - block->range.start);
}

/* blocks.c. The block's file, or -1 if the program has closed that. */
int file_of(const struct block *block);
void forget_file(void);
/* These two are for room in the heap's file that no block has. */
bool find_room(size_t size, __u64 *offset);
void return_room(__u64 offset, size_t size);
void punch_hole(int fd, __u64 offset, size_t size);

/* parts.c */
void part_drop(struct part *part);
/*
 * These copy what is not a hole. @to is an address, or an offset in the file.
 */
bool copy_from_file(int fd, off_t start, off_t end, __u64 to, bool to_file);
void part_read(const struct part *part, uintptr_t to);
/*
 * Gives the private mapping in the part's place its traits, and drops the part.
 */
void part_settle(struct part *part);
/* As part_settle(), after moving the private mapping at @copy there. */
void part_replace(struct part *part, uintptr_t copy);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A model of pinning. A frame stands for a physical page. The program's areas
 * point to frames as page tables do, and a region keeps those that its range
 * had when it was registered. The test's process owns the memory and the end a,
 * and b is its peer.
 */
#ifndef MFHCA_TESTS_MEMORY_MODEL_H
#define MFHCA_TESTS_MEMORY_MODEL_H

#include <sys/mman.h>

#include "../../support/verbs/fixture.h"

#define PAGE	   4096UL
#define MOST_PAGES 40
#define MOST_BYTES (MOST_PAGES * PAGE)
#define AREAS	   12
#define REGIONS	   12
#define WRITABLE   (PROT_READ | PROT_WRITE)

struct frame {
	unsigned int mappings, pins;
	/* The allocator has it back, and may keep its own data there. */
	bool is_reused;
	uint8_t bytes[PAGE];
};

/* Addresses and their frames. It is unused if @length is zero. */
struct span {
	uint8_t *start;
	size_t length;
	struct frame *frames[MOST_PAGES + 1]; /* NULL for a hole */
};

enum backing {
	PRIVATE,
	PRIVATE_FILE,
	SHARED,
	SHARED_FILE,
	BACKINGS
};

struct area {
	struct span span;
	bool is_allocated; /* by malloc() or its kin, and not mmap() */
	int fd; /* or zero */
	struct page {
		enum backing backing;
		int protection;
		/* Neighbours with the same number are in one mapping. */
		unsigned int mapping;
	} pages[MOST_PAGES + 1];
};

struct pinned {
	struct span span;
	struct ibv_mr *mr;
	uint64_t iova;
	bool is_writable;
};

/* Pages of one area. */
struct range {
	struct area *area;
	size_t first, count;
};

extern struct area areas[AREAS];
extern struct pinned regions[REGIONS];

/* frames.c */
struct frame *new_frame(void);
size_t pages_of(const struct span *span);
/* The page that holds the byte at @offset, and the reverse. */
size_t page_at(const struct span *span, size_t offset);
size_t offset_of(const struct span *span, size_t page);
uint8_t *address_of(const struct span *span, size_t page);
/* In place of the frame that is there. Either may be NULL. */
void map_frame(struct area *area, size_t page, struct frame *frame);
void read_frames(const struct span *span, size_t offset, void *to,
		 size_t length);
void write_frames(const struct span *span, size_t offset, const void *from,
		  size_t length);
void expect_frames(const struct span *span, size_t offset, const void *found,
		   size_t length);
/* Compares all that the program can read. */
void check_areas(bool shared_too);

/* calls.c. A remapping changes no byte of a frame that a region may have. */
void remap(void);
void allocate(void);
void release(void);
void reallocate(void);
void store(void);
void free_lazily(void);
void unprotect(struct area *area);
/* It must have no protected page. */
void release_area(struct area *area);
/* Picks pages in a row that all pass @test, which gets the first one too. */
typedef bool page_test(const struct area *area, size_t page, size_t first);
bool pick_range(struct range *range, struct area *area, page_test *test);
page_test is_writable;
/* Picks some of the area's bytes in that range, and returns their number. */
size_t pick_bytes(struct range range, size_t *offset);

/* requests.c */
void register_in(struct area *area);
void deregister(struct pinned *region);
void drop_reused_regions(void);
uint8_t read_by_peer(const struct pinned *region, size_t offset);
void check_region(const struct pinned *region);
/* A random one. It may call @meanwhile, if given, while a receive is posted. */
void request(void (*meanwhile)(void));
/* How many requests have used a frame that was no longer mapped. */
extern atomic_uint stale_requests;

/* steps.c. Each thread has its own sequence. */
size_t below(size_t limit);
/* From 1 to @most, with small numbers about as likely as large ones. */
size_t up_to(size_t most);
void randomize(uint8_t *bytes, size_t length);
/* The last notes are printed if the test fails. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif

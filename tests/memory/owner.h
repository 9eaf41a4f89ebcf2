/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The test's process owns some memory and the end a, and b is its peer. */
#ifndef MFHCA_TESTS_MEMORY_OWNER_H
#define MFHCA_TESTS_MEMORY_OWNER_H

#include <malloc.h>
#include <sys/mman.h>

#include "../support/verbs/fixture.h"

/* A multiple of the page of each kernel that runs these tests. */
#ifdef __aarch64__
#define PAGE 16384UL
#else
#define PAGE 4096UL
#endif
#define SIZE	  (8 * PAGE)
#define PEER_SIZE (2 * SIZE) /* of b's buffer */
#define WRITABLE  (PROT_READ | PROT_WRITE)

/* These are filled with @value. A block is page-aligned. */
uint8_t *new_block(size_t size, uint8_t value);
uint8_t *new_mapping(void *hint, size_t size, uint8_t value);
bool is_all(const uint8_t *bytes, size_t size, uint8_t value);
bool is_mapped(const void *address);

struct ibv_mr *register_memory(void *start, size_t size);
void deregister(struct ibv_mr *mr);
/* From the start of b's buffer to the start of the region, with id 1. */
struct work peer_work(enum ibv_wr_opcode opcode, const struct ibv_mr *mr,
		      size_t size);
/* These cover the region, or as much of it as b's buffer can. */
void peer_writes(const struct ibv_mr *mr, uint8_t value);
void expect_peer_reads(const struct ibv_mr *mr, uint8_t value);

void expect_clean_exit(pid_t child);
/* Whether the run has --private-memory. */
bool has_private_memory(void);

#endif

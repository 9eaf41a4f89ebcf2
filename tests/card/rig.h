/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Two cards with an engine and no firmware, each with one connected QP. A test
 * writes the rings by hand, and so can do what no driver would.
 */
#ifndef MFHCA_TESTS_CARD_RIG_H
#define MFHCA_TESTS_CARD_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <cmocka.h>

#include "card/engine/bus.h"
#include "card/engine/request.h"

#define PAGE	   MFHCA_PAGE_SIZE
#define UAR	   7
#define PD	   5
#define QPN	   0x42
#define CQN	   3
#define LOG_WQES   3
#define WQES	   (1U << LOG_WQES)
#define LOG_STRIDE 8
#define LOG_CQES   4

struct side {
	struct card *card;
	struct card_qp *qp;
	struct card_cq *cq; /* for both queues */
	__u32 key; /* gives every right to all memory, by bus address */
	char *data; /* four pages */
	/* The test's own counts. */
	__u32 sends, receives, polled;
};

extern struct side a, b;

/* Added to a bus address, this leaves the copy to the host, which counts. */
#define FAR (1ULL << 40)
extern unsigned int transfers;

void rig_open(const struct card_chip *chip_a, const struct card_chip *chip_b);
/* Fails if there was a violation that the test did not expect. */
int rig_close(void **state);
#define TEST(test) cmocka_unit_test_teardown(test, rig_close)

/* Another QP and CQ on a side's card, connected to those of the same index. */
struct side rig_add_qp(const struct side *first, unsigned int index);
void *rig_alloc(size_t size);
__u64 bus(const void *memory);
void *at_bus(__u64 address);
/* Gives the card a page of ICM, at address zero. */
void *rig_icm(struct side *side);
/* A ring of zeros in one piece, with the record that @like has. */
struct card_ring rig_ring(const struct card_ring *like, unsigned int log_size,
			  unsigned int log_stride);
void rig_use_datagrams(void);
/* An address vector that leads from a to b. */
struct mfhca_av rig_av(void);
struct mfhca_data_seg data_seg(__u32 key, __u64 address, __u32 length);

void ring(struct side *side, unsigned int offset, __u32 first, __u32 second);
/* Runs a send queue again, as its timer would. */
void retry(struct side *side);
void expect_violation(const char *words);
/* Turns explanations on. The pattern must match all since the last, if any. */
void rig_listen(void);
void expect_said(const char *pattern);
/* Returns whether the event was due, and clears it. */
bool take_event(_Atomic __u32 *events, enum mfhca_event_type type);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The verbs' rules for one pair of QPs, written from the specification and
 * sharing nothing with the product. It knows no queues, rings or packets.
 */
#ifndef MFHCA_TESTS_VERBS_MODEL_RULES_H
#define MFHCA_TESTS_VERBS_MODEL_RULES_H

#include "../../support/verbs/fixture.h"
#include "../../support/verbs/flush.h"

#define MEMORY	   32768
#define MAX_QUEUED 64
#define KEY_TAG	   0xffU /* the part of a window's key that a bind chooses */

/* A multiple of the page of each kernel that runs this. */
#ifdef __aarch64__
#define PAGE 16384
#else
#define PAGE 4096
#endif

struct outcome {
	uint64_t id;
	enum ibv_wc_status status;
	enum ibv_wr_opcode opcode;
	uint32_t length;
	uint32_t invalidated; /* by a SEND that has arrived */
};

struct outcomes {
	struct outcome list[MAX_QUEUED];
	unsigned int count;
};

/* A side has one of each at most. */
enum grant_name {
	WHOLE,
	REGION,
	ON_DEMAND,
	WINDOW_1,
	WINDOW_2,
	GRANTS
};

/* A region or a window. It has no length while it opens nothing in the PD. */
struct grant {
	void *handle; /* in the owner's process */
	uint32_t key;
	uint64_t start, length;
	uint64_t
		origin; /* the address that it gives to the side's first byte */
	unsigned int access; /* a window's has some of its region's */
	const struct grant *region; /* that a window is bound to */
};

/* What is mapped where the on-demand region is. A hole has no protection. */
struct page {
	unsigned int frame; /* a page of the side's memory */
	int protection;
};

struct receive_queue {
	struct srq {
		struct ibv_srq *handle; /* in the owner's process, or NULL */
		uint32_t number; /* for XRC */
	} srq;
	unsigned int count, capacity;
	struct work receives[MAX_QUEUED];
};

struct side {
	struct side *peer;
	enum ibv_qp_type type;
	enum ibv_qp_state state;
	bool shares_receives, has_heard;
	bool has_sent; /* in this turn */
	/* What its device has of the extensions. */
	bool has_atomic_write, resizes_srqs;
	unsigned int flush_rights;
	uint64_t builders; /* its QP's send_ops_flags */
	unsigned int access, max_inline, max_sges, mtu;
	struct grant grants[GRANTS];

	uint64_t address;
	uint8_t memory[MEMORY];
	bool undefined[MEMORY];
	uint64_t view; /* the address of these pages, if it has them */
	struct page pages[MEMORY / PAGE];
	struct receive_queue queues[2]; /* an XRC target has both */

	/* What the device owes the program. */
	struct outcomes sent, received;
	unsigned int events; /* a bit for each type */
};

#define FLUSH_RIGHTS (ACCESS_FLUSH_GLOBAL | ACCESS_FLUSH_PERSISTENT)

/*
 * ibv_send_wr has no members for these two, so they borrow an atomic's. An
 * ATOMIC WRITE's data is in swap.
 */
#define flush_length(request) ((request)->wr.atomic.compare_add)
#define flush_types(request)  ((request)->wr.atomic.swap)
#define flush_level(request)  ((request)->imm_data)

static inline bool is_extension(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_WRITE || opcode == WR_FLUSH;
}

static inline bool is_reliable(const struct side *side)
{
	return side->type != IBV_QPT_UC && side->type != IBV_QPT_UD;
}

/* grants.c. A @right of zero is that to read locally. */
extern unsigned int grants_used; /* a bit for each that data went through */
bool key_allows(const struct side *side, uint32_t key, unsigned int right);
bool is_granted(const struct side *side, struct ibv_sge range,
		unsigned int right);
/* Whether an on-demand range has mappings for the right. Any other has. */
bool is_mapped(const struct side *side, struct ibv_sge range,
	       unsigned int right);
/* Where a byte of a range is in the side's memory. */
size_t locate(const struct side *side, struct ibv_sge range, uint32_t byte);
/* A failed request may have written some of what it had the right to write. */
void spoil(struct side *side, const struct ibv_sge *ranges, int count,
	   unsigned int right);
bool may_bind(const struct side *side, const struct ibv_send_wr *wr);
void apply_bind(struct side *side, const struct ibv_send_wr *wr);
bool may_invalidate(const struct side *side, uint32_t key);
/* Whether the key is of a window of type 2 that is not bound. */
bool names_free_window(const struct side *side, uint32_t key);
void apply_invalidation(struct side *side);

/* rules.c. The errnos of the verbs. */
int post_error(const struct side *side, const struct work *work);
/* Here and below, a receive names its SRQ as an XRC request does. */
int receive_error(const struct side *side, const struct work *work);
int resize_error(const struct side *side, const struct receive_queue *queue,
		 unsigned int capacity);
int region_error(unsigned int access);
int change_error(const struct side *side, enum ibv_qp_state to, int mask);
/* What a step to @to needs beside the state, or -1 if there is no such step. */
int attributes_for(const struct side *side, enum ibv_qp_state to);
/* What is wrong with a request, as a number below FAULT_SETS; or zero. */
#define FAULT_SETS (1 << 11)
unsigned int faults_of(const struct side *side, const struct work *work);
/* False if the specification allows more than one result. */
bool is_decided(const struct side *side, const struct work *work);

extern unsigned int page_faults;

void apply_send(struct side *side, const struct work *work);
void apply_receive(struct side *side, const struct work *work);
void apply_change(struct side *side, const struct ibv_qp_attr *attr, int mask);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The verbs' rules for one pair of QPs, written from the specification and
 * sharing nothing with the product. It knows no queues, rings or packets.
 */
#ifndef MFHCA_TESTS_VERBS_MODEL_RULES_H
#define MFHCA_TESTS_VERBS_MODEL_RULES_H

#include "../../support/verbs/fixture.h"

#define MEMORY	   32768
#define MAX_QUEUED 64

struct outcome {
	uint64_t id;
	enum ibv_wc_status status;
	enum ibv_wr_opcode opcode;
	uint32_t length;
};

struct outcomes {
	struct outcome list[MAX_QUEUED];
	unsigned int count;
};

struct grant {
	uint32_t key;
	uint64_t start, length;
	unsigned int access;
};

struct side {
	struct side *peer;
	enum ibv_qp_type type;
	enum ibv_qp_state state;
	bool shares_receives, has_heard;
	bool has_sent; /* in this turn */
	unsigned int access, max_inline, max_sges, max_receives, mtu;
	struct grant grants[2];

	uint64_t address;
	uint8_t memory[MEMORY];
	bool undefined[MEMORY];
	struct work receives[MAX_QUEUED];
	unsigned int receive_count;

	/* What the device owes the program. */
	struct outcomes sent, received;
	unsigned int events; /* a bit for each type */
};

/* The errnos of the verbs. */
int post_error(const struct side *side, const struct work *work);
int receive_error(const struct side *side, const struct work *work);
int region_error(unsigned int access);
int change_error(const struct side *side, enum ibv_qp_state to, int mask);
/* What a step to @to needs beside the state, or -1 if there is no such step. */
int attributes_for(const struct side *side, enum ibv_qp_state to);
/* False if the specification allows more than one result. */
bool is_decided(const struct side *side, const struct work *work);

void apply_send(struct side *side, const struct work *work);
void apply_receive(struct side *side, const struct work *work);
void apply_change(struct side *side, const struct ibv_qp_attr *attr, int mask);

#endif

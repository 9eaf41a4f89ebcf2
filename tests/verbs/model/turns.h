/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Random verbs, valid and invalid. Each goes to the device and to the model,
 * which must agree on its errno.
 */
#ifndef MFHCA_TESTS_VERBS_MODEL_TURNS_H
#define MFHCA_TESTS_VERBS_MODEL_TURNS_H

#include "rules.h"

extern uint64_t next_id;

uint32_t pick(uint32_t bound);
struct side *side_of(struct end *end);

void send_some(struct end *end);
void receive_some(struct end *end);
void replace_region(struct end *end);
void destroy_what_is_in_use(struct end *end);
void change_state(struct end *end);
/* One valid step towards RTS. */
void advance(struct end *end);

/* batch.c. Gives an end of this process a QP that takes ibv_wr_* too. */
void extend(struct end *end);
/* A @rehearsal builds the batch once before, and aborts it. */
void post_batch(struct ibv_qp *qp, const struct work *works, unsigned int count,
		bool rehearsal);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Random verbs, valid and invalid. Each goes to the device and to the model,
 * which must agree on its errno.
 */
#ifndef MFHCA_TESTS_VERBS_MODEL_TURNS_H
#define MFHCA_TESTS_VERBS_MODEL_TURNS_H

#include "rules.h"

/*
 * Data is gathered from the first half of a buffer, which nothing writes. Each
 * SGE of a list has a lane of its own.
 */
#define HALF (MEMORY / 2)
#define LANE (HALF / SGES)

extern uint64_t next_id;

uint32_t pick(uint32_t bound);
bool rarely(void);
struct side *side_of(struct end *end);

void send_some(struct end *end);
void receive_some(struct end *end);
void resize_srq(struct end *end);
void destroy_what_is_in_use(struct end *end);
void change_state(struct end *end);
/* One valid step towards RTS. */
void advance(struct end *end);

/* regions.c. The first gives a side each grant that its device can have. */
void open_grants(struct end *end);
void close_grants(struct end *end);
/* Replaces a region or a window, or changes a mapping. */
void change_grants(struct end *end);
/* For a side that has the window. */
void pick_bind(struct end *end, enum grant_name window, struct work *work);
void bind_type_1(struct end *end);

/* batch.c. Gives an end of this process a QP that takes ibv_wr_* too, and
 * returns its send_ops_flags. */
uint64_t extend(struct end *end);
/* A @rehearsal builds the batch once before, and aborts it. */
void post_batch(struct ibv_qp *qp, const struct work *works, unsigned int count,
		bool rehearsal);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Single-steps a sender into its doorbell, to stop or kill it there. The full
 * run tries every instruction, and the quick one a spread of them.
 */
#ifndef MFHCA_TESTS_CARD_STEPPING_H
#define MFHCA_TESTS_CARD_STEPPING_H

#include "fixture.h"

#define TRIALS (getenv("MFHCA_TEST_FULL") ? ~0U : 40)
#define LENGTH 100

/* Its buffer has the pattern 1 if it is apart, and else 0. */
struct end *connect_sender(struct end *served, bool is_apart);
/* For an end that is apart, whose bytes the test can then no longer see. */
void make_buffer_private(struct end *end);
/*
 * @rkey is for a WRITE, or for a SEND to invalidate. Returns how many of the
 * steps there were to take.
 */
unsigned int step_into_post(struct end *sender, enum ibv_wr_opcode opcode,
			    uint32_t rkey, unsigned int steps);
/* Returns false once the post has returned. */
bool take_step(struct end *sender);
void run_to_system_call(struct end *sender);
void resume(struct end *sender, bool has_finished);
/* Each trial returns how far it stepped, and has ends of its own. */
void try_instructions(unsigned int (*trial)(unsigned int steps),
		      unsigned int trials);

#endif

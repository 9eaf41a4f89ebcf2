/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Requests from a to b that fail, and the line that each side must get. */
#ifndef MFHCA_TESTS_EXPLAIN_PROVOKE_H
#define MFHCA_TESTS_EXPLAIN_PROVOKE_H

#include "../support/verbs/heard.h"

/* b is in a process of its own, which shows who is told what. */
void open_two(enum ibv_qp_type type);
void connect_two(enum ibv_qp_type type);
/* Runs the command on the test's fabric. */
void mfhca(const char *arguments);
/* Pulls the cable of the end's port, or puts it back. It must have the card to
 * itself. */
void plug(struct end *end, bool plugged);

/* For a request that has been posted. */
void expect_failure(const char *status, const char *reason);
/* b refuses the request, with an event. */
void expect_refusal(struct work work, const char *status, const char *reason);
/* A WRITE to @target. The ends are connected again afterwards. */
void expect_bad_rkey(struct ibv_sge target, const char *flaw);
/* b's receive takes the blame. a's line is left to be read. */
void expect_bad_receive(struct work work, const char *status,
			const char *reason);
/* Brings a up with @own, and resets it once a WRITE has had no answer. */
void expect_silence(struct ibv_qp_attr own, const char *reason);

#endif

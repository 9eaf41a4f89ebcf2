/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Rounds of verbs, for a thread to be interrupted in. */
#ifndef MFHCA_TESTS_INTERRUPTION_LOAD_H
#define MFHCA_TESTS_INTERRUPTION_LOAD_H

#include "../support/verbs/fixture.h"

#define TRIALS (getenv("MFHCA_TEST_FULL") ? 100 : 10)

enum load {
	LONG_WRITES,
	SHORT_SENDS, /* to itself */
	BATCHES,
	EMPTY_POLLS,
	SLOW_VERBS,
	LOADS,
};

/* Returns an end that is connected as the load needs. */
struct end *open_loaded(enum load load, bool is_apart);
/* In the end's process. Returns false if a request has failed. */
bool run_round(struct end *end, enum load load);
/* Up to 300 microseconds, and never 0. */
unsigned int random_delay(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Looking at the fabric that a test runs in, from outside the verbs. */
#ifndef MFHCA_TESTS_KILLS_OBSERVE_H
#define MFHCA_TESTS_KILLS_OBSERVE_H

#include <jansson.h>

#include "../support/verbs/fixture.h"

int connect_to_daemon(void);
pid_t daemon_pid(void);
/* The answer of `mfhca show --json`, which must come in time. */
json_t *show(void);
/* How many entries /proc/@pid/@directory has. */
int count_in_proc(pid_t pid, const char *directory);

/* What the fabric holds: objects, ICM, and the daemon's own resources. */
struct holdings {
	int owners, objects, descriptors, threads;
	long icm_bytes;
};

/* Waits until the daemon has been at rest for a moment. */
struct holdings settled_holdings(void);
/* Waits until they are as they were. */
void expect_holdings(struct holdings before);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the tests of embedded mode's surroundings share. */
#ifndef MFHCA_TESTS_HOSTING_HOSTING_H
#define MFHCA_TESTS_HOSTING_HOSTING_H

#include <sys/wait.h>

#include "../support/verbs/fixture.h"

/*
 * exchange.c. Only a system call reaches the private memory of another process,
 * so these use that in place of the ends' buffers.
 */
void use_private_memory(void); /* from now on, for a and b */
/* A WRITE, a READ and a SEND, each too long for any short cut. */
void expect_exchange(struct end *end);
struct work private_work(struct end *end, enum ibv_wr_opcode opcode);

/* filter.c. For good, and in children too, as Yama's scope 2 does. */
action_fn refuse_process_vm_calls;
/* The same for PROCMAP_QUERY, which Linux lacks before 6.11. */
void refuse_mapping_queries(void);

static inline void expect_clean_exit(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

#endif

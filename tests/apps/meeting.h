/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * For a program that runs once on each of several hosts, with the arguments
 * "FILE RANK RANKS GID_INDEX". The copies learn of each other through that
 * file, which starts empty, so that the network carries nothing but their
 * verbs.
 */
#ifndef MFHCA_TESTS_APPS_MEETING_H
#define MFHCA_TESTS_APPS_MEETING_H

#include <errno.h>
#include <error.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <infiniband/verbs.h>

#define MAX_RANKS 32
#define QKEY	  0x11223344

#define require(condition)                                            \
	do {                                                          \
		if (!(condition)) {                                   \
			error(0, errno, "rank %u, line %d: %s", rank, \
			      __LINE__, #condition);                  \
			exit(1);                                      \
		}                                                     \
	} while (0)

struct member {
	union ibv_gid gid;
	uint64_t address;
	uint32_t rkey, srqn;
	uint32_t qpns[MAX_RANKS]; /* by the peer's rank */
};

extern unsigned int rank, ranks;
extern struct member *members;
extern struct ibv_pd *pd;
extern struct ibv_cq *cq;
extern struct ibv_mr *mr;

/* Opens the device, and returns @size bytes of zeros that all ranks may reach.
 */
void *join(int argc, char **argv, size_t size);
void wait_for_all(void);

/* The attributes of every step to RTS, for a caller to alter. */
struct ibv_qp_attr path_to(unsigned int peer);
void bring_up(struct ibv_qp *qp, struct ibv_qp_attr attr);

/* Sleeps, as there may be many more ranks than processors. */
struct ibv_wc next_completion(void);

#endif

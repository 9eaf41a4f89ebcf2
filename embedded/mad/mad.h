/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Stands in for Linux's MAD layer. It owns QP0 and QP1 of every port, gives
 * each MAD that comes to the driver or to an agent, and repeats requests that
 * get no answer. Callers hold mad_lock(), and so do the functions that it calls
 * back.
 */
#ifndef MFHCA_EMBEDDED_MAD_MAD_H
#define MFHCA_EMBEDDED_MAD_MAD_H

#include "agent.h"
#include "timer.h"

/* Before the first SMP: has every InfiniBand port open its QP0, to answer. */
int mad_open_subnet(void);
/* Checks what a program has given, and finds the source GID. */
int mad_check_address(struct mad_address *to);
/* Sets or clears a port's IsSM capability. */
int mad_mark_manager(struct ib_device *device, u32 port, bool is_manager);
/*
 * @follow hears of a port that may have changed, before the subnet manager that
 * changed it has its answer. @tables are its P_Keys and GIDs.
 */
void mad_follow_ports(void (*follow)(struct ib_device *device, u32 port,
				     bool tables));

/* Queues a copy, so nothing is called back. A failure is the same as a loss. */
void mad_send(const struct mad_address *to, const struct ib_mad *mad);
/* Whether so many wait at that port that no more should be taken on. */
bool mad_is_congested(const struct mad_address *at);
/* For an answer that its asker can ask for again. A flood's are dropped. */
void mad_reply(const struct mad_receive *request, const struct ib_mad *mad);

/* A MAD that is sent until it is cancelled. Its owner fills in these four. */
struct mad_request {
	struct ib_mad mad;
	struct mad_address to;
	u32 timeout_ms; /* after each try */
	u8 retries;

	u32 wait_ms;
	u8 retries_left;
	void (*timed_out)(struct mad_request *request);
	struct timer timer;
};

void mad_request_start(struct mad_request *request,
		       void (*timed_out)(struct mad_request *request));
/* Waits so long from now on, and after each later try. */
void mad_request_extend(struct mad_request *request, u32 timeout_ms);
void mad_request_cancel(struct mad_request *request);

/* The rest is for worker.c. */
int mad_open_ports(struct ib_device *const *devices, unsigned int count,
		   void (*interrupt)(struct ib_cq *cq, void *unused));
void mad_close_ports(void);
void mad_arm_ports(void);
/* Sends some of what is queued, and takes in what has come. False if idle. */
bool mad_run_ports(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Threads that run send queues for the firmware's service thread. That thread
 * delivers everybody's events, so it must not make a long copy itself.
 */
#ifndef MFHCA_FABRIC_COPIERS_H
#define MFHCA_FABRIC_COPIERS_H

#include <pthread.h>
#include <sys/queue.h>

#include "card/card.h"

/* So many long copies can run before another has to wait for one. */
#define MOST_COPIERS 8

struct copiers {
	pthread_mutex_t mutex;
	pthread_cond_t wanted;
	STAILQ_HEAD(, copier_job) jobs;
	unsigned int job_count;
	unsigned int idle, started, numbered;
	bool stopping;
	pthread_t threads[MOST_COPIERS];
};

void copiers_init(struct copiers *copiers);
/* Returns false if no thread or memory is to be had for it. */
bool copiers_run_sends(struct copiers *copiers, struct card *card, __u32 qpn);
/* Finishes the jobs, and ends the threads. */
void copiers_destroy(struct copiers *copiers);

#endif

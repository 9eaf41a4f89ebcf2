// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A pool of threads that run send queues, so that a long copy does not hold up
 * the service thread.
 */
#include <stdlib.h>

#include "card/thread.h"
#include "copiers.h"

struct copier_job {
	STAILQ_ENTRY(copier_job) link;
	struct card *card;
	__u32 qpn;
};

void copiers_init(struct copiers *copiers)
{
	*copiers = (struct copiers){ .mutex = PTHREAD_MUTEX_INITIALIZER,
				     .wanted = PTHREAD_COND_INITIALIZER };
	STAILQ_INIT(&copiers->jobs);
}

/* Returns NULL once the copiers are to stop. */
static struct copier_job *await_job(struct copiers *copiers)
{
	struct copier_job *job;

	pthread_mutex_lock(&copiers->mutex);
	copiers->idle++;
	while (!copiers->job_count && !copiers->stopping)
		pthread_cond_wait(&copiers->wanted, &copiers->mutex);
	copiers->idle--;
	job = STAILQ_FIRST(&copiers->jobs);
	if (job) {
		STAILQ_REMOVE_HEAD(&copiers->jobs, link);
		copiers->job_count--;
	}
	pthread_mutex_unlock(&copiers->mutex);
	return job;
}

static void *run_jobs(void *argument)
{
	struct copiers *copiers = argument;
	struct copier_job *job;

	/* The daemon's other threads must not take its locks for their own. */
	pthread_mutex_lock(&copiers->mutex);
	card_thread.holder = ++copiers->numbered << CARD_THREAD_SHIFT;
	pthread_mutex_unlock(&copiers->mutex);

	while ((job = await_job(copiers))) {
		card_run_sends(job->card, job->qpn);
		free(job);
	}
	return NULL;
}

bool copiers_run_sends(struct copiers *copiers, struct card *card, __u32 qpn)
{
	struct copier_job *job = malloc(sizeof(*job));
	bool is_taken;

	if (!job)
		return false;
	*job = (struct copier_job){ .card = card, .qpn = qpn };

	pthread_mutex_lock(&copiers->mutex);
	if (copiers->idle <= copiers->job_count &&
	    copiers->started < MOST_COPIERS &&
	    !pthread_create(&copiers->threads[copiers->started], NULL, run_jobs,
			    copiers))
		copiers->started++;
	is_taken = copiers->started;
	if (is_taken) {
		STAILQ_INSERT_TAIL(&copiers->jobs, job, link);
		copiers->job_count++;
		pthread_cond_signal(&copiers->wanted);
	} else {
		free(job);
	}
	pthread_mutex_unlock(&copiers->mutex);
	return is_taken;
}

void copiers_destroy(struct copiers *copiers)
{
	pthread_mutex_lock(&copiers->mutex);
	copiers->stopping = true;
	pthread_cond_broadcast(&copiers->wanted);
	pthread_mutex_unlock(&copiers->mutex);
	for (unsigned int i = 0; i < copiers->started; i++)
		pthread_join(copiers->threads[i], NULL);
}

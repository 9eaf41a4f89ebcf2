// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/completion.h>
#include <linux/jiffies.h>

#include "card/control.h"
#include "mad.h"
#include "worker.h"

/* After so many rounds, a thread leaves the rest to the worker. */
#define ROUNDS 64

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_t worker;
static struct completion wanted;
/* Under the lock. The deadline is zero while there is no worker to wake. */
static unsigned long worker_deadline;
static bool stopping;

/* It may come in a thread that holds the lock, inside a firmware command. */
static void interrupt(struct ib_cq *cq, void *unused)
{
	complete(&wanted);
}

/* Returns when there is more to do, in jiffies. */
static unsigned long work(void)
{
	const struct card_caller caller = card_caller;
	int rounds = 0;

	/* What others have sent is not for the caller's trace or fault rules.
	 */
	card_caller = (struct card_caller){};
	while (timers_run_one())
		;
	while (rounds < ROUNDS && mad_run_ports())
		rounds++;
	card_caller = caller;
	return rounds < ROUNDS ? timers_next_deadline() : jiffies;
}

void mad_lock(void)
{
	pthread_mutex_lock(&mutex);
}

void mad_unlock(void)
{
	unsigned long deadline = work();

	if (deadline < worker_deadline) {
		worker_deadline = deadline;
		complete(&wanted);
	}
	pthread_mutex_unlock(&mutex);
}

static void sleep_until(unsigned long deadline)
{
	unsigned long now = jiffies;

	if (deadline == NO_DEADLINE)
		wait_for_completion(&wanted);
	else if (deadline > now)
		wait_for_completion_timeout(&wanted, deadline - now);
}

static void *run_worker(void *unused)
{
	mad_lock();
	while (!stopping) {
		unsigned long deadline = worker_deadline = work();

		/* A CQ that has completions by now interrupts at once. */
		mad_arm_ports();
		pthread_mutex_unlock(&mutex);
		sleep_until(deadline);
		mad_lock();
	}
	worker_deadline = 0;
	pthread_mutex_unlock(&mutex);
	return NULL;
}

int mad_start_worker(void)
{
	stopping = false;
	return -pthread_create(&worker, NULL, run_worker, NULL);
}

void mad_stop_worker(void)
{
	mad_lock();
	stopping = true;
	mad_unlock();
	complete(&wanted);
	pthread_join(worker, NULL);
}

int mad_start(struct ib_device *const *devices, unsigned int count)
{
	init_completion(&wanted);
	return mad_open_ports(devices, count, interrupt);
}

void mad_stop(void)
{
	mad_close_ports();
}

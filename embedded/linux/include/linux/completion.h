/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Completions, on a mutex and a condition variable. */
#ifndef MFHCA_LINUX_COMPLETION_H
#define MFHCA_LINUX_COMPLETION_H

#include <linux/sched.h>
#include <pthread.h>

struct completion {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	unsigned int done;
};

void init_completion(struct completion *completion);
void complete(struct completion *completion);
unsigned long wait_for_completion_timeout(struct completion *completion,
					  unsigned long timeout);

static inline void reinit_completion(struct completion *completion)
{
	completion->done = 0;
}

static inline void wait_for_completion(struct completion *completion)
{
	wait_for_completion_timeout(completion, MAX_SCHEDULE_TIMEOUT);
}

#endif

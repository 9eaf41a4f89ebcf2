// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Time, and waiting for it or for another thread. */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/jiffies.h>
#include <linux/kernel.h>
#include <time.h>
#include <unistd.h>

#define NANOSECONDS_PER_JIFFY (1000000000 / HZ)

__thread struct task_struct current_task;

unsigned long read_jiffies(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * HZ + now.tv_nsec / NANOSECONDS_PER_JIFFY;
}

void usleep_range(unsigned long shortest, unsigned long longest)
{
	usleep(shortest);
}

void init_completion(struct completion *completion)
{
	*completion = (struct completion){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
}

void complete(struct completion *completion)
{
	pthread_mutex_lock(&completion->lock);
	completion->done++;
	pthread_cond_signal(&completion->changed);
	pthread_mutex_unlock(&completion->lock);
}

unsigned long wait_for_completion_timeout(struct completion *completion,
					  unsigned long timeout)
{
	unsigned long start = jiffies, end = start + timeout + 1, left = 0;
	struct timespec deadline = {
		.tv_sec = end / HZ,
		.tv_nsec = end % HZ * NANOSECONDS_PER_JIFFY,
	};

	pthread_mutex_lock(&completion->lock);
	while (!completion->done &&
	       !pthread_cond_clockwait(&completion->changed, &completion->lock,
				       CLOCK_MONOTONIC, &deadline))
		;
	if (completion->done) {
		completion->done--;
		left = max_t(long, timeout - (jiffies - start), 1);
	}
	pthread_mutex_unlock(&completion->lock);
	return left;
}

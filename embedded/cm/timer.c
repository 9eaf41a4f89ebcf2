// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "cm.h"
#include "rdma/watch.h"

#define NS_PER_MS     1000000ULL
#define NS_PER_SECOND 1000000000ULL

/* By deadline. */
static TAILQ_HEAD(timer_queue, cm_id) timers = TAILQ_HEAD_INITIALIZER(timers);
static struct watch alarm_clock;

static u64 now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* This also takes back a ring that has not been read. */
static void wind_up(void)
{
	u64 deadline = TAILQ_EMPTY(&timers) ? 0 :
					      TAILQ_FIRST(&timers)->deadline;
	const struct itimerspec setting = {
		.it_value = { deadline / NS_PER_SECOND,
			      deadline % NS_PER_SECOND },
	};

	timerfd_settime(alarm_clock.fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

void timer_cancel(struct cm_id *id)
{
	bool was_first = id == TAILQ_FIRST(&timers);

	if (id->expired)
		TAILQ_REMOVE(&timers, id, in_timers);
	id->expired = NULL;
	if (was_first)
		wind_up();
}

void timer_set(struct cm_id *id, u32 ms, void (*expired)(struct cm_id *id))
{
	struct cm_id *earlier;

	timer_cancel(id);
	id->deadline = now() + ms * NS_PER_MS;
	id->expired = expired;
	TAILQ_FOREACH_REVERSE(earlier, &timers, timer_queue, in_timers)
		if (earlier->deadline <= id->deadline) {
			TAILQ_INSERT_AFTER(&timers, earlier, id, in_timers);
			return;
		}
	TAILQ_INSERT_HEAD(&timers, id, in_timers);
	wind_up();
}

static void ring(struct watch *watch, uint32_t events)
{
	struct cm_id *id;

	pthread_mutex_lock(&cm_mutex);
	while ((id = TAILQ_FIRST(&timers)) && id->deadline <= now()) {
		void (*expired)(struct cm_id * id) = id->expired;

		timer_cancel(id);
		expired(id);
	}
	pthread_mutex_unlock(&cm_mutex);
}

int timers_start(void)
{
	int err;

	alarm_clock.ready = ring;
	alarm_clock.fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (alarm_clock.fd < 0)
		return -errno;
	err = watch_add(&alarm_clock, EPOLLIN);
	if (err)
		close(alarm_clock.fd);
	return err;
}

void timers_stop(void)
{
	watch_remove(&alarm_clock);
	close(alarm_clock.fd);
}

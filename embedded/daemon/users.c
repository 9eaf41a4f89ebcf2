// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * What keeps a daemon running: its connections, liveness locks and open files.
 * The main thread ends a daemon in the background soon after the last has gone.
 */
#include <sys/eventfd.h>

#include "internal.h"

static atomic_t users;
static atomic_t prompt_exit;

static void clear_counter(struct watch *watch, uint32_t events)
{
	eventfd_t count;

	eventfd_read(watch->fd, &count);
}

/* Wakes the main thread when the number of users reaches zero. */
static struct watch none_left = { .ready = clear_counter };

int users_start(void)
{
	none_left.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return none_left.fd < 0 ? -errno : watch_add(&none_left, EPOLLIN);
}

void users_add(int change)
{
	if (!atomic_add_return(change, &users))
		eventfd_write(none_left.fd, 1);
}

bool users_exist(void)
{
	return atomic_read(&users);
}

void users_ask_for_prompt_exit(void)
{
	atomic_set(&prompt_exit, true);
}

bool users_want_prompt_exit(void)
{
	return atomic_read(&prompt_exit);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <errno.h>
#include <stddef.h>

#include "watch.h"

static int epoll_fd;

int watch_init(void)
{
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	return epoll_fd < 0 ? -errno : 0;
}

static int control(int operation, struct watch *watch, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	return epoll_ctl(epoll_fd, operation, watch->fd, &event) ? -errno : 0;
}

int watch_add(struct watch *watch, uint32_t events)
{
	return control(EPOLL_CTL_ADD, watch, events);
}

void watch_change(struct watch *watch, uint32_t events)
{
	control(EPOLL_CTL_MOD, watch, events);
}

void watch_remove(struct watch *watch)
{
	control(EPOLL_CTL_DEL, watch, 0);
}

bool watch_wait(int timeout_ms)
{
	struct epoll_event event;
	int count = epoll_wait(epoll_fd, &event, 1, timeout_ms);

	if (count > 0) {
		struct watch *watch = event.data.ptr;

		watch->ready(watch, event.events);
	}
	return count;
}

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The daemon's main thread waits for descriptors, and calls their owners. */
#ifndef MFHCA_EMBEDDED_RDMA_WATCH_H
#define MFHCA_EMBEDDED_RDMA_WATCH_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>

struct watch {
	int fd;
	/* Must not block. Errors and hang-ups are always reported. */
	void (*ready)(struct watch *watch, uint32_t events);
};

/* These return 0 or a negative errno. Any thread may add and change. */
int watch_init(void);
int watch_add(struct watch *watch, uint32_t events);
void watch_change(struct watch *watch, uint32_t events);
/* Only from the main thread, so that no call can follow. */
void watch_remove(struct watch *watch);
/* Makes at most one call. Returns false if the time ran out. */
bool watch_wait(int timeout_ms);

#endif

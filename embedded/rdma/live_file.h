/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Files whose number is found out when they are opened, by any program and by
 * any system call, and which cost nothing until then.
 *
 * The daemon holds a write lease on each, so the kernel has an open() wait, and
 * sends SIGIO. The daemon puts a new leased file under the name, writes the
 * number into the old one, and lets the opener go on. It keeps the old one up
 * to date for as long as that is open, since a monitor may read it again.
 */
#ifndef MFHCA_EMBEDDED_RDMA_LIVE_FILE_H
#define MFHCA_EMBEDDED_RDMA_LIVE_FILE_H

#include <rdma/ib_verbs.h>

/* How old the number in a file that stays open may get. */
#define LIFESPAN_MS 10

struct live_source {
	/* Returns 0 or a negative errno. It may wait for the firmware. */
	int (*read)(const struct live_source *source, u64 *value);
	struct ib_device *device;
	u32 port;
	unsigned int index;
};

/*
 * These return 0 or a negative errno. Starting blocks SIGIO, and must come
 * before any other thread does.
 */
int live_files_start(void);
/* @path is below @root, which must stay open. */
int live_file_add(int root, const char *path, const struct live_source *source);
/* Unlinks them. No source of the device is read once this has returned. */
void live_files_remove(const struct ib_device *device);

#endif

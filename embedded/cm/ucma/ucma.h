/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Stands in for Linux's rdma_ucm: the commands that librdmacm sends with
 * write(). Any thread may call, and no call waits for an event.
 */
#ifndef MFHCA_EMBEDDED_CM_UCMA_UCMA_H
#define MFHCA_EMBEDDED_CM_UCMA_UCMA_H

#include <stdbool.h>
#include <stddef.h>

struct ib_device;
struct netns;
struct ucma_file;

struct ucma_call {
	/* What was written, header and all. */
	const void *request;
	size_t request_size;
	/* For SET_OPTION: the value, of no bytes if it could not be read. */
	const void *option;
	size_t option_size;
	/* For MIGRATE_ID: the file that it names, or NULL if that is none. */
	struct ucma_file *other;

	/* Zeroed room; then how much of it to copy to the caller. */
	void *response;
	size_t response_size;
};

/* Both need the MAD layer to have started, and no file to be open. */
int ucma_start(struct ib_device *const *devices, unsigned int count);
void ucma_stop(void);
/* After a namespace, an address or an MTU has changed. Needs mad_lock(). */
void ucma_follow_hosts(void);

/*
 * Its ids are in @netns, which must outlast it.
 * @set_readable hears of each new event, and of whether any is left after one
 * was asked for or taken back. It must not block. Returns NULL if memory is
 * short.
 */
struct ucma_file *ucma_open(struct netns *netns,
			    void (*set_readable)(void *cookie, bool readable),
			    void *cookie);
/* Destroys every id that is left. */
void ucma_close(struct ucma_file *file);
/* Returns 0 or a negative errno, which for want of an event is -EAGAIN. */
int ucma_write(struct ucma_file *file, struct ucma_call *call);

#endif

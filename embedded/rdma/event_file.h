/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Completion channels and the asynchronous event file. The program has the
 * reading end of a pipe or a socket, so poll() and O_NONBLOCK need no hook.
 */
#ifndef MFHCA_EMBEDDED_RDMA_EVENT_FILE_H
#define MFHCA_EMBEDDED_RDMA_EVENT_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct event_file;
struct ib_device;

/*
 * Each record starts with the 64-bit handle of the object that it is about.
 * Returns NULL and sets errno on failure; the caller closes *@reader.
 */
struct event_file *event_file_create(size_t record_size,
				     const struct ib_device *device,
				     int *reader);
/* Brings the pipes of @device to their end, once none of its CQs is left. */
void event_files_hang_up(const struct ib_device *device);
/*
 * A socket, as a pipe would not become readable when the daemon dies. Its
 * creator ends it, in place of a put.
 */
struct event_file *event_file_create_async(size_t record_size, int *reader);
void event_file_end_async(struct event_file *file);
/* Another descriptor of its reading end, or -1 with errno set. */
int event_file_copy_async(const struct event_file *file);
/* Takes a reference to the file whose pipe has this inode number. */
struct event_file *event_file_find(uint64_t inode, size_t record_size);
void event_file_put(struct event_file *file);

/* Names the number that is odd while records may be out of their pipe. */
void event_file_count_rewrites(_Atomic uint32_t *count);

void event_file_add_cq(struct event_file *file);
void event_file_remove_cq(struct event_file *file);
/*
 * For a channel that has CQs: the descriptor through which any process may
 * write the events of those on @device, or zero if there is none.
 */
int event_file_short_cut(const struct event_file *file,
			 const struct ib_device *device);

/*
 * Counts the record in *@sent, if that is not NULL. Returns false if it has to
 * wait for room in the pipe.
 */
bool event_file_send(struct event_file *file, const void *record,
		     uint32_t *sent);
/*
 * Takes back the unread records of an object that is gone, and returns how many
 * of its @sent the program has read.
 */
uint32_t event_file_forget(struct event_file *file, uint64_t handle,
			   uint32_t sent);

#endif

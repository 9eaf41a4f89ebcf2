/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the files of the daemon share. */
#ifndef MFHCA_EMBEDDED_DAEMON_INTERNAL_H
#define MFHCA_EMBEDDED_DAEMON_INTERNAL_H

#include <pthread.h>

#include "card/card.h"
#include "daemon.h"
#include "fabric.h"
#include "rdma/uverbs.h"
#include "rdma/watch.h"

struct daemon {
	const struct daemon_config *config;
	struct fabric *fabric;
	struct ib_device *devices[CARD_MAX_CARDS];
};

/* A process that has joined the fabric. Regions may outlive it. */
struct process {
	struct mm_struct mm;
	struct fabric *fabric;
	atomic_t references;
	unsigned int space;
	atomic_t queue_blocks;
	atomic_t ended; /* and none of its requests is still running */
	/* Of the command that it is waiting for. */
	struct command_extras extras;
};

/* place.c. Starts and ends take this lock, which closing it releases. */
int place_lock(const struct fabric_place *place);
void place_clear(const struct fabric_place *place);

/* daemon.c. Each client and device file counts as a user. */
void daemon_count_user(int change);
void daemon_leave_when_idle(void);
int daemon_start_thread(void *(*function)(void *), void *argument);

/* client.c */
void client_accept(struct daemon *daemon, int socket);

/* process.c */
struct process *process_create(struct fabric *fabric, pid_t pid, u64 guard);
/* Whether it has ended, and nothing refers to its memory. */
bool process_is_spent(struct process *process);
void process_put(struct process *process);

/* device_file.c. These return a descriptor, or 0, or a negative errno. */
int device_file_open(struct daemon *daemon, u64 card);
int device_file_serve(struct process *process, struct message *message,
		      struct message_fds *fds);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the files of the daemon share. */
#ifndef MFHCA_EMBEDDED_DAEMON_INTERNAL_H
#define MFHCA_EMBEDDED_DAEMON_INTERNAL_H

#include <pthread.h>
#include <sys/queue.h>

#include "card/card.h"
#include "daemon.h"
#include "fabric.h"
#include "rdma/uverbs.h"
#include "rdma/watch.h"

struct daemon {
	int directory;
	int door; /* the members' end; see protocol_knock() */
	const struct daemon_config *config;
	struct fabric *fabric;
	struct ib_device *devices[CARD_MAX_CARDS];
};

/* A process that has joined the fabric. Regions may outlive it. */
struct process {
	struct mm_struct mm;
	LIST_ENTRY(process) link;
	u64 token;
	struct fabric *fabric;
	atomic_t references;
	unsigned int space;
	unsigned int debug_flags; /* enum card_debug_flag */
	atomic_t queue_blocks;
	atomic_t ended;
	/* Of the command that it is waiting for. */
	struct command_extras extras;
	int given_fd;
	u64 heap_share; /* or zero */
	void *tracked; /* see leaks.c */
};

/* A message that becomes its own reply. The descriptors are closed after. */
struct request {
	struct message message;
	struct message_fds given;
	struct message_fds reply;
	struct process *process;
};

/* Passes a negative errno through. */
static inline int reply_with_fd(struct request *request, int fd)
{
	if (fd < 0)
		return fd;
	request->reply.fds[request->reply.count++] = fd;
	return 0;
}

/* An open node of /dev/infiniband, as the first member of its kind's own. */
struct open_file {
	struct watch watch; /* the pipe's writing end */
	LIST_ENTRY(open_file) link;
	unsigned int references;
	u64 inode;
	const struct open_file_ops *ops;
};

struct open_file_ops {
	int (*serve)(struct open_file *file, struct request *request);
	/* Follows the last close, in a thread that may wait. May recur. */
	void (*release)(struct open_file *file);
};

/* Below, an int is a descriptor, or 0, or a negative errno. */

/* place.c. Starts and ends take this lock, which closing it releases. */
int place_lock(const struct fabric_place *place);
void place_clear(const struct fabric_place *place);

/* daemon.c. Each connection, tether and open file counts as a user. */
void daemon_count_user(int change);
void daemon_leave_when_idle(void);
int daemon_start_thread(void *(*function)(void *), void *argument);

/*
 * detach.c. Forks, and gives the child a descriptor. The parent waits, and
 * exits with the status that is sent there.
 */
int detach(void);
void tell_parent(int parent, char status);

/* devices.c. Removal ends the fabric, and is false if anything is left over. */
int devices_add(struct daemon *daemon, int directory);
/* Sets the card of @cable, if its device is one of the fabric's. */
void devices_find(const struct daemon *daemon, struct cable_change *cable);
bool devices_remove(struct daemon *daemon);

/* lease.c */
int lease_answer(const struct daemon *daemon, struct request *request);

/* client.c */
void client_admit(struct daemon *daemon, int socket);
/* Only if it is of this user. */
void client_accept(struct daemon *daemon, int socket);
/* Closes the socket, and leaves @error as the answer to its first request. */
void client_turn_away(int socket, int error);

/* tether.c. Gives the far end; @released is called when that is gone. */
int tether_create(void (*released)(void *argument), void *argument);
bool any_tether_is_held(void);

/* descriptor.c. Opens the file anew, with its own offset and flags. */
int reopen(int fd, int flags);
/* Whether too few are left to keep another. @any is one that is open. */
bool descriptors_are_short(int any);
void raise_descriptor_limit(void);

/* process.c. Joining gives the tether, and finding takes a reference. */
int process_join(struct fabric *fabric, struct request *request);
struct process *process_find(u64 token);
/* Whether it has ended, and nothing refers to its memory. */
bool process_is_spent(struct process *process);
void process_put(struct process *process);

/* run.c. A lease gives its tether. */
int run_lease(struct card_switch *sw, struct request *request);
void run_listen(struct request *request);
void run_stop_listening(struct process *process);
void run_write_line(struct card_host *host, __u32 client, const char *line);

/* leaks.c. The report is for a process that nothing refers to any more. */
int leaks_track(const struct daemon *daemon, struct request *request);
void leaks_report(struct process *process);

/* pin.c. The first two are the operations of a process's mm. */
int pin_hold(struct mm_struct *mm, unsigned long address, size_t length,
	     bool write, u64 *bus);
void pin_release(struct mm_struct *mm, u64 bus);
int pin_give_chunk(struct process *process, u64 *first);
void pin_take_chunks(struct process *process);
/* The least space above @after that has a pin in the share, or zero. */
u32 pin_next_sharer(const struct bus_header *header, u64 share, u32 after);

/*
 * share.c. Gives an id with a reference, or zero. *@offset is in the file, and
 * then in the share.
 */
u64 share_get(struct bus_header *header, int fd, u64 *offset, u64 length);
void share_hold(u64 id);
void share_put(struct bus_header *header, u64 id);
/* Returns once no peer can touch the file beyond @size through a view. */
void share_shrink(struct fabric *fabric, dev_t device, ino_t inode, u64 size);
int share_open(struct bus *unused, u64 id, struct bus_extent *extent);

/* open_file.c. Once it has started, a file frees itself. */
int open_file_start(struct open_file *file, const struct open_file_ops *ops,
		    unsigned int node);
/* Asks the kernel, as the main thread may not have heard of it yet. */
bool open_file_is_closed(const struct open_file *file);
int open_file_serve(struct request *request);

/* device_file.c, cm_file.c */
int cm_file_open(void);
int device_file_open(struct daemon *daemon, unsigned int card);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the files of the daemon share. */
#ifndef MFHCA_EMBEDDED_DAEMON_INTERNAL_H
#define MFHCA_EMBEDDED_DAEMON_INTERNAL_H

#include <pthread.h>
#include <sys/queue.h>

#include "card/card.h"
#include "daemon.h"
#include "fabric.h"
#include "netns/netns.h"
#include "rdma/uverbs.h"
#include "rdma/watch.h"

struct daemon {
	int directory;
	/* A process that has joined gets a copy, to hand in new connections. */
	int door;
	const struct daemon_config *config;
	struct fabric *fabric;
	struct ib_device *devices[CARD_MAX_CARDS];
};

/* A process that has joined the fabric. Its MRs may outlive it. */
struct process {
	struct mm_struct mm;
	LIST_ENTRY(process) link;
	u64 token;
	struct fabric *fabric;
	atomic_t references;
	/* Its number on the bus, and as the cards' client. */
	unsigned int space;
	unsigned int debug_flags; /* enum card_debug_flag */
	atomic_t queue_blocks;
	atomic_t ended;
	bool is_over_lock_limit;
	/* Of the command that it is waiting for. */
	struct command_extras extras;
	int given_fd;
	u64 heap_share; /* or zero */
	u64 address_space; /* where the bus shows that, or zero */
	void *tracked; /* a tsearch() tree of its objects, under --leaks */
};

/* A network namespace that shares the fabric. */
struct host {
	LIST_ENTRY(host) link;
	struct netns *netns;
	unsigned int users;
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

/* An open node of /dev/infiniband. Each kind's structure starts with this. */
struct open_file {
	struct watch watch; /* the pipe's writing end */
	LIST_ENTRY(open_file) link;
	unsigned int references;
	u64 inode;
	struct host *host;
	const struct open_file_ops *ops;
};

struct open_file_ops {
	int (*serve)(struct open_file *file, struct request *request);
	/* Follows the last close, in a thread that may wait, once or more. */
	void (*release)(struct open_file *file);
};

/*
 * The files follow from the lowest up, and each calls only those before it. An
 * int is a descriptor, or 0, or a negative errno.
 */

/* descriptor.c. Opens the file anew, with its own offset and flags. */
int reopen(int fd, int flags);
/* Whether too few are left to keep another. @any is one that is open. */
bool descriptors_are_short(int any);
void raise_descriptor_limit(void);

/* thread.c */
int thread_start_detached(void *(*function)(void *), void *argument);

/* users.c. Each connection, liveness lock and open file counts as a user. */
int users_start(void);
void users_add(int change);
bool users_exist(void);
/* Has the daemon end as soon as it has no user, without lingering. */
void users_ask_for_prompt_exit(void);
bool users_want_prompt_exit(void);

/*
 * place.c. Returns a descriptor that locks the runtime directory until it is
 * closed. A daemon holds it while it starts and while it ends.
 */
int place_lock(const struct fabric_place *place);
void place_clear(const struct fabric_place *place);

/*
 * detach.c. Forks, and gives the child a descriptor. The parent waits, and
 * exits with the status that is sent there. Of the open files, only @kept
 * stays.
 */
int detach(int kept);
void tell_parent(int parent, char status);

/* announce.c. Explains to each process that is in the audience. */
void audience_add(struct process *process);
void audience_remove(struct process *process);
void announce(const char *line);

/* netdev.c. The two that can fail have complained by then. */
bool netdev_choose(const char *text);
/* The interface's name, or NULL without --netdev. */
const char *netdev_interface(void);
/* Waits so long for another fabric to let go of the UDP port. */
bool netdev_start(const struct daemon *daemon, int patience_ms);
/* These two need mad_lock(), while the hosts are being followed. */
void netdev_follow(struct ib_device *device);
void netdev_stop(void);

/* hosts.c. Opening reads the daemon's own, and starting follows them all. */
int hosts_open(void);
int hosts_start(const struct daemon *daemon);
void hosts_stop(void);
/* Returns once the fabric knows of each change that has been made. */
void hosts_catch_up(void);
/* The host that @request comes from, or NULL if memory is short. */
struct host *host_enter(struct request *request);
void host_leave(struct host *host);

/* devices.c. Removal ends the fabric, and is false if anything is left over. */
int devices_add(struct daemon *daemon, int directory);
/* Sets the card of @change, if it names one of the fabric's devices. */
void devices_find(const struct daemon *daemon, struct cable_change *change);
bool devices_remove(struct daemon *daemon);

/*
 * liveness.c. Returns the descriptor for a client to hold. @released is called
 * when the last copy or mapping of that descriptor has gone.
 */
int liveness_lock_create(void (*released)(void *argument), void *argument);
bool any_liveness_lock_is_held(void);

/*
 * share.c. Gives a share's id with a reference, or zero. *@offset is in the
 * file on entry, and in the share on return.
 */
u64 share_get(struct bus_header *header, int fd, u64 *offset, u64 length);
void share_hold(u64 id);
void share_put(struct bus_header *header, u64 id);
/*
 * Returns once no peer can touch the file beyond @size through a mapping.
 * @wait_for_copies has to outwait the copies that are using one share.
 */
void share_shrink(struct fabric *fabric, dev_t device, ino_t inode, u64 size,
		  void (*wait_for_copies)(struct fabric *fabric, u64 id));
int share_open(struct bus *unused, u64 id, struct bus_extent *extent);

/* pin.c. The first two are the operations of a process's mm. */
int pin_hold(struct mm_struct *mm, unsigned long address, size_t length,
	     bool write, u64 *bus);
void pin_release(struct mm_struct *mm, u64 bus);
int pin_give_chunk(struct process *process, u64 *first);
void pin_take_chunks(struct process *process);
/* Outwaits the running requests of each process that has a pin in @share. */
void pin_wait_for_sharers(struct fabric *fabric, u64 share);

/* backing.c. The first is an operation of a process's mm. */
int backing_open(struct mm_struct *mm, u64 bus);
void backing_close(u64 bus);
int backing_write_back(u64 bus);

/* address_space.c. The first two are operations of a process's mm. */
int address_space_expose(struct mm_struct *mm, u64 *bus);
s64 address_space_accessible_in(struct mm_struct *mm, u64 address, u64 length,
				bool write);
s64 address_space_accessible(const struct bus_access *access);
/* For a process that has ended. */
void address_space_close(struct process *process);

/* run.c. Adds a lease to a run, and returns the lease's liveness lock. */
int run_lease(struct card_switch *sw, struct request *request);
/* May take a descriptor, on which to tell of the rules that never fire. */
void run_watch_rules(u32 id, struct message_fds *given);
/* For when all have ended, though their leases' threads may not know yet. */
void runs_end_rules(void);
int run_enter_host(struct request *request);
void run_listen(struct request *request);
void run_stop_listening(struct process *process);
void run_write_line(struct card_host *host, __u32 client, const char *line);

/* leaks.c. The report is for a process that nothing refers to any more. */
int leaks_track(const struct daemon *daemon, struct request *request);
void leaks_report(struct process *process);

/* process.c. Joining returns the process's liveness lock. */
int process_join(struct fabric *fabric, struct request *request);
/* Takes a reference. Returns NULL if no live process has that token. */
struct process *process_find(u64 token);
/* Whether it has ended, and nothing refers to its memory. */
bool process_is_spent(struct process *process);
void process_put(struct process *process);

/* open_file.c. Once it has started, a file frees itself and leaves @host. */
int open_file_start(struct open_file *file, const struct open_file_ops *ops,
		    unsigned int node, struct host *host);
/* Asks the kernel, as the main thread may not have heard of the close yet. */
bool open_file_is_closed(const struct open_file *file);
/* Adds a byte to the pipe, or takes all out. */
void open_file_set_readable(void *open_file, bool readable);
int open_file_serve(struct request *request);

/* cm_file.c, device_file.c */
int cm_file_open(struct host *host);
int device_file_open(struct daemon *daemon, unsigned int card,
		     struct host *host);

/*
 * These fail the open files of a card that has been marked as removed.
 * The last needs mad_lock().
 */
void device_files_disassociate(unsigned int card);
void umad_files_disassociate(const struct ib_device *device);
void issm_files_disassociate(const struct ib_device *device);

/* hotplug.c. -EALREADY if nothing is to do, and -EIO for a card that has
 * failed. */
int hotplug_answer(const struct daemon *daemon, struct message *message);
/* Brings back each card that has been removed. */
void hotplug_reset(const struct daemon *daemon);

/* lease.c */
int lease_answer(const struct daemon *daemon, struct request *request);

/* issm_file.c, umad_file.c. The second opens nodes of both kinds. */
int issm_file_open(struct ib_device *device, u32 port, unsigned int node,
		   struct host *host);
int umad_file_open(const struct daemon *daemon, unsigned int node,
		   struct host *host);

/* netlink.c. Returns once the program has closed the socket. */
void netlink_serve(struct daemon *daemon, int socket, u64 pid_namespace);

/* client.c. Serves a connection in a thread of its own. */
void client_admit(struct daemon *daemon, int socket);
/* The same, but only if the other end belongs to this user. */
void client_accept(struct daemon *daemon, int socket);
/* Closes the socket, and leaves @error as the answer to its first request. */
void client_turn_away(int socket, int error);

#endif

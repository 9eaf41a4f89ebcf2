/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The bus of embedded mode, as the daemon and each program see it.
 *
 * Each process has a number, its space. A bus address names a pin, which is the
 * record of one registration's pages, and an offset in the pin. A share is a
 * part of a file of shared memory, and a view is a process's mapping of a
 * share.
 */
#ifndef MFHCA_EMBEDDED_FABRIC_BUS_H
#define MFHCA_EMBEDDED_FABRIC_BUS_H

#include <linux/futex.h>
#include <pthread.h>
#include <sys/types.h>

#include "card/control.h"
#include "pin.h"
#include "sockets.h"

#define BUS_SPACES	  CARD_CLIENTS /* each is a client of the cards */
#define BUS_MEMORY_FILES  128
#define BUS_SMALLEST_PAGE 4096
/* Shares start and end at multiples of this in their file. */
#define BUS_SHARE_ALIGNMENT (1ULL << 30)

/* Only address space is taken: pages come with their first use. */
#define BUS_MEMORY_SIZE (16ULL << 30)

/* How others reach a process's private memory. */
struct bus_identity {
	pid_t pid; /* zero once it has died or called exec */
	__u64 pid_namespace;
	/*
	 * A page at a random address, which no other program has there. Each
	 * transfer touches it first, so none goes to a process that has since
	 * called exec, or that has taken over the pid.
	 */
	__u64 guard;
	/* Random and positive. It is also the position of its memory file. */
	__u64 token;
	/*
	 * The nearest ancestor that had pins, or zero; and which of its forks.
	 */
	__u64 ancestor_token;
	__u32 ancestor;
	__u32 fork;
};

struct bus_process {
	struct bus_identity identity;
	/*
	 * A robust mutex that one of its threads holds for good. The kernel
	 * marks it before anyone can learn of that thread's end, so a sender
	 * can tell without a system call that the process is still there.
	 */
	pthread_mutex_t liveness_mutex;
	/* Once it has ended: a forked child that has its shared memory. */
	_Atomic __u32 heir;
	/* A list of the pins that the driver has let go of. */
	_Atomic __u32 released_pins;
	/* A bit for each socket that its polls are to look at. */
	_Atomic __u64 lanes;
};

/* The start of the shared memory. The switch follows. */
struct bus_header {
	struct bus_process processes[BUS_SPACES];
	/* The daemon's. */
	pid_t pid;
	__u64 pid_namespace;
	__u64 netns;

	_Atomic __u64 gid_changes;
	_Atomic __u64 shares_ended;
	/* Odd while the daemon takes a destroyed object's events back. */
	_Atomic __u32 event_rewrites;
	/* A robust mutex, held for good by the thread that serves the cards. */
	pthread_mutex_t firmware_liveness_mutex;
	_Atomic __u32 service_wanted __attribute__((aligned(64)));
	_Atomic bool service_sleeps;
	struct bus_sockets sockets;
	struct bus_share shares[BUS_SHARES] __attribute__((aligned(64)));
	struct bus_pin pins[BUS_PINS];
} __attribute__((aligned(4096)));

struct bus;

/* To the memory of a process that has on-demand regions. */
struct bus_access {
	__u64 address;
	__u64 length;
	unsigned int space;
	bool write;
};

/* These return a new descriptor or a count, or else a negative errno. */
struct bus_ops {
	int (*open_memory)(struct bus *bus, unsigned int space);
	/* If this is not set, no share is used. */
	int (*open_share)(struct bus *bus, __u64 id, struct bus_extent *extent);
	/* How many bytes of a range the mappings of a process let it access. */
	__s64 (*accessible)(const struct bus_access *access);
	/* As in struct card_host. */
	int (*write_back)(__u64 address);
};

struct bus {
	struct card_host host;
	struct bus_header *header;
	struct card_switch *sw;
	__u64 pid_namespace;
	const struct bus_ops *ops;
	int protection; /* for mappings of shared memory */
	bool warned;
	/* It cannot write completion events, and leaves them to the daemon. */
	_Atomic bool leaves_events;
	_Atomic int daemon_pidfd; /* or -1 */

	/* By space. Each token is a peer's, or zero. */
	struct bus_memory_file {
		pthread_rwlock_t lock;
		_Atomic __u64 token; /* whose /proc/self/mem @fd is */
		_Atomic unsigned int space;
		int fd;
		_Atomic __u64 refused; /* whose pid has not served */
		_Atomic __u64 missing; /* whose file was not to be had */
	} memory_files[BUS_MEMORY_FILES];

	/* This process's mappings of shares, by their places. */
	struct bus_view {
		_Atomic __u64 id;
		char *cpu; /* NULL if it could not be mapped */
		size_t length;
		struct bus_view *next;
	} * views, *first_view;
	bool views_locked;
	/* It maps an unsealed share only if it must: a cut file would end it.
	 */
	bool shuns_views;
	_Atomic __u64 shares_ended; /* as of the last sweep */
};

/* Maps the shared memory, and sets up the host for the engine. */
int bus_map(struct bus *bus, int memory_fd, const struct bus_ops *ops);
void bus_unmap(struct bus *bus);
/* Makes this process the one whose memory is @space. */
void bus_set_space(struct bus *bus, unsigned int space);

/* Sleeps until the time @due, or until any process calls the host's wake(). */
void bus_await_wake(struct bus *bus, __u64 due);

/* Writes a line to standard error. @host may be NULL. */
void bus_report(struct card_host *host, const char *message);

__u64 bus_pid_namespace(void);
void bus_init_process(struct bus_process *process,
		      const struct bus_identity *identity);
void bus_end_process(struct bus_process *process);

/* pin.c. The first three are the callbacks of struct card_host. */
void *bus_resolve(struct card_host *host, __u64 address, __u64 length);
bool bus_may_bounce(struct card_host *host, __u64 address);
__u64 bus_identify(struct card_host *host, __u64 address);

/* Where the first @length bytes of a range of the bus are. */
struct bus_place {
	char *cpu; /* or else, unless it is lost, at @address in @space */
	__u64 address;
	__u64 length;
	unsigned int space;
	__u8 flags; /* its piece's, of PIECE_INDIRECT */
	bool is_lost;
};

struct bus_place bus_locate(struct bus *bus, __u64 address, __u64 length);

/* page_fault.c */
enum card_fault bus_page_fault(__u64 address, bool write);
/* Returns 0, or a positive errno if the mappings are not to be had. */
int bus_check_mappings(struct bus *bus, const struct bus_access *access,
		       enum card_fault *fault);
enum card_fault bus_probe(struct card_host *host, __u64 address, __u64 length,
			  bool write);

/* channel.c */
bool bus_notify(struct card_host *host, __u32 channel, __u64 inode,
		__u64 record);

/* transfer.c */
enum card_fault bus_transfer(struct card_host *host,
			     const struct card_move *moves, unsigned int count);

/* memory_file.c */

/* Returns 0 with the file locked for use, or a positive errno. */
int bus_lock_memory_file(struct bus *bus, unsigned int space, bool insists);
/* Closes the memory files of peers that have ended. */
void bus_sweep_memory_files(struct bus *bus);
void bus_close_memory_files(struct bus *bus);

static inline struct bus_memory_file *bus_memory_file(struct bus *bus,
						      unsigned int space)
{
	return &bus->memory_files[space % BUS_MEMORY_FILES];
}

/* view.c */

/* Returns the start of a share's view, or NULL. */
char *bus_open_view(struct bus *bus, __u64 id);
/* For a forked child, which has none of its parent's. */
void bus_forget_views(struct bus *bus);
/* Unmaps the views of shares that have ended. */
void bus_sweep_views(struct bus *bus);

static inline bool bus_is_alive(const struct bus *bus, unsigned int space)
{
	const pthread_mutex_t *liveness_mutex =
		&bus->header->processes[space % BUS_SPACES].liveness_mutex;

	return __atomic_load_n(&liveness_mutex->__data.__lock,
			       __ATOMIC_RELAXED) &
	       FUTEX_TID_MASK;
}

/* Takes the firmware's liveness mutex, for the thread that serves the cards. */
void bus_start_firmware(struct bus *bus);

static inline bool bus_firmware_has_ended(const struct bus *bus)
{
	return __atomic_load_n(
		       &bus->header->firmware_liveness_mutex.__data.__lock,
		       __ATOMIC_RELAXED) &
	       FUTEX_OWNER_DIED;
}

/* Takes the process's liveness mutex, unless a live thread has it. */
void bus_hold_liveness_mutex(struct bus *bus);

static inline void *bus_switch_memory(const struct bus *bus)
{
	return bus->header + 1;
}

#endif

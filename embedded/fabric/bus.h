/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The bus of embedded mode, as the daemon and each program see it.
 *
 * A bus address has an address space in its top bits. Space 0 is the fabric's
 * shared memory, and the rest is an offset into it. Any other space is a
 * process, and the rest is a virtual address there.
 */
#ifndef MFHCA_EMBEDDED_FABRIC_BUS_H
#define MFHCA_EMBEDDED_FABRIC_BUS_H

#include <linux/futex.h>
#include <pthread.h>
#include <sys/types.h>

#include "card/control.h"

#define BUS_SPACE_SHIFT	 48
#define BUS_SPACES	 CARD_CLIENTS /* each is a client of the cards */
#define BUS_ADDRESS_MASK ((1ULL << BUS_SPACE_SHIFT) - 1)
#define BUS_MEMORY_FILES 128
#define BUS_SHARES	 32 /* of one process */
#define BUS_VIEWS	 256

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
};

/*
 * Registered memory that lies in a file of shared memory, which peers may map.
 * Only the daemon writes these. An id is never used twice, and zero is none.
 */
struct bus_share {
	_Atomic __u64 id;
	_Atomic __u64 start;
	_Atomic __u64 length;
};

/* Where a share is in its process, and in its file. */
struct bus_extent {
	__u64 start;
	__u64 length;
	__u64 offset;
};

struct bus_process {
	struct bus_identity identity;
	/*
	 * A robust mutex that one of its threads holds for good. The kernel
	 * marks it before anyone can learn of that thread's end, so a sender
	 * can tell without a system call that the process is still there.
	 */
	pthread_mutex_t pulse;
	/* All that it has registered of shared mappings lies between these. */
	_Atomic __u64 aliased_start, aliased_end;
	_Atomic unsigned int shares_used; /* the rest are free */
	struct bus_share shares[BUS_SHARES];
};

/* The start of the shared memory. The switch follows. */
struct bus_header {
	struct bus_process processes[BUS_SPACES];
	_Atomic __u64 shares_ended;
	/* Odd while the daemon takes a destroyed object's events back. */
	_Atomic __u32 event_rewrites;
	/* Like a process's, and held by the thread that serves the cards. */
	pthread_mutex_t firmware_pulse;
	_Atomic __u32 service_wanted __attribute__((aligned(64)));
	_Atomic bool service_sleeps;
} __attribute__((aligned(4096)));

struct bus;

/* These return a new descriptor, or a negative errno. */
struct bus_ops {
	int (*open_memory)(struct bus *bus, unsigned int space);
	/* Without this one, no share is used. */
	int (*open_share)(struct bus *bus, __u64 id, struct bus_extent *extent);
};

struct bus {
	struct card_host host;
	struct bus_header *header;
	__u64 pid_namespace;
	const struct bus_ops *ops;
	int protection; /* for mappings of shared memory */
	bool warned;

	/* By space. Each token is a peer's, or zero. */
	struct bus_memory_file {
		pthread_rwlock_t lock;
		_Atomic __u64 token; /* whose /proc/self/mem @fd is */
		_Atomic unsigned int space;
		int fd;
		_Atomic __u64 refused; /* whose pid has not served */
		_Atomic __u64 missing; /* whose file was not to be had */
	} memory_files[BUS_MEMORY_FILES];

	/* This process's mappings of shares, by id. */
	struct bus_view {
		pthread_rwlock_t lock;
		_Atomic __u64 id;
		const struct bus_share *share;
		struct bus_extent extent;
		char *cpu; /* NULL if it could not be mapped */
	} views[BUS_VIEWS];
	_Atomic __u64 shares_ended; /* as of the last sweep */
};

static inline __u64 bus_address(unsigned int space, unsigned long address)
{
	return (__u64)space << BUS_SPACE_SHIFT | address;
}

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
/* Before the card gets a region there. One call at a time for a process. */
void bus_note_aliases(struct bus_process *process, __u64 start, __u64 length);
void bus_end_process(struct bus_process *process);

/* transfer.c */
enum card_fault bus_transfer(struct card_host *host,
			     const struct card_move *moves, unsigned int count);

/* memory_file.c */

/* Returns 0 with the file locked for use, or a positive errno. */
int bus_lock_memory_file(struct bus *bus, unsigned int space, bool insists);
/* Closes those of peers that have ended. */
void bus_sweep_memory_files(struct bus *bus);
void bus_close_memory_files(struct bus *bus);

static inline struct bus_memory_file *bus_memory_file(struct bus *bus,
						      unsigned int space)
{
	return &bus->memory_files[space % BUS_MEMORY_FILES];
}

/* view.c */

/* Returns a view that has the whole range, locked for use; or NULL. */
struct bus_view *bus_lock_view(struct bus *bus, __u64 address, size_t length);
/* Unmaps the views of shares that have ended. */
void bus_sweep_views(struct bus *bus);

static inline bool bus_has_pulse(const struct bus *bus, unsigned int space)
{
	const pthread_mutex_t *pulse =
		&bus->header->processes[space % BUS_SPACES].pulse;

	return __atomic_load_n(&pulse->__data.__lock, __ATOMIC_RELAXED) &
	       FUTEX_TID_MASK;
}

/* For the thread that serves the cards, which then have ended when it has. */
void bus_start_firmware(struct bus *bus);

static inline bool bus_firmware_has_ended(const struct bus *bus)
{
	return __atomic_load_n(&bus->header->firmware_pulse.__data.__lock,
			       __ATOMIC_RELAXED) &
	       FUTEX_OWNER_DIED;
}

/* Has the calling thread vouch for the process, unless another does. */
void bus_keep_pulse(struct bus *bus);

static inline void *bus_switch_memory(const struct bus *bus)
{
	return bus->header + 1;
}

#endif

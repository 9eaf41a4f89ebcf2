/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The hooks that embedded mode offers the provider.
 *
 * There the adapter is software that runs in the program's own threads, so it
 * needs rings in memory that all processes share, and a call in place of each
 * doorbell write. The preload library exports one table under the name below.
 * Without it, or for a device that it does not serve, there is a real UAR.
 */
#ifndef MFHCA_HOST_H
#define MFHCA_HOST_H

#include <linux/types.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* The name carries the version: a changed table gets a new one. */
#define MFHCA_HOST_SYMBOL "mfhca_host_v7"

struct ibv_ah;
struct ibv_ah_attr;

/*
 * The driver's part of the response to CREATE_AH. The route stays good while
 * the word at @counter, in the caller's memory, is @changes. With no counter,
 * it may go at any time.
 */
struct mfhca_route_validity {
	__u64 counter;
	__u64 changes;
};

/* One open device. */
struct mfhca_host;

enum mfhca_host_queue_kind {
	MFHCA_HOST_SQ,
	MFHCA_HOST_RQ,
	MFHCA_HOST_SRQ,
};

/* Where a work queue has its WQEs, and their wr_ids. */
struct mfhca_host_queue {
	enum mfhca_host_queue_kind kind;
	__u32 number;
	__u32 entries, offset, log_stride;
	const __u64 *ids; /* in memory from alloc_queue(), or NULL */
};

struct mfhca_host_ops {
	/*
	 * Stands in for mapping the UAR, after GET_CONTEXT. Returns 0, ENODEV
	 * if @cmd_fd is not an embedded device, or another errno.
	 */
	int (*attach)(int cmd_fd, struct mfhca_host **host);
	/*
	 * Call after closing the command descriptor. Queue memory that is
	 * still allocated goes when the device's last descriptor does, which
	 * a forked child may hold.
	 */
	void (*detach)(struct mfhca_host *host);

	/* Zeroed, page-aligned memory for rings and records, or NULL. */
	void *(*alloc_queue)(struct mfhca_host *host, size_t size);
	/* Call only once the device has let go of the memory. */
	void (*free_queue)(struct mfhca_host *host, void *memory);

	/*
	 * Call around a slow verb, which on an adapter is one system call. No
	 * signal handler and no cancellation comes between. They nest.
	 */
	void (*begin_verb)(void);
	void (*end_verb)(void);
	/*
	 * Once this is set, call the next two around each use of a queue. They
	 * nest, and the second alone does nothing.
	 */
	const atomic_bool *cancels_asynchronously;
	void (*defer_cancellation)(void);
	void (*resume_cancellation)(void);

	/* Writes @value to the UAR. Its high half is the first or only word. */
	void (*ring)(struct mfhca_host *host, unsigned int offset, __u64 value);
	/*
	 * Call after advancing a QP's receive record. Receives have no
	 * doorbell, and a QP in error must flush them.
	 */
	void (*receives_posted)(struct mfhca_host *host, __u32 qpn);
	/*
	 * Call on finding a receive CQE of @qpn, good or bad, before consuming
	 * it: its data may still be in the QP's bounce buffer. False means that
	 * the data is on its way, and that the poll must end before this CQE.
	 */
	bool (*copy_out)(struct mfhca_host *host, __u32 qpn);
	/*
	 * Call when a poll found nothing, to run retries that are due, and take
	 * in packets. Returns 0, or -EIO once the device is gone and nothing
	 * more will come.
	 */
	int (*progress)(struct mfhca_host *host, __u32 cqn);

	/* Stands in for reading the clock that a ConnectX stamps CQEs with. */
	__u64 (*clock)(struct mfhca_host *host);
	/*
	 * Tells the user why a verb is refused. A @verbose line is of a refusal
	 * that correct programs meet too.
	 */
	void (*explain)(struct mfhca_host *host, bool verbose,
			const char *line);
	/* Call for each new work queue, so that lines can name its requests. */
	void (*show_ids)(struct mfhca_host *host,
			 const struct mfhca_host_queue *queue);
	/* For the list of leaks. @attr is NULL as the handle is destroyed. */
	void (*track_ah)(struct mfhca_host *host, const struct ibv_ah *ah,
			 const struct ibv_ah_attr *attr);

	/*
	 * Call at the start of a verb, with its public name and its QP's number
	 * or zero. Returns the errno with which a fault rule fails it, or 0.
	 */
	int (*injected_error)(const char *verb, __u32 qpn);
	/* The data path calls injected_error() only once this has been true. */
	bool (*has_fault_rule)(const char *verb);
};

extern const struct mfhca_host_ops mfhca_host_v7;

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Stands in for Linux's ib_uverbs: an open device, its handles and use counts,
 * and the commands that libibverbs sends with write() or by ioctl. The caller
 * makes one call at a time on a file.
 */
#ifndef MFHCA_EMBEDDED_RDMA_UVERBS_H
#define MFHCA_EMBEDDED_RDMA_UVERBS_H

#include <rdma/ib_verbs.h>

#include "invocation.h"

/* Takes the names of an object and of its device. */
#define LEAK_LINE "leak: %s on %s was never destroyed"

struct uverbs_file;

struct uverbs_call {
	/* What was written, header and all. */
	const void *request;
	size_t request_size;
	struct invocation invocation;
	/* The file of the descriptor that the command names, or zeros. */
	struct {
		u64 device, inode;
	} named;
	/* For OPEN_XRCD: the caller's own descriptor of that file, or -1. */
	int named_fd;
	/* Where the caller has the fabric's memory mapped. */
	u64 shared_memory;

	/* Zeroed room; then how much of it the caller asked for. */
	void *response;
	size_t response_size;
	/* The caller has no memory at the address that it gave for that. */
	bool is_response_unwritable;
	/* A descriptor for the response's first word, or -1. */
	int fd;
};

struct uverbs_file *uverbs_open(struct ib_device *device);
/* Destroys every object that is left. */
void uverbs_close(struct uverbs_file *file);
/*
 * For a device that is being removed: destroys every object, and gives the
 * fatal event. All but destroys then fail with EIO. The context keeps its UAR
 * until then, so that the program's doorbells never reach another's queues.
 */
void uverbs_disassociate(struct uverbs_file *file);
/* These return 0 or a negative errno. */
int uverbs_write(struct uverbs_file *file, struct uverbs_call *call);
int uverbs_map_uar(struct uverbs_file *file, u32 *page);

/* Writes the device's part of /sys and /dev below @root. The first device has
 * the interface @netdev. */
int sysfs_add_device(int root, struct ib_device *device, unsigned int index,
		     const char *netdev);
/* Asks the card again. @tables are the port's P_Keys and GIDs. */
void sysfs_update_port(struct ib_device *device, u32 port, bool tables);
/* Takes a device's files out of sight, or puts them back. */
int sysfs_hide_device(int root, unsigned int index);
int sysfs_reveal_device(int root, unsigned int index);
/*
 * Adds its counters, until live_files_remove(). A file system that has no
 * leases, or too low a limit of descriptors, leaves it with none.
 */
void sysfs_add_counters(int root, struct ib_device *device);

#endif

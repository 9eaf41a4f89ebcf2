/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Stands in for the ioctl interface of Linux's ib_uverbs. A call is full of
 * pointers, so it is taken apart in the process that makes it, and each method
 * becomes commands for the daemon.
 */
#ifndef MFHCA_EMBEDDED_IOCTL_IOCTL_H
#define MFHCA_EMBEDDED_IOCTL_IOCTL_H

#include <rdma/rdma_user_ioctl_cmds.h>

#include "protocol.h"

struct ioctl_file {
	/*
	 * Replaces a command with its response, whose first word is any new
	 * descriptor. Returns 0 or a positive errno.
	 */
	int (*send)(const struct ioctl_file *file, struct message *message);
	bool (*can_access)(const void *start, size_t size, bool write);
	unsigned int card;
	__u64 id;
};

/* Returns 0 or a positive errno. */
int ioctl_run(const struct ioctl_file *file, struct ib_uverbs_ioctl_hdr *given);

#endif

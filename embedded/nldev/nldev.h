/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Stands in for Linux's RDMA netlink, through which libibverbs finds devices
 * and rdma(8) lists them, their resources and their counters. Any thread may
 * call.
 */
#ifndef MFHCA_EMBEDDED_NLDEV_NLDEV_H
#define MFHCA_EMBEDDED_NLDEV_NLDEV_H

#include <rdma/ib_verbs.h>

struct bus_header;

/* A socket, and the fabric as its process sees that. */
struct nldev_socket {
	/* CARD_MAX_CARDS of them, by card; NULL where there is none. */
	struct ib_device *const *devices;
	const char
		*netdev; /* of the first port if it is on the wire, or NULL */
	const struct bus_header *bus;
	u64 pid_namespace;
	u32 port_id;
	bool is_admin;
};

/* Messages, one after the other. Each is a datagram of its own. */
struct nldev_reply {
	char *bytes; /* for the caller to free() */
	size_t size, room;
	bool is_cut_short; /* for want of memory, and of no use */
};

/* Answers each message of a datagram, and adds that to @reply. */
void nldev_receive(const struct nldev_socket *socket, const void *datagram,
		   size_t size, struct nldev_reply *reply);

#endif

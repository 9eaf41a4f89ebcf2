/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The sockets of a fabric that has a wire, as its processes know them. The
 * daemon makes them all, and lends them out.
 *
 * Each address has a main socket, from which all send, and on which the daemon
 * alone receives. A process that polls gets a socket of its own beside that, a
 * lane, to which the kernel steers the packets of its QPs.
 */
#ifndef MFHCA_EMBEDDED_FABRIC_SOCKETS_H
#define MFHCA_EMBEDDED_FABRIC_SOCKETS_H

#include <linux/types.h>
#include <stdbool.h>

#define BUS_SOCKETS 64

struct bus_socket {
	/* The kernel's number for it, which is set last; zero if there is none.
	 */
	_Atomic __u64 cookie;
	__u8 gid[16];
	__u32 ifindex;

	/* Who is receiving from it, or zero. It only keeps packets in order. */
	_Atomic __u32 reader __attribute__((aligned(64)));
	/* When its process last looked, and when that last found anything. */
	_Atomic __u64 polled_at;
	_Atomic __u64 caught_at;
	_Atomic __u32 catches; /* by polls, since the daemon last left it */
	_Atomic __u32 drops; /* that have been counted */
};

/* In each of these sets, a bit stands for a socket. */
struct bus_sockets {
	_Atomic __u64 mains;
	bool sends_singly; /* as UDP_SEGMENT is turned off */
	struct bus_socket all[BUS_SOCKETS];
};

#endif

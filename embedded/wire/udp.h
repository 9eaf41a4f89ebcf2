/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Datagrams to and from the wire's sockets, in any process. */
#ifndef MFHCA_EMBEDDED_WIRE_UDP_H
#define MFHCA_EMBEDDED_WIRE_UDP_H

#include <netinet/in.h>

#include "card/wire.h"
#include "fabric/bus.h"

#define UDP_BATCH 8

union udp_address {
	struct sockaddr any;
	struct sockaddr_in ip4;
	struct sockaddr_in6 ip6;
};

/* What one call receives. Only the pages that packets reach are touched. */
struct udp_inbox {
	unsigned int count;
	struct card_datagram datagrams[UDP_BATCH];
	struct mmsghdr messages[UDP_BATCH];
	struct udp_slot {
		struct iovec vector;
		union udp_address sender;
		/* For the size of segments, the drops, and three of IP's. */
		char control[5 * CMSG_SPACE(sizeof(int))]
			__attribute__((aligned(sizeof(long))));
	} slots[UDP_BATCH];
	char bytes[UDP_BATCH][1 << 16] __attribute__((aligned(64)));
};

bool udp_is_ipv4(const __u8 *gid);
/* Port 4791 of a GID's address. Returns its size. */
socklen_t udp_address_of(union udp_address *address, const __u8 *gid,
			 unsigned int ifindex);
/* Zero if @fd is no socket. */
__u64 udp_cookie(int fd);
/* The index of the main socket of a GID's address, or -1. */
int udp_find_main(const struct bus_sockets *sockets, const __u8 *gid);

/* Gives libdeflate's CRC-32 to @wire. False if it cannot be loaded. */
bool udp_load_crc(struct card_wire *wire);

/* As the send() of struct card_wire, through @fd, which is socket @index. */
int udp_send(const struct bus_sockets *sockets, unsigned int index, int fd,
	     const struct card_datagram *datagram);
/* Fills @inbox with what @fd has, and counts the drops that it reports. */
void udp_receive(struct card_switch *sw, struct bus_socket *socket, int fd,
		 struct udp_inbox *inbox);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Socket addresses of the three families that rdma_cm knows. */
#ifndef MFHCA_EMBEDDED_CM_CMA_ADDRESS_H
#define MFHCA_EMBEDDED_CM_CMA_ADDRESS_H

#include <netinet/in.h>

#include "cm/ib_cm/path.h"
#include "netns/netns.h"

/* An address of AF_IB. A service ID is a port space, shifted, and a port. */
struct gid_address {
	sa_family_t family;
	__be16 pkey;
	__be32 flow;
	union ib_gid gid;
	__be64 service, service_mask;
	u64 scope;
};

#define SERVICE_PORT_BITS 16
#define SERVICE_PORT_MASK 0xffffULL

static inline u64 service_id_in(u16 port_space, u16 port)
{
	return (u64)port_space << SERVICE_PORT_BITS | port;
}

union address {
	sa_family_t family;
	struct sockaddr_in ip4;
	struct sockaddr_in6 ip6;
	struct gid_address ib;
};

/* Zero for an unknown family. */
size_t address_size(sa_family_t family);
/* Returns false if @room does not hold an address of a known family. */
bool address_read(union address *address, const void *from, size_t room);

u16 address_port(const union address *address);
void address_set_port(union address *address, u16 port);

/* A host is an address without its port. IPv4's is mapped into IPv6. */
union ib_gid address_host(const union address *address);
void address_set_host(union address *address, const union ib_gid *host);
void address_set_loopback(union address *address);
bool address_same_host(const union address *a, const union address *b);
bool address_is_wildcard(const union address *address);
bool address_is_multicast(const union address *address);
bool address_is_link_local(const union address *address);

/* The rest are for IP alone. */
struct in6_addr address_ip(const union address *address);
bool address_is_local(const struct netns *netns, const union address *address);
/* The interface that has a link-local address, or zero. */
u32 address_find_scope(const struct netns *netns, const union address *address);

/* The host's text, which lasts until the end of the caller's block. */
#define ADDRESS_TEXT(address) IP_TEXT(address_host(address).raw)
/* The same with the port, as in 10.0.0.1:7471 or [fe80::1]:7471. */
#define ADDRESS_AND_PORT(address) \
	address_format(address, (char[ADDRESS_TEXT_SIZE]){})
#define ADDRESS_TEXT_SIZE (INET6_ADDRSTRLEN + sizeof("[]:65535"))
const char *address_format(const union address *address,
			   char text[ADDRESS_TEXT_SIZE]);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Network namespaces: their interfaces, addresses, routes and neighbours.
 *
 * Entering another's namespace takes a capability. But an rtnetlink socket
 * speaks for the one in which it was made, whoever holds it, so that is all
 * that is needed here. IPv4 addresses are mapped into IPv6.
 *
 * Any thread may ask for a route or a neighbour. For all else, callers keep
 * each other out.
 */
#ifndef MFHCA_EMBEDDED_NETNS_NETNS_H
#define MFHCA_EMBEDDED_NETNS_NETNS_H

#include <arpa/inet.h>
#include <net/if.h>
#include <stdbool.h>
#include <stdint.h>

struct netns_link {
	unsigned int ifindex;
	unsigned int mtu;
	bool is_loopback;
	bool has_carrier;
	bool has_neighbours; /* that must be asked for their MACs */
	char name[IF_NAMESIZE];
};

struct netns_address {
	struct in6_addr ip;
	unsigned int ifindex;
};

struct netns {
	struct netns *next;
	uint64_t inode;
	int socket; /* or a negative errno, and then it has no interface */
	unsigned int references;
	struct netns_link *links;
	struct netns_address *addresses;
	unsigned int link_count, address_count;
};

/* This process's. It heads the list, and is empty until netns_start(). */
extern struct netns netns_own;

/*
 * Both take over @socket, which may be a negative errno. Starting returns a
 * descriptor that is readable while there is cause for netns_refresh(), or a
 * negative errno. Adding returns NULL if memory is short.
 */
int netns_start(uint64_t inode, int socket);
struct netns *netns_add(uint64_t inode, int socket);
void netns_stop(void);
/* Empties it, takes it off the list, and drops the reference of netns_add(). */
void netns_remove(struct netns *netns);
/* Both let NULL pass. */
struct netns *netns_get(struct netns *netns);
void netns_put(struct netns *netns);

/* Reads again those that have changed. Returns false if none has. */
bool netns_refresh(void);

/* These return NULL if there is none. */
const struct netns_link *netns_link(const struct netns *netns,
				    unsigned int ifindex);
const struct netns_link *netns_link_named(const struct netns *netns,
					  const char *name);
/* An @ifindex of zero matches any. */
const struct netns_address *netns_address(const struct netns *netns,
					  const struct in6_addr *ip,
					  unsigned int ifindex);

struct netns_route {
	struct in6_addr source, next_hop;
	unsigned int ifindex;
	unsigned int mtu; /* or zero, for the interface's */
	bool is_local, has_gateway;
};

/*
 * As the kernel would route a packet. @source may be NULL, and @scope counts
 * for a link-local destination alone. Returns 0 or a negative errno.
 */
int netns_route(const struct netns *netns, const struct in6_addr *source,
		const struct in6_addr *destination, unsigned int scope,
		struct netns_route *route);
/* These two are for a route of netns_own. */
bool netns_knows_next_hop(const struct netns_route *route);
void netns_solicit_next_hop(const struct netns_route *route);

/* ip.c */
struct in6_addr ip_from_ipv4(in_addr_t ipv4);
int ip_family(const struct in6_addr *ip);
bool ip_is_loopback(const struct in6_addr *ip);
/* Of 16 bytes. The text lasts until the end of the caller's block. */
#define IP_TEXT(ip) ip_format(ip, (char[INET6_ADDRSTRLEN]){})
const char *ip_format(const void *ip, char text[INET6_ADDRSTRLEN]);

#endif

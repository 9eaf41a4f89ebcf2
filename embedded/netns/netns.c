// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The list of namespaces, and a copy of each one's interfaces and addresses. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "netns.h"

#include <linux/if.h>

#include "netlink.h"

/* So many are read again at once. The rest keep the descriptor readable. */
#define REFRESH_BATCH 64
#define DUMP_TRIES    8

struct netns netns_own = { .socket = -ENETUNREACH, .references = 1 };
static int changes = -1;

static int take_link(const struct nlmsghdr *message, void *context)
{
	const struct ifinfomsg *body = NLMSG_DATA(message);
	const struct rtattr *name =
		netlink_find(message, sizeof(*body), IFLA_IFNAME);
	struct netns *netns = context;
	struct netns_link *link = reallocarray(
		netns->links, netns->link_count + 1, sizeof(*link));

	if (!link)
		return -ENOMEM;
	netns->links = link;
	link += netns->link_count++;
	*link = (struct netns_link){
		.ifindex = body->ifi_index,
		.mtu = netlink_u32(
			netlink_find(message, sizeof(*body), IFLA_MTU)),
		.is_loopback = body->ifi_flags & IFF_LOOPBACK,
		/* IFF_RUNNING follows as much as a second later. */
		.has_carrier = body->ifi_flags & IFF_LOWER_UP,
		.has_neighbours =
			!(body->ifi_flags &
			  (IFF_LOOPBACK | IFF_NOARP | IFF_POINTOPOINT)),
	};
	snprintf(link->name, sizeof(link->name), "%s",
		 name ? (const char *)RTA_DATA(name) : "");
	return 0;
}

static int take_address(const struct nlmsghdr *message, void *context)
{
	const struct ifaddrmsg *body = NLMSG_DATA(message);
	struct netns_address address = { .ifindex = body->ifa_index }, *grown;
	struct netns *netns = context;

	/* Where there are both, IFA_ADDRESS may be the other end's. */
	if ((body->ifa_family != AF_INET && body->ifa_family != AF_INET6) ||
	    body->ifa_flags & IFA_F_DADFAILED ||
	    !netlink_ip(netlink_find(message, sizeof(*body), IFA_LOCAL) ?:
				netlink_find(message, sizeof(*body),
					     IFA_ADDRESS),
			&address.ip) ||
	    !netns_link(netns, address.ifindex))
		return 0;
	grown = reallocarray(netns->addresses, netns->address_count + 1,
			     sizeof(*grown));
	if (!grown)
		return -ENOMEM;
	netns->addresses = grown;
	grown[netns->address_count++] = address;
	return 0;
}

static void empty(struct netns *netns)
{
	free(netns->links);
	free(netns->addresses);
	netns->links = NULL;
	netns->addresses = NULL;
	netns->link_count = netns->address_count = 0;
}

static int dump(struct netns *netns, int type, size_t body_size,
		netlink_reader *take)
{
	struct netlink_request request;

	netlink_begin(&request, type, NLM_F_DUMP, &(struct ifinfomsg){},
		      body_size);
	return netlink_ask(netns->socket, &request, take, netns);
}

/* A failure keeps what was known. */
static void read_anew(struct netns *netns)
{
	struct netns fresh = { .socket = netns->socket };
	int tries = DUMP_TRIES, err;

	do {
		netlink_drain(netns->socket);
		err = dump(&fresh, RTM_GETLINK, sizeof(struct ifinfomsg),
			   take_link);
		err = err   ?:
			      dump(&fresh, RTM_GETADDR,
				   sizeof(struct ifaddrmsg), take_address);
		if (err)
			empty(&fresh);
	} while (err == -EINTR && --tries);
	if (err)
		return;
	empty(netns);
	netns->links = fresh.links;
	netns->addresses = fresh.addresses;
	netns->link_count = fresh.link_count;
	netns->address_count = fresh.address_count;
}

/* A sandbox may give no notifications. Then the first reading stands. */
static void follow(struct netns *netns, uint64_t inode, int socket)
{
	const struct sockaddr_nl groups = {
		.nl_family = AF_NETLINK,
		.nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR |
			     RTMGRP_IPV6_IFADDR,
	};

	netns->inode = inode;
	netns->socket = socket;
	if (socket < 0)
		return;
	if (!bind(socket, (const struct sockaddr *)&groups, sizeof(groups)))
		epoll_ctl(changes, EPOLL_CTL_ADD, socket,
			  &(struct epoll_event){ EPOLLIN, { .ptr = netns } });
	read_anew(netns);
}

static void stop_following(struct netns *netns)
{
	if (netns->socket >= 0) {
		epoll_ctl(changes, EPOLL_CTL_DEL, netns->socket, NULL);
		close(netns->socket);
	}
	netns->socket = -ENETUNREACH;
	empty(netns);
}

int netns_start(uint64_t inode, int socket)
{
	changes = epoll_create1(EPOLL_CLOEXEC);
	if (changes < 0)
		return -errno;
	follow(&netns_own, inode, socket);
	return changes;
}

void netns_stop(void)
{
	stop_following(&netns_own);
	close(changes);
}

/* The link that points to @netns; for NULL, the list's end. */
static struct netns **place_of(const struct netns *netns)
{
	struct netns **place = &netns_own.next;

	while (*place != netns)
		place = &(*place)->next;
	return place;
}

struct netns *netns_add(uint64_t inode, int socket)
{
	struct netns *netns = calloc(1, sizeof(*netns));

	if (!netns) {
		if (socket >= 0)
			close(socket);
		return NULL;
	}
	follow(netns, inode, socket);
	*place_of(NULL) = netns;
	return netns_get(netns);
}

void netns_remove(struct netns *netns)
{
	*place_of(netns) = netns->next;
	stop_following(netns);
	netns_put(netns);
}

struct netns *netns_get(struct netns *netns)
{
	if (netns)
		netns->references++;
	return netns;
}

void netns_put(struct netns *netns)
{
	if (netns && !--netns->references)
		free(netns);
}

bool netns_refresh(void)
{
	struct epoll_event events[REFRESH_BATCH];
	int count = epoll_wait(changes, events, REFRESH_BATCH, 0);

	for (int i = 0; i < count; i++)
		read_anew(events[i].data.ptr);
	return count > 0;
}

const struct netns_link *netns_link(const struct netns *netns,
				    unsigned int ifindex)
{
	for (unsigned int i = 0; i < netns->link_count; i++)
		if (netns->links[i].ifindex == ifindex)
			return &netns->links[i];
	return NULL;
}

const struct netns_link *netns_link_named(const struct netns *netns,
					  const char *name)
{
	for (unsigned int i = 0; i < netns->link_count; i++)
		if (!strcmp(netns->links[i].name, name))
			return &netns->links[i];
	return NULL;
}

const struct netns_address *netns_address(const struct netns *netns,
					  const struct in6_addr *ip,
					  unsigned int ifindex)
{
	for (unsigned int i = 0; i < netns->address_count; i++) {
		const struct netns_address *address = &netns->addresses[i];

		if (IN6_ARE_ADDR_EQUAL(&address->ip, ip) &&
		    (!ifindex || address->ifindex == ifindex))
			return address;
	}
	return NULL;
}

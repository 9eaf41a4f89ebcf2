// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Multicast: a socket for each group that a QP is attached to. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <unistd.h>
#include <mfhca/hw/packet.h>

#include "internal.h"

struct group {
	LIST_ENTRY(group) link;
	unsigned int number; /* in epoll's events */
	int members;
	int fd; /* or negative, if it is not to be had on the wire */
	struct bus_socket socket;
};

static LIST_HEAD(, group) groups;

static bool is_multicast(const __u8 *gid)
{
	return udp_is_ipv4(gid) ?
		       IN_MULTICAST((__u32)gid[MFHCA_IPV4_IN_GID] << 24) :
		       gid[0] == 0xff;
}

/* Other fabrics on this machine may be members too. */
static int join(const struct group *group, int ifindex)
{
	const __u8 *gid = group->socket.gid;
	struct epoll_event event = { EPOLLIN, { .u32 = group->number } };
	struct group_req request = { .gr_interface = ifindex };
	union udp_address *address = (void *)&request.gr_group;
	const socklen_t size = udp_address_of(address, gid, ifindex);
	const int fd = socket_create(gid);
	int err;

	if (fd < 0 ||
	    (!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ true },
			 sizeof(int)) &&
	     !setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &ifindex,
			 sizeof(ifindex)) &&
	     !bind(fd, &address->any, size) &&
	     !setsockopt(fd, udp_is_ipv4(gid) ? IPPROTO_IP : IPPROTO_IPV6,
			 MCAST_JOIN_GROUP, &request, sizeof(request)) &&
	     !epoll_ctl(wire.epoll, EPOLL_CTL_ADD, fd, &event)))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

static struct group *add(const __u8 *gid)
{
	static unsigned int last_number = WIRE_FIRST_GROUP;
	const __u64 mains = wire.header->sockets.mains;
	struct group *group =
		aligned_alloc(__alignof__(*group), sizeof(*group));

	if (!group)
		return NULL;
	*group = (struct group){ .number = last_number++, .fd = -ENETDOWN };
	memcpy(group->socket.gid, gid, sizeof(group->socket.gid));
	if (mains)
		group->fd = join(
			group, shared_socket(__builtin_ctzll(mains))->ifindex);
	LIST_INSERT_HEAD(&groups, group, link);
	return group;
}

static void leave(struct group *group)
{
	LIST_REMOVE(group, link);
	if (group->fd >= 0)
		close(group->fd);
	free(group);
}

static void announce_failure(const __u8 *gid, int error)
{
	char name[INET6_ADDRSTRLEN], line[CARD_LINE_SIZE];

	snprintf(
		line, sizeof(line),
		"the multicast group %s will get nothing from other hosts, as it cannot be joined: %s",
		inet_ntop(AF_INET6, gid, name, sizeof(name)), strerror(error));
	wire.announce(line);
}

void group_count_member(const __u8 *gid, int change)
{
	struct group *group;
	int error = 0;

	if (!is_multicast(gid))
		return;
	pthread_mutex_lock(&wire.mutex);
	LIST_FOREACH(group, &groups, link)
		if (!memcmp(group->socket.gid, gid, sizeof(group->socket.gid)))
			break;
	if (!group && change > 0) {
		group = add(gid);
		error = !group ? ENOMEM : group->fd < 0 ? -group->fd : 0;
	}
	if (group) {
		group->members += change;
		if (!group->members)
			leave(group);
	}
	pthread_mutex_unlock(&wire.mutex);
	if (error)
		announce_failure(gid, error);
}

bool group_receive(unsigned int number, struct udp_inbox *inbox)
{
	struct group *group;

	LIST_FOREACH(group, &groups, link)
		if (group->number == number)
			break;
	if (group)
		udp_receive(wire.sw, &group->socket, group->fd, inbox);
	return group;
}

void groups_close(void)
{
	for (struct group *group = LIST_FIRST(&groups), *next; group;
	     group = next) {
		next = LIST_NEXT(group, link);
		leave(group);
	}
}

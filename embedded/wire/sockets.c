// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The sockets of each address. They share its port, and the kernel numbers them
 * in the order of their binding. Closing one would change another's number, so
 * they all stay until the address itself is closed.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/in6.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "internal.h"

/* The kernel gives no more than rmem_max and wmem_max allow. */
#define BUFFER_BYTES (4 << 20)

struct wire wire = { .mutex = PTHREAD_MUTEX_INITIALIZER };

static const struct socket_option {
	int family; /* or zero for both */
	int level, name, value;
} options[] = {
	{ 0, SOL_SOCKET, SO_RCVBUF, BUFFER_BYTES },
	{ 0, SOL_SOCKET, SO_SNDBUF, BUFFER_BYTES },
	{ 0, SOL_SOCKET, SO_RXQ_OVFL, true },
	{ 0, SOL_UDP, UDP_GRO, true },
	/* IPv6 takes a second to accept a new address. */
	{ 0, IPPROTO_IP, IP_FREEBIND, true },
	/* Only so are the IDs known, which the ICRC covers. */
	{ AF_INET, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO },
	{ AF_INET, IPPROTO_IP, IP_RECVTOS, true },
	{ AF_INET, IPPROTO_IP, IP_RECVTTL, true },
	{ AF_INET, IPPROTO_IP, IP_MULTICAST_ALL, false },
	{ AF_INET6, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_DO },
	{ AF_INET6, IPPROTO_IPV6, IPV6_RECVTCLASS, true },
	{ AF_INET6, IPPROTO_IPV6, IPV6_RECVHOPLIMIT, true },
	{ AF_INET6, IPPROTO_IPV6, IPV6_FLOWINFO, true },
	/* Adapters and Soft-RoCE send no UDP checksum. */
	{ AF_INET6, SOL_UDP, UDP_NO_CHECK6_RX, true },
};

/* Closes @fd, and returns the negative errno of the call before. */
static int give_up(int fd)
{
	const int err = -errno;

	close(fd);
	return err;
}

int socket_create(const __u8 *gid)
{
	const int family = udp_is_ipv4(gid) ? AF_INET : AF_INET6;
	const int fd = socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	for (size_t i = 0; i < sizeof(options) / sizeof(*options); i++)
		if ((!options[i].family || options[i].family == family) &&
		    setsockopt(fd, options[i].level, options[i].name,
			       &options[i].value, sizeof(int)))
			return give_up(fd);
	return fd;
}

static int share_port(int fd)
{
	return setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){ true },
			  sizeof(int));
}

static int choose_multicast_interface(int fd, const __u8 *gid, int ifindex)
{
	if (udp_is_ipv4(gid))
		return setsockopt(fd, IPPROTO_IP, IP_MULTICAST_IF,
				  &(struct ip_mreqn){ .imr_ifindex = ifindex },
				  sizeof(struct ip_mreqn));
	return setsockopt(fd, IPPROTO_IPV6, IPV6_MULTICAST_IF, &ifindex,
			  sizeof(ifindex));
}

/*
 * The kernel takes a steering program only from a socket that has once shared
 * its port. With none, it would deal the packets out by their sources.
 */
static int start_group(int fd, const __u8 *gid, unsigned int ifindex)
{
	struct sock_filter to_main = BPF_STMT(BPF_RET | BPF_K, 0);
	const struct sock_fprog program = { 1, &to_main };
	union udp_address address;
	const socklen_t size = udp_address_of(&address, gid, ifindex);
	const int second = socket_create(gid);

	if (second < 0)
		return second;
	if (share_port(fd) || share_port(second) ||
	    bind(second, &address.any, size) ||
	    setsockopt(fd, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program,
		       sizeof(program)))
		return give_up(second);
	return close(second);
}

/*
 * A main socket agrees to share its port only once it has it. Otherwise it
 * would join the sockets of another fabric of this user's, with no error.
 */
static int open_socket(const __u8 *gid, unsigned int ifindex, bool is_main)
{
	struct epoll_event event = { .events = EPOLLIN };
	union udp_address address;
	const socklen_t size = udp_address_of(&address, gid, ifindex);
	struct bus_socket *shared;
	unsigned int index = 0;
	int fd;

	while (shared_socket(index)->cookie)
		if (++index == BUS_SOCKETS)
			return -ENOSPC;
	fd = socket_create(gid);
	if (fd < 0)
		return fd;
	event.data.u32 = index;
	if ((!is_main && share_port(fd)) || bind(fd, &address.any, size) ||
	    (is_main && (start_group(fd, gid, ifindex) ||
			 choose_multicast_interface(fd, gid, ifindex))) ||
	    epoll_ctl(wire.epoll, EPOLL_CTL_ADD, fd, &event))
		return give_up(fd);

	wire.sockets[index] = (struct wire_socket){ .fd = fd, .main = index };
	shared = shared_socket(index);
	*shared = (struct bus_socket){ .ifindex = ifindex };
	memcpy(shared->gid, gid, sizeof(shared->gid));
	shared->cookie = udp_cookie(fd);
	return index;
}

int socket_open_main(const __u8 *gid, unsigned int ifindex)
{
	return open_socket(gid, ifindex, true);
}

int socket_open_lane(unsigned int main)
{
	const struct bus_socket *shared = shared_socket(main);
	const int index = open_socket(shared->gid, shared->ifindex, false);

	if (index < 0)
		return index;
	wire.sockets[index].main = main;
	wire.sockets[index].place = ++wire.sockets[main].lanes;
	return index;
}

void socket_move(unsigned int main, unsigned int ifindex)
{
	struct bus_socket *shared = shared_socket(main);

	shared->ifindex = ifindex;
	choose_multicast_interface(wire.sockets[main].fd, shared->gid, ifindex);
}

void socket_close_address(unsigned int main)
{
	for (unsigned int i = 0; i < BUS_SOCKETS; i++) {
		struct wire_socket *socket = &wire.sockets[i];

		if (!shared_socket(i)->cookie || socket->main != main)
			continue;
		wire.header->processes[socket->client].lanes &= ~(1ULL << i);
		shared_socket(i)->cookie = 0;
		/* A process that has borrowed it would keep it in the set. */
		socket_watch(i, false);
		close(socket->fd);
		socket->client = 0;
		socket->is_left = false;
	}
}

/* Not by an empty mask: each packet would still run the set's callback. */
void socket_watch(unsigned int index, bool is_watched)
{
	epoll_ctl(wire.epoll, is_watched ? EPOLL_CTL_ADD : EPOLL_CTL_DEL,
		  wire.sockets[index].fd,
		  &(struct epoll_event){ EPOLLIN, { .u32 = index } });
}

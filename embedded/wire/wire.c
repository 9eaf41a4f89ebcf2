// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Starts and stops the wire, and keeps a main socket for each address. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "fabric/fabric.h"
#include "internal.h"
#include "receiver.h"
#include "wire.h"

static struct card_wire operations;
static pthread_t receiver;
static int stop_event = -1;
/* Held for writing while a main socket is closed. */
static pthread_rwlock_t senders = PTHREAD_RWLOCK_INITIALIZER;

static int send_datagram(const struct card_datagram *datagram)
{
	const struct bus_sockets *sockets = &wire.header->sockets;
	int index, error;

	pthread_rwlock_rdlock(&senders);
	index = udp_find_main(sockets, datagram->source);
	error = index < 0 ? EADDRNOTAVAIL :
			    udp_send(sockets, index, wire.sockets[index].fd,
				     datagram);
	pthread_rwlock_unlock(&senders);
	return error;
}

static bool is_main(unsigned int index)
{
	return shared_socket(index)->cookie && !wire.sockets[index].place;
}

static void close_unused(void)
{
	pthread_rwlock_wrlock(&senders);
	for (unsigned int i = 0; i < BUS_SOCKETS; i++)
		if (is_main(i) && !(wire.header->sockets.mains >> i & 1))
			socket_close_address(i);
	pthread_rwlock_unlock(&senders);
}

static int find_or_open(const void *gid, unsigned int ifindex)
{
	int index;

	for (index = 0; index < BUS_SOCKETS; index++) {
		struct bus_socket *shared = shared_socket(index);

		if (!is_main(index) ||
		    memcmp(shared->gid, gid, sizeof(shared->gid)))
			continue;
		if (shared->ifindex == ifindex)
			return index;
		if (!IN6_IS_ADDR_LINKLOCAL(gid)) {
			socket_move(index, ifindex);
			return index;
		}
	}
	index = socket_open_main(gid, ifindex);
	if (index != -ENOSPC)
		return index;
	close_unused();
	return socket_open_main(gid, ifindex);
}

int wire_add_address(const void *gid, unsigned int ifindex)
{
	int index;

	pthread_mutex_lock(&wire.mutex);
	index = find_or_open(gid, ifindex);
	if (index >= 0)
		wire.header->sockets.mains |= 1ULL << index;
	pthread_mutex_unlock(&wire.mutex);
	return index < 0 ? index : 0;
}

/*
 * Its sockets stay, should it come back: a process that has borrowed one would
 * keep a new one from the port.
 */
void wire_remove_address(const void *gid)
{
	struct bus_sockets *sockets = &wire.header->sockets;
	int index;

	pthread_mutex_lock(&wire.mutex);
	index = udp_find_main(sockets, gid);
	if (index >= 0)
		sockets->mains &= ~(1ULL << index);
	pthread_mutex_unlock(&wire.mutex);
}

int wire_lend(unsigned int index)
{
	int fd = -ENOENT;

	pthread_mutex_lock(&wire.mutex);
	if (wire.header && index < BUS_SOCKETS &&
	    shared_socket(index)->cookie) {
		fd = fcntl(wire.sockets[index].fd, F_DUPFD_CLOEXEC, 0);
		fd = fd < 0 ? -errno : fd;
	}
	pthread_mutex_unlock(&wire.mutex);
	return fd;
}

int wire_start(struct fabric *fabric, void (*announce)(const char *line))
{
	const char *segments = getenv(SEGMENTATION_VARIABLE);
	struct epoll_event stop = { EPOLLIN, { .u32 = WIRE_STOP } };
	int err;

	operations = (struct card_wire){ .send = send_datagram,
					 .count_member = group_count_member,
					 .announce = announce };
	if (!udp_load_crc(&operations))
		return -ELIBACC;
	wire.header = fabric_header(fabric);
	wire.sw = fabric_switch(fabric);
	wire.announce = announce;
	wire.header->sockets.sends_singly = segments && !strcmp(segments, "0");

	wire.epoll = epoll_create1(EPOLL_CLOEXEC);
	if (wire.epoll < 0)
		return -errno;
	stop_event = eventfd(0, EFD_CLOEXEC);
	if (stop_event < 0) {
		err = -errno;
		goto err_close_epoll;
	}
	err = epoll_ctl(wire.epoll, EPOLL_CTL_ADD, stop_event, &stop) ?
		      -errno :
		      -pthread_create(&receiver, NULL, receiver_run, NULL);
	if (err)
		goto err_close_event;
	card_switch_use_wire(wire.sw, &operations);
	return 0;

err_close_event:
	close(stop_event);
	stop_event = -1;
err_close_epoll:
	close(wire.epoll);
	return err;
}

void wire_stop(void)
{
	if (stop_event < 0)
		return;
	eventfd_write(stop_event, 1);
	pthread_join(receiver, NULL);

	pthread_mutex_lock(&wire.mutex);
	wire.header->sockets.mains = 0;
	close_unused();
	groups_close();
	pthread_mutex_unlock(&wire.mutex);
	close(stop_event);
	stop_event = -1;
	close(wire.epoll);
}

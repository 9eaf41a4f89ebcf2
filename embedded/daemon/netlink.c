// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A connection that has become a program's socket of RDMA netlink. */
#include <linux/netlink.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "internal.h"
#include "nldev/nldev.h"

/* Waits for a slow reader, which holds up nobody else. */
static bool send_messages(int socket, const struct nldev_reply *reply)
{
	for (size_t at = 0; at < reply->size;) {
		const struct nlmsghdr *header = (void *)(reply->bytes + at);

		if (send(socket, header, header->nlmsg_len, MSG_NOSIGNAL) < 0)
			return false;
		at += header->nlmsg_len;
	}
	return true;
}

/* A datagram of no bytes looks just like the end. */
static bool has_ended(int socket)
{
	return poll(&(struct pollfd){ socket, POLLRDHUP, 0 }, 1, 0);
}

/* Returns false at the end, or if the program would otherwise wait for ever. */
static bool answer_datagram(int socket, struct nldev_socket *nldev)
{
	const ssize_t size = recv(socket, NULL, 0, MSG_PEEK | MSG_TRUNC);
	struct sockaddr_un sender = {};
	socklen_t sender_size = sizeof(sender);
	struct nldev_reply reply = {};
	void *datagram;
	bool goes_on;

	if (size < 0 || (!size && has_ended(socket)))
		return false;
	datagram = malloc(size + 1);
	goes_on = datagram &&
		  recvfrom(socket, datagram, size, 0,
			   (struct sockaddr *)&sender, &sender_size) == size;
	if (goes_on) {
		nldev->port_id = protocol_port_id(&sender, sender_size);
		nldev_receive(nldev, datagram, size, &reply);
		goes_on = !reply.is_cut_short && send_messages(socket, &reply);
	}
	free(reply.bytes);
	free(datagram);
	return goes_on;
}

void netlink_serve(struct daemon *daemon, int socket, u64 pid_namespace)
{
	struct nldev_socket nldev = {
		.devices = daemon->devices,
		.netdev = netdev_interface(),
		.bus = fabric_header(daemon->fabric),
		.pid_namespace = pid_namespace,
	};
	struct ucred peer;
	socklen_t size = sizeof(peer);

	nldev.is_admin =
		!getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
		!peer.uid;
	while (answer_datagram(socket, &nldev))
		;
}

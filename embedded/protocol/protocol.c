// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The daemon's socket, and sending and receiving messages with descriptors. */
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "build_id.h"
#include "protocol.h"

#define HEADER_SIZE offsetof(struct message, payload)

union control {
	struct cmsghdr header;
	char room[CMSG_SPACE(MESSAGE_FDS * sizeof(int))];
};

int avoid_streams(int fd)
{
	int moved;

	if (fd > STDERR_FILENO)
		return fd;
	moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close(fd);
	return moved < 0 ? -EMFILE : moved;
}

/* A socket's path is short, so it goes through the directory's descriptor. */
static int open_socket(int directory, bool listens)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const struct sockaddr *name = (const struct sockaddr *)&address;
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	int failed;

	fd = fd < 0 ? -errno : avoid_streams(fd);
	if (fd < 0)
		return fd;
	snprintf(address.sun_path, sizeof(address.sun_path),
		 "/proc/thread-self/fd/%d/" PROTOCOL_SOCKET, directory);
	do {
		if (listens)
			failed = bind(fd, name, sizeof(address)) ||
				 listen(fd, SOMAXCONN);
		else
			failed = connect(fd, name, sizeof(address));
	} while (failed && errno == EINTR);
	if (!failed)
		return fd;
	failed = -errno;
	close(fd);
	return failed;
}

int protocol_listen(int directory)
{
	return open_socket(directory, true);
}

int protocol_connect_to_any(const char *directory)
{
	int path =
		open(directory, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	int fd;

	if (path < 0)
		return -errno;
	fd = open_socket(path, false);
	close(path);
	return fd;
}

int protocol_check_peer(int socket)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return -errno;
	return peer.uid == geteuid() ? 0 : -EPERM;
}

/* A daemon is handed its clients' memory, so a path is not proof enough. */
int protocol_connect(const char *directory)
{
	int fd = protocol_connect_to_any(directory);
	int error = fd < 0 ? 0 : protocol_check_peer(fd);

	if (error)
		close(fd);
	return error ?: fd;
}

static int send_part(int socket, struct iovec part,
		     const struct message_fds *fds)
{
	struct msghdr header = { .msg_iov = &part, .msg_iovlen = 1 };
	union control control = {};

	if (fds && fds->count) {
		header.msg_control = &control;
		header.msg_controllen = CMSG_SPACE(fds->count * sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(fds->count * sizeof(int));
		memcpy(CMSG_DATA(&control.header), fds->fds,
		       fds->count * sizeof(int));
	}
	while (sendmsg(socket, &header, MSG_NOSIGNAL) < 0)
		if (errno != EINTR)
			return errno == ECONNRESET ? -EPIPE : -errno;
	return 0;
}

int protocol_send(int socket, struct message *message,
		  const struct message_fds *fds)
{
	message->build = MFHCA_BUILD_ID;
	return send_part(socket,
			 (struct iovec){ message, HEADER_SIZE + message->size },
			 fds);
}

int protocol_knock(int door)
{
	int ends[2], error;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	error = send_part(door, (struct iovec){ "", 1 },
			  &(struct message_fds){ 1, { ends[1] } });
	close(ends[1]);
	if (error)
		close(ends[0]);
	return error ?: avoid_streams(ends[0]);
}

int protocol_admit(int door)
{
	union control control = {};
	struct msghdr header = { .msg_control = &control,
				 .msg_controllen = CMSG_LEN(sizeof(int)) };
	int fd;

	if (recvmsg(door, &header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) < 0)
		return -errno;
	if (!header.msg_controllen)
		return -EPROTO;
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

static int check(const struct message *message, size_t size, int flags)
{
	if (!size)
		return -EPIPE;
	if (size < HEADER_SIZE || message->build != MFHCA_BUILD_ID ||
	    message->size != size - HEADER_SIZE)
		return -EPROTO;
	return flags & MSG_CTRUNC ? -EMFILE : 0;
}

int protocol_receive(int socket, struct message *message,
		     struct message_fds *fds)
{
	struct iovec part = { message, sizeof(*message) };
	union control control = {};
	struct msghdr header = {
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = fds ? sizeof(control) : 0,
	};
	ssize_t size;
	int error;

	/* A reset is told once, and ahead of what the peer sent before it. */
	while ((size = recvmsg(socket, &header, MSG_CMSG_CLOEXEC)) < 0)
		if (errno != EINTR && errno != ECONNRESET)
			return -errno;
	error = check(message, size, header.msg_flags);
	if (!fds)
		return error;

	fds->count =
		header.msg_controllen ?
			(control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int) :
			0;
	memcpy(fds->fds, CMSG_DATA(&control.header), fds->count * sizeof(int));
	for (unsigned int i = 0; !error && i < fds->count; i++) {
		fds->fds[i] = avoid_streams(fds->fds[i]);
		error = fds->fds[i] < 0 ? fds->fds[i] : 0;
	}
	while (error && fds->count)
		close(fds->fds[--fds->count]);
	return error;
}

int protocol_call(int socket, struct message *message, int given,
		  struct message_fds *fds)
{
	int error =
		protocol_send(socket, message,
			      &(struct message_fds){ given >= 0, { given } });

	/* A daemon that has turned us away has left its reason. */
	if (!error || error == -EPIPE)
		error = protocol_receive(socket, message, fds);
	return error ?: -message->error;
}

struct port_name {
	sa_family_t family;
	char prefix[14];
	__u32 port_id;
};

int protocol_bind_port_id(int socket, __u32 port_id)
{
	const struct port_name name = { AF_UNIX, "\0mfhca-nldev", port_id };

	return bind(socket, (const void *)&name, sizeof(name)) ? -errno : 0;
}

__u32 protocol_port_id(const struct sockaddr_un *name, size_t size)
{
	struct port_name copy;

	memcpy(&copy, name, sizeof(copy));
	return size == sizeof(copy) ? copy.port_id : 0;
}

const char *protocol_strerror(int error)
{
	switch (error) {
	case EPROTO:
		return "its daemon is of another build";
	case EPERM:
		return "its daemon belongs to another user";
	case EMFILE:
		return "too many open files, here or in its daemon; see ulimit -n";
	case ECONNREFUSED:
	case EPIPE:
		return "its daemon has ended";
	default:
		return strerror(error);
	}
}

__u64 current_netns(void)
{
	struct stat status;

	return stat("/proc/thread-self/ns/net", &status) ? 0 : status.st_ino;
}

int open_rtnetlink(void)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

	return fd < 0 ? -errno : fd;
}

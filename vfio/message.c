// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Cuts a connection's bytes into requests, and sends the replies. The keeper
 * must be able to go on from wherever the server was killed. So the state is in
 * memory that they share, and the calls are recvmmsg() and sendmmsg(), with
 * which the kernel itself notes there how many bytes have passed.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "device.h"

void message_drop_fds(struct request *request)
{
	while (request->fd_count)
		if (request->fds[--request->fd_count] >= 0)
			close(request->fds[request->fd_count]);
}

/* How much has come of a request that is yet to be answered. */
static size_t received(const struct stream *stream)
{
	const struct stream_step *step = &stream->steps[stream->current];

	return step->reply.msg_len ? 0 : step->start + step->read.msg_len;
}

static struct stream_step *next_step(struct stream *stream, size_t start)
{
	unsigned int next = !stream->current;

	stream->steps[next] = (struct stream_step){ .start = start };
	/* Orders the step's content before the store that makes it count. */
	__atomic_store_n(&stream->current, next, __ATOMIC_RELEASE);
	return &stream->steps[next];
}

/* Reads up to byte @end of the message, so descriptors stay with their own. */
static int read_part(int socket, struct request *request, size_t start,
		     size_t end)
{
	struct stream *stream = request->stream;
	struct mmsghdr *call = &next_step(stream, start)->read;
	struct iovec part = { (char *)&stream->header + start, end - start };
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(request->fds))];
	} control;

	call->msg_hdr = (struct msghdr){
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	if (recvmmsg(socket, call, 1, MSG_CMSG_CLOEXEC, NULL) < 0)
		return errno == EINTR ? EAGAIN : errno;
	if (!call->msg_len)
		return ENOTCONN;
	if (call->msg_hdr.msg_controllen &&
	    control.header.cmsg_type == SCM_RIGHTS) {
		message_drop_fds(request);
		request->fd_count =
			(control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(request->fds, CMSG_DATA(&control.header),
		       request->fd_count * sizeof(int));
	}
	return 0;
}

int message_receive(int socket, struct request *request)
{
	const struct stream *stream = request->stream;
	const size_t least = sizeof(stream->header);
	int error = 0;

	while (!error) {
		size_t start = received(stream);
		size_t end = start < least ? least : stream->header.size;

		if (end < least || end > least + sizeof(stream->body))
			return EMSGSIZE;
		if (start == end)
			break;
		error = read_part(socket, request, start, end);
	}
	return error;
}

bool message_reply(int socket, struct request *request, int error, size_t size)
{
	struct stream *stream = request->stream;
	struct mmsghdr *call = &stream->steps[stream->current].reply;
	struct vfio_user_header header = {
		.id = stream->header.id,
		.command = stream->header.command,
		.size = sizeof(header) + (error ? 0 : size),
		.flags = VFIO_USER_REPLY | (error ? VFIO_USER_ERROR : 0),
		.error = error,
	};
	struct iovec parts[] = {
		{ &header, sizeof(header) },
		{ stream->body, header.size - sizeof(header) },
	};

	message_drop_fds(request);
	if (stream->header.flags & VFIO_USER_NO_REPLY) {
		next_step(stream, 0);
		return true;
	}
	call->msg_hdr = (struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 };
	return sendmmsg(socket, call, 1, MSG_NOSIGNAL) > 0 &&
	       call->msg_len == header.size;
}

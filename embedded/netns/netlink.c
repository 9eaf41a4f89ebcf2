// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "netlink.h"
#include "netns.h"

/* The kernel makes no part of a dump larger. */
#define BUFFER_SIZE  (32 << 10)
#define MORE_TO_COME 1

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char buffer[BUFFER_SIZE] __attribute__((aligned(NLMSG_ALIGNTO)));
/* A notification bears the number of the request that has caused it. */
static __u32 last_sequence = 0x6d660000;

static void append(struct netlink_request *request, const void *bytes,
		   size_t size)
{
	memcpy((char *)request + request->header.nlmsg_len, bytes, size);
	request->header.nlmsg_len += NLMSG_ALIGN(size);
}

void netlink_begin(struct netlink_request *request, int type, int flags,
		   const void *body, size_t size)
{
	*request = (struct netlink_request){
		.header = { .nlmsg_len = NLMSG_HDRLEN,
			    .nlmsg_type = type,
			    .nlmsg_flags = NLM_F_REQUEST | flags },
	};
	append(request, body, size);
}

void netlink_put(struct netlink_request *request, int type, const void *value,
		 size_t size)
{
	const struct rtattr attribute = { RTA_LENGTH(size), type };

	append(request, &attribute, sizeof(attribute));
	append(request, value, size);
}

void netlink_put_ip(struct netlink_request *request, int type,
		    const struct in6_addr *ip)
{
	if (ip_family(ip) == AF_INET)
		netlink_put(request, type, &ip->s6_addr32[3],
			    sizeof(in_addr_t));
	else
		netlink_put(request, type, ip, sizeof(*ip));
}

/* Returns whether anything had come, or had been lost. */
static bool drain(int socket)
{
	bool any = false;

	while (recv(socket, NULL, 0, MSG_DONTWAIT) >= 0 || errno == ENOBUFS)
		any = true;
	return any;
}

void netlink_drain(int socket)
{
	pthread_mutex_lock(&mutex);
	drain(socket);
	pthread_mutex_unlock(&mutex);
}

/* The acknowledgement stands in for notifications that were passed over. */
static void leave_readable(int socket)
{
	const struct nlmsghdr nothing = { .nlmsg_len = sizeof(nothing),
					  .nlmsg_type = NLMSG_NOOP,
					  .nlmsg_flags = NLM_F_REQUEST |
							 NLM_F_ACK };

	send(socket, &nothing, sizeof(nothing), 0);
}

static int take_message(const struct nlmsghdr *message, netlink_reader *take,
			void *context)
{
	if (message->nlmsg_flags & NLM_F_DUMP_INTR)
		return -EINTR;
	/* Both start with a negative errno, or zero. */
	if (message->nlmsg_type == NLMSG_ERROR ||
	    message->nlmsg_type == NLMSG_DONE)
		return *(const int *)NLMSG_DATA(message);
	return take(message, context)			  ?:
		       message->nlmsg_flags & NLM_F_MULTI ? MORE_TO_COME :
							    0;
}

/* The kernel answers inside the call that asks, so nothing is waited for. */
static int read_answer(int socket, netlink_reader *take, void *context,
		       bool *changed)
{
	int result = MORE_TO_COME;

	while (result == MORE_TO_COME) {
		const struct nlmsghdr *message = (const void *)buffer;
		int size = recv(socket, buffer, sizeof(buffer), MSG_DONTWAIT);

		if (size < 0 && errno != ENOBUFS)
			return -errno;
		*changed |= size < 0;
		for (; result == MORE_TO_COME && size > 0 &&
		       NLMSG_OK(message, (unsigned int)size);
		     message = NLMSG_NEXT(message, size))
			if (message->nlmsg_seq == last_sequence)
				result = take_message(message, take, context);
			else
				*changed = true;
	}
	return result;
}

int netlink_ask(int socket, struct netlink_request *request,
		netlink_reader *take, void *context)
{
	bool changed;
	int err;

	if (socket < 0)
		return socket;
	pthread_mutex_lock(&mutex);
	/* A full socket would drop the answer. */
	changed = drain(socket);
	request->header.nlmsg_seq = ++last_sequence;
	err = send(socket, request, request->header.nlmsg_len, 0) < 0 ?
		      -errno :
		      read_answer(socket, take, context, &changed);
	if (changed)
		leave_readable(socket);
	pthread_mutex_unlock(&mutex);
	return err;
}

static const struct rtattr *find(const struct rtattr *attribute, int size,
				 int type)
{
	for (; RTA_OK(attribute, size); attribute = RTA_NEXT(attribute, size))
		if ((attribute->rta_type & NLA_TYPE_MASK) == type)
			return attribute;
	return NULL;
}

const struct rtattr *netlink_find(const struct nlmsghdr *message,
				  size_t body_size, int type)
{
	return find((const void *)message + NLMSG_SPACE(body_size),
		    message->nlmsg_len - NLMSG_SPACE(body_size), type);
}

const struct rtattr *netlink_find_nested(const struct rtattr *nest, int type)
{
	return nest ? find(RTA_DATA(nest), RTA_PAYLOAD(nest), type) : NULL;
}

__u32 netlink_u32(const struct rtattr *attribute)
{
	return attribute ? *(const __u32 *)RTA_DATA(attribute) : 0;
}

bool netlink_ip(const struct rtattr *attribute, struct in6_addr *ip)
{
	const size_t size = attribute ? RTA_PAYLOAD(attribute) : 0;

	if (size == sizeof(*ip))
		memcpy(ip, RTA_DATA(attribute), size);
	else if (size == sizeof(in_addr_t))
		*ip = ip_from_ipv4(netlink_u32(attribute));
	else
		return false;
	return true;
}

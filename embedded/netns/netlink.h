/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Requests and answers on an rtnetlink socket that also gets notifications.
 * What a notification says is not used: any unread message means a change.
 */
#ifndef MFHCA_EMBEDDED_NETNS_NETLINK_H
#define MFHCA_EMBEDDED_NETNS_NETLINK_H

#include <netinet/in.h>
#include <stdbool.h>

#include <linux/rtnetlink.h>

struct netlink_request {
	struct nlmsghdr header;
	char room[128];
};

void netlink_begin(struct netlink_request *request, int type, int flags,
		   const void *body, size_t size);
void netlink_put(struct netlink_request *request, int type, const void *value,
		 size_t size);
void netlink_put_ip(struct netlink_request *request, int type,
		    const struct in6_addr *ip);

/*
 * Gives each message of the answer to @take. Both return 0 or a negative errno,
 * which for a dump that a change has spoilt is -EINTR.
 */
typedef int netlink_reader(const struct nlmsghdr *message, void *context);
int netlink_ask(int socket, struct netlink_request *request,
		netlink_reader *take, void *context);
/* Drops the notifications that have come. */
void netlink_drain(int socket);

/* These return NULL if there is none. @body_size is that of the fixed part. */
const struct rtattr *netlink_find(const struct nlmsghdr *message,
				  size_t body_size, int type);
const struct rtattr *netlink_find_nested(const struct rtattr *nest, int type);
/* For NULL, these give zero, and false. */
__u32 netlink_u32(const struct rtattr *attribute);
bool netlink_ip(const struct rtattr *attribute, struct in6_addr *ip);

#endif

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Routes and neighbours, for which the kernel is asked each time. */
#include <errno.h>
#include <unistd.h>

#include "netlink.h"
#include "netns.h"

#define DISCARD_PORT 9

static const struct rtattr *route_has(const struct nlmsghdr *message, int type)
{
	return netlink_find(message, sizeof(struct rtmsg), type);
}

static int take_route(const struct nlmsghdr *message, void *context)
{
	const struct rtmsg *body = NLMSG_DATA(message);
	struct netns_route *route = context;

	if (body->rtm_type != RTN_UNICAST && body->rtm_type != RTN_LOCAL)
		return -ENETUNREACH;
	route->is_local = body->rtm_type == RTN_LOCAL;
	route->ifindex = netlink_u32(route_has(message, RTA_OIF));
	route->mtu = netlink_u32(
		netlink_find_nested(route_has(message, RTA_METRICS), RTAX_MTU));
	route->has_gateway =
		netlink_ip(route_has(message, RTA_GATEWAY), &route->next_hop);
	if (IN6_IS_ADDR_UNSPECIFIED(&route->source))
		netlink_ip(route_has(message, RTA_PREFSRC), &route->source);
	/* An IPv4 route by way of an IPv6 gateway. */
	if (route_has(message, RTA_VIA)) {
		route->has_gateway = true;
		route->next_hop = in6addr_any;
	}
	return 0;
}

int netns_route(const struct netns *netns, const struct in6_addr *source,
		const struct in6_addr *destination, unsigned int scope,
		struct netns_route *route)
{
	const int bits = ip_family(destination) == AF_INET ? 32 : 128;
	const struct rtmsg body = { .rtm_family = ip_family(destination),
				    .rtm_dst_len = bits,
				    .rtm_src_len = source ? bits : 0 };
	struct netlink_request request;

	*route = (struct netns_route){ .source = source ? *source : in6addr_any,
				       .next_hop = *destination };
	netlink_begin(&request, RTM_GETROUTE, 0, &body, sizeof(body));
	netlink_put_ip(&request, RTA_DST, destination);
	if (source)
		netlink_put_ip(&request, RTA_SRC, source);
	if (IN6_IS_ADDR_LINKLOCAL(destination))
		netlink_put(&request, RTA_OIF, &scope, sizeof(scope));
	return netlink_ask(netns->socket, &request, take_route, route);
}

static int take_neighbour(const struct nlmsghdr *message, void *unused)
{
	const struct ndmsg *body = NLMSG_DATA(message);

	return body->ndm_state & ~(NUD_INCOMPLETE | NUD_FAILED) ? 0 : -ENOENT;
}

/* Where the kernel will not tell, it is for the packets to find out. */
bool netns_knows_next_hop(const struct netns_route *route)
{
	const struct netns_link *link = netns_link(&netns_own, route->ifindex);
	const struct ndmsg body = { .ndm_family = ip_family(&route->next_hop),
				    .ndm_ifindex = route->ifindex };
	struct netlink_request request;

	if (route->is_local || !link || !link->has_neighbours ||
	    IN6_IS_ADDR_UNSPECIFIED(&route->next_hop))
		return true;
	netlink_begin(&request, RTM_GETNEIGH, 0, &body, sizeof(body));
	netlink_put_ip(&request, NDA_DST, &route->next_hop);
	return netlink_ask(netns_own.socket, &request, take_neighbour, NULL) !=
	       -ENOENT;
}

/* With no capability, only a packet makes the kernel ask for a neighbour. */
void netns_solicit_next_hop(const struct netns_route *route)
{
	const int family = ip_family(&route->next_hop);
	const struct sockaddr_in ip4 = {
		.sin_family = AF_INET,
		.sin_port = htons(DISCARD_PORT),
		.sin_addr.s_addr = route->next_hop.s6_addr32[3],
	};
	const struct sockaddr_in6 ip6 = { .sin6_family = AF_INET6,
					  .sin6_port = htons(DISCARD_PORT),
					  .sin6_addr = route->next_hop,
					  .sin6_scope_id = route->ifindex };
	int fd = socket(family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return;
	if (family == AF_INET)
		sendto(fd, "", 0, 0, (const void *)&ip4, sizeof(ip4));
	else
		sendto(fd, "", 0, 0, (const void *)&ip6, sizeof(ip6));
	close(fd);
}

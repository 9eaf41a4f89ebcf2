// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Addresses of both versions of IP, with IPv4 mapped into IPv6. */
#include <string.h>

#include "netns.h"

struct in6_addr ip_from_ipv4(in_addr_t ipv4)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), ipv4 } };
}

int ip_family(const struct in6_addr *ip)
{
	return IN6_IS_ADDR_V4MAPPED(ip) ? AF_INET : AF_INET6;
}

bool ip_is_loopback(const struct in6_addr *ip)
{
	return IN6_IS_ADDR_V4MAPPED(ip) ? ip->s6_addr[12] == IN_LOOPBACKNET :
					  IN6_IS_ADDR_LOOPBACK(ip);
}

const char *ip_format(const void *bytes, char text[INET6_ADDRSTRLEN])
{
	struct in6_addr ip;

	memcpy(&ip, bytes, sizeof(ip));
	if (ip_family(&ip) == AF_INET)
		return inet_ntop(AF_INET, &ip.s6_addr32[3], text,
				 INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, &ip, text, INET6_ADDRSTRLEN);
}

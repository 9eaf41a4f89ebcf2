// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <mfhca/hw/packet.h>
#include <stdio.h>

#include "address.h"

size_t address_size(sa_family_t family)
{
	switch (family) {
	case AF_INET:
		return sizeof(struct sockaddr_in);
	case AF_INET6:
		return sizeof(struct sockaddr_in6);
	case AF_IB:
		return sizeof(struct gid_address);
	default:
		return 0;
	}
}

bool address_read(union address *address, const void *from, size_t room)
{
	size_t size = address_size(*(const sa_family_t *)from);

	memset(address, 0, sizeof(*address));
	if (!size || size > room)
		return false;
	memcpy(address, from, size);
	return true;
}

/* Both versions of IP keep the port in the same place. */
u16 address_port(const union address *address)
{
	if (address->family == AF_IB)
		return be64_to_cpu(address->ib.service &
				   address->ib.service_mask);
	return ntohs(address->ip4.sin_port);
}

void address_set_port(union address *address, u16 port)
{
	if (address->family != AF_IB) {
		address->ip4.sin_port = htons(port);
		return;
	}
	address->ib.service &= ~cpu_to_be64(SERVICE_PORT_MASK);
	address->ib.service |= cpu_to_be64(port);
	address->ib.service_mask = cpu_to_be64(~0ULL);
}

union ib_gid address_host(const union address *address)
{
	union ib_gid host = { .raw = { [10] = 0xff, [11] = 0xff } };

	if (address->family == AF_IB)
		return address->ib.gid;
	if (address->family == AF_INET6)
		memcpy(&host, &address->ip6.sin6_addr, sizeof(host));
	else
		memcpy(host.raw + MFHCA_IPV4_IN_GID, &address->ip4.sin_addr,
		       sizeof(struct in_addr));
	return host;
}

void address_set_host(union address *address, const union ib_gid *host)
{
	if (address->family == AF_IB)
		address->ib.gid = *host;
	else if (address->family == AF_INET6)
		memcpy(&address->ip6.sin6_addr, host, sizeof(*host));
	else
		memcpy(&address->ip4.sin_addr, host->raw + MFHCA_IPV4_IN_GID,
		       sizeof(struct in_addr));
}

void address_set_loopback(union address *address)
{
	if (address->family == AF_INET)
		address->ip4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	else
		address->ip6.sin6_addr = in6addr_loopback;
}

bool address_is_link_local(const union address *address)
{
	return address->family == AF_INET6 &&
	       IN6_IS_ADDR_LINKLOCAL(&address->ip6.sin6_addr);
}

static bool same_scope(const union address *a, const union address *b)
{
	return a->family == b->family &&
	       (!address_is_link_local(a) ||
		a->ip6.sin6_scope_id == b->ip6.sin6_scope_id);
}

bool address_same_host(const union address *a, const union address *b)
{
	union ib_gid first = address_host(a), second = address_host(b);

	return same_scope(a, b) && same_gid(&first, &second);
}

bool address_is_wildcard(const union address *address)
{
	union ib_gid host = address_host(address);

	if (address->family == AF_INET)
		return !address->ip4.sin_addr.s_addr;
	/* No port has ::1 as its GID, so AF_IB takes it for a wildcard too. */
	return same_gid(&host, &in6addr_any) ||
	       (address->family == AF_IB && same_gid(&host, &in6addr_loopback));
}

bool address_is_multicast(const union address *address)
{
	if (address->family == AF_INET)
		return IN_MULTICAST(ntohl(address->ip4.sin_addr.s_addr));
	return address_host(address).raw[0] == 0xff;
}

struct in6_addr address_ip(const union address *address)
{
	const union ib_gid host = address_host(address);
	struct in6_addr ip;

	memcpy(&ip, &host, sizeof(ip));
	return ip;
}

/* Loopback counts even in a container that has left its interface down. */
bool address_is_local(const struct netns *netns, const union address *address)
{
	const struct in6_addr ip = address_ip(address);
	const u32 scope =
		address_is_link_local(address) ? address->ip6.sin6_scope_id : 0;

	return ip_family(&ip) == address->family &&
	       (ip_is_loopback(&ip) || netns_address(netns, &ip, scope));
}

u32 address_find_scope(const struct netns *netns, const union address *address)
{
	const struct netns_address *own =
		address_is_link_local(address) ?
			netns_address(netns, &address->ip6.sin6_addr, 0) :
			NULL;

	return own ? own->ifindex : 0;
}

const char *address_format(const union address *address,
			   char text[ADDRESS_TEXT_SIZE])
{
	snprintf(text, ADDRESS_TEXT_SIZE,
		 address->family == AF_INET ? "%s:%u" : "[%s]:%u",
		 ADDRESS_TEXT(address), address_port(address));
	return text;
}

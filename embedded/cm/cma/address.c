// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <ifaddrs.h>
#include <net/if.h>

#include <mfhca/hw/packet.h>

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

static bool is_loopback(const union address *address)
{
	if (address->family == AF_INET)
		return ntohl(address->ip4.sin_addr.s_addr) >>
			       IN_CLASSA_NSHIFT ==
		       IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(&address->ip6.sin6_addr);
}

static enum locality compare(const union address *address,
			     const struct ifaddrs *interface)
{
	union ib_gid wanted = address_host(address), host, bits;
	union address own, mask;

	if (!interface->ifa_addr || !interface->ifa_netmask ||
	    !address_read(&own, interface->ifa_addr, sizeof(own)) ||
	    !address_read(&mask, interface->ifa_netmask, sizeof(mask)) ||
	    !same_scope(address, &own))
		return ADDRESS_FOREIGN;
	host = address_host(&own);
	if (same_gid(&wanted, &host))
		return ADDRESS_LOCAL;
	bits = address_host(&mask);
	for (size_t i = 0; i < sizeof(bits); i++)
		if ((wanted.raw[i] ^ host.raw[i]) & bits.raw[i])
			return ADDRESS_FOREIGN;
	return interface->ifa_flags & IFF_UP ? ADDRESS_ON_LINK :
					       ADDRESS_FOREIGN;
}

/* Loopback counts even in a container that has left its interface down. */
int address_locality(const union address *address)
{
	enum locality nearest = ADDRESS_FOREIGN;
	struct ifaddrs *all;

	if (is_loopback(address))
		return ADDRESS_LOCAL;
	if (getifaddrs(&all))
		return -errno;
	for (struct ifaddrs *each = all; each; each = each->ifa_next)
		nearest = min(nearest, compare(address, each));
	freeifaddrs(all);
	return nearest;
}

u32 address_find_scope(const union address *address)
{
	struct ifaddrs *all;
	u32 scope = 0;

	if (!address_is_link_local(address) || getifaddrs(&all))
		return 0;
	for (struct ifaddrs *each = all; each && !scope;
	     each = each->ifa_next) {
		const struct sockaddr_in6 *own = (void *)each->ifa_addr;

		if (own && own->sin6_family == AF_INET6 &&
		    same_gid(&own->sin6_addr, &address->ip6.sin6_addr))
			scope = own->sin6_scope_id;
	}
	freeifaddrs(all);
	return scope;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The GID table of an Ethernet port, which the RDMA core makes from the host's
 * addresses. Here they are read once.
 */
#include <ifaddrs.h>
#include <netinet/in.h>

#include "machine.h"

#define LOOPBACK "lo"
/* 127.1.0.0, clear of 127.0.0.2 and of the 127.0.1.1 in Debian's /etc/hosts. */
#define PORTS_NETWORK 0x7f010000

/* By card; NULL for one that has no Ethernet port. */
static const struct ib_device *devices[CARD_MAX_CARDS];

const struct ib_gid_attr *rdma_get_gid_attr(struct ib_device *device, u32 port,
					    int index)
{
	const struct ib_gid_table *table;

	if (!rdma_is_port_valid(device, port))
		return ERR_PTR(-EINVAL);
	table = &device->gid_tables[port - 1];
	if (index < 0 || index >= table->size)
		return ERR_PTR(-EINVAL);
	return index < table->used ? &table->entries[index] : ERR_PTR(-ENODATA);
}

static int query_gid(struct ib_device *device, u32 port, int index,
		     union ib_gid *gid)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(device, port, index);

	*gid = IS_ERR(attr) ? (union ib_gid){} : attr->gid;
	return PTR_ERR(attr) == -EINVAL ? -EINVAL : 0;
}

static bool table_has(const struct ib_gid_table *table, const void *start,
		      size_t size)
{
	for (int i = 0; i < table->used; i++)
		if (!memcmp(&table->entries[i].gid, start, size))
			return true;
	return false;
}

/* An address has an entry for each version of RoCE, while there is room. */
static void add_address(struct ib_gid_table *table, const void *gid,
			const char *interface)
{
	static const enum ib_gid_type types[] = { IB_GID_TYPE_ROCE,
						  IB_GID_TYPE_ROCE_UDP_ENCAP };

	if (table_has(table, gid, sizeof(union ib_gid)))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(types) && table->used < table->size;
	     i++) {
		struct ib_gid_attr *entry = &table->entries[table->used];

		memcpy(&entry->gid, gid, sizeof(entry->gid));
		entry->gid_type = types[i];
		entry->index = table->used++;
		/* An alias, such as eth0:1, belongs to its interface. */
		snprintf(entry->interface, sizeof(entry->interface), "%.*s",
			 (int)strcspn(interface, ":"), interface);
	}
}

static void add_ip4(struct ib_gid_table *table, in_addr_t address,
		    const char *interface)
{
	const in_addr_t mapped[4] = { 0, 0, htonl(0xffff), address };

	add_address(table, mapped, interface);
}

static void add_family(struct ib_gid_table *table, const struct ifaddrs *all,
		       int family)
{
	for (; all; all = all->ifa_next) {
		const struct sockaddr_in6 *ip6 = (void *)all->ifa_addr;
		const struct sockaddr_in *ip4 = (void *)all->ifa_addr;

		if (!all->ifa_addr || all->ifa_addr->sa_family != family)
			continue;
		if (family == AF_INET)
			add_ip4(table, ip4->sin_addr.s_addr, all->ifa_name);
		else
			add_address(table, &ip6->sin6_addr, all->ifa_name);
	}
}

/* Loopback counts even in a container that has left its interface down. */
static int add_host(struct ib_gid_table *table)
{
	struct ifaddrs *all;

	if (getifaddrs(&all))
		return -errno;
	add_ip4(table, htonl(INADDR_LOOPBACK), LOOPBACK);
	add_family(table, all, AF_INET);
	add_address(table, &in6addr_loopback, LOOPBACK);
	add_family(table, all, AF_INET6);
	freeifaddrs(all);
	return 0;
}

/* As IPv6 makes a link-local address from a MAC. */
static union ib_gid default_gid(u64 mac)
{
	u64 id = mac >> 24 << 40 | 0xfffeULL << 24 | (mac & 0xffffff);

	return (union ib_gid){ .global = { cpu_to_be64(0xfe80ULL << 48),
					   cpu_to_be64(id ^ BIT_ULL(57)) } };
}

/*
 * The switch delivers by GID, so no two ports may share one. The first port has
 * the host's addresses. Programs pass over link-local GIDs, so each other port
 * gets 127.1.CARD.PORT, which is as local as 127.0.0.1.
 */
int machine_make_gids(struct ib_device *device, unsigned int card, u32 port,
		      int size, u64 mac)
{
	struct ib_gid_table *table = &device->gid_tables[port - 1];
	union ib_gid own = default_gid(mac);

	table->entries = kcalloc(size, sizeof(*table->entries), GFP_KERNEL);
	if (!table->entries)
		return -ENOMEM;
	table->size = size;
	devices[card] = device;
	device->ops.query_gid = query_gid;
	add_address(table, &own, LOOPBACK);
	if (!card && port == 1)
		return add_host(table);
	add_ip4(table, htonl(PORTS_NETWORK | card << 8 | port), LOOPBACK);
	return 0;
}

void machine_free_gids(struct ib_device *device)
{
	for (size_t card = 0; card < ARRAY_SIZE(devices); card++)
		if (devices[card] == device)
			devices[card] = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(device->gid_tables); i++)
		kfree(device->gid_tables[i].entries);
}

/* Whether a GID of any port has these first bytes. */
static bool fabric_has(const void *start, size_t size)
{
	for (size_t card = 0; card < ARRAY_SIZE(devices); card++)
		for (u32 i = 0;
		     devices[card] && i < devices[card]->phys_port_cnt; i++)
			if (table_has(&devices[card]->gid_tables[i], start,
				      size))
				return true;
	return false;
}

int embedded_find_neighbour(const struct ib_gid_attr *source,
			    const union ib_gid *gid)
{
	const __be64 *subnet = &gid->global.subnet_prefix;
	struct in6_addr from, to;
	bool ip4;

	memcpy(&from, &source->gid, sizeof(from));
	memcpy(&to, gid, sizeof(to));
	ip4 = IN6_IS_ADDR_V4MAPPED(&to);
	/* In these the MAC follows from the GID, and nobody is asked. */
	if (ip4 ? IN_MULTICAST(ntohl(to.s6_addr32[3])) :
		  IN6_IS_ADDR_MULTICAST(&to))
		return 0;
	if (source->gid_type == IB_GID_TYPE_ROCE && IN6_IS_ADDR_LINKLOCAL(&to))
		return 0;

	if (ip4 != IN6_IS_ADDR_V4MAPPED(&from))
		return -EINVAL;
	if (fabric_has(gid, sizeof(*gid)))
		return 0;
	/*
	 * IPv4 tries the source's link even for an address that has no route.
	 */
	return ip4 || (*subnet && fabric_has(subnet, sizeof(*subnet))) ?
		       -ETIMEDOUT :
		       -ENETUNREACH;
}

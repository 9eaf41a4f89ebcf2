// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The GID table of an Ethernet port, which the RDMA core makes from the host's
 * addresses. An address has two entries in a row, for RoCE v1 and for RoCE v2.
 */
#include "machine.h"
#include "netns/netns.h"

#define LOOPBACK "lo"
/* 127.1.0.0, clear of 127.0.0.2 and of the 127.0.1.1 in Debian's /etc/hosts. */
#define PORTS_NETWORK 0x7f010000
#define VERSIONS      2

/* Guards the tables' contents. An entry's index and type never change. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
/* By card; NULL for one that has no Ethernet port. */
static const struct ib_device *devices[CARD_MAX_CARDS];

static const union ib_gid no_gid;

static bool same(const union ib_gid *a, const union ib_gid *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static struct in6_addr ip_of(const union ib_gid *gid)
{
	struct in6_addr ip;

	memcpy(&ip, gid, sizeof(ip));
	return ip;
}

static struct ib_gid_attr read_entry(const struct ib_gid_attr *entry)
{
	struct ib_gid_attr copy;

	pthread_mutex_lock(&mutex);
	copy = *entry;
	pthread_mutex_unlock(&mutex);
	return copy;
}

const struct ib_gid_attr *rdma_get_gid_attr(struct ib_device *device, u32 port,
					    int index)
{
	const struct ib_gid_table *table;
	struct ib_gid_attr entry;

	if (!rdma_is_port_valid(device, port))
		return ERR_PTR(-EINVAL);
	table = &device->gid_tables[port - 1];
	if (index < 0 || index >= table->size)
		return ERR_PTR(-EINVAL);
	entry = read_entry(&table->entries[index]);
	return same(&entry.gid, &no_gid) ? ERR_PTR(-ENODATA) :
					   &table->entries[index];
}

static int query_gid(struct ib_device *device, u32 port, int index,
		     union ib_gid *gid)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(device, port, index);

	*gid = IS_ERR(attr) ? no_gid : read_entry(attr).gid;
	return PTR_ERR(attr) == -EINVAL ? -EINVAL : 0;
}

/* The first of @count entries whose GID has these first bytes, or NULL. */
static const struct ib_gid_attr *find(const struct ib_gid_attr *entries,
				      int count, const void *start, size_t size)
{
	for (int i = 0; i < count; i++)
		if (!memcmp(&entries[i].gid, start, size))
			return &entries[i];
	return NULL;
}

/* Returns whether that has changed anything. */
static bool set_address(struct ib_gid_table *table, int index,
			const struct ib_gid_attr *address)
{
	struct ib_gid_attr *entry = &table->entries[index];
	bool changes = !same(&entry->gid, &address->gid) ||
		       strcmp(entry->interface, address->interface) != 0;

	for (int i = 0; i < VERSIONS; i++) {
		entry[i].gid = address->gid;
		entry[i].ifindex = address->ifindex;
		memcpy(entry[i].interface, address->interface,
		       sizeof(entry->interface));
	}
	table->used = max(table->used, index + VERSIONS);
	return changes;
}

static bool is_link_local(const union ib_gid *gid)
{
	const struct in6_addr ip = ip_of(gid);

	return IN6_IS_ADDR_LINKLOCAL(&ip);
}

/* A wired port's link-local address takes the place of its default GID. */
static int find_room(const struct ib_gid_table *table, const union ib_gid *gid)
{
	const struct ib_gid_attr *empty =
		find(table->entries, table->size, &no_gid, sizeof(no_gid));

	if (table->is_wired && is_link_local(gid) &&
	    same(&table->entries[0].gid, &table->default_gid))
		return 0;
	if (empty)
		return empty->index;
	/* Each veth has a link-local address, which few programs use. */
	for (int i = table->size - VERSIONS; i && !is_link_local(gid);
	     i -= VERSIONS)
		if (is_link_local(&table->entries[i].gid))
			return i;
	return -ENOSPC;
}

bool machine_update_gids(struct ib_gid_table *table,
			 const struct ib_gid_attr *addresses, int count)
{
	const struct ib_gid_attr fallback = { .gid = table->default_gid,
					      .interface = LOOPBACK };
	bool changed = false;

	pthread_mutex_lock(&mutex);
	for (int i = 0; i < max(table->used, VERSIONS); i += VERSIONS)
		changed |= set_address(
			table, i,
			find(addresses, count, &table->entries[i].gid, sizeof(no_gid)) ?:
				i ? &(struct ib_gid_attr){} :
				    &fallback);
	for (int i = 0; i < count; i++) {
		const union ib_gid *gid = &addresses[i].gid;
		int index = find_room(table, gid);

		if (index >= 0 &&
		    !find(table->entries, table->used, gid, sizeof(*gid)))
			changed |= set_address(table, index, &addresses[i]);
	}
	pthread_mutex_unlock(&mutex);
	return changed;
}

/* As IPv6 makes a link-local address from a MAC. */
static union ib_gid default_gid(u64 mac)
{
	u64 id = mac >> 24 << 40 | 0xfffeULL << 24 | (mac & 0xffffff);

	return (union ib_gid){ .global = { cpu_to_be64(0xfe80ULL << 48),
					   cpu_to_be64(id ^ BIT_ULL(57)) } };
}

/*
 * The switch delivers by GID, so no two ports may share one. The first port
 * gets the host's addresses. Programs pass over link-local GIDs, so each other
 * port gets 127.1.CARD.PORT, which is as local as 127.0.0.1.
 */
int machine_make_gids(struct ib_device *device, unsigned int card, u32 port,
		      int size, u64 mac)
{
	struct ib_gid_table *table = &device->gid_tables[port - 1];
	const struct in6_addr ip = ip_from_ipv4(
		htonl(card || port > 1 ? PORTS_NETWORK | card << 8 | port :
					 INADDR_LOOPBACK));
	struct ib_gid_attr address = { .interface = LOOPBACK };

	table->entries = kcalloc(size, sizeof(*table->entries), GFP_KERNEL);
	if (!table->entries)
		return -ENOMEM;
	for (int i = 0; i < size; i++) {
		table->entries[i].index = i;
		table->entries[i].gid_type =
			i % VERSIONS ? IB_GID_TYPE_ROCE_UDP_ENCAP :
				       IB_GID_TYPE_ROCE;
	}
	table->size = size;
	table->default_gid = default_gid(mac);
	devices[card] = device;
	device->ops.query_gid = query_gid;
	memcpy(&address.gid, &ip, sizeof(ip));
	machine_update_gids(table, &address, 1);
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
	bool found = false;

	pthread_mutex_lock(&mutex);
	for (size_t card = 0; card < ARRAY_SIZE(devices); card++)
		for (u32 i = 0;
		     devices[card] && i < devices[card]->phys_port_cnt; i++)
			found = found ||
				find(devices[card]->gid_tables[i].entries,
				     devices[card]->gid_tables[i].used, start,
				     size);
	pthread_mutex_unlock(&mutex);
	return found;
}

static bool is_multicast(const union ib_gid *gid)
{
	const struct in6_addr ip = ip_of(gid);

	return ip_family(&ip) == AF_INET ?
		       IN_MULTICAST(ntohl(ip.s6_addr32[3])) :
		       IN6_IS_ADDR_MULTICAST(&ip);
}

bool embedded_is_routed(const union ib_gid *gid)
{
	return devices[0] && devices[0]->gid_tables[0].is_wired &&
	       !is_multicast(gid) && !fabric_has(gid, sizeof(*gid));
}

/* Returns why the wire does not lead from @source to @to, or NULL. */
static const char *check_wire(const struct ib_gid_attr *source,
			      const struct in6_addr *to)
{
	const struct in6_addr from = ip_of(&source->gid);
	struct netns_route route;

	if (!source->ifindex)
		return "no port has that GID, and the source is no address that --netdev has bound";
	if (source->gid_type != IB_GID_TYPE_ROCE_UDP_ENCAP)
		return "no port has that GID, and RoCE v1 does not go on the wire; the next sgid_index is RoCE v2";
	if (IN6_IS_ADDR_UNSPECIFIED(to) ||
	    (ip_family(to) == AF_INET && !to->s6_addr32[3]))
		return "that is no host's address";
	if (netns_route(&netns_own, &from, to, source->ifindex, &route))
		return "this host has no route to it";
	return NULL;
}

int embedded_find_neighbour(const struct ib_gid_attr *entry,
			    const union ib_gid *gid, const char **why)
{
	const struct ib_gid_attr source = read_entry(entry);
	const struct in6_addr from = ip_of(&source.gid), to = ip_of(gid);
	const __be64 *subnet = &gid->global.subnet_prefix;
	const bool ip4 = IN6_IS_ADDR_V4MAPPED(&to);

	/* In these the MAC follows from the GID, and nobody is asked. */
	if (is_multicast(gid))
		return 0;
	if (source.gid_type == IB_GID_TYPE_ROCE && IN6_IS_ADDR_LINKLOCAL(&to))
		return 0;

	if (ip4 != IN6_IS_ADDR_V4MAPPED(&from)) {
		*why = "one is IPv4 and the other IPv6";
		return -EINVAL;
	}
	if (!same(gid, &no_gid) && fabric_has(gid, sizeof(*gid)))
		return 0;
	*why = devices[0]->gid_tables[0].is_wired ? check_wire(&source, &to) :
						    "no port has that GID";
	if (!*why)
		return 0;
	/*
	 * IPv4 tries the source's link even for an address that has no route.
	 */
	return ip4 || (*subnet && fabric_has(subnet, sizeof(*subnet))) ?
		       -ETIMEDOUT :
		       -ENETUNREACH;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <stdlib.h>

#include <mfhca/hw/packet.h>

#include "endpoint.h"

/* A quarter of a second, as Linux assumes where no subnet manager says. */
#define PACKET_LIFE_TIME 16
#define HOP_LIMIT	 64
/* Up to here a port's speed is a multiple of 2.5 Gb/s a lane. */
#define QUAD_DATA_RATE 4

static struct ib_device *const *cards;
static unsigned int card_count;
static struct endpoint *endpoints;
static unsigned int endpoint_count;

static int add(const struct endpoint *endpoint)
{
	struct endpoint *grown =
		reallocarray(endpoints, endpoint_count + 1, sizeof(*grown));

	if (!grown)
		return -ENOMEM;
	endpoints = grown;
	endpoints[endpoint_count++] = *endpoint;
	return 0;
}

static int add_gids(struct endpoint *endpoint, int count)
{
	int err = 0;

	for (int i = 0; i < count && !err; i++) {
		const struct ib_gid_attr *entry =
			rdma_get_gid_attr(endpoint->device, endpoint->port, i);

		if (IS_ERR(entry) ||
		    entry->gid_type != IB_GID_TYPE_ROCE_UDP_ENCAP)
			continue;
		endpoint->gid = entry->gid;
		endpoint->gid_index = i;
		endpoint->ifindex = entry->ifindex;
		err = add(endpoint);
	}
	return err;
}

static int add_port(struct ib_device *device, u32 port)
{
	struct endpoint endpoint = { .device = device, .port = port };
	struct ib_port_attr attr = {};
	int err = device->ops.query_port(device, port, &attr);

	if (err)
		return err;
	endpoint.mtu = attr.active_mtu;
	endpoint.ethernet = rdma_port_get_link_layer(device, port) ==
			    IB_LINK_LAYER_ETHERNET;
	if (endpoint.ethernet)
		return add_gids(&endpoint, attr.gid_tbl_len);

	endpoint.lid = attr.lid;
	if (attr.active_speed <= QUAD_DATA_RATE)
		endpoint.rate = mult_to_ib_rate(
			attr.active_speed *
			ib_width_enum_to_int(attr.active_width));
	return device->ops.query_gid(device, port, 0, &endpoint.gid) ?:
		       add(&endpoint);
}

/* A failure keeps those that there were. */
static int read_ports(void)
{
	const unsigned int old_count = endpoint_count;
	struct endpoint *old = endpoints;
	int err = 0;

	endpoints = NULL;
	endpoint_count = 0;
	for (unsigned int i = 0; i < card_count; i++)
		for (u32 port = 1; !err && port <= cards[i]->phys_port_cnt;
		     port++)
			err = add_port(cards[i], port);
	if (!err) {
		free(old);
		return 0;
	}
	free(endpoints);
	endpoints = old;
	endpoint_count = old_count;
	return err;
}

int endpoints_start(struct ib_device *const *devices, unsigned int count)
{
	cards = devices;
	card_count = count;
	return read_ports();
}

void endpoints_refresh(void)
{
	read_ports();
}

void endpoints_stop(void)
{
	free(endpoints);
	endpoints = NULL;
	endpoint_count = 0;
}

static bool is_present(const struct endpoint *endpoint)
{
	return !endpoint->device->is_removed;
}

const struct endpoint *first_endpoint(void)
{
	return is_present(endpoints) ? endpoints : NULL;
}

bool endpoints_have_wire(void)
{
	return cards[0]->gid_tables[0].is_wired;
}

const struct endpoint *endpoint_on_wire(const struct in6_addr *destination)
{
	const bool is_link_local = IN6_IS_ADDR_LINKLOCAL(destination) ||
				   IN6_IS_ADDR_MC_LINKLOCAL(destination);

	for (unsigned int i = 0; i < endpoint_count; i++) {
		struct in6_addr ip;

		memcpy(&ip, &endpoints[i].gid, sizeof(ip));
		if (is_present(&endpoints[i]) && endpoints[i].ifindex &&
		    ip_family(&ip) == ip_family(destination) &&
		    !IN6_IS_ADDR_LINKLOCAL(&ip) == !is_link_local)
			return &endpoints[i];
	}
	return NULL;
}

/*
 * A port on the wire has no GID for loopback, so another of its GIDs stands in.
 * But if the wire is IPv4's loopback itself, the rest of 127/8 is other hosts.
 */
static const struct endpoint *stand_in_for(const struct in6_addr *ip)
{
	const struct endpoint *endpoint = endpoint_on_wire(ip);

	if (!ip_is_loopback(ip))
		return NULL;
	if (endpoint && ip_family(ip) == AF_INET &&
	    endpoint->gid.raw[MFHCA_IPV4_IN_GID] == IN_LOOPBACKNET &&
	    ip->s6_addr32[3] != htonl(INADDR_LOOPBACK))
		return NULL;
	return endpoint ?: first_endpoint();
}

/* On InfiniBand, the first port stands for every network interface. */
const struct endpoint *endpoint_for_ip(const union address *local)
{
	const struct in6_addr ip = address_ip(local);

	if (!endpoints[0].ethernet)
		return first_endpoint();
	return endpoint_with_gid(&ip)	     ?:
		       endpoints_have_wire() ? stand_in_for(&ip) :
					       NULL;
}

const struct endpoint *endpoint_with_gid(const void *gid)
{
	for (unsigned int i = 0; i < endpoint_count; i++)
		if (is_present(&endpoints[i]) &&
		    same_gid(&endpoints[i].gid, gid))
			return &endpoints[i];
	return NULL;
}

const struct endpoint *endpoint_near(const union ib_gid *gid)
{
	for (unsigned int i = 0; i < endpoint_count; i++)
		if (is_present(&endpoints[i]) &&
		    endpoints[i].gid.global.subnet_prefix ==
			    gid->global.subnet_prefix)
			return &endpoints[i];
	return NULL;
}

/* A port whose rate has no code is faster than any whose rate has. */
static enum ib_rate slower(enum ib_rate a, enum ib_rate b)
{
	return (u32)ib_rate_to_mult(a) < (u32)ib_rate_to_mult(b) ? a : b;
}

struct path_record path_between(const struct endpoint *from,
				const struct endpoint *to)
{
	struct path_record path = {
		.slid = cpu_to_be16(from->lid),
		.dlid = cpu_to_be16(to->lid),
		.flowlabel_hoplimit =
			cpu_to_be32(from->ethernet ? HOP_LIMIT : 0),
		.reversible_numpath = PATH_REVERSIBLE,
		.pkey = cpu_to_be16(DEFAULT_PKEY),
		.mtu = PATH_EXACTLY | min(from->mtu, to->mtu),
		.rate = PATH_EXACTLY | slower(from->rate, to->rate),
		.packetlifetime = PATH_EXACTLY | PACKET_LIFE_TIME,
	};

	path.sgid = from->gid;
	path.dgid = to->gid;
	return path;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Finds the path from a port to itself, or says why there is none. */
#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

#include <mfhca/hw/field.h>

#include "selftest.h"

#define PKEY_FULL_MEMBER 0x8000
#define HOP_LIMIT	 64

/* The later ones are likelier to have a route, which RoCE v2 needs. */
enum gid_kind {
	NO_GID,
	GID_IB,
	GID_ROCE_V1,
	GID_LINK_LOCAL,
	GID_IPV6,
	GID_IPV4,
};

static const char *const gid_kinds[] = {
	[GID_IB] = "InfiniBand",
	[GID_ROCE_V1] = "RoCE v1",
	[GID_LINK_LOCAL] = "RoCE v2, link-local",
	[GID_IPV6] = "RoCE v2, IPv6",
	[GID_IPV4] = "RoCE v2, IPv4",
};

static enum gid_kind read_gid(const struct port *port, int index,
			      union ibv_gid *gid)
{
	struct ibv_gid_entry entry;
	struct in6_addr address;

	if (ibv_query_gid_ex(port->context, port->number, index, &entry, 0))
		return NO_GID;
	*gid = entry.gid;
	if (entry.gid_type == IBV_GID_TYPE_IB)
		return GID_IB;
	if (entry.gid_type == IBV_GID_TYPE_ROCE_V1)
		return GID_ROCE_V1;
	memcpy(&address, gid, sizeof(address));
	if (IN6_IS_ADDR_LINKLOCAL(&address))
		return GID_LINK_LOCAL;
	return IN6_IS_ADDR_V4MAPPED(&address) ? GID_IPV4 : GID_IPV6;
}

static enum gid_kind choose_gid(struct port *port, int wanted)
{
	enum gid_kind best = NO_GID, kind;
	union ibv_gid gid;

	/* A path has eight bits for the index. */
	for (int i = 0; i < port->attr.gid_tbl_len && i <= UINT8_MAX; i++) {
		if (wanted != ANY_GID && i != wanted)
			continue;
		kind = read_gid(port, i, &gid);
		if (kind > best) {
			best = kind;
			port->path.grh.sgid_index = i;
			port->path.grh.dgid = gid;
		}
	}
	return best;
}

/*
 * Two limited members of a partition may not talk to each other. Returns an
 * errno if the table cannot be read.
 */
static int choose_pkey(struct port *port)
{
	__be16 pkey;

	for (port->pkey_index = 0; port->pkey_index < port->attr.pkey_tbl_len;
	     port->pkey_index++) {
		if (ibv_query_pkey(port->context, port->number,
				   port->pkey_index, &pkey))
			return errno ?: EIO;
		if (mfhca_from_be16(pkey) > PKEY_FULL_MEMBER)
			break;
	}
	return 0;
}

/* Returns what stands in the way, or NULL. */
static const char *find_path(struct port *port, int gid_index)
{
	const bool is_roce = port->attr.link_layer == IBV_LINK_LAYER_ETHERNET;
	enum gid_kind kind = NO_GID;

	if (port->context->device->transport_type != IBV_TRANSPORT_IB)
		return "it is neither InfiniBand nor RoCE";
	if (port->attr.state == IBV_PORT_DOWN)
		return is_roce ?
			       "it is down; it needs a cable, and its network interface must be up" :
			       "it is down; it needs a cable to a switch or another port";
	if (port->attr.state < IBV_PORT_ACTIVE)
		return "it is not active; it needs a subnet manager, such as opensm";
	if (port->pkey_index == port->attr.pkey_tbl_len)
		return "it is a full member of no partition";

	port->path = (struct ibv_ah_attr){
		.port_num = port->number,
		.dlid = port->attr.lid,
		.is_global = is_roce || gid_index != ANY_GID ||
			     port->attr.flags & IBV_QPF_GRH_REQUIRED,
		.grh.hop_limit = is_roce ? HOP_LIMIT : 1,
	};
	if (port->path.is_global) {
		kind = choose_gid(port, gid_index);
		if (kind == NO_GID && gid_index != ANY_GID)
			return "it has no GID at that index; 'ibv_devinfo -v' lists them";
		if (kind == NO_GID)
			return "it has no GID; its network interface needs an IP address";
	}

	printf("%s, MTU %d", is_roce ? "Ethernet" : "InfiniBand",
	       128 << port->attr.active_mtu);
	if (!is_roce)
		printf(", LID %u", port->attr.lid);
	if (kind != NO_GID)
		printf(", GID %u (%s)", port->path.grh.sgid_index,
		       gid_kinds[kind]);
	putchar('\n');
	return NULL;
}

bool port_prepare(struct port *port, int gid_index, struct tally *tally)
{
	int error = ibv_query_port(port->context, port->number, &port->attr);
	const char *verb = error ? "ibv_query_port" : "ibv_query_pkey";
	const char *obstacle;

	if (!error && port->attr.state >= IBV_PORT_ACTIVE &&
	    port->context->device->transport_type == IBV_TRANSPORT_IB)
		error = choose_pkey(port);
	printf("port %u: ", port->number);
	if (error) {
		printf("FAILED: %s: %s\n", verb, strerror(error));
		tally->failed++;
		return false;
	}
	obstacle = find_path(port, gid_index);
	if (obstacle)
		printf("not tested: %s\n", obstacle);
	return !obstacle;
}

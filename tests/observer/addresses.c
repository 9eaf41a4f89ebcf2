// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Address handles, the paths of QPs, and multicast groups. */
#include <arpa/inet.h>

#include "observer.h"

static union ibv_gid gid_of(const char *text)
{
	union ibv_gid gid;

	NEED(inet_pton(AF_INET6, text, &gid));
	return gid;
}

static void try_path(struct ibv_ah_attr path)
{
	struct ibv_ah *ah = MAKE("create_ah", ibv_create_ah(pd, &path));
	struct ibv_qp *qp = NEED(create_qp(IBV_QPT_RC));
	struct ibv_qp_attr attr = attributes(1);

	NEED(!ah || !ibv_destroy_ah(ah));
	attr.ah_attr = path;
	CALL("RTR", bring_to(qp, attr, IBV_QPS_RTR));
	NEED(!ibv_destroy_qp(qp));
}

static struct ibv_ah_attr route(int index, union ibv_gid to)
{
	return (struct ibv_ah_attr){
		.port_num = 1,
		.dlid = port.lid,
		.is_global = 1,
		.grh = { .dgid = to, .sgid_index = index, .hop_limit = 1 },
	};
}

static void try_sources(void)
{
	struct ibv_ah_attr path;
	union ibv_gid own;

	NEED(!ibv_query_gid(context, 1, 0, &own));
	about("path from GID 0");
	try_path(route(0, own));
	about("path from an empty GID");
	try_path(route(20, own));
	/* Soft-RoCE has an entry for every index. */
	if (port.link_layer != IBV_LINK_LAYER_ETHERNET) {
		about("path from past the GID table");
		try_path(route(port.gid_tbl_len, own));
	}
	for (int number = 0; number <= 3; number += 3) {
		about("path from port %d", number);
		path = route(0, own);
		path.port_num = number;
		try_path(path);
	}
	about("path with no GRH");
	path = route(20, own);
	path.is_global = 0;
	try_path(path);
}

static int index_of(const char *address)
{
	const union ibv_gid gid = gid_of(address);
	struct ibv_gid_entry entry;

	for (int index = 0; index < port.gid_tbl_len; index++)
		if (!ibv_query_gid_ex(context, 1, index, &entry, 0) &&
		    entry.gid_type == IBV_GID_TYPE_ROCE_V2 &&
		    !memcmp(&entry.gid, &gid, sizeof(gid)))
			return index;
	give_up(address);
}

/* The first two are the host's own, and it has no router. */
static void try_destinations(void)
{
	static const char *const addresses[] = {
		"::ffff:192.0.2.1",
		"2001:db8::1",
		"::ffff:192.0.2.99",
		"2001:db8::99",
		"::ffff:198.51.100.1",
		"2001:db8:1::1",
		"::ffff:239.1.2.3",
		"ff12::1",
		"::",
	};

	for (int from = 0; from < 2; from++)
		EACH(to, addresses) {
			about("path from %s to %s", addresses[from], *to);
			try_path(route(index_of(addresses[from]), gid_of(*to)));
		}
}

/* Soft-RoCE leaks a QP that is attached when its process ends. */
static void try_group(const char *question, struct ibv_qp *qp,
		      const union ibv_gid *gid, uint16_t lid)
{
	if (!CALL(question, ibv_attach_mcast(qp, gid, lid)))
		NEED(!ibv_detach_mcast(qp, gid, lid));
}

static void join_groups(void)
{
	const union ibv_gid group = gid_of("ff12::1"), host = gid_of("fe80::1");
	struct ibv_qp *qp = NEED(create_qp(IBV_QPT_UD));
	struct ibv_qp *rc = NEED(create_qp(IBV_QPT_RC));
	const uint16_t lid = 0xc001;

	about("multicast");
	CALL("attach in RESET", ibv_attach_mcast(qp, &group, lid));
	CALL("attach again", ibv_attach_mcast(qp, &group, lid));
	CALL("destroy its QP", ibv_destroy_qp(qp));
	CALL("detach another LID", ibv_detach_mcast(qp, &group, lid + 1));
	CALL_UNKNOWN("detach unknown", qp, ibv_detach_mcast(qp, &group, lid));
	CALL("detach", ibv_detach_mcast(qp, &group, lid));
	CALL("detach again", ibv_detach_mcast(qp, &group, lid));
	NEED(!bring_to(qp, attributes(0), IBV_QPS_RTS));
	try_group("unicast GID", qp, &host, lid);
	try_group("unicast LID", qp, &group, 1);
	try_group("permissive LID", qp, &group, 0xffff);
	try_group("RC", rc, &group, lid);
	CALL_UNKNOWN("attach unknown", qp, ibv_attach_mcast(qp, &group, lid));
}

void observe_addresses(void)
{
	try_sources();
	if (port.link_layer == IBV_LINK_LAYER_ETHERNET)
		try_destinations();
	join_groups();
}

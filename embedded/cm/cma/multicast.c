// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Multicast groups (MCGs). It is for librdmacm to attach a QP to one. */
#include <linux/slab.h>
#include <mfhca/hw/packet.h>

#include "internal.h"

/* An MGID's first word: link-local and transient, then a signature. */
#define MGID_IP4	0xff12401b
#define MGID_IP6	0xff12601b
#define MGID_ASSIGNED	0xff12a01b
#define MGID_SCOPE_MASK 0x000f0000
/* In the signature's place for its last byte; keeps clear of IPoIB's groups. */
#define SIGNATURE_OF_UDP 0x01
#define IP4_GROUP_MASK	 0x0fffffff

struct cma_mcg {
	LIST_ENTRY(cma_mcg) link;
	union ib_gid gid;
	u16 lid;
	unsigned int members;
};

/* In the order of their LIDs. */
static LIST_HEAD(, cma_mcg) mcgs;

static union ib_gid make_mgid(u32 first_word, __be16 pkey, union ib_gid rest)
{
	__be32 word = cpu_to_be32(first_word);

	memcpy(rest.raw, &word, sizeof(word));
	memcpy(rest.raw + sizeof(word), &pkey, sizeof(pkey));
	return rest;
}

/* On InfiniBand, as in RFC 4391, and a wildcard asks for a new group. */
static union ib_gid mgid_of(const struct cma_id *id,
			    const union address *address)
{
	static u64 assigned;
	const __be16 pkey = cpu_to_be16(DEFAULT_PKEY);
	union ib_gid gid = address_host(address);
	u32 first_word = be64_to_cpu(gid.global.subnet_prefix) >> 32;

	if (id->endpoint->ethernet)
		return gid;
	if (address_is_wildcard(address)) {
		gid = (union ib_gid){ .global = { 0,
						  cpu_to_be64(++assigned) } };
		return make_mgid(MGID_ASSIGNED, pkey, gid);
	}
	if (address->family == AF_IB ||
	    !((first_word ^ MGID_ASSIGNED) & ~MGID_SCOPE_MASK))
		return gid;
	if (address->family == AF_INET)
		gid.global.interface_id &= cpu_to_be64(IP4_GROUP_MASK);
	gid = make_mgid(address->family == AF_INET ? MGID_IP4 : MGID_IP6, pkey,
			gid);
	if (id->port_space == RDMA_PS_UDP)
		gid.raw[3] = SIGNATURE_OF_UDP;
	return gid;
}

/* Returns NULL if no LID or no memory is left for a new one. */
static struct cma_mcg *mcg_get(const union ib_gid *gid)
{
	struct cma_mcg *mcg, *before_gap = NULL;
	u16 lid = MFHCA_FIRST_MULTICAST_LID;

	LIST_FOREACH(mcg, &mcgs, link) {
		if (same_gid(&mcg->gid, gid)) {
			mcg->members++;
			return mcg;
		}
		if (mcg->lid == lid) {
			before_gap = mcg;
			lid++;
		}
	}
	if (lid != MFHCA_PERMISSIVE_LID)
		mcg = kmalloc(sizeof(*mcg), GFP_KERNEL);
	if (!mcg)
		return NULL;
	*mcg = (struct cma_mcg){ .gid = *gid, .lid = lid, .members = 1 };
	if (before_gap)
		LIST_INSERT_AFTER(before_gap, mcg, link);
	else
		LIST_INSERT_HEAD(&mcgs, mcg, link);
	return mcg;
}

void cma_leave_multicast(struct cma_mcg *mcg)
{
	if (!mcg || --mcg->members)
		return;
	LIST_REMOVE(mcg, link);
	kfree(mcg);
}

static struct cma_event joined_event(struct cma_id *id,
				     const struct cma_mcg *mcg)
{
	struct path_record path = path_between(id->endpoint, id->endpoint);
	const struct path_source source = endpoint_source(id->endpoint);

	path.dgid = mcg->gid;
	path.dlid = cpu_to_be16(mcg->lid);
	return (struct cma_event){
		.type = CMA_EVENT_MULTICAST_JOIN,
		.param = { .qp_num = MFHCA_MULTICAST_QPN,
			   .qkey = cma_qkey(id) },
		.ah_attr = path_to_ah_attr(&source, &path),
	};
}

int cma_join_multicast(struct cma_id *id, const union address *address,
		       void *context, struct cma_mcg **joined)
{
	/* A subnet administrator's refusal would come as an event too. */
	struct cma_event event = { .type = CMA_EVENT_MULTICAST_ERROR,
				   .status = -EINVAL };
	struct cma_mcg *mcg = NULL;
	union ib_gid gid;

	if (id->state != CMA_BOUND && id->state != CMA_ADDR_RESOLVED)
		return -EINVAL;
	if (!cma_is_datagram(id))
		return cma_refuse(
			EINVAL,
			"multicast needs an id for datagrams, as of RDMA_PS_UDP");
	if (id->endpoint->ethernet && !address_is_multicast(address))
		return cma_refuse(EINVAL, "%s is no multicast address",
				  ADDRESS_TEXT(address));
	gid = mgid_of(id, address);
	if (id->endpoint->ethernet || gid.raw[0] == 0xff)
		mcg = mcg_get(&gid);
	if (mcg)
		event = joined_event(id, mcg);
	else
		cma_explain_event(id, event.type, event.status,
				  gid.raw[0] == 0xff || id->endpoint->ethernet ?
					  "there is no room for the group %s" :
					  "%s is no multicast GID",
				  IP_TEXT(&gid));
	event.join_context = context;
	if (!id->handler(id, &event)) {
		cma_leave_multicast(mcg);
		return -ENOMEM;
	}
	*joined = mcg;
	return 0;
}

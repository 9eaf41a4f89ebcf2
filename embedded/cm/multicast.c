// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Multicast groups. It is for the library to attach a QP to one. */
#include <stdlib.h>

#include <mfhca/hw/packet.h>

#include "cm.h"
#include "handles.h"

/* An MGID's first word: link-local and transient, then a signature. */
#define MGID_IP4	0xff12401b
#define MGID_IP6	0xff12601b
#define MGID_ASSIGNED	0xff12a01b
#define MGID_SCOPE_MASK 0x000f0000
/* In the signature's place for its last byte; keeps clear of IPoIB's groups. */
#define SIGNATURE_OF_UDP 0x01
#define IP4_GROUP_MASK	 0x0fffffff
#define MULTICAST_QPN	 0xffffff
#define MULTICAST_LIDS	 (MFHCA_PERMISSIVE_LID - MFHCA_FIRST_MULTICAST_LID)

struct group {
	u32 number;
	union ib_gid gid;
	unsigned int members;
};

static struct handles groups, memberships;

static union ib_gid make_mgid(u32 first_word, __be16 pkey, union ib_gid rest)
{
	__be32 word = cpu_to_be32(first_word);

	memcpy(rest.raw, &word, sizeof(word));
	memcpy(rest.raw + sizeof(word), &pkey, sizeof(pkey));
	return rest;
}

/* On InfiniBand, as in RFC 4391, and a wildcard asks for a new group. */
static union ib_gid mgid_of(const struct cm_id *id,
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

static struct group *group_get(const union ib_gid *gid)
{
	struct group *group;

	for (u32 i = 0; i < groups.room; i++) {
		group = handle_find(&groups, i);
		if (group && same_gid(&group->gid, gid)) {
			group->members++;
			return group;
		}
	}
	group = groups.used < MULTICAST_LIDS ? malloc(sizeof(*group)) : NULL;
	if (!group || handle_new(&groups, group, &group->number)) {
		free(group);
		return NULL;
	}
	group->gid = *gid;
	group->members = 1;
	return group;
}

static void leave(struct membership *membership)
{
	struct group *group = membership->group;

	if (group && !--group->members) {
		handle_free(&groups, group->number);
		free(group);
	}
	events_withdraw(membership->id, membership);
	LIST_REMOVE(membership, link);
	handle_free(&memberships, membership->handle);
	free(membership);
}

void memberships_end(struct cm_id *id)
{
	struct membership *membership, *next;

	for (membership = LIST_FIRST(&id->memberships); membership;
	     membership = next) {
		next = LIST_NEXT(membership, link);
		leave(membership);
	}
}

/* The subnet administrator's refusal would come as an event too. */
static bool report_join(struct membership *membership, u64 uid)
{
	struct cm_id *id = membership->id;
	struct ibv_path_record path = path_between(id->endpoint, id->endpoint);
	struct event event = {
		.id = id,
		.membership = membership,
		.body = { .uid = uid,
			  .id = membership->handle,
			  .event = EVENT_MULTICAST_ERROR,
			  .status = -EINVAL },
	};

	if (membership->group) {
		memcpy(&path.dgid, &membership->group->gid, sizeof(path.dgid));
		if (!id->endpoint->ethernet)
			path.dlid = cpu_to_be16(MFHCA_FIRST_MULTICAST_LID +
						membership->group->number);
		event.body.event = EVENT_MULTICAST_JOIN;
		event.body.status = 0;
		event.body.param.ud.qp_num = MULTICAST_QPN;
		event.body.param.ud.qkey = id_qkey(id);
		event.body.param.ud.ah_attr = path_vector(id->endpoint, &path);
	}
	return event_queue(&event);
}

static int join(struct command *command, const union address *address, u64 uid)
{
	struct rdma_ucm_create_id_resp *response;
	struct cm_id *id = command->id;
	struct membership *membership;
	union ib_gid gid;

	if ((id->state != ID_BOUND && id->state != ID_ADDRESSED) ||
	    !is_datagram(id) ||
	    (id->endpoint->ethernet && !address_is_multicast(address)))
		return -EINVAL;
	membership = calloc(1, sizeof(*membership));
	if (!membership ||
	    handle_new(&memberships, membership, &membership->handle)) {
		free(membership);
		return -ENOMEM;
	}
	membership->id = id;
	LIST_INSERT_HEAD(&id->memberships, membership, link);
	gid = mgid_of(id, address);
	if (id->endpoint->ethernet || gid.raw[0] == 0xff)
		membership->group = group_get(&gid);
	if (!report_join(membership, uid)) {
		leave(membership);
		return -ENOMEM;
	}
	response = respond(command, sizeof(*response));
	response->id = membership->handle;
	return 0;
}

int cm_join_ip_mcast(struct command *command)
{
	const struct rdma_ucm_join_ip_mcast *request = command->request;
	union address address;

	if (!address_read(&address, &request->addr, sizeof(request->addr)))
		return -EINVAL;
	return join(command, &address, request->uid);
}

int cm_join_mcast(struct command *command)
{
	const struct rdma_ucm_join_mcast *request = command->request;
	union address address;

	if (!address_read(&address, &request->addr, sizeof(request->addr)) ||
	    request->addr_size != address_size(address.family) ||
	    request->join_flags >= RDMA_MC_JOIN_FLAG_RESERVED)
		return -EINVAL;
	return join(command, &address, request->uid);
}

int cm_leave_mcast(struct command *command)
{
	const struct rdma_ucm_destroy_id *request = command->request;
	struct membership *membership = handle_find(&memberships, request->id);
	struct rdma_ucm_destroy_id_resp *response;

	if (!membership)
		return -ENOENT;
	if (membership->id->file != command->file)
		return -EINVAL;
	response = respond(command, sizeof(*response));
	response->events_reported = membership->events_reported;
	leave(membership);
	return 0;
}

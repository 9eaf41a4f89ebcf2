// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* From a destination's address to its GID, and from that to a path. */
#include "cm.h"

static int address_resolved(struct cm_id *id, const union ib_gid *gid)
{
	id->destination_gid = *gid;
	id->state = ID_ADDRESSED;
	event_report(id, EVENT_ADDR_RESOLVED, 0);
	return 0;
}

static void address_failed(struct cm_id *id, int status)
{
	id->state = ID_BOUND;
	event_report(id, EVENT_ADDR_ERROR, status);
}

static void nobody_answered(struct cm_id *id)
{
	address_failed(id, -ETIMEDOUT);
}

/* Whether any port has the GID shows only when the route is resolved. */
static int resolve_gid(struct cm_id *id)
{
	const union ib_gid *gid = &id->destination.ib.gid;
	bool to_self = address_is_wildcard(&id->destination);

	if (!id->endpoint) {
		id->endpoint = to_self ? first_endpoint() : endpoint_near(gid);
		if (!id->endpoint)
			return -ENODEV;
		id->source.ib.gid = id->endpoint->gid;
	}
	return address_resolved(id, to_self ? &id->endpoint->gid : gid);
}

/* What goes to a local address comes from it, and multicast from loopback. */
static int resolve_local(struct cm_id *id)
{
	bool multicast = address_is_multicast(&id->destination);
	union ib_gid group = address_host(&id->destination);
	union address local = id->destination;
	const struct endpoint *endpoint;

	if (multicast)
		address_set_loopback(&local);
	endpoint = multicast && id->endpoint ? id->endpoint :
					       endpoint_for_ip(&local);
	if (!endpoint) {
		address_failed(id, -ENODEV);
		return 0;
	}
	if (!id->endpoint) {
		address_set_port(&local, address_port(&id->source));
		id->source = local;
		id->endpoint = endpoint;
	}
	return address_resolved(id, multicast ? &group : &endpoint->gid);
}

/* The fabric is this machine alone, and has no router. */
static int resolve_ip(struct cm_id *id, u32 timeout_ms)
{
	int locality = ADDRESS_LOCAL;

	if (address_is_wildcard(&id->destination))
		address_set_loopback(&id->destination);
	if (!address_is_multicast(&id->destination))
		locality = address_locality(&id->destination);
	if (locality == ADDRESS_LOCAL)
		return resolve_local(id);
	if (locality != ADDRESS_ON_LINK)
		return locality < 0 ? locality : -ENETUNREACH;
	id->state = ID_RESOLVING;
	timer_set(id, timeout_ms, nobody_answered);
	return 0;
}

/* An id that is bound already keeps its address, whatever @source says. */
static int resolve(struct cm_id *id, union address *source,
		   const union address *destination, u32 timeout_ms)
{
	int err;

	if (!source->family) {
		source->family = destination->family;
		if (source->family == AF_IB)
			source->ib.pkey = destination->ib.pkey;
	}
	err = id->state == ID_BOUND ? 0 : id_bind(id, source);
	if (err)
		return err;
	if (destination->family != id->source.family ||
	    (address_is_link_local(destination) &&
	     !destination->ip6.sin6_scope_id &&
	     !address_is_link_local(&id->source)))
		return -EINVAL;

	id->destination = *destination;
	if (address_is_link_local(destination) &&
	    !destination->ip6.sin6_scope_id)
		id->destination.ip6.sin6_scope_id =
			id->source.ip6.sin6_scope_id;
	return destination->family == AF_IB ? resolve_gid(id) :
					      resolve_ip(id, timeout_ms);
}

int cm_resolve_ip(struct command *command)
{
	const struct rdma_ucm_resolve_ip *request = command->request;
	const size_t room = sizeof(request->src_addr);
	union address source, destination;

	if ((!address_read(&source, &request->src_addr, room) &&
	     request->src_addr.sin6_family) ||
	    !address_read(&destination, &request->dst_addr, room))
		return -EINVAL;
	return resolve(command->id, &source, &destination, request->timeout_ms);
}

int cm_resolve_addr(struct command *command)
{
	const struct rdma_ucm_resolve_addr *request = command->request;
	union address source, destination;

	address_read(&source, &request->src_addr, request->src_size);
	if (!address_read(&destination, &request->dst_addr,
			  request->dst_size) ||
	    request->dst_size != address_size(destination.family) ||
	    request->src_size != address_size(source.family) ||
	    request->reserved)
		return -EINVAL;
	return resolve(command->id, &source, &destination, request->timeout_ms);
}

/*
 * Service records are kept by a subnet administrator, and are registered by
 * MADs. A fabric has neither, so no query finds one.
 */
int cm_resolve_service(struct command *command)
{
	struct cm_id *id = command->id;

	if (id->state != ID_BOUND)
		return -EINVAL;
	if (id->endpoint->ethernet)
		return -EOPNOTSUPP;
	event_report(id, EVENT_ADDRINFO_ERROR, -ENOENT);
	return 0;
}

static void route_resolved(struct cm_id *id, const struct ibv_path_record *path)
{
	id->path = *path;
	id->has_path = true;
	id->state = ID_ROUTED;
	event_report(id, EVENT_ROUTE_RESOLVED, 0);
}

/* With no subnet administrator to ask, the id's options shape the path. */
static void apply_options(const struct cm_id *id, struct ibv_path_record *path)
{
	path->tclass = id->tos;
	if (id->ack_timeout) {
		path->packetlifetime &= ~PATH_VALUE_MASK;
		path->packetlifetime |= (id->ack_timeout - 1) & PATH_VALUE_MASK;
	}
}

int cm_resolve_route(struct command *command)
{
	const struct rdma_ucm_resolve_route *request = command->request;
	struct cm_id *id = command->id;
	const struct endpoint *target;
	struct ibv_path_record path;

	if (!request->timeout_ms || id->state != ID_ADDRESSED)
		return -EINVAL;
	target = endpoint_with_gid(&id->destination_gid);
	if (!target) {
		event_report(id, EVENT_ROUTE_ERROR, -EINVAL);
		return 0;
	}
	path = path_between(id->endpoint, target);
	path.service_id = cpu_to_be64(service_of(id, &id->destination));
	if (target->ethernet)
		apply_options(id, &path);
	route_resolved(id, &path);
	return 0;
}

int id_set_path(struct cm_id *id, const struct ib_path_rec_data *paths,
		size_t size)
{
	if (size % sizeof(*paths) || id->state != ID_ADDRESSED)
		return -EINVAL;
	for (size_t i = 0; i < size / sizeof(*paths); i++) {
		struct ibv_path_record path;

		if (paths[i].flags != USABLE_PATH)
			continue;
		memcpy(&path, paths[i].path_rec, sizeof(path));
		route_resolved(id, &path);
		return 0;
	}
	return -EINVAL;
}

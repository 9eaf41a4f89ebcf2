// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* From a destination's address to its GID, and from that to a path. */
#include "internal.h"

static int address_resolved(struct cma_id *id, const union ib_gid *gid)
{
	id->destination_gid = *gid;
	id->state = CMA_ADDR_RESOLVED;
	cma_report(id, CMA_EVENT_ADDR_RESOLVED, 0);
	return 0;
}

static void address_failed(struct cma_id *id, int status)
{
	id->state = CMA_BOUND;
	cma_report(id, CMA_EVENT_ADDR_ERROR, status);
}

static void nobody_answered(struct timer *timer)
{
	address_failed(container_of(timer, struct cma_id, resolution),
		       -ETIMEDOUT);
}

/* Whether any port has the GID shows only when the route is resolved. */
static int resolve_gid(struct cma_id *id)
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

/* The source for a local address is that address; for multicast, loopback. */
static int resolve_local(struct cma_id *id)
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
static int resolve_ip(struct cma_id *id, u32 timeout_ms)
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
	id->state = CMA_RESOLVING;
	timer_set(&id->resolution, timeout_ms, nobody_answered);
	return 0;
}

int cma_resolve_addr(struct cma_id *id, union address source,
		     const union address *destination, u32 timeout_ms)
{
	int err;

	if (!source.family) {
		source.family = destination->family;
		if (source.family == AF_IB)
			source.ib.pkey = destination->ib.pkey;
	}
	err = id->state == CMA_BOUND ? 0 : cma_bind(id, &source);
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

/*
 * Service records are kept by a subnet administrator. A fabric has none, so no
 * query finds one.
 */
int cma_resolve_service(struct cma_id *id)
{
	if (id->state != CMA_BOUND)
		return -EINVAL;
	if (id->endpoint->ethernet)
		return -EOPNOTSUPP;
	cma_report(id, CMA_EVENT_ADDRINFO_ERROR, -ENOENT);
	return 0;
}

static void route_resolved(struct cma_id *id, const struct path_record *path)
{
	id->path = *path;
	id->has_path = true;
	id->state = CMA_ROUTE_RESOLVED;
	cma_report(id, CMA_EVENT_ROUTE_RESOLVED, 0);
}

/* With no subnet administrator to ask, the id's options shape the path. */
static void apply_options(const struct cma_id *id, struct path_record *path)
{
	path->tclass = id->tos;
	if (id->ack_timeout) {
		path->packetlifetime &= ~PATH_VALUE_MASK;
		path->packetlifetime |= (id->ack_timeout - 1) & PATH_VALUE_MASK;
	}
}

int cma_resolve_route(struct cma_id *id)
{
	const struct endpoint *target;
	struct path_record path;

	if (id->state != CMA_ADDR_RESOLVED)
		return -EINVAL;
	target = endpoint_with_gid(&id->destination_gid);
	if (!target) {
		cma_report(id, CMA_EVENT_ROUTE_ERROR, -EINVAL);
		return 0;
	}
	path = path_between(id->endpoint, target);
	path.service_id = cpu_to_be64(cma_service_id(id, &id->destination));
	if (target->ethernet)
		apply_options(id, &path);
	route_resolved(id, &path);
	return 0;
}

int cma_set_path(struct cma_id *id, const struct path_record *path)
{
	if (id->state != CMA_ADDR_RESOLVED)
		return -EINVAL;
	route_resolved(id, path);
	return 0;
}

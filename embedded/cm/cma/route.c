// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* From a destination's GID to a path. */
#include "internal.h"

/*
 * Service records are kept by a subnet administrator. A fabric has none, so no
 * query finds one.
 */
int cma_resolve_service(struct cma_id *id)
{
	if (id->state != CMA_BOUND)
		return -EINVAL;
	if (id->endpoint->ethernet)
		return cma_refuse(EOPNOTSUPP,
				  "Ethernet has no service records");
	cma_explain_event(id, CMA_EVENT_ADDRINFO_ERROR, -ENOENT,
			  "a fabric has no service records");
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
	/* Nothing is known of a port across the wire, so ours stands for it. */
	target = id->peer_netns ? endpoint_with_gid(&id->destination_gid) :
				  id->endpoint;
	if (!target) {
		cma_explain_event(id, CMA_EVENT_ROUTE_ERROR, -EINVAL,
				  "no port has the GID %s",
				  IP_TEXT(&id->destination_gid));
		cma_report(id, CMA_EVENT_ROUTE_ERROR, -EINVAL);
		return 0;
	}
	path = path_between(id->endpoint, target);
	path.dgid = id->destination_gid;
	if (id->route_mtu)
		path.mtu = PATH_EXACTLY |
			   min(target->mtu, iboe_get_mtu(id->route_mtu));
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

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * From a destination's address to its GID, and to the source that suits it. The
 * destination is this host, another that shares the fabric, or across the wire.
 */
#include "internal.h"

/* The pauses between looks at a neighbour double up to this. */
#define LONGEST_PAUSE_MS 512

#define NOT_IN_FABRIC \
	"no namespace in this fabric has that address and a route back, and only --netdev reaches other hosts"

static int address_resolved(struct cma_id *id, const union ib_gid *gid,
			    struct netns *peer_netns)
{
	timer_cancel(&id->timer);
	id->destination_gid = *gid;
	id->peer_netns = netns_get(peer_netns);
	id->state = CMA_ADDR_RESOLVED;
	cma_report(id, CMA_EVENT_ADDR_RESOLVED, 0);
	return 0;
}

static int address_failed(struct cma_id *id, int status)
{
	timer_cancel(&id->timer);
	id->state = CMA_BOUND;
	cma_report(id, CMA_EVENT_ADDR_ERROR, status);
	return 0;
}

static void explain(const struct cma_id *id, const char *why)
{
	cma_explain(id, CARD_EXPLAIN, "rdma_resolve_addr: cannot reach %s: %s",
		    ADDRESS_TEXT(&id->destination), why);
	cma_refusal.is_told = true;
}

/* Whether any port has the GID shows only when the route is resolved. */
static int resolve_gid(struct cma_id *id)
{
	const union ib_gid *gid = &id->destination.ib.gid;
	bool to_self = address_is_wildcard(&id->destination);

	if (!id->endpoint) {
		cma_set_endpoint(id, to_self ? first_endpoint() :
					       endpoint_near(gid));
		if (!id->endpoint)
			return cma_refuse(ENODEV,
					  "no port is in the subnet of %s",
					  IP_TEXT(gid));
		id->source.ib.gid = id->endpoint->gid;
	}
	return address_resolved(id, to_self ? &id->endpoint->gid : gid,
				id->netns);
}

/* The id's source, with another host. */
static union address source_at(const struct cma_id *id, const void *host,
			       u32 scope)
{
	union address source = id->source;
	union ib_gid gid;

	memcpy(&gid, host, sizeof(gid));
	address_set_host(&source, &gid);
	if (address_is_link_local(&source))
		source.ip6.sin6_scope_id = scope;
	return source;
}

/* An id that is bound to an address keeps it. False if no port has @source. */
static bool take_source(struct cma_id *id, union address source)
{
	if (id->endpoint)
		return true;
	cma_set_endpoint(id, endpoint_for_ip(&source));
	if (id->endpoint)
		id->source = source;
	return id->endpoint;
}

static int lacks_gid(struct cma_id *id)
{
	explain(id,
		!first_endpoint() ?
			"the first card has been removed" :
			"its address or ours has no GID; a port has room for 63 addresses, and of 127/8 only for 127.0.0.1");
	return address_failed(id, -ENODEV);
}

/* A group is joined on the wire if there is one, or else on loopback. */
static int resolve_group(struct cma_id *id)
{
	const union ib_gid group = address_host(&id->destination);
	const struct in6_addr ip = address_ip(&id->destination);
	const struct endpoint *wired =
		id->netns == &netns_own ? endpoint_on_wire(&ip) : NULL;
	union address source = id->source;

	if (wired)
		source = source_at(id, &wired->gid, wired->ifindex);
	else
		address_set_loopback(&source);
	if (!take_source(id, source))
		return lacks_gid(id);
	return address_resolved(id, &group, id->netns);
}

static int resolve_in_fabric(struct cma_id *id, union address source,
			     struct netns *peer_netns)
{
	const struct endpoint *target = endpoint_for_ip(&id->destination);

	if (!target || !take_source(id, source))
		return lacks_gid(id);
	return address_resolved(id, &target->gid, peer_netns);
}

static void pause_is_over(struct timer *timer)
{
	struct cma_id *id = container_of(timer, struct cma_id, timer);

	id->time_left_ms -= id->pause_ms;
	if (id->time_left_ms) {
		cma_resolve_again(id);
		return;
	}
	explain(id,
		endpoints_have_wire() ?
			"neither it nor a gateway has answered ARP or neighbour discovery" :
			NOT_IN_FABRIC);
	address_failed(id, -ETIMEDOUT);
}

static int pause_for(struct cma_id *id, u32 ms)
{
	id->state = CMA_RESOLVING;
	if (id->timer.expired)
		return 0;
	id->pause_ms = min(ms, id->time_left_ms);
	timer_set(&id->timer, id->pause_ms, pause_is_over);
	return 0;
}

/*
 * Namespaces on different bridges may have the same address. One that has a
 * route back with no gateway is the likeliest to be on our link.
 */
static struct netns *find_peer(const struct cma_id *id,
			       const struct netns_route *route)
{
	const struct in6_addr ip = address_ip(&id->destination);
	struct netns *found = NULL;

	for (struct netns *each = &netns_own; each; each = each->next) {
		const struct netns_address *address =
			netns_address(each, &ip, 0);
		struct netns_route back;

		if (each == id->netns || !address ||
		    netns_route(each, &ip, &route->source, address->ifindex,
				&back) ||
		    back.is_local)
			continue;
		if (!back.has_gateway)
			return each;
		found = found ?: each;
	}
	return found;
}

/* A neighbour may yet join the fabric, and then the id is tried again. */
static int resolve_among_hosts(struct cma_id *id,
			       const struct netns_route *route)
{
	struct netns *peer = find_peer(id, route);

	if (peer)
		return resolve_in_fabric(
			id, source_at(id, &route->source, route->ifindex),
			peer);
	if (!route->has_gateway)
		return pause_for(id, id->time_left_ms);
	explain(id, NOT_IN_FABRIC);
	return -ENETUNREACH;
}

/* Where several fabrics share an interface, the kernel may choose another's. */
static const struct endpoint *source_on_wire(const struct cma_id *id,
					     const struct netns_route *route)
{
	const struct in6_addr ip = address_ip(&id->destination);
	const struct endpoint *endpoint = endpoint_with_gid(&route->source);

	if (id->netns != &netns_own)
		return NULL;
	if (endpoint && endpoint->ifindex)
		return endpoint;
	endpoint = id->endpoint ? NULL : endpoint_on_wire(&ip);
	return endpoint && (route->is_local ||
			    route->ifindex == endpoint->ifindex) ?
		       endpoint :
		       NULL;
}

static int resolve_on_wire(struct cma_id *id, const struct netns_route *route)
{
	const struct endpoint *endpoint = source_on_wire(id, route);
	const union ib_gid gid = address_host(&id->destination);

	if (!endpoint) {
		cma_explain(
			id, CARD_EXPLAIN,
			"rdma_resolve_addr: cannot reach %s: the route to it starts at %s, which --netdev has not bound",
			IP_TEXT(&gid), IP_TEXT(&route->source));
		return address_failed(id, -ENODEV);
	}
	if (!netns_knows_next_hop(route)) {
		/* The kernel repeats its question, but gives up after a few. */
		if (!id->pause_ms || id->pause_ms == LONGEST_PAUSE_MS)
			netns_solicit_next_hop(route);
		return pause_for(id,
				 min(2 * id->pause_ms ?: 1, LONGEST_PAUSE_MS));
	}
	if (!take_source(id, source_at(id, &endpoint->gid, endpoint->ifindex)))
		return lacks_gid(id);
	id->route_mtu = route->mtu;
	return address_resolved(id, &gid, NULL);
}

static int resolve_ip(struct cma_id *id)
{
	const struct in6_addr from = address_ip(&id->source);
	const struct in6_addr to = address_ip(&id->destination);
	const u32 scope = address_is_link_local(&id->destination) ?
				  id->destination.ip6.sin6_scope_id :
				  0;
	struct netns_route route;
	int err;

	if (address_is_multicast(&id->destination))
		return resolve_group(id);
	/* With a wire, a local address with no GID may be another fabric's. */
	if (address_is_local(id->netns, &id->destination) &&
	    (!endpoints_have_wire() || endpoint_for_ip(&id->destination)))
		return resolve_in_fabric(id, source_at(id, &to, scope),
					 id->netns);

	err = ip_family(&to) == id->destination.family ?
		      netns_route(id->netns, id->endpoint ? &from : NULL, &to,
				  scope, &route) :
		      -ENETUNREACH;
	if (err) {
		explain(id,
			id->endpoint ?
				"this host has no route to it from the address that is bound" :
				"this host has no route to it");
		return err;
	}
	return endpoints_have_wire() ? resolve_on_wire(id, &route) :
				       resolve_among_hosts(id, &route);
}

void cma_resolve_again(struct cma_id *id)
{
	int err = resolve_ip(id);

	if (err)
		address_failed(id, err);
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
	if (destination->family != id->source.family)
		return cma_refuse(
			EINVAL,
			"%s and its source, %s, are of different families",
			ADDRESS_TEXT(destination), ADDRESS_TEXT(&id->source));
	if (address_is_link_local(destination) &&
	    !destination->ip6.sin6_scope_id &&
	    !address_is_link_local(&id->source))
		return cma_refuse(EINVAL,
				  "%s is link-local, and needs a sin6_scope_id",
				  ADDRESS_TEXT(destination));

	id->destination = *destination;
	if (address_is_link_local(destination) &&
	    !destination->ip6.sin6_scope_id)
		id->destination.ip6.sin6_scope_id =
			id->source.ip6.sin6_scope_id;
	if (destination->family == AF_IB)
		return resolve_gid(id);
	if (address_is_wildcard(destination))
		address_set_loopback(&id->destination);
	id->time_left_ms = timeout_ms;
	id->pause_ms = 0;
	return resolve_ip(id);
}

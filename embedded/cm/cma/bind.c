// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Local addresses and ports, which each namespace has of its own. */
#include <linux/sched.h>

#include "internal.h"

#define FIRST_EPHEMERAL_PORT 32768
#define EPHEMERAL_PORTS	     28232
#define HASH_BUCKETS	     1024

/* Within a bucket the newest comes first, and so wins a request. */
static LIST_HEAD(bucket, cma_id) bound[HASH_BUCKETS];

static struct bucket *bucket_of(u64 service_id)
{
	return &bound[service_id % HASH_BUCKETS];
}

/*
 * An AF_IB address names its port space. An id of RDMA_PS_IB may also take a
 * port of RDMA_PS_TCP or RDMA_PS_UDP.
 */
static int port_space_of(const struct cma_id *id, const union address *address)
{
	static const enum rdma_ucm_port_space spaces[] = { RDMA_PS_IB,
							   RDMA_PS_TCP,
							   RDMA_PS_UDP };
	u64 mask;

	if (address->family != AF_IB)
		return id->port_space;
	mask = be64_to_cpu(address->ib.service_mask) & ~SERVICE_PORT_MASK;
	for (size_t i = 0; i < ARRAY_SIZE(spaces); i++)
		if ((id->port_space == RDMA_PS_IB ||
		     id->port_space == spaces[i]) &&
		    !((cma_service_id(id, address) ^
		       service_id_in(spaces[i], 0)) &
		      mask))
			return spaces[i];
	return cma_refuse(
		EPROTONOSUPPORT,
		"the service ID %#llx is not in the port space RDMA_PS_%s",
		cma_service_id(id, address),
		cma_port_space_name(id->port_space));
}

static int refuse_sharing(int error, const struct cma_id *other)
{
	return cma_refuse(error, "id %u %s %s already", other->number,
			  other->state == CMA_LISTENING ? "listens on" :
							  "is bound to",
			  ADDRESS_AND_PORT(&other->source));
}

static int check_sharing(const struct cma_id *id, const union address *address,
			 u64 service_id, bool reuse)
{
	const struct cma_id *other;

	LIST_FOREACH(other, bucket_of(service_id), by_service_id) {
		if (other == id || other->service_id != service_id ||
		    other->netns != id->netns ||
		    (reuse && other->reuse_address) ||
		    (id->af_only && other->af_only &&
		     address->family != other->source.family))
			continue;
		/* Unlike sockets, but as Linux's rdma_cm has it. */
		if (address_is_wildcard(address) ||
		    address_is_wildcard(&other->source))
			return refuse_sharing(EADDRNOTAVAIL, other);
		if (address_same_host(address, &other->source))
			return refuse_sharing(EADDRINUSE, other);
	}
	return 0;
}

static bool is_taken(const struct netns *netns, u64 service_id)
{
	const struct cma_id *id;

	LIST_FOREACH(id, bucket_of(service_id), by_service_id)
		if (id->service_id == service_id && id->netns == netns)
			return true;
	return false;
}

/* Ports go round, so one that was just given up is not the next. */
static int ephemeral_port(const struct netns *netns,
			  enum rdma_ucm_port_space space)
{
	static unsigned int turn;

	for (int i = 0; i < EPHEMERAL_PORTS; i++) {
		u16 port = FIRST_EPHEMERAL_PORT + turn++ % EPHEMERAL_PORTS;

		if (!is_taken(netns, service_id_in(space, port)))
			return port;
	}
	return cma_refuse(EADDRNOTAVAIL, "all %d ephemeral ports are taken",
			  EPHEMERAL_PORTS);
}

static int choose_port(const struct cma_id *id, const union address *address,
		       enum rdma_ucm_port_space space)
{
	u16 port = address_port(address);
	int err;

	if (!port)
		return ephemeral_port(id->netns, space);
	if (port < IPPORT_RESERVED && !capable(CAP_NET_BIND_SERVICE))
		return cma_refuse(
			EACCES,
			"port %u is below %d, and needs CAP_NET_BIND_SERVICE",
			port, IPPORT_RESERVED);
	err = check_sharing(id, address, service_id_in(space, port),
			    id->reuse_address);
	return err ?: port;
}

/* Returns NULL for a wildcard, which leaves the choice open, or an ERR_PTR. */
static const struct endpoint *owner_of(const struct cma_id *id,
				       const union address *address)
{
	if (address_is_wildcard(address))
		return NULL;
	if (address_is_link_local(address) && !address->ip6.sin6_scope_id)
		return ERR_PTR(cma_refuse(
			EINVAL, "%s is link-local, and needs a sin6_scope_id",
			ADDRESS_TEXT(address)));
	if (address->family == AF_IB)
		return endpoint_with_gid(&address->ib.gid) ?:
			       ERR_PTR(cma_refuse(ENODEV,
						  "no port has the GID %s",
						  ADDRESS_TEXT(address)));
	if (!address_is_local(id->netns, address))
		return ERR_PTR(cma_refuse(EADDRNOTAVAIL,
					  "%s is no address of this host",
					  ADDRESS_TEXT(address)));
	/* Programs try each of the host's addresses, to find their devices. */
	return endpoint_for_ip(address) ?:
		       ERR_PTR(cma_decline(ENODEV, "no port has a GID for %s",
					   ADDRESS_TEXT(address)));
}

int cma_bind(struct cma_id *id, const union address *address)
{
	const struct endpoint *endpoint;
	int space, port;

	if (id->state != CMA_IDLE)
		return -EINVAL;
	endpoint = owner_of(id, address);
	if (IS_ERR(endpoint))
		return PTR_ERR(endpoint);
	if (endpoint && endpoint->ethernet && id->port_space == RDMA_PS_IPOIB)
		return cma_refuse(EINVAL, "Ethernet has no RDMA_PS_IPOIB");
	if (!id->af_only_is_set)
		id->af_only = address->family == AF_INET;
	space = port_space_of(id, address);
	port = space < 0 ? space : choose_port(id, address, space);
	if (port < 0)
		return port;

	id->state = CMA_BOUND;
	cma_set_endpoint(id, endpoint);
	id->service_id = service_id_in(space, port);
	LIST_INSERT_HEAD(bucket_of(id->service_id), id, by_service_id);
	id->source = *address;
	if (address->family == AF_IB)
		id->source.ib.service = cpu_to_be64(id->service_id);
	address_set_port(&id->source, port);
	id->destination.family = address->family;
	return 0;
}

void cma_unbind(struct cma_id *id)
{
	if (id->service_id)
		LIST_REMOVE(id, by_service_id);
	id->service_id = 0;
}

const struct cma_id *cma_find_bound(const struct netns *netns, u64 service_id,
				    enum cma_state state)
{
	const struct cma_id *id;

	LIST_FOREACH(id, bucket_of(service_id), by_service_id)
		if (id->service_id == service_id && id->netns == netns &&
		    id->state == state)
			break;
	return id;
}

struct cma_id *cma_next_listener(struct cma_id *previous, u64 service_id,
				 const struct ib_device *device,
				 const struct netns *netns)
{
	struct cma_id *id = previous ? LIST_NEXT(previous, by_service_id) :
				       LIST_FIRST(bucket_of(service_id));

	while (id &&
	       (id->service_id != service_id || id->state != CMA_LISTENING ||
		(netns ? id->netns != netns : id->source.family != AF_IB) ||
		(id->endpoint && id->endpoint->device != device)))
		id = LIST_NEXT(id, by_service_id);
	return id;
}

int cma_bind_listener(struct cma_id *id)
{
	int err = 0;

	if (id->state != CMA_BOUND)
		err = cma_bind(id,
			       &(union address){ .ip4.sin_family = AF_INET });
	if (!err && id->reuse_address)
		err = check_sharing(id, &id->source, id->service_id, false);
	if (!err)
		id->reuse_address = false;
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Local addresses and ports, which each namespace has of its own. */
#include <unistd.h>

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
	return -EPROTONOSUPPORT;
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
			return -EADDRNOTAVAIL;
		if (address_same_host(address, &other->source))
			return -EADDRINUSE;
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
	return -EADDRNOTAVAIL;
}

static int choose_port(const struct cma_id *id, const union address *address,
		       enum rdma_ucm_port_space space)
{
	u16 port = address_port(address);
	int err;

	if (!port)
		return ephemeral_port(id->netns, space);
	if (port < IPPORT_RESERVED && geteuid())
		return -EACCES;
	err = check_sharing(id, address, service_id_in(space, port),
			    id->reuse_address);
	return err ?: port;
}

/* Returns NULL for a wildcard, which leaves the choice open, or an ERR_PTR. */
static const struct endpoint *owner_of(const struct cma_id *id,
				       const union address *address)
{
	const struct endpoint *endpoint;

	if (address_is_wildcard(address))
		return NULL;
	if (address->family == AF_IB)
		return endpoint_with_gid(&address->ib.gid) ?: ERR_PTR(-ENODEV);
	if (address_is_link_local(address) && !address->ip6.sin6_scope_id)
		return ERR_PTR(-EINVAL);
	if (!address_is_local(id->netns, address))
		return ERR_PTR(-EADDRNOTAVAIL);
	endpoint = endpoint_for_ip(address);
	/* Programs try each of the host's addresses, to find their devices. */
	if (!endpoint)
		cma_explain(id, CARD_VERBOSE,
			    "rdma_bind_addr: no port has a GID for %s",
			    ADDRESS_TEXT(address));
	return endpoint ?: ERR_PTR(-ENODEV);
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
		return -EINVAL;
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

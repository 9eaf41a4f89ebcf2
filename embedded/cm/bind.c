// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Local addresses and ports, and who listens on them. */
#include <stdlib.h>
#include <unistd.h>

#include "cm.h"

#define FIRST_EPHEMERAL_PORT 32768
#define EPHEMERAL_PORTS	     28232
#define LARGEST_BACKLOG	     1024

/* Within a bucket the newest comes first, and so wins a request. */
static LIST_HEAD(bucket, cm_id) bound[HASH_BUCKETS];

static struct bucket *bucket_of(u64 service)
{
	return &bound[service % HASH_BUCKETS];
}

static u64 service_in(enum rdma_ucm_port_space space, u16 port)
{
	return (u64)space << SERVICE_PORT_BITS | port;
}

u64 service_of(const struct cm_id *id, const union address *address)
{
	if (address->family == AF_IB)
		return be64_to_cpu(address->ib.service);
	return service_in(id->port_space, address_port(address));
}

/* A GID address names its port space, and IB's ids may take TCP's or UDP's. */
static int port_space_of(const struct cm_id *id, const union address *address)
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
		    !((service_of(id, address) ^ service_in(spaces[i], 0)) &
		      mask))
			return spaces[i];
	return -EPROTONOSUPPORT;
}

static int check_sharing(const struct cm_id *id, const union address *address,
			 u64 service, bool reuse)
{
	const struct cm_id *other;

	LIST_FOREACH(other, bucket_of(service), in_service) {
		if (other == id || other->service != service ||
		    (reuse && other->reuse_address) ||
		    (id->one_family && other->one_family &&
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

static bool is_taken(u64 service)
{
	const struct cm_id *id;

	LIST_FOREACH(id, bucket_of(service), in_service)
		if (id->service == service)
			return true;
	return false;
}

/* They go round, so that one that was just given up is not the next. */
static int ephemeral_port(enum rdma_ucm_port_space space)
{
	static unsigned int turn;

	for (int i = 0; i < EPHEMERAL_PORTS; i++) {
		u16 port = FIRST_EPHEMERAL_PORT + turn++ % EPHEMERAL_PORTS;

		if (!is_taken(service_in(space, port)))
			return port;
	}
	return -EADDRNOTAVAIL;
}

static int choose_port(const struct cm_id *id, const union address *address,
		       enum rdma_ucm_port_space space)
{
	u16 port = address_port(address);
	int err;

	if (!port)
		return ephemeral_port(space);
	if (port < IPPORT_RESERVED && geteuid())
		return -EACCES;
	err = check_sharing(id, address, service_in(space, port),
			    id->reuse_address);
	return err ?: port;
}

/* Returns NULL for a wildcard, which leaves the choice open, or an ERR_PTR. */
static const struct endpoint *owner_of(const union address *address)
{
	int locality;

	if (address_is_wildcard(address))
		return NULL;
	if (address->family == AF_IB)
		return endpoint_with_gid(&address->ib.gid) ?: ERR_PTR(-ENODEV);
	if (address_is_link_local(address) && !address->ip6.sin6_scope_id)
		return ERR_PTR(-EINVAL);
	locality = address_locality(address);
	if (locality == ADDRESS_LOCAL)
		return endpoint_for_ip(address) ?: ERR_PTR(-ENODEV);
	return ERR_PTR(locality < 0 ? locality : -EADDRNOTAVAIL);
}

int id_bind(struct cm_id *id, const union address *address)
{
	const struct endpoint *endpoint;
	int space, port;

	if (id->state != ID_IDLE)
		return -EINVAL;
	endpoint = owner_of(address);
	if (IS_ERR(endpoint))
		return PTR_ERR(endpoint);
	if (endpoint && endpoint->ethernet && id->port_space == RDMA_PS_IPOIB)
		return -EINVAL;
	if (!id->one_family_chosen)
		id->one_family = address->family == AF_INET;
	space = port_space_of(id, address);
	port = space < 0 ? space : choose_port(id, address, space);
	if (port < 0)
		return port;

	id->state = ID_BOUND;
	id->endpoint = endpoint;
	id->service = service_in(space, port);
	LIST_INSERT_HEAD(bucket_of(id->service), id, in_service);
	id->source = *address;
	if (address->family == AF_IB)
		id->source.ib.service = cpu_to_be64(id->service);
	address_set_port(&id->source, port);
	id->destination.family = address->family;
	return 0;
}

void id_unbind(struct cm_id *id)
{
	if (id->service)
		LIST_REMOVE(id, in_service);
	id->service = 0;
}

struct cm_id *next_listener(struct cm_id *previous, u64 service,
			    const struct ib_device *device)
{
	struct cm_id *id = previous ? LIST_NEXT(previous, in_service) :
				      LIST_FIRST(bucket_of(service));

	while (id && (id->service != service || id->state != ID_LISTENING ||
		      (id->endpoint && id->endpoint->device != device)))
		id = LIST_NEXT(id, in_service);
	return id;
}

int cm_bind_ip(struct command *command)
{
	const struct rdma_ucm_bind_ip *request = command->request;
	union address address;

	if (!address_read(&address, &request->addr, sizeof(request->addr)))
		return -EINVAL;
	return id_bind(command->id, &address);
}

int cm_bind(struct command *command)
{
	const struct rdma_ucm_bind *request = command->request;
	union address address;

	if (!address_read(&address, &request->addr, sizeof(request->addr)) ||
	    request->addr_size != address_size(address.family) ||
	    request->reserved)
		return -EINVAL;
	return id_bind(command->id, &address);
}

int cm_listen(struct command *command)
{
	const struct rdma_ucm_listen *request = command->request;
	struct cm_id *id = command->id;
	int err = 0;

	if (id->state != ID_BOUND)
		err = id_bind(id,
			      &(union address){ .ip4.sin_family = AF_INET });
	/* A listener shares its address with nobody. */
	if (!err && id->reuse_address)
		err = check_sharing(id, &id->source, id->service, false);
	if (err)
		return err;
	id->reuse_address = false;
	id->state = ID_LISTENING;
	id->link = LINK_IDLE;
	id->backlog = min(request->backlog ?: LARGEST_BACKLOG, LARGEST_BACKLOG);
	requests_find_listener();
	return 0;
}

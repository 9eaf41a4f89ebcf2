// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The commands that give an id its addresses and its route. */
#include "internal.h"

int ucma_bind_ip(struct command *command)
{
	const struct rdma_ucm_bind_ip *request = command->request;
	union address address;

	if (!address_read(&address, &request->addr, sizeof(request->addr)))
		return refuse_address();
	return cma_bind(command->id, &address);
}

int ucma_bind(struct command *command)
{
	const struct rdma_ucm_bind *request = command->request;
	union address address;

	if (!address_read(&address, &request->addr, sizeof(request->addr)) ||
	    request->addr_size != address_size(address.family) ||
	    request->reserved)
		return refuse_address();
	return cma_bind(command->id, &address);
}

int ucma_resolve_ip(struct command *command)
{
	const struct rdma_ucm_resolve_ip *request = command->request;
	const size_t room = sizeof(request->src_addr);
	union address source, destination;

	if ((!address_read(&source, &request->src_addr, room) &&
	     request->src_addr.sin6_family) ||
	    !address_read(&destination, &request->dst_addr, room))
		return refuse_address();
	return cma_resolve_addr(command->id, source, &destination,
				request->timeout_ms);
}

int ucma_resolve_addr(struct command *command)
{
	const struct rdma_ucm_resolve_addr *request = command->request;
	union address source, destination;

	address_read(&source, &request->src_addr, request->src_size);
	if (!address_read(&destination, &request->dst_addr,
			  request->dst_size) ||
	    request->dst_size != address_size(destination.family) ||
	    request->src_size != address_size(source.family) ||
	    request->reserved)
		return refuse_address();
	return cma_resolve_addr(command->id, source, &destination,
				request->timeout_ms);
}

int ucma_resolve_route(struct command *command)
{
	const struct rdma_ucm_resolve_route *request = command->request;

	return request->timeout_ms ? cma_resolve_route(command->id) :
				     cma_refuse(EINVAL, "timeout_ms is 0");
}

int ucma_resolve_service(struct command *command)
{
	return cma_resolve_service(command->id);
}

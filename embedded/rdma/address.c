// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Addresses on Ethernet, and the address handles that have them checked. */
#include <arpa/inet.h>

#include <mfhca/host.h>

#include "uobject.h"

int uverbs_resolve_path(struct ib_device *device, struct rdma_ah_attr *path,
			const char *verb)
{
	struct ib_global_route *route = &path->grh;
	char from[INET6_ADDRSTRLEN], to[INET6_ADDRSTRLEN];
	union ib_gid source;
	const char *why;
	int err;

	if (!rdma_protocol_roce(device, path->port_num))
		return 0;
	if (!(path->ah_flags & IB_AH_GRH))
		return refuse(
			EINVAL,
			"%s: port %u is Ethernet, so ah_attr needs is_global and a GID",
			verb, path->port_num);
	path->type = RDMA_AH_ATTR_TYPE_ROCE;
	route->sgid_attr =
		rdma_get_gid_attr(device, path->port_num, route->sgid_index);
	if (IS_ERR(route->sgid_attr))
		return refuse(-PTR_ERR(route->sgid_attr),
			      "%s: port %u has no GID at sgid_index %u", verb,
			      path->port_num, route->sgid_index);

	err = embedded_find_neighbour(route->sgid_attr, &route->dgid, &why);
	if (!err)
		return 0;
	device->ops.query_gid(device, path->port_num, route->sgid_index,
			      &source);
	inet_ntop(AF_INET6, &source, from, sizeof(from));
	inet_ntop(AF_INET6, &route->dgid, to, sizeof(to));
	return refuse(-err, "%s: GID %s, at sgid_index %u, cannot reach %s: %s",
		      verb, from, route->sgid_index, to, why);
}

/* A WQE carries its own address, so a handle holds nothing but its PD. */
int uverbs_create_ah(struct uverbs_command *command)
{
	const struct ib_uverbs_create_ah *request = command->request;
	const struct ib_uverbs_ah_attr *from = &request->attr;
	struct ib_uverbs_create_ah_resp *response = command->response;
	struct ib_pd *pd =
		uobject_find(command->file, UOBJECT_PD, request->pd_handle);
	struct rdma_ah_attr path = {
		.ah_flags = from->is_global ? IB_AH_GRH : 0,
		.grh.sgid_index = from->grh.sgid_index,
		SAME(port_num),
	};
	struct mfhca_route_validity validity;
	struct ib_uobject *uobject;
	u64 counter;
	int err;

	/* Read first, so that a change during the check outdates its result. */
	validity.changes = embedded_gid_changes(&counter);
	validity.counter = command->call->shared_memory + counter;
	if (!rdma_is_port_valid(command->device, path.port_num))
		return -EINVAL;
	memcpy(&path.grh.dgid, from->grh.dgid, sizeof(path.grh.dgid));
	err = PTR_ERR_OR_ZERO(pd) ?:
				    uverbs_resolve_path(command->device, &path,
							"ibv_create_ah");
	if (err)
		return err;
	/* Only our own provider has room for it. */
	if (!embedded_is_routed(&path.grh.dgid))
		ib_copy_to_udata(command->udata, &validity, sizeof(validity));
	uobject = uobject_new(command->file, UOBJECT_AH, request->user_handle);
	if (!uobject)
		return -ENOMEM;
	atomic_inc(&pd->usecnt);
	return uobject_finish(uobject, pd, 0, &response->ah_handle);
}

int uverbs_end_ah(struct ib_uobject *uobject, struct ib_udata *udata)
{
	struct ib_pd *pd = uobject->object;

	atomic_dec(&pd->usecnt);
	return 0;
}

int uverbs_destroy_ah(struct uverbs_command *command)
{
	const struct ib_uverbs_destroy_ah *request = command->request;

	return uobject_destroy(command, UOBJECT_AH, request->ah_handle, NULL);
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What the library reads back of an id. */
#include "internal.h"

static struct ib_user_path_rec unpack(const struct path_record *path)
{
	struct ib_user_path_rec record = {
		.dlid = path->dlid,
		.slid = path->slid,
		.flow_label = cpu_to_be32(path_flow_label(path)),
		.hop_limit = path_hop_limit(path),
		.traffic_class = path->tclass,
		.reversible = !!(path->reversible_numpath & PATH_REVERSIBLE),
		.pkey = path->pkey,
		.sl = path_sl(path),
		.mtu_selector = path->mtu >> PATH_SELECTOR_SHIFT,
		.mtu = path->mtu & PATH_VALUE_MASK,
		.rate_selector = path->rate >> PATH_SELECTOR_SHIFT,
		.rate = path->rate & PATH_VALUE_MASK,
		.packet_life_time_selector = path->packetlifetime >>
					     PATH_SELECTOR_SHIFT,
		.packet_life_time = path->packetlifetime & PATH_VALUE_MASK,
	};

	memcpy(record.dgid, &path->dgid, sizeof(record.dgid));
	memcpy(record.sgid, &path->sgid, sizeof(record.sgid));
	return record;
}

int ucma_query_route(struct command *command)
{
	struct rdma_ucm_query_route_resp *response =
		respond(command, sizeof(*response));
	struct ib_user_path_rec *record = response->ib_route;
	const struct cma_id *id = command->id;

	response->src_addr = id->source.ip6;
	response->dst_addr = id->destination.ip6;
	if (!id->endpoint)
		return 0;
	response->node_guid = (MFHCA_FORCE u64)id->endpoint->device->node_guid;
	response->ibdev_index = id->endpoint->device->index;
	response->port_num = id->endpoint->port;
	response->num_paths = id->has_path;
	if (id->has_path) {
		*record = unpack(&id->path);
		return 0;
	}
	memcpy(record->sgid, &id->endpoint->gid, sizeof(record->sgid));
	memcpy(record->dgid, &id->destination_gid, sizeof(record->dgid));
	record->pkey = cpu_to_be16(DEFAULT_PKEY);
	return 0;
}

static int report_addresses(struct command *command,
			    const union address *source,
			    const union address *destination)
{
	const struct endpoint *endpoint = command->id->endpoint;
	struct rdma_ucm_query_addr_resp *response;

	if (command->response_room < offsetof(typeof(*response), ibdev_index))
		return -ENOSPC;
	response = respond(command, sizeof(*response));
	response->src_size = address_size(source->family);
	memcpy(&response->src_addr, source, response->src_size);
	response->dst_size = address_size(destination->family);
	memcpy(&response->dst_addr, destination, response->dst_size);
	if (endpoint) {
		response->node_guid =
			(MFHCA_FORCE u64)endpoint->device->node_guid;
		response->ibdev_index = endpoint->device->index;
		response->port_num = endpoint->port;
		response->pkey = htons(DEFAULT_PKEY);
	}
	return 0;
}

static union address by_gid(const struct cma_id *id,
			    const union address *address, union ib_gid gid)
{
	union address result = {
		.ib = { .family = AF_IB,
			.pkey = id->endpoint ? cpu_to_be16(DEFAULT_PKEY) : 0,
			.gid = gid,
			.service = cpu_to_be64(cma_service_id(id, address)) },
	};

	return address->family == AF_IB ? *address : result;
}

static int report_gids(struct command *command)
{
	const struct cma_id *id = command->id;
	union address source =
		by_gid(id, &id->source,
		       id->endpoint ? id->endpoint->gid : (union ib_gid){});
	union address destination =
		by_gid(id, &id->destination, id->destination_gid);

	return report_addresses(command, &source, &destination);
}

static int report_path(struct command *command)
{
	const struct cma_id *id = command->id;
	struct rdma_ucm_query_path_resp *response;
	size_t size = sizeof(*response) + sizeof(response->path_data[0]);
	bool with_path = id->has_path && command->response_room >= size;

	if (command->response_room < sizeof(*response))
		return -ENOSPC;
	response = respond(command, with_path ? size : sizeof(*response));
	response->num_paths = id->has_path;
	if (with_path) {
		response->path_data[0].flags = USABLE_PATH;
		memcpy(response->path_data[0].path_rec, &id->path,
		       sizeof(id->path));
	}
	return 0;
}

int ucma_query(struct command *command)
{
	const struct rdma_ucm_query *request = command->request;

	switch (request->option) {
	case RDMA_USER_CM_QUERY_ADDR:
		return report_addresses(command, &command->id->source,
					&command->id->destination);
	case RDMA_USER_CM_QUERY_GID:
		return report_gids(command);
	case RDMA_USER_CM_QUERY_PATH:
		return report_path(command);
	default:
		return -ENOSYS;
	}
}

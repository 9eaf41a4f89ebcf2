// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <rdma/ib_cache.h>

#include "path.h"

struct rdma_ah_attr path_to_ah_attr(const struct path_source *source,
				    const struct path_record *path)
{
	bool roce = rdma_protocol_roce(source->device, source->port);
	struct rdma_ah_attr attr = {
		.type = roce ? RDMA_AH_ATTR_TYPE_ROCE : RDMA_AH_ATTR_TYPE_IB,
		.port_num = source->port,
		.sl = path_sl(path),
		.static_rate = path->rate & PATH_VALUE_MASK,
		.ib.dlid = roce ? 0 : be16_to_cpu(path->dlid),
	};

	if (!roce && !path_hop_limit(path) && path->dgid.raw[0] != 0xff)
		return attr;
	attr.ah_flags = IB_AH_GRH;
	attr.grh = (struct ib_global_route){
		.sgid_attr = ib_get_cached_gid(source->device, source->port,
					       source->gid_index),
		.sgid_index = source->gid_index,
		.flow_label = path_flow_label(path),
		.hop_limit = path_hop_limit(path),
		.traffic_class = path->tclass,
	};
	attr.grh.dgid = path->dgid;
	return attr;
}

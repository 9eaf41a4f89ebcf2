// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The node's description, and what the RDMA core knows of its ports. */
#include <rdma/ib_mad.h>

#include "module/module.h"

static int modify_device(struct ib_device *device, int mask,
			 struct ib_device_modify *change)
{
	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return mask ? -EOPNOTSUPP : 0;
	mutex_lock(&to_kverbs(device)->management_lock);
	memcpy(device->node_desc, change->node_desc, sizeof(device->node_desc));
	mutex_unlock(&to_kverbs(device)->management_lock);
	return 0;
}

static int get_port_immutable(struct ib_device *device, u32 port,
			      struct ib_port_immutable *immutable)
{
	const struct mfhca_limits *limits = &to_mfhca_dev(device)->limits;

	*immutable = (struct ib_port_immutable){
		.core_cap_flags = RDMA_CORE_PORT_IBA_IB,
		.max_mad_size = IB_MGMT_MAD_SIZE,
		.gid_tbl_len = limits->gids,
		.pkey_tbl_len = limits->pkeys,
	};
	return 0;
}

const struct ib_device_ops mfhca_port_ops = {
	.modify_device = modify_device,
	.get_port_immutable = get_port_immutable,
};

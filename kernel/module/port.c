// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What the RDMA core may change of the node and its ports. */
#include <mfhca/hw/ih_setup.h>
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

static int modify_port(struct ib_device *device, u32 port, int mask,
		       struct ib_port_modify *change)
{
	struct mfhca_dev *dev = to_mfhca_dev(device);
	struct mfhca_set_port box = {};
	struct ib_port_attr attr;
	int err;

	if (mask & ~IB_PORT_RESET_QKEY_CNTR)
		return -EOPNOTSUPP;
	MFHCA_SET(&box, MFHCA_SET_PORT_CLEAR_QKEY_COUNTER, !!mask);

	mutex_lock(&to_kverbs(device)->management_lock);
	err = mfhca_port_query(dev, port, &attr);
	if (!err) {
		attr.port_cap_flags |= change->set_port_cap_mask;
		attr.port_cap_flags &= ~change->clr_port_cap_mask;
		MFHCA_SET(&box, MFHCA_SET_PORT_CAPABILITIES,
			  attr.port_cap_flags);
		err = mfhca_cmd_write(dev, MFHCA_CMD_SET_IB, port, &box,
				      sizeof(box));
	}
	mutex_unlock(&to_kverbs(device)->management_lock);
	return err;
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
	.modify_port = modify_port,
	.get_port_immutable = get_port_immutable,
};

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The node's description, and what the RDMA core knows of its ports. */
#include <rdma/ib_mad.h>

#include "module/module.h"

static int modify_device(struct ib_device *device, int mask,
			 struct ib_device_modify *change)
{
	struct mfhca_dev *dev = to_mfhca_dev(device);

	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return mask ? -EOPNOTSUPP : 0;
	mutex_lock(&to_kverbs(device)->management_lock);
	memcpy(device->node_desc, change->node_desc, sizeof(device->node_desc));
	/* Replies have the new text even if the firmware refuses it. */
	if (dev->chip->describe_node)
		dev->chip->describe_node(dev);
	mutex_unlock(&to_kverbs(device)->management_lock);
	return 0;
}

static int get_port_immutable(struct ib_device *device, u32 port,
			      struct ib_port_immutable *immutable)
{
	struct mfhca_dev *dev = to_mfhca_dev(device);
	struct ib_port_attr attr;
	int err;

	if (mfhca_serves_port(dev, port)) {
		*immutable = (struct ib_port_immutable){
			.core_cap_flags = RDMA_CORE_PORT_IBA_IB,
			.max_mad_size = IB_MGMT_MAD_SIZE,
			.gid_tbl_len = dev->limits.gids,
			.pkey_tbl_len = dev->limits.pkeys,
		};
		return 0;
	}
	/* With no protocol, the port gets no MAD agent and no IPoIB. */
	err = mfhca_port_query(dev, port, &attr);
	if (!err)
		*immutable = (struct ib_port_immutable){
			.gid_tbl_len = attr.gid_tbl_len,
			.pkey_tbl_len = attr.pkey_tbl_len,
		};
	return err;
}

static enum rdma_link_layer get_link_layer(struct ib_device *device, u32 port)
{
	return mfhca_serves_port(to_mfhca_dev(device), port) ?
		       IB_LINK_LAYER_INFINIBAND :
		       IB_LINK_LAYER_ETHERNET;
}

const struct ib_device_ops mfhca_port_ops = {
	.modify_device = modify_device,
	.get_port_immutable = get_port_immutable,
	.get_link_layer = get_link_layer,
};

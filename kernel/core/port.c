// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Ports, and what the device's management agent knows of them. */
#include <mfhca/hw/mad.h>

#include "core/device.h"

#define FULL_DEFAULT_PKEY 0xffff

#define GUIDS_PER_BLOCK (MFHCA_SMP_DATA_SIZE / sizeof(__be64))
#define PKEYS_PER_BLOCK (MFHCA_SMP_DATA_SIZE / sizeof(__be16))

/* The agent's own verdict is left in the reply's status. */
static int ask_agent(struct mfhca_dev *dev, u32 port,
		     enum mfhca_smp_attribute attribute, u32 modifier,
		     struct mfhca_smp *smp)
{
	struct mfhca_cmd cmd = {
		.opcode = MFHCA_CMD_MAD_IFC,
		.op_modifier = MFHCA_OPMOD_SKIP_KEYS,
		.modifier = port,
		.in = smp,
		.in_size = sizeof(*smp),
		.out = smp,
		.out_size = sizeof(*smp),
	};

	if (!rdma_is_port_valid(&dev->ib, port))
		return -EINVAL;

	memset(smp, 0, sizeof(*smp));
	MFHCA_SET(smp, MFHCA_SMP_BASE_VERSION, 1);
	MFHCA_SET(smp, MFHCA_SMP_CLASS, MFHCA_SMP_CLASS_LID_ROUTED);
	MFHCA_SET(smp, MFHCA_SMP_CLASS_VERSION, 1);
	MFHCA_SET(smp, MFHCA_SMP_METHOD, MFHCA_SMP_GET);
	MFHCA_SET(smp, MFHCA_SMP_ATTRIBUTE, attribute);
	MFHCA_SET(smp, MFHCA_SMP_MODIFIER, modifier);
	return mfhca_cmd_run(dev, &cmd);
}

static int get_attribute(struct mfhca_dev *dev, u32 port,
			 enum mfhca_smp_attribute attribute, u32 modifier,
			 struct mfhca_smp *smp)
{
	int err = ask_agent(dev, port, attribute, modifier, smp);

	if (err)
		return err;
	return MFHCA_GET(smp, MFHCA_SMP_STATUS) ? -EIO : 0;
}

/* Firmware that lacks the attribute leaves its data zero, as it was sent. */
static int get_optional(struct mfhca_dev *dev, u32 port,
			enum mfhca_smp_attribute attribute, u32 modifier,
			struct mfhca_smp *smp)
{
	int err = ask_agent(dev, port, attribute, modifier, smp);

	return err == -EBADMSG ? 0 : err;
}

int mfhca_read_node(struct mfhca_dev *dev)
{
	struct mfhca_smp smp;
	int err;

	err = get_attribute(dev, 1, MFHCA_ATTR_NODE_DESCRIPTION, 0, &smp);
	if (err)
		return err;
	memcpy(dev->ib.node_desc, MFHCA_AT(&smp, MFHCA_SMP_DATA),
	       sizeof(dev->ib.node_desc));

	err = get_attribute(dev, 1, MFHCA_ATTR_NODE_INFO, 0, &smp);
	if (err)
		return err;
	dev->ib.node_guid = cpu_to_be64(MFHCA_GET64(&smp, MFHCA_NODE_GUID));
	dev->identity.system_guid = MFHCA_GET64(&smp, MFHCA_NODE_SYSTEM_GUID);
	dev->identity.vendor = MFHCA_GET(&smp, MFHCA_NODE_VENDOR_OUI);
	dev->identity.part = MFHCA_GET(&smp, MFHCA_NODE_DEVICE_ID);
	dev->identity.revision = MFHCA_GET(&smp, MFHCA_NODE_REVISION);
	return 0;
}

/* All that changes is the link. A port runs at 40 Gb/s. */
static int query_ethernet(struct mfhca_dev *dev, u32 port,
			  struct ib_port_attr *attr)
{
	bool up;
	int err;

	if (!rdma_is_port_valid(&dev->ib, port))
		return -EINVAL;
	err = dev->chip->query_link(dev, port, &up);
	if (err)
		return err;
	*attr = (struct ib_port_attr){
		.state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN,
		.phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP :
				   IB_PORT_PHYS_STATE_DISABLED,
		.port_cap_flags = IB_UVERBS_PCF_CM_SUP,
		.ip_gids = true,
		.active_width = IB_WIDTH_4X,
		.active_speed = IB_SPEED_QDR,
		.active_mtu = dev->limits.mtu,
		.max_mtu = dev->limits.mtu,
		.max_vl_num = 1,
		.max_msg_sz = 1U << dev->limits.message_shift,
		.gid_tbl_len = dev->limits.gids,
		.pkey_tbl_len = dev->limits.pkeys,
	};
	return 0;
}

/* libibumad passes over an adapter if a port lacks a GID or a P_Key entry. */
static const struct ib_port_attr idle_port = {
	.state = IB_PORT_DOWN,
	.phys_state = IB_PORT_PHYS_STATE_DISABLED,
	.active_width = IB_WIDTH_1X,
	.active_speed = IB_SPEED_SDR,
	.active_mtu = IB_MTU_256,
	.max_mtu = IB_MTU_256,
	.max_vl_num = 1,
	.gid_tbl_len = 1,
	.pkey_tbl_len = 1,
};

static bool is_idle(const struct mfhca_dev *dev, u32 port)
{
	return rdma_is_port_valid(&dev->ib, port) &&
	       !mfhca_serves_port(dev, port);
}

/* PortInfo's first field for the speed, in @smp, ends at QDR. */
static int refine_speed(struct mfhca_dev *dev, u32 port, struct mfhca_smp *smp,
			struct ib_port_attr *attr)
{
	int err = 0;

	/* Without a link, the firmware's fields mean nothing. */
	if (attr->state == IB_PORT_DOWN) {
		attr->active_speed = IB_SPEED_SDR;
	} else if (attr->port_cap_flags & MFHCA_PORT_HAS_EXTENDED_SPEEDS &&
		   MFHCA_GET(smp, MFHCA_PORT_EXTENDED_ACTIVE) ==
			   MFHCA_EXTENDED_FDR) {
		attr->active_speed = IB_SPEED_FDR;
	} else if (attr->active_speed == IB_SPEED_QDR) {
		err = get_optional(dev, port, CX_ATTR_VENDOR_PORT_INFO, port,
				   smp);
		if (!err && MFHCA_GET(smp, CX_VENDOR_PORT_IS_FDR10))
			attr->active_speed = IB_SPEED_FDR10;
	}
	return err;
}

int mfhca_port_query(struct mfhca_dev *dev, u32 port, struct ib_port_attr *attr)
{
	struct mfhca_smp smp;
	int err, lanes;

	if (dev->limits.ethernet)
		return query_ethernet(dev, port, attr);
	if (is_idle(dev, port)) {
		*attr = idle_port;
		return 0;
	}
	err = get_attribute(dev, port, MFHCA_ATTR_PORT_INFO, port, &smp);
	if (err)
		return err;

	*attr = (struct ib_port_attr){
		.state = MFHCA_GET(&smp, MFHCA_PORT_STATE),
		.phys_state = MFHCA_GET(&smp, MFHCA_PORT_PHYS_STATE),
		.subnet_prefix = MFHCA_GET64(&smp, MFHCA_PORT_GID_PREFIX),
		.lid = MFHCA_GET(&smp, MFHCA_PORT_LID),
		.lmc = MFHCA_GET(&smp, MFHCA_PORT_LMC),
		.sm_lid = MFHCA_GET(&smp, MFHCA_PORT_SM_LID),
		.sm_sl = MFHCA_GET(&smp, MFHCA_PORT_SM_SL),
		.port_cap_flags = MFHCA_GET(&smp, MFHCA_PORT_CAPABILITIES),
		.active_width = MFHCA_GET(&smp, MFHCA_PORT_WIDTH_ACTIVE),
		.active_speed = MFHCA_GET(&smp, MFHCA_PORT_SPEED_ACTIVE),
		.active_mtu = MFHCA_GET(&smp, MFHCA_PORT_ACTIVE_MTU),
		.max_mtu = MFHCA_GET(&smp, MFHCA_PORT_MTU_CAP),
		.max_vl_num = MFHCA_GET(&smp, MFHCA_PORT_VL_CAP),
		.bad_pkey_cntr = MFHCA_GET(&smp, MFHCA_PORT_PKEY_VIOLATIONS),
		.qkey_viol_cntr = MFHCA_GET(&smp, MFHCA_PORT_QKEY_VIOLATIONS),
		.subnet_timeout = MFHCA_GET(&smp, MFHCA_PORT_SUBNET_TIMEOUT),
		.init_type_reply = MFHCA_GET(&smp, MFHCA_PORT_INIT_TYPE_REPLY),
		.max_msg_sz = 1U << dev->limits.message_shift,
		.gid_tbl_len = dev->limits.gids,
		.pkey_tbl_len = dev->limits.pkeys,
	};

	/* Address handles need the rate, and cannot sleep to ask for it. */
	lanes = max(ib_width_enum_to_int(attr->active_width), 0);
	WRITE_ONCE(dev->port_rates[port - 1], lanes * attr->active_speed);
	return dev->chip->answers_vendor_smps ?
		       refine_speed(dev, port, &smp, attr) :
		       0;
}

/* An agent that has no such table leaves the zeros: every SL is on VL 0. */
int mfhca_port_read_lanes(struct mfhca_dev *dev, u32 port)
{
	struct mfhca_smp smp;
	int err = get_optional(dev, port, MFHCA_ATTR_SL_TO_VL, 0, &smp);

	if (!err)
		WRITE_ONCE(dev->lanes[port - 1],
			   MFHCA_GET64(&smp, MFHCA_SL_TO_VL));
	return err;
}

int mfhca_port_gid(struct mfhca_dev *dev, u32 port, u32 index,
		   union ib_gid *gid)
{
	struct mfhca_smp smp;
	int err;

	if (index >= dev->limits.gids)
		return -EINVAL;
	if (is_idle(dev, port)) {
		*gid = (union ib_gid){};
		return 0;
	}
	err = get_attribute(dev, port, MFHCA_ATTR_PORT_INFO, port, &smp);
	if (err)
		return err;
	gid->global.subnet_prefix =
		cpu_to_be64(MFHCA_GET64(&smp, MFHCA_PORT_GID_PREFIX));

	err = get_attribute(dev, port, MFHCA_ATTR_GUID_INFO,
			    index / GUIDS_PER_BLOCK, &smp);
	if (err)
		return err;
	gid->global.interface_id = cpu_to_be64(mfhca_load64(
		MFHCA_AT(&smp, MFHCA_SMP_DATA) + index % GUIDS_PER_BLOCK * 2));
	return 0;
}

int mfhca_port_set_gids(struct mfhca_dev *dev, u32 port,
			const struct ib_gid_attr *table, u32 count)
{
	if (!dev->limits.ethernet)
		return -EOPNOTSUPP;
	if (!rdma_is_port_valid(&dev->ib, port) || count > dev->limits.gids)
		return -EINVAL;
	return dev->chip->set_gids(dev, port, table, count);
}

int mfhca_port_pkey(struct mfhca_dev *dev, u32 port, u32 index, u16 *pkey)
{
	struct mfhca_smp smp;
	const __be16 *block = (const __be16 *)MFHCA_AT(&smp, MFHCA_SMP_DATA);
	int err;

	if (index >= dev->limits.pkeys || !rdma_is_port_valid(&dev->ib, port))
		return -EINVAL;
	if (dev->limits.ethernet || is_idle(dev, port)) {
		*pkey = FULL_DEFAULT_PKEY;
		return 0;
	}
	err = get_attribute(dev, port, MFHCA_ATTR_PKEY_TABLE,
			    index / PKEYS_PER_BLOCK, &smp);
	if (!err)
		*pkey = be16_to_cpu(block[index % PKEYS_PER_BLOCK]);
	return err;
}

int mfhca_port_open(struct mfhca_dev *dev, u32 port)
{
	struct ib_port_attr attr;
	int err;

	if (is_idle(dev, port))
		return 0;
	err = dev->chip->open_port(dev, port);
	if (err)
		return err;
	/* For the rate, now that there is a link. */
	err = mfhca_port_query(dev, port, &attr);
	if (err)
		mfhca_port_close(dev, port);
	return err;
}

void mfhca_port_close(struct mfhca_dev *dev, u32 port)
{
	struct mfhca_cmd cmd = { .opcode = MFHCA_CMD_CLOSE_IB,
				 .modifier = port };

	if (!is_idle(dev, port))
		mfhca_cmd_reclaim(dev, &cmd);
}

int mfhca_check_port(const struct mfhca_dev *dev, const char *verb, u32 port)
{
	if (is_idle(dev, port))
		return mfhca_refuse(dev, EINVAL, "%s: port %u is Ethernet",
				    verb, port);
	return 0;
}

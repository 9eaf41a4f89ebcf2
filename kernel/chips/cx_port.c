// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's ports, which are either all InfiniBand or all Ethernet. */
#include <linux/slab.h>

#include "chips/connectx.h"

#define MAX_LANES 8
#define MAC_MASK  (BIT_ULL(48) - 1)
/* A packet of the largest MTU, with ample room for its headers. */
#define LARGEST_FRAME (4096 + 256)

static int query_port(struct mfhca_dev *dev, u32 port, struct cx_port *box)
{
	return mfhca_cmd_read(dev, MFHCA_CMD_QUERY_PORT, port, box,
			      sizeof(*box));
}

static bool has_roce(const struct mfhca_dev_lim *box)
{
	return MFHCA_GET(box, MFHCA_LIM_FLAGS) & MFHCA_CAP_ROCE &&
	       MFHCA_GET(box, CX_LIM_MEMORY_FLAGS) & CX_CAP_ROCE_V2;
}

/* Takes what all ports can do. */
int mfhca_cx_query_ports(struct mfhca_dev *dev,
			 const struct mfhca_dev_lim *chip)
{
	struct mfhca_limits *limits = &dev->limits;
	bool infiniband = true,
	     ethernet = dev->profile.ethernet && has_roce(chip);
	struct cx_port box;
	u32 port;
	int err;

	limits->mtu = IB_MTU_4096;
	limits->gids = CX_PORT_ADDRESSES;
	limits->pkeys = U32_MAX;
	for (port = 1; port <= min_t(u32, limits->ports, MFHCA_MAX_PORTS);
	     port++) {
		err = query_port(dev, port, &box);
		if (err)
			return err;
		infiniband &= MFHCA_GET(&box, CX_PORT_CAN_BE_INFINIBAND);
		ethernet &= MFHCA_GET(&box, CX_PORT_CAN_BE_ETHERNET);
		dev->macs[port - 1] = MFHCA_GET64(&box, CX_PORT_MAC) & MAC_MASK;
		limits->mtu =
			min_t(u32, limits->mtu, MFHCA_GET(&box, CX_PORT_MTU));
		limits->gids =
			min(limits->gids, MFHCA_LIMIT(&box, CX_PORT_LOG_GIDS));
		limits->pkeys = min(limits->pkeys,
				    MFHCA_LIMIT(&box, CX_PORT_LOG_PKEYS));
	}
	if (!infiniband && !ethernet) {
		dev_err(&dev->pdev->dev, "not all ports can be InfiniBand\n");
		return -ENODEV;
	}
	limits->ethernet = !infiniband;
	return 0;
}

/* The MTU and the lanes share a buffer, so a large MTU may cost lanes. */
static int set_up_infiniband(struct mfhca_dev *dev, u32 port)
{
	struct mfhca_set_port box = {};
	struct ib_port_attr attr;
	u32 lanes = MAX_LANES;
	int err;

	err = mfhca_port_query(dev, port, &attr);
	if (err)
		return err;
	MFHCA_SET(&box, MFHCA_SET_PORT_CAPABILITIES, attr.port_cap_flags);
	MFHCA_SET(&box, CX_SET_PORT_SETS_MTU, 1);
	MFHCA_SET(&box, CX_SET_PORT_MTU, dev->limits.mtu);
	MFHCA_SET(&box, CX_SET_PORT_SETS_LANES, 1);
	do {
		MFHCA_SET(&box, CX_SET_PORT_LANES, lanes);
		err = mfhca_cmd_write(dev, MFHCA_CMD_SET_IB, port, &box,
				      sizeof(box));
		lanes /= 2;
	} while ((err == -ENOMEM || err == -EINVAL) && lanes);
	return err;
}

static int set_part(struct mfhca_dev *dev, u32 port, enum cx_port_part part,
		    const void *in, size_t size)
{
	struct mfhca_cmd cmd = {
		.opcode = MFHCA_CMD_SET_IB,
		.op_modifier = CX_OPMOD_ETHERNET,
		.modifier = mfhca_pack(CX_INMOD_PORT_PART, part) | port,
		.in = in,
		.in_size = size,
	};

	return mfhca_cmd_run(dev, &cmd);
}

static int set_up_ethernet(struct mfhca_dev *dev, u32 port)
{
	__be64 *macs = kcalloc(CX_PORT_ADDRESSES, sizeof(*macs), GFP_KERNEL);
	struct cx_ethernet box = {};
	int err;

	if (!macs)
		return -ENOMEM;
	MFHCA_SET(&box, CX_ETHERNET_SETS_FRAME, 1);
	MFHCA_SET(&box, CX_ETHERNET_FRAME, LARGEST_FRAME);
	MFHCA_SET(&box, CX_ETHERNET_SETS_ROCE, 1);
	MFHCA_SET(&box, CX_ETHERNET_ROCE, CX_ROCE_V1_AND_V2);
	macs[0] = cpu_to_be64(dev->macs[port - 1] | CX_MAC_VALID);
	err = set_part(dev, port, CX_PORT_GENERAL, &box, sizeof(box));
	if (!err)
		err = set_part(dev, port, CX_PORT_MACS, macs,
			       CX_PORT_ADDRESSES * sizeof(*macs));
	kfree(macs);
	return err;
}

int mfhca_cx_set_up_port(struct mfhca_dev *dev, u32 port)
{
	return dev->limits.ethernet ? set_up_ethernet(dev, port) :
				      set_up_infiniband(dev, port);
}

int mfhca_cx_open_port(struct mfhca_dev *dev, u32 port)
{
	return mfhca_cmd_write(dev, MFHCA_CMD_INIT_IB, port, NULL, 0);
}

int mfhca_cx_query_link(struct mfhca_dev *dev, u32 port, bool *up)
{
	struct cx_port box;
	int err = query_port(dev, port, &box);

	*up = !err && MFHCA_GET(&box, CX_PORT_LINK_UP);
	return err;
}

int mfhca_cx_set_gids(struct mfhca_dev *dev, u32 port,
		      const struct ib_gid_attr *table, u32 count)
{
	struct cx_gid *gids =
		kcalloc(CX_PORT_ADDRESSES, sizeof(*gids), GFP_KERNEL);
	int err;
	u32 i;

	if (!gids)
		return -ENOMEM;
	for (i = 0; i < count; i++) {
		memcpy(MFHCA_AT(&gids[i], CX_GID), &table[i].gid,
		       sizeof(table[i].gid));
		if (table[i].gid_type != IB_GID_TYPE_ROCE_UDP_ENCAP ||
		    !(table[i].gid.global.subnet_prefix |
		      table[i].gid.global.interface_id))
			continue;
		MFHCA_SET(&gids[i], CX_GID_VERSION, CX_GID_V2);
		MFHCA_SET(&gids[i], CX_GID_IS_IPV6,
			  !mfhca_is_ipv4(&table[i].gid));
	}
	err = set_part(dev, port, CX_PORT_GIDS, gids,
		       CX_PORT_ADDRESSES * sizeof(*gids));
	kfree(gids);
	return err;
}

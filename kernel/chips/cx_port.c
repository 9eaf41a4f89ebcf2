// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's ports, and the choice between InfiniBand and Ethernet. */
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

/* A port whose cable gives no answer has the type that is suggested for it. */
static bool is_ethernet(struct mfhca_dev *dev, const struct mfhca_dev_lim *chip,
			u32 port, const struct cx_port *box)
{
	struct mfhca_cmd sense = { .opcode = MFHCA_CMD_SENSE_PORT,
				   .modifier = port };

	if (!MFHCA_GET(box, CX_PORT_CAN_BE_INFINIBAND))
		return true;
	if (!MFHCA_GET(box, CX_PORT_CAN_BE_ETHERNET) ||
	    dev->profile.force_infiniband)
		return false;
	if (MFHCA_GET(box, CX_PORT_WANTS_SENSING) &&
	    MFHCA_GET(chip, CX_LIM_SENSES_PORTS) &&
	    MFHCA_GET(chip, MFHCA_LIM_FLAGS) & CX_CAP_MIXED_PORTS) {
		if (!mfhca_cmd_run(dev, &sense) &&
		    (sense.out_value == CX_LINK_INFINIBAND ||
		     sense.out_value == CX_LINK_ETHERNET))
			return sense.out_value == CX_LINK_ETHERNET;
		dev_warn(
			&dev->pdev->dev,
			"port %u senses no link, and keeps the suggested type until the next bind\n",
			port);
	}
	return MFHCA_GET(box, CX_PORT_SUGGESTS_ETHERNET);
}

static void lower_limits(struct mfhca_limits *limits, const struct cx_port *box)
{
	limits->mtu = min_t(u32, limits->mtu, MFHCA_GET(box, CX_PORT_MTU));
	limits->gids = min(limits->gids, MFHCA_LIMIT(box, CX_PORT_LOG_GIDS));
	limits->pkeys = min(limits->pkeys, MFHCA_LIMIT(box, CX_PORT_LOG_PKEYS));
}

/* Finds each port's type, and takes what all that are served can do. */
int mfhca_cx_query_ports(struct mfhca_dev *dev,
			 const struct mfhca_dev_lim *chip)
{
	struct mfhca_limits *limits = &dev->limits;
	u32 i, ports = min_t(u32, limits->ports, MFHCA_MAX_PORTS);
	struct cx_port boxes[MFHCA_MAX_PORTS];
	bool all_ethernet = true;
	int err;

	for (i = 0; i < ports; i++) {
		err = query_port(dev, i + 1, &boxes[i]);
		if (err)
			return err;
		dev->macs[i] = MFHCA_GET64(&boxes[i], CX_PORT_MAC) & MAC_MASK;
		limits->idle_ports[i] =
			is_ethernet(dev, chip, i + 1, &boxes[i]);
		all_ethernet &= limits->idle_ports[i];
	}
	if (all_ethernet && !(dev->profile.ethernet && has_roce(chip))) {
		dev_err(&dev->pdev->dev,
			"every port is Ethernet, which the driver does not serve\n");
		return -ENODEV;
	}

	limits->ethernet = all_ethernet;
	limits->mtu = IB_MTU_4096;
	limits->gids = CX_PORT_ADDRESSES;
	limits->pkeys = U32_MAX;
	for (i = 0; i < ports; i++) {
		limits->idle_ports[i] &= !all_ethernet;
		if (limits->idle_ports[i])
			dev_warn(&dev->pdev->dev,
				 "port %u is Ethernet, and stays down\n",
				 i + 1);
		else
			lower_limits(limits, &boxes[i]);
	}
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
	return err ?: mfhca_port_read_lanes(dev, port);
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

void mfhca_cx_describe_node(struct mfhca_dev *dev)
{
	mfhca_cmd_write(dev, MFHCA_CMD_SET_NODE, CX_INMOD_NODE_TRAP,
			dev->ib.node_desc, sizeof(dev->ib.node_desc));
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Devices, their ports and their nodes, and the subsystem's own settings. */
#include <net/if.h>
#include <stdio.h>

#include "internal.h"
#include "protocol.h"

#include <rdma/ib_user_mad.h>
#include <rdma/rdma_user_cm.h>

int for_devices(struct call *call, void (*answer)(struct call *call))
{
	if (!call->is_dump) {
		int err = find_device(call);

		if (!err)
			answer(call);
		return err;
	}
	for (call->card = 0; call->card < CARD_MAX_CARDS; call->card++)
		if (take_card(call))
			answer(call);
	return 0;
}

static void describe_device(struct call *call)
{
	const struct ib_device *device = call->device;
	const u64 version = device->attrs.fw_ver;
	char firmware[sizeof("65535.65535.65535")];

	snprintf(firmware, sizeof(firmware), "%u.%u.%u", (u16)(version >> 32),
		 (u16)(version >> 16), (u16)version);
	begin_answer(call);
	put_u32(call, ATTR(PORT_INDEX), device->phys_port_cnt);
	put_u64(call, ATTR(CAP_FLAGS), device->attrs.device_cap_flags);
	put_string(call, ATTR(FW_VERSION), firmware);
	put_u64(call, ATTR(NODE_GUID), be64_to_cpu(device->node_guid));
	put_u64(call, ATTR(SYS_IMAGE_GUID),
		be64_to_cpu(device->attrs.sys_image_guid));
	put_u8(call, ATTR(DEV_NODE_TYPE), device->node_type);
	put_u8(call, ATTR(DEV_DIM), false);
	put_string(call, ATTR(DEV_PROTOCOL),
		   rdma_protocol_roce(device, 1) ? "roce" : "ib");
}

int nldev_get_device(struct call *call)
{
	return for_devices(call, describe_device);
}

/* Off the wire, a port's addresses are those of the loopback interface. */
static void put_netdev(struct call *call)
{
	const char *wire =
		!call->card && call->port == 1 ? call->socket->netdev : NULL;
	const unsigned int index = if_nametoindex(wire ?: "lo");

	if (!index)
		return;
	put_u32(call, ATTR(NDEV_INDEX), index);
	put_string(call, ATTR(NDEV_NAME), wire ?: "lo");
}

static int describe_port(struct call *call)
{
	struct ib_device *device = call->device;
	const bool is_ethernet = rdma_protocol_roce(device, call->port);
	struct ib_port_attr attr = {};
	int err = device->ops.query_port(device, call->port, &attr);

	if (err)
		return err;
	begin_answer(call);
	put_u32(call, ATTR(PORT_INDEX), call->port);
	if (!is_ethernet) {
		put_u64(call, ATTR(CAP_FLAGS), attr.port_cap_flags);
		put_u64(call, ATTR(SUBNET_PREFIX), attr.subnet_prefix);
		put_u32(call, ATTR(LID), attr.lid);
		put_u32(call, ATTR(SM_LID), attr.sm_lid);
		put_u8(call, ATTR(LMC), attr.lmc);
	}
	put_u8(call, ATTR(PORT_STATE), attr.state);
	put_u8(call, ATTR(PORT_PHYS_STATE), attr.phys_state);
	if (is_ethernet)
		put_netdev(call);
	return 0;
}

int nldev_get_port(struct call *call)
{
	int err;

	if (!call->is_dump)
		return find_port(call) ?: describe_port(call);
	err = find_device(call);
	for (call->port = 1; !err && call->port <= call->device->phys_port_cnt;
	     call->port++)
		err = describe_port(call);
	return err;
}

/* The number is in the kernel's encoding, for a minor below 256. */
static void put_chardev(struct call *call, const char *name, unsigned int node,
			u64 abi)
{
	const dev_t number = node_number(node);

	put_u64(call, ATTR(CHARDEV), major(number) << 8 | minor(number));
	put_u64(call, ATTR(CHARDEV_ABI), abi);
	put_string(call, ATTR(CHARDEV_NAME), name);
}

static int describe_uverbs(struct call *call)
{
	char name[sizeof("uverbs4294967295")];

	if (!call->device)
		return -EOPNOTSUPP;
	if (call->port)
		return -EINVAL;
	snprintf(name, sizeof(name), "uverbs%u", call->card);
	put_u32(call, ATTR(UVERBS_DRIVER_ID), call->device->ops.driver_id);
	put_chardev(call, name, call->card, call->device->ops.uverbs_abi_ver);
	return 0;
}

static int describe_umad(struct call *call)
{
	char name[sizeof("umad4294967295")];
	unsigned int number;

	if (!call->device)
		return -EOPNOTSUPP;
	if (!call->port)
		return -EINVAL;
	number = call->card * call->device->phys_port_cnt + call->port - 1;
	snprintf(name, sizeof(name), "umad%u", number);
	put_chardev(call, name, NODE_UMAD + number, IB_USER_MAD_ABI_VERSION);
	return 0;
}

int nldev_get_chardev(struct call *call)
{
	const char *type;

	if (!call->attrs[ATTR(CHARDEV_TYPE)] ||
	    ((call->attrs[ATTR(DEV_INDEX)] || call->attrs[ATTR(PORT_INDEX)]) &&
	     find_any_port(call)))
		return -EINVAL;
	type = get_string(call, ATTR(CHARDEV_TYPE));
	begin_message(call, call->request->nlmsg_type, 0);
	if (!strcmp(type, "uverbs"))
		return describe_uverbs(call);
	if (!strcmp(type, "umad"))
		return describe_umad(call);
	/* Linux knows the name, but gives no such node. */
	if (!strcmp(type, "issm"))
		return -EOPNOTSUPP;
	if (strcmp(type, "rdma_cm") != 0)
		return -ENOENT;
	if (call->device)
		return -EOPNOTSUPP;
	put_chardev(call, "rdma_cm", NODE_CM, RDMA_USER_CM_ABI_VERSION);
	return 0;
}

/* Every namespace has all devices, and a fork leaves MRs with the parent. */
int nldev_get_system(struct call *call)
{
	begin_answer(call);
	put_u8(call, RDMA_NLDEV_SYS_ATTR_NETNS_MODE, true);
	put_u8(call, ATTR_PRIVILEGED_QKEY_MODE, false);
	put_u8(call, RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, true);
	return 0;
}

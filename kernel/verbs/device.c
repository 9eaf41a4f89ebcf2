// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The device and its ports. */
#include <mfhca/abi.h>

#include "verbs/verbs.h"

/* A provider keeps a PD to itself, for the rings of its CQs. */
#define PROVIDER_PDS 1

/* Every count is one that a single process can reach on an idle device. */
static void report_counts(const struct mfhca_dev *dev,
			  struct ib_device_attr *attr)
{
	const struct mfhca_limits *limits = &dev->limits;
	/* A ring takes a region. The driver has one for each EQ, and a PD. */
	u32 regions = mfhca_numbers_capacity(&dev->mrs.numbers) - MFHCA_EQS;
	u32 queues = min(regions, limits->queues_per_uar);

	attr->max_mr = regions;
	attr->max_pd = mfhca_numbers_capacity(&dev->pds) - 1 - PROVIDER_PDS;
	attr->max_cq = min(mfhca_numbers_capacity(&dev->cqs.numbers), queues);
	/* QPs need a CQ beside them. */
	attr->max_qp =
		min(mfhca_numbers_capacity(&dev->qps.numbers), queues - 1);
	attr->max_srq = min(mfhca_numbers_capacity(&dev->srqs.numbers),
			    min(regions, limits->srqs_per_uar));
	attr->max_ah = INT_MAX;
	/* As many as fit even if all their GIDs hash alike. */
	attr->max_mcast_grp = mfhca_numbers_capacity(&dev->overflow_groups);
	attr->max_mcast_qp_attach = limits->group_members;
	attr->max_total_mcast_qp_attach =
		attr->max_mcast_grp * attr->max_mcast_qp_attach;
	attr->max_res_rd_atom = attr->max_qp * limits->reads_served;
}

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	const struct mfhca_dev *dev = to_mfhca_dev(ibdev);
	const struct mfhca_limits *limits = &dev->limits;

	*attr = (struct ib_device_attr){
		.fw_ver = dev->identity.firmware_version,
		.sys_image_guid = cpu_to_be64(dev->identity.system_guid),
		.vendor_id = dev->identity.vendor,
		.vendor_part_id = dev->identity.part,
		.hw_ver = dev->identity.revision,
		.device_cap_flags =
			limits->ib_flags | IB_DEVICE_SYS_IMAGE_GUID |
			IB_DEVICE_PORT_ACTIVE_EVENT |
			IB_DEVICE_CURR_QP_STATE_MOD | IB_DEVICE_RC_RNR_NAK_GEN,
		.atomic_cap = limits->atomics ? IB_ATOMIC_HCA : IB_ATOMIC_NONE,
		.max_mr_size = mfhca_max_region_size(dev),
		.page_size_cap = ~(limits->min_page_size - 1),
		.max_cqe = limits->cq_entries - 1,
		.max_qp_wr = limits->qp_entries,
		.max_srq_wr = limits->srq_entries - 1,
		.max_send_sge = limits->sges,
		.max_recv_sge = limits->sges,
		.max_sge_rd = limits->sges,
		.max_srq_sge = limits->sges,
		.max_qp_rd_atom = limits->reads_served,
		.max_qp_init_rd_atom = limits->reads_sent,
		.max_pkeys = limits->pkeys,
		.local_ca_ack_delay = limits->ack_delay,
	};
	report_counts(dev, attr);
	return 0;
}

static int query_port(struct ib_device *ibdev, u32 port,
		      struct ib_port_attr *attr)
{
	return mfhca_port_query(to_mfhca_dev(ibdev), port, attr);
}

static int query_gid(struct ib_device *ibdev, u32 port, int index,
		     union ib_gid *gid)
{
	return mfhca_port_gid(to_mfhca_dev(ibdev), port, index, gid);
}

static int query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	return mfhca_port_pkey(to_mfhca_dev(ibdev), port, index, pkey);
}

static const struct ib_device_ops device_ops = {
	.driver_id = (enum rdma_driver_id)MFHCA_DRIVER_ID,
	.uverbs_abi_ver = MFHCA_ABI_INFINIHOST,
	.query_device = query_device,
	.query_port = query_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
};

void mfhca_set_shared_ops(struct ib_device *device)
{
	ib_set_device_ops(device, &device_ops);
	ib_set_device_ops(device, &mfhca_context_ops);
	ib_set_device_ops(device, &mfhca_queue_ops);
}

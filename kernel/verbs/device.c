// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The device and its ports. */
#include <mfhca/abi.h>

#include "core/extensions.h"
#include "verbs/verbs.h"

/* The provider counts these for each context. On Tavor, 128 take a region. */
#define ADDRESS_HANDLES (1 << 20)

#define TIMESTAMP_BITS 48

/* Every count is what a single process can reach on an idle device. */
static void report_counts(const struct mfhca_dev *dev,
			  struct ib_device_attr *attr)
{
	const struct mfhca_limits *limits = &dev->limits;
	/* Where rings take regions, so do the kernel's PDs. */
	u32 per_ring = dev->chip->rings->regions;
	u32 mad_ports = dev->profile.mad_qps ? limits->ports : 0;
	/* One for each QP's ring, one for the CQ's, and one for DMA. */
	u32 mad_regions = (dev->profile.mad_qps + 2) * mad_ports;
	u32 regions = mfhca_pool_capacity(&dev->mrs) -
		      (dev->eq_count + mad_regions) * per_ring;
	u32 rings = per_ring ? regions : U32_MAX;
	u32 queues = min(rings, limits->queues_per_uar);

	attr->max_mr = regions;
	attr->max_mw = limits->windows ? regions : 0;
	/* The driver has one, and a provider has one for its CQs' regions. */
	attr->max_pd =
		mfhca_numbers_capacity(&dev->pds) - mad_ports - 1 - per_ring;
	attr->max_cq = min(mfhca_pool_capacity(&dev->cqs) - mad_ports, queues);
	/* QPs need a CQ beside them. */
	attr->max_qp = min(mfhca_user_qps(dev), queues - 1);
	attr->max_srq = min(mfhca_pool_capacity(&dev->srqs),
			    min(rings, limits->srqs_per_uar));
	attr->max_ah = ADDRESS_HANDLES;
	attr->max_mcast_grp = mfhca_max_groups(dev);
	attr->max_mcast_qp_attach = limits->group_members;
	attr->max_total_mcast_qp_attach =
		attr->max_mcast_grp * attr->max_mcast_qp_attach;
	attr->max_res_rd_atom = attr->max_qp * limits->reads_served;
}

static void report_options(const struct mfhca_limits *limits,
			   struct ib_device_attr *attr)
{
	attr->max_fast_reg_page_list_len = limits->fast_mr_pages;
	if (limits->dma_lkey)
		attr->kernel_cap_flags |= IBK_LOCAL_DMA_LKEY;
	if (limits->loopback_blocking)
		attr->kernel_cap_flags |= IBK_BLOCK_MULTICAST_LOOPBACK;
	if (limits->moderation)
		attr->cq_caps = (struct ib_cq_caps){ U16_MAX, U16_MAX };
	attr->hca_core_clock = limits->clock_khz;
	if (limits->clock_khz)
		attr->timestamp_mask = BIT_ULL(TIMESTAMP_BITS) - 1;
}

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	const struct mfhca_dev *dev = to_mfhca_dev(ibdev);
	const struct mfhca_abi *abi = mfhca_abi_of(dev);
	const struct mfhca_limits *limits = &dev->limits;

	*attr = (struct ib_device_attr){
		.fw_ver = dev->identity.firmware_version,
		.sys_image_guid = cpu_to_be64(dev->identity.system_guid),
		.vendor_id = dev->identity.vendor,
		.vendor_part_id = dev->identity.part,
		.hw_ver = dev->identity.revision,
		.device_cap_flags =
			limits->ib_flags | mfhca_extension_caps(dev) |
			IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_PORT_ACTIVE_EVENT |
			IB_DEVICE_CHANGE_PHY_PORT |
			IB_DEVICE_CURR_QP_STATE_MOD | IB_DEVICE_RC_RNR_NAK_GEN,
		.atomic_cap = limits->atomics ? IB_ATOMIC_HCA : IB_ATOMIC_NONE,
		.max_mr_size = mfhca_max_region_size(dev),
		.page_size_cap = ~(limits->min_page_size - 1),
		.max_cqe = limits->cq_entries - 1,
		.max_qp_wr = limits->qp_entries,
		.max_srq_wr = limits->srq_entries - 1,
		.max_send_sge = limits->sges,
		.max_recv_sge = limits->sges,
		.max_sge_rd = limits->read_sges,
		.max_srq_sge = limits->srq_sges,
		.max_qp_rd_atom = limits->reads_served,
		.max_qp_init_rd_atom = limits->reads_sent,
		.max_pkeys = limits->pkeys,
		.local_ca_ack_delay = limits->ack_delay,
	};
	report_counts(dev, attr);
	report_options(limits, attr);
	if (udata && udata->outlen && abi->describe_device)
		return abi->describe_device(dev, udata);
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
	.query_device = query_device,
	.query_port = query_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
};

void mfhca_set_shared_ops(struct mfhca_dev *dev)
{
	ib_set_device_ops(&dev->ib, &device_ops);
	ib_set_device_ops(&dev->ib, &mfhca_context_ops);
	ib_set_device_ops(&dev->ib, &mfhca_queue_ops);
	mfhca_set_optional_ops(dev);
	dev->ib.ops.uverbs_abi_ver = mfhca_abi_of(dev)->version;
	dev->ib.local_dma_lkey = dev->limits.dma_lkey;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Queries of the device and its ports. */
#include "uobject.h"

#define LINK_LAYER_INFINIBAND 1

#define SAME(member) .member = attr->member

int uverbs_query_device(struct uverbs_command *command)
{
	const struct ib_device_attr *attr = &command->device->attrs;

	*(struct ib_uverbs_query_device_resp *)command->response =
		(struct ib_uverbs_query_device_resp){
			.node_guid = command->device->node_guid,
			.phys_port_cnt = command->device->phys_port_cnt,
			.max_sge = min(attr->max_send_sge, attr->max_recv_sge),
			SAME(fw_ver),
			SAME(sys_image_guid),
			SAME(device_cap_flags),
			SAME(atomic_cap),
			SAME(vendor_id),
			SAME(vendor_part_id),
			SAME(hw_ver),
			SAME(max_pd),
			SAME(max_ah),
			SAME(max_pkeys),
			SAME(max_mr),
			SAME(max_mw),
			SAME(max_mr_size),
			SAME(page_size_cap),
			SAME(max_cq),
			SAME(max_cqe),
			SAME(max_qp),
			SAME(max_qp_wr),
			SAME(max_sge_rd),
			SAME(local_ca_ack_delay),
			SAME(max_qp_rd_atom),
			SAME(max_qp_init_rd_atom),
			SAME(max_res_rd_atom),
			SAME(max_srq),
			SAME(max_srq_wr),
			SAME(max_srq_sge),
			SAME(max_mcast_grp),
			SAME(max_mcast_qp_attach),
			SAME(max_total_mcast_qp_attach),
		};
	return 0;
}

int uverbs_query_port(struct uverbs_command *command)
{
	const struct ib_uverbs_query_port *request = command->request;
	struct ib_device *device = command->device;
	struct ib_port_attr *attr = &(struct ib_port_attr){};
	int err;

	if (!rdma_is_port_valid(device, request->port_num))
		return -EINVAL;
	err = device->ops.query_port(device, request->port_num, attr);
	if (err)
		return err;

	*(struct ib_uverbs_query_port_resp *)command->response =
		(struct ib_uverbs_query_port_resp){
			.link_layer = LINK_LAYER_INFINIBAND,
			SAME(state),
			SAME(phys_state),
			SAME(port_cap_flags),
			SAME(lid),
			SAME(lmc),
			SAME(sm_lid),
			SAME(sm_sl),
			SAME(subnet_timeout),
			SAME(init_type_reply),
			SAME(max_mtu),
			SAME(active_mtu),
			SAME(max_msg_sz),
			SAME(max_vl_num),
			SAME(active_width),
			SAME(active_speed),
			SAME(gid_tbl_len),
			SAME(pkey_tbl_len),
			SAME(bad_pkey_cntr),
			SAME(qkey_viol_cntr),
		};
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Queries of the device and its ports. */
#include "uobject.h"

static struct ib_uverbs_query_device_resp describe(
	const struct ib_device *device, const struct ib_device_attr *from)
{
	return (struct ib_uverbs_query_device_resp){
		.node_guid = device->node_guid,
		.phys_port_cnt = device->phys_port_cnt,
		.max_sge = min(from->max_send_sge, from->max_recv_sge),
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
}

int uverbs_query_device(struct uverbs_command *command)
{
	struct ib_uverbs_query_device_resp *response = command->response;

	*response = describe(command->device, &command->device->attrs);
	return 0;
}

int uverbs_ex_query_device(struct uverbs_command *command)
{
	const struct ib_uverbs_ex_query_device *request = command->request;
	struct ib_uverbs_ex_query_device_resp *response = command->response;
	struct ib_device_attr *from = &(struct ib_device_attr){};
	struct ib_device *device = command->device;
	const struct ib_odp_caps *odp = &device->attrs.odp_caps;
	int err;

	if (request->comp_mask || request->reserved)
		return -EINVAL;
	err = device->ops.query_device(device, from, command->udata);
	if (err)
		return err;
	*response = (struct ib_uverbs_ex_query_device_resp){
		.base = describe(device, from),
		.response_length = command->response_length,
		.device_cap_flags_ex = from->device_cap_flags,
		.cq_moderation_caps.max_cq_moderation_count =
			from->cq_caps.max_cq_moderation_count,
		.cq_moderation_caps.max_cq_moderation_period =
			from->cq_caps.max_cq_moderation_period,
		.odp_caps.general_caps = odp->general_caps,
		.odp_caps.per_transport_caps = { odp->rc_odp_caps,
						 odp->uc_odp_caps,
						 odp->ud_odp_caps },
		.xrc_odp_caps = odp->xrc_odp_caps,
		SAME(timestamp_mask),
		SAME(hca_core_clock),
	};
	return 0;
}

int uverbs_query_port(struct uverbs_command *command)
{
	const struct ib_uverbs_query_port *request = command->request;
	struct ib_device *device = command->device;
	struct ib_port_attr *from = &(struct ib_port_attr){};
	int err;

	if (lacks_second_port("ibv_query_port", device, request->port_num))
		return -EINVAL;
	if (!rdma_is_port_valid(device, request->port_num))
		return decline(
			EINVAL,
			"ibv_query_port: %s has ports 1 to %u, and no port %u",
			device->name, device->phys_port_cnt, request->port_num);
	err = device->ops.query_port(device, request->port_num, from);
	if (err)
		return err;

	*(struct ib_uverbs_query_port_resp *)
		 command->response = (struct ib_uverbs_query_port_resp){
		.link_layer =
			rdma_port_get_link_layer(device, request->port_num),
		.flags = rdma_protocol_roce(device, request->port_num) ?
				 IB_UVERBS_QPF_GRH_REQUIRED :
				 0,
		.port_cap_flags =
			from->port_cap_flags |
			(from->ip_gids ? IB_UVERBS_PCF_IP_BASED_GIDS : 0),
		SAME(state),
		SAME(phys_state),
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

static int read_roce_gid(struct ib_device *device, u32 port, int index,
			 struct query_gid_response *response)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(device, port, index);

	if (IS_ERR(attr))
		return PTR_ERR(attr);
	response->entry.gid_type = attr->gid_type == IB_GID_TYPE_ROCE ?
					   IB_UVERBS_GID_TYPE_ROCE_V1 :
					   IB_UVERBS_GID_TYPE_ROCE_V2;
	memcpy(response->interface, attr->interface, sizeof(attr->interface));
	return 0;
}

int uverbs_query_gid(struct uverbs_command *command)
{
	const struct query_gid_request *request = command->request;
	struct query_gid_response *response = command->response;
	const struct card_caller caller = card_caller;
	struct ib_device *device = command->device;
	const u32 port = request->port;
	union ib_gid gid;
	int err;

	if (!rdma_is_port_valid(device, port) || request->index > U16_MAX)
		return -EINVAL;
	/* Linux has a cache, so no trace or fault rule should see this. */
	card_caller = (struct card_caller){};
	err = device->ops.query_gid(device, port, request->index, &gid);
	card_caller = caller;
	if (err)
		return err;
	if (!gid.global.subnet_prefix && !gid.global.interface_id)
		return -ENODATA;
	memcpy(response->entry.gid, &gid, sizeof(gid));
	response->entry.gid_index = request->index;
	response->entry.port_num = port;
	return rdma_protocol_roce(device, port) ?
		       read_roce_gid(device, port, request->index, response) :
		       0;
}

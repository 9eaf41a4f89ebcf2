// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What a device and its ports can do. */
#include <stdio.h>

#include "command.h"

/* The limits of reliable datagrams, raw QPs and FMRs stay zero. */
int mfhca_query_device(struct ibv_context *context,
		       struct ibv_device_attr *attr)
{
	struct ib_uverbs_query_device request = {};
	struct ib_uverbs_query_device_resp response = {};
	int err = MFHCA_COMMAND(context, QUERY_DEVICE, .request = PART(request),
				.response = PART(response));

	if (err)
		return err;
	memset(attr, 0, sizeof(*attr));
	snprintf(attr->fw_ver, sizeof(attr->fw_ver), "%u.%u.%u",
		 (__u16)(response.fw_ver >> 32), (__u16)(response.fw_ver >> 16),
		 (__u16)response.fw_ver);
	COPY(attr, &response, node_guid);
	COPY(attr, &response, sys_image_guid);
	COPY(attr, &response, vendor_id);
	COPY(attr, &response, vendor_part_id);
	COPY(attr, &response, hw_ver);
	COPY(attr, &response, device_cap_flags);
	COPY(attr, &response, atomic_cap);
	COPY(attr, &response, phys_port_cnt);
	COPY(attr, &response, local_ca_ack_delay);
	COPY(attr, &response, max_pkeys);
	COPY(attr, &response, max_pd);
	COPY(attr, &response, max_ah);
	COPY(attr, &response, max_mr);
	COPY(attr, &response, max_mw);
	COPY(attr, &response, max_mr_size);
	COPY(attr, &response, page_size_cap);
	COPY(attr, &response, max_cq);
	COPY(attr, &response, max_cqe);
	COPY(attr, &response, max_qp);
	COPY(attr, &response, max_qp_wr);
	COPY(attr, &response, max_sge);
	COPY(attr, &response, max_sge_rd);
	COPY(attr, &response, max_qp_rd_atom);
	COPY(attr, &response, max_qp_init_rd_atom);
	COPY(attr, &response, max_res_rd_atom);
	COPY(attr, &response, max_srq);
	COPY(attr, &response, max_srq_wr);
	COPY(attr, &response, max_srq_sge);
	COPY(attr, &response, max_mcast_grp);
	COPY(attr, &response, max_mcast_qp_attach);
	COPY(attr, &response, max_total_mcast_qp_attach);
	return 0;
}

/* The program's structure may be shorter or longer than ours. */
int mfhca_query_device_ex(struct ibv_context *context,
			  const struct ibv_query_device_ex_input *input,
			  struct ibv_device_attr_ex *attr, size_t size)
{
	struct ibv_device_attr_ex ours = {};
	int err;

	if ((input && input->comp_mask) || size < sizeof(ours.orig_attr))
		return EINVAL;
	err = mfhca_query_device(context, &ours.orig_attr);
	if (err)
		return err;
	ours.device_cap_flags_ex = ours.orig_attr.device_cap_flags;
	ours.phys_port_cnt_ex = ours.orig_attr.phys_port_cnt;
	memset(attr, 0, size);
	memcpy(attr, &ours, size < sizeof(ours) ? size : sizeof(ours));
	return 0;
}

/* libibverbs has cleared the structure, whose size only it knows. */
int mfhca_query_port(struct ibv_context *context, uint8_t port,
		     struct ibv_port_attr *attr)
{
	struct ib_uverbs_query_port request = { .port_num = port };
	struct ib_uverbs_query_port_resp response = {};
	int err = MFHCA_COMMAND(context, QUERY_PORT, .request = PART(request),
				.response = PART(response));

	if (err)
		return err;
	COPY(attr, &response, state);
	COPY(attr, &response, phys_state);
	COPY(attr, &response, link_layer);
	COPY(attr, &response, flags);
	COPY(attr, &response, port_cap_flags);
	COPY(attr, &response, lid);
	COPY(attr, &response, lmc);
	COPY(attr, &response, sm_lid);
	COPY(attr, &response, sm_sl);
	COPY(attr, &response, subnet_timeout);
	COPY(attr, &response, init_type_reply);
	COPY(attr, &response, max_vl_num);
	COPY(attr, &response, max_mtu);
	COPY(attr, &response, active_mtu);
	COPY(attr, &response, active_width);
	COPY(attr, &response, active_speed);
	COPY(attr, &response, max_msg_sz);
	COPY(attr, &response, gid_tbl_len);
	COPY(attr, &response, pkey_tbl_len);
	COPY(attr, &response, bad_pkey_cntr);
	COPY(attr, &response, qkey_viol_cntr);
	return 0;
}

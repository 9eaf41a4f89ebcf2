// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What a device and its ports can do. */
#include <stdio.h>

#include "command.h"
#include "extensions.h"

/* What the stock driver may offer, but this provider has no verbs for. */
#define UNUSED_CAPABILITIES                              \
	(IBV_DEVICE_UD_IP_CSUM | IBV_DEVICE_RC_IP_CSUM | \
	 IBV_DEVICE_RAW_IP_CSUM | IBV_DEVICE_MANAGED_FLOW_STEERING)

/* The limits of reliable datagrams, raw QPs and FMRs stay zero. */
static void decode_device(struct ibv_device_attr *attr,
			  struct ib_uverbs_query_device_resp response)
{
	snprintf(attr->fw_ver, sizeof(attr->fw_ver), "%u.%u.%u",
		 (__u16)(response.fw_ver >> 32), (__u16)(response.fw_ver >> 16),
		 (__u16)response.fw_ver);
	COPY(attr, &response, node_guid);
	COPY(attr, &response, sys_image_guid);
	COPY(attr, &response, vendor_id);
	COPY(attr, &response, vendor_part_id);
	COPY(attr, &response, hw_ver);
	attr->device_cap_flags = response.device_cap_flags &
				 ~UNUSED_CAPABILITIES;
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
}

/* The program's structure may be shorter or longer than ours. */
int mfhca_query_device_ex(struct ibv_context *context,
			  const struct ibv_query_device_ex_input *input,
			  struct ibv_device_attr_ex *attr, size_t size)
{
	struct ib_uverbs_ex_query_device request = {};
	struct ib_uverbs_ex_query_device_resp response = {};
	struct ibv_device_attr_ex ours = {};
	int err;

	if ((input && input->comp_mask) || size < sizeof(ours.orig_attr))
		return EINVAL;
	err = MFHCA_EX_COMMAND(context, QUERY_DEVICE, .request = PART(request),
			       .response = PART(response));
	if (err)
		return err;
	decode_device(&ours.orig_attr, response.base);
	ours.completion_timestamp_mask = response.timestamp_mask;
	ours.odp_caps = (struct ibv_odp_caps){
		response.odp_caps.general_caps,
		{ response.odp_caps.per_transport_caps.rc_odp_caps,
		  response.odp_caps.per_transport_caps.uc_odp_caps,
		  response.odp_caps.per_transport_caps.ud_odp_caps },
	};
	ours.xrc_odp_caps = response.xrc_odp_caps;
	ours.hca_core_clock = response.hca_core_clock;
	ours.cq_mod_caps.max_cq_count =
		response.cq_moderation_caps.max_cq_moderation_count;
	ours.cq_mod_caps.max_cq_period =
		response.cq_moderation_caps.max_cq_moderation_period;
	if (to_context(context)->extensions & MFHCA_EXT_SRQ_RESIZE)
		ours.orig_attr.device_cap_flags |= IBV_DEVICE_SRQ_RESIZE;
	ours.device_cap_flags_ex =
		ours.orig_attr.device_cap_flags |
		(response.device_cap_flags_ex & MFHCA_EXTENSION_CAPS);
	ours.phys_port_cnt_ex = ours.orig_attr.phys_port_cnt;
	memset(attr, 0, size);
	memcpy(attr, &ours, size < sizeof(ours) ? size : sizeof(ours));
	return 0;
}

/* Gives the clock's place in its page, or EOPNOTSUPP. */
int mfhca_find_clock(struct ibv_context *context, __u32 *offset)
{
	struct ib_uverbs_ex_query_device request = {};
	struct ib_uverbs_ex_query_device_resp response;
	struct mlx4_uverbs_ex_query_device_resp driver_response = {};
	int err = MFHCA_EX_COMMAND(context, QUERY_DEVICE,
				   .request = PART(request),
				   .response = PART(response),
				   .driver_response = PART(driver_response));

	*offset = driver_response.hca_core_clock_offset;
	if (!err && !(driver_response.comp_mask &
		      MLX4_IB_QUERY_DEV_RESP_MASK_CORE_CLOCK_OFFSET))
		return EOPNOTSUPP;
	return err;
}

/* The two words are read apart, and the low one may carry in between. */
static __u64 read_clock(const __be32 *clock)
{
	__be32 high = READ_ONCE(clock[0]), low = READ_ONCE(clock[1]);
	__be32 later = READ_ONCE(clock[0]);

	return (__u64)mfhca_from_be32(later) << 32 |
	       (later == high ? mfhca_from_be32(low) : 0);
}

int mfhca_query_rt_values(struct ibv_context *ibv, struct ibv_values_ex *values)
{
	struct mfhca_context *context = to_context(ibv);
	const struct mfhca_uar *uar = &context->uar;

	if (uar->hooks ? !context->chip->rings->timestamp : !context->clock)
		return mfhca_mention(
			ibv, EOPNOTSUPP,
			"ibv_query_rt_values_ex: only ConnectX has a clock");
	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return mfhca_explain(
			ibv, EINVAL,
			"ibv_query_rt_values_ex: comp_mask is %#x, and only the raw clock can be read",
			values->comp_mask);
	/* The manual page has cycles where the nanoseconds belong. */
	if (values->comp_mask)
		values->raw_clock = (struct timespec){
			.tv_nsec = uar->hooks ? uar->hooks->clock(uar->host) :
						read_clock(context->clock),
		};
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

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Management datagrams for the firmware, and the settings that it reports. */
#include <mfhca/hw/ih_setup.h>
#include <mfhca/hw/mad.h>
#include <mfhca/hw/mad_ifc.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>

#include "kverbs/kverbs.h"

/* Mellanox's own, which its firmware tools use. */
#define VENDOR_CLASS_FIRST 0x09
#define VENDOR_CLASS_LAST  0x0a

static bool is_smp(const struct ib_mad_hdr *header)
{
	return header->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	       header->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

/* The rest is for agents in the host, such as a subnet manager. */
static bool is_for_firmware(const struct mfhca_dev *dev,
			    const struct ib_mad_hdr *header)
{
	bool request = header->method == IB_MGMT_METHOD_GET ||
		       header->method == IB_MGMT_METHOD_SET;

	if (is_smp(header))
		return (request ||
			header->method == IB_MGMT_METHOD_TRAP_REPRESS) &&
		       header->attr_id != IB_SMP_ATTR_SM_INFO &&
		       (dev->chip->answers_vendor_smps ||
			~header->attr_id & IB_SMP_ATTR_VENDOR_MASK);
	if (header->mgmt_class == MFHCA_CLASS_CONGESTION)
		return request && dev->chip->has_congestion_agent;
	return request && (header->mgmt_class == IB_MGMT_CLASS_PERF_MGMT ||
			   (header->mgmt_class >= VENDOR_CLASS_FIRST &&
			    header->mgmt_class <= VENDOR_CLASS_LAST));
}

static void describe_origin(struct mfhca_mad_origin *origin,
			    const struct ib_wc *wc, const struct ib_grh *grh)
{
	MFHCA_SET(origin, MFHCA_ORIGIN_QPN, wc->qp->qp_num);
	MFHCA_SET(origin, MFHCA_ORIGIN_SOURCE_QPN, wc->src_qp);
	if (to_mfhca_dev(wc->qp->device)->chip->wants_origin_lid)
		MFHCA_SET(origin, MFHCA_ORIGIN_SOURCE_LID,
			  ib_lid_cpu16(wc->slid));
	MFHCA_SET(origin, MFHCA_ORIGIN_SL, wc->sl);
	MFHCA_SET(origin, MFHCA_ORIGIN_PATH_BITS, wc->dlid_path_bits);
	MFHCA_SET(origin, MFHCA_ORIGIN_PKEY_INDEX, wc->pkey_index);
	if (grh && wc->wc_flags & IB_WC_GRH) {
		MFHCA_SET(origin, MFHCA_ORIGIN_GLOBAL, 1);
		memcpy(MFHCA_AT(origin, MFHCA_ORIGIN_GRH), grh, sizeof(*grh));
	}
}

static int ask_firmware(struct mfhca_dev *dev, int flags, u32 port,
			const struct ib_wc *wc, const struct ib_grh *grh,
			const struct ib_mad *in, struct ib_mad *out)
{
	struct {
		struct ib_mad mad;
		struct mfhca_mad_origin origin;
	} box = { .mad = *in };
	struct mfhca_cmd cmd = {
		.opcode = MFHCA_CMD_MAD_IFC,
		.op_modifier = MFHCA_OPMOD_SKIP_KEYS,
		.modifier = port,
		.in = &box,
		.in_size = sizeof(box),
		.out = out,
		.out_size = sizeof(*out),
	};

	/* A key is checked only where a trap could name the offender. */
	if (wc) {
		describe_origin(&box.origin, wc, grh);
		cmd.modifier |= mfhca_pack(MFHCA_MAD_IFC_SOURCE_LID,
					   ib_lid_cpu16(wc->slid));
		cmd.op_modifier =
			MFHCA_MAD_IFC_HAS_ORIGIN |
			(flags & IB_MAD_IGNORE_MKEY ? MFHCA_MAD_IFC_SKIP_MKEY :
						      0) |
			(flags & IB_MAD_IGNORE_BKEY ? MFHCA_MAD_IFC_SKIP_BKEY :
						      0);
	}
	return mfhca_cmd_run(dev, &cmd);
}

static void announce_port_info(struct mfhca_dev *dev, u32 port,
			       const struct ib_smp *set,
			       const struct ib_port_attr *before)
{
	const struct mfhca_smp *info = (const void *)set;
	struct ib_port_attr after;

	if (mfhca_port_query(dev, port, &after))
		return;
	if (MFHCA_GET(info, MFHCA_PORT_CLIENT_REREGISTER))
		mfhca_announce(dev, IB_EVENT_CLIENT_REREGISTER, port);
	if (after.lid != before->lid || after.lmc != before->lmc)
		mfhca_announce(dev, IB_EVENT_LID_CHANGE, port);
	if (after.sm_lid != before->sm_lid || after.sm_sl != before->sm_sl)
		mfhca_announce(dev, IB_EVENT_SM_CHANGE, port);
	if (after.subnet_prefix != before->subnet_prefix)
		mfhca_announce(dev, IB_EVENT_GID_CHANGE, port);
}

/* In place of the events that some firmware raises for a manager's Sets. */
static void announce_set(struct mfhca_dev *dev, u32 port,
			 const struct ib_smp *set,
			 const struct ib_port_attr *before)
{
	if (set->attr_id == IB_SMP_ATTR_SL_TO_VL_TABLE && dev->chip->maps_lanes)
		mfhca_port_read_lanes(dev, port);
	if (dev->limits.port_events)
		return;
	if (set->attr_id == IB_SMP_ATTR_PORT_INFO)
		announce_port_info(dev, port, set, before);
	else if (set->attr_id == IB_SMP_ATTR_PKEY_TABLE)
		mfhca_announce(dev, IB_EVENT_PKEY_CHANGE, port);
	else if (set->attr_id == IB_SMP_ATTR_GUID_INFO)
		mfhca_announce(dev, IB_EVENT_GID_CHANGE, port);
}

static void put_description(struct ib_device *device, struct ib_smp *reply)
{
	mutex_lock(&to_kverbs(device)->management_lock);
	memcpy(reply->data, device->node_desc, sizeof(device->node_desc));
	mutex_unlock(&to_kverbs(device)->management_lock);
}

static int process_mad(struct ib_device *device, int flags, u32 port,
		       const struct ib_wc *wc, const struct ib_grh *grh,
		       const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	const struct ib_mad_hdr *request = &in->mad_hdr;
	bool sets = is_smp(request) && request->method == IB_MGMT_METHOD_SET;
	struct mfhca_dev *dev = to_mfhca_dev(device);
	struct ib_port_attr before = {};
	int err = 0;

	if (!mfhca_serves_port(dev, port))
		return IB_MAD_RESULT_FAILURE;
	if (!is_for_firmware(dev, request))
		return IB_MAD_RESULT_SUCCESS;
	if (sets && request->attr_id == IB_SMP_ATTR_PORT_INFO)
		err = mfhca_port_query(dev, port, &before);
	err = err ?: ask_firmware(dev, flags, port, wc, grh, in, out);
	/* What the firmware drops, as for a wrong key, gets no reply. */
	if (err)
		return err == -EBADMSG ? IB_MAD_RESULT_SUCCESS :
					 IB_MAD_RESULT_FAILURE;
	if (request->method == IB_MGMT_METHOD_TRAP_REPRESS)
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;

	if (is_smp(request) && !(out->mad_hdr.status & ~IB_SMP_DIRECTION)) {
		if (sets)
			announce_set(dev, port, (const struct ib_smp *)in,
				     &before);
		if (request->attr_id == IB_SMP_ATTR_NODE_DESC)
			put_description(device, (struct ib_smp *)out);
	}
	if (request->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		out->mad_hdr.status |= IB_SMP_DIRECTION;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static int modify_port(struct ib_device *device, u32 port, int mask,
		       struct ib_port_modify *change)
{
	struct mfhca_dev *dev = to_mfhca_dev(device);
	struct mfhca_set_port box = {};
	struct ib_port_attr attr;
	int err;

	if (mask & ~IB_PORT_RESET_QKEY_CNTR || !mfhca_serves_port(dev, port))
		return -EOPNOTSUPP;
	MFHCA_SET(&box, MFHCA_SET_PORT_CLEAR_QKEY_COUNTER, !!mask);

	mutex_lock(&to_kverbs(device)->management_lock);
	err = mfhca_port_query(dev, port, &attr);
	if (!err) {
		attr.port_cap_flags |= change->set_port_cap_mask;
		attr.port_cap_flags &= ~change->clr_port_cap_mask;
		MFHCA_SET(&box, MFHCA_SET_PORT_CAPABILITIES,
			  attr.port_cap_flags);
		err = mfhca_cmd_write(dev, MFHCA_CMD_SET_IB, port, &box,
				      sizeof(box));
	}
	mutex_unlock(&to_kverbs(device)->management_lock);
	return err;
}

const struct ib_device_ops mfhca_mad_ops = {
	.modify_port = modify_port,
	.process_mad = process_mad,
};

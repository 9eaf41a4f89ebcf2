// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Sends on QP0 and QP1, whose packet headers the host has to write. */
#include <mfhca/queue/packet.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_pack.h>

#include "module/module.h"

#define MANAGEMENT_LANE 15
/* In a request's Q_Key: send the QP's own instead. */
#define QKEY_CONTROLLED BIT(31)

static void route(struct ib_ud_header *header, const struct ib_ah *ah,
		  const struct rdma_ah_attr *path)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(path);
	__be16 dlid = cpu_to_be16(rdma_ah_get_dlid(path));

	header->lrh.service_level = rdma_ah_get_sl(path);
	header->lrh.destination_lid = dlid;
	/* The device adds its port's LID to the path bits. */
	header->lrh.source_lid =
		dlid == IB_LID_PERMISSIVE ?
			IB_LID_PERMISSIVE :
			cpu_to_be16(rdma_ah_get_path_bits(path));
	if (!header->grh_present)
		return;
	header->grh.source_gid = ah->sgid_attr->gid;
	header->grh.destination_gid = grh->dgid;
	header->grh.flow_label = cpu_to_be32(grh->flow_label);
	header->grh.traffic_class = grh->traffic_class;
	header->grh.hop_limit = grh->hop_limit;
}

static int make_header(struct mfhca_kernel_qp *qp, const struct ib_ud_wr *wr,
		       struct ib_ud_header *header)
{
	const struct mfhca_qp_settings *settings = &qp->qp.settings;
	struct ib_qp *ibqp = &qp->qp.ib;
	bool subnet = ibqp->qp_type == IB_QPT_SMI;
	struct rdma_ah_attr path;
	u32 length = 0;
	u16 pkey;
	int i;

	if ((u32)wr->wr.num_sge > qp->sq.wq.max_sges ||
	    ib_get_cached_pkey(ibqp->device, ibqp->port,
			       subnet ? settings->pkey_index : wr->pkey_index,
			       &pkey))
		return EINVAL;
	for (i = 0; i < wr->wr.num_sge; i++)
		length += wr->wr.sg_list[i].length;

	mfhca_context_ops.query_ah(wr->ah, &path);
	ib_ud_header_init(length, true, false, false,
			  rdma_ah_get_ah_flags(&path) & IB_AH_GRH, 0, false,
			  wr->wr.opcode == IB_WR_SEND_WITH_IMM, header);
	route(header, wr->ah, &path);
	header->lrh.virtual_lane = subnet ? MANAGEMENT_LANE : 0;
	header->bth.pkey = cpu_to_be16(pkey);
	header->bth.psn = cpu_to_be32(qp->sq.wq.head & MFHCA_NUMBER_MASK);
	header->bth.solicited_event = !!(wr->wr.send_flags & IB_SEND_SOLICITED);
	header->bth.destination_qpn = cpu_to_be32(wr->remote_qpn);
	header->deth.source_qpn = cpu_to_be32(ibqp->qp_num);
	header->deth.qkey = cpu_to_be32(wr->remote_qkey & QKEY_CONTROLLED ?
						settings->qkey :
						wr->remote_qkey);
	header->immediate_data = wr->wr.ex.imm_data;
	return 0;
}

static u32 flags_of(const struct ib_unpacked_lrh *lrh)
{
	return mfhca_pack(MFHCA_MLX_SL, lrh->service_level) |
	       (lrh->virtual_lane == MANAGEMENT_LANE ? MFHCA_MLX_VL15 : 0) |
	       (lrh->source_lid == IB_LID_PERMISSIVE ?
			MFHCA_MLX_KEEP_SOURCE_LID :
			0);
}

/* Completes an open draft: headers, payload and CRC. Errnos are positive. */
int mfhca_draft_special(struct mfhca_kernel_qp *qp, struct mfhca_draft *draft,
			const struct ib_ud_wr *wr)
{
	size_t offset =
		mfhca_wq_slot(&qp->sq.wq, qp->sq.wq.head) * MFHCA_HEADER_ROOM;
	void *bytes = mfhca_buf_at(&qp->headers, offset);
	struct mfhca_packet_headers headers;
	struct ib_ud_header header;
	int err;

	err = make_header(qp, wr, &header);
	if (err)
		return err;
	headers = (struct mfhca_packet_headers){
		.bytes = bytes,
		.place.addr = mfhca_buf_bus(&qp->headers, offset),
		.place.length = ib_ud_header_pack(&header, bytes),
		.place.lkey = qp->qp.ib.pd->local_dma_lkey,
		.flags = flags_of(&header.lrh),
		.dlid = be16_to_cpu(header.lrh.destination_lid),
	};
	return mfhca_draft_packet(mfhca_rings(qp->qp.ib.device), &qp->sq, draft,
				  &headers, wr->wr.sg_list, wr->wr.num_sge);
}

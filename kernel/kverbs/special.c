// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Sends on QP0 and QP1, whose packet headers the host has to write. */
#include <mfhca/hw/mad.h>
#include <mfhca/hw/packet.h>
#include <mfhca/queue/packet.h>
#include <rdma/ib_cache.h>

#include "kverbs/kverbs.h"

/* In a request's Q_Key: send the QP's own instead. */
#define QKEY_CONTROLLED BIT(31)
/* The first of the dynamic ports, which RoCE v2 sends from. */
#define UDP_SOURCE_PORT 0xc000

/* The headers of a packet, from the outermost on. */
struct packet {
	struct rdma_ah_attr path;
	const struct ib_gid_attr *source; /* if the path is global */
	u8 *end; /* of those that are written */
	/* From the BTH to the ICRC. The device adds the padding and the CRC. */
	u32 transport_length;
};

/* A frame's header has 14 bytes, so the ones after it are not aligned. */
static void append(struct packet *packet, const void *header, size_t size)
{
	memcpy(packet->end, header, size);
	packet->end += size;
}

static void add_grh(struct packet *packet, u8 next_header, u32 length)
{
	const struct ib_global_route *route = &packet->path.grh;
	struct mfhca_grh grh = {};

	MFHCA_SET(&grh, MFHCA_GRH_VERSION, MFHCA_GRH_IP_VERSION);
	MFHCA_SET(&grh, MFHCA_GRH_TRAFFIC_CLASS, route->traffic_class);
	MFHCA_SET(&grh, MFHCA_GRH_FLOW_LABEL, route->flow_label);
	MFHCA_SET(&grh, MFHCA_GRH_PAYLOAD_LENGTH, length);
	MFHCA_SET(&grh, MFHCA_GRH_NEXT_HEADER, next_header);
	MFHCA_SET(&grh, MFHCA_GRH_HOP_LIMIT, route->hop_limit);
	memcpy(MFHCA_AT(&grh, MFHCA_GRH_SOURCE_PREFIX), &packet->source->gid,
	       sizeof(union ib_gid));
	memcpy(MFHCA_AT(&grh, MFHCA_GRH_DGID), &route->dgid,
	       sizeof(union ib_gid));
	append(packet, &grh, sizeof(grh));
}

/* Also says in @headers what the WQE has to repeat of them. */
static void route_on_infiniband(struct packet *packet, u32 lane,
				struct mfhca_packet_headers *headers)
{
	const struct rdma_ah_attr *path = &packet->path;
	bool permissive = path->ib.dlid == MFHCA_PERMISSIVE_LID;
	bool global = path->ah_flags & IB_AH_GRH;
	struct mfhca_lrh lrh = {};
	u32 length = sizeof(lrh) + (global ? sizeof(struct mfhca_grh) : 0) +
		     packet->transport_length;

	MFHCA_SET(&lrh, MFHCA_LRH_VL, lane);
	MFHCA_SET(&lrh, MFHCA_LRH_SL, path->sl);
	MFHCA_SET(&lrh, MFHCA_LRH_NEXT_HEADER,
		  global ? MFHCA_LRH_NEXT_IS_GRH : MFHCA_LRH_NEXT_IS_BTH);
	MFHCA_SET(&lrh, MFHCA_LRH_DLID, path->ib.dlid);
	MFHCA_SET(&lrh, MFHCA_LRH_WORDS, length / sizeof(__be32));
	/* The device adds its port's LID to the path bits. */
	MFHCA_SET(&lrh, MFHCA_LRH_SLID,
		  permissive ? MFHCA_PERMISSIVE_LID : path->ib.src_path_bits);
	append(packet, &lrh, sizeof(lrh));
	if (global)
		add_grh(packet, MFHCA_GRH_NEXT_IS_BTH,
			packet->transport_length);

	headers->dlid = path->ib.dlid;
	headers->flags = mfhca_pack(MFHCA_MLX_SL, path->sl) |
			 (lane == MFHCA_MANAGEMENT_VL ? MFHCA_MLX_VL15 : 0) |
			 (permissive ? MFHCA_MLX_KEEP_SOURCE_LID : 0);
}

/* As in a QP's path, there is no destination MAC: the switch goes by GID. */
static void add_frame(struct packet *packet, u64 source_mac, u16 type)
{
	struct mfhca_frame frame = { .type = cpu_to_be16(type) };
	__be64 mac = cpu_to_be64(source_mac << 16);

	memcpy(frame.source, &mac, sizeof(frame.source));
	append(packet, &frame, sizeof(frame));
}

static u16 ipv4_checksum(const struct mfhca_ipv4 *ip)
{
	u64 sum = 0;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(ip->words); i++)
		sum += be32_to_cpu(ip->words[i]);
	while (sum > U16_MAX)
		sum = (sum & U16_MAX) + (sum >> 16);
	return ~sum;
}

static void add_ipv4(struct packet *packet, u32 length)
{
	const struct ib_global_route *route = &packet->path.grh;
	struct mfhca_ipv4 ip = {};

	MFHCA_SET(&ip, MFHCA_IPV4_VERSION, 4);
	MFHCA_SET(&ip, MFHCA_IPV4_HEADER_WORDS, ARRAY_SIZE(ip.words));
	MFHCA_SET(&ip, MFHCA_IPV4_TOS, route->traffic_class);
	MFHCA_SET(&ip, MFHCA_IPV4_LENGTH, sizeof(ip) + length);
	MFHCA_SET(&ip, MFHCA_IPV4_DONT_FRAGMENT, 1);
	MFHCA_SET(&ip, MFHCA_IPV4_TTL, route->hop_limit);
	MFHCA_SET(&ip, MFHCA_IPV4_PROTOCOL, MFHCA_IP_NEXT_IS_UDP);
	memcpy(MFHCA_AT(&ip, MFHCA_IPV4_SOURCE),
	       packet->source->gid.raw + MFHCA_IPV4_IN_GID, sizeof(__be32));
	memcpy(MFHCA_AT(&ip, MFHCA_IPV4_DESTINATION),
	       route->dgid.raw + MFHCA_IPV4_IN_GID, sizeof(__be32));
	MFHCA_SET(&ip, MFHCA_IPV4_CHECKSUM, ipv4_checksum(&ip));
	append(packet, &ip, sizeof(ip));
}

static void route_on_ethernet(struct packet *packet, u64 source_mac)
{
	struct mfhca_udp udp = {};
	u32 length = sizeof(udp) + packet->transport_length;

	if (packet->source->gid_type != IB_GID_TYPE_ROCE_UDP_ENCAP) {
		add_frame(packet, source_mac, MFHCA_FRAME_ROCE_V1);
		add_grh(packet, MFHCA_GRH_NEXT_IS_BTH,
			packet->transport_length);
		return;
	}
	if (mfhca_is_ipv4(&packet->source->gid)) {
		add_frame(packet, source_mac, MFHCA_FRAME_IPV4);
		add_ipv4(packet, length);
	} else {
		add_frame(packet, source_mac, MFHCA_FRAME_IPV6);
		add_grh(packet, MFHCA_IP_NEXT_IS_UDP, length);
	}
	MFHCA_SET(&udp, MFHCA_UDP_SOURCE_PORT, UDP_SOURCE_PORT);
	MFHCA_SET(&udp, MFHCA_UDP_DESTINATION_PORT, MFHCA_ROCE_V2_PORT);
	MFHCA_SET(&udp, MFHCA_UDP_LENGTH, length);
	append(packet, &udp, sizeof(udp));
}

static size_t immediate_size(const struct ib_ud_wr *wr)
{
	return wr->wr.opcode == IB_WR_SEND_WITH_IMM ? sizeof(__be32) : 0;
}

static void add_transport(struct packet *packet,
			  const struct mfhca_kernel_qp *qp,
			  const struct ib_ud_wr *wr, u16 pkey, u32 pad)
{
	struct mfhca_deth deth = {};
	struct mfhca_bth bth = {};

	MFHCA_SET(&bth, MFHCA_BTH_OPCODE,
		  immediate_size(wr) ? MFHCA_BTH_DATAGRAM_IMM :
				       MFHCA_BTH_DATAGRAM);
	MFHCA_SET(&bth, MFHCA_BTH_SOLICITED,
		  !!(wr->wr.send_flags & IB_SEND_SOLICITED));
	MFHCA_SET(&bth, MFHCA_BTH_PAD, pad);
	MFHCA_SET(&bth, MFHCA_BTH_PKEY, pkey);
	MFHCA_SET(&bth, MFHCA_BTH_QPN, wr->remote_qpn & MFHCA_NUMBER_MASK);
	MFHCA_SET(&bth, MFHCA_BTH_PSN, qp->sq.wq.head & MFHCA_NUMBER_MASK);
	append(packet, &bth, sizeof(bth));

	MFHCA_SET(&deth, MFHCA_DETH_QKEY,
		  wr->remote_qkey & QKEY_CONTROLLED ? qp->qp.settings.qkey :
						      wr->remote_qkey);
	MFHCA_SET(&deth, MFHCA_DETH_SOURCE_QPN, qp->qp.ib.qp_num);
	append(packet, &deth, sizeof(deth));
	append(packet, &wr->wr.ex.imm_data, immediate_size(wr));
}

/* Completes an open draft: headers, payload and CRC. Errnos are positive. */
int mfhca_draft_special(struct mfhca_kernel_qp *qp, struct mfhca_draft *draft,
			const struct ib_ud_wr *wr)
{
	struct ib_qp *ibqp = &qp->qp.ib;
	const struct mfhca_dev *dev = to_mfhca_dev(ibqp->device);
	bool subnet = ibqp->qp_type == IB_QPT_SMI;
	size_t offset =
		mfhca_wq_slot(&qp->sq.wq, qp->sq.wq.head) * MFHCA_HEADER_ROOM;
	u8 *bytes = mfhca_buf_at(&qp->headers, offset);
	struct packet packet = { .source = wr->ah->sgid_attr, .end = bytes };
	struct mfhca_packet_headers headers = {
		.bytes = bytes,
		.place.addr = mfhca_buf_bus(&qp->headers, offset),
		.place.lkey = ibqp->pd->local_dma_lkey,
	};
	u32 payload = 0, pad, lane;
	u16 pkey;
	int i;

	if ((u32)wr->wr.num_sge > qp->sq.wq.max_sges ||
	    ib_get_cached_pkey(ibqp->device, ibqp->port,
			       subnet ? qp->qp.settings.pkey_index :
					wr->pkey_index,
			       &pkey))
		return EINVAL;
	for (i = 0; i < wr->wr.num_sge; i++)
		payload += wr->wr.sg_list[i].length;
	pad = -payload % sizeof(__be32);
	packet.transport_length =
		sizeof(struct mfhca_bth) + sizeof(struct mfhca_deth) +
		immediate_size(wr) + payload + pad + MFHCA_ICRC_SIZE;

	mfhca_context_ops.query_ah(wr->ah, &packet.path);
	lane = subnet ? MFHCA_MANAGEMENT_VL :
			mfhca_lane_of(READ_ONCE(dev->lanes[ibqp->port - 1]),
				      packet.path.sl);
	/* A subnet manager bars an SL by mapping it to that lane. */
	if (!subnet && lane == MFHCA_MANAGEMENT_VL)
		return EINVAL;
	if (dev->limits.ethernet)
		route_on_ethernet(&packet, dev->macs[ibqp->port - 1]);
	else
		route_on_infiniband(&packet, lane, &headers);
	add_transport(&packet, qp, wr, pkey, pad);
	headers.place.length = packet.end - bytes;
	return mfhca_draft_packet(mfhca_rings(ibqp->device), &qp->sq, draft,
				  &headers, wr->wr.sg_list, wr->wr.num_sge);
}

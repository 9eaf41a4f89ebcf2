// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The MLX transport of QP0 and QP1, for which the host builds the headers. */
#include <string.h>

#include "batch.h"
#include "card/diag/explain.h"
#include "card/diag/violation.h"
#include "mlx.h"

struct reader {
	const char *at;
	const char *end;
};

/* Copies, as headers are not aligned on Ethernet. False if the packet ends. */
static bool take(struct reader *reader, void *header, size_t size)
{
	if ((size_t)(reader->end - reader->at) < size)
		return false;
	memcpy(header, reader->at, size);
	reader->at += size;
	return true;
}

static bool read_grh(struct reader *reader, struct card_address *address,
		     __u8 source[CARD_GID_SIZE])
{
	struct mfhca_grh grh;

	if (!take(reader, &grh, sizeof(grh)))
		return false;
	address->global = true;
	address->traffic_class = MFHCA_GET(&grh, MFHCA_GRH_TRAFFIC_CLASS);
	address->flow_label = MFHCA_GET(&grh, MFHCA_GRH_FLOW_LABEL);
	address->hop_limit = MFHCA_GET(&grh, MFHCA_GRH_HOP_LIMIT);
	memcpy(address->dgid, MFHCA_AT(&grh, MFHCA_GRH_DGID), CARD_GID_SIZE);
	memcpy(source, MFHCA_AT(&grh, MFHCA_GRH_SOURCE_PREFIX), CARD_GID_SIZE);
	return true;
}

static bool read_infiniband(struct card *card, struct reader *reader,
			    const struct card_port *port,
			    struct card_request *request)
{
	struct card_message *message = &request->message;
	struct card_address *address = &message->address;
	struct mfhca_lrh lrh;
	__be64 source[2];
	unsigned int lane;

	if (!take(reader, &lrh, sizeof(lrh)))
		return false;
	address->dlid = MFHCA_GET(&lrh, MFHCA_LRH_DLID);
	address->sl = MFHCA_GET(&lrh, MFHCA_LRH_SL);
	lane = MFHCA_GET(&lrh, MFHCA_LRH_VL);
	message->on_vl15 = lane == MFHCA_MANAGEMENT_VL;
	if (!message->on_vl15 &&
	    lane != mfhca_lane_of(port->lanes, address->sl))
		card_violation(card, "SL %u does not map to a MAD's VL %u",
			       address->sl, lane);
	if (request->keeps_source_lid)
		message->slid = MFHCA_GET(&lrh, MFHCA_LRH_SLID);

	if (MFHCA_GET(&lrh, MFHCA_LRH_NEXT_HEADER) != MFHCA_LRH_NEXT_IS_GRH)
		return MFHCA_GET(&lrh, MFHCA_LRH_NEXT_HEADER) ==
		       MFHCA_LRH_NEXT_IS_BTH;
	if (!read_grh(reader, address, (__u8 *)source))
		return false;
	for (unsigned int i = CARD_GIDS; i--;)
		if (port->guids[i] == mfhca_from_be64(source[1]))
			address->gid_index = i;
	return true;
}

static void map_ipv4(__u8 gid[CARD_GID_SIZE], const __be32 *address)
{
	static const __u8 prefix[MFHCA_IPV4_IN_GID] = { [10] = 0xff, 0xff };

	memcpy(gid, prefix, sizeof(prefix));
	memcpy(gid + sizeof(prefix), address, sizeof(*address));
}

static bool read_ipv4(struct reader *reader, struct card_address *address,
		      __u8 source[CARD_GID_SIZE])
{
	struct mfhca_ipv4 ip;

	if (!take(reader, &ip, sizeof(ip)))
		return false;
	address->global = true;
	address->traffic_class = MFHCA_GET(&ip, MFHCA_IPV4_TOS);
	address->hop_limit = MFHCA_GET(&ip, MFHCA_IPV4_TTL);
	map_ipv4(address->dgid, MFHCA_AT(&ip, MFHCA_IPV4_DESTINATION));
	map_ipv4(source, MFHCA_AT(&ip, MFHCA_IPV4_SOURCE));
	return true;
}

/* The frame's source has to be in the port's GID table. */
static bool read_ethernet(struct reader *reader, const struct card_port *port,
			  struct card_address *address)
{
	struct card_gid source = { .version = CARD_ROCE_V2 };
	struct mfhca_frame frame;
	struct mfhca_udp udp;
	__u16 type;

	if (!take(reader, &frame, sizeof(frame)))
		return false;
	type = mfhca_from_be16(frame.type);
	if (type == MFHCA_FRAME_ROCE_V1)
		source.version = CARD_ROCE_V1;
	else if (type != MFHCA_FRAME_IPV4 && type != MFHCA_FRAME_IPV6)
		return false;
	if (type == MFHCA_FRAME_IPV4 ?
		    !read_ipv4(reader, address, source.bytes) :
		    !read_grh(reader, address, source.bytes))
		return false;
	if (source.version == CARD_ROCE_V2 &&
	    (!take(reader, &udp, sizeof(udp)) ||
	     MFHCA_GET(&udp, MFHCA_UDP_DESTINATION_PORT) != MFHCA_ROCE_V2_PORT))
		return false;

	for (; address->gid_index < port->gids_used; address->gid_index++)
		if (!memcmp(&port->gids[address->gid_index], &source,
			    sizeof(source)))
			return true;
	return false;
}

static bool read_route(struct card *card, struct reader *reader,
		       const struct card_port *port,
		       struct card_request *request)
{
	request->message.address = (struct card_address){};
	if (port->is_ethernet)
		return read_ethernet(reader, port, &request->message.address);
	return read_infiniband(card, reader, port, request);
}

static bool read_transport(struct reader *reader, struct card_message *message)
{
	struct mfhca_deth deth;
	struct mfhca_bth bth;

	if (!take(reader, &bth, sizeof(bth)) ||
	    !take(reader, &deth, sizeof(deth)))
		return false;
	message->pkey = MFHCA_GET(&bth, MFHCA_BTH_PKEY);
	message->source_qpn = MFHCA_GET(&deth, MFHCA_DETH_SOURCE_QPN);
	message->solicited = MFHCA_GET(&bth, MFHCA_BTH_SOLICITED);
	message->remote_qpn = MFHCA_GET(&bth, MFHCA_BTH_QPN);
	message->qkey = MFHCA_GET(&deth, MFHCA_DETH_QKEY);

	if (message->opcode == MFHCA_WQE_SEND)
		return MFHCA_GET(&bth, MFHCA_BTH_OPCODE) == MFHCA_BTH_DATAGRAM;
	return take(reader, &message->immediate, sizeof(message->immediate)) &&
	       MFHCA_GET(&bth, MFHCA_BTH_OPCODE) == MFHCA_BTH_DATAGRAM_IMM;
}

/*
 * Turns a request whose data is a whole packet into a datagram, whose data is
 * then in the request itself. Returns a syndrome.
 */
__u8 mlx_unwrap(struct card *card, const struct card_port *port,
		struct card_request *request)
{
	struct card_message *message = &request->message;
	struct reader reader = { (char *)request->packet,
				 (char *)request->packet };
	struct card_buffer packet;

	if (request->data.length > sizeof(request->packet) ||
	    request->data.length < MFHCA_ICRC_SIZE) {
		because(message, "a packet of %llu bytes cannot be a MAD",
			request->data.length);
		return MFHCA_SYN_LOCAL_LENGTH;
	}
	buffer_init(&packet, card);
	buffer_add_bytes(&packet, request->packet, request->data.length);
	if (buffer_copy(&packet, 0, &request->data)) {
		because_of_fault(message, CARD_SOURCE_FAULT, false);
		return MFHCA_SYN_LOCAL_PROTECTION;
	}

	reader.end += request->data.length - MFHCA_ICRC_SIZE;
	if (!read_route(card, &reader, port, request) ||
	    !read_transport(&reader, message))
		return MFHCA_SYN_LOCAL_QP_OP;
	message->transport = MFHCA_UD;
	buffer_init(&request->data, card);
	buffer_add_bytes(&request->data, reader.at, reader.end - reader.at);
	message->length = request->data.length;
	return MFHCA_SYN_NONE;
}

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The MLX transport of QP0 and QP1, for which the host builds the headers. */
#include <string.h>

#include "batch.h"
#include "card/diag/explain.h"
#include "mlx.h"

struct reader {
	const char *at;
	const char *end;
};

/* Returns the next @size bytes, or NULL if the packet ends before them. */
static const void *take(struct reader *reader, size_t size)
{
	const char *part = reader->at;

	if ((size_t)(reader->end - part) < size)
		return NULL;
	reader->at += size;
	return part;
}

static void read_grh(const struct mfhca_grh *grh, const struct card_port *port,
		     struct card_address *address)
{
	address->global = true;
	address->traffic_class = MFHCA_GET(grh, MFHCA_GRH_TRAFFIC_CLASS);
	address->flow_label = MFHCA_GET(grh, MFHCA_GRH_FLOW_LABEL);
	address->hop_limit = MFHCA_GET(grh, MFHCA_GRH_HOP_LIMIT);
	memcpy(address->dgid, MFHCA_AT(grh, MFHCA_GRH_DGID),
	       sizeof(address->dgid));
	for (unsigned int i = CARD_GIDS; i--;)
		if (port->guids[i] == MFHCA_GET64(grh, MFHCA_GRH_SOURCE_GUID))
			address->gid_index = i;
}

static bool read_route(struct reader *reader, const struct card_port *port,
		       struct card_request *request)
{
	struct card_message *message = &request->message;
	const struct mfhca_lrh *lrh = take(reader, sizeof(*lrh));
	struct card_address *address = &message->address;
	const struct mfhca_grh *grh;

	if (!lrh)
		return false;
	*address = (struct card_address){
		.dlid = MFHCA_GET(lrh, MFHCA_LRH_DLID),
		.sl = MFHCA_GET(lrh, MFHCA_LRH_SL),
	};
	message->on_vl15 = MFHCA_GET(lrh, MFHCA_LRH_VL) == MFHCA_MANAGEMENT_VL;
	if (request->keeps_source_lid)
		message->slid = MFHCA_GET(lrh, MFHCA_LRH_SLID);

	if (MFHCA_GET(lrh, MFHCA_LRH_NEXT_HEADER) != MFHCA_LRH_NEXT_IS_GRH)
		return MFHCA_GET(lrh, MFHCA_LRH_NEXT_HEADER) ==
		       MFHCA_LRH_NEXT_IS_BTH;
	grh = take(reader, sizeof(*grh));
	if (grh)
		read_grh(grh, port, address);
	return grh;
}

static bool read_transport(struct reader *reader, struct card_message *message)
{
	const struct mfhca_bth *bth = take(reader, sizeof(*bth));
	const struct mfhca_deth *deth = take(reader, sizeof(*deth));
	const __be32 *immediate;

	if (!bth || !deth)
		return false;
	message->pkey = MFHCA_GET(bth, MFHCA_BTH_PKEY);
	message->source_qpn = MFHCA_GET(deth, MFHCA_DETH_SOURCE_QPN);
	message->solicited = MFHCA_GET(bth, MFHCA_BTH_SOLICITED);
	message->remote_qpn = MFHCA_GET(bth, MFHCA_BTH_QPN);
	message->qkey = MFHCA_GET(deth, MFHCA_DETH_QKEY);

	if (message->opcode == MFHCA_WQE_SEND)
		return MFHCA_GET(bth, MFHCA_BTH_OPCODE) == MFHCA_BTH_DATAGRAM;
	immediate = take(reader, sizeof(*immediate));
	if (immediate)
		message->immediate = *immediate;
	return immediate &&
	       MFHCA_GET(bth, MFHCA_BTH_OPCODE) == MFHCA_BTH_DATAGRAM_IMM;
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
	if (!read_route(&reader, port, request) ||
	    !read_transport(&reader, message))
		return MFHCA_SYN_LOCAL_QP_OP;
	message->transport = MFHCA_UD;
	buffer_init(&request->data, card);
	buffer_add_bytes(&request->data, reader.at, reader.end - reader.at);
	message->length = request->data.length;
	return MFHCA_SYN_NONE;
}

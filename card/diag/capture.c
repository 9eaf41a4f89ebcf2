// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The in-memory switch carries whole messages, so for a capture they are cut
 * into the packets that adapters would have exchanged.
 */
#include <string.h>

#include "capture.h"
#include "card/engine/batch.h"
#include "card/roce/icrc.h"
#include "card/roce/packet.h"
#include "card/roce/roce.h"

static void put(struct card *card, const struct card_envelope *envelope,
		const struct roce_packet *packet)
{
	struct card_tapped_packet *slot = tap_begin(card);

	if (!slot)
		return;
	slot->envelope = *envelope;
	slot->envelope.time = tap_time();
	slot->size = packet_size(packet);
	packet_write(slot->bytes, packet);
	tap_end(card);
}

/* Memory that cannot be read ends the message here, as it does on a wire. */
static void put_data(struct card *card, const struct card_envelope *envelope,
		     struct roce_packet *packet,
		     const struct card_message *message,
		     const struct card_buffer *data)
{
	SCRATCH(char, spare, ROCE_LARGEST_PACKET);
	const __u8 last_opcode = packet->opcode;
	const __u32 mtu = message->packets > 1 ? 1U << message->log_mtu :
						 data->length;
	enum card_fault fault;

	for (__u32 i = 0; i < message->packets; i++) {
		packet->is_first = !i;
		packet->is_last = i == message->packets - 1;
		packet->opcode = packet->is_last ? last_opcode :
						   plain_opcode(last_opcode);
		packet->solicited = packet->is_last && message->solicited &&
				    takes_receive(last_opcode);
		packet->wants_ack = packet->is_last && !packet->is_response &&
				    is_reliable(message->transport);
		packet->psn = psn_add(message->psn, i);
		packet->length = min32(data->length - i * mtu, mtu);
		packet->payload = buffer_in_row(data, i * mtu, packet->length,
						spare, &fault);
		if (fault)
			return;
		put(card, envelope, packet);
	}
}

static struct card_envelope envelope_of(const struct card_message *message)
{
	struct card_envelope envelope = { .address = message->address,
					  .slid = message->slid,
					  .on_vl15 = message->on_vl15 };

	if (message->address.global)
		envelope.source_gid = message->source_gid;
	return envelope;
}

static struct roce_packet packet_of(const struct card_message *message)
{
	return (struct roce_packet){ .transport = message->transport,
				     .opcode = message->opcode,
				     .is_first = true,
				     .is_last = true,
				     .may_migrate = message->may_migrate,
				     .pkey = message->pkey,
				     .qpn = message->remote_qpn,
				     .psn = message->psn };
}

void capture_message(struct card *card, const struct card_message *message)
{
	const struct card_envelope envelope = envelope_of(message);
	struct roce_packet packet = packet_of(message);

	packet.qkey = message->qkey;
	packet.source_qpn = message->source_qpn;
	packet.srqn = message->remote_srq;
	packet.address = message->remote_address;
	packet.rkey = message->rkey;
	packet.total_length = message->length;
	packet.operand = message->operand;
	packet.compare = message->compare;
	packet.immediate = message->immediate;
	packet.wants_ack = true;
	if (expects_response(message->opcode))
		put(card, &envelope, &packet);
	else
		put_data(card, &envelope, &packet, message, message->payload);
}

static struct card_envelope way_back(const struct card_message *message)
{
	struct card_envelope envelope = envelope_of(message);

	envelope.slid = message->address.dlid;
	envelope.address.dlid = message->slid;
	memcpy(envelope.address.dgid, envelope.source_gid.bytes, CARD_GID_SIZE);
	memcpy(envelope.source_gid.bytes, message->address.dgid, CARD_GID_SIZE);
	return envelope;
}

void capture_answer(struct card *card, const struct card_request *request,
		    struct card_reply result)
{
	const struct card_message *message = &request->message;
	const struct card_envelope envelope = way_back(message);
	struct roce_packet packet = packet_of(message);
	SCRATCH(char, spare, 2 * CACHE_LINE);
	enum card_fault fault;
	const char *original;

	packet.opcode = ROCE_ACKNOWLEDGE;
	packet.is_response = true;
	packet.may_migrate = result.may_migrate;
	packet.qpn = message->source_qpn;
	packet.aeth_code = MFHCA_AETH_NO_CREDITS;
	packet.msn = (request->index + (result.answer == CARD_ACK)) &
		     MFHCA_NUMBER_MASK;
	if (result.answer == CARD_RNR_NAK ||
	    (result.answer == CARD_NAK &&
	     result.detail >= MFHCA_SYN_REMOTE_INVALID)) {
		packet_make_nak(&packet, result);
	} else if (result.answer != CARD_ACK) {
		return;
	} else if (message->opcode == MFHCA_WQE_READ) {
		packet.opcode = MFHCA_WQE_READ;
		put_data(card, &envelope, &packet, message, &request->data);
		return;
	} else if (is_extension(message->opcode)) {
		packet.opcode = MFHCA_WQE_READ;
	} else if (is_atomic(message->opcode)) {
		original = buffer_in_row(&request->data, 0, sizeof(__u64),
					 spare, &fault);
		if (!original)
			return;
		packet.opcode = MFHCA_WQE_FETCH_ADD;
		memcpy(&packet.operand, original, sizeof(__u64));
	} else {
		packet.psn = psn_add(psn_after(message), -1);
	}
	put(card, &envelope, &packet);
}

void capture_datagram(struct card *card, const struct card_datagram *datagram,
		      __u64 time)
{
	struct card_envelope envelope = {
		.time = time,
		.address = { .hop_limit = datagram->hop_limit,
			     .traffic_class = datagram->traffic_class,
			     .flow_label = datagram->flow_label },
		.source_gid.version = CARD_ROCE_V2,
		.is_sealed = true,
		.source_port = datagram->source_port,
	};

	memcpy(envelope.address.dgid, datagram->destination, CARD_GID_SIZE);
	memcpy(envelope.source_gid.bytes, datagram->source, CARD_GID_SIZE);
	for (__u32 at = 0; at < datagram->length; at += datagram->packet_size) {
		const __u32 size = datagram_packet_size(datagram, at);
		struct card_tapped_packet *slot;

		/* It can be no packet, and the card counts it as malformed. */
		if (size < sizeof(struct mfhca_bth) + MFHCA_ICRC_SIZE ||
		    size > ROCE_LARGEST_PACKET || (at | size) % sizeof(__be32))
			continue;
		slot = tap_begin(card);
		if (!slot)
			continue;
		slot->envelope = envelope;
		slot->envelope.ip_id =
			icrc_find_id(card->sw->wire, datagram, at);
		slot->size = size;
		memcpy(slot->bytes, datagram->bytes + at, size);
		tap_end(card);
	}
}

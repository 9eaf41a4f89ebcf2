// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Writes and parses the transport headers of a packet. */
#include <string.h>

#include "packet.h"
#include "roce.h"

/* In a BTH's opcode, the transport lies above the operation's bits. */
#define OPERATION_BITS 5
#define WORD	       sizeof(__be32)

enum trait {
	FIRST = 1 << 0,
	LAST = 1 << 1,
	ONLY = FIRST | LAST,
	RESPONSE = 1 << 2,
	IDENTITY = ONLY | RESPONSE, /* with the WQE's opcode */

	/* What follows the BTH, in this order. */
	DETH = 1 << 3,
	XRCETH = 1 << 4,
	FETH = 1 << 5,
	RETH = 1 << 6,
	OPERAND = 1 << 7, /* a payload of just 8 bytes, taken for a header */
	ATOMIC_ETH = 1 << 8,
	AETH = 1 << 9,
	ATOMIC_ACK_ETH = 1 << 10,
	IMMEDIATE = 1 << 11,
	PAYLOAD = 1 << 12,

	ON_UC = 1 << 13,
	ON_UD = 1 << 14,
	SENDS = PAYLOAD | ON_UC,
};

static const struct operation {
	__u8 opcode;
	__u16 traits;
} operations[1 << OPERATION_BITS] = {
	[0x00] = { MFHCA_WQE_SEND, FIRST | SENDS },
	[0x01] = { MFHCA_WQE_SEND, SENDS },
	[0x02] = { MFHCA_WQE_SEND, LAST | SENDS },
	[0x03] = { MFHCA_WQE_SEND_IMM, LAST | IMMEDIATE | SENDS },
	[0x04] = { MFHCA_WQE_SEND, ONLY | SENDS | ON_UD },
	[0x05] = { MFHCA_WQE_SEND_IMM, ONLY | IMMEDIATE | SENDS | ON_UD },
	[0x06] = { MFHCA_WQE_WRITE, FIRST | RETH | SENDS },
	[0x07] = { MFHCA_WQE_WRITE, SENDS },
	[0x08] = { MFHCA_WQE_WRITE, LAST | SENDS },
	[0x09] = { MFHCA_WQE_WRITE_IMM, LAST | IMMEDIATE | SENDS },
	[0x0a] = { MFHCA_WQE_WRITE, ONLY | RETH | SENDS },
	[0x0b] = { MFHCA_WQE_WRITE_IMM, ONLY | RETH | IMMEDIATE | SENDS },
	[0x0c] = { MFHCA_WQE_READ, ONLY | RETH },
	[0x0d] = { MFHCA_WQE_READ, RESPONSE | FIRST | AETH | PAYLOAD },
	[0x0e] = { MFHCA_WQE_READ, RESPONSE | PAYLOAD },
	[0x0f] = { MFHCA_WQE_READ, RESPONSE | LAST | AETH | PAYLOAD },
	[0x10] = { MFHCA_WQE_READ, RESPONSE | ONLY | AETH | PAYLOAD },
	[0x11] = { ROCE_ACKNOWLEDGE, RESPONSE | ONLY | AETH },
	/* It answers either atomic. */
	[0x12] = { MFHCA_WQE_FETCH_ADD,
		   RESPONSE | ONLY | AETH | ATOMIC_ACK_ETH },
	[0x13] = { MFHCA_WQE_COMPARE_SWAP, ONLY | ATOMIC_ETH },
	[0x14] = { MFHCA_WQE_FETCH_ADD, ONLY | ATOMIC_ETH },
	[0x16] = { MFHCA_WQE_SEND_INVALIDATE, LAST | IMMEDIATE | PAYLOAD },
	[0x17] = { MFHCA_WQE_SEND_INVALIDATE, ONLY | IMMEDIATE | PAYLOAD },
	[0x1c] = { MFHCA_WQE_FLUSH, ONLY | FETH | RETH },
	[0x1d] = { MFHCA_WQE_ATOMIC_WRITE, ONLY | RETH | OPERAND },
};

static const struct transport {
	__u8 transport;
	__u8 code;
	__u16 needs; /* of an operation */
	__u16 adds; /* to a request */
} transports[] = {
	{ MFHCA_RC, 0, 0, 0 },
	{ MFHCA_UC, 1, ON_UC, 0 },
	{ MFHCA_UD, 3, ON_UD, DETH },
	{ MFHCA_XRC, 5, 0, XRCETH },
};

static unsigned int traits_of(const struct transport *transport,
			      const struct operation *operation)
{
	return operation->traits |
	       (operation->traits & RESPONSE ? 0 : transport->adds);
}

/* The engine has checked the request, so both tables have an entry. */
static unsigned int classify(const struct roce_packet *packet, __u8 *bth_opcode)
{
	const unsigned int identity = (packet->is_first ? FIRST : 0) |
				      (packet->is_last ? LAST : 0) |
				      (packet->is_response ? RESPONSE : 0);
	const struct transport *transport = transports;
	const struct operation *operation = operations;

	while (transport->transport != packet->transport)
		transport++;
	while (operation->opcode != packet->opcode ||
	       (operation->traits & IDENTITY) != identity)
		operation++;
	*bth_opcode = transport->code << OPERATION_BITS |
		      (operation - operations);
	return traits_of(transport, operation);
}

/* Of a RETH, and what comes only with one. */
static __u32 remote_size(unsigned int traits)
{
	return (traits & FETH ? WORD : 0) + sizeof(struct mfhca_reth) +
	       (traits & OPERAND ? sizeof(__u64) : 0);
}

static __u32 headers_size(unsigned int traits)
{
	return sizeof(struct mfhca_bth) +
	       (traits & DETH ? sizeof(struct mfhca_deth) : 0) +
	       (traits & XRCETH ? sizeof(struct mfhca_xrceth) : 0) +
	       (traits & RETH ? remote_size(traits) : 0) +
	       (traits & ATOMIC_ETH ? sizeof(struct mfhca_atomic_eth) : 0) +
	       (traits & AETH ? sizeof(struct mfhca_aeth) : 0) +
	       (traits & ATOMIC_ACK_ETH ? sizeof(struct mfhca_atomic_ack_eth) :
					  0) +
	       (traits & IMMEDIATE ? WORD : 0);
}

void packet_make_nak(struct roce_packet *packet, struct card_reply result)
{
	packet->aeth_kind = MFHCA_AETH_NAK;
	if (result.answer == CARD_RNR_NAK) {
		packet->aeth_kind = MFHCA_AETH_RNR_NAK;
		packet->aeth_code = result.detail;
	} else if (result.detail == MFHCA_SYN_REMOTE_INVALID) {
		packet->aeth_code = MFHCA_NAK_INVALID_REQUEST;
	} else if (result.detail == MFHCA_SYN_REMOTE_ACCESS) {
		packet->aeth_code = MFHCA_NAK_ACCESS;
	} else {
		packet->aeth_code = MFHCA_NAK_OPERATION;
	}
}

__u32 packet_size(const struct roce_packet *packet)
{
	__u8 bth_opcode;

	return headers_size(classify(packet, &bth_opcode)) + packet->length +
	       -packet->length % WORD + MFHCA_ICRC_SIZE;
}

/* The header of that type at *@at, which moves past it. */
#define NEXT(type, at) ((type *)(*(at) += sizeof(type)) - 1)

static void write_remote(char **at, unsigned int traits,
			 const struct roce_packet *packet)
{
	struct mfhca_reth *reth;

	if (traits & FETH)
		*NEXT(__be32, at) = mfhca_to_be32(packet->feth);
	reth = NEXT(struct mfhca_reth, at);
	MFHCA_SET64(reth, MFHCA_RETH_ADDRESS, packet->address);
	MFHCA_SET(reth, MFHCA_RETH_RKEY, packet->rkey);
	MFHCA_SET(reth, MFHCA_RETH_LENGTH,
		  traits & FETH ? packet->flush_length : packet->total_length);
	if (traits & OPERAND)
		*at = mempcpy(*at, &packet->operand, sizeof(packet->operand));
}

static void write_request(char **at, unsigned int traits,
			  const struct roce_packet *packet)
{
	if (traits & DETH) {
		struct mfhca_deth *deth = NEXT(struct mfhca_deth, at);

		MFHCA_SET(deth, MFHCA_DETH_QKEY, packet->qkey);
		MFHCA_SET(deth, MFHCA_DETH_SOURCE_QPN, packet->source_qpn);
	}
	if (traits & XRCETH) {
		struct mfhca_xrceth *xrceth = NEXT(struct mfhca_xrceth, at);

		MFHCA_SET(xrceth, MFHCA_XRCETH_SRQN, packet->srqn);
	}
	if (traits & RETH)
		write_remote(at, traits, packet);
	if (traits & ATOMIC_ETH) {
		struct mfhca_atomic_eth *eth =
			NEXT(struct mfhca_atomic_eth, at);

		MFHCA_SET64(eth, MFHCA_ATOMIC_ETH_ADDRESS, packet->address);
		MFHCA_SET(eth, MFHCA_ATOMIC_ETH_RKEY, packet->rkey);
		MFHCA_SET64(eth, MFHCA_ATOMIC_ETH_OPERAND, packet->operand);
		MFHCA_SET64(eth, MFHCA_ATOMIC_ETH_COMPARE, packet->compare);
	}
	if (traits & IMMEDIATE)
		*NEXT(__be32, at) = packet->immediate;
}

static void write_response(char **at, unsigned int traits,
			   const struct roce_packet *packet)
{
	if (traits & AETH) {
		struct mfhca_aeth *aeth = NEXT(struct mfhca_aeth, at);

		MFHCA_SET(aeth, MFHCA_AETH_KIND, packet->aeth_kind);
		MFHCA_SET(aeth, MFHCA_AETH_CODE, packet->aeth_code);
		MFHCA_SET(aeth, MFHCA_AETH_MSN, packet->msn);
	}
	if (traits & ATOMIC_ACK_ETH) {
		struct mfhca_atomic_ack_eth *eth =
			NEXT(struct mfhca_atomic_ack_eth, at);

		MFHCA_SET64(eth, MFHCA_ATOMIC_ACK_ETH_ORIGINAL,
			    packet->operand);
	}
}

void packet_write(char *to, const struct roce_packet *packet)
{
	const __u32 pad = -packet->length % WORD;
	struct mfhca_bth *bth;
	__u8 bth_opcode;
	const unsigned int traits = classify(packet, &bth_opcode);

	memset(to, 0, headers_size(traits));
	bth = NEXT(struct mfhca_bth, &to);
	MFHCA_SET(bth, MFHCA_BTH_OPCODE, bth_opcode);
	MFHCA_SET(bth, MFHCA_BTH_SOLICITED, packet->solicited);
	MFHCA_SET(bth, MFHCA_BTH_MIGRATED, !packet->may_migrate);
	MFHCA_SET(bth, MFHCA_BTH_PAD, pad);
	MFHCA_SET(bth, MFHCA_BTH_PKEY, packet->pkey);
	MFHCA_SET(bth, MFHCA_BTH_QPN, packet->qpn);
	MFHCA_SET(bth, MFHCA_BTH_WANTS_ACK, packet->wants_ack);
	MFHCA_SET(bth, MFHCA_BTH_PSN, packet->psn);
	(packet->is_response ? write_response : write_request)(&to, traits,
							       packet);
	if (!packet->length)
		return;
	/* Its owner may be writing to it, and no word of it may be torn. */
	card_copy(to, packet->payload, packet->length);
	memset(to + packet->length, 0, pad);
}

static void parse_remote(char **at, unsigned int traits,
			 struct roce_packet *packet)
{
	const struct mfhca_reth *reth;

	if (traits & FETH)
		packet->feth = mfhca_from_be32(*NEXT(__be32, at));
	reth = NEXT(struct mfhca_reth, at);
	packet->address = MFHCA_GET64(reth, MFHCA_RETH_ADDRESS);
	packet->rkey = MFHCA_GET(reth, MFHCA_RETH_RKEY);
	if (traits & FETH)
		packet->flush_length = MFHCA_GET(reth, MFHCA_RETH_LENGTH);
	else
		packet->total_length = MFHCA_GET(reth, MFHCA_RETH_LENGTH);
	if (traits & OPERAND) {
		memcpy(&packet->operand, *at, sizeof(packet->operand));
		*at += sizeof(packet->operand);
	}
}

static void parse_request(char **at, unsigned int traits,
			  struct roce_packet *packet)
{
	if (traits & DETH) {
		const struct mfhca_deth *deth = NEXT(struct mfhca_deth, at);

		packet->qkey = MFHCA_GET(deth, MFHCA_DETH_QKEY);
		packet->source_qpn = MFHCA_GET(deth, MFHCA_DETH_SOURCE_QPN);
	}
	if (traits & XRCETH) {
		const struct mfhca_xrceth *eth = NEXT(struct mfhca_xrceth, at);

		packet->srqn = MFHCA_GET(eth, MFHCA_XRCETH_SRQN);
	}
	if (traits & RETH)
		parse_remote(at, traits, packet);
	if (traits & ATOMIC_ETH) {
		const struct mfhca_atomic_eth *eth =
			NEXT(struct mfhca_atomic_eth, at);

		packet->address = MFHCA_GET64(eth, MFHCA_ATOMIC_ETH_ADDRESS);
		packet->rkey = MFHCA_GET(eth, MFHCA_ATOMIC_ETH_RKEY);
		packet->total_length = sizeof(__u64);
		packet->operand = MFHCA_GET64(eth, MFHCA_ATOMIC_ETH_OPERAND);
		packet->compare = MFHCA_GET64(eth, MFHCA_ATOMIC_ETH_COMPARE);
	}
	if (traits & IMMEDIATE)
		packet->immediate = *NEXT(__be32, at);
}

static void parse_response(char **at, unsigned int traits,
			   struct roce_packet *packet)
{
	if (traits & AETH) {
		const struct mfhca_aeth *aeth = NEXT(struct mfhca_aeth, at);

		packet->aeth_kind = MFHCA_GET(aeth, MFHCA_AETH_KIND);
		packet->aeth_code = MFHCA_GET(aeth, MFHCA_AETH_CODE);
	}
	if (traits & ATOMIC_ACK_ETH) {
		const struct mfhca_atomic_ack_eth *eth =
			NEXT(struct mfhca_atomic_ack_eth, at);

		packet->operand =
			MFHCA_GET64(eth, MFHCA_ATOMIC_ACK_ETH_ORIGINAL);
	}
}

bool packet_parse(struct roce_packet *packet, char *bytes, __u32 size)
{
	const struct mfhca_bth *bth = NEXT(struct mfhca_bth, &bytes);
	const struct transport *transport = transports;
	const struct operation *operation;
	unsigned int traits;
	__u32 overhead;
	__u8 code;

	if (size < sizeof(*bth) || size > ROCE_LARGEST_PACKET || size % WORD ||
	    MFHCA_GET(bth, MFHCA_BTH_VERSION))
		return false;
	code = MFHCA_GET(bth, MFHCA_BTH_OPCODE);
	operation = &operations[code % ARRAY_SIZE(operations)];
	while (transport->code != code >> OPERATION_BITS)
		if (++transport == transports + ARRAY_SIZE(transports))
			return false;
	traits = traits_of(transport, operation);
	overhead = headers_size(traits) + MFHCA_GET(bth, MFHCA_BTH_PAD) +
		   MFHCA_ICRC_SIZE;
	if (!operation->traits || transport->needs & ~traits ||
	    size < overhead || (size > overhead && !(traits & PAYLOAD)))
		return false;

	*packet = (struct roce_packet){
		.transport = transport->transport,
		.opcode = operation->opcode,
		.is_response = traits & RESPONSE,
		.is_first = traits & FIRST,
		.is_last = traits & LAST,
		.solicited = MFHCA_GET(bth, MFHCA_BTH_SOLICITED),
		.may_migrate = !MFHCA_GET(bth, MFHCA_BTH_MIGRATED),
		.wants_ack = MFHCA_GET(bth, MFHCA_BTH_WANTS_ACK),
		.pkey = MFHCA_GET(bth, MFHCA_BTH_PKEY),
		.qpn = MFHCA_GET(bth, MFHCA_BTH_QPN),
		.psn = MFHCA_GET(bth, MFHCA_BTH_PSN),
		.count = 1,
		.length = size - overhead,
	};
	(packet->is_response ? parse_response : parse_request)(&bytes, traits,
							       packet);
	packet->payload = bytes;
	return true;
}

static bool is_middle(const struct roce_packet *packet)
{
	return !packet->is_first && !packet->is_last;
}

/* A run takes one check of its key and one copy, which may be a system call. */
bool packet_join(struct roce_packet *run, const struct roce_packet *next)
{
	if (!is_middle(run) || !is_middle(next) || next->qpn != run->qpn ||
	    next->psn != psn_add(run->psn, run->count) ||
	    next->opcode != run->opcode || next->transport != run->transport ||
	    next->pkey != run->pkey || next->srqn != run->srqn ||
	    next->length * run->count != run->length)
		return false;
	memmove(run->payload + run->length, next->payload, next->length);
	run->length += next->length;
	run->count++;
	run->wants_ack |= next->wants_ack;
	return true;
}

void packet_trim(struct roce_packet *run, __u32 count)
{
	const __u32 length = run->length / run->count * count;

	run->psn = psn_add(run->psn, count);
	run->count -= count;
	run->payload += length;
	run->length -= length;
}

void packet_to_message(struct card_message *message,
		       const struct roce_packet *packet,
		       const struct card_datagram *datagram)
{
	*message = (struct card_message){
		.opcode = packet->opcode,
		.transport = packet->transport,
		.solicited = packet->solicited,
		.may_migrate = packet->may_migrate,
		.pkey = packet->pkey,
		.source_qpn = packet->source_qpn,
		.remote_qpn = packet->qpn,
		.remote_srq = packet->srqn,
		.qkey = packet->qkey,
		.psn = packet->psn,
		.packets = packet->count,
		.immediate = packet->immediate,
		.length = packet->length,
		.operand = packet->operand,
		.compare = packet->compare,
		.address = { .global = true,
			     .hop_limit = datagram->hop_limit,
			     .traffic_class = datagram->traffic_class,
			     .flow_label = datagram->flow_label },
		.source_gid.version = CARD_ROCE_V2,
	};
	memcpy(message->address.dgid, datagram->destination, CARD_GID_SIZE);
	memcpy(message->source_gid.bytes, datagram->source, CARD_GID_SIZE);
}

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A packet's transport headers, decoded. */
#ifndef MFHCA_CARD_ROCE_PACKET_H
#define MFHCA_CARD_ROCE_PACKET_H

#include "card/engine/message.h"

/* In place of a WQE's opcode: the packet only acknowledges. */
#define ROCE_ACKNOWLEDGE 0xff

struct roce_packet {
	__u8 transport;
	/* Before a message's last packet, a SEND or a WRITE is a plain one. */
	__u8 opcode;
	bool is_response;
	bool is_first;
	bool is_last;
	bool solicited;
	bool may_migrate;
	bool wants_ack;
	__u16 pkey;
	__u32 qpn;
	__u32 psn;

	/* The rest are there as the opcode and the transport ask. */
	__u32 qkey;
	__u32 source_qpn;
	__u32 srqn;
	__u64 address;
	__u32 rkey;
	__u32 total_length;
	/* As in a message. A response's operand is what the atomic found. */
	union {
		__u64 operand;
		__u64 flush_length;
	};
	union {
		__u64 compare;
		__u64 feth;
	};
	__be32 immediate; /* or the key to invalidate */
	__u8 aeth_kind;
	__u8 aeth_code;
	__u32 msn;

	/* After parsing, a run of middle packets may be joined into one. */
	__u32 count;
	__u32 length;
	char *payload;
};

/* What a message's packets have, before its last. */
static inline __u8 plain_opcode(__u8 opcode)
{
	if (is_send(opcode))
		return MFHCA_WQE_SEND;
	return opcode == MFHCA_WQE_WRITE_IMM ? MFHCA_WQE_WRITE : opcode;
}

/* Makes an acknowledgement say @result, a CARD_NAK or a CARD_RNR_NAK. */
void packet_make_nak(struct roce_packet *packet, struct card_reply result);

/* With its ICRC. */
__u32 packet_size(const struct roce_packet *packet);
/* Writes all but the ICRC. */
void packet_write(char *to, const struct roce_packet *packet);
/* Returns false unless the @size bytes, with their ICRC, are a packet. */
bool packet_parse(struct roce_packet *packet, char *bytes, __u32 size);
/* Appends @next to @run, over its headers, if it continues that. */
bool packet_join(struct roce_packet *run, const struct roce_packet *next);
/* Takes the first @count packets off a run. */
void packet_trim(struct roce_packet *run, __u32 count);

/* Gives the packet's message the headers that the engine's steps read. */
void packet_to_message(struct card_message *message,
		       const struct roce_packet *packet,
		       const struct card_datagram *datagram);

#endif

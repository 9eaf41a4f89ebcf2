/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A request on its way, and its answer. */
#ifndef MFHCA_CARD_ENGINE_MESSAGE_H
#define MFHCA_CARD_ENGINE_MESSAGE_H

#include "buffer.h"

/*
 * A request as it travels: its headers, and its payload. It names its sender by
 * address alone. What it points to is lent by the link that carries it.
 */
struct card_message {
	__u8 opcode; /* a WQE's */
	__u8 transport;
	__u8 log_mtu;
	bool solicited;
	bool on_vl15;
	bool is_repeat; /* a READ from the wire that was answered before */
	bool may_migrate; /* the sender is not in the migrated state */
	/* The syndrome with which a fault rule has it refused. */
	__u8 injected_error;
	__u16 slid;
	__u16 pkey;
	__u32 source_qpn;
	__u32 remote_qpn;
	__u32 remote_srq;
	__u32 qkey;
	__u32 psn;
	__u32 packets;
	__be32 immediate;
	__u32 rkey; /* or the key to invalidate, bind or register */
	__u64 remote_address;
	__u64 length; /* of its data, or of the response that it asks for */
	union {
		__u64 operand; /* an ATOMIC WRITE's is its bytes as they lie */
		__u64 flush_length;
	};
	union {
		__u64 compare;
		__u64 feth;
	};
	struct card_address address;
	struct card_gid source_gid; /* if the address is global */
	const struct card_buffer *payload;
	/* CARD_REASON_SIZE bytes for the reason of a failure, or NULL. */
	char *reason;
};

enum card_answer {
	CARD_ACK,
	CARD_NAK, /* the detail is the requester's syndrome */
	CARD_RNR_NAK, /* the detail is the RNR timer */
	CARD_DROPPED,
	CARD_DUPLICATE, /* it has been executed before */
	/* With the rest, it has not travelled. */
	CARD_HELD, /* not sent; a timer or the host will resume it */
	CARD_BUSY, /* a lock was not to be had: nothing has happened yet */
};

struct card_reply {
	__u8 answer;
	__u8 detail;
	bool may_migrate; /* the responder is not in the migrated state */
} __attribute__((aligned(4))); /* which keeps it in one register */

static inline struct card_reply reply(enum card_answer answer, __u8 detail)
{
	return (struct card_reply){ .answer = answer, .detail = detail };
}

static inline bool is_atomic(__u8 opcode)
{
	return opcode == MFHCA_WQE_COMPARE_SWAP ||
	       opcode == MFHCA_WQE_FETCH_ADD;
}

static inline bool is_extension(__u8 opcode)
{
	return opcode == MFHCA_WQE_ATOMIC_WRITE || opcode == MFHCA_WQE_FLUSH;
}

/* READ, the atomics and the extensions, for which no ACK will do. */
static inline bool expects_response(__u8 opcode)
{
	return opcode >= MFHCA_WQE_READ && opcode <= MFHCA_WQE_FLUSH;
}

static inline bool is_send(__u8 opcode)
{
	return opcode == MFHCA_WQE_SEND || opcode == MFHCA_WQE_SEND_IMM ||
	       opcode == MFHCA_WQE_SEND_INVALIDATE;
}

/* These change a key on the requester's own card, and send nothing. */
static inline bool is_local(__u8 opcode)
{
	return opcode >= MFHCA_WQE_BIND;
}

static inline bool takes_receive(__u8 opcode)
{
	return is_send(opcode) || opcode == MFHCA_WQE_WRITE_IMM;
}

static inline bool is_multicast(const struct card_message *message)
{
	return message->transport == MFHCA_UD &&
	       message->remote_qpn == MFHCA_MULTICAST_QPN;
}

static inline bool is_reliable(__u8 transport)
{
	return transport == MFHCA_RC || transport == MFHCA_XRC;
}

/* An empty message still takes a packet. */
static inline __u32 packets_for(const struct card_qp *qp, __u32 length)
{
	return length ? ((length - 1) >> qp->config.log_mtu) + 1 : 1;
}

static __always_inline __u32 psn_after(const struct card_message *message)
{
	return (message->psn + message->packets) & MFHCA_NUMBER_MASK;
}

/* In its receive, a datagram's data comes after room for a GRH. */
static inline __u32 payload_offset(const struct card_message *message)
{
	return message->transport == MFHCA_UD ? MFHCA_GRH_SIZE : 0;
}

/* @way is the request's, from where @traffic is; a READ's data goes back. */
static __always_inline void count_traffic(struct card_traffic *traffic,
					  unsigned int way,
					  const struct card_message *message)
{
	if (message->opcode == MFHCA_WQE_READ) {
		traffic->packets[way]++;
		way = !way;
	}
	traffic->bytes[way] += message->length;
	traffic->packets[way] += message->packets;
}

/* The remote right that an operation needs; none for a SEND. A FLUSH's depend
 * on its FETH. */
static inline unsigned int access_needed(__u8 opcode)
{
	if (is_send(opcode))
		return 0;
	if (opcode < MFHCA_WQE_READ)
		return MFHCA_ACCESS_REMOTE_WRITE;
	if (opcode == MFHCA_WQE_READ)
		return MFHCA_ACCESS_REMOTE_READ;
	if (is_atomic(opcode))
		return MFHCA_ACCESS_ATOMIC;
	return opcode == MFHCA_WQE_ATOMIC_WRITE ? MFHCA_ACCESS_REMOTE_WRITE : 0;
}

#endif

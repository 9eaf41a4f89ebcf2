/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The headers of a packet on the wire. */
#ifndef MFHCA_HW_PACKET_H
#define MFHCA_HW_PACKET_H

#include <mfhca/hw/field.h>

#define MFHCA_FIRST_MULTICAST_LID 0xc000
#define MFHCA_PERMISSIVE_LID	  0xffff
#define MFHCA_MULTICAST_QPN	  0xffffff
#define MFHCA_QP0		  0
#define MFHCA_QP1		  1
#define MFHCA_QP1_QKEY		  0x80010000
#define MFHCA_ICRC_SIZE		  4

MFHCA_LAYOUT(mfhca_lrh, 8);
#define MFHCA_LRH_VL	      (mfhca_lrh, 0x0, 31, 28)
#define MFHCA_LRH_SL	      (mfhca_lrh, 0x0, 23, 20)
#define MFHCA_LRH_NEXT_HEADER (mfhca_lrh, 0x0, 17, 16)
#define MFHCA_LRH_DLID	      (mfhca_lrh, 0x0, 15, 0)
#define MFHCA_LRH_WORDS	      (mfhca_lrh, 0x4, 26, 16)
#define MFHCA_LRH_SLID	      (mfhca_lrh, 0x4, 15, 0)

#define MFHCA_MANAGEMENT_VL   15
#define MFHCA_LRH_NEXT_IS_BTH 2
#define MFHCA_LRH_NEXT_IS_GRH 3

MFHCA_LAYOUT(mfhca_grh, 40);
#define MFHCA_GRH_VERSION	 (mfhca_grh, 0x00, 31, 28)
#define MFHCA_GRH_TRAFFIC_CLASS	 (mfhca_grh, 0x00, 27, 20)
#define MFHCA_GRH_FLOW_LABEL	 (mfhca_grh, 0x00, 19, 0)
#define MFHCA_GRH_PAYLOAD_LENGTH (mfhca_grh, 0x04, 31, 16)
#define MFHCA_GRH_NEXT_HEADER	 (mfhca_grh, 0x04, 15, 8)
#define MFHCA_GRH_HOP_LIMIT	 (mfhca_grh, 0x04, 7, 0)
#define MFHCA_GRH_SOURCE_PREFIX	 (mfhca_grh, 0x08)
#define MFHCA_GRH_SOURCE_GUID	 (mfhca_grh, 0x10)
#define MFHCA_GRH_DGID		 (mfhca_grh, 0x18)

#define MFHCA_GRH_IP_VERSION  6
#define MFHCA_GRH_NEXT_IS_BTH 0x1b

/*
 * On Ethernet, a frame's header takes the place of the LRH. RoCE v1 goes on
 * with a GRH. RoCE v2 has an IP header, which for IPv6 is laid out as a GRH,
 * and then UDP's.
 */
struct mfhca_frame {
	__u8 destination[6], source[6];
	__be16 type;
};

#define MFHCA_FRAME_IPV4    0x0800
#define MFHCA_FRAME_IPV6    0x86dd
#define MFHCA_FRAME_ROCE_V1 0x8915

MFHCA_LAYOUT(mfhca_ipv4, 20);
#define MFHCA_IPV4_VERSION	 (mfhca_ipv4, 0x00, 31, 28)
#define MFHCA_IPV4_HEADER_WORDS	 (mfhca_ipv4, 0x00, 27, 24)
#define MFHCA_IPV4_TOS		 (mfhca_ipv4, 0x00, 23, 16)
#define MFHCA_IPV4_LENGTH	 (mfhca_ipv4, 0x00, 15, 0)
#define MFHCA_IPV4_FRAGMENT	 (mfhca_ipv4, 0x04)
#define MFHCA_IPV4_ID		 (mfhca_ipv4, 0x04, 31, 16)
#define MFHCA_IPV4_DONT_FRAGMENT (mfhca_ipv4, 0x04, 14, 14)
#define MFHCA_IPV4_TTL		 (mfhca_ipv4, 0x08, 31, 24)
#define MFHCA_IPV4_PROTOCOL	 (mfhca_ipv4, 0x08, 23, 16)
#define MFHCA_IPV4_CHECKSUM	 (mfhca_ipv4, 0x08, 15, 0)
#define MFHCA_IPV4_SOURCE	 (mfhca_ipv4, 0x0c)
#define MFHCA_IPV4_DESTINATION	 (mfhca_ipv4, 0x10)

/* The GID of an IPv4 address is ::ffff:a.b.c.d. */
#define MFHCA_IPV4_IN_GID    12
#define MFHCA_IP_NEXT_IS_UDP 17

MFHCA_LAYOUT(mfhca_udp, 8);
#define MFHCA_UDP_SOURCE_PORT	   (mfhca_udp, 0x0, 31, 16)
#define MFHCA_UDP_DESTINATION_PORT (mfhca_udp, 0x0, 15, 0)
#define MFHCA_UDP_LENGTH	   (mfhca_udp, 0x4, 31, 16)

#define MFHCA_ROCE_V2_PORT 4791

MFHCA_LAYOUT(mfhca_bth, 12);
#define MFHCA_BTH_OPCODE     (mfhca_bth, 0x0, 31, 24)
#define MFHCA_BTH_SOLICITED  (mfhca_bth, 0x0, 23, 23)
#define MFHCA_BTH_MIGRATED   (mfhca_bth, 0x0, 22, 22)
#define MFHCA_BTH_PAD	     (mfhca_bth, 0x0, 21, 20)
#define MFHCA_BTH_VERSION    (mfhca_bth, 0x0, 19, 16)
#define MFHCA_BTH_PKEY	     (mfhca_bth, 0x0, 15, 0)
#define MFHCA_BTH_CONGESTION (mfhca_bth, 0x4, 31, 24)
#define MFHCA_BTH_QPN	     (mfhca_bth, 0x4, 23, 0)
#define MFHCA_BTH_WANTS_ACK  (mfhca_bth, 0x8, 31, 31)
#define MFHCA_BTH_PSN	     (mfhca_bth, 0x8, 23, 0)

#define MFHCA_BTH_DATAGRAM     0x64
#define MFHCA_BTH_DATAGRAM_IMM 0x65
#define MFHCA_BTH_CNP	       0x81 /* RoCE v2's notice of congestion */

MFHCA_LAYOUT(mfhca_deth, 8);
#define MFHCA_DETH_QKEY	      (mfhca_deth, 0x0, 31, 0)
#define MFHCA_DETH_SOURCE_QPN (mfhca_deth, 0x4, 23, 0)

MFHCA_LAYOUT(mfhca_xrceth, 4);
#define MFHCA_XRCETH_SRQN (mfhca_xrceth, 0x0, 23, 0)

/* A FLUSH has this word before its RETH. */
#define MFHCA_FETH_LEVEL MFHCA_BITS(5, 4)
#define MFHCA_FETH_TYPES MFHCA_BITS(3, 0)

enum mfhca_flush_level {
	MFHCA_FLUSH_RANGE,
	MFHCA_FLUSH_MR, /* all of it, whatever the address and the length */
};

enum mfhca_flush_type {
	MFHCA_FLUSH_GLOBAL = 1 << 0,
	MFHCA_FLUSH_PERSISTENT = 1 << 1,
};

MFHCA_LAYOUT(mfhca_reth, 16);
#define MFHCA_RETH_ADDRESS (mfhca_reth, 0x0)
#define MFHCA_RETH_RKEY	   (mfhca_reth, 0x8, 31, 0)
#define MFHCA_RETH_LENGTH  (mfhca_reth, 0xc, 31, 0)

MFHCA_LAYOUT(mfhca_atomic_eth, 28);
#define MFHCA_ATOMIC_ETH_ADDRESS (mfhca_atomic_eth, 0x00)
#define MFHCA_ATOMIC_ETH_RKEY	 (mfhca_atomic_eth, 0x08, 31, 0)
#define MFHCA_ATOMIC_ETH_OPERAND (mfhca_atomic_eth, 0x0c)
#define MFHCA_ATOMIC_ETH_COMPARE (mfhca_atomic_eth, 0x14)

MFHCA_LAYOUT(mfhca_aeth, 4);
#define MFHCA_AETH_KIND (mfhca_aeth, 0x0, 31, 29)
#define MFHCA_AETH_CODE (mfhca_aeth, 0x0, 28, 24)
#define MFHCA_AETH_MSN	(mfhca_aeth, 0x0, 23, 0)

enum mfhca_aeth_kind {
	MFHCA_AETH_ACK = 0, /* the code counts credits */
	MFHCA_AETH_RNR_NAK = 1, /* the code is the RNR timer */
	MFHCA_AETH_NAK = 3,
};

#define MFHCA_AETH_NO_CREDITS 0x1f /* the responder does not count them */

enum mfhca_nak_code {
	MFHCA_NAK_SEQUENCE,
	MFHCA_NAK_INVALID_REQUEST,
	MFHCA_NAK_ACCESS,
	MFHCA_NAK_OPERATION,
};

MFHCA_LAYOUT(mfhca_atomic_ack_eth, 8);
#define MFHCA_ATOMIC_ACK_ETH_ORIGINAL (mfhca_atomic_ack_eth, 0x0)

#endif

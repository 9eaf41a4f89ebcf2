/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Queues of ConnectX: WQE segments, CQEs, doorbells and their records. */
#ifndef MFHCA_HW_CX_QUEUE_H
#define MFHCA_HW_CX_QUEUE_H

#include <mfhca/hw/wqe.h>

/* Starts every send WQE, and describes that same WQE. */
struct cx_control_seg {
	__be32 command; /* CX_WQE_OWNER, CX_WQE_COUNTER, CX_WQE_OPCODE */
	__be32 size; /* CX_WQE_QPN, CX_WQE_FENCE, CX_WQE_UNITS */
	__be32 flags;
	__be32 immediate; /* or the key that a send invalidates */
};
MFHCA_ASSERT_SIZE(cx_control_seg, 16);

/* The device runs a WQE if this is the lap's parity, which starts at zero. */
#define CX_WQE_OWNER   (1U << 31)
#define CX_WQE_COUNTER MFHCA_BITS(23, 8) /* for BlueFlame only */
#define CX_WQE_OPCODE  MFHCA_BITS(4, 0)

#define CX_WQE_QPN   MFHCA_BITS(31, 8) /* for BlueFlame only */
#define CX_WQE_FENCE MFHCA_WQE_FENCE
#define CX_WQE_UNITS MFHCA_BITS(5, 0)

#define CX_WQE_XRC_SRQN	    MFHCA_BITS(31, 8)
#define CX_WQE_STRONG_ORDER (1U << 7) /* wait for all earlier requests */
#define CX_WQE_SIGNALED	    (3U << 2)
#define CX_WQE_SOLICITED    (1U << 1)

/*
 * The device reads this far ahead, a block at a time, and reads a block again
 * if it starts with the stamp. So the host stamps each later block of a free
 * WQE, and writes a block's first word last. No inline segment crosses blocks.
 */
#define CX_PREFETCH_BYTES 2048
#define CX_WQE_BLOCK	  64
#define CX_WQE_STAMP	  0xffffffffU

#define CX_MIN_SQ_SHIFT	 6
#define CX_MIN_RQ_SHIFT	 4 /* a receive WQE is a scatter list alone */
#define CX_MIN_SRQ_SHIFT 5

/* The firmware reports a larger size, which holds for all but a READ. */
#define CX_MAX_READ_WQE_SIZE 512

/* For the longest packet headers of an MLX send, as inline segments. */
#define CX_MLX_HEADER_ROOM 96

/*
 * An address vector is InfiniHost's, but its GID index is the port's own, and
 * this replaces the rate and the message size.
 */
#define CX_AV_RATE (mfhca_av, 0x08, 15, 8)

/* It and MFHCA_PATH_RATE are zero, or the specification's code plus this. */
#define CX_RATE_OFFSET 5

/* What a bind or a fast registration allows: an enum mfhca_access. */
#define CX_SEG_ACCESS MFHCA_BITS(31, 27)

struct cx_bind_seg {
	__be32 access; /* CX_SEG_ACCESS, the remote bits only */
	__be32 flags;
	__be32 mw_key; /* the new one */
	__be32 mr_key;
	__be64 address;
	__be64 length;
};
MFHCA_ASSERT_SIZE(cx_bind_seg, 32);

#define CX_BIND_TYPE_2	   (1U << 31)
#define CX_BIND_ZERO_BASED (1U << 30)

struct cx_register_seg {
	__be32 access; /* CX_SEG_ACCESS */
	__be32 key; /* the new one */
	__be64 page_list; /* the bus address of MTT entries */
	__be64 address;
	__be64 length;
	__be32 reserved0;
	__be32 page_shift;
	__be32 reserved1[2];
};
MFHCA_ASSERT_SIZE(cx_register_seg, 48);

struct cx_invalidate_seg {
	__be32 reserved0[2];
	__be32 key;
	__be32 reserved1[5];
};
MFHCA_ASSERT_SIZE(cx_invalidate_seg, 32);

/* Starts every WQE of an SRQ. */
struct cx_srq_header {
	__be16 reserved0;
	__be16 next; /* an index */
	__be32 reserved1[3];
};
MFHCA_ASSERT_SIZE(cx_srq_header, 16);

/* In a ring of 64-byte entries, this is the second half of each. */
struct cx_cqe {
	__be32 qpn; /* the low 24 bits */
	/* Or the key that was invalidated, or else CX_CQE_PKEY_INDEX. */
	__be32 immediate;
	__be32 source; /* CX_CQE_GRH, CX_CQE_PATH_BITS, CX_CQE_SOURCE_QPN */
	union {
		struct {
			__be16 sl; /* CX_CQE_SL */
			__be16 source_lid;
		};
		__be32 time_high; /* bits 47:16, in a CQ with timestamps */
	};
	__be32 reserved0;
	__be32 length;
	__be16 wqe; /* a work queue's counter, or an index into an SRQ */
	__u8 vendor_syndrome;
	__u8 syndrome;
	__u8 reserved1;
	__u8 time_low[2]; /* bits 15:8, then 7:0 */
	__u8 kind; /* CX_CQE_OWNER, CX_CQE_SEND, CX_CQE_OPCODE */
};
MFHCA_ASSERT_SIZE(cx_cqe, 32);

#define CX_CQE_PKEY_INDEX MFHCA_BITS(6, 0)
#define CX_CQE_GRH	  (1U << 31)
#define CX_CQE_PATH_BITS  MFHCA_BITS(30, 24)
#define CX_CQE_SOURCE_QPN MFHCA_BITS(23, 0)
#define CX_CQE_SL	  MFHCA_BITS(15, 12)

/* An entry is the host's if this is the lap's parity, which starts at zero. */
#define CX_CQE_OWNER  0x80
#define CX_CQE_SEND   0x40
#define CX_CQE_OPCODE MFHCA_BITS(4, 0)

/*
 * Set in the number of every XRC target QP, and of no other. The CQE of its
 * receive, good or bad, has the SRQ's number in place of the source QP's.
 */
#define CX_QPN_XRC (1U << 23)

/* A send's CQE repeats the WQE's opcode. */
enum cx_cqe_opcode {
	CX_CQE_RECEIVED_WRITE_IMM = 0x00,
	CX_CQE_RECEIVED_SEND = 0x01,
	CX_CQE_RECEIVED_SEND_IMM = 0x02,
	CX_CQE_RECEIVED_SEND_INVALIDATE = 0x03,
	CX_CQE_RESIZE = 0x16, /* ends the old ring, and takes an index */
	CX_CQE_ERROR = 0x1e,
};

/*
 * One big-endian word. In its place the host may copy the WQE, in whole blocks,
 * to alternating halves of a BlueFlame register.
 */
#define CX_UAR_SEND    0x14
#define CX_SEND_DB_QPN MFHCA_BITS(31, 8)

/* Two words in one store: these, and the consumer index. */
#define CX_UAR_CQ	  0x20
#define CX_CQ_DB_SEQUENCE MFHCA_BITS(29, 28)
#define CX_CQ_DB_COMMAND  MFHCA_BITS(26, 24)
#define CX_CQ_DB_CQN	  MFHCA_BITS(23, 0)

enum cx_arm_command {
	CX_ARM_SOLICITED = 1,
	CX_ARM_ANY = 2,
};

/* A receive queue's record is one word, which counts WQEs in 16 bits. */
struct cx_cq_record {
	__be32 consumer; /* CX_CQ_INDEX */
	__be32 arm; /* CX_CQ_DB_SEQUENCE, CX_CQ_DB_COMMAND, CX_CQ_INDEX */
} __attribute__((aligned(8)));
MFHCA_ASSERT_SIZE(cx_cq_record, 8);

#define CX_CQ_INDEX MFHCA_BITS(23, 0)

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Queues of the InfiniHost family: WQE headers, CQEs and doorbells. Names
 * that start with IH hold for Tavor and Arbel, the others for one chip.
 */
#ifndef MFHCA_HW_IH_QUEUE_H
#define MFHCA_HW_IH_QUEUE_H

#include <mfhca/hw/wqe.h>

/* An address vector's GID index counts on from port 1 into port 2. */
#define IH_GIDS_PER_PORT 32

/*
 * Starts every WQE. The first two words describe the WQE that comes next,
 * the other two this one.
 */
struct ih_wqe_header {
	__be32 next; /* IH_NEXT_OFFSET, IH_NEXT_OPCODE */
	__be32 next_size; /* IH_NEXT_DOORBELL, IH_NEXT_FENCE, IH_NEXT_UNITS */
	__be32 flags; /* IH_WQE_* */
	__be32 immediate; /* the host's to use in a receive */
};
MFHCA_ASSERT_SIZE(ih_wqe_header, 16);

#define IH_NEXT_OFFSET	 MFHCA_BITS(31, 6) /* bytes into the buffer, in place */
#define IH_NEXT_OPCODE	 MFHCA_BITS(4, 0)
#define IH_NEXT_RECEIVE	 1 /* the opcode in an SRQ's links, and a Tavor RQ's */
#define IH_NEXT_DOORBELL (1U << 7)
#define IH_NEXT_FENCE	 MFHCA_WQE_FENCE
#define IH_NEXT_UNITS	 MFHCA_BITS(5, 0)

#define IH_WQE_SIGNALED	   (1U << 3)
#define IH_WQE_SOLICITED   (1U << 1)
#define IH_WQE_SEND_ALWAYS (1U << 0) /* set in every send */

#define IH_MIN_WQE_SHIFT 6

/* Tavor reads a datagram's address vector from a region. */
struct tavor_datagram_seg {
	__be32 reserved0;
	__be32 av_key;
	__be64 av_address;
	__be32 reserved1[4];
	__be32 qpn;
	__be32 qkey;
	__be32 reserved2[2];
};
MFHCA_ASSERT_SIZE(tavor_datagram_seg, 48);

struct ih_cqe {
	__be32 qpn;
	__be32 reserved0;
	__be32 source_qpn; /* the low 24 bits */
	__be16 path; /* IH_CQE_SL, IH_CQE_GRH, IH_CQE_PATH_BITS */
	__be16 source_lid;
	union {
		__be32 immediate; /* without one: IH_CQE_PKEY_INDEX */
		struct {
			__u8 syndrome;
			__u8 vendor_syndrome;
			/* Tavor: the doorbell links that the error passes. */
			__be16 doorbell_count;
		};
	};
	__be32 length;
	__be32 wqe_offset; /* bytes into the QP's or SRQ's buffer */
	__u8 opcode;
	__u8 direction; /* IH_CQE_SEND, unless the opcode is an error */
	__u8 reserved1;
	__u8 owner;
};
MFHCA_ASSERT_SIZE(ih_cqe, 32);

#define IH_CQE_SL	   MFHCA_BITS(15, 12)
#define IH_CQE_GRH	   (1U << 7)
#define IH_CQE_PATH_BITS   MFHCA_BITS(6, 0)
#define IH_CQE_PKEY_INDEX  MFHCA_BITS(31, 16)
#define IH_CQE_SEND	   0x80
#define IH_CQE_DEVICE_OWNS 0x80

/*
 * A send's CQE repeats the WQE's opcode. A receive's has that of the last
 * packet on the wire: one of these below, with the transport above it.
 */
#define IH_CQE_OPERATION MFHCA_BITS(4, 0)
#define IH_CQE_TRANSPORT MFHCA_BITS(7, 5)
enum ih_cqe_opcode {
	IH_CQE_SEND_LAST = 0x02,
	IH_CQE_SEND_LAST_IMM = 0x03,
	IH_CQE_SEND_ONLY = 0x04,
	IH_CQE_SEND_ONLY_IMM = 0x05,
	IH_CQE_WRITE_LAST_IMM = 0x09,
	IH_CQE_WRITE_ONLY_IMM = 0x0b,
	IH_CQE_RECEIVE_ERROR = 0xfe,
	IH_CQE_SEND_ERROR = 0xff,
};

/* Doorbells are two big-endian words, written to a UAR page in one store. */
#define IH_UAR_SEND	  0x10
#define TAVOR_UAR_RECEIVE 0x18
#define IH_UAR_CQ	  0x20

/* First word. */
#define TAVOR_SEND_DB_OFFSET MFHCA_BITS(31, 6) /* the first WQE's, in place */
#define TAVOR_SEND_DB_FENCE  (1U << 5)
#define TAVOR_SEND_DB_OPCODE MFHCA_BITS(4, 0)
/* Second word. */
#define TAVOR_SEND_DB_QPN   MFHCA_BITS(31, 8)
#define TAVOR_SEND_DB_UNITS MFHCA_BITS(5, 0)

/* First word. */
#define TAVOR_RECEIVE_DB_OFFSET MFHCA_BITS(31, 6) /* likewise */
#define TAVOR_RECEIVE_DB_UNITS	MFHCA_BITS(5, 0) /* zero for an SRQ */
/* Second word. */
#define TAVOR_RECEIVE_DB_NUMBER MFHCA_BITS(31, 8)
#define TAVOR_RECEIVE_DB_COUNT	MFHCA_BITS(7, 0) /* zero means the most */
#define TAVOR_RECEIVE_DB_MOST	256

/* First word. */
#define TAVOR_CQ_DB_COMMAND MFHCA_BITS(27, 24)
#define TAVOR_CQ_DB_CQN	    MFHCA_BITS(23, 0)

enum tavor_cq_command {
	TAVOR_CQ_CONSUME = 1, /* second word: how many, minus one */
	TAVOR_CQ_ARM_ANY = 2, /* second word of these two: all ones */
	TAVOR_CQ_ARM_SOLICITED = 3,
};

/* First word. */
#define ARBEL_SEND_DB_COUNT   MFHCA_BITS(31, 24)
#define ARBEL_SEND_DB_COUNTER MFHCA_BITS(23, 8) /* of the first WQE */
#define ARBEL_SEND_DB_FENCE   (1U << 5)
#define ARBEL_SEND_DB_OPCODE  MFHCA_BITS(4, 0)
/* Second word. */
#define ARBEL_SEND_DB_QPN   MFHCA_BITS(31, 8)
#define ARBEL_SEND_DB_UNITS MFHCA_BITS(5, 0)

/* First word; the second is the consumer index. */
#define ARBEL_CQ_DB_SEQUENCE MFHCA_BITS(29, 28)
#define ARBEL_CQ_DB_COMMAND  MFHCA_BITS(27, 24)
#define ARBEL_CQ_DB_CQN	     MFHCA_BITS(23, 0)

enum arbel_arm_command {
	ARBEL_ARM_SOLICITED = 1,
	ARBEL_ARM_ANY = 2,
};

/*
 * A doorbell record, in the context of a UAR. Work queues count WQEs in 16
 * bits, and CQs count CQEs in 32.
 */
struct arbel_record {
	__be32 counter;
	__be32 tag;
} __attribute__((aligned(8)));
MFHCA_ASSERT_SIZE(arbel_record, 8);

#define ARBEL_RECORD_NUMBER	  MFHCA_BITS(31, 8)
#define ARBEL_RECORD_TYPE	  MFHCA_BITS(7, 5)
#define ARBEL_RECORD_ARM_SEQUENCE MFHCA_BITS(4, 3)
#define ARBEL_RECORD_ARM_COMMAND  MFHCA_BITS(2, 0)

/* Arm and send records fill a UAR's context upwards, the rest downwards. */
enum arbel_record_type {
	ARBEL_RECORD_CQ_CONSUMER = 1,
	ARBEL_RECORD_CQ_ARM = 2,
	ARBEL_RECORD_SEND = 3,
	ARBEL_RECORD_RECEIVE = 4,
	ARBEL_RECORD_SRQ = 5,
};

static inline __u32 arbel_record_tag(enum arbel_record_type type, __u32 number)
{
	return mfhca_pack(ARBEL_RECORD_NUMBER, number) |
	       mfhca_pack(ARBEL_RECORD_TYPE, type);
}

#define ARBEL_RECORDS_PER_PAGE 512

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the work requests and completions of all generations have in common. */
#ifndef MFHCA_HW_WQE_H
#define MFHCA_HW_WQE_H

#include <mfhca/hw/field.h>

enum mfhca_wqe_opcode {
	MFHCA_WQE_SEND_INVALIDATE = 0x01, /* ConnectX */
	MFHCA_WQE_WRITE = 0x08,
	MFHCA_WQE_WRITE_IMM = 0x09,
	MFHCA_WQE_SEND = 0x0a,
	MFHCA_WQE_SEND_IMM = 0x0b,
	MFHCA_WQE_READ = 0x10,
	MFHCA_WQE_COMPARE_SWAP = 0x11,
	MFHCA_WQE_FETCH_ADD = 0x12,
	/* These two are the software ConnectX's: see extensions.h. */
	MFHCA_WQE_ATOMIC_WRITE = 0x13,
	MFHCA_WQE_FLUSH = 0x17,
	/* These are ConnectX's, and send nothing. */
	MFHCA_WQE_BIND = 0x18,
	MFHCA_WQE_FAST_REGISTER = 0x19,
	MFHCA_WQE_INVALIDATE = 0x1b,
};

/* WQE sizes count units of this many bytes. */
#define MFHCA_WQE_UNIT 16

/* Beside the size of a send: wait for earlier READs and atomics. */
#define MFHCA_WQE_FENCE (1U << 6)

struct mfhca_data_seg {
	__be32 length; /* zero means no data */
	__be32 lkey;
	__be64 address;
};
MFHCA_ASSERT_SIZE(mfhca_data_seg, 16);

/* In a length: the data follows this word, padded to a whole unit. */
#define MFHCA_SEG_INLINE (1U << 31)

/* In place of an L_Key: the scatter list ends here. */
#define MFHCA_LKEY_END 0x100

struct mfhca_remote_seg {
	__be64 address;
	__be32 rkey;
	__be32 reserved;
};
MFHCA_ASSERT_SIZE(mfhca_remote_seg, 16);

struct mfhca_atomic_seg {
	__be64 operand; /* to swap in, or to add */
	__be64 compare;
};
MFHCA_ASSERT_SIZE(mfhca_atomic_seg, 16);

/* A UD address vector. */
MFHCA_LAYOUT(mfhca_av, 0x20);
#define MFHCA_AV_PORT	       (mfhca_av, 0x00, 25, 24)
#define MFHCA_AV_PD	       (mfhca_av, 0x00, 23, 0)
#define MFHCA_AV_GLOBAL	       (mfhca_av, 0x04, 23, 23)
#define MFHCA_AV_PATH_BITS     (mfhca_av, 0x04, 22, 16)
#define MFHCA_AV_DLID	       (mfhca_av, 0x04, 15, 0)
#define MFHCA_AV_GID_INDEX     (mfhca_av, 0x08, 23, 16) /* see IH_GIDS_PER_PORT */
#define MFHCA_AV_MAX_MESSAGE   (mfhca_av, 0x08, 13, 12) /* 256 << this */
#define MFHCA_AV_RATE	       (mfhca_av, 0x08, 11, 8)
#define MFHCA_AV_HOP_LIMIT     (mfhca_av, 0x08, 7, 0)
#define MFHCA_AV_SL	       (mfhca_av, 0x0c, 31, 28)
#define MFHCA_AV_TRAFFIC_CLASS (mfhca_av, 0x0c, 27, 20)
#define MFHCA_AV_FLOW_LABEL    (mfhca_av, 0x0c, 19, 0)
#define MFHCA_AV_DGID	       (mfhca_av, 0x10)
/* Arbel wants the value 2 here in a vector that is not global. */
#define MFHCA_AV_DGID_LAST_WORD (mfhca_av, 0x1c, 31, 0)

/* Arbel and ConnectX carry the vector inside the WQE. */
struct mfhca_datagram_seg {
	struct mfhca_av av;
	__be32 qpn;
	__be32 qkey;
	__be32 reserved[2];
};
MFHCA_ASSERT_SIZE(mfhca_datagram_seg, 48);

/*
 * A send on the MLX transport has these flags beside the one that asks for a
 * completion, and the destination LID in place of the immediate. Its data is
 * the packet's headers (one gather entry, or inline on ConnectX), the payload,
 * and four inline bytes that stand for the invariant CRC.
 */
#define MFHCA_MLX_VL15		  (1U << 17)
#define MFHCA_MLX_KEEP_SOURCE_LID (1U << 16)
#define MFHCA_MLX_SL		  MFHCA_BITS(11, 8)
#define MFHCA_MLX_DLID		  MFHCA_BITS(31, 16)
#define MFHCA_MLX_ICRC_SIZE	  4

/* Every UD receive starts with room for a global route header. */
#define MFHCA_GRH_SIZE 40

enum mfhca_syndrome {
	MFHCA_SYN_NONE = 0x00,
	MFHCA_SYN_LOCAL_LENGTH = 0x01,
	MFHCA_SYN_LOCAL_QP_OP = 0x02,
	MFHCA_SYN_LOCAL_EEC_OP = 0x03,
	MFHCA_SYN_LOCAL_PROTECTION = 0x04,
	MFHCA_SYN_FLUSHED = 0x05,
	MFHCA_SYN_WINDOW_BIND = 0x06,
	MFHCA_SYN_BAD_RESPONSE = 0x10,
	MFHCA_SYN_LOCAL_ACCESS = 0x11,
	MFHCA_SYN_REMOTE_INVALID = 0x12,
	MFHCA_SYN_REMOTE_ACCESS = 0x13,
	MFHCA_SYN_REMOTE_OP = 0x14,
	MFHCA_SYN_RETRY_EXCEEDED = 0x15,
	MFHCA_SYN_RNR_RETRY_EXCEEDED = 0x16,
	MFHCA_SYN_LOCAL_RDD = 0x20,
	MFHCA_SYN_REMOTE_INVALID_RD = 0x21,
	MFHCA_SYN_REMOTE_ABORTED = 0x22,
	MFHCA_SYN_BAD_EEC_NUMBER = 0x23,
	MFHCA_SYN_BAD_EEC_STATE = 0x24,
};

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What ConnectX adds to the bring-up. */
#ifndef MFHCA_HW_CX_SETUP_H
#define MFHCA_HW_CX_SETUP_H

#include <mfhca/hw/setup.h>

/* Reading zero takes each of these two. Writing zero gives the first back. */
#define CX_REG_OWNER	       0x8069c
#define CX_REG_RESET_SEMAPHORE 0xf03fc

/* Each BAR field is half the BAR's number. */
#define CX_FW_INTERFACE	    (mfhca_fw, 0x08, 15, 0)
#define CX_FW_CLEAR_INT_BAR (mfhca_fw, 0x28, 31, 30)
#define CX_FW_ERROR_BAR	    (mfhca_fw, 0x3c, 31, 30)
#define CX_FW_CLOCK	    (mfhca_fw, 0x50) /* a 64-bit counter */
#define CX_FW_CLOCK_BAR	    (mfhca_fw, 0x58, 31, 30)

/* The revision of the command interface that has QUERY_PORT. */
#define CX_INTERFACE 3

/*
 * EQ n has a 32-bit doorbell in UAR n / CX_EQS_PER_UAR, so the first
 * CX_EQ_UARS of them are not for processes, and a reserved UAR reserves its
 * EQs. BlueFlame pages follow the last UAR, one for each.
 */
#define CX_EQS_PER_UAR	      4
#define CX_EQ_UARS	      128
#define CX_EQ_DOORBELL	      0x800
#define CX_EQ_DOORBELL_STRIDE 8
#define CX_EQ_ARM	      MFHCA_BITS(31, 31)
#define CX_EQ_CONSUMER	      MFHCA_BITS(23, 0)

#define CX_LIM_SYSTEM_EQS	      (mfhca_dev_lim, 0x24, 11, 0) /* of all functions */
#define CX_LIM_LOG_MAX_MESSAGE	      (mfhca_dev_lim, 0x38, 28, 24)
#define CX_LIM_TIMESTAMPS	      (mfhca_dev_lim, 0x3c, 15, 15)
#define CX_LIM_LARGE_CQES	      (mfhca_dev_lim, 0x40, 30, 30)
#define CX_LIM_LARGE_EQES	      (mfhca_dev_lim, 0x40, 29, 29)
#define CX_LIM_PORT_EVENTS	      (mfhca_dev_lim, 0x40, 27, 27)
#define CX_LIM_SENSES_PORTS	      (mfhca_dev_lim, 0x40, 23, 23)
#define CX_LIM_BLUEFLAME	      (mfhca_dev_lim, 0x4c, 31, 31)
#define CX_LIM_LOG_BLUEFLAME_SIZE     (mfhca_dev_lim, 0x4c, 20, 16) /* a pair */
#define CX_LIM_LOG_BLUEFLAME_PER_PAGE (mfhca_dev_lim, 0x4c, 13, 8)
#define CX_LIM_RSVD_XRCDS	      (mfhca_dev_lim, 0x64, 15, 12)
#define CX_LIM_LOG_XRCDS	      (mfhca_dev_lim, 0x64, 4, 0)
#define CX_LIM_LANE_EVENTS	      (mfhca_dev_lim, 0x78, 29, 29)
#define CX_LIM_RDB_SIZE		      (mfhca_dev_lim, 0x80, 31, 16)
#define CX_LIM_AUXC_SIZE	      (mfhca_dev_lim, 0x84, 31, 16)
#define CX_LIM_ALTC_SIZE	      (mfhca_dev_lim, 0x84, 15, 0)
#define CX_LIM_CMPT_SIZE	      (mfhca_dev_lim, 0x8c, 15, 0)
#define CX_LIM_MEMORY_FLAGS	      (mfhca_dev_lim, 0x94, 31, 0)
#define CX_LIM_RESERVED_LKEY	      (mfhca_dev_lim, 0x98, 31, 0)
#define CX_LIM_PORT_DIAGNOSTICS	      (mfhca_dev_lim, 0x9c, 17, 17)
#define CX_LIM_MAD_DEMUX	      (mfhca_dev_lim, 0xb0, 0, 0)
#define CX_LIM_USER_CLOCK	      (mfhca_dev_lim, 0xc0, 23, 23) /* may be mapped */

/* In MFHCA_LIM_FLAGS: the ports need not be of one type. */
#define CX_CAP_MIXED_PORTS (1 << 12)

enum cx_memory_capability {
	CX_CAP_WINDOWS_2B = 1 << 1,
	CX_CAP_LOCAL_INVALIDATE = 1 << 6,
	CX_CAP_REMOTE_INVALIDATE = 1 << 7,
	CX_CAP_WINDOWS_2 = 1 << 9,
	CX_CAP_RESERVED_LKEY = 1 << 10,
	CX_CAP_FAST_REGISTRATION = 1 << 11,
	CX_CAP_ROCE_V2 = 1 << 19,
};

/* QUERY_PORT. */
MFHCA_LAYOUT(cx_port, 0x100);
#define CX_PORT_LINK_UP		  (cx_port, 0x00, 31, 31)
#define CX_PORT_WANTS_SENSING	  (cx_port, 0x00, 28, 28)
#define CX_PORT_SUGGESTS_ETHERNET (cx_port, 0x00, 27, 27)
#define CX_PORT_CAN_BE_ETHERNET	  (cx_port, 0x00, 25, 25)
#define CX_PORT_CAN_BE_INFINIBAND (cx_port, 0x00, 24, 24)
#define CX_PORT_MTU		  (cx_port, 0x00, 19, 16)
#define CX_PORT_LARGEST_FRAME	  (cx_port, 0x00, 15, 0)
#define CX_PORT_WIDTH		  (cx_port, 0x04, 11, 8)
#define CX_PORT_LOG_GIDS	  (cx_port, 0x04, 7, 4)
#define CX_PORT_LOG_PKEYS	  (cx_port, 0x04, 3, 0)
#define CX_PORT_LOG_VLANS	  (cx_port, 0x08, 15, 12)
#define CX_PORT_LOG_MACS	  (cx_port, 0x08, 11, 8)
#define CX_PORT_VL_CAP		  (cx_port, 0x08, 3, 0)
#define CX_PORT_MAC		  (cx_port, 0x10) /* its low 48 bits */

/* SENSE_PORT: what is at the other end of the cable. */
enum cx_link {
	CX_LINK_NONE,
	CX_LINK_INFINIBAND,
	CX_LINK_ETHERNET,
};

/* QUERY_FUNC: the function's share of CX_LIM_SYSTEM_EQS, after INIT_HCA. */
MFHCA_LAYOUT(cx_function, 0x100);
#define CX_FUNCTION_RSVD_EQS  (cx_function, 0x04, 31, 16)
#define CX_FUNCTION_EQS	      (cx_function, 0x04, 15, 0)
#define CX_FUNCTION_RSVD_UARS (cx_function, 0x08, 3, 0)

/* GET_OP_REQ: what the firmware needs the driver to do. */
MFHCA_LAYOUT(cx_request, 0x100);
#define CX_REQUEST_TYPE	    (cx_request, 0x18, 11, 0)
#define CX_REQUEST_PROTOCOL (cx_request, 0x24, 31, 30)

#define CX_REQUEST_MEMBERSHIP 0x26 /* of its own QPs, in a multicast group */
#define CX_PROTOCOL_ETHERNET  1

/* MAD_DEMUX: for each method, the attributes that the firmware keeps. */
MFHCA_LAYOUT(cx_demux, 0x100);
#define CX_DEMUX_SETS	   (cx_demux, 0x10, 31, 0)
#define CX_DEMUX_RESPONSES (cx_demux, 0x20, 31, 0)
#define CX_DEMUX_TRAPS	   (cx_demux, 0x40, 31, 0)
#define CX_DEMUX_REPRESSES (cx_demux, 0x70, 31, 0)

/* DIAG_RPRT: a word for each counter, of the modifier's port or else of all. */
MFHCA_LAYOUT(cx_diagnostics, 0x200);

/* Their offsets. RQ is the responder, and SQ the requester. */
enum cx_diagnostic {
	CX_DIAG_RQ_LLE = 0x000,
	CX_DIAG_SQ_LLE = 0x004,
	CX_DIAG_RQ_LQPOE = 0x008,
	CX_DIAG_SQ_LQPOE = 0x00c,
	CX_DIAG_RQ_LPE = 0x018,
	CX_DIAG_SQ_LPE = 0x01c,
	CX_DIAG_RQ_WRFE = 0x020,
	CX_DIAG_SQ_WRFE = 0x024,
	CX_DIAG_SQ_MWBE = 0x02c,
	CX_DIAG_SQ_BRE = 0x034,
	CX_DIAG_SQ_RIRE = 0x044,
	CX_DIAG_RQ_RIRE = 0x048,
	CX_DIAG_SQ_RAE = 0x04c,
	CX_DIAG_RQ_RAE = 0x050,
	CX_DIAG_SQ_ROE = 0x054,
	CX_DIAG_SQ_TREE = 0x05c,
	CX_DIAG_SQ_RREE = 0x064,
	CX_DIAG_RQ_RNR = 0x068,
	CX_DIAG_SQ_RNR = 0x06c,
	CX_DIAG_RQ_OOS = 0x100,
	CX_DIAG_SQ_OOS = 0x104,
	CX_DIAG_RQ_UDSDPRD = 0x118,
	CX_DIAG_RQ_DUP = 0x130,
	CX_DIAG_SQ_TO = 0x134,
	CX_DIAG_CQ_OVERFLOWS = 0x1a0,
};

/* SET_NODE: the text of NodeDescription, which need not end in a NUL. */
MFHCA_LAYOUT(cx_description, 0x40);

/* MOD_STAT_CFG. */
MFHCA_LAYOUT(cx_configuration, 0x100);
#define CX_CONFIG_SETS_PAGE_SIZE (cx_configuration, 0x00, 8, 8)
#define CX_CONFIG_LOG_PAGE_SIZE	 (cx_configuration, 0x00, 7, 0) /* minus 12 */
#define CX_CONFIG_GUID_HIGH	 (cx_configuration, 0x14, 31, 0)
#define CX_CONFIG_GUID_LOW	 (cx_configuration, 0x1c, 31, 0)

/* QUERY_HCA returns INIT_HCA's mailbox, with the clock's rate. */
#define CX_INIT_VERSION		  (mfhca_init_hca, 0x00, 31, 24)
#define CX_HCA_CLOCK_MHZ	  (mfhca_init_hca, 0x0c, 31, 16)
#define CX_INIT_LOG_LINE_UNITS	  (mfhca_init_hca, 0x0c, 15, 13) /* of 16 B */
#define CX_INIT_SETS_LINE	  (mfhca_init_hca, 0x0c, 12, 12)
#define CX_INIT_LARGE_CQES	  (mfhca_init_hca, 0x58, 30, 30)
#define CX_INIT_LARGE_EQES	  (mfhca_init_hca, 0x58, 29, 29)
#define CX_INIT_ALTC_BASE	  (mfhca_init_hca, 0x60)
#define CX_INIT_AUXC_BASE	  (mfhca_init_hca, 0x70)
#define CX_INIT_SYSTEM_EQS	  (mfhca_init_hca, 0x88, 11, 0)
#define CX_INIT_LOG_READS_SERVED  (mfhca_init_hca, 0x94, 2, 0) /* per QP */
#define CX_INIT_LOG_MGM_HASH_SIZE (mfhca_init_hca, 0xd4, 4, 0)
#define CX_INIT_WINDOWS		  (mfhca_init_hca, 0xf8, 31, 31)
#define CX_INIT_CMPT_BASE	  (mfhca_init_hca, 0x108)

#define CX_HCA_VERSION 2
/* In MFHCA_INIT_LOG_EQS: CX_INIT_SYSTEM_EQS has their number. */
#define CX_EQS_ARE_COUNTED 0x1f

/* The cMPT has 2^24 entries for each of these, which the device alone uses. */
enum cx_cmpt_part {
	CX_CMPT_QPS,
	CX_CMPT_SRQS,
	CX_CMPT_CQS,
	CX_CMPT_EQS,
	CX_CMPT_PARTS,
};

#define CX_CMPT_SHIFT 24

/* The lanes are counted, not coded. Too many give MFHCA_STATUS_BAD_SIZE. */
#define CX_SET_PORT_SETS_MTU   (mfhca_set_port, 0x00, 22, 22)
#define CX_SET_PORT_SETS_LANES (mfhca_set_port, 0x00, 21, 21)
#define CX_SET_PORT_MTU	       (mfhca_set_port, 0x00, 15, 12)
#define CX_SET_PORT_LANES      (mfhca_set_port, 0x00, 7, 4)

/* The parts of an Ethernet port that SET_IB sets, each with its own mailbox. */
enum cx_port_part {
	CX_PORT_GENERAL = 0x0, /* a struct cx_ethernet */
	CX_PORT_MACS = 0x2, /* a table of __be64 */
	CX_PORT_V1_GIDS = 0x5, /* a table of bare GIDs */
	CX_PORT_GIDS = 0xd, /* a table of struct cx_gid */
};

#define CX_PORT_ADDRESSES 128 /* in each table */
#define CX_MAC_VALID	  (1ULL << 63)

MFHCA_LAYOUT(cx_ethernet, 0x28);
#define CX_ETHERNET_SETS_ROCE  (cx_ethernet, 0x00, 4, 4)
#define CX_ETHERNET_SETS_FRAME (cx_ethernet, 0x00, 0, 0)
#define CX_ETHERNET_ROCE       (cx_ethernet, 0x04, 30, 28)
#define CX_ETHERNET_FRAME      (cx_ethernet, 0x04, 15, 0) /* most bytes */

#define CX_ROCE_V1_AND_V2 2

/* An entry whose GID is zero is empty. */
MFHCA_LAYOUT(cx_gid, 0x20);
#define CX_GID	       (cx_gid, 0x00)
#define CX_GID_IS_IPV6 (cx_gid, 0x18, 8, 8) /* for version 2 */
#define CX_GID_VERSION (cx_gid, 0x18, 7, 0) /* zero for version 1 */

#define CX_GID_V2 2

#endif

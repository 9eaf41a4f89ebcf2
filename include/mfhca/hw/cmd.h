/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Firmware commands: opcodes, modifiers and status codes. */
#ifndef MFHCA_HW_CMD_H
#define MFHCA_HW_CMD_H

#include <mfhca/hw/field.h>

#define MFHCA_MAILBOX_SIZE 4096

enum mfhca_opcode {
	MFHCA_CMD_SYS_EN = 0x001,
	MFHCA_CMD_SYS_DIS = 0x002, /* also undoes ENABLE_LAM */
	MFHCA_CMD_QUERY_DEV_LIM = 0x003,
	MFHCA_CMD_QUERY_FW = 0x004,
	MFHCA_CMD_QUERY_DDR = 0x005,
	MFHCA_CMD_QUERY_ADAPTER = 0x006,
	MFHCA_CMD_INIT_HCA = 0x007,
	MFHCA_CMD_CLOSE_HCA = 0x008,
	MFHCA_CMD_INIT_IB =
		0x009, /* input modifier: port; ConnectX: no mailbox */
	MFHCA_CMD_CLOSE_IB = 0x00a,
	MFHCA_CMD_QUERY_HCA = 0x00b,
	MFHCA_CMD_SET_IB = 0x00c,
	MFHCA_CMD_SW2HW_MPT = 0x00d, /* input modifier: table index */
	MFHCA_CMD_HW2SW_MPT = 0x00f,
	MFHCA_CMD_WRITE_MTT = 0x011, /* input modifier: entries */
	MFHCA_CMD_MAP_EQ = 0x012, /* input: a bit per event type */
	MFHCA_CMD_SW2HW_EQ = 0x013,
	MFHCA_CMD_HW2SW_EQ = 0x014,
	MFHCA_CMD_SW2HW_CQ = 0x016,
	MFHCA_CMD_HW2SW_CQ = 0x017,
	MFHCA_CMD_RST2INIT_QP = 0x019,
	MFHCA_CMD_INIT2RTR_QP = 0x01a,
	MFHCA_CMD_RTR2RTS_QP = 0x01b,
	MFHCA_CMD_RTS2RTS_QP = 0x01c,
	MFHCA_CMD_SQE2RTS_QP = 0x01d,
	MFHCA_CMD_2ERR_QP = 0x01e,
	MFHCA_CMD_RTS2SQD_QP = 0x01f,
	MFHCA_CMD_SQD2RTS_QP = 0x020,
	MFHCA_CMD_2RST_QP = 0x021,
	MFHCA_CMD_QUERY_QP = 0x022,
	/*
	 * Input modifier: port 1's QP, which port 2's follows; or 0 for none.
	 * ConnectX takes one command for four QPs, both QP0 first.
	 */
	MFHCA_CMD_CONF_SPECIAL_QP = 0x023,
	MFHCA_CMD_MAD_IFC = 0x024, /* input modifier: port */
	MFHCA_CMD_READ_MGM = 0x025,
	MFHCA_CMD_WRITE_MGM = 0x026,
	MFHCA_CMD_MGID_HASH = 0x027, /* immediate output */
	MFHCA_CMD_RESIZE_CQ = 0x02c,
	MFHCA_CMD_INIT2INIT_QP = 0x02d,
	MFHCA_CMD_SYNC_TPT = 0x02f,
	MFHCA_CMD_DIAG_RPRT = 0x030,
	MFHCA_CMD_NOP = 0x031,
	MFHCA_CMD_MOD_STAT_CFG = 0x034,
	MFHCA_CMD_SW2HW_SRQ = 0x035,
	MFHCA_CMD_HW2SW_SRQ = 0x036,
	MFHCA_CMD_QUERY_SRQ = 0x037,
	MFHCA_CMD_SQD2SQD_QP = 0x038,
	MFHCA_CMD_ARM_SRQ = 0x040, /* input: the limit */
	MFHCA_CMD_QUERY_PORT = 0x043, /* input modifier: port */
	MFHCA_CMD_SENSE_PORT = 0x04d, /* likewise; output: enum cx_link */
	MFHCA_CMD_QUERY_FUNC = 0x056,
	MFHCA_CMD_GET_OP_REQ = 0x059,
	MFHCA_CMD_SET_NODE = 0x05a,
	MFHCA_CMD_MAD_DEMUX = 0x203, /* input modifier: management class */
	MFHCA_CMD_RESIZE_SRQ = 0x07f, /* see extensions.h */
	MFHCA_CMD_RUN_FW = 0xff6,
	MFHCA_CMD_ENABLE_LAM = 0xff8,
	MFHCA_CMD_UNMAP_ICM = 0xff9, /* input: ICM address; modifier: pages */
	MFHCA_CMD_MAP_ICM = 0xffa, /* input modifier: entries */
	MFHCA_CMD_UNMAP_ICM_AUX = 0xffb,
	MFHCA_CMD_MAP_ICM_AUX = 0xffc,
	MFHCA_CMD_SET_ICM_SIZE = 0xffd, /* input: bytes; output: aux pages */
	MFHCA_CMD_UNMAP_FA = 0xffe,
	MFHCA_CMD_MAP_FA = 0xfff,
};

/* Opcode modifiers. */
#define MFHCA_OPMOD_NO_OUTPUT	  1 /* HW2SW_*, 2RST_QP */
#define MFHCA_OPMOD_ANY_STATE	  2 /* 2RST_QP */
#define MFHCA_OPMOD_RESIZE	  1 /* RESIZE_CQ, but on ConnectX: */
#define CX_OPMOD_RESIZE		  0
#define CX_OPMOD_MODERATE	  1
#define MFHCA_OPMOD_QP0		  0 /* CONF_SPECIAL_QP */
#define MFHCA_OPMOD_QP1		  1
#define MFHCA_OPMOD_SKIP_KEYS	  3 /* MAD_IFC: neither M_Key nor B_Key */
#define CX_OPMOD_INFINIBAND	  0 /* SET_IB */
#define CX_OPMOD_ETHERNET	  1
#define CX_OPMOD_TRANSPORT_ERRORS 2 /* DIAG_RPRT */
#define CX_OPMOD_CONFIGURE	  0 /* MOD_STAT_CFG */
#define CX_OPMOD_QUERY_CONFIG	  2
#define CX_OPMOD_FETCH		  0 /* GET_OP_REQ */
#define CX_OPMOD_ANSWER		  1 /* input modifier: zero, or an errno */
#define CX_OPMOD_DEMUX		  0 /* MAD_DEMUX */
#define CX_OPMOD_RESTRICTIONS	  2

/* Flags in input modifiers. */
#define MFHCA_INMOD_UNMAP_EQ  (1U << 31)
#define MFHCA_INMOD_SQD_EVENT (1U << 31)
#define CX_INMOD_PORT	      MFHCA_BITS(7, 0) /* SET_IB, for Ethernet */
#define CX_INMOD_PORT_PART    MFHCA_BITS(15, 8)
#define CX_INMOD_CONFIG_PORT  MFHCA_BITS(15, 8)
#define CX_INMOD_NODE_TRAP    1 /* SET_NODE: tell the subnet manager */

enum mfhca_status {
	MFHCA_STATUS_OK = 0x00,
	MFHCA_STATUS_INTERNAL = 0x01,
	MFHCA_STATUS_BAD_OPCODE = 0x02,
	MFHCA_STATUS_BAD_PARAM = 0x03,
	MFHCA_STATUS_BAD_SYS_STATE = 0x04,
	MFHCA_STATUS_BAD_RESOURCE = 0x05,
	MFHCA_STATUS_BUSY = 0x06,
	MFHCA_STATUS_MEMORY_ERROR = 0x07,
	MFHCA_STATUS_OVER_LIMIT = 0x08,
	MFHCA_STATUS_BAD_RES_STATE = 0x09,
	MFHCA_STATUS_BAD_INDEX = 0x0a,
	MFHCA_STATUS_BAD_FLASH = 0x0b,
	MFHCA_STATUS_BAD_QP_STATE = 0x10,
	MFHCA_STATUS_BAD_SEGMENT = 0x20,
	MFHCA_STATUS_REGION_BOUND = 0x21,
	MFHCA_STATUS_NO_CARD_MEMORY = 0x22,
	MFHCA_STATUS_BAD_PACKET = 0x30,
	MFHCA_STATUS_BAD_SIZE = 0x40,
};

/*
 * One entry of a MAP_ICM, MAP_ICM_AUX or MAP_FA mailbox. The block is aligned
 * to its size on the bus. Only MAP_ICM uses the ICM address.
 */
struct mfhca_map_entry {
	__be64 icm_address;
	__be64 bus_address; /* the low bits are log2 of the number of pages */
};
MFHCA_ASSERT_SIZE(mfhca_map_entry, 16);
#define MFHCA_MAP_LOG_PAGES MFHCA_BITS(5, 0)

/* An MTT entry is a page's big-endian bus address, with this bit. */
#define MFHCA_MTT_PRESENT 1ULL

/* WRITE_MTT, for card memory that the host cannot reach. */
struct tavor_mtt_mailbox {
	__be64 address;
	__be64 reserved;
	__be64 entries[MFHCA_MAILBOX_SIZE / sizeof(__be64) - 2];
};
MFHCA_ASSERT_SIZE(tavor_mtt_mailbox, MFHCA_MAILBOX_SIZE);

/*
 * A multicast group, in ICM and in the READ_MGM and WRITE_MGM mailboxes.
 * InfiniHost marks each member as valid. ConnectX counts them instead, and lets
 * INIT_HCA choose a larger entry, with more members.
 */
#define MFHCA_MGM_MEMBERS 56
struct mfhca_mgm {
	__be32 next; /* MFHCA_MGM_NEXT; zero ends the hash chain */
	__be32 count; /* CX_MGM_COUNT */
	__be32 reserved[2];
	__u8 gid[16];
	__be32 members[MFHCA_MGM_MEMBERS]; /* packed from the front */
};
MFHCA_ASSERT_SIZE(mfhca_mgm, 0x100);
#define MFHCA_MGM_NEXT	MFHCA_BITS(31, 6)
#define MFHCA_MGM_VALID (1U << 31)
#define CX_MGM_COUNT	MFHCA_BITS(23, 0)
/* The member does not get what it has sent itself. */
#define CX_MGM_BLOCK_LOOPBACK (1U << 30)

#endif

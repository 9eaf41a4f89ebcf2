/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Management packets. All have the header and the size of an SMP. */
#ifndef MFHCA_HW_MAD_H
#define MFHCA_HW_MAD_H

#include <mfhca/hw/field.h>

MFHCA_LAYOUT(mfhca_smp, 0x100);
#define MFHCA_SMP_BASE_VERSION	(mfhca_smp, 0x00, 31, 24)
#define MFHCA_SMP_CLASS		(mfhca_smp, 0x00, 23, 16)
#define MFHCA_SMP_CLASS_VERSION (mfhca_smp, 0x00, 15, 8)
#define MFHCA_SMP_METHOD	(mfhca_smp, 0x00, 7, 0)
#define MFHCA_SMP_RETURNING	(mfhca_smp, 0x04, 31, 31)
#define MFHCA_SMP_STATUS	(mfhca_smp, 0x04, 30, 16)
#define MFHCA_SMP_HOP_POINTER	(mfhca_smp, 0x04, 15, 8)
#define MFHCA_SMP_HOP_COUNT	(mfhca_smp, 0x04, 7, 0)
#define MFHCA_SMP_TRANSACTION	(mfhca_smp, 0x08)
#define MFHCA_SMP_ATTRIBUTE	(mfhca_smp, 0x10, 31, 16)
#define MFHCA_SMP_MODIFIER	(mfhca_smp, 0x14, 31, 0)
#define MFHCA_SMP_PORT_MODIFIER (mfhca_smp, 0x14, 7, 0)
#define MFHCA_SMP_DR_SLID	(mfhca_smp, 0x20, 31, 16)
#define MFHCA_SMP_DR_DLID	(mfhca_smp, 0x20, 15, 0)
#define MFHCA_SMP_DATA		(mfhca_smp, 0x40)
#define MFHCA_SMP_INITIAL_PATH	(mfhca_smp, 0x80)
#define MFHCA_SMP_RETURN_PATH	(mfhca_smp, 0xc0)
#define MFHCA_SMP_DATA_SIZE	64
#define MFHCA_SMP_MOST_HOPS	63

#define MFHCA_SMP_CLASS_LID_ROUTED 0x01
#define MFHCA_SMP_CLASS_DIRECTED   0x81
#define MFHCA_CLASS_PERFORMANCE	   0x04
#define MFHCA_CLASS_CONGESTION	   0x21

#define MFHCA_SMP_GET	       0x01
#define MFHCA_SMP_SET	       0x02
#define MFHCA_SMP_TRAP	       0x05
#define MFHCA_SMP_GET_RESPONSE 0x81

/* Statuses. */
#define MFHCA_SMP_UNSUPPORTED 0x0c
#define MFHCA_SMP_BAD_VALUE   0x1c

enum mfhca_smp_attribute {
	MFHCA_ATTR_NOTICE = 0x02,
	MFHCA_ATTR_NODE_DESCRIPTION = 0x10,
	MFHCA_ATTR_NODE_INFO = 0x11,
	MFHCA_ATTR_SWITCH_INFO = 0x12,
	MFHCA_ATTR_GUID_INFO = 0x14, /* modifier: block of 8 GUIDs */
	MFHCA_ATTR_PORT_INFO = 0x15, /* modifier: port, or 0 for this one */
	MFHCA_ATTR_PKEY_TABLE = 0x16, /* modifier: block of 32 P_Keys */
	MFHCA_ATTR_SL_TO_VL = 0x17,
	MFHCA_ATTR_LINEAR_TABLE = 0x19, /* modifier: block of 64 LIDs */
	MFHCA_ATTR_MULTICAST_TABLE = 0x1b,
	CX_ATTR_VENDOR_PORT_INFO = 0xff90, /* tells FDR10 from QDR */
};

enum mfhca_performance_attribute {
	MFHCA_ATTR_CLASS_INFO = 0x01,
	MFHCA_ATTR_COUNTERS = 0x12,
	MFHCA_ATTR_COUNTERS_64 = 0x1d,
};

#define MFHCA_ATTR_CONGESTION_INFO 0x11

enum mfhca_port_state {
	MFHCA_PORT_DOWN = 1,
	MFHCA_PORT_INIT = 2,
	MFHCA_PORT_ARMED = 3,
	MFHCA_PORT_ACTIVE = 4,
};

#define MFHCA_NODE_BASE_VERSION	 (mfhca_smp, 0x40, 31, 24)
#define MFHCA_NODE_CLASS_VERSION (mfhca_smp, 0x40, 23, 16)
#define MFHCA_NODE_TYPE		 (mfhca_smp, 0x40, 15, 8)
#define MFHCA_NODE_PORTS	 (mfhca_smp, 0x40, 7, 0)
#define MFHCA_NODE_SYSTEM_GUID	 (mfhca_smp, 0x44)
#define MFHCA_NODE_GUID		 (mfhca_smp, 0x4c)
#define MFHCA_NODE_PORT_GUID	 (mfhca_smp, 0x54)
#define MFHCA_NODE_PKEYS	 (mfhca_smp, 0x5c, 31, 16)
#define MFHCA_NODE_DEVICE_ID	 (mfhca_smp, 0x5c, 15, 0)
#define MFHCA_NODE_REVISION	 (mfhca_smp, 0x60, 31, 0)
#define MFHCA_NODE_LOCAL_PORT	 (mfhca_smp, 0x64, 31, 24)
#define MFHCA_NODE_VENDOR_OUI	 (mfhca_smp, 0x64, 23, 0)

#define MFHCA_PORT_MKEY		     (mfhca_smp, 0x40)
#define MFHCA_PORT_GID_PREFIX	     (mfhca_smp, 0x48)
#define MFHCA_PORT_LID		     (mfhca_smp, 0x50, 31, 16)
#define MFHCA_PORT_SM_LID	     (mfhca_smp, 0x50, 15, 0)
#define MFHCA_PORT_CAPABILITIES	     (mfhca_smp, 0x54, 31, 0)
#define MFHCA_PORT_MKEY_LEASE	     (mfhca_smp, 0x58, 15, 0)
#define MFHCA_PORT_LOCAL_PORT	     (mfhca_smp, 0x5c, 31, 24)
#define MFHCA_PORT_WIDTH_ENABLED     (mfhca_smp, 0x5c, 23, 16)
#define MFHCA_PORT_WIDTH_SUPPORTED   (mfhca_smp, 0x5c, 15, 8)
#define MFHCA_PORT_WIDTH_ACTIVE	     (mfhca_smp, 0x5c, 7, 0)
#define MFHCA_PORT_SPEED_SUPPORTED   (mfhca_smp, 0x60, 31, 28)
#define MFHCA_PORT_STATE	     (mfhca_smp, 0x60, 27, 24)
#define MFHCA_PORT_PHYS_STATE	     (mfhca_smp, 0x60, 23, 20)
#define MFHCA_PORT_DOWN_DEFAULT	     (mfhca_smp, 0x60, 19, 16)
#define MFHCA_PORT_LMC		     (mfhca_smp, 0x60, 10, 8)
#define MFHCA_PORT_SPEED_ACTIVE	     (mfhca_smp, 0x60, 7, 4)
#define MFHCA_PORT_SPEED_ENABLED     (mfhca_smp, 0x60, 3, 0)
#define MFHCA_PORT_ACTIVE_MTU	     (mfhca_smp, 0x64, 31, 28)
#define MFHCA_PORT_SM_SL	     (mfhca_smp, 0x64, 27, 24)
#define MFHCA_PORT_VL_CAP	     (mfhca_smp, 0x64, 23, 20)
#define MFHCA_PORT_INIT_TYPE_REPLY   (mfhca_smp, 0x68, 23, 20)
#define MFHCA_PORT_MTU_CAP	     (mfhca_smp, 0x68, 19, 16)
#define MFHCA_PORT_PACKET_LIFETIMES  (mfhca_smp, 0x68, 15, 8)
#define MFHCA_PORT_OPERATIONAL_VLS   (mfhca_smp, 0x68, 7, 4)
#define MFHCA_PORT_PKEY_VIOLATIONS   (mfhca_smp, 0x6c, 15, 0)
#define MFHCA_PORT_QKEY_VIOLATIONS   (mfhca_smp, 0x70, 31, 16)
#define MFHCA_PORT_GUID_CAP	     (mfhca_smp, 0x70, 15, 8)
#define MFHCA_PORT_CLIENT_REREGISTER (mfhca_smp, 0x70, 7, 7)
#define MFHCA_PORT_SUBNET_TIMEOUT    (mfhca_smp, 0x70, 4, 0)
#define MFHCA_PORT_RESPONSE_TIME     (mfhca_smp, 0x74, 28, 24)
#define MFHCA_PORT_ERROR_THRESHOLDS  (mfhca_smp, 0x74, 23, 16)
/* With MFHCA_PORT_HAS_EXTENDED_SPEEDS. Zero leaves it to the older fields. */
#define MFHCA_PORT_EXTENDED_ACTIVE    (mfhca_smp, 0x7c, 15, 12)
#define MFHCA_PORT_EXTENDED_SUPPORTED (mfhca_smp, 0x7c, 11, 8)
#define MFHCA_PORT_EXTENDED_ENABLED   (mfhca_smp, 0x7c, 4, 0)

/* Capabilities. */
#define MFHCA_PORT_HAS_SL_MAPPING      (1U << 6)
#define MFHCA_PORT_HAS_EXTENDED_SPEEDS (1U << 14)

#define MFHCA_EXTENDED_FDR 1

#define CX_VENDOR_PORT_IS_FDR10 (mfhca_smp, 0x4c, 0, 0)

/* SLtoVLMappingTable: four bits for each SL, from the top of 64. */
#define MFHCA_SL_TO_VL (mfhca_smp, 0x40)

static inline unsigned int mfhca_lane_of(__u64 lanes, unsigned int sl)
{
	return lanes >> (60 - 4 * sl) & 0xf;
}

#define MFHCA_SWITCH_LINEAR_CAP	   (mfhca_smp, 0x40, 31, 16)
#define MFHCA_SWITCH_MULTICAST_CAP (mfhca_smp, 0x44, 31, 16)
#define MFHCA_SWITCH_LINEAR_TOP	   (mfhca_smp, 0x44, 15, 0)
#define MFHCA_SWITCH_LIFETIME	   (mfhca_smp, 0x48, 7, 3)
#define MFHCA_SWITCH_PORT_CHANGED  (mfhca_smp, 0x48, 2, 2)

/* A multicast table's modifier: which 16 ports, and which 32 LIDs. */
#define MFHCA_MULTICAST_POSITION (mfhca_smp, 0x14, 31, 28)
#define MFHCA_MULTICAST_BLOCK	 (mfhca_smp, 0x14, 8, 0)

#define MFHCA_NOTICE_GENERIC	(mfhca_smp, 0x40, 31, 31)
#define MFHCA_NOTICE_TYPE	(mfhca_smp, 0x40, 30, 24)
#define MFHCA_NOTICE_PRODUCER	(mfhca_smp, 0x40, 23, 0)
#define MFHCA_NOTICE_TRAP	(mfhca_smp, 0x44, 31, 16)
#define MFHCA_NOTICE_ISSUER_LID (mfhca_smp, 0x44, 15, 0)
#define MFHCA_NOTICE_SWITCH_LID (mfhca_smp, 0x48, 15, 0)

#define MFHCA_PERFORMANCE_DATA_SIZE 192

#define MFHCA_CLASS_INFO_BASE_VERSION  (mfhca_smp, 0x40, 31, 24)
#define MFHCA_CLASS_INFO_VERSION       (mfhca_smp, 0x40, 23, 16)
#define MFHCA_CLASS_INFO_WIDE_TRAFFIC  (mfhca_smp, 0x40, 10, 10)
#define MFHCA_CLASS_INFO_RESPONSE_TIME (mfhca_smp, 0x44, 4, 0)

/* The traffic counters: words sent and received, then packets likewise. */
#define MFHCA_COUNTERS_PORT	  (mfhca_smp, 0x40, 23, 16)
#define MFHCA_COUNTERS_SELECT	  (mfhca_smp, 0x40, 15, 0)
#define MFHCA_COUNTERS_TRAFFIC	  (mfhca_smp, 0x58)
#define MFHCA_COUNTERS_TRAFFIC_64 (mfhca_smp, 0x48)
/* Where their bits start in the select field of the 32-bit counters. */
#define MFHCA_COUNTERS_FIRST_TRAFFIC_BIT 12

/* The rest of PortCounters, and the bits that select three of them. */
#define MFHCA_COUNTERS_SYMBOL_ERRORS	 (mfhca_smp, 0x44, 31, 16)
#define MFHCA_COUNTERS_LINK_RECOVERIES	 (mfhca_smp, 0x44, 15, 8)
#define MFHCA_COUNTERS_LINK_DOWNED	 (mfhca_smp, 0x44, 7, 0)
#define MFHCA_COUNTERS_RCV_ERRORS	 (mfhca_smp, 0x48, 31, 16)
#define MFHCA_COUNTERS_RCV_REMOTE_ERRORS (mfhca_smp, 0x48, 15, 0)
#define MFHCA_COUNTERS_RCV_RELAY_ERRORS	 (mfhca_smp, 0x4c, 31, 16)
#define MFHCA_COUNTERS_XMIT_DISCARDS	 (mfhca_smp, 0x4c, 15, 0)
#define MFHCA_COUNTERS_XMIT_CONSTRAINTS	 (mfhca_smp, 0x50, 31, 24)
#define MFHCA_COUNTERS_RCV_CONSTRAINTS	 (mfhca_smp, 0x50, 23, 16)
#define MFHCA_COUNTERS_LINK_INTEGRITY	 (mfhca_smp, 0x50, 7, 4)
#define MFHCA_COUNTERS_BUFFER_OVERRUNS	 (mfhca_smp, 0x50, 3, 0)
#define MFHCA_COUNTERS_VL15_DROPPED	 (mfhca_smp, 0x54, 15, 0)
#define MFHCA_COUNTERS_XMIT_WAIT	 (mfhca_smp, 0x68, 31, 0)
#define MFHCA_SELECT_LINK_DOWNED	 (1 << 2)
#define MFHCA_SELECT_RCV_ERRORS		 (1 << 3)
#define MFHCA_SELECT_XMIT_DISCARDS	 (1 << 6)

#endif

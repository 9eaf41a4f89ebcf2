/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Event queue entries, which all generations lay out alike. */
#ifndef MFHCA_HW_EQE_H
#define MFHCA_HW_EQE_H

#include <mfhca/hw/field.h>

enum mfhca_event_type {
	MFHCA_EVENT_COMPLETION = 0x00,
	MFHCA_EVENT_PATH_MIGRATED = 0x01,
	MFHCA_EVENT_COMM_ESTABLISHED = 0x02,
	MFHCA_EVENT_SQ_DRAINED = 0x03,
	MFHCA_EVENT_CQ_ERROR = 0x04,
	MFHCA_EVENT_QP_FATAL = 0x05,
	MFHCA_EVENT_EEC_FATAL = 0x06,
	MFHCA_EVENT_MIGRATION_FAILED = 0x07,
	MFHCA_EVENT_DEVICE_FATAL = 0x08,
	MFHCA_EVENT_PORT_CHANGE = 0x09,
	MFHCA_EVENT_COMMAND = 0x0a,
	MFHCA_EVENT_ECC_ERROR = 0x0e,
	MFHCA_EVENT_QP_INVALID_REQUEST = 0x10,
	MFHCA_EVENT_QP_ACCESS_ERROR = 0x11,
	MFHCA_EVENT_SRQ_FATAL = 0x12,
	MFHCA_EVENT_LAST_WQE = 0x13,
	MFHCA_EVENT_SRQ_LIMIT = 0x14,
	CX_EVENT_VF_COMMAND = 0x18,
	CX_EVENT_REQUEST = 0x1a, /* GET_OP_REQ tells for what */
	CX_EVENT_WARNING = 0x1b,
	CX_EVENT_VF_RESET = 0x1c,
	CX_EVENT_PORT_MANAGED = 0x1d, /* subtype: the attribute that was set */
};

/*
 * InfiniHost clears the owner bit, and the host sets it again. ConnectX writes
 * the parity of the lap, zero first; a 64-byte entry has this as its second
 * half.
 */
MFHCA_LAYOUT(mfhca_eqe, 0x20);
#define MFHCA_EQE_TYPE	    (mfhca_eqe, 0x00, 23, 16)
#define MFHCA_EQE_SUBTYPE   (mfhca_eqe, 0x00, 7, 0)
#define MFHCA_EQE_NUMBER    (mfhca_eqe, 0x04, 23, 0) /* of the QP, CQ or SRQ */
#define MFHCA_EQE_TOKEN	    (mfhca_eqe, 0x04, 15, 0)
#define MFHCA_EQE_STATUS    (mfhca_eqe, 0x0c, 7, 0) /* or a CQ's syndrome */
#define MFHCA_EQE_PORT	    (mfhca_eqe, 0x0c, 31, 28)
#define MFHCA_EQE_OUT_PARAM (mfhca_eqe, 0x10)
#define MFHCA_EQE_OWNER	    (mfhca_eqe, 0x1c, 7, 7)

/* Subtypes of a port change. */
#define MFHCA_PORT_WENT_DOWN   1
#define MFHCA_PORT_WENT_ACTIVE 4

/* What a subnet manager has set: of PortInfo, or else the new SL mapping. */
#define CX_EQE_MANAGED_PORT (mfhca_eqe, 0x04, 7, 0)
#define CX_EQE_SM_LID	    (mfhca_eqe, 0x08, 31, 16)
#define CX_EQE_LID	    (mfhca_eqe, 0x08, 15, 0)
#define CX_EQE_CHANGES	    (mfhca_eqe, 0x0c, 31, 0)
#define CX_EQE_SM_SL	    (mfhca_eqe, 0x10, 3, 0)
#define CX_EQE_LANES	    (mfhca_eqe, 0x08)

enum cx_port_change {
	CX_CHANGED_SM_LID = 1 << 0,
	CX_CHANGED_GID_PREFIX = 1 << 1,
	CX_CHANGED_LID = 1 << 2,
	CX_CHANGED_REREGISTER = 1 << 3,
	CX_CHANGED_SM_SL = 1 << 4,
};

/* A subtype of a warning, and its degrees Celsius. */
#define CX_WARNING_HEAT	  0
#define CX_EQE_DEGREES	  (mfhca_eqe, 0x04, 31, 16)
#define CX_EQE_HEAT_LIMIT (mfhca_eqe, 0x04, 15, 0)

/* Syndromes of a CQ error. */
#define MFHCA_CQ_OVERRUN      1
#define MFHCA_CQ_ACCESS_ERROR 2

/* An EQ context names MSI-X vector n as this plus n, and INTx by its pin. */
#define IH_EQ_MSIX_BASE 128

#endif

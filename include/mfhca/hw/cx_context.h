/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What ConnectX adds to the contexts.
 *
 * A queue's context names its pages by an MTT address and a page size, and its
 * doorbell record by a bus address. Every MTT address, an MPT's too, counts
 * bytes from the start of the MTT table.
 */
#ifndef MFHCA_HW_CX_CONTEXT_H
#define MFHCA_HW_CX_CONTEXT_H

#include <mfhca/hw/context.h>

/* An MPT that is not a region is a memory window. */
#define CX_MPT_MAY_BIND		 (mfhca_mpt, 0x00, 15, 15)
#define CX_MPT_BINDS_TO_QP	 (mfhca_mpt, 0x04, 7, 7) /* a window of type 2 */
#define CX_MPT_MAY_OPEN_REMOTE	 (mfhca_mpt, 0x0c, 28, 28) /* of a fast MR */
#define CX_MPT_FAST		 (mfhca_mpt, 0x0c, 27, 27)
#define CX_MPT_REMOTE_INVALIDATE (mfhca_mpt, 0x0c, 25, 25)
#define CX_MPT_LOCAL_INVALIDATE	 (mfhca_mpt, 0x0c, 24, 24)
#define CX_MPT_MTT_ENTRIES	 (mfhca_mpt, 0x34, 31, 0) /* of a fast MR */
#define CX_MPT_PAGE_SHIFT	 (mfhca_mpt, 0x38, 20, 0)

/*
 * The status of an entry that waits for a fast registration or a type 2 bind.
 * To change a region in place: HW2SW_MPT, edit the entry in ICM, give it the
 * status MFHCA_MPT_DEVICE_OWNS, and SYNC_TPT.
 */
#define CX_MPT_FREE 0x3

/* Two words of each queue's context. The second has the address's low bits. */
MFHCA_LAYOUT(cx_pages, 8);
#define CX_PAGES_LOG_SIZE (cx_pages, 0x00, 29, 24) /* page shift minus 12 */
#define CX_PAGES_MTT_HIGH (cx_pages, 0x00, 7, 0)
#define CX_PAGES_MTT_LOW  (cx_pages, 0x04, 31, 0)

/* MFHCA_EQC_INTERRUPT is the MSI-X vector, and ignored while INTx is used. */
#define CX_EQC_PAGES (mfhca_eqc, 0x18) /* a struct cx_pages */

#define CX_CQC_TIMESTAMPS (mfhca_cqc, 0x00, 19, 19)
#define CX_CQC_COLLAPSED  (mfhca_cqc, 0x00, 18, 18)
#define CX_CQC_PERIOD	  (mfhca_cqc, 0x10, 31, 16) /* microseconds */
#define CX_CQC_MAX_COUNT  (mfhca_cqc, 0x10, 15, 0)
#define CX_CQC_PAGES	  (mfhca_cqc, 0x18)
#define CX_CQC_RECORD	  (mfhca_cqc, 0x38) /* two words: consumer index, arm */

MFHCA_LAYOUT(cx_srqc, 0x30);
#define CX_SRQC_LOG_SIZE  (cx_srqc, 0x00, 27, 24)
#define CX_SRQC_NUMBER	  (cx_srqc, 0x00, 23, 0)
#define CX_SRQC_LOG_UNITS (cx_srqc, 0x04, 26, 24) /* WQE shift minus 4 */
#define CX_SRQC_XRCD	  (cx_srqc, 0x04, 15, 0)
#define CX_SRQC_CQ	  (cx_srqc, 0x08, 23, 0) /* for XRC */
#define CX_SRQC_PAGES	  (cx_srqc, 0x10)
#define CX_SRQC_PD	  (cx_srqc, 0x18, 23, 0)
#define CX_SRQC_LIMIT	  (cx_srqc, 0x1c, 31, 16)
#define CX_SRQC_RECORD	  (cx_srqc, 0x28)

#define CX_PATH_COUNTER	 (mfhca_qp_path, 0x04, 31, 24)
#define CX_PATH_ETHERNET (mfhca_qp_path, 0x08, 24, 24)
/* On Ethernet, MFHCA_PATH_PATH_BITS is an index into the MAC table. */
#define CX_NO_COUNTER 0xff

/* The byte that names a QP's scheduler queue also gives its port and SL. */
MFHCA_LAYOUT(cx_schedule, 0x0c);
#define CX_SCHEDULE_QUEUE	   (cx_schedule, 0x00, 31, 24)
#define CX_SCHEDULE_PORT	   (cx_schedule, 0x00, 30, 30) /* minus one */
#define CX_SCHEDULE_SL		   (cx_schedule, 0x00, 29, 26)
#define CX_SCHEDULE_PRIORITY	   (cx_schedule, 0x00, 29, 27) /* on Ethernet */
#define CX_SCHEDULE_FORCE_PRIORITY (cx_schedule, 0x00, 14, 14)
#define CX_SCHEDULE_MAC_HIGH	   (cx_schedule, 0x04, 15, 0) /* of the peer */
#define CX_SCHEDULE_MAC_LOW	   (cx_schedule, 0x08, 31, 0)

/* Values of CX_SCHEDULE_QUEUE, before the port and the SL go in. */
#define CX_QUEUE_DEFAULT 0x83
#define CX_QUEUE_QP0	 0x3f

struct cx_path {
	struct mfhca_qp_path address;
	struct cx_schedule schedule;
};
MFHCA_ASSERT_SIZE(cx_path, 0x2c);

/*
 * Both work queues lie in one buffer: first the one with the larger stride, or
 * the send queue on a tie. The port counts from INIT2RTR on.
 */
#define CX_QPC_PD		 (mfhca_qpc, 0x04, 23, 0)
#define CX_QPC_NO_PREFETCH	 (mfhca_qpc, 0x08, 15, 15)
#define CX_QPC_ROCE_V2		 (mfhca_qpc, 0x08, 7, 7) /* set by INIT2RTR */
#define CX_QPC_RESERVED_LKEY	 (mfhca_qpc, 0x08, 4, 4) /* may be used */
#define CX_QPC_PATH		 (mfhca_qpc, 0x18) /* a struct cx_path */
#define CX_QPC_ALT_PATH		 (mfhca_qpc, 0x44)
#define CX_QPC_RNR_RETRIES	 (mfhca_qpc, 0x70, 15, 13)
#define CX_QPC_FAST_REGISTRATION (mfhca_qpc, 0x70, 11, 11) /* may be posted */
#define CX_QPC_XRCD		 (mfhca_qpc, 0x98, 15, 0)
#define CX_QPC_RECORD		 (mfhca_qpc, 0xa0) /* zero without a receive queue */
#define CX_QPC_PAGES		 (mfhca_qpc, 0xc8)

#endif

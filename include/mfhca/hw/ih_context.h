/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Object contexts of the InfiniHost family. Names that start with IH hold for
 * Tavor and Arbel, the others for Arbel alone.
 *
 * A queue lives in a memory region, so its context gives an L_Key and an
 * address in that region. Drivers register each ring at address zero.
 */
#ifndef MFHCA_HW_IH_CONTEXT_H
#define MFHCA_HW_IH_CONTEXT_H

#include <mfhca/hw/field.h>
#include <mfhca/hw/qp.h>

MFHCA_LAYOUT(ih_mpt, 0x40);
#define IH_MPT_STATUS	   ih_mpt, 0x00, 31, 28
#define IH_MPT_MEMORY_IO   ih_mpt, 0x00, 17, 17
#define IH_MPT_ACCESS	   ih_mpt, 0x00, 14, 10 /* enum mfhca_access */
#define IH_MPT_PHYSICAL	   ih_mpt, 0x00, 9, 9
#define IH_MPT_REGION	   ih_mpt, 0x00, 8, 8
#define IH_MPT_LOG_PAGES   ih_mpt, 0x04, 4, 0 /* page shift minus 12 */
#define IH_MPT_INDEX	   ih_mpt, 0x08, 31, 0 /* with its generation bits */
#define IH_MPT_PD	   ih_mpt, 0x0c, 23, 0
#define IH_MPT_START	   ih_mpt, 0x10
#define IH_MPT_LENGTH	   ih_mpt, 0x18
#define IH_MPT_MTT_ADDRESS ih_mpt, 0x2c /* absolute, in ICM */

/* The status in SW2HW_MPT's mailbox, and of an entry that is not in use. */
#define IH_MPT_HOST_OWNS 0xf

/* Arbel and ConnectX make a key by rotating the MPT index. */
static inline __u32 mfhca_index_to_key(__u32 index)
{
	return index << 8 | index >> 24;
}

static inline __u32 mfhca_key_to_index(__u32 key)
{
	return key >> 8 | key << 24;
}

MFHCA_LAYOUT(ih_eqc, 0x40);
#define IH_EQC_DEVICE_OWNS ih_eqc, 0x00, 24, 24
#define IH_EQC_TRANSLATED  ih_eqc, 0x00, 18, 18
#define ARBEL_EQC_NATIVE   ih_eqc, 0x00, 11, 11
#define IH_EQC_ARMED	   ih_eqc, 0x00, 8, 8
#define IH_EQC_START	   ih_eqc, 0x04
#define IH_EQC_LOG_SIZE	   ih_eqc, 0x0c, 28, 24
#define IH_EQC_INTERRUPT   ih_eqc, 0x14, 7, 0
#define ARBEL_EQC_PD	   ih_eqc, 0x18, 23, 0
#define IH_EQC_LKEY	   ih_eqc, 0x1c, 31, 0

/* RESIZE_CQ takes one too, with only the start, the size and the key. */
MFHCA_LAYOUT(ih_cqc, 0x40);
#define IH_CQC_TRANSLATED	  ih_cqc, 0x00, 18, 18
#define IH_CQC_START		  ih_cqc, 0x04
#define IH_CQC_LOG_SIZE		  ih_cqc, 0x0c, 28, 24
#define IH_CQC_UAR		  ih_cqc, 0x0c, 23, 0
#define IH_CQC_ERROR_EQ		  ih_cqc, 0x10, 7, 0
#define IH_CQC_EQ		  ih_cqc, 0x14, 7, 0
#define IH_CQC_PD		  ih_cqc, 0x18, 23, 0
#define IH_CQC_LKEY		  ih_cqc, 0x1c, 31, 0
#define IH_CQC_NUMBER		  ih_cqc, 0x30, 23, 0
#define ARBEL_CQC_CONSUMER_RECORD ih_cqc, 0x34, 31, 0
#define ARBEL_CQC_ARM_RECORD	  ih_cqc, 0x38, 31, 0

MFHCA_LAYOUT(arbel_srqc, 0x30);
#define ARBEL_SRQC_LOG_SIZE  arbel_srqc, 0x00, 27, 24
#define ARBEL_SRQC_NUMBER    arbel_srqc, 0x00, 23, 0
#define ARBEL_SRQC_LKEY	     arbel_srqc, 0x04, 31, 0
#define ARBEL_SRQC_RECORD    arbel_srqc, 0x08, 31, 0
#define ARBEL_SRQC_LOG_UNITS arbel_srqc, 0x0c, 31, 29 /* WQE shift minus 4 */
#define ARBEL_SRQC_UAR	     arbel_srqc, 0x0c, 23, 0
#define ARBEL_SRQC_START     arbel_srqc, 0x10
#define ARBEL_SRQC_EQ	     arbel_srqc, 0x18, 31, 24
#define ARBEL_SRQC_PD	     arbel_srqc, 0x18, 23, 0
#define ARBEL_SRQC_LIMIT     arbel_srqc, 0x1c, 31, 16

MFHCA_LAYOUT(ih_path, 0x20);
#define IH_PATH_PORT	      ih_path, 0x00, 25, 24
#define IH_PATH_PKEY_INDEX    ih_path, 0x00, 6, 0
#define IH_PATH_RNR_RETRIES   ih_path, 0x04, 31, 29
#define IH_PATH_GLOBAL	      ih_path, 0x04, 23, 23
#define IH_PATH_PATH_BITS     ih_path, 0x04, 22, 16
#define IH_PATH_DLID	      ih_path, 0x04, 15, 0
#define IH_PATH_ACK_TIMEOUT   ih_path, 0x08, 31, 27
#define IH_PATH_GID_INDEX     ih_path, 0x08, 23, 16
#define IH_PATH_RATE	      ih_path, 0x08, 11, 8
#define IH_PATH_HOP_LIMIT     ih_path, 0x08, 7, 0
#define IH_PATH_SL	      ih_path, 0x0c, 31, 28
#define IH_PATH_TRAFFIC_CLASS ih_path, 0x0c, 27, 20
#define IH_PATH_FLOW_LABEL    ih_path, 0x0c, 19, 0
#define IH_PATH_DGID	      ih_path, 0x10

MFHCA_LAYOUT(ih_qpc, 0x100);
#define IH_QPC_STATE		 ih_qpc, 0x00, 31, 28
#define IH_QPC_TRANSPORT	 ih_qpc, 0x00, 18, 16
#define IH_QPC_MIGRATION	 ih_qpc, 0x00, 12, 11
#define IH_QPC_DESCRIPTOR_EVENTS ih_qpc, 0x00, 8, 8
#define IH_QPC_MTU		 ih_qpc, 0x08, 31, 29 /* 128 << this */
#define IH_QPC_LOG_MAX_MESSAGE	 ih_qpc, 0x08, 28, 24
#define ARBEL_QPC_LOG_RQ_SIZE	 ih_qpc, 0x08, 22, 19
#define ARBEL_QPC_LOG_RQ_UNITS	 ih_qpc, 0x08, 18, 16 /* WQE shift minus 4 */
#define ARBEL_QPC_LOG_SQ_SIZE	 ih_qpc, 0x08, 14, 11
#define ARBEL_QPC_LOG_SQ_UNITS	 ih_qpc, 0x08, 10, 8
#define ARBEL_QPC_SCHEDULE	 ih_qpc, 0x08, 3, 0
#define IH_QPC_UAR		 ih_qpc, 0x0c, 23, 0
#define IH_QPC_NUMBER		 ih_qpc, 0x10, 23, 0
#define IH_QPC_REMOTE_QPN	 ih_qpc, 0x14, 23, 0
#define IH_QPC_PATH		 ih_qpc, 0x20 /* a struct ih_path */
#define IH_QPC_ALT_PATH		 ih_qpc, 0x40
#define IH_QPC_PD		 ih_qpc, 0x64, 23, 0
#define IH_QPC_LKEY		 ih_qpc, 0x6c, 31, 0
#define IH_QPC_ACK_FREQUENCY	 ih_qpc, 0x70, 31, 28
#define IH_QPC_FLIGHT_LIMIT	 ih_qpc, 0x70, 27, 24
#define IH_QPC_LOG_READS_SENT	 ih_qpc, 0x70, 23, 21
#define IH_QPC_RETRIES		 ih_qpc, 0x70, 18, 16
#define IH_QPC_MAY_READ		 ih_qpc, 0x70, 15, 15
#define IH_QPC_MAY_WRITE	 ih_qpc, 0x70, 14, 14
#define IH_QPC_MAY_ATOMIC	 ih_qpc, 0x70, 13, 13
#define IH_QPC_SIGNAL_SENDS	 ih_qpc, 0x70, 3, 3
#define IH_QPC_SEND_PSN		 ih_qpc, 0x78, 23, 0
#define IH_QPC_SEND_CQ		 ih_qpc, 0x7c, 23, 0
#define ARBEL_QPC_SQ_START	 ih_qpc, 0x80, 31, 0
#define ARBEL_QPC_SEND_RECORD	 ih_qpc, 0x84, 31, 0
#define IH_QPC_LOG_READS_SERVED	 ih_qpc, 0x90, 23, 21
#define IH_QPC_REMOTE_READ	 ih_qpc, 0x90, 15, 15
#define IH_QPC_REMOTE_WRITE	 ih_qpc, 0x90, 14, 14
#define IH_QPC_REMOTE_ATOMIC	 ih_qpc, 0x90, 13, 13
#define IH_QPC_IGNORE_CREDITS	 ih_qpc, 0x90, 4, 4 /* set with an SRQ */
#define IH_QPC_SIGNAL_RECEIVES	 ih_qpc, 0x90, 3, 3
#define IH_QPC_RNR_TIMER	 ih_qpc, 0x94, 28, 24
#define IH_QPC_RECEIVE_PSN	 ih_qpc, 0x94, 23, 0
#define IH_QPC_RDB_ADDRESS	 ih_qpc, 0x98, 31, 0 /* its low 32 bits */
#define IH_QPC_RECEIVE_CQ	 ih_qpc, 0x9c, 23, 0
#define ARBEL_QPC_RQ_START	 ih_qpc, 0xa0, 31, 0
#define ARBEL_QPC_RECEIVE_RECORD ih_qpc, 0xa4, 31, 0
#define IH_QPC_QKEY		 ih_qpc, 0xa8, 31, 0
#define IH_QPC_HAS_SRQ		 ih_qpc, 0xac, 24, 24
#define IH_QPC_SRQ		 ih_qpc, 0xac, 23, 0

/* The mailbox of every QP transition, and of QUERY_QP. */
struct ih_qp_mailbox {
	__be32 options; /* enum mfhca_qp_option */
	__be32 reserved0;
	struct ih_qpc context;
	__be32 reserved1[62];
};
MFHCA_ASSERT_SIZE(ih_qp_mailbox, 0x200);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Object contexts, with the fields that lie in the same place in every
 * generation. ih_context.h and cx_context.h have the other fields.
 */
#ifndef MFHCA_HW_CONTEXT_H
#define MFHCA_HW_CONTEXT_H

#include <mfhca/hw/field.h>
#include <mfhca/hw/qp.h>

MFHCA_LAYOUT(mfhca_mpt, 0x40);
#define MFHCA_MPT_STATUS      (mfhca_mpt, 0x00, 31, 28)
#define MFHCA_MPT_MEMORY_IO   (mfhca_mpt, 0x00, 17, 17)
#define MFHCA_MPT_ACCESS      (mfhca_mpt, 0x00, 14, 10) /* enum mfhca_access */
#define MFHCA_MPT_PHYSICAL    (mfhca_mpt, 0x00, 9, 9)
#define MFHCA_MPT_REGION      (mfhca_mpt, 0x00, 8, 8)
#define MFHCA_MPT_INDEX	      (mfhca_mpt, 0x08, 31, 0) /* with generation */
#define MFHCA_MPT_PD	      (mfhca_mpt, 0x0c, 23, 0)
#define MFHCA_MPT_START	      (mfhca_mpt, 0x10)
#define MFHCA_MPT_LENGTH      (mfhca_mpt, 0x18)
#define MFHCA_MPT_MTT_ADDRESS (mfhca_mpt, 0x2c)

/* The status in SW2HW_MPT's mailbox, and of an entry that is not in use. */
#define MFHCA_MPT_HOST_OWNS   0xf
#define MFHCA_MPT_DEVICE_OWNS 0

/* Arbel and ConnectX make a key by rotating the MPT index. */
static inline __u32 mfhca_index_to_key(__u32 index)
{
	return index << 8 | index >> 24;
}

static inline __u32 mfhca_key_to_index(__u32 key)
{
	return key >> 8 | key << 24;
}

MFHCA_LAYOUT(mfhca_eqc, 0x40);
#define MFHCA_EQC_NATIVE    (mfhca_eqc, 0x00, 11, 11) /* not on Tavor */
#define MFHCA_EQC_ARMED	    (mfhca_eqc, 0x00, 8, 8)
#define MFHCA_EQC_LOG_SIZE  (mfhca_eqc, 0x0c, 28, 24)
#define MFHCA_EQC_INTERRUPT (mfhca_eqc, 0x14, 7, 0)

/* RESIZE_CQ takes one too, with only the new ring's size and place. */
MFHCA_LAYOUT(mfhca_cqc, 0x40);
#define MFHCA_CQC_LOG_SIZE (mfhca_cqc, 0x0c, 28, 24)
#define MFHCA_CQC_UAR	   (mfhca_cqc, 0x0c, 23, 0)
#define MFHCA_CQC_EQ	   (mfhca_cqc, 0x14, 7, 0)

MFHCA_LAYOUT(mfhca_qp_path, 0x20);
#define MFHCA_PATH_PKEY_INDEX	 (mfhca_qp_path, 0x00, 6, 0)
#define MFHCA_PATH_GLOBAL	 (mfhca_qp_path, 0x04, 23, 23)
#define MFHCA_PATH_PATH_BITS	 (mfhca_qp_path, 0x04, 22, 16)
#define MFHCA_PATH_DLID		 (mfhca_qp_path, 0x04, 15, 0)
#define MFHCA_PATH_ACK_TIMEOUT	 (mfhca_qp_path, 0x08, 31, 27)
#define MFHCA_PATH_GID_INDEX	 (mfhca_qp_path, 0x08, 23, 16)
#define MFHCA_PATH_RATE		 (mfhca_qp_path, 0x08, 11, 8)
#define MFHCA_PATH_HOP_LIMIT	 (mfhca_qp_path, 0x08, 7, 0)
#define MFHCA_PATH_TRAFFIC_CLASS (mfhca_qp_path, 0x0c, 27, 20)
#define MFHCA_PATH_FLOW_LABEL	 (mfhca_qp_path, 0x0c, 19, 0)
#define MFHCA_PATH_DGID		 (mfhca_qp_path, 0x10)

/* Tavor has no use for the sizes of the two queues. */
MFHCA_LAYOUT(mfhca_qpc, 0x100);
#define MFHCA_QPC_STATE		   (mfhca_qpc, 0x00, 31, 28)
#define MFHCA_QPC_TRANSPORT	   (mfhca_qpc, 0x00, 18, 16)
#define MFHCA_QPC_MIGRATION	   (mfhca_qpc, 0x00, 12, 11)
#define MFHCA_QPC_MTU		   (mfhca_qpc, 0x08, 31, 29) /* 128 << this */
#define MFHCA_QPC_LOG_MAX_MESSAGE  (mfhca_qpc, 0x08, 28, 24)
#define MFHCA_QPC_LOG_RQ_SIZE	   (mfhca_qpc, 0x08, 22, 19)
#define MFHCA_QPC_LOG_RQ_UNITS	   (mfhca_qpc, 0x08, 18, 16) /* shift minus 4 */
#define MFHCA_QPC_LOG_SQ_SIZE	   (mfhca_qpc, 0x08, 14, 11)
#define MFHCA_QPC_LOG_SQ_UNITS	   (mfhca_qpc, 0x08, 10, 8)
#define MFHCA_QPC_UAR		   (mfhca_qpc, 0x0c, 23, 0)
#define MFHCA_QPC_NUMBER	   (mfhca_qpc, 0x10, 23, 0)
#define MFHCA_QPC_REMOTE_QPN	   (mfhca_qpc, 0x14, 23, 0)
#define MFHCA_QPC_ACK_FREQUENCY	   (mfhca_qpc, 0x70, 31, 28)
#define MFHCA_QPC_LOG_READS_SENT   (mfhca_qpc, 0x70, 23, 21)
#define MFHCA_QPC_RETRIES	   (mfhca_qpc, 0x70, 18, 16)
#define MFHCA_QPC_SEND_PSN	   (mfhca_qpc, 0x78, 23, 0)
#define MFHCA_QPC_SEND_CQ	   (mfhca_qpc, 0x7c, 23, 0)
#define MFHCA_QPC_LOG_READS_SERVED (mfhca_qpc, 0x90, 23, 21)
#define MFHCA_QPC_REMOTE_READ	   (mfhca_qpc, 0x90, 15, 15)
#define MFHCA_QPC_REMOTE_WRITE	   (mfhca_qpc, 0x90, 14, 14)
#define MFHCA_QPC_REMOTE_ATOMIC	   (mfhca_qpc, 0x90, 13, 13)
#define MFHCA_QPC_IGNORE_CREDITS   (mfhca_qpc, 0x90, 4, 4) /* set with an SRQ */
#define MFHCA_QPC_RNR_TIMER	   (mfhca_qpc, 0x94, 28, 24)
#define MFHCA_QPC_RECEIVE_PSN	   (mfhca_qpc, 0x94, 23, 0)
#define MFHCA_QPC_RECEIVE_CQ	   (mfhca_qpc, 0x9c, 23, 0)
#define MFHCA_QPC_QKEY		   (mfhca_qpc, 0xa8, 31, 0)
#define MFHCA_QPC_HAS_SRQ	   (mfhca_qpc, 0xac, 24, 24)
#define MFHCA_QPC_SRQ		   (mfhca_qpc, 0xac, 23, 0)

/* The mailbox of every QP transition, and of QUERY_QP. */
struct mfhca_qp_mailbox {
	__be32 options; /* enum mfhca_qp_option */
	__be32 reserved0;
	struct mfhca_qpc context;
	__be32 reserved1[62];
};
MFHCA_ASSERT_SIZE(mfhca_qp_mailbox, 0x200);

#endif

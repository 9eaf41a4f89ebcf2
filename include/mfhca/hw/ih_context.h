/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What the InfiniHost family adds to the contexts. Names that start with IH
 * hold for Tavor and Arbel.
 *
 * A queue lives in a memory region, so its context gives an L_Key and an
 * address in that region. Drivers register each ring at address zero.
 */
#ifndef MFHCA_HW_IH_CONTEXT_H
#define MFHCA_HW_IH_CONTEXT_H

#include <mfhca/hw/context.h>

/* An MPT's MTT address is absolute. Tavor's key is the MPT's index. */
#define IH_MPT_LOG_PAGES (mfhca_mpt, 0x04, 4, 0) /* page shift minus 12 */

#define IH_EQC_DEVICE_OWNS (mfhca_eqc, 0x00, 24, 24)
#define IH_EQC_TRANSLATED  (mfhca_eqc, 0x00, 18, 18)
#define IH_EQC_START	   (mfhca_eqc, 0x04)
#define TAVOR_EQC_UAR	   (mfhca_eqc, 0x0c, 23, 0)
#define TAVOR_EQC_PD	   (mfhca_eqc, 0x10, 23, 0)
#define ARBEL_EQC_PD	   (mfhca_eqc, 0x18, 23, 0)
#define IH_EQC_LKEY	   (mfhca_eqc, 0x1c, 31, 0)

#define IH_CQC_TRANSLATED	  (mfhca_cqc, 0x00, 18, 18)
#define IH_CQC_START		  (mfhca_cqc, 0x04)
#define IH_CQC_ERROR_EQ		  (mfhca_cqc, 0x10, 7, 0)
#define IH_CQC_PD		  (mfhca_cqc, 0x18, 23, 0)
#define IH_CQC_LKEY		  (mfhca_cqc, 0x1c, 31, 0)
#define IH_CQC_NUMBER		  (mfhca_cqc, 0x30, 23, 0)
#define ARBEL_CQC_CONSUMER_RECORD (mfhca_cqc, 0x34, 31, 0)
#define ARBEL_CQC_ARM_RECORD	  (mfhca_cqc, 0x38, 31, 0)

MFHCA_LAYOUT(tavor_srqc, 0x20);
#define TAVOR_SRQC_START (tavor_srqc, 0x00) /* less the next field */
#define TAVOR_SRQC_UNITS (tavor_srqc, 0x04, 5, 0) /* WQE size over 16 */
#define TAVOR_SRQC_PD	 (tavor_srqc, 0x08, 23, 0)
#define TAVOR_SRQC_LKEY	 (tavor_srqc, 0x0c, 31, 0)
#define TAVOR_SRQC_UAR	 (tavor_srqc, 0x10, 23, 0)
#define TAVOR_SRQC_LIMIT (tavor_srqc, 0x14, 31, 16)

MFHCA_LAYOUT(arbel_srqc, 0x30);
#define ARBEL_SRQC_LOG_SIZE  (arbel_srqc, 0x00, 27, 24)
#define ARBEL_SRQC_NUMBER    (arbel_srqc, 0x00, 23, 0)
#define ARBEL_SRQC_LKEY	     (arbel_srqc, 0x04, 31, 0)
#define ARBEL_SRQC_RECORD    (arbel_srqc, 0x08, 31, 0)
#define ARBEL_SRQC_LOG_UNITS (arbel_srqc, 0x0c, 31, 29) /* shift minus 4 */
#define ARBEL_SRQC_UAR	     (arbel_srqc, 0x0c, 23, 0)
#define ARBEL_SRQC_START     (arbel_srqc, 0x10)
#define ARBEL_SRQC_EQ	     (arbel_srqc, 0x18, 31, 24)
#define ARBEL_SRQC_PD	     (arbel_srqc, 0x18, 23, 0)
#define ARBEL_SRQC_LIMIT     (arbel_srqc, 0x1c, 31, 16)

#define IH_PATH_PORT	    (mfhca_qp_path, 0x00, 25, 24)
#define IH_PATH_RNR_RETRIES (mfhca_qp_path, 0x04, 31, 29)
#define IH_PATH_SL	    (mfhca_qp_path, 0x0c, 31, 28)

#define IH_QPC_DESCRIPTOR_EVENTS (mfhca_qpc, 0x00, 8, 8)
#define TAVOR_QPC_SCHEDULE	 (mfhca_qpc, 0x04, 3, 0)
#define ARBEL_QPC_SCHEDULE	 (mfhca_qpc, 0x08, 3, 0)
#define IH_QPC_PATH		 (mfhca_qpc, 0x20) /* a struct mfhca_qp_path */
#define IH_QPC_ALT_PATH		 (mfhca_qpc, 0x40)
#define IH_QPC_PD		 (mfhca_qpc, 0x64, 23, 0)
#define IH_QPC_LKEY		 (mfhca_qpc, 0x6c, 31, 0)
#define IH_QPC_FLIGHT_LIMIT	 (mfhca_qpc, 0x70, 27, 24)
#define IH_QPC_MAY_READ		 (mfhca_qpc, 0x70, 15, 15)
#define IH_QPC_MAY_WRITE	 (mfhca_qpc, 0x70, 14, 14)
#define IH_QPC_MAY_ATOMIC	 (mfhca_qpc, 0x70, 13, 13)
#define IH_QPC_SIGNAL_SENDS	 (mfhca_qpc, 0x70, 3, 3)
#define ARBEL_QPC_SQ_START	 (mfhca_qpc, 0x80, 31, 0)
#define ARBEL_QPC_SEND_RECORD	 (mfhca_qpc, 0x84, 31, 0)
#define IH_QPC_SIGNAL_RECEIVES	 (mfhca_qpc, 0x90, 3, 3)
#define IH_QPC_RDB_ADDRESS	 (mfhca_qpc, 0x98, 31, 0) /* its low 32 bits */
#define ARBEL_QPC_RQ_START	 (mfhca_qpc, 0xa0, 31, 0)
#define ARBEL_QPC_RECEIVE_RECORD (mfhca_qpc, 0xa4, 31, 0)

#endif

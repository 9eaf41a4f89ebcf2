/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Bring-up mailboxes of the InfiniHost family. Names that start with IH hold
 * for Tavor and Arbel, the others for Arbel alone.
 */
#ifndef MFHCA_HW_IH_SETUP_H
#define MFHCA_HW_IH_SETUP_H

#include <mfhca/hw/field.h>

/* QUERY_FW. The driver reduces its addresses to offsets into BAR0. */
MFHCA_LAYOUT(ih_fw, 0x100);
#define ARBEL_FW_PAGES	     ih_fw, 0x00, 31, 16
#define IH_FW_MAJOR	     ih_fw, 0x00, 15, 0
#define IH_FW_SUBMINOR	     ih_fw, 0x04, 31, 16
#define IH_FW_MINOR	     ih_fw, 0x04, 15, 0
#define IH_FW_LOG_COMMANDS   ih_fw, 0x0c, 7, 0
#define ARBEL_FW_CLEAR_INT   ih_fw, 0x20
#define IH_FW_ERROR_BUFFER   ih_fw, 0x30
#define IH_FW_ERROR_WORDS    ih_fw, 0x38, 31, 0
#define ARBEL_FW_EQ_ARM	     ih_fw, 0x40
#define ARBEL_FW_EQ_CONSUMER ih_fw, 0x48

/* The word of the arm register that has a bit for each of EQs 0 to 31. */
#define ARBEL_EQ_ARM_LOW 4
/* Bytes from one EQ's consumer index register to the next. */
#define ARBEL_EQ_CONSUMER_STRIDE 8

/* Two words with a bit for each INTx pin; the second has pins 0 to 31. */
#define IH_CLEAR_INT_SIZE 8

/* QUERY_DEV_LIM. */
MFHCA_LAYOUT(ih_limits, 0x100);
#define IH_LIM_LOG_SRQ_SIZE	ih_limits, 0x10, 31, 24
#define IH_LIM_LOG_QP_SIZE	ih_limits, 0x10, 23, 16
#define IH_LIM_LOG_RSVD_QPS	ih_limits, 0x10, 11, 8
#define IH_LIM_LOG_QPS		ih_limits, 0x10, 4, 0
#define IH_LIM_LOG_RSVD_SRQS	ih_limits, 0x14, 31, 28
#define IH_LIM_LOG_SRQS		ih_limits, 0x14, 20, 16
#define IH_LIM_LOG_CQ_SIZE	ih_limits, 0x18, 23, 16
#define IH_LIM_LOG_RSVD_CQS	ih_limits, 0x18, 11, 8
#define IH_LIM_LOG_CQS		ih_limits, 0x18, 4, 0
#define IH_LIM_LOG_MPTS		ih_limits, 0x1c, 21, 16
#define IH_LIM_LOG_RSVD_EQS	ih_limits, 0x1c, 11, 8
#define IH_LIM_LOG_EQS		ih_limits, 0x1c, 2, 0
#define IH_LIM_LOG_RSVD_MTTS	ih_limits, 0x20, 31, 28 /* entries, on Arbel */
#define IH_LIM_LOG_RSVD_MPTS	ih_limits, 0x20, 11, 8
#define IH_LIM_LOG_MTT_SEGMENTS ih_limits, 0x20, 5, 0
#define IH_LIM_LOG_READS_SENT	ih_limits, 0x28, 21, 16 /* per QP */
#define IH_LIM_LOG_READS_SERVED ih_limits, 0x28, 5, 0 /* per QP */
#define IH_LIM_LOG_READS_TOTAL	ih_limits, 0x2c, 5, 0
#define IH_LIM_ACK_DELAY	ih_limits, 0x34, 20, 16
#define IH_LIM_MTU		ih_limits, 0x34, 15, 12
#define IH_LIM_PORT_WIDTH	ih_limits, 0x34, 11, 8
#define IH_LIM_VL_CAP		ih_limits, 0x34, 7, 4
#define IH_LIM_PORTS		ih_limits, 0x34, 3, 0
#define IH_LIM_LOG_GIDS		ih_limits, 0x38, 3, 0
#define IH_LIM_RATES		ih_limits, 0x3c, 31, 16 /* a bit per arbel_rate */
#define IH_LIM_LOG_PKEYS	ih_limits, 0x3c, 3, 0
#define IH_LIM_FLAGS		ih_limits, 0x44, 31, 0
#define IH_LIM_RSVD_UARS	ih_limits, 0x48, 31, 28
#define IH_LIM_LOG_UAR_MIB	ih_limits, 0x48, 21, 16
#define IH_LIM_LOG_PAGE_SIZE	ih_limits, 0x48, 7, 0
#define IH_LIM_SEND_SGES	ih_limits, 0x50, 23, 16
#define IH_LIM_SEND_WQE_SIZE	ih_limits, 0x50, 15, 0
#define ARBEL_LIM_RECV_SGES	ih_limits, 0x54, 23, 16
#define ARBEL_LIM_RECV_WQE_SIZE ih_limits, 0x54, 15, 0
#define IH_LIM_LOG_GROUP_QPS	ih_limits, 0x60, 23, 16
#define IH_LIM_LOG_GROUPS	ih_limits, 0x60, 7, 0
#define IH_LIM_RSVD_PDS		ih_limits, 0x64, 31, 28
#define IH_LIM_LOG_PDS		ih_limits, 0x64, 21, 16
#define IH_LIM_QPC_SIZE		ih_limits, 0x80, 15, 0
#define IH_LIM_EQPC_SIZE	ih_limits, 0x84, 15, 0 /* extended QP context */
#define IH_LIM_EQC_SIZE		ih_limits, 0x88, 31, 16
#define IH_LIM_CQC_SIZE		ih_limits, 0x88, 15, 0
#define IH_LIM_SRQC_SIZE	ih_limits, 0x8c, 31, 16
#define IH_LIM_UAR_SCRATCH_SIZE ih_limits, 0x8c, 15, 0
#define ARBEL_LIM_MTT_SIZE	ih_limits, 0x90, 31, 16
#define ARBEL_LIM_MPT_SIZE	ih_limits, 0x90, 15, 0
#define ARBEL_LIM_ICM_SIZE	ih_limits, 0xa0

enum ih_capability {
	IH_CAP_RC = 1 << 0,
	IH_CAP_UC = 1 << 1,
	IH_CAP_UD = 1 << 2,
	IH_CAP_SRQ = 1 << 6,
	IH_CAP_PKEY_COUNTER = 1 << 8,
	IH_CAP_QKEY_COUNTER = 1 << 9,
	IH_CAP_ATOMIC = 1 << 18,
	IH_CAP_AV_PORT_CHECK = 1 << 20,
	IH_CAP_MULTICAST = 1 << 21,
};

/* A static rate, as a share of the port's. */
enum arbel_rate {
	ARBEL_RATE_FULL = 0,
	ARBEL_RATE_QUARTER = 1,
	ARBEL_RATE_EIGHTH = 2,
	ARBEL_RATE_HALF = 3,
};

/* Bytes of ICM for each incoming READ or atomic that a QP may have. */
#define IH_RDB_SIZE 0x20

/* QUERY_ADAPTER. */
MFHCA_LAYOUT(ih_adapter, 0x100);
#define IH_ADAPTER_INTA_PIN ih_adapter, 0x10, 31, 24
/* Text, with the bytes of each word reversed. */
#define IH_ADAPTER_BOARD_ID ih_adapter, 0xf0
#define IH_BOARD_ID_SIZE    16

/*
 * INIT_HCA. A table's size sits in the low bits of its base: set the base
 * first, and drop IH_INIT_BASE_LOW_BITS when reading it.
 */
MFHCA_LAYOUT(ih_init_hca, 0x200);
#define IH_INIT_BASE_LOW_BITS	  0x1fULL
#define IH_INIT_BIG_ENDIAN_HOST	  ih_init_hca, 0x14, 1, 1
#define IH_INIT_CHECK_AV_PORT	  ih_init_hca, 0x14, 0, 0
#define IH_INIT_QPC_BASE	  ih_init_hca, 0x30
#define IH_INIT_LOG_QPS		  ih_init_hca, 0x34, 4, 0
#define IH_INIT_EEC_BASE	  ih_init_hca, 0x40
#define IH_INIT_SRQC_BASE	  ih_init_hca, 0x48
#define IH_INIT_LOG_SRQS	  ih_init_hca, 0x4c, 4, 0
#define IH_INIT_CQC_BASE	  ih_init_hca, 0x50
#define IH_INIT_LOG_CQS		  ih_init_hca, 0x54, 4, 0
#define IH_INIT_EQPC_BASE	  ih_init_hca, 0x60
#define IH_INIT_EEEC_BASE	  ih_init_hca, 0x70
#define IH_INIT_EQC_BASE	  ih_init_hca, 0x80
#define IH_INIT_LOG_EQS		  ih_init_hca, 0x84, 4, 0
#define IH_INIT_RDB_BASE	  ih_init_hca, 0x90
#define IH_INIT_MGM_BASE	  ih_init_hca, 0xc0
#define IH_INIT_LOG_MGM_SIZE	  ih_init_hca, 0xd0, 15, 0
#define IH_INIT_MGM_HASH_SIZE	  ih_init_hca, 0xd4, 15, 0
#define IH_INIT_LOG_MGMS	  ih_init_hca, 0xd8, 7, 0
#define IH_INIT_MPT_BASE	  ih_init_hca, 0xf0
#define IH_INIT_LOG_MPTS	  ih_init_hca, 0xf8, 7, 0
#define IH_INIT_MTT_BASE	  ih_init_hca, 0x100
#define ARBEL_INIT_LOG_UARC_PAGES ih_init_hca, 0x128, 23, 16
#define ARBEL_INIT_LOG_UARS	  ih_init_hca, 0x128, 15, 8
#define IH_INIT_LOG_UAR_PAGES	  ih_init_hca, 0x128, 7, 0 /* per host page */
#define IH_INIT_UAR_SCRATCH_BASE  ih_init_hca, 0x130
#define ARBEL_INIT_UARC_BASE	  ih_init_hca, 0x138

/* INIT_IB. */
MFHCA_LAYOUT(ih_init_port, 0x38);
#define IH_PORT_MTU    ih_init_port, 0x00, 15, 12
#define IH_PORT_WIDTH  ih_init_port, 0x00, 11, 8
#define IH_PORT_VL_CAP ih_init_port, 0x00, 7, 4
#define IH_PORT_GIDS   ih_init_port, 0x04, 15, 0
#define IH_PORT_PKEYS  ih_init_port, 0x08, 15, 0

/* SET_IB. */
MFHCA_LAYOUT(ih_set_port, 0x40);
#define IH_SET_CLEAR_QKEY_COUNTER ih_set_port, 0x00, 0, 0
#define IH_SET_CAPABILITIES	  ih_set_port, 0x04, 31, 0

#endif

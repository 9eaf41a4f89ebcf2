/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Bring-up mailboxes, with the fields that lie in the same place in every
 * generation that has them. ih_setup.h and cx_setup.h have the other fields.
 */
#ifndef MFHCA_HW_SETUP_H
#define MFHCA_HW_SETUP_H

#include <mfhca/hw/field.h>

/* QUERY_FW. The driver reduces its addresses to offsets into a BAR. */
MFHCA_LAYOUT(mfhca_fw, 0x100);
#define MFHCA_FW_PAGES	      (mfhca_fw, 0x00, 31, 16)
#define MFHCA_FW_MAJOR	      (mfhca_fw, 0x00, 15, 0)
#define MFHCA_FW_SUBMINOR     (mfhca_fw, 0x04, 31, 16)
#define MFHCA_FW_MINOR	      (mfhca_fw, 0x04, 15, 0)
#define MFHCA_FW_LOG_COMMANDS (mfhca_fw, 0x0c, 7, 0)
#define MFHCA_FW_CLEAR_INT    (mfhca_fw, 0x20)
#define MFHCA_FW_ERROR_BUFFER (mfhca_fw, 0x30)
#define MFHCA_FW_ERROR_WORDS  (mfhca_fw, 0x38, 31, 0)

/* Two words with a bit for each INTx pin; the second has pins 0 to 31. */
#define MFHCA_CLEAR_INT_SIZE 8

/* QUERY_DEV_LIM. */
MFHCA_LAYOUT(mfhca_dev_lim, 0x100);
#define MFHCA_LIM_LOG_SRQ_SIZE	(mfhca_dev_lim, 0x10, 31, 24)
#define MFHCA_LIM_LOG_QP_SIZE	(mfhca_dev_lim, 0x10, 23, 16)
#define MFHCA_LIM_LOG_RSVD_QPS	(mfhca_dev_lim, 0x10, 11, 8)
#define MFHCA_LIM_LOG_QPS	(mfhca_dev_lim, 0x10, 4, 0)
#define MFHCA_LIM_LOG_RSVD_SRQS (mfhca_dev_lim, 0x14, 31, 28)
#define MFHCA_LIM_LOG_SRQS	(mfhca_dev_lim, 0x14, 20, 16)
#define MFHCA_LIM_LOG_CQ_SIZE	(mfhca_dev_lim, 0x18, 23, 16)
#define MFHCA_LIM_LOG_RSVD_CQS	(mfhca_dev_lim, 0x18, 11, 8)
#define MFHCA_LIM_LOG_CQS	(mfhca_dev_lim, 0x18, 4, 0)
#define MFHCA_LIM_LOG_MPTS	(mfhca_dev_lim, 0x1c, 21, 16)
#define MFHCA_LIM_LOG_RSVD_EQS	(mfhca_dev_lim, 0x1c, 11, 8)
#define MFHCA_LIM_LOG_EQS	(mfhca_dev_lim, 0x1c, 3, 0)
/* Tavor counts MTT segments here, and the others entries. */
#define MFHCA_LIM_LOG_RSVD_MTTS	   (mfhca_dev_lim, 0x20, 31, 28)
#define MFHCA_LIM_LOG_RSVD_MPTS	   (mfhca_dev_lim, 0x20, 11, 8)
#define MFHCA_LIM_LOG_MTT_SEGMENTS (mfhca_dev_lim, 0x20, 5, 0)
#define MFHCA_LIM_LOG_READS_SENT   (mfhca_dev_lim, 0x28, 21, 16) /* per QP */
#define MFHCA_LIM_LOG_READS_SERVED (mfhca_dev_lim, 0x28, 5, 0) /* per QP */
#define MFHCA_LIM_LOG_READS_TOTAL  (mfhca_dev_lim, 0x2c, 5, 0)
#define MFHCA_LIM_ACK_DELAY	   (mfhca_dev_lim, 0x34, 20, 16)
#define MFHCA_LIM_PORTS		   (mfhca_dev_lim, 0x34, 3, 0)
#define MFHCA_LIM_RATES		   (mfhca_dev_lim, 0x3c, 31, 16) /* a bit per code */
#define MFHCA_LIM_FLAGS		   (mfhca_dev_lim, 0x44, 31, 0)
#define MFHCA_LIM_RSVD_UARS	   (mfhca_dev_lim, 0x48, 31, 28)
#define MFHCA_LIM_LOG_UAR_MIB	   (mfhca_dev_lim, 0x48, 21, 16)
#define MFHCA_LIM_LOG_PAGE_SIZE	   (mfhca_dev_lim, 0x48, 7, 0)
#define MFHCA_LIM_SEND_SGES	   (mfhca_dev_lim, 0x50, 23, 16)
#define MFHCA_LIM_SEND_WQE_SIZE	   (mfhca_dev_lim, 0x50, 15, 0)
#define MFHCA_LIM_RECV_SGES	   (mfhca_dev_lim, 0x54, 23, 16)
#define MFHCA_LIM_RECV_WQE_SIZE	   (mfhca_dev_lim, 0x54, 15, 0)
#define MFHCA_LIM_LOG_GROUP_QPS	   (mfhca_dev_lim, 0x60, 23, 16)
#define MFHCA_LIM_LOG_GROUPS	   (mfhca_dev_lim, 0x60, 7, 0)
#define MFHCA_LIM_RSVD_PDS	   (mfhca_dev_lim, 0x64, 31, 28)
#define MFHCA_LIM_LOG_PDS	   (mfhca_dev_lim, 0x64, 21, 16)
#define MFHCA_LIM_QPC_SIZE	   (mfhca_dev_lim, 0x80, 15, 0)
#define MFHCA_LIM_EQC_SIZE	   (mfhca_dev_lim, 0x88, 31, 16)
#define MFHCA_LIM_CQC_SIZE	   (mfhca_dev_lim, 0x88, 15, 0)
#define MFHCA_LIM_SRQC_SIZE	   (mfhca_dev_lim, 0x8c, 31, 16)
#define MFHCA_LIM_MTT_SIZE	   (mfhca_dev_lim, 0x90, 31, 16)
#define MFHCA_LIM_MPT_SIZE	   (mfhca_dev_lim, 0x90, 15, 0)
#define MFHCA_LIM_ICM_SIZE	   (mfhca_dev_lim, 0xa0)

enum mfhca_capability {
	MFHCA_CAP_RC = 1 << 0,
	MFHCA_CAP_UC = 1 << 1,
	MFHCA_CAP_UD = 1 << 2,
	MFHCA_CAP_XRC = 1 << 3,
	MFHCA_CAP_SRQ = 1 << 6,
	MFHCA_CAP_PKEY_COUNTER = 1 << 8,
	MFHCA_CAP_QKEY_COUNTER = 1 << 9,
	MFHCA_CAP_WINDOWS = 1 << 16,
	MFHCA_CAP_PATH_MIGRATION = 1 << 17,
	MFHCA_CAP_ATOMIC = 1 << 18,
	MFHCA_CAP_AV_PORT_CHECK = 1 << 20,
	MFHCA_CAP_MULTICAST = 1 << 21,
	MFHCA_CAP_ROCE = 1 << 30,
};

/* Bytes of ICM for each incoming READ or atomic that a QP may have. */
#define MFHCA_RDB_SIZE 0x20

/* QUERY_ADAPTER. */
MFHCA_LAYOUT(mfhca_board, 0x100);
#define MFHCA_ADAPTER_INTA_PIN (mfhca_board, 0x10, 31, 24)
/* Text, with the bytes of each word reversed. */
#define MFHCA_ADAPTER_BOARD_ID (mfhca_board, 0xf0)
#define MFHCA_BOARD_ID_SIZE    16

/*
 * INIT_HCA. A table's size sits in the low bits of its base: set the base
 * first, and drop MFHCA_INIT_BASE_LOW_BITS when reading it.
 */
#define MFHCA_INIT_BASE_LOW_BITS 0x1fULL
MFHCA_LAYOUT(mfhca_init_hca, 0x200);
#define MFHCA_INIT_BIG_ENDIAN_HOST (mfhca_init_hca, 0x14, 1, 1)
#define MFHCA_INIT_CHECK_AV_PORT   (mfhca_init_hca, 0x14, 0, 0)
#define MFHCA_INIT_QPC_BASE	   (mfhca_init_hca, 0x30)
#define MFHCA_INIT_LOG_QPS	   (mfhca_init_hca, 0x34, 4, 0)
#define MFHCA_INIT_SRQC_BASE	   (mfhca_init_hca, 0x48)
#define MFHCA_INIT_LOG_SRQS	   (mfhca_init_hca, 0x4c, 4, 0)
#define MFHCA_INIT_CQC_BASE	   (mfhca_init_hca, 0x50)
#define MFHCA_INIT_LOG_CQS	   (mfhca_init_hca, 0x54, 4, 0)
#define MFHCA_INIT_EQC_BASE	   (mfhca_init_hca, 0x80)
#define MFHCA_INIT_LOG_EQS	   (mfhca_init_hca, 0x84, 4, 0)
#define MFHCA_INIT_RDB_BASE	   (mfhca_init_hca, 0x90)
#define MFHCA_INIT_MGM_BASE	   (mfhca_init_hca, 0xc0)
#define MFHCA_INIT_LOG_MGM_SIZE	   (mfhca_init_hca, 0xd0, 15, 0)
#define MFHCA_INIT_LOG_MGMS	   (mfhca_init_hca, 0xd8, 7, 0)
#define MFHCA_INIT_MPT_BASE	   (mfhca_init_hca, 0xf0)
#define MFHCA_INIT_LOG_MPTS	   (mfhca_init_hca, 0xf8, 7, 0)
#define MFHCA_INIT_MTT_BASE	   (mfhca_init_hca, 0x100)
#define MFHCA_INIT_LOG_UARS	   (mfhca_init_hca, 0x128, 15, 8)
/* The pages in each UAR, which is as large as a page of the host. */
#define MFHCA_INIT_LOG_UAR_PAGES (mfhca_init_hca, 0x128, 7, 0)

/* SET_IB. */
MFHCA_LAYOUT(mfhca_set_port, 0x40);
#define MFHCA_SET_PORT_CLEAR_QKEY_COUNTER (mfhca_set_port, 0x00, 0, 0)
#define MFHCA_SET_PORT_CAPABILITIES	  (mfhca_set_port, 0x04, 31, 0)

#endif

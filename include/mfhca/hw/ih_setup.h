/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What the InfiniHost family adds to the bring-up. Names that start with IH
 * hold for Tavor and Arbel.
 */
#ifndef MFHCA_HW_IH_SETUP_H
#define MFHCA_HW_IH_SETUP_H

#include <mfhca/hw/setup.h>

/* The firmware's part of card memory, last byte included. */
#define TAVOR_FW_START	     (mfhca_fw, 0x20)
#define TAVOR_FW_END	     (mfhca_fw, 0x28)
#define ARBEL_FW_EQ_ARM	     (mfhca_fw, 0x40)
#define ARBEL_FW_EQ_CONSUMER (mfhca_fw, 0x48)

/* The word of the arm register that has a bit for each of EQs 0 to 31. */
#define ARBEL_EQ_ARM_LOW 4
/* Bytes from one EQ's consumer index register to the next. */
#define ARBEL_EQ_CONSUMER_STRIDE 8

/* The second word of each has a bit for each of EQs 0 to 31. */
#define TAVOR_REG_EQ_CAUSE	 0x80700
#define TAVOR_REG_EQ_CLEAR_CAUSE 0x80708
#define TAVOR_REG_CLEAR_INT	 0xf00d8

/* Tavor's EQ doorbell, in a UAR: a command and an EQ, then a parameter. */
#define TAVOR_EQ_DOORBELL 0x28
#define TAVOR_EQ_COMMAND  MFHCA_BITS(31, 24)
#define TAVOR_EQ_NUMBER	  MFHCA_BITS(7, 0)

enum tavor_eq_command {
	TAVOR_EQ_ARM = 2,
	TAVOR_EQ_DISARM_CQ = 3, /* the CQ whose event has been read */
	TAVOR_EQ_SET_CONSUMER = 4, /* the index, modulo the size */
};

/*
 * QUERY_DDR. Card memory has bus addresses, which tables and regions are given
 * in. The offset of one into BAR4 is the address modulo the BAR's size.
 */
MFHCA_LAYOUT(tavor_memory, 0x100);
#define TAVOR_MEMORY_START  (tavor_memory, 0x00)
#define TAVOR_MEMORY_END    (tavor_memory, 0x08) /* its last byte */
#define TAVOR_MEMORY_HIDDEN (tavor_memory, 0x10, 4, 4) /* there is no BAR4 */

#define TAVOR_LIM_LOG_AVS	(mfhca_dev_lim, 0x24, 5, 0)
#define IH_LIM_MTU		(mfhca_dev_lim, 0x34, 15, 12)
#define IH_LIM_PORT_WIDTH	(mfhca_dev_lim, 0x34, 11, 8)
#define IH_LIM_VL_CAP		(mfhca_dev_lim, 0x34, 7, 4)
#define IH_LIM_LOG_GIDS		(mfhca_dev_lim, 0x38, 3, 0)
#define IH_LIM_LOG_PKEYS	(mfhca_dev_lim, 0x3c, 3, 0)
#define IH_LIM_EQPC_SIZE	(mfhca_dev_lim, 0x84, 15, 0) /* more of a QPC */
#define IH_LIM_UAR_SCRATCH_SIZE (mfhca_dev_lim, 0x8c, 15, 0)

/* A static rate, as a share of the port's. */
enum arbel_rate {
	ARBEL_RATE_FULL = 0,
	ARBEL_RATE_QUARTER = 1,
	ARBEL_RATE_EIGHTH = 2,
	ARBEL_RATE_HALF = 3,
};

enum tavor_rate {
	TAVOR_RATE_FULL = 0,
	TAVOR_RATE_1X = 1,
	TAVOR_RATE_4X = 2,
	TAVOR_RATE_1X_DDR = 3,
};

#define TAVOR_ADAPTER_VENDOR   (mfhca_board, 0x00, 31, 0)
#define TAVOR_ADAPTER_DEVICE   (mfhca_board, 0x04, 31, 0)
#define TAVOR_ADAPTER_REVISION (mfhca_board, 0x08, 31, 0)

#define IH_INIT_EEC_BASE	  (mfhca_init_hca, 0x40)
#define IH_INIT_EQPC_BASE	  (mfhca_init_hca, 0x60)
#define IH_INIT_EEEC_BASE	  (mfhca_init_hca, 0x70)
#define IH_INIT_MGM_HASH_SIZE	  (mfhca_init_hca, 0xd4, 15, 0)
#define TAVOR_INIT_MTT_SEGMENT	  (mfhca_init_hca, 0xf8, 18, 16) /* 64 << this */
#define ARBEL_INIT_LOG_UARC_PAGES (mfhca_init_hca, 0x128, 23, 16)
#define IH_INIT_UAR_SCRATCH_BASE  (mfhca_init_hca, 0x130)
#define ARBEL_INIT_UARC_BASE	  (mfhca_init_hca, 0x138)

/* INIT_IB. */
MFHCA_LAYOUT(ih_init_port, 0x38);
#define IH_PORT_MTU    (ih_init_port, 0x00, 15, 12)
#define IH_PORT_WIDTH  (ih_init_port, 0x00, 11, 8)
#define IH_PORT_VL_CAP (ih_init_port, 0x00, 7, 4)
#define IH_PORT_GIDS   (ih_init_port, 0x04, 15, 0)
#define IH_PORT_PKEYS  (ih_init_port, 0x08, 15, 0)

#endif

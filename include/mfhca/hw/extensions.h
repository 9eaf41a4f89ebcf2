/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What the software ConnectX can do and the silicon cannot.
 *
 * QUERY_DEV_LIM offers the extensions in words that Linux's mlx4 does not read,
 * behind a signature that no firmware writes. INIT_HCA enables those that the
 * driver wants. To a driver that enables none, the card is a plain ConnectX-3.
 */
#ifndef MFHCA_HW_EXTENSIONS_H
#define MFHCA_HW_EXTENSIONS_H

#include <mfhca/hw/context.h>
#include <mfhca/hw/setup.h>

#define CX_LIM_SIGNATURE   mfhca_dev_lim, 0xf8, 31, 0
#define CX_LIM_EXTENSIONS  mfhca_dev_lim, 0xfc, 15, 0
#define CX_INIT_EXTENSIONS mfhca_init_hca, 0x1fc, 15, 0

#define CX_SIGNATURE 0x6d666863 /* "mfhc" */

enum mfhca_extension {
	MFHCA_EXT_ATOMIC_WRITE = 1 << 0,
	MFHCA_EXT_FLUSH = 1 << 1,
	MFHCA_EXT_SRQ_RESIZE = 1 << 2,
	MFHCA_EXT_ON_DEMAND = 1 << 3, /* paging, in embedded mode alone */
};

/*
 * A physical region with this bit lies in a process's address space, which the
 * bus shows as it is at each access. The address is that of its first byte.
 */
#define CX_MPT_ON_DEMAND   mfhca_mpt, 0x38, 31, 31
#define CX_MPT_BUS_ADDRESS MFHCA_MPT_MTT_ADDRESS

#endif

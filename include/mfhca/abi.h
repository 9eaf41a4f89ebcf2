/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * How the driver names itself to user space. Both numbers lie far outside
 * upstream's, so no stock provider claims the device. The command structures
 * are those of <rdma/mthca-abi.h>.
 */
#ifndef MFHCA_ABI_H
#define MFHCA_ABI_H

#define MFHCA_DRIVER_ID	  0x6d66
#define MFHCA_ABI_VERSION 100

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * How the driver names itself to user space. The numbers lie far outside
 * upstream's, so no stock provider claims the device.
 */
#ifndef MFHCA_ABI_H
#define MFHCA_ABI_H

#define MFHCA_DRIVER_ID 0x6d66

/* The structures of <rdma/mthca-abi.h>. Tavor's uarc_size is zero. */
#define MFHCA_ABI_INFINIHOST 100
/* Those of <rdma/mlx4-abi.h>, in its version 4 */
#define MFHCA_ABI_CONNECTX 101
/* In that one, these bits of a context's dev_caps are enum mfhca_extension. */
#define MFHCA_DEV_CAPS_EXTENSIONS 0xffff0000

#endif

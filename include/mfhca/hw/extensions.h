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
#include <mfhca/hw/packet.h>
#include <mfhca/hw/setup.h>

#define CX_LIM_SIGNATURE   (mfhca_dev_lim, 0xf8, 31, 0)
#define CX_LIM_EXTENSIONS  (mfhca_dev_lim, 0xfc, 15, 0)
#define CX_INIT_EXTENSIONS (mfhca_init_hca, 0x1fc, 15, 0)

#define CX_SIGNATURE 0x6d666863 /* "mfhc" */

enum mfhca_extension {
	MFHCA_EXT_ATOMIC_WRITE = 1 << 0,
	MFHCA_EXT_FLUSH = 1 << 1,
	MFHCA_EXT_SRQ_RESIZE = 1 << 2,
	MFHCA_EXT_ON_DEMAND = 1 << 3, /* paging, in embedded mode alone */
	MFHCA_EXT_PERSISTENCE = 1 << 4, /* of a FLUSH; likewise */
};

/*
 * A physical region with this bit lies in a process's address space, which the
 * bus shows as it is at each access. The address is that of its first byte.
 */
#define CX_MPT_ON_DEMAND   (mfhca_mpt, 0x38, 31, 31)
#define CX_MPT_BUS_ADDRESS MFHCA_MPT_MTT_ADDRESS

/*
 * The WQE of an ATOMIC WRITE or a FLUSH has this after its remote segment. Only
 * RC and XRC have them.
 */
union cx_extension_seg {
	__u8 data[8];
	struct {
		__be32 feth;
		__be32 length;
		__be32 reserved[2];
	} flush;
};

/* Both are enum mfhca_flush_type. A QP's go with MFHCA_OPT_REMOTE_WRITE. */
#define CX_MPT_FLUSH_TYPES (mfhca_mpt, 0x3c, 1, 0)
#define CX_QPC_FLUSH_TYPES (mfhca_qpc, 0xfc, 1, 0)
/* It counts only beside MFHCA_QPC_REMOTE_WRITE. */
#define CX_QPC_ATOMIC_WRITE (mfhca_qpc, 0xfc, 2, 2)

#define MFHCA_FLUSH_ACCESS \
	(MFHCA_ACCESS_FLUSH_GLOBAL | MFHCA_ACCESS_FLUSH_PERSISTENT)

/* The enum mfhca_access that a FLUSH of @types needs. */
static inline __u32 mfhca_flush_access(__u32 types)
{
	return types * MFHCA_ACCESS_FLUSH_GLOBAL;
}

static inline _Bool mfhca_flush_is_valid(__u32 types, __u32 level)
{
	return types &&
	       types <= (MFHCA_FLUSH_GLOBAL | MFHCA_FLUSH_PERSISTENT) &&
	       level <= MFHCA_FLUSH_MR;
}

/*
 * RESIZE_SRQ takes an SRQ's context, and of that the size and the pages of a
 * longer ring, which starts with a copy of the old one.
 */
#define CX_OPMOD_SETS_LIMIT 1 /* and the limit too */

#endif

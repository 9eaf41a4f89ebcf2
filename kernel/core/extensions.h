/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The software ConnectX's ATOMIC WRITE and FLUSH, in the RDMA core's terms. */
#ifndef MFHCA_CORE_EXTENSIONS_H
#define MFHCA_CORE_EXTENSIONS_H

#include "compat.h"
#include "core/device.h"

/*
 * IB_DEVICE_SRQ_RESIZE is left to the provider, as it does most of a resize,
 * and older ones cannot.
 */
static inline u64 mfhca_extension_caps(const struct mfhca_dev *dev)
{
	const u32 extensions = dev->limits.extensions;

	return (extensions & MFHCA_EXT_FLUSH ? IB_DEVICE_FLUSH_GLOBAL : 0) |
	       (extensions & MFHCA_EXT_PERSISTENCE ?
			IB_DEVICE_FLUSH_PERSISTENT :
			0) |
	       (extensions & MFHCA_EXT_ATOMIC_WRITE ? IB_DEVICE_ATOMIC_WRITE :
						      0);
}

/* The access flags that a QP keeps, beyond those of every chip. */
static inline int mfhca_extension_access(const struct mfhca_dev *dev)
{
	return dev->limits.extensions & MFHCA_EXT_FLUSH ?
		       IB_ACCESS_FLUSH_GLOBAL | IB_ACCESS_FLUSH_PERSISTENT :
		       0;
}

/* Gives the enum mfhca_flush_type that @ib_access allows. */
static inline u32 mfhca_flush_types(const struct mfhca_dev *dev, int ib_access)
{
	ib_access &= mfhca_extension_access(dev);
	return (ib_access & IB_ACCESS_FLUSH_GLOBAL ? MFHCA_FLUSH_GLOBAL : 0) |
	       (ib_access & IB_ACCESS_FLUSH_PERSISTENT ?
			MFHCA_FLUSH_PERSISTENT :
			0);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What is known of a port without asking the firmware. */
#ifndef MFHCA_RDMA_IB_CACHE_H
#define MFHCA_RDMA_IB_CACHE_H

#include <rdma/ib_verbs.h>

/* Reads the port's P_Keys and, on InfiniBand, its GID. */
int ib_cache_update(struct ib_device *device, u32 port);
int ib_get_cached_pkey(struct ib_device *device, u32 port, int index,
		       u16 *pkey);
/* The source of a global path. NULL if the entry is empty. */
const struct ib_gid_attr *ib_get_cached_gid(struct ib_device *device, u32 port,
					    int index);
/* NULL unless the port has @gid for that protocol. */
const struct ib_gid_attr *ib_find_cached_gid(struct ib_device *device, u32 port,
					     const union ib_gid *gid,
					     enum ib_gid_type type);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* On-demand paging, the part of the driver that embedded mode alone has. */
#ifndef MFHCA_EMBEDDED_LINUX_ON_DEMAND_H
#define MFHCA_EMBEDDED_LINUX_ON_DEMAND_H

#include <rdma/ib_verbs.h>

/* Call once the device has its attributes. It needs the card's extension. */
void on_demand_enable(struct ib_device *device);

/*
 * Finds the region of @lkey, which is to be on demand and in @pd. Returns an
 * ERR_PTR: EPERM for one of another PD, and ENOENT for any other key.
 */
struct ib_mr *on_demand_find(struct ib_pd *pd, u32 lkey);
struct ib_umem *on_demand_memory(struct ib_mr *mr);
bool on_demand_is_writable(struct ib_mr *mr);

#endif

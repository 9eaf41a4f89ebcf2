/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* ConnectX's counters of transport errors, under the names that mlx4 gives
 * them. */
#ifndef MFHCA_EMBEDDED_LINUX_HW_COUNTERS_H
#define MFHCA_EMBEDDED_LINUX_HW_COUNTERS_H

#include <rdma/ib_verbs.h>

#define MOST_HW_COUNTERS 25

/* Port 0 stands for the whole device. Other chips have none. */
unsigned int hw_counters_count(struct ib_device *device, u32 port);
const char *hw_counter_name(unsigned int index);
/* Returns 0 or a negative errno. */
int hw_counters_read(struct ib_device *device, u32 port,
		     u64 values[MOST_HW_COUNTERS]);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A device's name and NUMA node, and its log lines. */
#ifndef MFHCA_LINUX_DEVICE_H
#define MFHCA_LINUX_DEVICE_H

#include <linux/types.h>

struct device {
	char name[16];
	int numa_node;
};

#define dev_to_node(dev) ((dev)->numa_node)

__attribute__((format(printf, 2, 3))) void dev_err(const struct device *dev,
						   const char *format, ...);

#define dev_err_ratelimited dev_err
#define dev_warn	    dev_err

/* For the process that this thread serves, if it has asked for all lines. */
__attribute__((format(printf, 2, 3))) void dev_dbg(const struct device *dev,
						   const char *format, ...);

#endif

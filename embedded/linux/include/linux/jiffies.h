/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Jiffies, which here are milliseconds of CLOCK_MONOTONIC. */
#ifndef MFHCA_LINUX_JIFFIES_H
#define MFHCA_LINUX_JIFFIES_H

#define HZ	1000
#define jiffies read_jiffies()

unsigned long read_jiffies(void);

#endif

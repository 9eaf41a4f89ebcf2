/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Sleeping. */
#ifndef MFHCA_LINUX_DELAY_H
#define MFHCA_LINUX_DELAY_H

void usleep_range(unsigned long shortest, unsigned long longest);

#endif

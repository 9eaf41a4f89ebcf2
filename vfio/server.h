/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Cards as PCI devices, served to QEMU over the vfio-user protocol. */
#ifndef MFHCA_VFIO_SERVER_H
#define MFHCA_VFIO_SERVER_H

#include <linux/types.h>
#include <stdbool.h>
#include <stdio.h>

#include "card/control.h"

struct vfio_server_config {
	__u16 pci_devices[CARD_MAX_CARDS];
	__u32 variants[CARD_MAX_CARDS]; /* enum card_variant */
	unsigned int cards;
	unsigned int ports; /* of each card */
	bool strict;
	FILE *command_log; /* or NULL */
	/* A listening, non-blocking socket for each card. */
	const int *listeners;
	int log;
	unsigned int debug_flags; /* enum card_debug_flag */
	unsigned int rule_count;
	const struct card_rule *rules;
	/* Called when @control_fd is readable. It must not wait long. */
	void (*control)(struct card_switch *sw, int control_fd);
	int control_fd;
	/* If set, these are called as the switch has been made, and before its
	 * end. */
	void (*start_capture)(struct card_switch *sw, int capture_fd);
	void (*end_capture)(void);
	int capture_fd;
	/* Serving ends when this becomes readable. */
	int stop_fd;
};

/* Returns how many rules the guests broke, or a negative errno. */
long vfio_serve(const struct vfio_server_config *config);

#endif

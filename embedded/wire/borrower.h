/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The wire, in a program's process. */
#ifndef MFHCA_EMBEDDED_WIRE_BORROWER_H
#define MFHCA_EMBEDDED_WIRE_BORROWER_H

#include <stdatomic.h>

#include "fabric/bus.h"

/*
 * Lets this process's posts send, and its polls receive. @borrow gives a new
 * descriptor of a socket, or a negative errno. If this fails, the daemon does
 * both for the process.
 */
void wire_join(struct bus *bus, int (*borrow)(unsigned int index));

void wire_poll_lanes(__u64 lanes);

/* For a poll that has found its CQ empty. */
static inline void wire_poll(struct bus *bus)
{
	const __u64 lanes = atomic_load_explicit(
		&bus->header->processes[bus->host.id].lanes,
		memory_order_relaxed);

	if (lanes)
		wire_poll_lanes(lanes);
}

#endif

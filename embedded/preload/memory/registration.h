/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What the rest of the preload library asks of this folder. A pin is the record
 * of where one registration's pages are now.
 */
#ifndef MFHCA_EMBEDDED_PRELOAD_MEMORY_REGISTRATION_H
#define MFHCA_EMBEDDED_PRELOAD_MEMORY_REGISTRATION_H

#include <linux/types.h>
#include <stddef.h>
#include <stdint.h>

struct command_extras;
struct piece;

/* For a process that has looked for devices, and so may register memory. */
void start_allocator_hooks(void);

/*
 * Fills in @extras for a registration, and gives a descriptor to go with it, or
 * -1. A pin that it returns must be settled once the command has ended.
 */
struct piece *pin_offer(uintptr_t start, size_t length, __u64 iova,
			struct command_extras *extras, int *fd);
void pin_settle(struct piece *pin, unsigned int card, __u32 key);
/* For a region that has no pin, and reaches whatever is mapped. */
void note_on_demand_region(void);
/* Visits the pinned ranges that are still where the program can reach them. */
void for_each_pinned_range(void (*visit)(unsigned long start,
					 unsigned long length));
/* Frees what the pins of deregistered MRs have kept. */
void pins_collect(void);

#endif

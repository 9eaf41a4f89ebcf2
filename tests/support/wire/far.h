/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A process can be on one fabric only. So tests/wire/rig.py starts a program
 * twice, once on each of two fabrics. The near copy runs the tests. The far
 * copy only forks, and its children run the functions that the near one names.
 */
#ifndef MFHCA_TESTS_WIRE_FAR_H
#define MFHCA_TESTS_WIRE_FAR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Whether the rig has started this program, and whether it loses packets. */
extern bool on_wire, is_lossy;

/* Returns a socket to a new far process, which calls @serve with its own. */
int far_spawn(void (*serve)(int fd), pid_t *pid);

/* The two copies are loaded at different addresses. */
intptr_t far_name_of(void *function);
void *far_function(intptr_t name);

/* Zeroed pages, which every far process sees at the same address. */
void *far_alloc(size_t size);
bool far_owns(const void *pointer);
void far_free_all(void);
/* Maps some of those pages once more, in this process alone. */
void *far_map_again(const void *pages, size_t size);

/*
 * Has the rig "cut" or "mend" the network, or "pause" or "resume" the far
 * fabric's daemon, and waits until it has.
 */
void order_rig(const char *order);

#endif

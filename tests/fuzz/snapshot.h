/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Saves a fabric's card and memory in a scene's file. */
#ifndef MFHCA_TESTS_FUZZ_SNAPSHOT_H
#define MFHCA_TESTS_FUZZ_SNAPSHOT_H

#include "scene.h"

struct fabric;

struct card_host *snapshot_host(struct fabric *fabric);
/* Where the memory that the fabric hands out begins. */
__u64 snapshot_ram_start(struct fabric *fabric);
/* Also notes what the card knows best: where the queues' records are. */
void snapshot_save(struct scene *scene, struct fabric *fabric);

#endif

// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A library whose data a test registers. */
#include "owner.h"

__attribute__((visibility("default"), aligned(PAGE)))
uint8_t library_data[SIZE];
